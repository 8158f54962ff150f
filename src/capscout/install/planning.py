"""Making a plan. It reads, and changes nothing."""

import os
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

from attrs import evolve

from capscout.core.candidate import Answer, Kind, strings
from capscout.core.errors import UsageError
from capscout.core.values.text import listed, printable
from capscout.formats.package import read_package
from capscout.harnesses import Scope
from capscout.harnesses.shelved import real_place
from capscout.history.reports import saved_candidate
from capscout.inspection.gate import Gate
from capscout.inspection.inspector import FileInspector
from capscout.inspection.reading import Reading
from capscout.install.contents import state_of
from capscout.install.destinations import SCOPES, harness_or_any, usual_scope
from capscout.install.extracting import (
    chosen_folders,
    folders_named,
    read_folder,
    read_whole,
    skills_in,
)
from capscout.install.judging import judged
from capscout.install.lock import Locked, settled
from capscout.install.placing import Edits, entry_for, locked_as, on_the_shelf, with_files
from capscout.install.plan import Plan, PlanSet
from capscout.install.servers import entry_bytes, repinned
from capscout.install.subject import Subject, subject_named
from capscout.policy import policies_of
from capscout.scout import Scout, parts_of
from capscout.threads import run_blocking
from capscout.wiring import wiring_of
from capscout.wiring.terms import Wiring, portable_id

DEADLINE = 300.0  # seconds, for reading one target
Target = str | os.PathLike[str]
Progress = Callable[[str], object]


class Wish(NamedTuple):
    harness: str | None
    scope: Scope | None
    edits: Edits
    write: bool = False
    locked: Locked | None = None  # it goes under this entry's name


async def make_plan(
    target: Target,
    *,
    harness: str | None = None,
    scope: Scope | None = None,
    skill: str | None = None,
    replace: bool = False,
    scout: Scout | None = None,
) -> Plan:
    """Fetch and scan what `capscout.inspect` takes, or an id from a saved report or the catalogue.

    `skill` picks one of several. `replace` allows a plan that overwrites files that capscout did
    not write. Raises InstallError if it cannot be read; if it may not be installed, the plan has
    a `refusal`.
    """
    one = await make_plans(
        [target],
        harnesses=harness or (),
        skills=skill or (),
        scope=scope,
        replace=replace,
        scout=scout,
    )
    return one.plans[0]


async def make_plans(
    targets: Iterable[Target],
    *,
    harnesses: Iterable[str] = (),
    skills: Iterable[str] = (),
    all_skills: bool = False,
    scope: Scope | None = None,
    replace: bool = False,
    shelf: bool = False,
    write: bool = False,
    scout: Scout | None = None,
    progress: Progress = lambda doing: None,
) -> PlanSet:
    """As `make_plan`, for each target, skill and harness.

    `shelf` puts skills on the shelf, and `write` puts MCP servers in the harness's file.
    """
    if scope not in (None, *SCOPES):
        raise UsageError(f"unknown scope {scope!r}; choose from {', '.join(SCOPES)}")
    if shelf and scope == "project":
        raise UsageError("the shelf is the user's; leave out --scope project")
    edits, names = Edits.REPLACE if replace else Edits.REFUSE, strings(skills)
    async with borrowed(scout) as scout:
        parts, gate = parts_of(scout), await run_blocking(Gate, scout.settings, ask_store=True)
        named = [*dict.fromkeys(map(parts.harness, strings(harnesses) or [None]))]
        wishes = [Wish(name, "user" if shelf else scope, edits, write) for name in named]
        wholes, plans = [], list[Plan]()
        for target in [targets] if isinstance(targets, str | os.PathLike) else targets:
            subject = await subject_named(target, scout)
            progress(f"reading {subject.candidate.id}")
            wholes.append(
                (subject, await read_whole(subject, await parts.inspector(named[0], DEADLINE)))
            )
        for (subject, whole), own in zip(wholes, _shared_out(names, wholes), strict=True):
            for folder in chosen_folders(whole, subject, own, all_skills):
                progress(f"scanning {folder or subject.candidate.id}")
                inspector = await parts.inspector(named[0], DEADLINE)
                reading = await read_folder(whole, subject, folder, inspector)
                for wish in wishes[: 1 if shelf else None]:
                    inspector = await parts.inspector(wish.harness, DEADLINE)
                    heard = await run_blocking(judged, reading, folder, wish.harness, gate)
                    plans.append(
                        await run_blocking(plan_for, subject, heard, folder, inspector, wish)
                    )
    return PlanSet(plans=_one_for_each_place(list(map(on_the_shelf, plans)) if shelf else plans))


@asynccontextmanager
async def borrowed(scout: Scout | None) -> AsyncIterator[Scout]:
    """With its policy checked, and nothing left half done."""
    own = scout or await run_blocking(Scout)
    try:
        await run_blocking(policies_of, own.settings)
        await run_blocking(settled, own.settings)
        yield own
    finally:
        if not scout:
            await own.aclose()


def _shared_out(
    names: Sequence[str], wholes: Sequence[tuple[Subject, Reading]]
) -> list[Sequence[str]]:
    """Each target gets the names of the skills that it holds."""
    if len(wholes) == 1:
        return [names]
    held = [skills_in(whole) for _, whole in wholes]
    shares = [[name for name in names if folders_named(skills, name)] for skills in held]
    if unknown := [name for name in names if not any(name in share for share in shares)]:
        raise UsageError(f"no target holds a skill named {listed(unknown)}")
    return list(shares)


def _one_for_each_place(plans: Sequence[Plan]) -> tuple[Plan, ...]:
    """Harnesses may share a folder. Two things may not."""
    kept: dict[object, Plan] = {}
    for plan in plans:
        place = (real_place(plan.destination), plan.name) if plan.destination else id(plan)
        if (first := kept.setdefault(place, plan)).files != plan.files:
            clash = f"another {plan.name}, from {first.source}, goes to the same place"
            kept[id(plan)] = evolve(plan, refusal=plan.refusal or printable(clash))
    return tuple(kept.values())


def plan_for(
    subject: Subject, reading: Reading, folder: str, inspector: FileInspector, wish: Wish
) -> Plan:
    kind = reading.inspection.candidate.kind
    writes = kind in (Kind.SKILL, Kind.AGENT) or (kind == Kind.MCP and wish.write)
    scope = wish.scope or (usual_scope(kind, wish.harness) if writes else "project")
    plan = _outline(reading, folder, inspector, wish.harness, scope)
    if kind not in (Kind.SKILL, Kind.AGENT):
        plan, wiring = _with_wiring(plan, reading)
        return _with_server(plan, wiring, subject, reading, wish) if writes else plan
    if missing := [f"{file.path} ({file.reason})" for file in reading.fetched.unread]:
        unread = printable(f"not all of its files could be had: {listed(missing, 4)}")
        plan = evolve(plan, refusal=plan.refusal or unread)
    entry = entry_for(plan, subject, reading, wish.locked.name if wish.locked else None)
    return with_files(plan, evolve(entry, folder=folder), reading.fetched.files, wish.edits)


def _outline(
    reading: Reading, folder: str, inspector: FileInspector, harness: str | None, scope: Scope
) -> Plan:
    inspection, candidate = reading.inspection, reading.inspection.candidate
    runs_here, refusal = inspector.runs_here(candidate), reading.refusal
    if not refusal and runs_here.answer is Answer.NO:
        refusal = f"it cannot run here: {'; '.join(runs_here.reasons)}"
    return Plan(
        name=candidate.name,
        kind=candidate.kind,
        source=portable_id(candidate),
        pin=candidate.pin,
        harness=harness,
        scope=scope,
        verdict=inspection.verdict,
        findings=inspection.findings,
        unread=inspection.unread,
        runs_here=runs_here,
        notes=tuple(dict.fromkeys([*reading.warnings, *inspection.notes])),
        warnings=reading.warnings,
        refusal=refusal and printable(refusal),
        settings=inspector.settings,
    )


def _with_wiring(plan: Plan, reading: Reading) -> tuple[Plan, Wiring]:
    candidate, files = reading.inspection.candidate, reading.fetched.files
    # The secrets and arguments of a server on npm are in its entry in the MCP registry.
    named = read_package(files).registry_name
    entry = saved_candidate(f"mcp:{named}", plan._settings) if named else None
    if entry and entry.npm_name == candidate.npm_name:
        candidate = evolve(candidate, needs=entry.needs, extra=entry.extra)
    wiring = wiring_of(candidate, files, plan.harness, plan.scope)
    if plan.refusal or not (wiring.command or wiring.config):
        cause = "; ".join(wiring.lacks) or "follow its README"
        unknown = f"capscout knows no pinned way to set up this {plan.kind}; {cause}"
        return evolve(plan, refusal=plan.refusal or printable(unknown)), wiring
    own = harness_or_any(plan.harness).mcp_files if plan.kind == Kind.MCP else ()
    return evolve(
        plan,
        command=wiring.command,
        config=wiring.config,
        config_file=next((f.path(plan._settings) for f in own if f.scope == plan.scope), None),
        secrets=wiring.secrets,
        notes=tuple(dict.fromkeys([*plan.notes, *wiring.notes])),
    ), wiring


def _with_server(
    plan: Plan, wiring: Wiring, subject: Subject, reading: Reading, wish: Wish
) -> Plan:
    if wish.locked and wish.locked.server:
        name, server = wish.locked.name, repinned(wish.locked.server, wiring)
    elif plan.refusal or wiring.lacks or not wiring.entry:
        lacking = f"its entry would not be complete: {'; '.join(wiring.lacks)}; leave out --write"
        return evolve(plan, refusal=plan.refusal or printable(lacking))
    else:
        name, server = wiring.entry[0], dict(wiring.entry[1])
    content = entry_bytes(server)
    entry = locked_as(plan, subject, reading, name, {name: state_of(content, False)})
    plan = evolve(plan, command=None, config=content.decode(), config_file=None)
    return with_files(plan, evolve(entry, server=server), {name: content}, wish.edits)

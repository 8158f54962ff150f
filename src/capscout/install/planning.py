"""Make a plan. Planning reads, and changes nothing."""

import os
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

from attrs import evolve

from capscout.core.candidate import Answer, Kind, strings
from capscout.core.errors import UsageError
from capscout.core.protocols.inspection import Fetched
from capscout.core.values.text import listed, printable
from capscout.files.files import real_place
from capscout.files.formats.package import read_package
from capscout.files.threads import run_blocking
from capscout.harnesses import Scope
from capscout.harnesses.registration import registration_for
from capscout.harnesses.registration.servers import Registration
from capscout.harnesses.targets import portable_id
from capscout.inspection.gate import Gate
from capscout.inspection.inspector import FileInspector
from capscout.inspection.policy import policies_of
from capscout.inspection.reading import Reading
from capscout.install.contents import state_of
from capscout.install.destinations import SCOPES, harness_or_any, usual_scope
from capscout.install.extracting import Bundle, read_whole
from capscout.install.judging import judged
from capscout.install.lock import Lock, Locked, settled
from capscout.install.placing import Edits, entry_for, locked_as, on_the_shelf, renamed, with_files
from capscout.install.plan import Plan, PlanSet
from capscout.install.servers import entry_bytes, repinned
from capscout.install.siblings import Planned, warn_of_missing, with_dependencies
from capscout.install.subject import Subject, subject_named
from capscout.scout import Scout
from capscout.scout.history import saved_candidate

DEADLINE = 300.0  # seconds, for reading one target
Target = str | os.PathLike[str]
Progress = Callable[[str], object]


class Options(NamedTuple):
    """How, and for which harness, one thing is to be installed."""

    harness: str | None
    scope: Scope | None
    edits: Edits
    write: bool = False
    previous: Locked | None = None  # The entry that it updates or restores, whose name it keeps.
    name: str | None = None  # The name by which another skill refers to it.


class Planner:
    """Makes the plans of one operation, which reads each lock file and each verdict once."""

    def __init__(self, scout: Scout, progress: Progress) -> None:
        self.scout, self.settings, self._progress = scout, scout.settings, progress
        policies_of(self.settings)  # A policy that cannot be read stops all planning.
        settled(self.settings)
        self.gate = Gate(self.settings, ask_store=True)
        self._locks: dict[Scope, Lock] = {}

    def lock(self, scope: Scope) -> Lock:
        if scope not in self._locks:
            self._locks[scope] = Lock(scope, self.settings)
        return self._locks[scope]

    async def read(self, subject: Subject, harness: str | None) -> Bundle:
        self._progress(f"reading {subject.candidate.id}")
        return Bundle(subject, await read_whole(subject, await self._inspector(harness)))

    async def plan(self, bundle: Bundle, folder: str, each: Sequence[Options]) -> list[Plan]:
        """Scan one folder of the bundle, and return a plan for each set of options."""
        self._progress(f"scanning {folder or bundle.subject.candidate.id}")
        reading = await bundle.read_folder(folder, await self._inspector(each[0].harness))
        return [
            await run_blocking(
                self._plan, bundle.subject, reading, folder, await self._inspector(o.harness), o
            )
            for o in each
        ]

    async def _inspector(self, harness: str | None) -> FileInspector:
        """Return a new one, so that each reading has its own deadline and GitHub calls."""
        return await self.scout.runtime.inspector(harness, DEADLINE)

    def _plan(
        self,
        subject: Subject,
        reading: Reading,
        folder: str,
        inspector: FileInspector,
        options: Options,
    ) -> Plan:
        reading = judged(reading, folder, options.harness, self.gate)
        kind, previous = reading.inspection.candidate.kind, options.previous
        writes = kind in (Kind.SKILL, Kind.AGENT) or (kind == Kind.MCP and options.write)
        scope = options.scope or (usual_scope(kind, options.harness) if writes else "project")
        plan = _outline(reading, inspector, options.harness, scope)
        if kind in (Kind.SKILL, Kind.AGENT):
            entry = entry_for(plan, subject, reading, previous.name if previous else options.name)
            plan = _with_content(plan, evolve(entry, folder=folder), reading.fetched)
        else:
            plan, wiring = _with_wiring(plan, reading)
            plan = _with_server(plan, wiring, subject, reading, previous) if writes else plan
        if plan.entry is None:
            return plan
        return with_files(plan, plan.entry, self.lock(scope), options.edits, previous)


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
    a `refusal`. It is for this one thing: `make_plans` also plans the skills that it needs.
    """
    one = await make_plans(
        [target],
        harnesses=harness or (),
        skills=skill or (),
        scope=scope,
        replace=replace,
        dependencies=False,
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
    dependencies: bool = True,
    scout: Scout | None = None,
    progress: Progress = lambda doing: None,
) -> PlanSet:
    """Make a plan, as `make_plan` does, for each target, skill and harness.

    `shelf` puts skills on the shelf, and `write` puts MCP servers in the harness's file.
    `dependencies` adds the skills that these need, from the same source and pin.
    """
    if scope not in (None, *SCOPES):
        raise UsageError(f"unknown scope {scope!r}; choose from {', '.join(SCOPES)}")
    if shelf and scope == "project":
        raise UsageError("the shelf is the user's; leave out --scope project")
    edits, names = Edits.REPLACE if replace else Edits.REFUSE, strings(skills)
    async with open_planner(scout, progress) as planner:
        named = dict.fromkeys(map(planner.scout.runtime.harness, strings(harnesses) or [None]))
        options = [Options(name, "user" if shelf else scope, edits, write) for name in named]
        options = options[:1] if shelf else options
        bundles, asked = [], list[Planned]()
        for target in [targets] if isinstance(targets, str | os.PathLike) else targets:
            subject = await subject_named(target, planner.scout)
            bundles.append(await planner.read(subject, options[0].harness))
        for bundle, own in zip(bundles, _share_out(names, bundles), strict=True):
            for folder in bundle.choose(own, all_skills):
                plans = await planner.plan(bundle, folder, options)
                asked += (Planned(p, bundle, o) for p, o in zip(plans, options, strict=True))
        plans = await with_dependencies(planner, asked) if dependencies else [a.plan for a in asked]
        plans = await run_blocking(warn_of_missing, planner, plans)
    return PlanSet(plans=_one_for_each_place(list(map(on_the_shelf, plans)) if shelf else plans))


@asynccontextmanager
async def open_planner(scout: Scout | None, progress: Progress) -> AsyncIterator[Planner]:
    """Yield a planner that uses the caller's scout, or else one that it closes afterwards."""
    own = scout or await run_blocking(Scout)
    try:
        yield await run_blocking(Planner, own, progress)
    finally:
        if not scout:
            await own.aclose()


def _share_out(names: Sequence[str], bundles: Sequence[Bundle]) -> list[Sequence[str]]:
    """Return, for each target, the names of the skills that it holds."""
    if len(bundles) == 1:
        return [names]
    shares = [[name for name in names if bundle.folders_named(name)] for bundle in bundles]
    if unknown := [name for name in names if not any(name in share for share in shares)]:
        raise UsageError(f"no target holds a skill named {listed(unknown)}")
    return list(shares)


def _one_for_each_place(plans: Sequence[Plan]) -> tuple[Plan, ...]:
    """Merge the plans of harnesses that share a folder, and refuse two things for one place."""
    kept: dict[object, Plan] = {}
    for plan in plans:
        place = (real_place(plan.destination), plan.name) if plan.destination else id(plan)
        if (first := kept.setdefault(place, plan)).files != plan.files:
            clash = f"another {plan.name}, from {first.source}, goes to the same place"
            kept[id(plan)] = evolve(plan, refusal=plan.refusal or printable(clash))
    return tuple(kept.values())


def _with_content(plan: Plan, entry: Locked, fetched: Fetched) -> Plan:
    if missing := [f"{file.path} ({file.reason})" for file in fetched.unread]:
        unread = printable(f"not all of its files could be had: {listed(missing, 4)}")
        plan = evolve(plan, refusal=plan.refusal or unread)
    if fetched.ignored:
        note = f"left out, because git ignores them: {listed(fetched.ignored, 6)}"
        plan = plan.with_warning(printable(note))
    content, modes = renamed(fetched.files, entry), renamed(fetched.modes, entry)
    return evolve(plan, entry=entry, content=content, modes=modes)


def _outline(reading: Reading, inspector: FileInspector, harness: str | None, scope: Scope) -> Plan:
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


def _with_wiring(plan: Plan, reading: Reading) -> tuple[Plan, Registration]:
    candidate, files = reading.inspection.candidate, reading.fetched.files
    # The secrets and arguments of a server on npm are in its entry in the MCP registry.
    named = read_package(files).registry_name
    entry = saved_candidate(f"mcp:{named}", plan.settings) if named else None
    if entry and entry.npm_name == candidate.npm_name:
        candidate = evolve(candidate, needs=entry.needs, distribution=entry.distribution)
    wiring = registration_for(candidate, files, plan.harness, plan.scope)
    if plan.refusal or not (wiring.command or wiring.config):
        cause = "; ".join(wiring.lacks) or "follow its README"
        unknown = f"capscout knows no pinned way to set up this {plan.kind}; {cause}"
        return evolve(plan, refusal=plan.refusal or printable(unknown)), wiring
    own = harness_or_any(plan.harness).mcp_files if plan.kind == Kind.MCP else ()
    return evolve(
        plan,
        command=wiring.command,
        config=wiring.config,
        config_file=next((f.path(plan.settings) for f in own if f.scope == plan.scope), None),
        secrets=wiring.secrets,
        notes=tuple(dict.fromkeys([*plan.notes, *wiring.notes])),
    ), wiring


def _with_server(
    plan: Plan, wiring: Registration, subject: Subject, reading: Reading, previous: Locked | None
) -> Plan:
    if previous and previous.server:
        name, server = previous.name, repinned(previous.server, wiring)
    elif plan.refusal or wiring.lacks or not wiring.entry:
        lacking = f"its entry would not be complete: {'; '.join(wiring.lacks)}; leave out --write"
        return evolve(plan, refusal=plan.refusal or printable(lacking))
    else:
        name, server = wiring.entry[0], dict(wiring.entry[1])
    content = entry_bytes(server)
    entry = locked_as(plan, subject, reading, name, {name: state_of(content, False)})
    plan = evolve(plan, command=None, config=content.decode(), config_file=None)
    return evolve(plan, entry=evolve(entry, server=server), content={name: content})

"""Find newer versions of what is installed, with their diffs and their new findings."""

import difflib
import shlex
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

from attrs import evolve

from capscout.core.candidate import strings
from capscout.core.errors import UsageError
from capscout.core.risk.findings import Finding
from capscout.core.risk.scanner import scan
from capscout.core.values.identity import id_within
from capscout.core.values.text import counted, listed
from capscout.files.files import read_bytes
from capscout.files.formats.filetree import MAX_FILE_BYTES
from capscout.files.formats.skill import read_skill
from capscout.files.threads import run_blocking
from capscout.files.trees import is_folder
from capscout.harnesses import Scope
from capscout.harnesses.targets import pinned_target
from capscout.install.contents import changes, is_litter
from capscout.install.destinations import SCOPES
from capscout.install.errors import InstallError
from capscout.install.local_sources import is_unvouched
from capscout.install.lock import Locked
from capscout.install.others import Foreign, installed_by_others
from capscout.install.placing import Edits
from capscout.install.plan import Plan, PlanSet, Update
from capscout.install.planning import Planner, Progress, open_planner
from capscout.install.replanning import Replanner, for_each_entry
from capscout.install.servers import entry_bytes
from capscout.install.siblings import warn_of_missing
from capscout.scout import Scout

MAX_DIFF_LINES = 5000  # For one file: comparing takes time by the square of its length.


async def make_update_plan(
    names: Iterable[str] = (),
    *,
    scope: Scope | None = None,
    replace: bool = False,
    scout: Scout | None = None,
    progress: Progress = lambda doing: None,
) -> PlanSet:
    """Plan to update all that capscout installed, or those named, of any known installer.

    Edited files are kept. An update that would lose an edit, or is refused, is held back.
    """
    async with open_planner(scout, progress) as planner:
        wanted = strings(names)
        others = await installed_by_others(planner, wanted) if wanted else []
        edits = Edits.REPLACE if replace else Edits.KEEP
        return await _updates(planner, wanted, scope, edits, others)


async def outdated(scout: Scout, scope: Scope | None, progress: Progress) -> PlanSet:
    """Return the updates for all that capscout or another known installer installed."""
    async with open_planner(scout, progress) as planner:
        return await _updates(planner, (), scope, Edits.KEEP, await installed_by_others(planner))


async def _updates(
    planner: Planner,
    names: tuple[str, ...],
    scope: Scope | None,
    edits: Edits,
    others: list[Foreign],
) -> PlanSet:
    found, errors, known = list[tuple[Plan, Update]](), list[str](), set[str]()
    for each in [scope] if scope else SCOPES:
        try:
            lock = await run_blocking(planner.lock, each)
        except InstallError as error:
            errors.append(str(error))
            continue
        theirs = {one.place: one for one in others if one.scope == each and not lock.at(one.place)}
        entries = {**lock.entries, **{place: one.entry for place, one in theirs.items()}}
        entries = {place: e for place, e in entries.items() if e.name in names or not names}
        known.update(entry.name for entry in entries.values())
        work = partial(_update, Replanner(planner, each), edits, theirs, bool(names))
        results, failed = await for_each_entry(entries, work)
        found += filter(None, results)
        errors += [*lock.faults, *failed]
    if unknown := [name for name in names if name not in known and not errors]:
        raise UsageError(
            f"no lock file says where {listed(unknown)} came from, and no synced collection has"
            " its very files"
        )
    plans = [plan for plan, update in found if not update.refusal]
    return PlanSet(
        plans=tuple(await run_blocking(warn_of_missing, planner, plans)),
        updates=tuple(update for _, update in found),
        errors=tuple(errors),
    )


async def _update(
    replanner: Replanner,
    edits: Edits,
    theirs: Mapping[Path, Foreign],
    is_named: bool,
    place: Path,
    entry: Locked,
) -> tuple[Plan, Update] | None:
    if place in theirs:
        return await _take_over(replanner, edits, theirs[place], is_named)
    plan = await _newest(replanner, entry, edits)
    # A commit elsewhere in its repository is no new version of it.
    if not changes(entry.files, plan.files) and not (is_named and plan.changes):
        return None
    return plan, await run_blocking(_describe, plan, entry, "capscout")


async def _take_over(
    replanner: Replanner, edits: Edits, foreign: Foreign, is_named: bool
) -> tuple[Plan, Update] | None:
    """Plan another installer's skill. Only files that are surely that installer's may go."""
    files = await run_blocking(foreign.read_files)
    is_unedited = await run_blocking(foreign.is_unedited, files)
    entry = await run_blocking(foreign.entry_with, files if is_unedited else ())
    plan = await _newest(replanner, entry, edits)
    is_current = foreign.is_current(files, plan.content, is_unedited)
    if is_current and not is_named:
        return None
    if is_current and not is_unedited:
        entry = await run_blocking(foreign.entry_with, files.keys() & plan.content)
        plan = await _newest(replanner, entry, edits)
    elif not is_unedited and edits is not Edits.REPLACE:
        plan = await _newest(replanner, entry, Edits.REPLACE)
        doubt = f"it may have been edited since it was installed by {foreign.installer}"
        plan = evolve(plan, refusal=plan.refusal or f"{doubt}; --replace overwrites it")
    update = await run_blocking(_describe, plan, entry, foreign.installer)
    if not is_named and await run_blocking(is_unvouched, entry, plan.settings):
        hidden = (
            f"Its source is outside this project; `capscout update {entry.name}` shows the diff"
        )
        update = evolve(update, diff=hidden, new_findings=(), unread=())
    return plan, update


async def _newest(replanner: Replanner, entry: Locked, edits: Edits) -> Plan:
    plan = await replanner.newest(entry, edits)
    if plan.destination is None:
        raise InstallError(f"at {plan.pin} it is no longer a {entry.kind}: {plan.refusal or ''}")
    return plan


def _describe(plan: Plan, entry: Locked, installer: str) -> Update:
    def key(finding: Finding) -> tuple[str, ...]:
        path = "" if entry.is_one_file else finding.path  # which is renamed on install
        return finding.rule, finding.severity, path, finding.excerpt

    assert plan.destination
    assert plan.entry
    old = _installed_files(plan, plan.destination, entry)
    known = set(map(key, scan(old).findings))
    has_moved = entry.pin is not None and not plan.entry.is_from(entry)
    return Update(
        name=entry.name,
        source=plan.source,
        moved_to=id_within(plan.source, plan.entry.folder) if has_moved else None,
        destination=plan.destination,
        pin=entry.pin,
        latest=plan.pin,
        diff="\n".join(_diff(plan, entry, old)),
        verdict=plan.verdict,
        new_findings=tuple(found for found in plan.findings if key(found) not in known),
        unread=plan.unread,
        refusal=plan.refusal,
        install_cmd=None if plan.refusal else _command_for(plan, entry),
        installer=installer,
    )


def _command_for(plan: Plan, entry: Locked) -> str:
    """Return a pinned `install` where that would do just the same, and otherwise `update`."""
    skill_file = plan.content.get("SKILL.md")
    own_name = skill_file and read_skill(skill_file, id="-", folder_name=entry.name).name
    is_same_source = entry.pin and plan.entry and plan.entry.is_from(entry)
    if is_same_source and own_name == entry.name and plan.files.keys().isdisjoint(plan.kept):
        options = {"--harness": entry.harness, "--scope": plan.scope, "--skill": entry.folder}
        words = ["install", pinned_target(plan.source, plan.pin)]
        words += [f"{option}={value}" for option, value in options.items() if value]
    else:
        words = ["update", entry.name, f"--scope={plan.scope}"]
    return shlex.join(["capscout", *words])


def _installed_files(plan: Plan, place: Path, entry: Locked) -> Mapping[str, bytes]:
    """Return the installed files that either version has. No other file is read."""
    if entry.server:
        return {entry.name: entry_bytes(entry.server)}
    folder = place if is_folder(place) else place.parent
    paths = {p: folder / p for p in plan.replaces if p in plan.files or p in entry.files}
    return {
        name: read_bytes(path, MAX_FILE_BYTES)
        for name, path in paths.items()
        if path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_FILE_BYTES
    }


def _diff(plan: Plan, entry: Locked, old: Mapping[str, bytes]) -> Iterator[str]:
    """Yield a unified diff that never shows a line that the user may have written."""
    edited = () if entry.server else changes(entry.files, plan.replaces)
    for path in plan.changes:
        if path not in plan.files:
            yield from [] if is_litter(path) else [f"File a/{path} is removed"]
            continue
        both = old.get(path, b""), plan.content[path]
        lines: list[str] = []
        if not any(b"\0" in data or data.count(b"\n") > MAX_DIFF_LINES for data in both):
            before, after = (
                [line.decode("utf-8", "backslashreplace") for line in data.splitlines()]
                for data in both
            )
            lines += difflib.unified_diff(before, after, f"a/{path}", f"b/{path}", lineterm="")
        if path in edited and (hidden := sum(line.startswith("-") for line in lines[2:])):
            lines[2:] = [line for line in lines[2:] if not line.startswith("-")]
            lines.append(f"\\ {counted(hidden, 'removed line')} of your own file not shown")
        yield from lines or [f"Files a/{path} and b/{path} differ"]

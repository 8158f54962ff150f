"""Finds newer versions of what is installed, and plans them with their diffs and new findings."""

import difflib
import shlex
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from attrs import evolve

from capscout.core.candidate import strings
from capscout.core.errors import UsageError
from capscout.core.protocols.inspection import Fetched
from capscout.core.risk.findings import Finding
from capscout.core.risk.rule import Rule
from capscout.core.values.identity import id_within
from capscout.core.values.text import counted, listed
from capscout.files.folders import is_folder
from capscout.files.formats.filetree import MAX_FILE_BYTES
from capscout.files.formats.skill import read_skill
from capscout.files.safe_io import read_bytes
from capscout.files.threads import run_blocking
from capscout.harnesses import Scope
from capscout.harnesses.targets import pinned_target
from capscout.inspection.results import scan_fetched
from capscout.install.conflicts import OnEdit
from capscout.install.dependencies import warn_of_missing
from capscout.install.destinations import SCOPES
from capscout.install.errors import InstallError
from capscout.install.file_states import differences, is_generated
from capscout.install.lock_entry import LockEntry, PlacedEntry, server_bytes
from capscout.install.lock_planner import LockPlanner, for_each_entry, is_unknown_local_source
from capscout.install.plan import Payload, Plan, PlanSet, Update
from capscout.install.planner import Planner, Progress, open_planner
from capscout.install.takeover import ForeignSkills, foreign_skills, plan_takeover
from capscout.scout.scout import Scout

_MAX_DIFF_LINES = 5000  # For one file, because the time to compare grows with the square of this.


async def make_update_plan(
    names: Iterable[str] = (),
    *,
    scope: Scope | None = None,
    replace: bool = False,
    scout: Scout | None = None,
    progress: Progress = lambda doing: None,
) -> PlanSet:
    """Plan to update all that capscout installed, or the named skills of any known installer.

    Edited files are kept. An update that would lose an edit, or is refused, is held back.
    """
    async with open_planner(scout, progress) as planner:
        wanted, on_edit = strings(names), OnEdit.REPLACE if replace else OnEdit.KEEP
        foreign = await foreign_skills(planner, wanted) if wanted else {}
        return await _plan_updates(planner, wanted, scope, on_edit, foreign)


async def outdated(*, scope: Scope | None, scout: Scout, progress: Progress) -> PlanSet:
    """Return the updates for all that capscout or another known installer installed."""
    async with open_planner(scout, progress) as planner:
        foreign = await foreign_skills(planner, ())
        return await _plan_updates(planner, (), scope, OnEdit.KEEP, foreign)


async def _plan_updates(
    planner: Planner,
    names: tuple[str, ...],
    scope: Scope | None,
    on_edit: OnEdit,
    foreign: ForeignSkills,
) -> PlanSet:
    found, errors, locked_names = list[tuple[Plan, Update]](), list[str](), set[str]()
    for each in [scope] if scope else SCOPES:
        try:
            lock = await run_blocking(planner.lock, each)
        except InstallError as error:
            errors.append(str(error))
            continue
        others = [placed for placed in foreign if placed.scope == each and not lock.at(placed.key)]
        entries = [e for e in (*lock.installed, *others) if e.entry.name in names or not names]
        locked_names.update(placed.entry.name for placed in entries)
        plan_one = partial(_plan_update, LockPlanner(planner, each), on_edit, foreign, bool(names))
        results, failed = await for_each_entry(entries, plan_one)
        found += results
        errors += [*lock.invalid, *failed]
    unknown = [name for name in names if name not in locked_names]
    if unknown and not errors:
        raise UsageError(
            f"no lock file says where {listed(unknown)} came from, and no synced collection has"
            " its very files"
        )
    plans = [plan for plan, _ in found if not plan.refusal]
    return PlanSet(
        plans=tuple(await run_blocking(warn_of_missing, planner, plans)),
        updates=tuple(update for _, update in found),
        errors=tuple(errors),
    )


async def _plan_update(
    planner: LockPlanner,
    on_edit: OnEdit,
    foreign: ForeignSkills,
    is_named: bool,
    placed: PlacedEntry,
) -> tuple[Plan, Update] | None:
    """Return the plan for one entry with its description, or None if there is nothing to do."""
    describe = partial(_describe, rules=(await planner.scout.runtime.registry()).rules)
    if placed not in foreign:
        plan, payload = await planner.newest(placed.entry, on_edit)
        # A commit elsewhere in its repository is not a new version of it.
        if plan.files == placed.entry.files and not (is_named and plan.changes):
            return None
        return plan, await run_blocking(describe, plan, payload, placed.entry, "capscout")
    takeover = await plan_takeover(placed, foreign[placed], planner, on_edit, is_named=is_named)
    if takeover is None:
        return None
    plan, payload, old = takeover
    update = await run_blocking(describe, plan, payload, old, foreign[placed].installer)
    if not is_named and await run_blocking(is_unknown_local_source, old, planner.settings):
        hidden = f"Its source is outside this project; `capscout update {old.name}` shows the diff"
        update = evolve(update, diff=hidden, new_findings=(), unread=())
    return plan, update


def _describe(
    plan: Plan, payload: Payload, old: LockEntry, installer: str, rules: Iterable[Rule]
) -> Update:
    def key(finding: Finding) -> tuple[str, ...]:
        path = "" if old.is_one_file else finding.path  # An agent's file is renamed on install.
        return finding.rule, finding.severity, path, finding.excerpt

    old_files = _installed_files(plan, payload.target, old)
    known = set(map(key, scan_fetched(Fetched(old_files), rules).findings))
    has_moved = old.pin is not None and not payload.target.entry.has_same_source(old)
    return Update(
        name=old.name,
        source=plan.source,
        moved_to=id_within(plan.source, plan.folder or "") if has_moved else None,
        destination=payload.target.path,
        pin=old.pin,
        latest=plan.pin,
        diff="\n".join(_diff(plan, old, old_files, payload.content)),
        verdict=plan.verdict,
        new_findings=tuple(finding for finding in plan.findings if key(finding) not in known),
        unread=plan.unread,
        refusal=plan.refusal,
        install_cmd=None if plan.refusal else _command_for(plan, payload, old),
        installer=installer,
    )


def _command_for(plan: Plan, payload: Payload, old: LockEntry) -> str:
    """Return a pinned `install` where that would do just the same, and otherwise `update`."""
    page = payload.content.get("SKILL.md")
    has_same_name = page and read_skill(page, id="-", folder_name=old.name).name == old.name
    has_same_source = old.pin and payload.target.entry.has_same_source(old)
    if has_same_name and has_same_source and plan.files.keys().isdisjoint(plan.kept):
        options = {"--harness": old.harness, "--scope": plan.scope, "--skill": old.folder}
        words = ["install", pinned_target(plan.source, plan.pin)]
        words += [f"{option}={value}" for option, value in options.items() if value]
    else:
        words = ["update", old.name, f"--scope={plan.scope}"]
    return shlex.join(["capscout", *words])


def _installed_files(plan: Plan, target: PlacedEntry, old: LockEntry) -> Mapping[str, bytes]:
    """Return the installed files that either version has. No other file is read."""
    if old.server:
        return {old.name: server_bytes(old.server)}
    folder = target.path if is_folder(target.path) else target.path.parent
    paths = {p: folder / p for p in plan.replaces if p in plan.files or p in old.files}
    return {
        name: read_bytes(path, MAX_FILE_BYTES)
        for name, path in paths.items()
        if path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_FILE_BYTES
    }


def _diff(
    plan: Plan, old: LockEntry, old_files: Mapping[str, bytes], new_files: Mapping[str, bytes]
) -> Iterator[str]:
    """Yield a unified diff that never shows a line that the user may have written."""
    edited = () if old.server else differences(old.files, plan.replaces)
    for path in plan.changes:
        if path not in new_files:
            if not is_generated(path):
                yield f"File a/{path} is removed"
            continue
        versions, lines = (old_files.get(path, b""), new_files[path]), list[str]()
        if not any(b"\0" in data or data.count(b"\n") > _MAX_DIFF_LINES for data in versions):
            before, after = (
                [line.decode("utf-8", "backslashreplace") for line in data.splitlines()]
                for data in versions
            )
            lines += difflib.unified_diff(before, after, f"a/{path}", f"b/{path}", lineterm="")
        if path in edited:
            shown = [line for line in lines[2:] if not line.startswith("-")]
            if hidden := len(lines[2:]) - len(shown):
                remark = f"\\ {counted(hidden, 'removed line')} of your own file not shown"
                lines[2:] = [*shown, remark]
        yield from lines or [f"Files a/{path} and b/{path} differ"]

"""Makes one `Plan` from a fetched target: checks that it may be used, and lists its files.

Installs, updates and restores all plan through a `Planner`. Planning changes nothing on disk. The
`Gate` applies policies, earlier scans and hearings, which are reviews recorded in the catalogue.
"""

import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from functools import cache, partial
from typing import NamedTuple

from attrs import evolve

from capscout.catalogue.source import for_harness
from capscout.core.candidate import Answer, Candidate, Keep, Kind
from capscout.core.errors import FormatError
from capscout.core.protocols.inspection import Fetched
from capscout.core.refusal import Cause, Refusal
from capscout.core.values.text import listed
from capscout.files.threads import run_blocking
from capscout.harnesses import Scope
from capscout.harnesses.targets import portable_id, slug_of
from capscout.inspection.gate import Gate
from capscout.inspection.metadata import read_definition
from capscout.inspection.results import InspectedFiles
from capscout.inspection.runs_here import Machine
from capscout.install.bundle import DEADLINE, Bundle, fetch_bundle
from capscout.install.conflicts import OnEdit, with_payload
from capscout.install.destinations import PLAIN_NAME, default_scope, harness_or_any, project_root
from capscout.install.errors import InstallError
from capscout.install.file_states import is_safe_path, state_of
from capscout.install.lock import Lock, recover_installs
from capscout.install.lock_entry import LockEntry, server_bytes
from capscout.install.plan import Payload, Plan, with_refusal, with_warning
from capscout.install.servers import server_to_write, with_registration
from capscout.scout.scout import Scout

Progress = Callable[[str], object]


class PlanOptions(NamedTuple):
    harness: str | None
    scope: Scope | None
    on_edit: OnEdit
    write: bool = False  # Write an MCP server into the harness's file, instead of printing it.
    previous: LockEntry | None = None  # The entry that the plan updates or restores.
    name: str | None = None  # The name to install it under, instead of its own.


class Planner:
    """Makes the plans of one command, which reads each lock file and each record only once."""

    def __init__(self, scout: Scout, progress: Progress) -> None:
        self.scout, self.settings, self._progress = scout, scout.settings, progress
        self.gate = Gate(self.settings, ask_store=True)
        recover_installs(self.settings)
        self.lock = cache(partial(Lock, settings=self.settings))
        self._machine = cache(partial(Machine, self.settings.env))

    async def fetch(
        self, candidate: Candidate, harness: str | None, found_by: str | None = None
    ) -> Bundle:
        self._progress(f"reading {candidate.id}")
        return await fetch_bundle(candidate, self.scout, harness, found_by)

    async def plan(self, bundle: Bundle, folder: str, each: Sequence[PlanOptions]) -> list[Plan]:
        """Scan one folder of the bundle, and return a plan for each set of options."""
        self._progress(f"scanning {folder or bundle.requested.id}")
        inspector = await self.scout.runtime.inspector(each[0].harness, DEADLINE)
        inspected = await bundle.inspect_folder(folder, inspector)
        return [await run_blocking(self._plan, bundle, folder, inspected, one) for one in each]

    def _plan(
        self, bundle: Bundle, folder: str, inspected: InspectedFiles, options: PlanOptions
    ) -> Plan:
        plan, fetched = self._outline(inspected, folder, options), inspected.fetched
        entry = self._entry_without_files(plan, bundle, folder, inspected)
        if plan.kind in (Kind.SKILL, Kind.AGENT):
            entry, fetched = _with_files(entry, inspected, options.name)
            plan = _with_file_checks(plan, entry, fetched)
        else:
            plan, registration = with_registration(plan, inspected, self.settings)
            if not (plan.kind == Kind.MCP and options.write):
                return plan
            if (server := server_to_write(plan, registration, options.previous)) is None:
                lacks = "; ".join(registration.lacks)
                return with_refusal(plan, f"its entry would be incomplete: {lacks}; omit --write")
            name, content = server[0], server_bytes(server[1])
            fetched = Fetched({name: content})
            entry = evolve(entry, name=name, server=server[1], files={name: state_of(content)})
            plan = evolve(plan, command=None, config=content.decode(), config_file=None)
        lock = self.lock(plan.scope)
        target = lock.place(entry)
        payload = Payload(
            target=target, content=fetched.files, modes=fetched.modes, settings=self.settings
        )
        occupant, previous = lock.at(target.key), options.previous
        return with_payload(plan, payload, options.on_edit, occupant=occupant, previous=previous)

    def _outline(self, inspected: InspectedFiles, folder: str, options: PlanOptions) -> Plan:
        """Return a plan that writes nothing yet, with the scan's results and the gate's answer."""
        inspection, harness = inspected.inspection, options.harness
        # Today's hearing counts, and not the one in a saved report.
        candidate = evolve(inspection.candidate, judgement=None, installed=False)
        refusal, warnings = self.gate.refusal(candidate, inspection, folder), []
        if entry := self.gate.hearing(candidate, folder):
            judged = for_harness(harness, entry.to_candidate())
            candidate, warnings = evolve(candidate, judgement=judged.judgement), list(judged.notes)
            if entry.keep is Keep.WITH_A_BOUNDARY:
                warnings.append(f"kept with a boundary: {entry.hearing.verdict}")
            if entry.pin not in (None, candidate.pin):
                warnings.append(f"this is not what its hearing judged, which was {entry.pin}")
        warnings = [*self.gate.warnings, *warnings, *inspected.unchecked]
        kind = candidate.kind
        writes = kind in (Kind.SKILL, Kind.AGENT) or (kind == Kind.MCP and options.write)
        plan = Plan(
            name=candidate.name,
            kind=kind,
            source=portable_id(candidate),
            pin=candidate.pin,
            harness=harness,
            scope=options.scope or (default_scope(kind, harness) if writes else "project"),
            verdict=inspection.verdict,
            findings=inspection.findings,
            unread=inspection.unread,
            runs_here=self._machine(self.scout.runtime.harness(harness)).runs(candidate),
            notes=tuple(dict.fromkeys([*warnings, *inspection.notes])),
            warnings=tuple(warnings),
        )
        if refusal:
            return with_refusal(plan, refusal_text(refusal))
        if plan.runs_here.answer is Answer.NO:
            return with_refusal(plan, f"it cannot run here: {'; '.join(plan.runs_here.reasons)}")
        return plan

    def _entry_without_files(
        self, plan: Plan, bundle: Bundle, folder: str, inspected: InspectedFiles
    ) -> LockEntry:
        source, distribution = plan.source, bundle.requested.distribution
        (scheme, _, path), root = source.partition(":"), f"{project_root(self.settings)}{os.sep}"
        is_in_project = scheme in ("file", "git") and (path + os.sep).startswith(root)
        if is_in_project and plan.scope == "project":
            inner = path[len(root) :].replace(os.sep, "/") or "."  # Relative, to suit every clone.
            source = f"git:./{inner}" if scheme == "git" else f"file:{inner}"
        return LockEntry(
            name=plan.name,
            kind=plan.kind,
            harness=plan.harness,
            source=source,
            folder=folder,
            address=distribution.download if scheme == "well-known" else None,
            found_by=bundle.source.name if bundle.source else None,
            ref=distribution.ref,
            pin=plan.pin,
            license=inspected.inspection.candidate.license,
            files={},
        )


@asynccontextmanager
async def open_planner(scout: Scout | None, progress: Progress) -> AsyncIterator[Planner]:
    """Yield a planner that uses the caller's scout, or else one that it closes afterwards."""
    own = scout or await run_blocking(Scout)
    try:
        yield await run_blocking(Planner, own, progress)
    finally:
        if not scout:
            await own.aclose()


def refusal_text(refusal: Refusal) -> str:
    if refusal.cause is Cause.HEARING:
        way_out = "record a new hearing or use `capscout catalogue forget`"
        return f"it was {refusal.why}; to overrule that, {way_out}"
    return f"it is {refusal.why}"


def _with_files(
    entry: LockEntry, inspected: InspectedFiles, name: str | None
) -> tuple[LockEntry, Fetched]:
    """Complete a skill's or agent's entry, and return its files under their installed names."""
    candidate, fetched = inspected.inspection.candidate, inspected.fetched
    try:
        own = read_definition(candidate, candidate.kind, fetched.files)
    except FormatError as error:
        raise InstallError(f"{candidate.id}: no harness could load it: {error}") from None
    if own is None:
        raise InstallError(f"{candidate.id} is not one {candidate.kind}; name its file or folder")
    name = name or (own.name if PLAIN_NAME.fullmatch(own.name) else slug_of(own.name))
    if not name or entry.pin is None:
        raise InstallError(f"{candidate.id} has no name for its folder, or has no files")
    files = {p: state_of(c, p in fetched.executable) for p, c in sorted(fetched.files.items())}
    entry = evolve(entry, name=name, kind=own.kind, files=files)
    harness = harness_or_any(entry.harness)
    if entry.kind == Kind.AGENT and harness.agents:
        suffix = "." + harness.agent_suffix.rpartition(".")[2]
        if harness.agents_are_folders:
            fits, form = not entry.is_one_file, "a folder with a SKILL.md"
        else:
            fits = entry.is_one_file and min(files).lower().endswith(suffix)
            form = "a Markdown file" if suffix == ".md" else "a TOML file"
        if not fits:
            raise InstallError(f"an agent of {harness.title} is {form}, and {candidate.id} is not")
    if not entry.is_one_file:
        return entry, fetched
    old, new = min(files), name + harness.agent_suffix
    modes = {new: fetched.modes[old]} if old in fetched.modes else {}
    renamed = evolve(fetched, files={new: fetched.files[old]}, modes=modes)
    return evolve(entry, files={new: files[old]}), renamed


def _with_file_checks(plan: Plan, entry: LockEntry, fetched: Fetched) -> Plan:
    if missing := [f"{file.path} ({file.reason})" for file in fetched.unread]:
        plan = with_refusal(plan, f"not all of its files could be read: {listed(missing, 4)}")
    if unsafe := [repr(path) for path in entry.files if not is_safe_path(path)]:
        plan = with_refusal(plan, f"it has files that are not safe to write: {listed(unsafe, 4)}")
    if fetched.ignored:
        plan = with_warning(plan, f"left out, because git ignores them: {listed(fetched.ignored)}")
    return plan

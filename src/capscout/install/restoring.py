"""Planning to rebuild what a lock file lists, byte for byte."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from attrs import evolve

from capscout.core.errors import CapscoutError
from capscout.core.values.text import listed, printable
from capscout.harnesses import Scope
from capscout.inspection.gate import Gate
from capscout.inspection.reading import Reading
from capscout.install.contents import changes
from capscout.install.errors import InstallError
from capscout.install.extracting import SeveralSkills, chosen_folders, read_folder, read_whole
from capscout.install.judging import judged, refusal_text
from capscout.install.lock import Locked, read_lock
from capscout.install.placing import Edits
from capscout.install.plan import Plan, RestorePlan
from capscout.install.planning import DEADLINE, Progress, Wish, borrowed, plan_for
from capscout.install.subject import subject_locked
from capscout.scout import Scout, parts_of
from capscout.threads import run_blocking

T = TypeVar("T")

_AT_ONCE = 4


async def make_restore_plan(
    *,
    scope: Scope = "project",
    replace: bool = False,
    scout: Scout | None = None,
    progress: Progress = lambda doing: None,
) -> RestorePlan:
    """Each entry is fetched at its pin, checked against its hashes, and scanned afresh."""
    async with borrowed(scout) as scout:
        lock, planner = (
            await run_blocking(read_lock, scope, scout.settings),
            Replanner(scout, progress),
        )
        if not lock.path.exists():
            hint = ", and the user's own is read with --scope user" if scope == "project" else ""
            raise InstallError(f"there is no {lock.path}; `capscout install` writes one{hint}")

        async def plan(_: Path, entry: Locked) -> Plan | str:
            if changes(entry.files, await run_blocking(entry.present, scope, scout.settings)):
                edits = Edits.REPLACE if replace else Edits.REFUSE
                return _as_locked(await planner.plan(entry, scope, edits, pinned=True), entry)
            source = (await subject_locked(entry, scout, pinned=True)).candidate
            source = evolve(source, license=entry.license)
            refusal = await run_blocking(planner.gate.refusal, source, None, entry.folder)
            # An entry of the first format has no licence: `audit` reads that from its files.
            if refusal and (entry.license or not refusal.until_read):
                raise InstallError(refusal_text(refusal))
            return entry.name

        results, errors = await for_each_entry(lock.entries, plan)
    return RestorePlan(
        lock_file=lock.path,
        plans=tuple(result for result in results if isinstance(result, Plan)),
        present=tuple(result for result in results if isinstance(result, str)),
        errors=(*lock.faults, *errors),
    )


class Replanner:
    """Plans for locked entries. Those of one source and pin share one reading of it."""

    def __init__(self, scout: Scout, progress: Progress) -> None:
        self._scout, self._progress = scout, progress
        self.gate = Gate(scout.settings, ask_store=True)
        self._wholes: dict[object, asyncio.Task[Reading]] = {}

    async def plan(self, entry: Locked, scope: Scope, edits: Edits, *, pinned: bool) -> Plan:
        # An inspector of its own gives each entry the whole deadline, and its own GitHub calls.
        inspector = await parts_of(self._scout).inspector(entry.harness, DEADLINE)
        subject = await subject_locked(entry, self._scout, pinned=pinned)
        key = (entry.source, entry.address, entry.found_by, entry.pin if pinned else entry.ref)
        if key not in self._wholes:
            self._progress(f"reading {entry.source}")
            self._wholes[key] = asyncio.create_task(read_whole(subject, inspector))
        whole = await self._wholes[key]
        try:
            [folder] = chosen_folders(whole, subject, [*filter(None, [entry.folder])], False)
        except SeveralSkills:
            raise InstallError(f"{entry.source} no longer holds it") from None
        reading = await read_folder(whole, subject, folder, inspector)
        reading = await run_blocking(judged, reading, folder, entry.harness, self.gate)
        wish = Wish(entry.harness, scope, edits, entry.server is not None, entry)
        return await run_blocking(plan_for, subject, reading, folder, inspector, wish)


async def for_each_entry(
    entries: Mapping[Path, Locked], work: Callable[[Path, Locked], Awaitable[T]]
) -> tuple[list[T], Iterable[str]]:
    """The results, in order, and what went wrong with the other entries."""
    turns, results, errors = asyncio.Semaphore(_AT_ONCE), {}, {}

    async def one(destination: Path, entry: Locked) -> None:
        async with turns:
            try:
                results[destination] = await work(destination, entry)
            except (CapscoutError, OSError) as error:
                errors[destination] = printable(f"{entry.name}: {error}")

    await asyncio.gather(*(one(*item) for item in entries.items()))
    return (
        [results[place] for place in entries if place in results],
        dict.fromkeys(errors[place] for place in entries if place in errors),
    )


def _as_locked(plan: Plan, entry: Locked) -> Plan:
    if plan.refusal:
        raise InstallError(plan.refusal)
    hashes = [{p: file.sha256 for p, file in files.items()} for files in (plan.files, entry.files)]
    if differing := sorted({path for path, _ in hashes[0].items() ^ hashes[1].items()}):
        raise InstallError(f"its source no longer gives the locked bytes of {listed(differing)}")
    if plan.kind != entry.kind:
        raise InstallError(f"it is locked as a {entry.kind}, but its files are a {plan.kind}'s")
    # Run bits are the lock's: a folder on Windows has none to give.
    return evolve(plan, files=entry.files, entry=entry)

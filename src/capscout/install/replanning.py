"""Plan a lock file's entries again, at their pins or at their newest versions."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from attrs import evolve

from capscout.core.candidate import Kind
from capscout.core.errors import CapscoutError
from capscout.core.values.identity import GitHubFolder, GitPlace, id_within
from capscout.core.values.text import listed, printable
from capscout.files.threads import run_blocking
from capscout.harnesses import Scope
from capscout.install.errors import InstallError
from capscout.install.extracting import Bundle, NotFound, SeveralSkills
from capscout.install.local_sources import is_unvouched
from capscout.install.lock import Locked
from capscout.install.placing import Edits
from capscout.install.plan import Plan
from capscout.install.planning import Options, Planner
from capscout.install.subject import subject_locked

T = TypeVar("T")

_AT_ONCE = 4


class Replanner:
    """Plans for the entries of one scope. Those of one source and pin share one reading of it."""

    def __init__(self, planner: Planner, scope: Scope) -> None:
        self._planner = planner
        self._scope: Scope = scope
        self._bundles: dict[object, asyncio.Task[Bundle]] = {}

    async def as_locked(self, entry: Locked, edits: Edits) -> Plan:
        """Plan the very bytes that the entry lists. Raises InstallError."""
        plan = await self._at_pin(entry, edits)
        if plan.refusal:
            raise InstallError(plan.refusal)
        # Run bits are the lock's: a folder on Windows has none to give.
        return evolve(plan, files=entry.files, entry=entry)

    async def newest(self, entry: Locked, edits: Edits) -> Plan:
        """Plan the entry's newest version, wherever it now lies in its repository."""
        if entry.pin and await self._is_unvouched(entry):
            await self._at_pin(entry, edits)
        try:  # A site's index may give a new address.
            return await self._plan(evolve(entry, address=None), edits, pinned=False)
        except InstallError as error:
            if entry.address:
                return await self._plan(entry, edits, pinned=False)
            if isinstance(error, NotFound) and (moved := await self._moved(entry)):
                return await self._plan(moved, edits, pinned=False)
            raise

    async def _at_pin(self, entry: Locked, edits: Edits) -> Plan:
        try:
            plan = await self._plan(entry, edits, pinned=True)
            _check_is_as_locked(plan, entry)
        except InstallError:
            if not await self._is_unvouched(entry):
                raise
            source = id_within(entry.source_here(self._planner.settings), entry.folder)
            raise InstallError(
                f"{source} is outside this project, and does not hold the locked files. If that is"
                " where it came from, install it from there once more"
            ) from None
        return plan

    async def _is_unvouched(self, entry: Locked) -> bool:
        """Whether only a project's lock file, which anyone can write, points at this local path.

        Such a source is used only if it holds the locked files, which a stranger could not know.
        """
        settings = self._planner.settings
        return self._scope == "project" and await run_blocking(is_unvouched, entry, settings)

    async def _plan(self, entry: Locked, edits: Edits, *, pinned: bool) -> Plan:
        bundle = await self._bundle(entry, pinned=pinned)
        if entry.folder and entry.pin and entry.folder not in bundle.skills:
            raise NotFound(f"{entry.source} no longer holds it")
        try:
            [folder] = await run_blocking(bundle.choose, [*filter(None, [entry.folder])], False)
        except SeveralSkills:
            raise NotFound(f"{entry.source} no longer holds it") from None
        options = Options(entry.harness, self._scope, edits, entry.server is not None, entry)
        [plan] = await self._planner.plan(bundle, folder, [options])
        return plan

    async def _moved(self, entry: Locked) -> Locked | None:
        """Return the entry at the one folder of its source that now has a skill of its name."""
        if entry.kind != Kind.SKILL:
            return None
        at_root = evolve(entry, source=_root_of(entry.source), folder="")
        if not entry.folder and at_root.source == entry.source:
            return None
        try:
            bundle = await self._bundle(at_root, pinned=False)
        except InstallError:
            return None
        folders = await run_blocking(bundle.folders_named, entry.name)
        if len(folders) > 1:
            raise InstallError(f"it has moved, and may now be {listed(folders, 4)}; install one")
        return evolve(at_root, folder=folders[0]) if folders else None

    async def _bundle(self, entry: Locked, *, pinned: bool) -> Bundle:
        subject = await subject_locked(entry, self._planner.scout, pinned=pinned)
        key = (entry.source, entry.address, entry.found_by, entry.pin if pinned else entry.ref)
        if key not in self._bundles:
            self._bundles[key] = asyncio.create_task(self._planner.read(subject, entry.harness))
        return await self._bundles[key]


async def for_each_entry(
    entries: Mapping[Path, Locked], work: Callable[[Path, Locked], Awaitable[T]]
) -> tuple[list[T], Iterable[str]]:
    """Return the results, in order, and what went wrong with the other entries."""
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


def _root_of(source: str) -> str:
    """Return the id of the repository that holds a source, or else the source itself."""
    if source.startswith("github:") and (folder := GitHubFolder.parse(source)):
        return folder._replace(path="").id
    place = GitPlace.parse(source) if source.startswith("git:") else None
    return GitPlace(place.address).id if place else source


def _check_is_as_locked(plan: Plan, entry: Locked) -> None:
    if plan.destination is None:
        raise InstallError(plan.refusal or f"it is locked as a {entry.kind}, but is a {plan.kind}")
    hashes = [{p: file.sha256 for p, file in files.items()} for files in (plan.files, entry.files)]
    if differing := sorted({path for path, _ in hashes[0].items() ^ hashes[1].items()}):
        raise InstallError(f"its source no longer gives the locked bytes of {listed(differing)}")
    if plan.kind != entry.kind:
        raise InstallError(f"it is locked as a {entry.kind}, but its files are a {plan.kind}'s")

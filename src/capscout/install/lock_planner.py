"""Plans a lock file's entries again: at their pins for a restore, or at their newest versions.

A cloned project's lock file could name a private folder as a source, to have an update print or
copy it. So a local source outside the project is used only if the user has installed from it
before, or if it holds the locked files, which a stranger could not know.
"""

import asyncio
import os
import re
import shlex
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import CapscoutError
from capscout.core.locations import Distribution, FetchOptions
from capscout.core.values.identity import GitHubFolder, GitLocation, id_within
from capscout.core.values.text import listed, printable
from capscout.files.row_file import RowFile
from capscout.files.threads import run_blocking
from capscout.harnesses import Scope
from capscout.install.bundle import Bundle
from capscout.install.conflicts import OnEdit
from capscout.install.destinations import project_root
from capscout.install.errors import InstallError, NotInSource, SeveralSkills, disk_errors
from capscout.install.file_states import differences
from capscout.install.lock_entry import LockEntry, PlacedEntry
from capscout.install.plan import Payload, Plan
from capscout.install.planner import Planner, PlanOptions
from capscout.install.servers import hosted_url
from capscout.settings import Settings
from capscout.sources.git import host_of

T = TypeVar("T")

_CONCURRENCY = 4


class LockPlanner:
    """Plans the entries of one scope. Entries with the same source and pin share one download."""

    def __init__(self, planner: Planner, scope: Scope) -> None:
        self.scout, self.settings = planner.scout, planner.settings
        self._planner = planner
        self._scope: Scope = scope
        self._bundles: dict[object, asyncio.Task[Bundle]] = {}

    async def locked(self, entry: LockEntry, on_edit: OnEdit) -> tuple[Plan, Payload]:
        """Plan the entry at its pin. Raises InstallError unless that gives the locked bytes."""
        try:
            plan, payload = await self._plan(entry, on_edit, pinned=True)
            hashes = ({p: s.sha256 for p, s in f.items()} for f in (plan.files, entry.files))
            if paths := differences(*hashes):
                raise InstallError(
                    f"its source no longer gives the locked bytes of {listed(paths)}"
                )
            if plan.kind != entry.kind:
                raise InstallError(f"it is locked as a {entry.kind}, but is a {plan.kind}")
        except InstallError:
            if not await self._has_untrusted_source(entry):
                raise
            # The error itself could reveal what that folder holds.
            source = id_within(entry.absolute_source(self.settings), entry.folder)
            harness = [f"--harness={entry.harness}"] if entry.harness else []
            command = shlex.join(["capscout", "install", source, *harness])
            raise InstallError(
                f"{source} is outside this project, and does not hold the locked files. If that is"
                f" where it came from, install it from there once more: {command}"
            ) from None
        return plan, payload

    async def newest(self, entry: LockEntry, on_edit: OnEdit) -> tuple[Plan, Payload]:
        """Plan the entry's newest version, wherever it now is in its repository."""
        if entry.pin and await self._has_untrusted_source(entry):
            await self.locked(entry, on_edit)
        try:  # A site's index may give a new address.
            return await self._plan(evolve(entry, address=None), on_edit, pinned=False)
        except InstallError as error:
            if entry.address:
                return await self._plan(entry, on_edit, pinned=False)
            if isinstance(error, NotInSource) and (moved := await self._moved(entry)):
                return await self._plan(moved, on_edit, pinned=False)
            raise

    async def _has_untrusted_source(self, entry: LockEntry) -> bool:
        is_project = self._scope == "project"
        return is_project and await run_blocking(is_unknown_local_source, entry, self.settings)

    async def _plan(
        self, entry: LockEntry, on_edit: OnEdit, *, pinned: bool
    ) -> tuple[Plan, Payload]:
        bundle, gone = await self._fetch(entry, pinned=pinned), f"{entry.source} no longer holds it"
        if entry.folder and entry.pin and entry.folder not in bundle.skills:
            raise NotInSource(gone)
        try:
            [folder] = await run_blocking(bundle.choose, [entry.folder] if entry.folder else [])
        except SeveralSkills:
            raise NotInSource(gone) from None
        write = entry.server is not None
        options = PlanOptions(entry.harness, self._scope, on_edit, write, entry, entry.name)
        [plan] = await self._planner.plan(bundle, folder, [options])
        if plan.payload is None:
            cause = plan.refusal or f"it is a {plan.kind}"
            raise InstallError(f"at {plan.pin} it cannot be installed as a {entry.kind}: {cause}")
        return plan, plan.payload

    async def _moved(self, entry: LockEntry) -> LockEntry | None:
        """Return the entry at the one folder of its repository that now has a skill of its name."""
        at_root = evolve(entry, source=_repository_id(entry.source), folder="")
        if entry.kind != Kind.SKILL or at_root == entry:
            return None
        try:
            bundle = await self._fetch(at_root, pinned=False)
        except InstallError:
            return None
        folders = await run_blocking(bundle.folders_named, entry.name)
        if len(folders) > 1:
            raise InstallError(f"it has moved, and may now be {listed(folders, 4)}; install one")
        return evolve(at_root, folder=folders[0]) if folders else None

    async def _fetch(self, entry: LockEntry, *, pinned: bool) -> Bundle:
        key = (entry.source, entry.address, entry.found_by, entry.pin if pinned else entry.ref)
        if key not in self._bundles:
            candidate = locked_candidate(entry, self.settings, pinned=pinned)
            fetching = self._planner.fetch(candidate, entry.harness, entry.found_by)
            self._bundles[key] = asyncio.create_task(fetching)
        return await self._bundles[key]


def locked_candidate(entry: LockEntry, settings: Settings, *, pinned: bool) -> Candidate:
    """Return the candidate to fetch for a lock entry, at its pin or at the end of its branch."""
    return Candidate(
        id=entry.absolute_source(settings),
        name=entry.name,
        kind=Kind.MCP if entry.server else Kind.SKILL,  # Its files tell a skill from an agent.
        endpoint=hosted_url(entry.server) if entry.server and not entry.pin else None,
        pin=entry.pin if pinned else None,
        distribution=Distribution(ref=entry.ref, download=entry.address),
        fetch_options=FetchOptions(newest=not pinned),
    )


async def for_each_entry(
    entries: Iterable[PlacedEntry], work: Callable[[PlacedEntry], Awaitable[T | None]]
) -> tuple[list[T], list[str]]:
    """Run `work` on a few entries at a time. Return its results in order, and its errors."""
    semaphore = asyncio.Semaphore(_CONCURRENCY)

    async def attempt(placed: PlacedEntry) -> tuple[T | None, str | None]:
        async with semaphore:
            try:
                return await work(placed), None
            except (CapscoutError, OSError) as error:
                return None, printable(f"{placed.entry.name}: {error}")

    outcomes = await asyncio.gather(*map(attempt, entries))
    errors = dict.fromkeys(error for _, error in outcomes if error)
    return [result for result, _ in outcomes if result], list(errors)


def is_unknown_local_source(entry: LockEntry, settings: Settings) -> bool:
    """Return whether its source is outside the project, and the user never installed from it."""
    path = _path_outside_project(entry, settings)
    with disk_errors():
        return path is not None and path not in _local_sources(settings).rows()


def remember_local_sources(entries: Iterable[LockEntry], settings: Settings) -> None:
    """Record the local sources of entries that a person has approved."""
    paths = {path for entry in entries if (path := _path_outside_project(entry, settings))}
    if paths and not paths.issubset(map(str, _local_sources(settings).rows())):
        with _local_sources(settings).editing() as rows:
            rows[:] = sorted(paths.union(map(str, rows)))


def _local_sources(settings: Settings) -> RowFile:
    return RowFile(settings.data_dir / "local-sources.json", "paths")


def _path_outside_project(entry: LockEntry, settings: Settings) -> str | None:
    """Return the real path of the entry's source, if that is local and outside the project."""
    source = entry.absolute_source(settings)
    place = GitLocation.parse(source) if source.startswith("git:") else None
    if place and host_of(place.address) == "":
        path = re.sub(r"(?i)^file://[^/]*", "", place.address)
        root, inner = path if path == place.address else unquote(path), place.path
        tried = [root, root if os.path.isdir(f"{root}/.git") else f"{root}.git"]  # As git does.
    elif source.startswith("file:"):
        tried, inner = [source.removeprefix("file:")], ""
    else:
        return None
    real = [Path(os.path.realpath(each.replace("\0", ""))) for each in tried]
    if all(each.is_relative_to(project_root(settings).resolve()) for each in real):
        return None
    return os.path.normpath(real[0] / inner / entry.folder)


def _repository_id(source: str) -> str:
    """Return the id of the repository that holds a source, or else the source itself."""
    if source.startswith("github:") and (folder := GitHubFolder.parse(source)):
        return folder._replace(path="").id
    place = GitLocation.parse(source) if source.startswith("git:") else None
    return GitLocation(place.address).id if place else source

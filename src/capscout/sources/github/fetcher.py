"""Fetches a `github:` id. The commit is resolved first, and every file is read at that commit."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from attrs import evolve

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Fetched
from capscout.core.risk.findings import Unread
from capscout.core.values.identity import GitHubFolder
from capscout.files.formats.filetree import MAX_FILE_BYTES, MIB
from capscout.files.formats.links import FULL_SHA, folder_named
from capscout.files.threads import run_blocking
from capscout.settings import Settings
from capscout.sources.git_copies import GitCopies
from capscout.sources.github.client import GitHub, clone_location
from capscout.sources.github.replies import is_skill_file
from capscout.sources.trees import FOLDER, LINK, ReadLimit, TreeEntry, read_folder

# Each file costs a request. Skills get a higher limit, as they are installed from these files.
SKILL_LIMIT = ReadLimit(1000, 64 * MIB)
REPOSITORY_LIMIT = ReadLimit(200, 16 * MIB)
_PARALLEL_READS = 8


async def fetch(candidate: Candidate, settings: Settings, http: Http) -> Fetched:
    ref = candidate.pin.value if candidate.pin else candidate.distribution.ref
    folder = folder_named(candidate.id)._replace(ref=ref)
    if candidate.pin or (http.offline and not candidate.fetch_options.newest):
        copies = GitCopies(clone_location(folder, settings), settings, http.deadline)
        if copy := await run_blocking(copies.cached):
            return await copy.fetch_folder(folder.path)
    github = GitHub(settings, http)

    async def repository_facts() -> Mapping[str, Any]:
        if candidate.stars is None or candidate.archived is None:
            with suppress(SourceFailure, TimeoutError):  # Only the files are essential.
                async with asyncio.timeout((http.deadline - time.monotonic()) / 2):
                    return (await github.repository(folder)).facts
        return {}

    # Start now, so that spare API calls are spent in rank order and not by download speed.
    facts_request = asyncio.create_task(repository_facts())
    try:
        fetched = await fetch_folder(github, folder)
        facts = {**fetched.facts, **await facts_request}
    finally:
        facts_request.cancel()
    facts = {name: fact for name, fact in facts.items() if getattr(candidate, name) is None}
    # GitHub's licence field covers only the default branch's root, so use the fetched files'.
    return evolve(fetched, facts={**facts, "license": fetched.facts.get("license")})


async def fetch_folder(github: GitHub, folder: GitHubFolder) -> Fetched:
    facts: dict[str, Any] = {}
    if not FULL_SHA.fullmatch(folder.ref or ""):
        commit = await github.commit(folder)
        folder, facts = folder._replace(ref=commit.sha), {"updated_at": commit.date}
    entries, is_truncated = await _list_files(github, folder)
    is_skill = any(
        is_skill_file(e.path) and e.path.rpartition("/")[0] == folder.path for e in entries
    )
    limit = SKILL_LIMIT if is_skill else REPOSITORY_LIMIT
    fetched = await read_folder(_ApiTree(github, folder), entries, folder.path, limit)
    if not fetched.files:
        raise SourceFailure(f"no file of {folder.id} could be read", kind=ErrorKind.NOT_FOUND)
    if is_truncated:
        unlisted = Unread(path="*", reason="GitHub lists only a part of so big a repository")
        fetched = evolve(fetched, unread=(unlisted, *fetched.unread))
    return evolve(fetched, facts={**facts, **fetched.facts})


class _ApiTree(NamedTuple):
    """A `CommitTree` whose files each take one request."""

    github: GitHub
    folder: GitHubFolder

    @property
    def commit(self) -> str:
        return self.folder.ref or ""

    async def read(self, entries: Sequence[TreeEntry]) -> list[bytes | SourceFailure]:
        semaphore = asyncio.Semaphore(_PARALLEL_READS)

        async def read_one(entry: TreeEntry) -> bytes | SourceFailure:
            sha = entry.sha if entry.mode == LINK else ""
            try:
                async with semaphore:
                    return await self.github.file(self.folder, entry.path, MAX_FILE_BYTES, sha=sha)
            except SourceFailure as failure:
                if failure.kind is ErrorKind.RATE_LIMIT:  # The other files would fail too.
                    raise
                return failure

        try:
            async with asyncio.TaskGroup() as group:
                reads = [group.create_task(read_one(entry)) for entry in entries]
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        return [done.result() for done in reads]


async def _list_files(github: GitHub, folder: GitHubFolder) -> tuple[Sequence[TreeEntry], bool]:
    """Return the repository's entries, and whether GitHub left out some of those in `folder`."""
    whole = await github.tree(folder)
    if not (whole.truncated and folder.path):
        return whole.entries, whole.truncated
    target = next((entry for entry in whole.entries if entry.path == folder.path), None)
    target = target or await _find_entry_by_level(github, folder)
    if target is None:
        return whole.entries, True
    if target.mode != FOLDER:
        return [*whole.entries, target._replace(path=folder.path)], False
    inner = await github.tree(folder._replace(ref=target.sha))
    inside = (entry._replace(path=f"{folder.path}/{entry.path}") for entry in inner.entries)
    return [*whole.entries, *inside], inner.truncated


async def _find_entry_by_level(github: GitHub, folder: GitHubFolder) -> TreeEntry | None:
    """Return the entry at the folder's path, by listing one level at a time."""
    entry, level = None, folder
    for name in folder.path.split("/"):
        entries = (await github.tree(level, recursive=False)).entries
        if not (entry := next((each for each in entries if each.path == name), None)):
            break
        level = folder._replace(ref=entry.sha)
    return entry

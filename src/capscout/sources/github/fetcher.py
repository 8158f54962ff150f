"""Fetch `github:` ids. The commit is resolved first, and everything is then read at that commit."""

import asyncio
import time
from collections.abc import Sequence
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
from capscout.files.formats.links import FULL_SHA
from capscout.files.threads import run_blocking
from capscout.settings import Settings
from capscout.sources.git.copies import Copies
from capscout.sources.git.fetcher import read_copy
from capscout.sources.git.searched import github_address
from capscout.sources.git.tree import LINK, SUBMODULE, TreeEntry, read_folder
from capscout.sources.github.client import GitHub
from capscout.sources.github.replies import Entry
from capscout.sources.reading_order import Budget

# Each file is a request. A skill is installed from these very bytes, so it may have more.
SKILL_BUDGET = Budget(1000, 64 * MIB)
REPOSITORY_BUDGET = Budget(200, 16 * MIB)
_AT_ONCE = 8


async def fetch(candidate: Candidate, settings: Settings, http: Http) -> Fetched:
    ref = candidate.pin.value if candidate.pin else candidate.distribution.ref
    folder = GitHubFolder.parse(candidate.id, ref)
    if folder is None:
        raise SourceFailure(f"{candidate.id} names no repository", kind=ErrorKind.INVALID)
    if candidate.pin or (http.offline and not candidate.fetch_options.newest):
        copies = Copies(github_address(folder, settings), settings, http.deadline)
        if copy := await run_blocking(copies.held, ref):
            return await read_copy(copy, folder.path)
    github = GitHub(settings, http)

    async def of_repository() -> dict[str, Any]:
        with suppress(SourceFailure, TimeoutError):  # reading its files is what counts
            if candidate.stars is None or candidate.archived is None:
                async with asyncio.timeout((http.deadline - time.monotonic()) / 2):
                    return (await github.repository(folder)).facts
        return {}

    # Side by side, so that spare calls go by rank and not to the first whose files have come.
    asking = asyncio.create_task(of_repository())
    try:
        fetched = await fetch_folder(github, folder)
        facts = {**fetched.facts, **await asking}
    finally:
        asking.cancel()
    facts = {name: fact for name, fact in facts.items() if getattr(candidate, name) is None}
    # GitHub's own licence field is about the default branch's root, so the files decide.
    return evolve(fetched, facts={**facts, "license": fetched.facts.get("license")})


async def fetch_folder(github: GitHub, folder: GitHubFolder) -> Fetched:
    facts: dict[str, Any] = {}
    if not FULL_SHA.fullmatch(folder.ref or ""):
        commit = await github.commit(folder)
        folder, facts = folder._replace(ref=commit.sha), {"updated_at": commit.date}
    listing, is_truncated = await _listing(github, folder)
    fetched = await read_folder(_ApiTree(github, folder), listing, folder.path)
    if not fetched.files:
        raise SourceFailure(f"no file of {folder.id} could be read", kind=ErrorKind.NOT_FOUND)
    unlisted = [Unread(path="*", reason="GitHub lists only a part of so big a repository")]
    unread = (*(unlisted if is_truncated else ()), *fetched.unread)
    return evolve(fetched, unread=unread, facts={**facts, **fetched.facts})


class _ApiTree(NamedTuple):
    """A commit's files, at one request each."""

    github: GitHub
    folder: GitHubFolder

    @property
    def commit(self) -> str:
        return self.folder.ref or ""

    def budget_for(self, names: Sequence[str]) -> Budget:
        return SKILL_BUDGET if "skill.md" in map(str.lower, names) else REPOSITORY_BUDGET

    async def read(self, entries: Sequence[TreeEntry]) -> list[bytes | SourceFailure]:
        turns = asyncio.Semaphore(_AT_ONCE)

        async def read_one(entry: TreeEntry) -> bytes | SourceFailure:
            blob = entry.blob if entry.mode == LINK else None
            async with turns:
                try:
                    return await self.github.file(
                        self.folder, entry.path, MAX_FILE_BYTES, blob=blob
                    )
                except SourceFailure as failure:
                    if failure.kind is ErrorKind.RATE_LIMIT:  # It would stop the rest too.
                        raise
                    return failure

        try:
            async with asyncio.TaskGroup() as group:
                reads = [group.create_task(read_one(entry)) for entry in entries]
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        return [done.result() for done in reads]


async def _listing(github: GitHub, folder: GitHubFolder) -> tuple[list[TreeEntry], bool]:
    """Return the repository's files, and whether GitHub has left out some of those in `folder`."""
    whole = await github.tree(folder)
    entries, is_truncated = list(whole.entries), whole.truncated
    if is_truncated and folder.path:
        own = next((entry for entry in entries if entry.path == folder.path), None)
        own = own or await _walk_down(github, folder)
        if own and own.type == "tree":
            inner = await github.tree(folder, own.sha)
            entries += (evolve(e, path=f"{folder.path}/{e.path}") for e in inner.entries)
            is_truncated = inner.truncated
        elif own:
            entries, is_truncated = [*entries, evolve(own, path=folder.path)], False
    files = (entry for entry in entries if entry.type != "tree")
    return await run_blocking(lambda: list(map(_tree_entry, files))), is_truncated


def _tree_entry(entry: Entry) -> TreeEntry:
    mode = entry.mode if entry.type == "blob" else SUBMODULE
    return TreeEntry(entry.path, mode, entry.sha or "", entry.size or 0)


async def _walk_down(github: GitHub, folder: GitHubFolder) -> Entry | None:
    entry = None
    for name in folder.path.split("/"):
        level = await github.tree(folder, entry.sha if entry else None, recursive=False)
        if not (entry := next((each for each in level.entries if each.path == name), None)):
            break
    return entry

"""`github:` ids: the commit is resolved first, and everything is then read at that commit."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from attrs import evolve

from capscout.core.candidate import Candidate, Pin, PinKind
from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Fetched
from capscout.core.values.identity import GitHubFolder
from capscout.formats.filetree import MAX_FILE_BYTES, MIB, FileTree
from capscout.formats.licence import licence_file_for, licence_in
from capscout.formats.links import FULL_SHA
from capscout.settings import Settings
from capscout.sources.git.copies import Copies
from capscout.sources.git.fetcher import read_folder
from capscout.sources.git.searched import github_address
from capscout.sources.github.client import GitHub
from capscout.sources.github.replies import LINK, Entry, Tree
from capscout.sources.reading_order import Budget, ReadingOrder, leads
from capscout.threads import run_blocking

# Each file is a request. A skill is installed from these very bytes, so it may have more.
SKILL_BUDGET = Budget(1000, 64 * MIB)
REPOSITORY_BUDGET = Budget(200, 16 * MIB)
_AT_ONCE = 8
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


async def fetch(candidate: Candidate, settings: Settings, http: Http) -> Fetched:
    ref = candidate.pin.value if candidate.pin else candidate.extra.get("ref")
    folder = GitHubFolder.parse(candidate.id, ref)
    if folder is None:
        raise SourceFailure(f"{candidate.id} names no repository", kind=ErrorKind.INVALID)
    if candidate.pin or (http.offline and not candidate.extra.get("newest")):
        copies = Copies(github_address(folder, settings), settings, http.deadline)
        if copy := await run_blocking(copies.held, ref):
            return await run_blocking(read_folder, copy, folder.path)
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
    whole = await github.tree(folder)
    entries, truncated = await _listing(github, folder, whole)
    if not entries:
        raise SourceFailure(
            f"{folder.full_name} has no files at {folder.path or 'its root'!r} in {folder.ref}",
            kind=ErrorKind.NOT_FOUND,
        )
    tree = FileTree()
    if truncated:
        tree.skip("*", "GitHub lists only a part of so big a repository")
    order = await _read_entries(github, folder, entries, tree)
    fetched = await run_blocking(tree.fetched)
    own = await run_blocking(licence_in, fetched.files)
    facts["license"] = own or await _licence_above(github, folder, whole.entries)
    return evolve(
        fetched,
        pin=Pin(PinKind.COMMIT, folder.ref or ""),
        unread=(*fetched.unread, *order.left()),
        facts=facts,
    )


async def _listing(
    github: GitHub, folder: GitHubFolder, whole: Tree
) -> tuple[dict[str, Entry], bool]:
    """All but folders, by paths inside `folder`, and whether GitHub left some out."""
    tree, prefix = whole, folder.path and f"{folder.path}/"
    own = next((entry for entry in whole.entries if entry.path == folder.path), None)
    if whole.truncated and folder.path and not own:
        own = await _walk_down(github, folder)
    if own and own.type != "tree":
        return {folder.path.rpartition("/")[2]: evolve(own, path=folder.path)}, False
    entries: Iterable[Entry] = whole.entries
    if whole.truncated and own:
        tree = await github.tree(folder, own.sha)
        entries = (evolve(entry, path=prefix + entry.path) for entry in tree.entries)
    inside = (entry for entry in entries if entry.path.startswith(prefix) and entry.type != "tree")
    named = ((entry.path.removeprefix(prefix), entry) for entry in inside)
    return await run_blocking(lambda: dict(named)), tree.truncated


async def _walk_down(github: GitHub, folder: GitHubFolder) -> Entry | None:
    entry = None
    for name in folder.path.split("/"):
        level = await github.tree(folder, entry.sha if entry else None, recursive=False)
        if not (entry := next((each for each in level.entries if each.path == name), None)):
            break
    return entry


async def _read_entries(
    github: GitHub, folder: GitHubFolder, entries: dict[str, Entry], tree: FileTree
) -> ReadingOrder:
    for name in [name for name, entry in entries.items() if entry.type != "blob"]:
        tree.skip(name, "a submodule, whose files are in another repository")
        del entries[name]
    is_skill = any(name.lower() == "skill.md" for name in entries)
    sizes = {name: entry.size or 0 for name, entry in entries.items()}
    order = await run_blocking(ReadingOrder, sizes, SKILL_BUDGET if is_skill else REPOSITORY_BUDGET)
    turns = asyncio.Semaphore(_AT_ONCE)

    async def read(name: str) -> bytes | SourceFailure:
        entry = entries[name]
        blob = entry.sha if entry.mode == LINK else None
        async with turns:
            try:
                return await github.file(folder, entry.path, MAX_FILE_BYTES, blob=blob)
            except SourceFailure as failure:
                # Without its instructions there is no inspection, and a spent limit stays spent.
                if leads(name) or len(entries) == 1 or failure.kind is ErrorKind.RATE_LIMIT:
                    raise
                return failure

    batches = order.batches(tree.files)
    while batch := await run_blocking(lambda: next(batches, None)):
        try:
            async with asyncio.TaskGroup() as group:
                reads = [group.create_task(read(name)) for name in batch]
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        for name, done in zip(batch, reads, strict=True):
            _take(tree, name, entries[name].mode, done.result())
    if not tree.files:
        raise SourceFailure(f"no file of {folder.id} could be read", kind=ErrorKind.NOT_FOUND)
    return order


def _take(tree: FileTree, name: str, mode: str, content: bytes | SourceFailure) -> None:
    if isinstance(content, SourceFailure):
        tree.skip(name, str(content))
    elif mode == LINK:
        tree.link(name, content.decode("utf-8", "replace"))
    elif content.startswith(_LFS_POINTER) and len(content) < 1024:
        tree.skip(name, "kept in Git LFS")
    else:
        tree.add(name, content, executable=mode == "100755")


async def _licence_above(
    github: GitHub, folder: GitHubFolder, entries: Iterable[Entry]
) -> str | None:
    paths = (entry.path for entry in entries if entry.type == "blob" and entry.mode != LINK)
    if not (path := await run_blocking(licence_file_for, folder.path, paths)):
        return None
    content = b""  # A licence that cannot be read is given as "see" and its file's name.
    with suppress(SourceFailure):
        content = await github.file(folder, path, MAX_FILE_BYTES)
    return licence_in({path.rpartition("/")[2]: content})

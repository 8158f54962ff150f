"""Read a folder of a commit by one set of rules, whether git or GitHub's API serves it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

from attrs import evolve

from capscout.core.candidate import Pin, PinKind
from capscout.core.errors import ErrorKind, FormatError, SourceFailure
from capscout.core.protocols.inspection import Fetched
from capscout.files.formats.filetree import MAX_FILE_BYTES, FileTree
from capscout.files.formats.licence import licence_file_for, licence_in
from capscout.files.threads import run_blocking
from capscout.sources.reading_order import Budget, ReadingOrder, leads

LINK, SUBMODULE, EXECUTABLE = "120000", "160000", "100755"
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_MAX_POINTER_BYTES = 1024


class TreeEntry(NamedTuple):
    path: str  # From the repository's root.
    mode: str
    blob: str
    size: int


class Tree(Protocol):
    """The files of one commit."""

    @property
    def commit(self) -> str: ...

    def budget_for(self, names: Sequence[str]) -> Budget:
        """Return how much may be read of a folder with these files."""

    async def read(self, entries: Sequence[TreeEntry]) -> list[bytes | SourceFailure]:
        """Return each entry's bytes, or why they could not be had."""


async def read_folder(tree: Tree, listing: Sequence[TreeEntry], path: str) -> Fetched:
    """Return the files at `path`, which is a folder or one file, with their licence."""
    entries = await run_blocking(_entries_at, listing, path)
    if not entries:
        missing = f"it has no files at {path or 'its root'!r} in {tree.commit}"
        raise SourceFailure(missing, kind=ErrorKind.NOT_FOUND)
    files, sizes = FileTree(), {}
    try:
        for name, entry in entries.items():
            if entry.mode == SUBMODULE:
                files.skip(name, "a submodule, which is not fetched")
            else:
                sizes[name] = entry.size
        order = await run_blocking(ReadingOrder, sizes, tree.budget_for(list(sizes)))
        batches = order.batches(files.files)
        while batch := await run_blocking(lambda: next(batches, None)):
            contents = await tree.read([entries[name] for name in batch])
            for name, content in zip(batch, contents, strict=True):
                # Without its instructions there is nothing to inspect.
                if isinstance(content, SourceFailure) and (leads(name) or len(sizes) == 1):
                    raise content
                _add(files, name, entries[name].mode, content)
    except FormatError as error:
        raise SourceFailure(str(error), kind=ErrorKind.INVALID) from None
    fetched = await run_blocking(files.fetched)
    licence = await run_blocking(licence_in, fetched.files) or await _licence(tree, listing, path)
    return evolve(
        fetched,
        pin=Pin(PinKind.COMMIT, tree.commit),
        unread=(*fetched.unread, *order.left()),
        facts={"license": licence},
    )


def _entries_at(listing: Sequence[TreeEntry], path: str) -> Mapping[str, TreeEntry]:
    if own := next((entry for entry in listing if entry.path == path), None):
        return {path.rpartition("/")[2]: own}
    prefix = path and f"{path}/"
    return {e.path.removeprefix(prefix): e for e in listing if e.path.startswith(prefix)}


def _add(files: FileTree, name: str, mode: str, content: bytes | SourceFailure) -> None:
    if isinstance(content, SourceFailure):
        files.skip(name, str(content))
    elif mode == LINK:
        files.link(name, content[:4096].decode(errors="replace"))
    elif content.startswith(_LFS_POINTER) and len(content) < _MAX_POINTER_BYTES:
        files.skip(name, "kept in Git LFS, which is not fetched")
    else:
        files.add(name, content, executable=mode == EXECUTABLE)


async def _licence(tree: Tree, listing: Sequence[TreeEntry], path: str) -> str | None:
    """Return the licence of the nearest licence file, or else that file's name."""
    files = {entry.path: entry for entry in listing if entry.mode not in (LINK, SUBMODULE)}
    if not (nearest := await run_blocking(licence_file_for, path, files)):
        return None
    content: bytes | SourceFailure = b""
    if files[nearest].size <= MAX_FILE_BYTES:
        with suppress(SourceFailure):
            [content] = await tree.read([files[nearest]])
    return licence_in({nearest.rpartition("/")[2]: content if isinstance(content, bytes) else b""})

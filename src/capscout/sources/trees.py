"""Reads a folder's files within a limit, whether they come from git, GitHub's API or the disk.

When a folder is too big, its manifests are read first, then the files that they mention, and the
rest is reported as unread.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

from attrs import evolve

from capscout.core.candidate import Pin, PinKind
from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.protocols.inspection import Fetched
from capscout.core.risk.findings import Unread
from capscout.core.values.text import counted
from capscout.files.formats import filetree
from capscout.files.formats.documents import lossy_text
from capscout.files.formats.filetree import MAX_FILE_BYTES, MIB, TOO_BIG, FileTree
from capscout.files.formats.licence import licence_file_for, licence_in
from capscout.files.threads import checkpoint, run_blocking

MAX_ENTRIES = 200_000  # the maximum number of files to list; fewer are read
# These are git's file modes.
REGULAR, EXECUTABLE, LINK, SUBMODULE, FOLDER = "100644", "100755", "120000", "160000", "040000"

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_MAX_POINTER_BYTES = 1024
_MAX_UNREAD_LISTED = 20
_MANIFESTS = frozenset(
    {"package.json", "pyproject.toml", "setup.py", "requirements.txt", "cargo.toml", "go.mod"}
    | {"binding.gyp", ".npmrc", "plugin.json", "marketplace.json", "hooks.json", ".mcp.json"}
    | {"server.json", "settings.json", "skill.md", "agents.md", "claude.md", "gemini.md"}
)
_ROOT_DOCUMENTS = ("readme", "license", "licence", "copying")
_HARNESS_FOLDERS = frozenset({"hooks", "commands", "agents"})
_PERIPHERAL_FOLDERS = frozenset(
    {"node_modules", ".venv", "venv", "vendor", "examples", "docs", ".github"}
    | {"test", "tests", "__tests__", "fixtures"}
)
_MEDIA = re.compile(r"(?i)\.(?:png|jpe?g|gif|webp|ico|mp[34]|wav|[to]tf|woff2?)\Z")
_PATH_LIKE = re.compile(rb"[\w@.-]{1,255}(?:/[\w@.-]{1,255}){0,30}")
_IMPLIED_ENDINGS = ("", ".js", ".ts", ".py", "/index.js")


class ReadLimit(NamedTuple):
    files: int
    size: int


DEFAULT_LIMIT = ReadLimit(filetree.MAX_FILES, filetree.MAX_TOTAL_BYTES)


class TreeEntry(NamedTuple):
    path: str  # relative to the repository's root
    mode: str
    sha: str
    size: int

    @property
    def is_file(self) -> bool:
        return self.mode not in (LINK, SUBMODULE, FOLDER)


class CommitTree(Protocol):
    """The files of one commit."""

    @property
    def commit(self) -> str: ...

    async def read(self, entries: Sequence[TreeEntry]) -> Sequence[bytes | SourceFailure]:
        """Return each entry's content, or the reason why it could not be read."""


async def read_folder(
    tree: CommitTree, listing: Sequence[TreeEntry], path: str, limit: ReadLimit = DEFAULT_LIMIT
) -> Fetched:
    """Return the pinned files at `path`, which is a folder or one file, with their licence."""
    entries = await run_blocking(_entries_at, listing, path)
    if not entries:
        message = f"it has no files at {path or 'its root'!r} in {tree.commit}"
        raise SourceFailure(message, kind=ErrorKind.NOT_FOUND)
    sizes = {name: entry.size for name, entry in entries.items() if entry.mode != SUBMODULE}
    reader = await run_blocking(LimitedReader, sizes, limit)
    batches = reader.batches()
    for name in sorted(entries.keys() - sizes.keys()):
        reader.tree.skip(name, "a submodule, which is not fetched")
    while batch := await run_blocking(lambda: next(batches, None)):
        contents = await tree.read([entries[name] for name in batch])
        for name, content in zip(batch, contents, strict=True):
            # Without its key files, a candidate cannot be inspected at all.
            if isinstance(content, SourceFailure) and (_is_key_file(name) or len(sizes) == 1):
                raise content
            _add(reader.tree, name, entries[name].mode, content)
    fetched = await run_blocking(reader.fetched)
    licence = await run_blocking(licence_in, fetched.files) or await _licence(tree, listing, path)
    return evolve(fetched, pin=Pin(PinKind.COMMIT, tree.commit), facts={"license": licence})


def _entries_at(listing: Sequence[TreeEntry], path: str) -> dict[str, TreeEntry]:
    files = {entry.path: entry for entry in listing if entry.mode != FOLDER}
    if path in files:
        return {posixpath.basename(path): files[path]}
    prefix = path and f"{path}/"
    return {name.removeprefix(prefix): e for name, e in files.items() if name.startswith(prefix)}


def _add(files: FileTree, name: str, mode: str, content: bytes | SourceFailure) -> None:
    if isinstance(content, SourceFailure):
        files.skip(name, str(content))
    elif mode == LINK:
        files.link(name, lossy_text(content[:4096]))
    elif content.startswith(_LFS_POINTER) and len(content) < _MAX_POINTER_BYTES:
        files.skip(name, "kept in Git LFS, which is not fetched")
    else:
        files.add(name, content, executable=mode == EXECUTABLE)


async def _licence(tree: CommitTree, listing: Sequence[TreeEntry], path: str) -> str | None:
    """Return the licence in the nearest licence file, or else that file's name."""
    files = {entry.path: entry for entry in listing if entry.is_file}
    if not (nearest := await run_blocking(licence_file_for, path, files)):
        return None
    content: bytes | SourceFailure = b""
    if files[nearest].size <= MAX_FILE_BYTES:
        with suppress(SourceFailure):
            [content] = await tree.read([files[nearest]])
    return licence_in({posixpath.basename(nearest): content if isinstance(content, bytes) else b""})


class LimitedReader:
    """Chooses which files to read within a limit. The caller adds their contents to `tree`."""

    def __init__(self, sizes: Mapping[str, int], limit: ReadLimit = DEFAULT_LIMIT) -> None:
        self.tree = FileTree()
        self._limit = limit
        self._files_left, self._bytes_left = limit
        self._too_big = sorted(path for path, size in sizes.items() if size > MAX_FILE_BYTES)
        ranked = sorted(sizes.keys() - self._too_big, key=_priority)
        self._unread = {path: sizes[path] for path in ranked}
        self._mentioned: set[str] = set()

    def batches(self) -> Iterator[list[str]]:
        """Yield batches of paths. Each must be added to `tree` before the next is asked for."""
        if sum(self._unread.values()) > self._bytes_left or len(self._unread) > self._files_left:
            key_files = [p for p in self._unread if _is_key_file(p) and not _is_peripheral(p)]
            # Half of the limit is kept for the files that these mention.
            batch = self._take(key_files[: self._files_left // 2])
            while batch:
                yield batch
                mentioned = {name for path in batch for name in self._mentioned_in(path)}
                self._mentioned |= mentioned
                batch = self._take(sorted(mentioned, key=_priority))
        yield self._take(list(self._unread))

    def fetched(self) -> Fetched:
        """Return the files that were read, and list the others as unread."""
        reason = f"past the limit of {self._limit.files:,} files or {self._limit.size // MIB} MiB"
        left = list(self._unread)
        unread = [Unread(path=p, reason=TOO_BIG, code=self._may_run(p)) for p in self._too_big]
        for path in left[:_MAX_UNREAD_LISTED]:
            unread.append(Unread(path=path, reason=reason, code=self._may_run(path)))
        folders = defaultdict(list)
        for path in left[_MAX_UNREAD_LISTED:]:
            folders[path.partition("/")[0] if "/" in path else "."].append(path)
        for folder, paths in sorted(folders.items()):
            more, may_run = counted(len(paths), "more file"), any(map(self._may_run, paths))
            unread.append(Unread(path=f"{folder}/", reason=f"{more} {reason}", code=may_run))
        fetched = self.tree.fetched()
        return evolve(fetched, unread=(*fetched.unread, *unread))

    def _may_run(self, path: str) -> bool:
        """Return whether a file could be code. A media file counts only if another mentions it."""
        return path in self._mentioned or not _MEDIA.search(path)

    def _take(self, paths: Iterable[str]) -> list[str]:
        batch = []
        for path in paths:
            if self._files_left and self._unread[path] <= self._bytes_left:
                self._files_left -= 1
                self._bytes_left -= self._unread.pop(path)
                batch.append(path)
        return batch

    def _mentioned_in(self, path: str) -> Iterator[str]:
        """Yield the unread paths that a file's text mentions."""
        checkpoint()
        for word in set(_PATH_LIKE.findall(self.tree.files.get(path, b""))):
            name = word.decode().rstrip(".")
            beside = posixpath.join(posixpath.dirname(path), name)
            # The last form is for a path that starts with a variable, such as `$ROOT/run.sh`.
            for stem in map(posixpath.normpath, (beside, name, name.partition("/")[2])):
                yield from (stem + end for end in _IMPLIED_ENDINGS if stem + end in self._unread)


def _is_key_file(path: str) -> bool:
    """Return whether a file is a manifest, a README, a licence, a hook, a command or an agent."""
    *folders, name = path.lower().split("/")
    if name in _MANIFESTS:
        return True
    return folders[-1] in _HARNESS_FOLDERS if folders else name.startswith(_ROOT_DOCUMENTS)


def _is_peripheral(path: str) -> bool:
    return not _PERIPHERAL_FOLDERS.isdisjoint(path.lower().split("/")[:-1])


def _priority(path: str) -> tuple[bool, bool, bool, int, str]:
    is_media = bool(_MEDIA.search(path))
    return is_media, _is_peripheral(path), not _is_key_file(path), path.count("/"), path

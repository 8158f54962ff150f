"""`file:` ids: a folder, an archive or one file on this machine."""

import os
import re
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from attrs import evolve

from capscout.core.candidate import Candidate, Pin, PinKind
from capscout.core.errors import ErrorKind, FormatError, SourceFailure
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Fetched
from capscout.core.risk.findings import Unread
from capscout.files.files import cause_of, read_bytes
from capscout.files.formats.archive import read_archive
from capscout.files.formats.filetree import MAX_FILE_BYTES, MAX_TOTAL_BYTES, FileTree, digest_of
from capscout.files.formats.licence import is_licence_file, licence_in
from capscout.files.threads import checkpoint, run_blocking
from capscout.settings import Settings
from capscout.sources.folder.local_files import git_ignored, is_local_bytecode
from capscout.sources.git.program import Git
from capscout.sources.reading_order import Budget, ReadingOrder

MAX_ENTRIES = 200_000
ARCHIVE_ENDINGS = (".zip", ".skill", ".tar", ".tgz", ".tar.gz")
_IN_GIT_FOLDER = re.compile(rb"\.git(?:/[\w-][\w.-]{0,254}){1,30}")
_GIT_POINTER = re.compile(rb"gitdir: [\w./:-]+\r?\n?")  # a submodule's or a worktree's
_GIT_STATE = (".git/HEAD", ".git/config", ".git/index", ".git/info/exclude")


async def fetch(candidate: Candidate, settings: Settings, http: Http) -> Fetched:
    """Read a path. What git ignores is no part of its pin, and is inspected but not installed."""
    path = settings.cwd / candidate.id.removeprefix("file:")
    read_folder = partial(
        _read_source,
        git=Git(settings.env, http.deadline),
        to_install=candidate.fetch_options.to_install,
    )
    return at_digest(await run_blocking(_read, path, read_folder), candidate.pin)


def at_digest(fetched: Fetched, wanted: Pin | None) -> Fetched:
    """Files that keep no history can be had at a pin only while they are unchanged."""
    if wanted and wanted.kind == PinKind.DIGEST and wanted != fetched.pin:
        raise SourceFailure(
            f"its files have changed since they were pinned at {wanted.value}",
            kind=ErrorKind.INVALID,
        )
    return fetched


def read_path(path: Path) -> Fetched:
    """Read an installed thing, without the bytecode that running it here has left behind."""
    return _read(path, _read_installed)


def _read(path: Path, read_folder: Callable[[Path], Fetched]) -> Fetched:
    """A skill's own file stands for its folder, whose scripts come with it."""
    try:
        if path.name.lower() == "skill.md" and path.is_file():
            path = path.parent
        fetched = read_folder(path.resolve()) if path.is_dir() else _read_file(path)
    except (OSError, FormatError) as error:
        kind = ErrorKind.NOT_FOUND if isinstance(error, FileNotFoundError) else ErrorKind.FILE
        raise SourceFailure(f"{path}: {cause_of(error)}", kind=kind) from None
    return evolve(fetched, pin=fetched.pin or digest_of(fetched.files))


def _read_file(path: Path) -> Fetched:
    if path.name.lower().endswith(ARCHIVE_ENDINGS):
        return read_archive(read_bytes(path, MAX_TOTAL_BYTES))
    tree = FileTree()
    tree.add(path.name, read_bytes(path, MAX_FILE_BYTES), executable=_has_run_bit(path.stat()))
    return evolve(tree.fetched(), modes={path.name: stat.S_IMODE(path.stat().st_mode)})


def _read_installed(root: Path) -> Fetched:
    listing = _list(root)
    return _read_folder(root, {n: s for n, s in listing.items() if not is_local_bytecode(root / n)})


def _read_source(root: Path, *, git: Git, to_install: bool) -> Fetched:
    listing = _list(root)
    ignored = git_ignored(root, listing, git)
    shared = {name: listing[name] for name in listing if ignored.isdisjoint(_prefixes(name))}
    fetched = _read_folder(root, shared if to_install else listing)
    published = {n: c for n, c in fetched.files.items() if ignored.isdisjoint(_prefixes(n))}
    modes = {name: _effective_mode(root, name) for name in fetched.files if name in listing}
    return evolve(fetched, pin=digest_of(published), modes=modes, ignored=tuple(sorted(ignored)))


def _prefixes(name: str) -> Iterator[str]:
    """Yield the path itself, and each folder above it with a final slash."""
    yield name
    yield from (name[: slash.end()] for slash in re.finditer("/", name))


def _effective_mode(root: Path, name: str) -> int:
    """Return the file's mode, less the rights of users who cannot enter a folder above it."""
    mode = (root / name).stat().st_mode & 0o777
    for folder in Path(name).parents[:-1]:
        folder_mode = (root / folder).stat().st_mode
        mode &= ~(0 if folder_mode & stat.S_IXGRP else stat.S_IRWXG)
        mode &= ~(0 if folder_mode & stat.S_IXOTH else stat.S_IRWXO)
    return mode


def _read_folder(root: Path, listing: Mapping[str, os.stat_result | OSError]) -> Fetched:
    tree, found = FileTree(), {}
    for name, status in listing.items():
        if isinstance(status, OSError):
            tree.skip(name, cause_of(status))
        elif stat.S_ISREG(status.st_mode):
            found[name] = status
        elif stat.S_ISLNK(status.st_mode):
            path = root / name
            tree.link(name, Path(os.path.relpath(os.path.realpath(path), path.parent)).as_posix())
        else:
            tree.skip(name, "not a regular file")
    order = ReadingOrder({name: status.st_size for name, status in found.items()}, Budget())
    for batch in order.batches(tree.files):
        for name in batch:
            checkpoint()
            try:
                content = read_bytes(root / name, MAX_FILE_BYTES)
            except (OSError, FormatError) as error:
                tree.skip(name, cause_of(error))
            else:
                if name != ".git" or not _GIT_POINTER.fullmatch(content):
                    tree.add(name, content, executable=_has_run_bit(found[name]))
    fetched = tree.fetched()
    hidden = _named_in_git_folder(root, fetched.files)
    facts = {"license": nearest_licence(root)}
    return evolve(fetched, unread=(*fetched.unread, *order.left(), *hidden), facts=facts)


def nearest_licence(path: Path, *, climb: bool = True) -> str | None:
    """In a folder, or between it and the root of its repository."""
    way = [path, *path.parents]
    root = next((at for at, each in enumerate(way) if os.path.lexists(each / ".git")), 0)
    for above in way[: root * climb + 1]:
        with suppress(OSError, FormatError):
            names = filter(is_licence_file, os.listdir(above))
            if licence := licence_in({name: read_bytes(above / name) for name in names}):
                return licence
    return None


def _list(root: Path) -> dict[str, os.stat_result | OSError]:
    """Return all below `root` that is not a folder, and each folder that cannot be listed."""
    listing: dict[str, os.stat_result | OSError] = {}
    folders, seen = [""], 0
    while folders:
        folder = folders.pop()
        checkpoint()
        try:
            with os.scandir(root / folder) as scan:
                entries = {folder + e.name: e.stat(follow_symlinks=False) for e in scan}
        except OSError as error:
            if not folder:
                raise
            listing[folder] = error
            continue
        if (seen := seen + len(entries)) > MAX_ENTRIES:
            raise FormatError(f"over the limit of {MAX_ENTRIES:,} entries; name a smaller folder")
        for name, status in sorted(entries.items()):
            if not stat.S_ISDIR(status.st_mode):
                listing[name] = status
            elif name != ".git" or not (root / ".git" / "HEAD").is_file():
                folders.append(f"{name}/")
    return listing


def _named_in_git_folder(root: Path, files: Mapping[str, bytes]) -> list[Unread]:
    """Git's folder is no part of a candidate, unless the candidate points at something in it."""
    if not (root / ".git").is_dir():
        return []
    named = {found.decode() for text in files.values() for found in _IN_GIT_FOLDER.findall(text)}
    return [
        Unread(path=name, reason="referred to, but kept in Git's own folder")
        for name in sorted({name.rstrip(".") for name in named})
        if name not in _GIT_STATE and name not in files and os.path.isfile(root / name)
    ]


def _has_run_bit(status: os.stat_result) -> bool:
    return bool(status.st_mode & 0o111)

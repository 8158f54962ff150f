"""Fetches a `file:` id, which names a folder, an archive or one file on this machine.

The result is pinned to a digest of the files, so that a later change can be detected.
"""

import os
import re
import shutil
import stat
import struct
import tempfile
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from attrs import evolve

from capscout.core.candidate import Candidate, Pin, PinKind
from capscout.core.errors import ErrorKind, FormatError, SourceFailure
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Fetched
from capscout.core.risk.findings import Unread
from capscout.files.formats.archive import read_archive
from capscout.files.formats.filetree import (
    MAX_FILE_BYTES,
    MAX_TOTAL_BYTES,
    FileTree,
    content_digest,
)
from capscout.files.formats.licence import is_licence_file, licence_in
from capscout.files.safe_io import cause_of, read_bytes
from capscout.files.threads import checkpoint, run_blocking
from capscout.settings import Settings
from capscout.sources.programs import Git
from capscout.sources.trees import MAX_ENTRIES, LimitedReader

ARCHIVE_ENDINGS = (".zip", ".skill", ".tar", ".tgz", ".tar.gz")
_IN_GIT_FOLDER = re.compile(rb"\.git(?:/[\w-][\w.-]{0,254}){1,30}")
# the `.git` file of a submodule or a worktree
_GIT_POINTER = re.compile(rb"gitdir: [\w./:-]+\r?\n?")
_GIT_STATE = (".git/HEAD", ".git/config", ".git/index", ".git/info/exclude")
_PYC_HEADER = struct.Struct("<4xIII")  # PEP 552: flags, then the source's time and size.
_PYC_WRITE_SECONDS = 2
_EXECUTE_BITS = 0o111

_Statuses = Mapping[str, os.stat_result | OSError]


async def fetch(candidate: Candidate, settings: Settings, http: Http) -> Fetched:
    """Read a path. Files that git ignores are inspected, but are not pinned or installed."""
    path = settings.cwd / candidate.id.removeprefix("file:")
    git = Git(settings.env, http.deadline)
    read_folder = partial(_read_source, git=git, to_install=candidate.fetch_options.to_install)
    return require_digest(await run_blocking(_read, path, read_folder), candidate.pin)


def require_digest(fetched: Fetched, wanted: Pin | None) -> Fetched:
    """Return the files, or raise FormatError if they no longer have the pinned digest."""
    if wanted and wanted.kind == PinKind.DIGEST and wanted != fetched.pin:
        raise FormatError(f"its files have changed since they were pinned at {wanted.value}")
    return fetched


def read_path(path: Path) -> Fetched:
    """Read an installed candidate's files, skipping bytecode that Python has cached locally."""
    return _read(path, _read_installed)


def nearest_licence(path: Path, *, search_parents: bool = True) -> str | None:
    """Return the licence in a folder or, optionally, in a parent in the same repository."""
    top = (search_parents and _work_tree_of(path)) or path
    for folder in (each for each in (path, *path.parents) if each.is_relative_to(top)):
        with suppress(OSError, FormatError):
            names = filter(is_licence_file, os.listdir(folder))
            if licence := licence_in({name: read_bytes(folder / name) for name in names}):
                return licence
    return None


def _read(path: Path, read_folder: Callable[[Path], Fetched]) -> Fetched:
    try:
        if path.name.lower() == "skill.md" and path.is_file():
            path = path.parent  # Read the whole folder, to include the skill's scripts.
        fetched = read_folder(path.resolve()) if path.is_dir() else _read_file(path)
    except (OSError, FormatError) as error:
        kind = ErrorKind.NOT_FOUND if isinstance(error, FileNotFoundError) else ErrorKind.FILE
        raise SourceFailure(f"{path}: {cause_of(error)}", kind=kind) from None
    return evolve(fetched, pin=fetched.pin or content_digest(fetched.files))


def _read_file(path: Path) -> Fetched:
    if path.name.lower().endswith(ARCHIVE_ENDINGS):
        return read_archive(read_bytes(path, MAX_TOTAL_BYTES))
    tree, mode = FileTree(), stat.S_IMODE(path.stat().st_mode)
    tree.add(path.name, read_bytes(path, MAX_FILE_BYTES), executable=bool(mode & _EXECUTE_BITS))
    return evolve(tree.fetched(), modes={path.name: mode})


def _read_installed(root: Path) -> Fetched:
    statuses = _list_files(root).items()
    return _read_files(root, {name: s for name, s in statuses if not _is_local_pyc(root / name)})


def _read_source(root: Path, *, git: Git, to_install: bool) -> Fetched:
    statuses = _list_files(root)
    ignored = _git_ignored(root, statuses, git)

    def is_published(name: str) -> bool:
        folders = (name[: slash.end()] for slash in re.finditer("/", name))
        return name not in ignored and ignored.isdisjoint(folders)

    wanted = {name: s for name, s in statuses.items() if is_published(name) or not to_install}
    fetched = _read_files(root, wanted)
    pin = content_digest({name: data for name, data in fetched.files.items() if is_published(name)})
    modes = {name: _effective_mode(root, name) for name in fetched.files if name in statuses}
    return evolve(fetched, pin=pin, modes=modes, ignored=tuple(sorted(ignored)))


def _effective_mode(root: Path, name: str) -> int:
    """Return the file's mode, clearing the bits of users who cannot enter its parent folders."""
    mode = (root / name).stat().st_mode & 0o777
    for folder in Path(name).parents[:-1]:
        folder_mode = (root / folder).stat().st_mode
        mode &= ~(0 if folder_mode & stat.S_IXGRP else stat.S_IRWXG)
        mode &= ~(0 if folder_mode & stat.S_IXOTH else stat.S_IRWXO)
    return mode


def _list_files(root: Path) -> _Statuses:
    """Return the status of each file below `root`, and the error of each unlistable folder."""
    statuses: dict[str, os.stat_result | OSError] = {}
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
            statuses[folder] = error
            continue
        seen += len(entries)
        if seen > MAX_ENTRIES:
            raise FormatError(f"over the limit of {MAX_ENTRIES:,} entries; name a smaller folder")
        for name, status in sorted(entries.items()):
            if not stat.S_ISDIR(status.st_mode):
                statuses[name] = status
            elif name != ".git" or not (root / ".git" / "HEAD").is_file():
                folders.append(f"{name}/")
    return statuses


def _read_files(root: Path, statuses: _Statuses) -> Fetched:
    readable = {name: s for name, s in statuses.items() if not isinstance(s, OSError)}
    regular = {name: s for name, s in readable.items() if stat.S_ISREG(s.st_mode)}
    reader = LimitedReader({name: status.st_size for name, status in regular.items()})
    tree = reader.tree
    for name, status in statuses.items():
        if isinstance(status, OSError):
            tree.skip(name, cause_of(status))
        elif stat.S_ISLNK(status.st_mode):
            path = root / name
            tree.link(name, Path(os.path.relpath(os.path.realpath(path), path.parent)).as_posix())
        elif name not in regular:
            tree.skip(name, "not a regular file")
    for name in (name for batch in reader.batches() for name in batch):
        checkpoint()
        try:
            content = read_bytes(root / name, MAX_FILE_BYTES)
        except (OSError, FormatError) as error:
            tree.skip(name, cause_of(error))
        else:
            if name != ".git" or not _GIT_POINTER.fullmatch(content):
                tree.add(name, content, executable=bool(regular[name].st_mode & _EXECUTE_BITS))
    fetched = reader.fetched()
    unread = (*fetched.unread, *_mentioned_in_git_folder(root, fetched.files))
    return evolve(fetched, unread=unread, facts={"license": nearest_licence(root)})


def _mentioned_in_git_folder(root: Path, files: Mapping[str, bytes]) -> list[Unread]:
    """Report as unread the files in `.git` that the candidate mentions, since `.git` is skipped."""
    if not (root / ".git").is_dir():
        return []
    names = {found.decode() for text in files.values() for found in _IN_GIT_FOLDER.findall(text)}
    return [
        Unread(path=name, reason="referred to, but kept in Git's own folder")
        for name in sorted({name.rstrip(".") for name in names})
        if name not in _GIT_STATE and name not in files and os.path.isfile(root / name)
    ]


def _is_local_pyc(path: Path) -> bool:
    """Return whether this bytecode was compiled on this machine from the adjacent source file.

    Bytecode that was shipped fails the test: a checkout or a copy changes the source's mtime, and
    unpacking an archive leaves the bytecode's ctime later than its mtime.
    """
    if path.suffix != ".pyc" or path.parent.name != "__pycache__":
        return False
    with suppress(OSError, struct.error):
        source = (path.parents[1] / f"{path.name.partition('.')[0]}.py").stat()
        bytecode = path.lstat()
        if path.is_file() and abs(bytecode.st_ctime - bytecode.st_mtime) < _PYC_WRITE_SECONDS:
            with open(path, "rb") as file:
                header = _PYC_HEADER.unpack(file.read(_PYC_HEADER.size))
            return header == (0, int(source.st_mtime) & 0xFFFFFFFF, source.st_size & 0xFFFFFFFF)
    return False


def _git_ignored(root: Path, names: Collection[str], git: Git) -> set[str]:
    """Return the paths below `root` that git ignores. A whole folder ends in a slash.

    The rules of the repository that holds `root` apply, unless they ignore all of it. The folder's
    own `.gitignore` files apply even outside a repository.
    """
    work_tree = _work_tree_of(root)
    ignored = _list_ignored(root, work_tree, git) if work_tree else None
    if ignored is None and any(name.rpartition("/")[2] == ".gitignore" for name in names):
        ignored = _list_ignored(root, root, git)
    found = set(ignored or ())
    for inner in {name.partition("/.git/")[0] for name in names if "/.git/" in name}:
        nested = _list_ignored(root / inner, root / inner, git)
        found.update(f"{inner}/{name}" for name in nested or ())
    return found


def _work_tree_of(path: Path) -> Path | None:
    return next((each for each in (path, *path.parents) if os.path.lexists(each / ".git")), None)


def _list_ignored(root: Path, work_tree: Path, git: Git) -> list[str] | None:
    """Return the ignored paths inside `root`, or None if the work tree ignores all of it.

    Git runs in an empty repository with a copy of the index, because the folder's own repository
    is untrusted, and its configuration could name a program to run.
    """
    prefix = f"{root.relative_to(work_tree).as_posix()}/".removeprefix("./")
    arguments = [f"--work-tree={work_tree}", "--literal-pathspecs", "ls-files", "-z", "--full-name"]
    arguments += ["--others", "--ignored", "--exclude-standard", "--directory", "--", str(root)]
    with tempfile.TemporaryDirectory() as scratch:
        empty = Path(scratch)
        git.run(empty, "init", "--bare", "--quiet", "--template=")
        (empty / "info").mkdir(exist_ok=True)
        for name in ("index", "info/exclude"):
            if (work_tree / ".git" / name).is_file():
                shutil.copyfile(work_tree / ".git" / name, empty / name)
        try:
            output = git.run(empty, *arguments)
        except SourceFailure:  # A split or sparse index cannot be read outside its repository.
            (empty / "index").unlink(missing_ok=True)
            output = git.run(empty, *arguments)
    paths = os.fsdecode(output).split("\0")[:-1]
    if any(prefix.startswith(path) for path in paths):
        return None
    return [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]

"""Tell which files in a local folder belong to this machine, and not to the skill."""

import os
import shutil
import struct
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from capscout.core.errors import SourceFailure
from capscout.sources.git.program import Git

_PYC_HEADER = struct.Struct("<4xIII")  # PEP 552: flags, then the source's time and size.
_WRITE_SECONDS = 2


def is_local_bytecode(path: Path) -> bool:
    """Whether Python wrote this file here, for the source file that now lies beside its folder.

    Shipped bytecode fails: a checkout or a copy gives the source a new time, and unpacking an
    archive leaves the file's time of change later than its time of modification.
    """
    if path.suffix != ".pyc" or path.parent.name != "__pycache__":
        return False
    with suppress(OSError, struct.error):
        source = (path.parents[1] / f"{path.name.partition('.')[0]}.py").stat()
        own = path.lstat()
        if path.is_file() and abs(own.st_ctime - own.st_mtime) < _WRITE_SECONDS:
            with open(path, "rb") as file:
                header = _PYC_HEADER.unpack(file.read(_PYC_HEADER.size))
            return header == (0, int(source.st_mtime) & 0xFFFFFFFF, source.st_size & 0xFFFFFFFF)
    return False


def git_ignored(root: Path, names: Collection[str], git: Git) -> frozenset[str]:
    """Return what git ignores among the paths below `root`. A whole folder ends in a slash.

    The rules of the repository that holds `root` apply, unless they ignore all of it. The folder's
    own `.gitignore` files apply even outside a repository.
    """
    top = next((each for each in (root, *root.parents) if os.path.lexists(each / ".git")), None)
    ignored = _ask_git(root, top, git) if top else None
    if ignored is None:
        has_rules = any(name.rpartition("/")[2] == ".gitignore" for name in names)
        ignored = _ask_git(root, root, git) if has_rules else None
    found = set(ignored or ())
    for inner in {name.partition("/.git/")[0] for name in names if "/.git/" in name}:
        found.update(f"{inner}/{name}" for name in _ask_git(root / inner, root / inner, git) or ())
    return frozenset(found)


def _ask_git(root: Path, top: Path, git: Git) -> list[str] | None:
    """Return the ignored paths inside `root`, or None if the work tree at `top` ignores it whole.

    Git runs in an empty repository with a copy of the index, because the folder's own repository
    may be a stranger's, whose configuration could name a program to run.
    """
    prefix = f"{root.relative_to(top).as_posix()}/".removeprefix("./")
    arguments = [f"--work-tree={top}", "--literal-pathspecs", "ls-files", "-z", "--full-name"]
    arguments += ["--others", "--ignored", "--exclude-standard", "--directory", "--", str(root)]
    with tempfile.TemporaryDirectory() as scratch:
        empty = Path(scratch)
        git.run(empty, "init", "--bare", "--quiet", "--template=")
        (empty / "info").mkdir(exist_ok=True)
        for name in ("index", "info/exclude"):
            if (top / ".git" / name).is_file():
                shutil.copyfile(top / ".git" / name, empty / name)
        try:
            output = git.run(empty, *arguments)
        except SourceFailure:  # A split or sparse index cannot be read outside its repository.
            (empty / "index").unlink(missing_ok=True)
            output = git.run(empty, *arguments)
    paths = os.fsdecode(output).split("\0")[:-1]
    if any(prefix.startswith(path) for path in paths):
        return None
    return [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]

"""Keeps other users out of the data and cache folders, which hold tasks and private skills."""

import os
import stat
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

_OTHER_USERS = stat.S_IRWXG | stat.S_IRWXO
# These entries of the data and cache folders have names that only capscout is likely to use.
_DISTINCTIVE_NAMES = (
    "discovers",
    "shelf",
    "outcomes.json*",
    "mcp-tools.json*",
    "skill-scout-queue.json*",
    "skill-catalogue.json*",
    "git-hosts.json*",
    "local-sources.json*",
    "accepted.json*",
    "rejected.json*",
    "shelf.json*",
    "shelf-in-place.json*",
    "mcp-registry",
    "usage.db*",
    "offers.jsonl",
    "muted.json*",
)
# capscout also creates these, but in a folder with other uses they may be another program's.
_COMMON_NAMES = (
    *("capscout.lock*", "setup.json*", "merged.json*", "config.toml"),
    *(".capscout*", ".*.tmp", ".DS_Store"),
    *("git", "hook", "http", "index", "models", "plugins", "repos", "stacks", "store", "vectors"),
)


def make_private_folder(path: str | Path) -> None:
    """Create the folder and its missing parents, each accessible to its owner only."""
    folder = Path(path)
    if not folder.parent.exists():
        make_private_folder(folder.parent)
    folder.mkdir(mode=0o700, exist_ok=True)


def protect_existing_folder(folder: Path, *, never: tuple[Path, ...] = ()) -> None:
    """Take other users' access away from a data or cache folder, if it exists.

    A folder that has other uses keeps its mode, and only capscout's entries in it are restricted:
    one of `never`, a temporary folder, or one with other files in it. A set-group-ID folder was
    shared on purpose and is left alone. A folder that cannot be changed is not an error.
    """
    with suppress(OSError):
        mode = folder.stat().st_mode
        if os.name != "posix" or not mode & _OTHER_USERS or _is_shared_with_group(mode):
            return
        names = os.listdir(folder)
        is_reserved = mode & stat.S_ISVTX or folder.resolve() in map(Path.resolve, never)
        if not is_reserved and _is_ours(folder, names):
            _restrict(folder.resolve())
            return
        for name in names:
            if _matches(name, _DISTINCTIVE_NAMES):
                _restrict(folder / name)


def restrict_to_owner(file: Path) -> None:
    """Take other users' access away from a file, unless its folder was shared on purpose."""
    if os.name == "posix" and not _is_shared_with_group(file.parent.stat().st_mode):
        _restrict(file.resolve())


def _is_shared_with_group(mode: int) -> bool:
    return bool(mode & stat.S_ISGID and mode & stat.S_IWGRP)


def _is_ours(folder: Path, names: list[str]) -> bool:
    if folder.name == "capscout" and ".git" not in names:
        return True
    return all(_matches(name, _DISTINCTIVE_NAMES + _COMMON_NAMES) for name in names)


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _restrict(path: Path) -> None:
    with suppress(OSError):
        status = path.lstat()
        is_own = status.st_uid == os.geteuid() and not stat.S_ISLNK(status.st_mode)
        if is_own and status.st_mode & _OTHER_USERS:
            path.chmod(stat.S_IMODE(status.st_mode) & ~_OTHER_USERS)

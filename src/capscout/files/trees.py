"""Walk, copy and delete folders without following links, or recursing as `shutil` does."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def within(folder: Path) -> Iterator[Path]:
    """Yield every path below the folder, each folder before what it holds."""
    folders = [folder]
    while folders:
        for path in sorted(folders.pop().iterdir()):
            yield path
            folders += [path] if is_folder(path) else []


def copy_tree(source: Path, target: Path) -> None:
    """Copy durably, with modes, times, owners where permitted, and hard links within the tree."""
    every = [source, *(within(source) if is_folder(source) else ())]
    pairs = [(path, target / path.relative_to(source)) for path in every]
    copies: dict[tuple[int, int], Path] = {}
    for path, copy in pairs:
        status = path.lstat()
        if is_folder(path):
            copy.mkdir()
        elif path.is_symlink():
            copy.symlink_to(os.readlink(path))
        elif (first := copies.setdefault((status.st_dev, status.st_ino), copy)) != copy:
            copy.hardlink_to(first)
        else:
            shutil.copyfile(path, copy)
            with open(copy, "r+b") as file:
                os.fsync(file.fileno())
    for path, copy in reversed(pairs):
        with suppress(PermissionError):
            copy_owner(path, copy)
        shutil.copystat(path, copy, follow_symlinks=False)


def copy_owner(source: Path, target: Path) -> None:
    if sys.platform != "win32":
        status = source.lstat()
        os.chown(target, status.st_uid, status.st_gid, follow_symlinks=False)


def discard(path: Path) -> None:
    """Delete a path. Inner folders first move to the top, so that no path gets too long."""
    folders = [path] if is_folder(path) else []
    if not folders:
        path.unlink(missing_ok=True)
    for folder in folders:
        for inner in list(folder.iterdir()):
            if is_folder(inner):
                with suppress(OSError):
                    inner.chmod(0o700)
                folders.append(inner.rename(path / os.urandom(8).hex()))
            else:
                inner.unlink()
    for folder in reversed(folders):
        folder.rmdir()

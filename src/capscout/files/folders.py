"""Locks, walks, copies and deletes folders, without following symbolic links.

`shutil` and `os.walk` are recursive in Python 3.11, and fail on a skill with 1,100 nested folders.
"""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from capscout.files.row_file import LOCK_SECONDS, StoreError
from capscout.files.threads import checkpoint

if sys.platform == "win32":
    from filelock import FileLock
else:
    import fcntl


@contextmanager
def locked(folder: str, timeout: float = LOCK_SECONDS) -> Iterator[None]:
    """Keep other capscout processes and threads out of a folder. Raises StoreError on timeout.

    The lock is on the folder itself, because `filelock` would leave a file in the user's project.
    """
    os.makedirs(folder, exist_ok=True)
    if sys.platform == "win32":
        with FileLock(os.path.join(folder, ".capscout-lock"), timeout=timeout):
            yield
    else:
        handle, deadline = os.open(folder, os.O_RDONLY), time.monotonic() + timeout
        try:
            while True:
                with suppress(BlockingIOError):
                    fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                if time.monotonic() > deadline:
                    raise StoreError(f"another capscout is changing {folder}; try again")
                checkpoint()
                time.sleep(0.01)
            yield
        finally:
            os.close(handle)


def is_folder(path: Path) -> bool:
    """Return whether the path is a real folder, and not a link to one."""
    return path.is_dir() and not path.is_symlink()


def walk_tree(folder: Path) -> Iterator[Path]:
    """Yield every path below the folder, each folder before its contents."""
    folders = [folder]
    while folders:
        for path in sorted(folders.pop().iterdir()):
            yield path
            if is_folder(path):
                folders.append(path)


def copy_tree(source: Path, target: Path) -> None:
    """Copy durably, with modes, times, owners where permitted, and hard links within the tree."""
    every = [source, *(walk_tree(source) if is_folder(source) else ())]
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


def delete_tree(path: Path) -> None:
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

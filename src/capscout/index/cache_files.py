"""The index's files: saved so that damage shows, and swept away when nothing needs them."""

import json
import os
import shutil
import time
import zlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from capscout.core.errors import CapscoutError
from capscout.files.files import write_atomically

_HOUR = 3600
# By then, a file that nothing refers to was left by a process that was killed.
_ABANDONED_SECONDS = _HOUR
_UNUSED_SECONDS = 30 * 24 * _HOUR


class Damaged(CapscoutError):
    """A file of the cache is gone, or is not as it was written."""


class Unwritable(CapscoutError):
    """The cache is full or read-only."""


def save(path: Path, label: str, value: object) -> None:
    """zlib adds a checksum. The label is there so that a sound copy of another file is refused."""
    write_atomically(path, zlib.compress(json.dumps([label, value]).encode(), level=1))


def load(path: Path, label: str) -> Any:
    with suppress(OSError, zlib.error):
        saved_label, value = json.loads(zlib.decompress(path.read_bytes()))
        if saved_label == label:
            return value
    raise Damaged(f"{path} is missing or damaged")


def is_foreign(folder: Path) -> bool:
    """Whether another user could have planted what is in it."""
    try:
        return os.name == "posix" and folder.stat().st_uid != os.geteuid()
    except OSError:
        return False


def newest_first(folder: Path, suffix: str) -> list[Path]:
    entries = sorted(_entries(folder), key=lambda entry: -entry[1].st_mtime_ns)
    return [path for path, _ in entries if path.suffix == suffix]


def sweep(folder: Path, keep: Collection[str], drop: Collection[str]) -> None:
    """Both are names without a suffix. What is in neither may be another writer's."""
    for path, status in _entries(folder):
        if path.stem not in keep and (path.stem in drop or _age(status) > _ABANDONED_SECONDS):
            remove(path)


def sweep_unused_listings(root: Path) -> None:
    # A reader writes nothing, so its only trace is the access time.
    for listing, status in _entries(root):
        if _age(status) > _UNUSED_SECONDS:
            reads = [file.st_atime for path, file in _entries(listing) if path.is_file()]
            if time.time() - max(reads, default=0) > _UNUSED_SECONDS:
                remove(listing)


def remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def _age(status: os.stat_result) -> float:
    return time.time() - status.st_mtime


def _entries(folder: Path) -> list[tuple[Path, os.stat_result]]:
    entries = []
    with suppress(OSError):
        for path in folder.iterdir():
            with suppress(OSError):
                entries.append((path, path.lstat()))
    return entries

"""Stores values that can be computed again, in one subfolder of capscout's cache folder.

The cache never raises. A damaged entry counts as missing, and one that cannot be written to disk
stays in memory. Each file is replaced atomically, so processes share the cache without a lock.
"""

import hashlib
import json
import os
import shutil
import threading
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from cachetools import LRUCache

from capscout.files.private import make_private_folder
from capscout.files.safe_io import write_atomically

_UNUSED_SECONDS = 30 * 24 * 3600
_MEMORY_BYTES = 64 * 1024 * 1024


class DiskCache:
    """Maps text keys to bytes or JSON values, in `cache_dir/name` or, with no folder, in memory.

    Increment `version` when the entries' format changes, since entries of other versions are
    never read. An entry is deleted after 30 days without use.
    """

    def __init__(self, cache_dir: Path | None, name: str, version: int) -> None:
        self._folder = Path(cache_dir, name) if cache_dir else None
        self._version = version
        self._memory: LRUCache[str, bytes] = LRUCache(_MEMORY_BYTES, getsizeof=len)
        self._lock = threading.Lock()
        self._is_swept = False

    def read(self, key: str) -> bytes | None:
        """Return the entry's content, or None if it is missing or damaged."""
        with self._lock:
            if key in self._memory:
                return self._memory[key]
        if path := self.path(key):
            with suppress(OSError):
                checksum, _, content = path.read_bytes().partition(b"\n")
                if checksum == _checksum(path, content):
                    return content
        return None

    def write(self, key: str, content: bytes) -> None:
        with self._lock:
            self._memory.pop(key, None)
        if path := self.writable_path(key):
            with suppress(OSError):
                write_atomically(path, _checksum(path, content) + b"\n" + content)
                return
        if len(content) <= _MEMORY_BYTES:
            with self._lock:
                self._memory[key] = content

    def load(self, key: str) -> Any:
        """Return the JSON value that was saved, or None if it is missing or damaged."""
        return json.loads(self.read(key) or b"null")

    def save(self, key: str, value: object) -> None:
        self.write(key, json.dumps(value).encode())

    def path(self, key: str) -> Path | None:
        """Return the entry's path, for a caller that keeps a database or a folder there.

        Returns None if there is no cache folder, or if another user could have planted files in it.
        """
        if self._folder is None or _belongs_to_another_user(self._folder):
            return None
        digest = hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()[:32]
        return self._folder / f"v{self._version}-{digest}"

    def writable_path(self, key: str) -> Path | None:
        """Create the entry's parent folder and return the entry's path, or None on failure.

        The first call also deletes the other entries that have gone unused.
        """
        if path := self.path(key):
            with suppress(OSError):
                make_private_folder(path.parent)
                if not self._is_swept:
                    self._is_swept = True
                    _delete_unused(path.parent, keep=path)
                return path
        return None


def _checksum(path: Path, content: bytes) -> bytes:
    """Include the file's name, so that a file copied from another entry fails validation."""
    return b"%08x" % zlib.crc32(content, zlib.crc32(path.name.encode()))


def _belongs_to_another_user(folder: Path) -> bool:
    try:
        return os.name == "posix" and folder.stat().st_uid != os.geteuid()
    except OSError:
        return False


def _delete_unused(folder: Path, keep: Path) -> None:
    for entry in folder.iterdir():
        with suppress(OSError):
            if entry == keep or time.time() - _last_used(entry) < _UNUSED_SECONDS:
                continue
            if entry.is_dir():
                shutil.rmtree(entry)
            else:
                entry.unlink()


def _last_used(entry: Path) -> float:
    """Return when the file, or a file directly in the folder, was last read or written."""
    files = list(filter(Path.is_file, entry.iterdir())) if entry.is_dir() else [entry]
    return max([entry.stat().st_mtime, *(file.stat().st_atime for file in files)])

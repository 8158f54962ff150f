"""Some items of a stored listing, with their candidates and terms. Written once, never changed.

On disk a segment is a folder that appears whole or not at all. tantivy does not check what it
reads, so the folder is checked against its checksums before it is opened.
"""

import hashlib
import json
import os
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from cachetools import LRUCache, cached

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, SourceError
from capscout.core.source import SourceResult
from capscout.core.values.jsonable import to_jsonable
from capscout.files.private import make_private_folder
from capscout.index.cache_files import Damaged, Unwritable, load, remove, save
from capscout.index.packing import decode, encode
from capscout.index.term_index import TermIndex, TermIndexWriter

SEGMENT_SUFFIX = ".segment"
_ITEMS, _CHECKSUMS = "items", ".checksums"
_DECODED_CANDIDATES = 1024
_CHUNK_BYTES = 1 << 16


class Item(NamedTuple):
    key: str
    stamp: str
    start: int  # its candidates' rows
    stop: int
    size: int  # their bytes
    errors: list[Any]

    @property
    def rows(self) -> range:
        return range(self.start, self.stop)


class Segment:
    """With no path, it is in memory."""

    def __init__(self, name: str, term_index: TermIndex, path: Path | None = None) -> None:
        self.name = name
        self.term_index = term_index
        self.path = path
        self.candidate = cached(LRUCache(_DECODED_CANDIDATES), lock=threading.Lock())(
            lambda row: decode(term_index.record(row))
        )
        self._state = path and _state_of(path)

    @classmethod
    def open(cls, path: Path) -> Self:
        """What fails its check is removed."""
        with suppress(OSError, ValueError, Damaged):
            before = _state_of(path)
            if load(path / _CHECKSUMS, path.stem) == _checksums(path):
                segment = cls(path.stem, TermIndex.open(path), path)
                if segment._state == before:  # another process may be removing it
                    return segment
        remove(path)
        raise Damaged(f"{path} is missing or damaged")

    @cached_property
    def items(self) -> list[Item]:
        assert self.path  # one in memory was given its items
        return list(map(Item._make, load(self.path / _ITEMS, self.name)))

    def is_untouched(self) -> bool:
        """Its files are mapped, and reading one that has been cut short kills the process."""
        try:
            return self.path is None or self._state == _state_of(self.path)
        except OSError:
            return False

    def candidates_of(self, item: Item) -> list[Candidate]:
        return [decode(self.term_index.record(row)) for row in item.rows]


class SegmentWriter:
    """Writes into `folder`, or into memory. Raises Unwritable if the disk will not take it."""

    def __init__(self, folder: Path | None) -> None:
        self.size = 0
        self._items: list[Item] = []
        self._staged = folder and folder / f".{os.urandom(8).hex()}.tmp"
        with self._writing():
            if folder and self._staged:
                for path in (folder.parent, folder, self._staged):  # each for its owner only
                    make_private_folder(path)
            self._writer = TermIndexWriter(self._staged)

    def add(self, key: str, stamp: str, loaded: SourceResult) -> None:
        start = stop = self._items[-1].stop if self._items else 0
        size, errors = 0, list(loaded.errors)
        for candidate in loaded.candidates:
            try:
                record = encode(candidate)
            except RecursionError:
                cause = f"{candidate.name}: its data is nested too deeply"
                errors.append(SourceError(kind=ErrorKind.RECORD, error=cause, path=candidate.path))
                continue
            with self._writing():
                self._writer.add(candidate, record)
            stop, size = stop + 1, size + len(record)
        self._items.append(Item(key, stamp, start, stop, size, list(map(to_jsonable, errors))))
        self.size += size

    def finish(self) -> Segment:
        name = digest(self._items)
        with self._writing():
            segment = Segment(name, self._writer.finish())
            if self._staged:
                save(self._staged / _ITEMS, name, self._items)
                save(self._staged / _CHECKSUMS, name, _checksums(self._staged))
        if self._staged:
            path = self._staged.with_name(name + SEGMENT_SUFFIX)
            with suppress(OSError):  # another process was first, with the same items
                self._staged.rename(path)
            remove(self._staged)
            segment = Segment.open(path)
        segment.items = self._items
        return segment

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            if self._staged is None:
                raise
            remove(self._staged)
            raise Unwritable(f"{self._staged.parent} cannot be written") from error


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def _checksums(folder: Path) -> dict[str, int]:
    return {file.name: _checksum(file.path) for file in _files(folder)}


def _checksum(path: str) -> int:
    checksum = 0
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(_CHUNK_BYTES):
            checksum = zlib.crc32(chunk, checksum)
    return checksum


def _state_of(folder: Path) -> set[tuple[int, int, int]]:
    statuses = map(os.DirEntry.stat, _files(folder))
    return {(status.st_ino, status.st_size, status.st_ctime_ns) for status in statuses}


def _files(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return [file for file in entries if not file.name.startswith(".")]

"""Keeps the index of a stored listing up to date, in a folder of the cache.

A manifest lists the indexed items and the checksums of tantivy's files, which tantivy does not
check itself. A process changes the folder only under a lock, and saves the manifest after each
commit. Readers need no lock, because a folder that does not match its manifest is never searched:
it is either being changed, so they wait for the lock, or damaged, so they rebuild it.
"""

import json
import sys
import threading
import time
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from cachetools import LRUCache
from tantivy import DocAddress

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, SourceError
from capscout.core.relevance.text import terms
from capscout.core.source import SourceResult
from capscout.core.values.jsonable import to_jsonable
from capscout.files.cache import DiskCache
from capscout.files.folders import locked
from capscout.files.row_file import StoreError
from capscout.files.safe_io import cause_of, file_stamp
from capscout.files.threads import checkpoint
from capscout.index.listing import IndexUpdate, check_deadline
from capscout.index.records import from_record, record_layout, to_record
from capscout.index.shortlist import stable_order
from capscout.index.term_index import TANTIVY_VERSION, IndexFailure, Snapshot, TermIndex

# Increment this with any change to the stored files, or to how a source reads what it indexes.
FORMAT_VERSION = 7
ITEMS_PER_COMMIT = 100_000  # This bounds the work that a killed process loses.
# Items that a search does not list are hidden, and deleted only past this number. Two projects
# that share one index can then take turns without indexing their own skills again each time.
MAX_HIDDEN_ITEMS = 1000
# The matcher's analysis of a skill takes a millisecond, which a new process saves if it is stored.
# An update of more items than this stores none, since it would triple the wait for the index.
MAX_ANALYSED_ITEMS = 400
_DECODED_CANDIDATES = 1024


class ItemSnapshot:
    """The candidates of a listing's items at one moment. Threads may share it."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._decoded: LRUCache[tuple[int, int], Candidate] = LRUCache(_DECODED_CANDIDATES)
        self._lock = threading.Lock()

    def candidate_at(self, address: DocAddress) -> Candidate:
        key = address.segment_ord, address.doc
        with self._lock:
            if key not in self._decoded:
                self._decoded[key] = from_record(self.snapshot.record(address))
            return self._decoded[key]

    @cached_property
    def candidates(self) -> tuple[Candidate, ...]:
        candidates = []
        for record in self.snapshot.records():
            checkpoint()
            candidates.append(from_record(record))
        return tuple(sorted(candidates, key=stable_order))


class _IndexManifest:
    """What an index holds. Its items are parsed only if needed, since there may be a million."""

    def __init__(self, saved: bytes | None = None) -> None:
        header, _, self._saved_items = (saved or b"[null, {}, {}]\n{}").partition(b"\n")
        self.etag: str | None
        self.errors: dict[str, list[Any]]  # by item key
        self.checksums: dict[str, int]  # by file name
        self.etag, self.errors, self.checksums = json.loads(header)

    @cached_property
    def items(self) -> dict[str, tuple[str, int]]:
        """Each item's stamp and the number that its candidates are indexed under, by key."""
        items: dict[str, tuple[str, int]] = json.loads(self._saved_items)
        return items

    def to_bytes(self) -> bytes:
        header = [self.etag, self.errors, self.checksums]
        return f"{json.dumps(header)}\n{json.dumps(self.items)}".encode()

    def changes(self, stamps: Mapping[str, str], max_hidden: int) -> tuple[list[str], list[str]]:
        """Return the keys of the items to delete, and of those to load."""
        items = self.items
        to_load = [key for key in stamps if key not in items or items[key][0] != stamps[key]]
        to_delete = [key for key in to_load if key in items]
        if len(unlisted := items.keys() - stamps.keys()) > max_hidden:
            to_delete += unlisted
        return to_delete, sorted(to_load)


class ItemIndex:
    """The index of one listing, for one thread at a time. It moves to memory if the disk fails."""

    def __init__(self, cache_dir: Path | None, name: str) -> None:
        self._cache = DiskCache(cache_dir, "index", FORMAT_VERSION)
        versions = terms.VERSION, TANTIVY_VERSION, sys.version_info[:2]  # Records use `marshal`.
        self._key = json.dumps([name, *versions, record_layout()])
        self._folder = self._cache.path(f"files of {self._key}")
        self._file_stamps: dict[Path, str | None] = {}
        self._snapshot: ItemSnapshot | None = None
        self._hidden: set[str] = set()  # the keys of the items that the snapshot leaves out
        if not self._folder:
            self._use(TermIndex(), _IndexManifest())

    def updated(self, update: IndexUpdate) -> tuple[ItemSnapshot, list[SourceError]]:
        """Index what has changed, and return a snapshot of the listed items with their errors."""
        if self._folder and not self._open(self._folder):
            self._use(TermIndex(), _IndexManifest())
        hidden: set[str] = set()
        unreadable: list[SourceError] = []
        if update.etag is None or update.etag != self._manifest.etag:
            stamps = update.stamps() if callable(update.stamps) else update.stamps
            if update.etag is not None or any(self._manifest.changes(stamps, MAX_HIDDEN_ITEMS)):
                unreadable = self._write(stamps, update)
            hidden = self._manifest.items.keys() - stamps.keys()
        if self._snapshot is None or hidden != self._hidden:
            numbers = [self._manifest.items[key][1] for key in hidden]
            self._snapshot, self._hidden = ItemSnapshot(self._index.snapshot(numbers)), hidden
        flawed = sorted(self._manifest.errors.keys() - hidden)
        errors = [SourceError(**error) for key in flawed for error in self._manifest.errors[key]]
        return self._snapshot, errors + unreadable

    def _use(self, index: TermIndex, manifest: _IndexManifest) -> None:
        self._index, self._manifest = index, manifest
        self._snapshot, self._file_stamps = None, {}

    def _open(self, folder: Path) -> bool:
        """Open the folder's index, unless it is open, and return whether it matches its manifest.

        The files are mapped into memory, and reading one that has been cut short would kill the
        process. So an open index is also checked before each search, by its files' stamps.
        """
        if self._file_stamps and self._file_stamps == _stamps_of(self._file_stamps):
            return True
        manifest = _IndexManifest(self._cache.read(self._key))
        stamps = _stamps_of(folder / name for name in manifest.checksums)
        with suppress(OSError, IndexFailure):
            if stamps and _checksums_of(stamps) == manifest.checksums:
                self._use(TermIndex(folder), manifest)
                self._file_stamps = stamps
                return stamps == _stamps_of(stamps)  # Another process may have just committed.
        return False

    def _write(self, stamps: Mapping[str, str], update: IndexUpdate) -> list[SourceError]:
        """Apply the changes under the folder's lock, or else in memory."""
        if folder := self._folder:
            # The lock's holder may be suspended, so half the time is kept for indexing in memory.
            patience = max(0, update.deadline - time.monotonic()) / 2
            self._cache.writable_path(f"files of {self._key}")
            with suppress(OSError, StoreError, IndexFailure), locked(str(folder), patience):
                try:
                    if not self._open(folder):
                        _empty(folder)
                        self._use(TermIndex(folder), _IndexManifest())
                    return self._apply(stamps, update)
                except IndexFailure:
                    _empty(folder)
                    raise
            self._folder = None
            self._use(TermIndex(), _IndexManifest())
        return self._apply(stamps, update)

    def _apply(self, stamps: Mapping[str, str], update: IndexUpdate) -> list[SourceError]:
        """Delete and add items, and return the errors of those that could not be read."""
        manifest, unreadable = self._manifest, []
        # A search of a known etag has no stamps to tell which items it must hide.
        max_hidden = MAX_HIDDEN_ITEMS if update.etag is None else 0
        to_delete, to_load = manifest.changes(stamps, max_hidden)
        first_number = 1 + max((number for _, number in manifest.items.values()), default=0)
        etag_before, manifest.etag, is_changed = manifest.etag, None, bool(to_delete)
        stores_analyses = bool(self._folder) and len(to_load) <= MAX_ANALYSED_ITEMS
        try:
            if to_delete:
                self._index.delete([manifest.items.pop(key)[1] for key in to_delete])
                manifest.errors = {k: v for k, v in manifest.errors.items() if k in manifest.items}
            for done, key in enumerate(to_load, start=1):
                try:
                    loaded = update.load(key)
                except OSError as error:
                    unreadable += [
                        SourceError(kind=ErrorKind.FILE, error=cause_of(error), path=key)
                    ]
                    continue
                self._add(key, stamps[key], first_number + done, loaded, analysed=stores_analyses)
                is_changed = True
                check_deadline(update.deadline)
                if done % ITEMS_PER_COMMIT == 0:
                    self._commit()
            manifest.etag = None if unreadable else update.etag
        finally:
            if is_changed or manifest.etag != etag_before:
                self._commit()
        return unreadable

    def _add(
        self, key: str, stamp: str, number: int, loaded: Candidate | SourceResult, *, analysed: bool
    ) -> None:
        result = SourceResult([loaded]) if isinstance(loaded, Candidate) else loaded
        errors = list(result.errors)
        for candidate in result.candidates:
            try:
                self._index.add(candidate, number, to_record(candidate, analysed=analysed))
            except RecursionError:
                cause = f"{candidate.name}: its data is nested too deeply"
                errors.append(SourceError(kind=ErrorKind.RECORD, error=cause, path=candidate.path))
        self._manifest.items[key] = stamp, number
        if errors:
            self._manifest.errors[key] = list(map(to_jsonable, errors))

    def _commit(self) -> None:
        self._index.commit()
        self._snapshot = None
        if self._folder:
            # tantivy's lock files and its list of files to clean up start with a dot.
            self._file_stamps = _stamps_of(self._folder.glob("[!.]*"))
            self._manifest.checksums = _checksums_of(self._file_stamps)
            self._cache.write(self._key, self._manifest.to_bytes())


def _stamps_of(files: Iterable[Path]) -> dict[Path, str | None]:
    return {file: file_stamp(file) for file in files}


def _checksums_of(files: Iterable[Path]) -> dict[str, int]:
    checksums = {}
    for path in files:
        with open(path, "rb", buffering=0) as file:
            checksum = 0
            while chunk := file.read(1 << 16):
                checksum = zlib.crc32(chunk, checksum)
        checksums[path.name] = checksum
    return checksums


def _empty(folder: Path) -> None:
    """Delete the folder's files. The folder itself stays, because the lock is on it."""
    for file in folder.iterdir():
        with suppress(OSError):
            file.unlink()

"""Keeps a copy of the team's catalogue in SQLite, so that searches are quick and outlast outages.

Reading the copy does not import psycopg, which would be too slow for the prompt hook.
"""

import json
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from capscout.catalogue.postgres.address import read_address
from capscout.catalogue.postgres.tables import EntryTable, Revision
from capscout.core.values.text import counted
from capscout.files.cache import DiskCache
from capscout.files.row_file import LOCK_SECONDS, StoreError

if TYPE_CHECKING:
    from capscout.catalogue.postgres.database import Database

_SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (place INTEGER PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS refreshed (id INTEGER PRIMARY KEY, revision, token, at);
"""
_UNITS = {"day": 86_400, "hour": 3600, "minute": 60}


class LocalCopy:
    """A file in the cache folder, or a database in memory if that folder cannot be used."""

    def __init__(self, address: str, cache_dir: Path | None) -> None:
        self.address = read_address(address)
        self._path = DiskCache(cache_dir, "store", version=1).writable_path(self.address.identity)
        self._lock = threading.Lock()
        try:
            self._open(self._path or ":memory:")
        except sqlite3.Error as error:
            self._discard_if_damaged(error)
            self._open(":memory:")

    def refresh(self, database: "Database") -> None:
        """Fetch the rows that have changed. Raises StoreError."""
        with self._transaction() as copy:
            since, _ = _last_refresh(copy)
        asked_at, changes = time.time(), EntryTable(database).changes(since)
        with self._transaction() as copy:
            copy.execute("BEGIN IMMEDIATE")
            now, _ = _last_refresh(copy)
            if now != since and not since.number < now.number < changes.revision.number:
                return  # another process has got further meanwhile
            if changes.is_complete:
                copy.execute("DELETE FROM entries")
            for place, body in changes.rows:
                copy.execute("DELETE FROM entries WHERE place = ?", [place])
                if body is not None:
                    copy.execute("INSERT INTO entries VALUES (?, ?)", [place, body])
            copy.execute(
                "REPLACE INTO refreshed VALUES (1, ?, ?, ?)", [*changes.revision, asked_at]
            )

    def etag(self) -> str | None:
        """Return a text that changes with the copy, or None if the store was never read."""
        with self._transaction() as copy:
            revision, refreshed_at = _last_refresh(copy)
        return str(revision.token) if refreshed_at else None

    def age(self) -> str:
        """Describe how long ago the store was last read."""
        with self._transaction() as copy:
            _, refreshed_at = _last_refresh(copy)
        seconds, when = time.time() - refreshed_at, datetime.fromtimestamp(refreshed_at, UTC)
        spans = (counted(int(seconds // n), unit) for unit, n in _UNITS.items() if seconds >= n)
        return f"{next(spans, 'under a minute')} old ({when:%Y-%m-%d %H:%M} UTC)"

    def rows(self) -> list[Any]:
        with self._transaction() as copy:
            bodies = copy.execute("SELECT body FROM entries ORDER BY place DESC")
            return [json.loads(body) for (body,) in bodies]

    def _open(self, path: Path | str) -> None:
        self._connection = sqlite3.connect(path, timeout=LOCK_SECONDS, check_same_thread=False)
        weakref.finalize(self, self._connection.close)
        self._connection.executescript(_SCHEMA)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                with self._connection:
                    yield self._connection
            except (sqlite3.Error, ValueError) as error:
                self._discard_if_damaged(error)
                self._open(":memory:")
                raise StoreError(f"the copy of {self.address.shown} is unusable: {error}") from None

    def _discard_if_damaged(self, error: Exception) -> None:
        """Delete a damaged file, so that the next process makes a new one. A busy one stays."""
        if self._path and not isinstance(error, sqlite3.OperationalError):
            with suppress(OSError):
                self._path.unlink()


def _last_refresh(copy: sqlite3.Connection) -> tuple[Revision, float]:
    """Return the store's revision at the last refresh and the time of that, which is 0 if none."""
    row = copy.execute("SELECT revision, token, at FROM refreshed").fetchone()
    return (Revision(*row[:2]), row[2]) if row else (Revision(), 0)

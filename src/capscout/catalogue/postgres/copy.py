"""Keeps a local copy of the store's catalogue, so that searches are quick and outlast outages."""

import hashlib
import json
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from capscout.catalogue.postgres.address import Address
from capscout.catalogue.postgres.tables import Changes, Entries, Revision
from capscout.core.values.text import counted
from capscout.files.private import make_private_folder
from capscout.files.row_file import LOCK_SECONDS, StoreError

if TYPE_CHECKING:
    from capscout.catalogue.postgres.database import Database

T = TypeVar("T")

_SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (place INTEGER PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS mark (one INTEGER PRIMARY KEY, revision, token, checked);
"""
_UNITS = {"day": 86_400, "hour": 3600, "minute": 60}


class Copy:
    """An SQLite file in the cache folder, or a database in memory if that cannot be used."""

    def __init__(self, address: Address, cache_dir: Path | None) -> None:
        self.place = address.shown
        self.identity = address.identity
        name = hashlib.sha256(self.identity.encode()).hexdigest()[:24]
        self._path = cache_dir / "store" / f"{name}.sqlite" if cache_dir else None
        self._memory: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    def refresh(self, database: "Database") -> None:
        """Fetch what has changed. Raises StoreError."""
        since, _ = self._using(_state)
        asked = time.time()
        self._using(partial(_apply, Entries(database).changes(since), since, asked))

    def edition(self) -> str | None:
        """Return a text that changes with the copy, or None if the store was never read."""
        mark, checked = self._using(_state)
        return None if checked is None else str(mark.token)

    def age(self) -> str:
        """Describe how long ago the store was last read."""
        checked = self._using(_state)[1] or 0
        seconds = time.time() - checked
        spans = (counted(int(seconds // n), unit) for unit, n in _UNITS.items() if seconds >= n)
        when = datetime.fromtimestamp(checked, UTC)
        return f"{next(spans, 'under a minute')} old ({when:%Y-%m-%d %H:%M} UTC)"

    def rows(self) -> list[Any]:
        select = "SELECT body FROM entries ORDER BY place DESC"
        return self._using(lambda copy: [json.loads(body) for (body,) in copy.execute(select)])

    def _using(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run `work` in a transaction on the file, falling back to memory if that fails."""
        with self._lock:
            if self._path:
                try:
                    make_private_folder(self._path.parent)
                    with closing(_opened(self._path)) as copy, copy:
                        return work(copy)
                except (OSError, sqlite3.OperationalError):
                    pass
                except (sqlite3.DatabaseError, ValueError):  # damaged; the next process makes one
                    with suppress(OSError):
                        self._path.unlink()
                self._path = None
            self._memory = self._memory or _opened(":memory:")
            with self._memory:
                result = work(self._memory)
                if work is not _state and _state(self._memory)[1] is None:
                    raise StoreError(f"the copy of {self.place} in the cache was lost; try again")
                return result


def _opened(path: Path | str) -> sqlite3.Connection:
    copy = sqlite3.connect(path, timeout=LOCK_SECONDS, check_same_thread=False)
    try:
        copy.executescript(_SCHEMA)
    except sqlite3.Error:
        copy.close()
        raise
    return copy


def _state(copy: sqlite3.Connection) -> tuple[Revision, float | None]:
    row = copy.execute("SELECT revision, token, checked FROM mark").fetchone()
    return (Revision(*row[:2]), row[2]) if row else (Revision(), None)


def _apply(changes: Changes, since: Revision, asked: float, copy: sqlite3.Connection) -> None:
    copy.execute("BEGIN IMMEDIATE")
    mark, _ = _state(copy)
    if mark != since and not since.revision < mark.revision < changes.mark.revision:
        return  # another process has got further meanwhile, or the copy was lost
    if changes.is_whole:
        copy.execute("DELETE FROM entries")
    gone = ([place] for place, body in changes.rows if body is None)
    copy.executemany("DELETE FROM entries WHERE place = ?", gone)
    copy.executemany("REPLACE INTO entries VALUES (?, ?)", (r for r in changes.rows if r[1]))
    copy.execute("REPLACE INTO mark VALUES (1, ?, ?, ?)", [*changes.mark, asked])

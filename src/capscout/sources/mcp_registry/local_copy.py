"""The local copy of an MCP registry: each server's latest record, and a sync's progress."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

from attrs import evolve, frozen

from capscout.core.errors import CapscoutError
from capscout.core.values.jsonable import from_jsonable, to_jsonable
from capscout.sources.mcp_registry.server_json import Entry

VERSION = 1

_SCHEMA = """
CREATE TABLE IF NOT EXISTS servers (name TEXT PRIMARY KEY, version TEXT, stamp TEXT, record TEXT);
CREATE TABLE IF NOT EXISTS state (id INTEGER PRIMARY KEY CHECK (id = 1), json TEXT);
"""


class DamagedCopy(CapscoutError):
    """The copy's file is damaged, and only a full sync can replace it."""


@frozen(kw_only=True)
class State:
    edition: str = ""  # changes whenever a server does
    count: int = 0
    left_out: int = 0  # the malformed records of the sync under way, or of the last one
    synced_at: datetime | None = None  # None until a first sync has reached the end
    since: datetime | None = None  # by the registry's clock: every change up to here is held
    # Of the sync under way:
    cursor: str | None = None
    began_at: datetime | None = None
    newest: datetime | None = None


class RegistryCopy:
    """A SQLite copy. Each page is saved with its cursor, so a sync can stop anywhere."""

    def __init__(self, cache_dir: Path, url: str) -> None:
        digest = hashlib.sha256(url.encode()).hexdigest()[:16]
        self.path = cache_dir / "mcp-registry" / f"v{VERSION}-{digest}.sqlite"

    def state(self) -> State:
        if not self.path.exists():
            return State()
        with self._opened() as database:
            if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'state'").fetchone():
                return State()
            row = database.execute("SELECT json FROM state").fetchone()
            return from_jsonable(json.loads(row[0]), State) if row else State()

    def prepare(self) -> State:
        """Create the copy, or create it anew if it is damaged, and return its state."""
        try:
            with self._opened() as database:
                database.executescript(_SCHEMA)
                if database.execute("PRAGMA quick_check").fetchone() != ("ok",):
                    raise DamagedCopy
            return self.state()
        except DamagedCopy:
            self.path.unlink()
        with self._opened() as database:
            database.executescript(_SCHEMA)
        return State()

    def stamps(self) -> dict[str, str]:
        with self._opened() as database:
            return dict(database.execute("SELECT name, stamp FROM servers"))

    def records(self, first: str, count: int) -> dict[str, str]:
        """Return `count` records as JSON text, in name order, starting at `first`."""
        with self._opened() as database:
            select = "SELECT name, record FROM servers WHERE name >= ? ORDER BY name LIMIT ?"
            return dict(database.execute(select, (first, count)))

    def holds(self, entry: Entry) -> bool:
        with self._opened() as database:
            select = "SELECT 1 FROM servers WHERE name = ? AND version = ?"
            return bool(database.execute(select, (entry.name, entry.version)).fetchone())

    def save(self, entries: Iterable[Entry], state: State) -> tuple[State, int, int]:
        """Save a page. Return the new state, and the numbers of servers changed and dropped."""
        changed = dropped = 0
        edition = hashlib.sha256(state.edition.encode())
        with self._opened() as database:
            for entry in entries:
                record = json.dumps(entry.record, separators=(",", ":"))
                stamp = hashlib.sha256(record.encode()).hexdigest()[:16]
                if entry.candidate:
                    rows = database.execute(
                        "INSERT INTO servers VALUES (?, ?, ?, ?) ON CONFLICT (name) DO UPDATE SET "
                        "version = excluded.version, stamp = excluded.stamp, "
                        "record = excluded.record WHERE stamp != excluded.stamp",
                        (entry.name, entry.version, stamp, record),
                    ).rowcount
                    changed += rows
                else:
                    delete = "DELETE FROM servers WHERE name = ?"
                    rows = database.execute(delete, (entry.name,)).rowcount
                    dropped += rows
                edition.update(stamp.encode() * rows)
            if changed or dropped:
                (count,) = database.execute("SELECT count(*) FROM servers").fetchone()
                state = evolve(state, edition=edition.hexdigest(), count=count)
            database.execute("REPLACE INTO state VALUES (1, ?)", (json.dumps(to_jsonable(state)),))
        return state, changed, dropped

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path)) as database, database:
                yield database
        except sqlite3.OperationalError as error:
            raise CapscoutError(f"cannot use the copy at {self.path}: {error}") from None
        except (sqlite3.DatabaseError, ValueError):
            raise DamagedCopy("the local copy is damaged") from None

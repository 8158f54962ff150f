"""Keeps a local copy of an MCP registry in SQLite, with the latest record of each server.

Each page is saved together with its cursor, so a sync can stop anywhere and resume later.
"""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from urllib.parse import quote

from attrs import evolve, frozen

from capscout.core.candidate import aware
from capscout.core.errors import CapscoutError, ErrorKind, FormatError, SourceFailure
from capscout.core.protocols.http import Http, HttpFailure, Response
from capscout.core.values.jsonable import from_jsonable, to_jsonable
from capscout.core.values.text import counted
from capscout.files.formats.records import changed_shape
from capscout.files.threads import run_blocking
from capscout.sources.live_search import PAGE_SIZE, get_json
from capscout.sources.mcp_registry import server_json
from capscout.sources.mcp_registry.server_json import RegistryPage, ServerVersion

Progress = Callable[[int, int | None], None]

_VERSION = 1
_MAX_PAGES = 5_000
_BAD_CURSOR_STATUSES = (400, 404, 410, 422, 500)
_SCHEMA = """
CREATE TABLE IF NOT EXISTS servers (name TEXT PRIMARY KEY, version TEXT, stamp TEXT, record TEXT);
CREATE TABLE IF NOT EXISTS state (id INTEGER PRIMARY KEY CHECK (id = 1), json TEXT);
"""
_UPSERT = """
INSERT INTO servers VALUES (?, ?, ?, ?) ON CONFLICT (name) DO UPDATE
SET version = excluded.version, stamp = excluded.stamp, record = excluded.record
WHERE stamp != excluded.stamp
"""


class UnusableCopy(CapscoutError):
    """The copy cannot be searched."""


class _DamagedCopy(UnusableCopy):
    """The copy's file is damaged, and only a full sync can replace it."""


@frozen(kw_only=True)
class SyncState:
    edition: str = ""  # a hash that changes whenever any server does
    count: int = 0
    left_out: int = 0  # the number of malformed records in the current or last sync
    synced_at: datetime | None = None  # None until the first sync has finished
    since: datetime | None = None  # all changes up to this time (the registry's clock) are saved
    # These describe an unfinished sync.
    cursor: str | None = None
    began_at: datetime | None = None
    newest: datetime | None = None


class RegistryCopy:
    """The database of one registry. Its methods block, and raise UnusableCopy."""

    def __init__(self, cache_dir: Path, url: str) -> None:
        digest = hashlib.sha256(url.encode()).hexdigest()[:16]
        self.path = cache_dir / "mcp-registry" / f"v{_VERSION}-{digest}.sqlite"

    def state(self) -> SyncState:
        if not self.path.exists():
            return SyncState()
        with self._connect() as database:
            row = database.execute("SELECT json FROM state").fetchone()
            return from_jsonable(json.loads(row[0]), SyncState) if row else SyncState()

    def checked_state(self) -> SyncState:
        """Return the state from which to sync, after deleting the copy if it is damaged."""
        with suppress(_DamagedCopy):
            with self._connect() as database:
                is_valid = database.execute("PRAGMA quick_check").fetchone() == ("ok",)
            if is_valid:
                return self.state()
        self.path.unlink()
        return SyncState()

    def stamps(self) -> dict[str, str]:
        with self._connect() as database:
            return dict(database.execute("SELECT name, stamp FROM servers"))

    def records(self) -> dict[str, str]:
        """Return each server's record as JSON text."""
        with self._connect() as database:
            return dict(database.execute("SELECT name, record FROM servers"))

    def has(self, entry: ServerVersion) -> bool:
        with self._connect() as database:
            select = "SELECT 1 FROM servers WHERE name = ? AND version = ?"
            return bool(database.execute(select, (entry.name, entry.version)).fetchone())

    def save(
        self, entries: Iterable[ServerVersion], state: SyncState
    ) -> tuple[SyncState, int, int]:
        """Save a page. Return the new state, and the numbers of servers changed and dropped."""
        changed = dropped = 0
        edition = hashlib.sha256(state.edition.encode())
        with self._connect() as database:
            for entry in entries:
                record = json.dumps(entry.record, separators=(",", ":"))
                stamp = hashlib.sha256(record.encode()).hexdigest()[:16]
                edition.update(stamp.encode())
                if entry.candidate:
                    row = (entry.name, entry.version, stamp, record)
                    changed += database.execute(_UPSERT, row).rowcount
                else:
                    delete = "DELETE FROM servers WHERE name = ?"
                    dropped += database.execute(delete, (entry.name,)).rowcount
            if changed or dropped:
                (count,) = database.execute("SELECT count(*) FROM servers").fetchone()
                state = evolve(state, edition=edition.hexdigest(), count=count)
            database.execute("REPLACE INTO state VALUES (1, ?)", (json.dumps(to_jsonable(state)),))
        return state, changed, dropped

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path)) as database, database:
                database.executescript(_SCHEMA)
                yield database
        except sqlite3.OperationalError as error:
            raise UnusableCopy(f"cannot use the copy at {self.path}: {error}") from None
        except (sqlite3.DatabaseError, ValueError):
            raise _DamagedCopy("the local copy is damaged") from None


async def update_copy(
    copy: RegistryCopy, http: Http, url: str, progress: Progress
) -> tuple[SyncState, str]:
    """Update the copy, and return its new state and a line on what changed."""
    state = await run_blocking(copy.checked_state)
    try:
        return await _update_from(state, copy, http, url, progress)
    except SourceFailure as failure:
        is_refused = isinstance(failure, HttpFailure) and failure.status in _BAD_CURSOR_STATUSES
        if not (state.cursor and (is_refused or failure.kind is ErrorKind.INVALID)):
            raise
    # The saved cursor has expired. `began_at` stays, since the saved pages may have changed.
    return await _update_from(evolve(state, cursor=None), copy, http, url, progress)


async def _update_from(
    state: SyncState, copy: RegistryCopy, http: Http, url: str, progress: Progress
) -> tuple[SyncState, str]:
    filters = {"version": "latest"}
    if state.since:  # This asks for every version, since a deleted one is no longer the latest.
        filters = {"updated_since": state.since.isoformat().replace("+00:00", "Z")}
    done_before = 0 if state.synced_at else state.count
    cursors, changed, dropped = {state.cursor}, 0, 0
    for _ in range(_MAX_PAGES):
        paging = {"limit": str(PAGE_SIZE), **({"cursor": state.cursor} if state.cursor else {})}
        response = await http.get(f"{url}/v0.1/servers", params=filters | paging)
        page = await run_blocking(_read_page, response)
        if page.cursor and page.cursor in cursors:
            raise SourceFailure("the registry's pages go in a circle", kind=ErrorKind.INVALID)
        cursors.add(page.cursor)
        entries = [entry for entry in page.entries if entry.is_latest]
        for entry in page.entries:
            if not (entry.is_latest or entry.candidate) and await run_blocking(copy.has, entry):
                entries.append(await _successor(http, url, entry))
        state = _state_after(state, page, response)
        state, newly_changed, newly_dropped = await run_blocking(copy.save, entries, state)
        changed, dropped = changed + newly_changed, dropped + newly_dropped
        progress(done_before + changed + dropped, None)
        if not page.cursor:
            summary = f"{counted(state.count, 'server')}: {changed:,} new or changed"
            problems = f", {counted(state.left_out, 'malformed record')} left out"
            return state, f"{summary}, {dropped:,} dropped{problems if state.left_out else ''}"
    raise SourceFailure(f"the registry has over {_MAX_PAGES:,} pages", kind=ErrorKind.INVALID)


def _read_page(response: Response) -> RegistryPage:
    try:
        return server_json.read_registry_page(response.json())
    except FormatError as error:
        raise changed_shape("the MCP registry", error) from None


def _state_after(state: SyncState, page: RegistryPage, response: Response) -> SyncState:
    now = datetime.now(UTC)
    registry_time = now
    with suppress(ValueError, OverflowError):
        registry_time = aware(parsedate_to_datetime(response.headers.get("Date", "")))
    changes = [entry.changed_at for entry in page.entries if entry.changed_at]
    newest = max(filter(None, [state.newest, *changes]), default=None)
    began_at = state.began_at or max([registry_time, *changes])
    left_out = len(page.problems) + (state.left_out if state.cursor else 0)
    state = evolve(state, cursor=page.cursor, began_at=began_at, newest=newest, left_out=left_out)
    if page.cursor:
        return state
    # Pages are sorted by name, so a server on an earlier page may change during the sync. Only
    # changes made before the first page was read are certain to have been seen.
    since = min(began_at, newest or state.since or began_at)
    return evolve(state, since=since, synced_at=now, began_at=None, newest=None)


async def _successor(http: Http, url: str, deleted: ServerVersion) -> ServerVersion:
    """Fetch the version that replaced a deleted one, since the change feed does not list it."""
    latest_url = f"{url}/v0.1/servers/{quote(deleted.name, safe='')}/versions/latest"
    try:
        with suppress(FormatError):
            return server_json.read_entry(await get_json(http, latest_url))
    except SourceFailure as failure:
        if failure.kind is not ErrorKind.NOT_FOUND:
            raise
    return deleted

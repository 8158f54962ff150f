"""Stores each task and entry as a PostgreSQL row. An edit writes only the rows that it changed."""

import json
import secrets
import time
import zlib
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from capscout.catalogue.ids import candidate_key
from capscout.catalogue.postgres.schema import CATALOGUE_LOCK, TASK_LOCK
from capscout.catalogue.tables import Next, RowFilter
from capscout.catalogue.task import claimable_from, read_task, waiting_since
from capscout.core.errors import FormatError
from capscout.files.row_file import StoreError

if TYPE_CHECKING:
    from capscout.catalogue.postgres.database import Database, Session

_LATEST_WRITE = "SELECT revision, token FROM capscout_writes ORDER BY revision DESC LIMIT 1"
_WRITE_EXISTS = "SELECT 1 FROM capscout_writes WHERE revision = %s AND token = %s"


class Revision(NamedTuple):
    """Identifies a write. The token tells it from one with its number in a restored database."""

    number: int = 0
    token: int = 0


class EntryChanges(NamedTuple):
    revision: Revision
    rows: list[tuple[int, str | None]]  # each place, and the JSON there unless it was forgotten
    is_complete: bool = False  # these are all of the rows, and not only the changed ones


class _PostgresTable(ABC):
    """A `RowTable`. The `place` column is the primary key, and the order of the rows."""

    _NAME: ClassVar[str]
    _COLUMNS: ClassVar[tuple[str, str, str]]  # those that are derived from the row's JSON
    _REMOVE: ClassVar[str]

    def __init__(self, database: "Database") -> None:
        self._database = database
        self.place = database.address.shown

    def rows(self, wanted: RowFilter = None) -> list[Any]:
        return [json.loads(body) for _, body in self._database.read(*self._select(wanted))]

    @contextmanager
    def editing(self, wanted: RowFilter = None) -> Iterator[list[Any]]:
        """Lock and yield the rows, then write back those that were changed, added or removed."""
        with self._database.transaction() as session:
            stored = self._select_locked(session, wanted)
            # Rows are matched up by id(), so `before` must keep each of them alive.
            before = [json.loads(body) for _, body in stored]
            yield (after := list(before))
            unmatched = defaultdict(list)
            for row, place_and_body in zip(before, stored, strict=True):
                unmatched[id(row)].append(place_and_body)
            changed, added = [], []
            for row in after:
                place, old_body = unmatched[id(row)].pop() if unmatched[id(row)] else (None, None)
                body = _encoded(row)
                if place is None:
                    added.append((body, *self._columns_of(row)))
                elif body != old_body:
                    changed.append((body, *self._columns_of(row), place))
            removed = [place for rest in unmatched.values() for place, _ in rest]
            if not (changed or added or removed):
                return
            revision = self._new_revision(session, [*changed, *added])
            columns = f"revision, body, {', '.join(self._COLUMNS)}"
            values = f"{revision}, %s::json, %s, %s, %s"
            new_place = f"{'-' if wanted is None else ''}nextval('capscout_places')"
            update = f"UPDATE {self._NAME} SET ({columns}) = ({values}) WHERE place = %s"
            insert = f"INSERT INTO {self._NAME} (place, {columns}) VALUES ({new_place}, {values})"
            session.run_each(update, changed)
            session.run_each(insert, added)
            if removed:
                session.run(self._REMOVE.format(revision=revision), [removed])

    @abstractmethod
    def _select(self, wanted: RowFilter) -> tuple[str, list[object]]: ...

    @abstractmethod
    def _select_locked(self, session: "Session", wanted: RowFilter) -> list[tuple[int, str]]: ...

    @abstractmethod
    def _columns_of(self, row: Any) -> tuple[object, object, object]: ...

    @abstractmethod
    def _new_revision(self, session: "Session", written: list[tuple[Any, ...]]) -> int:
        """Return the revision number for this write, and set the session's `commit_check`."""


class TaskTable(_PostgresTable):
    """The queue's table. Claims run concurrently, each locking one row."""

    _NAME = "capscout_tasks"
    _COLUMNS = ("id", "waiting_since", "free_from")
    _REMOVE = "DELETE FROM capscout_tasks WHERE place = ANY (%s)"

    def etag(self) -> str:
        return str(self._database.read("SELECT sum(revision) FROM capscout_tasks")[0][0])

    def _select(self, wanted: RowFilter) -> tuple[str, list[object]]:
        select = "SELECT place, body::text FROM capscout_tasks"
        if wanted is None:
            return f"{select} ORDER BY place DESC", []
        if isinstance(wanted, Next):
            longest = "ORDER BY waiting_since, place LIMIT 1"
            return f"{select} WHERE free_from < %s {longest}", [time.time()]
        return f"{select} WHERE id = ANY (%s) ORDER BY place DESC", [list(map(_key, wanted))]

    def _select_locked(self, session: "Session", wanted: RowFilter) -> list[tuple[int, str]]:
        sql, values = self._select(wanted)
        if isinstance(wanted, Next):
            return session.run(f"{sql} FOR UPDATE SKIP LOCKED", values)
        if wanted is None:
            session.run("LOCK TABLE capscout_tasks IN EXCLUSIVE MODE")
        for task_id in wanted or ():  # a task that is not there yet has no row to lock
            number = zlib.crc32(_key(task_id).encode()) >> 1
            session.run(f"SELECT pg_advisory_xact_lock({TASK_LOCK}, {number})")
        return session.run(f"{sql} FOR UPDATE", values)

    def _columns_of(self, row: Any) -> tuple[object, object, object]:
        task_id = _key(row.get("id")) if isinstance(row, dict) else None
        try:
            task = read_task(row)
        except FormatError:
            return task_id, None, None
        return task_id, waiting_since(task), claimable_from(task)

    def _new_revision(self, session: "Session", written: list[tuple[Any, ...]]) -> int:
        revision = secrets.randbits(63)
        if written:
            sql = "SELECT 1 FROM capscout_tasks WHERE id = %s AND revision = %s"
            session.commit_check = sql, [written[0][1], revision]
        return revision


class EntryTable(_PostgresTable):
    """The catalogue's table.

    Writes take turns, so a candidate gets one entry and revisions are committed in order.
    """

    _NAME = "capscout_entries"
    _COLUMNS = ("id", "name", "thing")  # `thing` is the candidate's normalised id
    _REMOVE = (
        "UPDATE capscout_entries SET (revision, body, id, name, thing)"
        " = ({revision}, NULL, NULL, NULL, NULL) WHERE place = ANY (%s)"
    )

    def etag(self) -> str:
        return str(self._database.read(_LATEST_WRITE))

    def changes(self, since: Revision) -> EntryChanges:
        """Return the rows changed after `since`, or all rows if that write is unknown here."""
        with self._database.transaction() as session:
            # Read first, so that a write that lands meanwhile is fetched again and never missed.
            latest = Revision(*next(iter(session.run(_LATEST_WRITE)), ()))
            if latest == since:
                return EntryChanges(latest, [])
            if not session.run(_WRITE_EXISTS, since):
                return EntryChanges(latest, session.run(*self._select(None)), is_complete=True)
            later = "SELECT place, body::text FROM capscout_entries WHERE revision > %s"
            return EntryChanges(latest, session.run(later, [since.number]))

    def _select(self, wanted: RowFilter) -> tuple[str, list[object]]:
        select = "SELECT place, body::text FROM capscout_entries WHERE"
        if wanted is None or isinstance(wanted, Next):
            return f"{select} body IS NOT NULL ORDER BY place DESC", []
        matches = " OR ".join(f"{column} = ANY (%s)" for column in self._COLUMNS)
        # With `+ 0` the planner cannot walk the whole table in order, as it may without statistics.
        return f"{select} {matches} ORDER BY place + 0 DESC", [list(map(_key, wanted))] * 3

    def _select_locked(self, session: "Session", wanted: RowFilter) -> list[tuple[int, str]]:
        session.run(f"SELECT pg_advisory_xact_lock({CATALOGUE_LOCK}, 0)")
        return session.run(*self._select(wanted))

    def _columns_of(self, row: Any) -> tuple[object, object, object]:
        if not isinstance(row, dict):
            return None, None, None
        return _key(row.get("id")), _key(row.get("name")), _key(candidate_key(row).identity)

    def _new_revision(self, session: "Session", written: list[tuple[Any, ...]]) -> int:
        [revision] = session.run(
            "INSERT INTO capscout_writes SELECT coalesce(max(revision), 0) + 1, %s"
            " FROM capscout_writes RETURNING revision, token",
            [secrets.randbits(63)],
        )
        session.commit_check = _WRITE_EXISTS, revision
        return Revision(*revision).number


def _key(value: object) -> str:
    """Return a value as an index key: short, with no NUL. Keys can collide, so callers filter."""
    return str(value).encode("unicode_escape").decode()[:500]


def _encoded(row: object) -> str:
    try:
        return json.dumps(row, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise StoreError(f"a row cannot be written as JSON: {error}") from None

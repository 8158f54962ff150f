"""Stores each task and entry as a PostgreSQL row. An edit writes only the rows it changed."""

import json
import secrets
import time
import zlib
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from capscout.catalogue.postgres.schema import CATALOGUE_LOCK, TASK_LOCK
from capscout.catalogue.tables import Next, RowFilter
from capscout.catalogue.task import free_from, read_task, waiting_since
from capscout.catalogue.things import thing_of
from capscout.core.errors import FormatError
from capscout.files.row_file import StoreError

if TYPE_CHECKING:
    from capscout.catalogue.postgres.database import Database, Session

_LATEST = "SELECT revision, token FROM capscout_writes ORDER BY revision DESC LIMIT 1"


class Revision(NamedTuple):
    """Identifies a write. The token tells it from one with its number in a restored database."""

    revision: int = 0
    token: int = 0


class Changes(NamedTuple):
    mark: Revision
    rows: list[tuple[int, str | None]]  # each place, and the JSON there unless it was forgotten
    is_whole: bool


class _Rows(ABC):
    _NAME: ClassVar[str]
    _KEYS: ClassVar[tuple[str, str, str]]  # the columns that follow from a row
    _REMOVE: ClassVar[str]

    def __init__(self, database: "Database") -> None:
        self._database = database
        self.place = database.address.shown

    def rows(self, about: RowFilter = None) -> list[Any]:
        return [json.loads(body) for _, body in self._database.read(*self._select(about))]

    @contextmanager
    def editing(self, about: RowFilter = None) -> Iterator[list[Any]]:
        with self._database.transaction() as session:
            found = self._locked(session, about)
            read = [json.loads(body) for _, body in found]
            yield (rows := list(read))
            # A row is known by its identity, which `read` keeps from being used again.
            unmet = defaultdict(list)
            for row, stored in zip(read, found, strict=True):
                unmet[id(row)].append(stored)
            changed, added = [], []
            for row in rows:
                body = _encoded(row)
                if not unmet[id(row)]:
                    added.append((body, *self._keys(row)))
                elif (stored := unmet[id(row)].pop())[1] != body:
                    changed.append((body, *self._keys(row), stored[0]))
            gone = [place for left in unmet.values() for place, _ in left]
            if changed or added or gone:
                self._write(session, changed, added, gone, at_the_end=about is None)

    def _write(
        self,
        session: "Session",
        changed: list[tuple[Any, ...]],
        added: list[tuple[Any, ...]],
        gone: list[int],
        *,
        at_the_end: bool,
    ) -> None:
        revision = self._revision(session, [*changed, *added])
        columns, values = ", ".join(self._KEYS), f"{revision}, %s::json, %s, %s, %s"
        session.run_each(
            f"UPDATE {self._NAME} SET (revision, body, {columns}) = ({values}) WHERE place = %s",
            changed,
        )
        session.run_each(
            f"INSERT INTO {self._NAME} (place, revision, body, {columns})"
            f" VALUES ({'-' if at_the_end else ''}nextval('capscout_places'), {values})",
            added,
        )
        if gone:
            session.run(self._REMOVE.format(revision=revision), [gone])

    @abstractmethod
    def _select(self, about: RowFilter) -> tuple[str, list[object]]: ...

    @abstractmethod
    def _locked(self, session: "Session", about: RowFilter) -> list[tuple[int, str]]: ...

    @abstractmethod
    def _keys(self, row: Any) -> tuple[object, object, object]: ...

    @abstractmethod
    def _revision(self, session: "Session", written: Sequence[Sequence[Any]]) -> int:
        """Return the revision number for this write, and set the session's `commit_check`."""


class Tasks(_Rows):
    """The queue's table. Claims run concurrently, each locking one row."""

    _NAME = "capscout_tasks"
    _KEYS = ("id", "waiting_since", "free_from")
    _REMOVE = "DELETE FROM capscout_tasks WHERE place = ANY (%s)"

    def edition(self) -> str:
        return str(self._database.read("SELECT sum(revision) FROM capscout_tasks")[0][0])

    def _select(self, about: RowFilter) -> tuple[str, list[object]]:
        select = "SELECT place, body::text FROM capscout_tasks"
        if about is None:
            return f"{select} ORDER BY place DESC", []
        if isinstance(about, Next):
            longest = "ORDER BY waiting_since, place LIMIT 1"
            return f"{select} WHERE free_from < %s {longest}", [time.time()]
        return f"{select} WHERE id = ANY (%s) ORDER BY place DESC", [list(map(_key, about))]

    def _locked(self, session: "Session", about: RowFilter) -> list[tuple[int, str]]:
        sql, values = self._select(about)
        if isinstance(about, Next):
            return session.run(f"{sql} FOR UPDATE SKIP LOCKED", values)
        if about is None:
            session.run("LOCK TABLE capscout_tasks IN EXCLUSIVE MODE")
            return session.run(sql)
        for task_id in about:  # a task that is not there yet has no row to lock
            number = zlib.crc32(_key(task_id).encode()) >> 1
            session.run(f"SELECT pg_advisory_xact_lock({TASK_LOCK}, {number})")
        return session.run(f"{sql} FOR UPDATE", values)

    def _keys(self, row: Any) -> tuple[object, object, object]:
        task_id = _key(row.get("id")) if isinstance(row, dict) else None
        try:
            task = read_task(row)
        except FormatError:
            return task_id, None, None
        return task_id, waiting_since(task), free_from(task)

    def _revision(self, session: "Session", written: Sequence[Sequence[Any]]) -> int:
        revision = secrets.randbits(63)
        if written:
            sql = "SELECT 1 FROM capscout_tasks WHERE id = %s AND revision = %s"
            session.commit_check = sql, [written[0][1], revision]
        return revision


class Entries(_Rows):
    """The catalogue's table.

    Writes are serialised, so a candidate gets one entry and revisions are committed in order.
    """

    _NAME = "capscout_entries"
    _KEYS = ("id", "name", "thing")
    _REMOVE = (
        "UPDATE capscout_entries SET (revision, body, id, name, thing)"
        " = ({revision}, NULL, NULL, NULL, NULL) WHERE place = ANY (%s)"
    )

    def edition(self) -> str:
        return str(next(iter(self._database.read(_LATEST)), Revision())[1])

    def changes(self, since: Revision) -> Changes:
        """Return the rows changed after `since`, or all rows if that write is unknown here."""
        with self._database.transaction() as session:
            # Read first, so that a write that lands meanwhile is fetched again and never missed.
            mark = Revision(*next(iter(session.run(_LATEST)), ()))
            if mark == since:
                return Changes(mark, [], is_whole=False)
            known = "SELECT 1 FROM capscout_writes WHERE revision = %s AND token = %s"
            if not session.run(known, since):
                return Changes(mark, session.run(*self._select(None)), is_whole=True)
            later = "SELECT place, body::text FROM capscout_entries WHERE revision > %s"
            return Changes(mark, session.run(later, [since.revision]), is_whole=False)

    def _select(self, about: RowFilter) -> tuple[str, list[object]]:
        select = "SELECT place, body::text FROM capscout_entries WHERE"
        if about is None or isinstance(about, Next):
            return f"{select} body IS NOT NULL ORDER BY place DESC", []
        named = " OR ".join(f"{key} = ANY (%s)" for key in self._KEYS)
        # With `+ 0` the planner cannot walk the whole table in order, as it may without statistics.
        return f"{select} {named} ORDER BY place + 0 DESC", [list(map(_key, about))] * 3

    def _locked(self, session: "Session", about: RowFilter) -> list[tuple[int, str]]:
        session.run(f"SELECT pg_advisory_xact_lock({CATALOGUE_LOCK}, 0)")
        return session.run(*self._select(about))

    def _keys(self, row: Any) -> tuple[object, object, object]:
        if not isinstance(row, dict):
            return None, None, None
        return _key(row.get("id")), _key(row.get("name")), _key(thing_of(row)[0])

    def _revision(self, session: "Session", written: Sequence[Sequence[Any]]) -> int:
        mark = session.run(
            "INSERT INTO capscout_writes SELECT coalesce(max(revision), 0) + 1, %s"
            " FROM capscout_writes RETURNING revision, token",
            [secrets.randbits(63)],
        )[0]
        session.commit_check = (
            "SELECT 1 FROM capscout_writes WHERE revision = %s AND token = %s",
            mark,
        )
        return int(mark[0])


def _key(value: object) -> str:
    """Return a value as an index key: short, with no NUL. Keys can collide, so callers filter."""
    return str(value).encode("unicode_escape").decode()[:500]


def _encoded(row: object) -> str:
    try:
        return json.dumps(row, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise StoreError(f"a row holds what JSON cannot: {error}") from None

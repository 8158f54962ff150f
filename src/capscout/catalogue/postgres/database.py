"""Runs PostgreSQL transactions with time limits, and reports every failure as a StoreError."""

import atexit
import os
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from capscout.catalogue.postgres.address import MALFORMED, read_address
from capscout.catalogue.postgres.schema import migrate
from capscout.files.row_file import LOCK_SECONDS, StoreError

_CONNECT_SECONDS = 3
_STATEMENT_SECONDS = 2 * LOCK_SECONDS
_CONFIRM_SECONDS = 15
_MAX_IDLE = 4
_BATCH = 1000
_DEFAULTS = {"connect_timeout": _CONNECT_SECONDS, "fallback_application_name": "capscout"}
# A client that is suspended must not hold its locks for good.
_BEGIN = (
    f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{LOCK_SECONDS}s';"
    " SET LOCAL idle_in_transaction_session_timeout = '5min'"
)


class Session:
    """One connection, whose statements each have a time limit."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection = connection
        self.process = os.getpid()
        # A query that finds a row only if the open transaction has been committed.
        self.commit_check: tuple[str, Sequence[object]] | None = None

    def run(
        self, sql: str, values: Sequence[object] | None = None, seconds: float = _STATEMENT_SECONDS
    ) -> list[Any]:
        with self._time_limit(seconds):
            cursor = self._connection.execute(sql, values)
            return cursor.fetchall() if cursor.description else []

    def run_each(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        if len(rows) == 1:  # needs no pipeline, which logs a line of its own when it breaks
            self.run(sql, rows[0])
            return
        for start in range(0, len(rows), _BATCH):
            with self._time_limit(_STATEMENT_SECONDS):
                self._connection.cursor().executemany(sql, rows[start : start + _BATCH])

    def close(self) -> None:
        if self.process == os.getpid():  # a forked child must leave its parent's open
            self._connection.close()

    @contextmanager
    def _time_limit(self, seconds: float) -> Iterator[None]:
        """Cut the connection after `seconds`: libpq waits for ever on a suspended server."""

        def cut() -> None:
            with suppress(OSError):
                duplicate.shutdown(socket.SHUT_RDWR)

        with socket.socket(fileno=socket.dup(self._connection.fileno())) as duplicate:
            timer = threading.Timer(seconds, cut)
            timer.daemon = True
            timer.start()
            try:
                yield
            finally:
                timer.cancel()


class Database:
    """A store and its idle connections. It is safe across threads and across a fork.

    psycopg-pool is not used. It reports a wrong password as a timeout, with no cause, and it hands
    a forked child its parent's connection.
    """

    def __init__(self, address: str) -> None:
        self.address = read_address(address)
        try:
            self._options: dict[str, Any] = conninfo_to_dict(address.strip())
        except (psycopg.Error, UnicodeError):  # Its message would quote the address.
            raise StoreError(MALFORMED) from None
        self._idle: list[Session] = []

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        """Yield a session, and commit when the block ends. Raises StoreError."""
        try:
            session = self._begin()
            try:
                yield session
            except BaseException:
                session.close()  # which rolls back
                raise
        except psycopg.errors.LockNotAvailable:
            raise StoreError(
                f"{self.address.shown}: another process has held a lock for {LOCK_SECONDS} s; "
                "try again"
            ) from None
        except psycopg.Error as error:
            raise self._failure(error, "Nothing was changed") from None
        self._commit(session)

    def read(self, sql: str, values: Sequence[object] | None = None) -> list[Any]:
        with self.transaction() as session:
            return session.run(sql, values)

    def close(self) -> None:
        while session := self._take_idle():
            session.close()

    def _take_idle(self) -> Session | None:
        """Take an idle connection that belongs to this process, if there is one."""
        with suppress(IndexError):
            while (session := self._idle.pop()).process != os.getpid():
                pass
            return session
        return None

    def _begin(self) -> Session:
        """Return a connection in a new transaction, connecting and migrating if necessary."""
        if session := self._take_idle():
            with suppress(psycopg.Error):
                session.run(_BEGIN, seconds=_CONNECT_SECONDS)
                return session
            session.close()
            self.close()  # the server has restarted or is gone, so the others are dead too
        options: dict[str, Any] = _DEFAULTS | self._options | {"client_encoding": "utf8"}
        session = Session(psycopg.connect(autocommit=True, prepare_threshold=None, **options))
        try:
            session.run(_BEGIN)
            migrate(session.run, self.address.shown)
            session.run(f"COMMIT; {_BEGIN}")
        except BaseException:
            session.close()
            raise
        return session

    def _commit(self, session: Session) -> None:
        """Commit, and keep the connection for reuse. If the answer is lost, check the outcome."""
        commit_check, session.commit_check = session.commit_check, None
        try:
            session.run("COMMIT")
        except psycopg.Error as error:
            session.close()
            if not (commit_check and self._was_committed(*commit_check)):
                advice = "If this was a write, check whether it was stored before you repeat it"
                raise self._failure(error, advice) from None
        else:
            if len(self._idle) < _MAX_IDLE:
                self._idle.append(session)
            else:
                session.close()

    def _was_committed(self, sql: str, values: Sequence[object]) -> bool:
        """Return whether the query finds a row, waiting for the server to come back.

        A server can commit and go down before it says so, which would leave a claim with no owner.
        """
        deadline = time.monotonic() + _CONFIRM_SECONDS
        while time.monotonic() < deadline:
            with suppress(psycopg.Error), closing(self._begin()) as session:
                return bool(session.run(sql, values))
            time.sleep(0.2)
        return False

    def _failure(self, error: psycopg.Error, outcome: str) -> StoreError:
        line = (error.diag.message_primary or str(error)).strip().partition("\n")[0]
        cause = " ".join(line.rpartition(" failed: ")[2].removeprefix("FATAL:").split())
        if user := self.address.options.get("user"):  # if mistyped, it holds the password
            cause = cause.replace(f'"{user}"', '"…"')
        return StoreError(f"the store {self.address.shown} cannot be used: {cause}. {outcome}")


@cache
def database_at(address: str) -> Database:
    database = Database(address)
    atexit.register(database.close)
    return database

"""Opens the table that stores the queue or the catalogue: a JSON file, or the team's PostgreSQL."""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from enum import Enum
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Protocol

from capscout.files.row_file import Row, RowFile, StoreError, catalogue_file, queue_file
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.catalogue.postgres.database import Database


class Next(Enum):
    TASK = "the task that has waited longest"


# Selects the rows with one of these ids, names or candidate ids; the next task; or all rows.
RowFilter = Sequence[str] | Next | None


class RowTable(Protocol):
    """A list of rows, newest first. It may return more rows than a filter asks for."""

    place: str  # its path or address, in a form that is safe to print

    def etag(self) -> str | None:
        """Return a text that changes whenever a row does."""

    def rows(self, wanted: RowFilter = None) -> list[Any]: ...

    def editing(self, wanted: RowFilter = None) -> AbstractContextManager[list[Any]]:
        """Lock the rows and yield them, to be changed in place.

        A new row is stored first in the order, or last if all rows were asked for.
        """


class FileTable:
    def __init__(self, file: RowFile) -> None:
        self.file, self.place = file, str(file.path)

    def etag(self) -> str | None:
        return self.file.etag()

    def rows(self, wanted: RowFilter = None) -> list[Any]:
        return self.file.rows()

    def editing(self, wanted: RowFilter = None) -> AbstractContextManager[list[Any]]:
        return self.file.editing()


def task_table(settings: Settings) -> RowTable:
    if not settings.store_address:
        return FileTable(queue_file(settings.data_dir))
    from capscout.catalogue.postgres.tables import TaskTable

    return TaskTable(open_database(settings))


def entry_table(settings: Settings) -> RowTable:
    if not settings.store_address:
        return FileTable(catalogue_file(settings.data_dir))
    from capscout.catalogue.postgres.tables import EntryTable

    return EntryTable(open_database(settings))


def open_database(settings: Settings) -> "Database":
    """Return the team's store, which connects at its first use."""
    if find_spec("psycopg") is None:
        raise StoreError(
            "a PostgreSQL store needs an extra; in capscout's clone, run: pip install '.[postgres]'"
        )
    from capscout.catalogue.postgres.database import database_at

    return database_at(settings.store_address or "")


def version_of(row: Row) -> str:
    """Return a digest of the row. It is not stored, so another program's edits change it too."""
    text = json.dumps(row, sort_keys=True)
    text = re.sub(r"(?<=\d)\.0(?=[,}\]])", "", text)  # JavaScript writes 8.0 back as 8.
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def check_version(row: Row, expected: str | None) -> None:
    """Raise StoreError if the row has changed since a person saw it at the `expected` version."""
    if expected not in (None, version_of(row)):
        name = row.get("name") or "the task"
        raise StoreError(f"{name!s:.80} has changed since it was shown; look at it again")

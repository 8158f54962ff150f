"""The storage interface of the queue and the catalogue, backed by files or PostgreSQL."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from enum import Enum
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Protocol

from attrs import frozen

from capscout.files.row_file import RowFile, StoreError, catalogue_file, queue_file
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.catalogue.postgres.database import Database


class Next(Enum):
    TASK = "the task that has waited longest"


# Selects the rows with one of these ids, names or candidate ids; the next task; or all rows.
RowFilter = Sequence[str] | Next | None


class Table(Protocol):
    """A list of rows. It returns at least the rows asked for, newest first, and callers filter."""

    @property
    def place(self) -> str:
        """Its location, in a form that is safe to print."""

    def edition(self) -> str | None:
        """Return a text that changes whenever a row does."""

    def rows(self, about: RowFilter = None) -> list[Any]: ...

    def editing(self, about: RowFilter = None) -> AbstractContextManager[list[Any]]:
        """Lock the rows and yield them, to be changed in place.

        A new row is stored first in the order, or last if all rows were asked for.
        """


@frozen
class FileTable:
    file: RowFile

    @property
    def place(self) -> str:
        return str(self.file.path)

    def edition(self) -> str | None:
        return self.file.edition()

    def rows(self, about: RowFilter = None) -> list[Any]:
        return self.file.rows()

    def editing(self, about: RowFilter = None) -> AbstractContextManager[list[Any]]:
        return self.file.editing()


def task_table(settings: Settings) -> Table:
    if not settings.store_address:
        return FileTable(queue_file(settings.data_dir))
    from capscout.catalogue.postgres.tables import Tasks

    return Tasks(open_database(settings))


def entry_table(settings: Settings) -> Table:
    if not settings.store_address:
        return FileTable(catalogue_file(settings.data_dir))
    from capscout.catalogue.postgres.tables import Entries

    return Entries(open_database(settings))


def open_database(settings: Settings) -> "Database":
    """Return the team's store, which connects at its first use."""
    if find_spec("psycopg") is None:
        raise StoreError(
            "a PostgreSQL store needs an extra; in capscout's clone, run: pip install '.[postgres]'"
        )
    from capscout.catalogue.postgres.database import database_at

    return database_at(settings.store_address or "")

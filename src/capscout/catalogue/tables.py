"""Where the rows of the queue and the catalogue are kept: in two files, or in PostgreSQL."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from enum import Enum
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Protocol

from attrs import frozen

from capscout.disk.row_file import RowFile, StoreError, catalogue_file, queue_file
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.catalogue.postgres.database import Database


class Next(Enum):
    TASK = "the task that has waited longest"


# The rows with one of these ids, names or things; the next task; or all of them.
About = Sequence[str] | Next | None


class Table(Protocol):
    """Gives at least the rows asked about, newest first. The rules choose among them."""

    @property
    def place(self) -> str:
        """Where it is, in words that are safe to show."""

    def edition(self) -> str | None:
        """Changes whenever a row does."""

    def rows(self, about: About = None) -> list[Any]: ...

    def editing(self, about: About = None) -> AbstractContextManager[list[Any]]:
        """Locked, to change in place. A new row goes first; with all rows in hand, last."""


@frozen
class FileTable:
    file: RowFile

    @property
    def place(self) -> str:
        return str(self.file.path)

    def edition(self) -> str | None:
        return self.file.edition()

    def rows(self, about: About = None) -> list[Any]:
        return self.file.rows()

    def editing(self, about: About = None) -> AbstractContextManager[list[Any]]:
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

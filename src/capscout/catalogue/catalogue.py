"""Reads and changes the catalogue, which records the reviews of candidates such as skills.

An agent records a review, called a hearing. A person may then adopt the candidate, which approves
it at the reviewed version and installs nothing.
"""

import getpass
import socket
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from capscout.catalogue import hearings
from capscout.catalogue.entry import CatalogueEntry, read_entry
from capscout.catalogue.ids import candidate_key, row_for_hearing, row_named
from capscout.catalogue.tables import RowTable, check_version, entry_table
from capscout.core.errors import FormatError, UsageError
from capscout.core.values.identity import identity_of
from capscout.files.row_file import Row, StoreError, objects, timestamp
from capscout.files.rows import RowsRead, from_rows
from capscout.harnesses import detect_harness, harness_named
from capscout.settings import Settings


class Catalogue:
    """The catalogue, in the data folder or the team's store.

    Every call blocks, and is safe across threads and processes. An `entry_id` is the entry's own
    id, its candidate id or its name.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self._settings = settings or Settings.load()

    @cached_property
    def _table(self) -> RowTable:
        return entry_table(self._settings)

    def list(self) -> RowsRead[CatalogueEntry]:
        """Return the entries, newest first, and a message for each invalid row."""
        return from_rows(self._table.rows(), read_entry)

    def show(self, entry_id: str) -> CatalogueEntry:
        """Return one entry. Raises StoreError if there is none."""
        return _readable(self.row(entry_id))

    def record(self, entry: Mapping[str, Any]) -> CatalogueEntry:
        """Store a hearing and return the entry. Adoption and dates in `entry` are ignored."""
        given = hearings.validate(entry)
        given["harness"] = self._harness(given.get("harness"))
        given["heardBy"] = self._person()
        label = str(given.get("id") or candidate_key(given).identity or given["name"])
        with self._table.editing([*_keys(label), hearings.slug_of(given)]) as rows:
            if (old := row_for_hearing(rows, given)) is not None:
                new = hearings.later_hearing(_readable(old), given, timestamp())
                old.clear()
                old.update(new.row)
                return new
            if not given.get("id"):
                taken = {str(row.get("id")) for row in objects(rows)}
                given["id"] = hearings.new_id(given, taken)
            new = hearings.first_hearing(given, timestamp())
            rows.insert(0, new.row)
            return new

    def adopt(
        self, entry_id: str, *, adopted: bool = True, version: str | None = None
    ) -> CatalogueEntry:
        """Record that a person approves the entry. Never offer this method to an agent.

        With the `version` that the person saw, it raises StoreError if the entry has changed.
        """
        with self._table.editing(_keys(entry_id)) as rows:
            entry = _readable(_existing(rows, entry_id))
            check_version(entry.row, version)
            if not adopted:
                entry.row.update(adopted=False, adoptedAt=None, adoptedAs=None)
                entry.row.pop("adoptedBy", None)
            elif not entry.adoption_stands:
                entry.row.update(adopted=True, adoptedAt=timestamp(), adoptedAs=entry.target)
                entry.row["adoptedBy"] = self._person()
            return read_entry(entry.row)

    def forget(self, entry_id: str, *, version: str | None = None) -> Row:
        """Remove an entry, even one that cannot be read, and return its row.

        With the `version` that the person saw, it raises StoreError if the entry has changed.
        """
        with self._table.editing(_keys(entry_id)) as rows:
            check_version(row := _existing(rows, entry_id), version)
            rows.remove(row)
        return row

    def put_back(self, entry: Row) -> None:
        """Restore the row that `forget` returned. Never offer this to an agent."""
        own_id = str(entry.get("id"))
        with self._table.editing([own_id, candidate_key(entry).identity]) as rows:
            for other in objects(rows):
                if str(other.get("id")) == own_id or _is_later_entry(other, entry):
                    raise StoreError(f"{own_id:.200} is in the catalogue again; look at it")
            rows.insert(0, entry)

    def row(self, entry_id: str) -> Row:
        """Return an entry's stored row, even one that cannot be parsed."""
        return _existing(self._table.rows(_keys(entry_id)), entry_id)

    def _person(self) -> str:
        """Return the name that is recorded with a hearing or an adoption."""
        if named := self._settings.env.get("CAPSCOUT_USER", "").strip():
            return named
        try:
            return f"{getpass.getuser()}@{socket.gethostname()}"
        except (KeyError, OSError):  # a container's user may have no name
            return socket.gethostname()

    def _harness(self, named: Any) -> Any:
        harness = named or self._settings.harness or detect_harness(self._settings.env)
        with suppress(UsageError):  # one that capscout does not know keeps its name
            return harness_named(harness).name if isinstance(harness, str) else harness
        return harness


def _keys(entry_id: str) -> list[str]:
    """Return a table filter that selects every row to which `entry_id` could refer."""
    return [entry_id, identity_of(entry_id)]


def _existing(rows: list[Any], entry_id: str) -> Row:
    if (row := row_named(rows, entry_id)) is None:
        raise StoreError(f"no entry {entry_id!r:.200}; see `capscout catalogue list`")
    return row


def _is_later_entry(other: Row, row: Row) -> bool:
    """Return whether `other` is about the same candidate as `row`, and was judged after it."""
    is_later = str(other.get("checkedAt") or "") > str(row.get("checkedAt") or "")
    return is_later and candidate_key(other) == candidate_key(row)


def _readable(row: Row) -> CatalogueEntry:
    try:
        return read_entry(row)
    except FormatError as error:
        raise StoreError(
            f"entry {row.get('id')!r:.200} cannot be read: {error}; repair it or forget it"
        ) from None

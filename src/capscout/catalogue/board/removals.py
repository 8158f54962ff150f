"""Removes tasks and entries, and keeps the removed rows so that each removal can be undone."""

import threading
from typing import Any, Literal

from cachetools import FIFOCache

from capscout.catalogue.catalogue import Catalogue
from capscout.catalogue.queue import Queue
from capscout.core.values.text import printable, shorten
from capscout.files.row_file import Row, StoreError

ListName = Literal["tasks", "entries"]

_MAX_KEPT = 1000


class Removals:
    """The rows stay on the server, so a request can only put back what the board took out."""

    def __init__(self, queue: Queue, catalogue: Catalogue) -> None:
        self._queue, self._catalogue = queue, catalogue
        self._rows: FIFOCache[tuple[ListName, str, str], Row] = FIFOCache(_MAX_KEPT)
        self._lock = threading.Lock()

    def remove(self, name: ListName, row_id: str, version: str) -> None:
        remove = self._queue.dismiss if name == "tasks" else self._catalogue.forget
        row = remove(row_id, version=version)
        with self._lock:
            self._rows[name, row_id, version] = row

    def put_back(self, name: ListName, row_id: str, version: str) -> None:
        if (row := self._rows.get((name, row_id, version))) is None:
            raise StoreError(f"{row_id:.80} is back already, or the board was restarted since")
        (self._queue if name == "tasks" else self._catalogue).put_back(row)
        with self._lock:
            self._rows.pop((name, row_id, version), None)

    def undoable(self) -> list[dict[str, Any]]:
        """Return the removals that can be undone, newest first, as the page lists them."""
        with self._lock:
            rows = list(self._rows.items())
        return [
            {"list": name, "id": row_id, "version": version, "title": _title(name, row)}
            for (name, row_id, version), row in reversed(rows)
        ]


def _title(name: ListName, row: Row) -> str:
    title = row.get("text" if name == "tasks" else "name") or row.get("id")
    return printable(shorten(str(title), 80))

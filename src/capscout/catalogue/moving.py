"""Copies the queue and catalogue between files and the team's store, faulty rows included."""

import hashlib
import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from attrs import frozen

from capscout.catalogue.entry import read_entry
from capscout.catalogue.merging import Imported, Tally, merge_entries, merge_tasks
from capscout.catalogue.tables import Table, entry_table, task_table
from capscout.catalogue.task import read_task
from capscout.core.errors import FormatError, UsageError
from capscout.files.files import write_atomically
from capscout.files.row_file import RowFile, StoreError, catalogue_file, queue_file
from capscout.settings import Settings

T = TypeVar("T")


@frozen
class Pulled:
    folder: str
    entries: int
    tasks: int
    kept: tuple[str, ...]  # copies of the files that were replaced


def push(folder: Path, settings: Settings) -> Imported:
    """Merge the folder's files into the store. The files are only read."""
    entry_rows, task_rows = _tables(settings)
    catalogue, queue = catalogue_file(folder), queue_file(folder)
    if catalogue.edition() is None and queue.edition() is None:
        raise StoreError(f"{folder}: has neither {catalogue.path.name} nor {queue.path.name}")
    entries, tasks = catalogue.rows(), queue.rows()
    problems: list[str] = []
    with entry_rows.editing() as rows:
        entry_tally = _merge(rows, entries, read_entry, partial(merge_entries, problems=problems))
    with task_rows.editing() as rows:
        task_tally = _merge(rows, tasks, read_task, merge_tasks)
    return Imported(str(folder), entry_tally, task_tally, tuple(problems))


def pull(folder: Path, settings: Settings) -> Pulled:
    """Replace the folder's files with the store's contents."""
    entries, tasks = (table.rows() for table in _tables(settings))
    kept = _replace(catalogue_file(folder), entries), _replace(queue_file(folder), tasks)
    return Pulled(str(folder), len(entries), len(tasks), tuple(filter(None, kept)))


def _tables(settings: Settings) -> tuple[Table, Table]:
    if not settings.store_address:
        raise UsageError("no store is set; put its postgresql:// address in CAPSCOUT_STORE")
    return entry_table(settings), task_table(settings)


def _merge(
    ours: list[Any],
    theirs: list[Any],
    read: Callable[[object], T],
    merge: Callable[[list[Any], Sequence[T]], Tally],
) -> Tally:
    if not ours:
        ours.extend(theirs)
        return Tally(added=len(theirs))
    new, readable, odd = _lacking(ours, theirs), [], []
    for row in new:
        try:
            readable.append(read(row))
        except FormatError:
            odd.append(row)
    tally = merge(ours, readable)
    ours.extend(odd)
    return Tally(tally.added + len(odd), tally.updated, tally.unchanged + len(theirs) - len(new))


def _replace(file: RowFile, rows: list[Any]) -> str | None:
    """Replace a file's rows. If that would lose a row, back it up and return the backup's path."""
    with file.editing() as old:
        kept = None
        if _lacking(rows, old):
            content = file.path.read_bytes()
            kept = f"{file.path}.{hashlib.sha256(content).hexdigest()[:8]}.bak"
            write_atomically(Path(kept), content, durable=True)
        old[:] = rows
    return kept


def _lacking(ours: list[Any], theirs: list[Any]) -> list[Any]:
    """Return the rows of `theirs` that `ours` does not have."""
    text = partial(json.dumps, sort_keys=True)
    held = set(map(text, ours))
    return [row for row in theirs if text(row) not in held]

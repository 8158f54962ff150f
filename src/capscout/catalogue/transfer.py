"""Moves tasks and entries between stores: `catalogue import`, `store push` and `store pull`.

Importing or pushing merges rows in, and doing it a second time changes nothing.
"""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from attrs import frozen

from capscout.catalogue import hearings
from capscout.catalogue.entry import CatalogueEntry, read_entry
from capscout.catalogue.ids import candidate_key
from capscout.catalogue.tables import entry_table, task_table
from capscout.catalogue.task import Task, TaskStatus, read_task
from capscout.core.errors import FormatError, UsageError
from capscout.files.row_file import (
    RowFile,
    StoreError,
    catalogue_file,
    objects,
    queue_file,
    timestamp,
)
from capscout.files.rows import from_rows
from capscout.files.safe_io import write_atomically
from capscout.harnesses.paths import user_path
from capscout.settings import Settings

T = TypeVar("T")

_PROGRESS = list(TaskStatus)


@frozen
class Tally:
    added: int = 0
    updated: int = 0
    unchanged: int = 0


@frozen
class Imported:
    folder: str
    entries: Tally
    tasks: Tally
    problems: tuple[str, ...]  # a message for each row that was left behind or field ignored


@frozen
class Pulled:
    folder: str
    entries: int
    tasks: int
    kept: tuple[str, ...]  # backups of the files that were replaced


def import_catalogue(
    folder: str | os.PathLike[str] | None = None, *, settings: Settings | None = None
) -> Imported:
    """Merge in dsh-skill-scout's files from `folder`, or else `DSH_HOME`, without changing them.

    `folder` may also be a file from `catalogue export --json`. Adoptions are imported too, so
    never offer this to an agent.
    """
    settings = settings or Settings.load()
    source = Path(folder or user_path("${DSH_HOME:-~/.dsh}", settings))
    if source in (catalogue_file(source.parent).path, queue_file(source.parent).path):
        source = source.parent
    task_rows: list[Any]
    if source.is_file():
        entry_rows, task_rows, defaults = RowFile(source, "entries").rows(), [], {}
    else:
        # That plugin judges whether a candidate runs in its own harness, and does not say so.
        (entry_rows, task_rows), defaults = _read_folder(source), {"harness": "dsh"}
    entries, tasks = from_rows(entry_rows, read_entry), from_rows(task_rows, read_task)
    problems = [f"{source}: entries, {problem}" for problem in entries.problems]
    problems += [f"{source}: tasks, {problem}" for problem in tasks.problems]
    with entry_table(settings).editing() as ours, task_table(settings).editing() as our_tasks:
        entry_tally = _merge_entries(ours, entries.items, problems, **defaults)
        task_tally = _merge_tasks(our_tasks, tasks.items)
    return Imported(str(source), entry_tally, task_tally, tuple(problems))


def push(folder: Path, settings: Settings) -> Imported:
    """Merge the folder's files into the team's store, invalid rows included."""
    _require_store(settings)
    entries, tasks = _read_folder(folder)
    problems: list[str] = []
    with entry_table(settings).editing() as ours:
        merge = partial(_merge_entries, problems=problems)
        entry_tally = _merge_all(ours, entries, read_entry, merge)
    with task_table(settings).editing() as ours:
        task_tally = _merge_all(ours, tasks, read_task, _merge_tasks)
    return Imported(str(folder), entry_tally, task_tally, tuple(problems))


def pull(folder: Path, settings: Settings) -> Pulled:
    """Replace the folder's files with the contents of the team's store."""
    _require_store(settings)
    entries, tasks = entry_table(settings).rows(), task_table(settings).rows()
    kept = _replace(catalogue_file(folder), entries), _replace(queue_file(folder), tasks)
    return Pulled(str(folder), len(entries), len(tasks), tuple(filter(None, kept)))


def _require_store(settings: Settings) -> None:
    if not settings.store_address:
        raise UsageError("no store is set; put its postgresql:// address in CAPSCOUT_STORE")


def _read_folder(folder: Path) -> tuple[list[Any], list[Any]]:
    """Return the rows of the folder's catalogue and of its queue."""
    catalogue, queue = catalogue_file(folder), queue_file(folder)
    if catalogue.etag() is None and queue.etag() is None:
        names = f"{catalogue.path.name} nor {queue.path.name}"
        raise StoreError(f"{folder}: has neither {names}; name the folder that does")
    return catalogue.rows(), queue.rows()


def _merge_entries(
    rows: list[Any], entries: Sequence[CatalogueEntry], problems: list[str], **defaults: str
) -> Tally:
    """Merge the entries into `rows`, in place. `defaults` fill the fields that an entry lacks."""
    by_id = {str(row.get("id")): row for row in objects(rows)}
    by_candidate = {candidate_key(row): row for row in reversed(by_id.values())}
    tally: Counter[str] = Counter()
    for entry in entries:
        row = {**entry.row, **{k: v for k, v in defaults.items() if k not in entry.row}}
        ours, key = by_id.get(entry.id), candidate_key(row)
        if ours is None or candidate_key(ours).identity != key.identity:
            ours = by_candidate.get(key)
        if ours is None:
            row["addedAt"] = hearings.date_added(row) or timestamp()
            if entry.id in by_id:
                row["id"] = hearings.new_id(row, by_id)
            rows.append(by_id.setdefault(str(row["id"]), row))
            tally["added"] += 1
            continue
        try:
            merged = hearings.merge(read_entry(ours), read_entry(row))
        except FormatError as error:
            problems.append(f"{entry.id}: the entry that is already here cannot be read: {error}")
            continue
        tally["unchanged" if merged == ours else "updated"] += 1
        ours.clear()
        ours.update(merged)
    return Tally(**tally)


def _merge_tasks(rows: list[Any], tasks: Sequence[Task]) -> Tally:
    """Merge the tasks into `rows`, in place. Of two copies, the more advanced one is kept."""
    by_id = {str(row.get("id")): row for row in objects(rows)}
    tally: Counter[str] = Counter()
    for task in tasks:
        ours = by_id.setdefault(task.id, task.row)
        if ours is task.row:
            rows.append(ours)
            tally["added"] += 1
        elif ours.get("status") in _PROGRESS[: _PROGRESS.index(task.status)]:
            ours.update(task.row)
            tally["updated"] += 1
        else:
            tally["unchanged"] += 1
    return Tally(**tally)


def _merge_all(
    ours: list[Any],
    theirs: list[Any],
    read: Callable[[object], T],
    merge: Callable[[list[Any], Sequence[T]], Tally],
) -> Tally:
    """Merge the rows that can be read, and append the others. An empty store takes all as is."""
    if not ours:
        ours.extend(theirs)
        return Tally(added=len(theirs))
    new, readable, invalid = _missing_from(ours, theirs), [], []
    for row in new:
        try:
            readable.append(read(row))
        except FormatError:
            invalid.append(row)
    tally = merge(ours, readable)
    ours.extend(invalid)
    return Tally(
        tally.added + len(invalid), tally.updated, tally.unchanged + len(theirs) - len(new)
    )


def _replace(file: RowFile, rows: list[Any]) -> str | None:
    """Replace a file's rows. If that would lose a row, back it up and return the backup's path."""
    with file.editing() as old:
        backup = None
        if _missing_from(rows, old):
            content = file.path.read_bytes()
            backup = f"{file.path}.{hashlib.sha256(content).hexdigest()[:8]}.bak"
            write_atomically(Path(backup), content, durable=True)
        old[:] = rows
    return backup


def _missing_from(ours: list[Any], theirs: list[Any]) -> list[Any]:
    """Return the rows of `theirs` that `ours` does not have."""
    as_text = partial(json.dumps, sort_keys=True)
    present = set(map(as_text, ours))
    return [row for row in theirs if as_text(row) not in present]

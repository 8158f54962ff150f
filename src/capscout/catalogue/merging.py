"""Merges rows into a queue or a catalogue. Merging the same rows again changes nothing."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from attrs import frozen

from capscout.catalogue import hearings
from capscout.catalogue.entry import CatalogueEntry, read_entry
from capscout.catalogue.task import Task, TaskStatus
from capscout.catalogue.things import thing_of
from capscout.core.errors import FormatError
from capscout.files.row_file import objects, timestamp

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
    problems: tuple[str, ...]  # a line on each row that was left behind, or field that is ignored


def merge_entries(
    rows: list[Any], entries: Sequence[CatalogueEntry], problems: list[str], **defaults: str
) -> Tally:
    """Merge the entries into `rows`, in place. `defaults` fill the fields that an entry lacks."""
    by_id = {str(row.get("id")): row for row in objects(rows)}
    by_thing = {thing_of(row): row for row in reversed(by_id.values())}
    tally: Counter[str] = Counter()
    for entry in entries:
        row = {**entry.row, **{k: v for k, v in defaults.items() if k not in entry.row}}
        ours = by_id.get(entry.id)
        if ours is None or thing_of(ours)[0] != thing_of(row)[0]:
            ours = by_thing.get(thing_of(row))
        if ours is None:
            row["addedAt"] = hearings.entered(entry) or timestamp()
            if entry.id in by_id:
                row["id"] = hearings.readable_id(row, by_id)
            rows.append(by_id.setdefault(str(row["id"]), row))
            tally["added"] += 1
            continue
        try:
            merged = hearings.combined(read_entry(ours), read_entry(row))
        except FormatError as error:
            problems.append(f"{entry.id}: the entry that is already here cannot be read: {error}")
            continue
        tally["unchanged" if merged == ours else "updated"] += 1
        ours.clear()
        ours.update(merged)
    return Tally(**tally)


def merge_tasks(rows: list[Any], tasks: Sequence[Task]) -> Tally:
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

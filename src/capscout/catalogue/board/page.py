"""Filters, sorts and pages the queue and the catalogue for the board, a local web page.

The page polls every second, and must not move cards while a person reads them. So each answer also
says which items arrived after the page last drew its lists.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from attrs import frozen

from capscout.catalogue.board.cards import Card, entry_card, searchable_text, task_card
from capscout.catalogue.entry import CatalogueEntry, read_entry
from capscout.catalogue.tables import RowTable, entry_table, task_table
from capscout.catalogue.task import Task, TaskStatus, read_task
from capscout.core.candidate import Answer, Keep
from capscout.core.values.choice import Choice
from capscout.files.row_file import StoreError
from capscout.files.rows import from_rows
from capscout.settings import Settings

T = TypeVar("T", bound=Task | CatalogueEntry)
ListName = Literal["tasks", "entries"]

_STATUS_ORDER = (TaskStatus.TAKEN, TaskStatus.PENDING, TaskStatus.DONE)
_MAX_PROBLEMS = 5
_MAX_ARRIVALS = 100
_MAX_TEXTS = 100_000


class EntryOrder(Choice):
    NEWEST = "newest"
    OLDEST = "oldest"
    RATING = "rating"
    STARS = "stars"
    NAME = "name"


def _seconds(moment: datetime | None) -> float:
    return moment.timestamp() if moment else 0


_SORT_KEYS: Mapping[EntryOrder, Callable[[CatalogueEntry], Any]] = {
    EntryOrder.NEWEST: lambda entry: -_seconds(entry.entered_at),
    EntryOrder.OLDEST: lambda entry: _seconds(entry.entered_at),
    EntryOrder.RATING: lambda entry: (entry.rating is None, -(entry.rating or 0), -entry.hearings),
    EntryOrder.STARS: lambda entry: (entry.stars is None, -(entry.stars or 0)),
    EntryOrder.NAME: lambda entry: entry.name.casefold(),
}


@frozen(kw_only=True)
class PageQuery:
    """The page's filters and order, and how much of each list it wants.

    The four times are the `asOf` of earlier answers: when each list was opened with these filters,
    and when it was last drawn.
    """

    words: str = ""
    keep: Keep | None = None
    runs: Answer | None = None
    adopted: Answer | None = None
    task: str = ""  # Selects only the entries that were found for the task with this id.
    zone: str = ""  # The reader's time zone, or UTC if empty.
    sort: EntryOrder = EntryOrder.NEWEST
    entries: int = 20
    entries_opened: float = math.inf
    entries_drawn: float = math.inf
    tasks: int = 5
    tasks_opened: float = math.inf
    tasks_drawn: float = math.inf

    def matches(self, entry: CatalogueEntry) -> bool:
        return (
            self.keep in (None, entry.keep)
            and (self.runs is None or self.runs is entry.runs)
            and (self.adopted is None or (self.adopted is Answer.YES) == entry.adoption_stands)
        )


class _CachedTable(Generic[T]):
    """The parsed rows of a table, which are read again only when it has changed."""

    def __init__(
        self, table: RowTable, parse: Callable[[object], T], created: Callable[[T], datetime | None]
    ) -> None:
        self._table, self._parse, self._created = table, parse, created
        self._first_seen: dict[str, float] = {}
        self._read_at = 0.0
        self.etag = ""
        self.items: Sequence[T] | None = None  # None while the table cannot be read.
        self.problems: list[str] = []

    def refresh(self, period: str = "") -> None:
        """Read the table if it has changed. A new `period` has every row parsed again."""
        try:
            if (etag := f"{self._table.etag()}{period}") == self.etag:
                return
            # A write changes one row in thousands, so the others are not parsed again.
            parsed = {item.id: item for item in self.items or () if not period}

            def parse(row: Any) -> T:
                item = parsed.get(str(row.get("id"))) if isinstance(row, dict) else None
                return item if item and item.row == row else self._parse(row)

            contents = from_rows(self._table.rows(), parse)
        except StoreError as error:
            self.etag, self.items, self.problems = str(hash(str(error))), None, [str(error)]
            return
        now = time.time()
        for item in contents.items:
            if item.id not in self._first_seen:
                # At the first reading, an open tab may be recovering from a restart.
                seen = now if self._read_at else min(now, _seconds(self._created(item)))
                self._first_seen[item.id] = seen
        self.etag, self.items, self._read_at = etag, contents.items, now
        name = Path(self._table.place).name
        self.problems = [f"{name}, {line}" for line in contents.problems[:_MAX_PROBLEMS]]
        if more := len(contents.problems) - len(self.problems):
            self.problems.append(f"{name}: {more:,} more rows are invalid")

    def window(
        self, ordered: Sequence[T], count: int, opened: float, drawn: float
    ) -> tuple[list[T], dict[str, Any]]:
        """Return the items to show, in order, and what the page needs to know about them.

        Those are the first `count`, plus what has arrived since the list was opened: an arrival
        pushes no card out, and can be shown however far down it sorts.
        """
        seen = self._first_seen
        arrivals = [item.id for item in ordered if seen[item.id] > opened]
        extra = set(sorted(arrivals, key=lambda each: -seen[each])[:_MAX_ARRIVALS])
        others = [place for place, item in enumerate(ordered) if item.id not in extra]
        end = next(iter(others[max(count, 0) :]), len(ordered))
        ahead = [item for item in ordered[end:] if item.id in extra]
        shown = [*ordered[:end], *ahead]
        return shown, {
            "asOf": self._read_at,
            "matching": len(ordered),
            "arrived": sum(seen[each] > drawn for each in arrivals),
            "newIds": [item.id for item in shown if seen[item.id] > drawn],
            "aheadIds": [item.id for item in ahead],
        }


class PageReader:
    """Answers the page's requests. Its methods block, and must be called one at a time."""

    def __init__(self, settings: Settings) -> None:
        self._tasks = _CachedTable(task_table(settings), read_task, lambda task: task.created_at)
        self._entries = _CachedTable(entry_table(settings), read_entry, lambda e: e.entered_at)
        self._searchable_text = lru_cache(_MAX_TEXTS)(searchable_text)

    def page(self, query: PageQuery, known: str | None = None) -> dict[str, Any] | None:
        """Return the page's data, or None if `known` is still the current etag.

        A part that cannot be read is None, which the page tells apart from an empty one.
        """
        self._refresh()
        tasks, entries = self._tasks, self._entries
        if (etag := f"{tasks.etag} {entries.etag}") == known:
            return None
        return {
            "etag": etag,
            "problems": list(dict.fromkeys([*tasks.problems, *entries.problems])),
            "queue": None if tasks.items is None else self._queue(tasks.items, query),
            "catalogue": (None if entries.items is None else self._catalogue(entries.items, query)),
        }

    def cards(self, name: ListName, ids: Sequence[str], zone: str) -> list[Card]:
        """Return the current cards for these ids, whatever the filters. A removed row has none."""
        self._refresh()
        table = self._tasks if name == "tasks" else self._entries
        wanted = set(ids)
        if table.items is None:
            raise StoreError(table.problems[0])
        if name == "tasks":
            return self._task_cards([t for t in self._tasks.items or () if t.id in wanted], zone)
        return [entry_card(e, zone) for e in self._entries.items or () if e.id in wanted]

    def _refresh(self) -> None:
        # A claim expires without a write, so the tasks are read again each minute.
        self._tasks.refresh(time.strftime("%H:%M"))
        self._entries.refresh()

    def _queue(self, tasks: Sequence[Task], query: PageQuery) -> dict[str, Any]:
        """Return the queue's part of the page, which starts with every claimed task."""
        ordered = sorted(
            tasks, key=lambda task: (_STATUS_ORDER.index(task.status), -_seconds(task.created_at))
        )
        counts = Counter(task.status for task in tasks)
        count = max(query.tasks, counts[TaskStatus.TAKEN])
        shown, window = self._tasks.window(ordered, count, query.tasks_opened, query.tasks_drawn)
        return window | {
            "total": len(tasks),
            "counts": dict.fromkeys(TaskStatus, 0) | counts,
            "cards": self._task_cards(shown, query.zone),
        }

    def _task_cards(self, tasks: Sequence[Task], zone: str) -> list[Card]:
        """Return the cards of these tasks, each with the number of entries found for it."""
        ids, texts = {task.id for task in tasks}, {task.text for task in tasks}
        finds = [
            entry
            for entry in self._entries.items or ()
            if _found_by(entry) in ids or not texts.isdisjoint(entry.answers)
        ]
        return [
            task_card(task, sum(_was_found_for(entry, task.id, task) for entry in finds), zone)
            for task in tasks
        ]

    def _catalogue(self, entries: Sequence[CatalogueEntry], query: PageQuery) -> dict[str, Any]:
        """Return the catalogue's part of the page: totals, and the cards that pass the filters."""
        task = next((task for task in self._tasks.items or () if task.id == query.task), None)
        words = query.words.casefold().split()
        matching = [
            entry
            for entry in entries
            if not query.task or _was_found_for(entry, query.task, task)
            if query.matches(entry)
            if all(word in self._searchable_text(entry, query.zone) for word in words)
        ]
        matching.sort(key=_SORT_KEYS[query.sort])
        shown, window = self._entries.window(
            matching, query.entries, query.entries_opened, query.entries_drawn
        )
        return window | {
            "total": len(entries),
            "kept": sum(entry.keep is not Keep.NO for entry in entries),
            "adopted": sum(entry.adoption_stands for entry in entries),
            "findsOf": task.text if task else None,
            "cards": [entry_card(entry, query.zone) for entry in shown],
        }


def _found_by(entry: CatalogueEntry) -> str:
    return str(entry.row.get("foundBy"))


def _was_found_for(entry: CatalogueEntry, task_id: str, task: Task | None) -> bool:
    """Return whether the entry was found for the task, which may have left the queue."""
    return _found_by(entry) == task_id or (task is not None and task.text in entry.answers)

"""Reads and changes the queue of search requests, which agents claim and work through."""

import secrets
from functools import cached_property
from typing import Any

from capscout.catalogue.tables import Next, RowTable, check_version, task_table
from capscout.catalogue.task import COUNTS, Asker, Task, TaskStatus, read_task, waiting_since
from capscout.core.errors import UsageError
from capscout.files.row_file import Row, StoreError, objects, timestamp
from capscout.files.rows import RowsRead, from_rows
from capscout.settings import Settings

MAX_CHARACTERS = 50_000
_TIME_FIELD = {"pending": "releasedAt", "taken": "takenAt", "done": "doneAt"}  # by new status


class Queue:
    """The queue, in the data folder or the team's store.

    Every call blocks, and is safe across threads and processes.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self._settings = settings or Settings.load()

    @cached_property
    def _table(self) -> RowTable:
        return task_table(self._settings)

    def list(self) -> RowsRead[Task]:
        """Return the tasks, newest first, and a message for each invalid row."""
        return from_rows(self._table.rows(), read_task)

    def add(self, text: str, *, by: Asker | str = Asker.HUMAN) -> Task:
        if not (text := _checked_text("task", text)):
            raise UsageError("the task is empty; say what to look for")
        row = {
            "id": f"t-{secrets.token_hex(5)}",
            "text": text,
            "by": Asker(by).value,
            "createdAt": timestamp(),
            "status": "pending",
            "takenAt": None,
            "doneAt": None,
            **dict.fromkeys(COUNTS, 0),
            "note": "",
        }
        with self._table.editing([]) as rows:
            rows.insert(0, row)
        return read_task(row)

    def claim(self, task_id: str | None = None, *, agent: str | None = None) -> Task | None:
        """Claim this task, or else the one that has waited longest. Return None if none waits.

        The claim lasts an hour. Its `taken_by` is `agent`, or a generated name.
        """
        holder = _checked_text("agent", agent) or f"a-{secrets.token_hex(4)}"
        if task_id is None and _longest_waiting(self._table.rows(Next.TASK)) is None:
            return None
        with self._table.editing(Next.TASK if task_id is None else [task_id]) as rows:
            task = _longest_waiting(rows) if task_id is None else read_task(_find(rows, task_id))
            if task is None:
                return None
            if task.status is not TaskStatus.PENDING:
                raise StoreError(f"task {task.id} is already {task.status}; claim another")
            task.row.update(status="taken", takenBy=holder, takenAt=timestamp())
            return read_task(task.row)

    def finish(
        self,
        task_id: str,
        *,
        agent: str | None = None,
        found: int | None = None,
        triaged: int | None = None,
        judged: int | None = None,
        added: int | None = None,
        note: str | None = None,
    ) -> Task:
        """Mark a task done. Counts and a note that are not given keep their values.

        With `agent`, it raises StoreError if the claim has passed to another agent.
        """
        counts = {"found": found, "triaged": triaged, "judged": judged, "added": added}
        return self.update(task_id, TaskStatus.DONE, agent=agent, note=note, **counts)

    def update(
        self,
        task_id: str,
        status: TaskStatus,
        *,
        agent: str | None = None,
        note: str | None = None,
        **counts: int | None,
    ) -> Task:
        """Record counts, and renew the claim (taken), give it up (pending) or finish (done)."""
        changes: Row = {name: count for name, count in counts.items() if count is not None}
        for name, count in changes.items():
            if type(count) is not int or count < 0:
                raise UsageError(f"{name} is a count of 0 or more, not {count!r:.40}")
        if note is not None:
            changes["note"] = _checked_text("note", note)
        with self._table.editing([task_id]) as rows:
            task = read_task(_find(rows, task_id))
            if agent is not None and task.taken_by != agent:
                raise StoreError(f"task {task.id} is not claimed by {agent}; its claim has expired")
            if task.status is not TaskStatus.DONE:
                changes |= {"status": status.value, _TIME_FIELD[status]: timestamp()}
                if status is TaskStatus.PENDING:
                    changes |= {"takenAt": None, "takenBy": None}
            task.row.update(changes)
            return read_task(task.row)

    def dismiss(self, task_id: str, *, version: str | None = None) -> Row:
        """Take a task off the queue, even one that cannot be read, and return its row.

        With the `version` that the person saw, it raises StoreError if the task has changed.
        """
        with self._table.editing([task_id]) as rows:
            check_version(row := _find(rows, task_id), version)
            rows.remove(row)
        return row

    def put_back(self, task: Row) -> None:
        """Restore the row that `dismiss` returned."""
        task_id = str(task.get("id"))
        with self._table.editing([task_id]) as rows:
            if any(str(other.get("id")) == task_id for other in objects(rows)):
                raise StoreError(f"task {task_id:.80} is already in the queue")
            rows.insert(0, task)


def _find(rows: list[Any], task_id: str) -> Row:
    for row in objects(rows):
        if str(row.get("id")) == task_id:
            return row
    raise StoreError(f"no task {task_id!r:.80} in the queue; see `capscout queue list`")


def _longest_waiting(rows: list[Any]) -> Task | None:
    unfinished = (row for row in objects(rows) if row.get("status") != "done")
    tasks = reversed(from_rows(unfinished, read_task).items)
    waiting = (task for task in tasks if task.status is TaskStatus.PENDING)
    return min(waiting, key=waiting_since, default=None)


def _checked_text(name: str, text: str | None) -> str:
    if not isinstance(text, str | None):
        raise UsageError(f"the {name} must be text, not {text!r:.40}")
    if len(text := text or "") > MAX_CHARACTERS:
        raise UsageError(
            f"the {name} has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}"
        )
    return text.strip()

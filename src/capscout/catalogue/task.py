"""Defines a queued request for a search, and works out when an agent can claim it."""

import math
import time
from datetime import datetime, timedelta
from typing import ClassVar

from attrs import evolve, frozen

from capscout.catalogue.tables import version_of
from capscout.core.values.choice import Choice
from capscout.files.row_file import Row
from capscout.files.rows import StoredRow, from_row

CLAIM_LASTS = timedelta(hours=1)
COUNTS = ("found", "triaged", "judged", "added")


class Asker(Choice):
    HUMAN = "human"
    AGENT = "agent"


class TaskStatus(Choice):
    PENDING = "pending"
    TAKEN = "taken"
    DONE = "done"


@frozen(kw_only=True)
class Task(StoredRow):
    _NEEDED: ClassVar[set[str]] = {"id", "text", "status"}

    id: str
    text: str
    by: Asker = Asker.HUMAN
    status: TaskStatus = TaskStatus.PENDING  # pending again once a claim has expired
    created_at: datetime | None = None
    taken_at: datetime | None = None
    taken_by: str | None = None
    released_at: datetime | None = None
    done_at: datetime | None = None
    found: int = 0
    triaged: int = 0
    judged: int = 0
    added: int = 0
    note: str = ""

    @property
    def version(self) -> str:
        """A digest of the stored row, for a write that must fail if the row has changed."""
        return version_of(self.row)

    def to_dict(self) -> Row:
        return {**self.row, "status": self.status.value}


def read_task(row: object) -> Task:
    """Parse a row. A task whose claim has expired is pending again."""
    task = from_row(row, Task)
    if task.status is TaskStatus.TAKEN and _claim_ends(task) < time.time():
        return evolve(task, status=TaskStatus.PENDING)
    return task


def claimable_from(task: Task) -> float | None:
    """Return when the task can be claimed, in seconds since the epoch, or None if it is done."""
    if task.status is TaskStatus.DONE:
        return None
    return _claim_ends(task) if task.status is TaskStatus.TAKEN else -math.inf


def waiting_since(task: Task) -> float:
    """Return the time that orders the task in the queue, in seconds since the epoch.

    A task that was given back goes to the end, so one that always fails cannot block the rest.
    """
    moment = task.released_at or task.created_at
    return moment.timestamp() if moment else -math.inf


def _claim_ends(task: Task) -> float:
    return task.taken_at.timestamp() + CLAIM_LASTS.total_seconds() if task.taken_at else -math.inf

"""The work of indexing, and where it stops: at its deadline, or when its caller has gone."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.source import SourceResult
from capscout.files.threads import checkpoint

_POLL_SECONDS = 0.02

Stamps = Mapping[str, str] | Callable[[], Mapping[str, str]]
Load = Callable[[str], Candidate | SourceResult]
Progress = Callable[[int, int], None]


class Job(NamedTuple):
    """What it takes to bring a listing up to date."""

    stamps: Stamps
    load: Load
    edition: str | None
    deadline: float
    progress: Progress | None = None

    def read_stamps(self) -> Mapping[str, str]:
        return self.stamps() if callable(self.stamps) else self.stamps

    def can_load(self, key: str) -> bool:
        try:
            self.load(key)
        except OSError:
            return False
        return True


def keep_to(deadline: float) -> None:
    checkpoint()
    if time.monotonic() > deadline:
        raise SourceFailure(
            "indexing ran out of time; search again, and it goes on from where it stopped",
            kind=ErrorKind.TIMEOUT,
        )


@contextmanager
def holding(lock: threading.Lock, deadline: float) -> Iterator[None]:
    while not lock.acquire(timeout=_POLL_SECONDS):
        keep_to(deadline)
    try:
        yield
    finally:
        lock.release()

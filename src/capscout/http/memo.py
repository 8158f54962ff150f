"""Shares one run of an asynchronous job among all the callers that ask for it."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar

from capscout.core.protocols.http import HttpFailure

T = TypeVar("T")


class Memo:
    def __init__(self) -> None:
        self._runs: dict[Hashable, asyncio.Future[Any]] = {}
        self._waiting: Counter[asyncio.Future[Any]] = Counter()

    async def once(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        """Return the job's result, starting it if needed. It runs only while a caller waits."""
        if key not in self._runs:
            self._runs[key] = asyncio.ensure_future(work())
        run: asyncio.Future[T] = self._runs[key]
        self._waiting[run] += 1
        try:
            await asyncio.wait([run])
            return run.result()
        finally:
            self._waiting[run] -= 1
            if not self._waiting[run] and not _is_final(run):
                del self._runs[key], self._waiting[run]
                if run.cancel():
                    await asyncio.gather(run, return_exceptions=True)


def _is_final(run: asyncio.Future[Any]) -> bool:
    """Return whether to keep the run's outcome for later callers.

    A result or a service's refusal is kept. A timeout or a spent budget may not apply to them.
    """
    if not run.done() or run.cancelled():
        return False
    failure = run.exception()
    return failure is None or (isinstance(failure, HttpFailure) and failure.status is not None)

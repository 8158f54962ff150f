"""Decides when a failed request is sent again.

This does not use stamina, whose retry hooks and testing switch belong to the whole process: by
default it logs each retry, in some programs to standard output, which would break JSON and MCP.
"""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from capscout.core.errors import ErrorKind
from capscout.core.protocols.http import HttpFailure

T = TypeVar("T")

_BACKOFF_SECONDS = (0.1, 0.2)  # The wait before each retry, unless the service names one.
_JITTER_SECONDS = 0.1
_TRANSIENT_STATUSES = (429, 502, 503, 504)
_SECONDS_TO_ANSWER = 0.25  # A retry with less time left would only turn into a timeout.
_MAX_WAIT_SECONDS = 120.0  # This applies when the deadline is far off.


class Unreachable(HttpFailure):
    """A network failure that may be transient, unlike an untrusted certificate."""


async def with_retries(request: Callable[[], Awaitable[T]], deadline: float) -> T:
    """Return the request's result, retrying transient failures while the deadline allows."""
    for backoff in _BACKOFF_SECONDS:
        try:
            return await request()
        except HttpFailure as failure:
            wait = backoff if failure.retry_after is None else failure.retry_after
            available = min(deadline - time.monotonic() - _SECONDS_TO_ANSWER, _MAX_WAIT_SECONDS)
            if not _is_transient(failure) or wait + _JITTER_SECONDS > available:
                raise
        await asyncio.sleep(wait + random.uniform(_JITTER_SECONDS / 10, _JITTER_SECONDS))
    return await request()


def _is_transient(failure: HttpFailure) -> bool:
    return (
        isinstance(failure, Unreachable)
        or failure.status in _TRANSIENT_STATUSES
        or (failure.kind is ErrorKind.RATE_LIMIT and failure.status == 403)
    )

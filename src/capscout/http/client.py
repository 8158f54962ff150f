"""Provides the long-lived `HttpClient`, and the `Http` object that it makes for each search.

This module is quick to import, because aiohttp is loaded only at the first request.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable
from importlib import import_module
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

from capscout.core.errors import ErrorKind
from capscout.core.protocols.http import FRESH_SECONDS, Http, HttpFailure, RequestOptions, Response
from capscout.files.threads import run_blocking

if TYPE_CHECKING:
    from capscout.http.transport import Transport

T = TypeVar("T")


class HttpClient:
    """Keeps connections and cached files between searches, in memory if `cache_dir` is None."""

    def __init__(self, cache_dir: Path | None = None, offline: bool = False) -> None:
        self._cache_dir = cache_dir
        self._offline = offline
        # A connection belongs to the event loop that opened it.
        self._transports: dict[asyncio.AbstractEventLoop, Transport] = {}
        self._imports = _SharedJobs()

    def until(self, deadline: float) -> Http:
        """Return the client for one search, which ends at this `time.monotonic()` value."""
        return _SearchHttp(lambda: self._transport(deadline), deadline, self._offline)

    async def aclose(self) -> None:
        if transport := self._transports.pop(asyncio.get_running_loop(), None):
            await transport.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _transport(self, deadline: float) -> "Transport":
        if self._offline:
            raise HttpFailure("the network is off (offline mode)", kind=ErrorKind.OFFLINE)
        loop = asyncio.get_running_loop()
        if loop not in self._transports:
            try:
                # Importing aiohttp takes long enough to stall the caller's loop.
                async with asyncio.timeout(deadline - time.monotonic()):
                    module = await self._imports.once(
                        loop, lambda: run_blocking(import_module, "capscout.http.transport")
                    )
            except TimeoutError:
                message = "the deadline came before any request could be sent"
                raise HttpFailure(message, kind=ErrorKind.TIMEOUT) from None
            self._transports.setdefault(loop, module.Transport(self._cache_dir))
        return self._transports[loop]


class _SharedJobs:
    """Shares one run of an asynchronous job among all the callers that ask for its key."""

    def __init__(self) -> None:
        self._runs: dict[Hashable, asyncio.Future[Any]] = {}
        self._waiting: Counter[asyncio.Future[Any]] = Counter()

    async def once(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        """Return the job's result, starting it if needed. It is cancelled once no caller waits."""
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
    """Return whether to keep the outcome for later callers: a result, or an HTTP error status."""
    if not run.done() or run.cancelled():
        return False
    failure = run.exception()
    return failure is None or (isinstance(failure, HttpFailure) and failure.status is not None)


class _SearchHttp(_SharedJobs):
    """The `Http` of one search. Its requests share a deadline, and its jobs share results."""

    def __init__(
        self, transport: Callable[[], Awaitable["Transport"]], deadline: float, offline: bool
    ) -> None:
        super().__init__()
        self.deadline = deadline
        self.offline = offline
        self._transport = transport
        self._shared: dict[Callable[[], Any], Any] = {}

    async def get(self, url: str, **options: Unpack[RequestOptions]) -> Response:
        transport = await self._transport()
        return await transport.send(url, options, self.deadline)

    async def post(self, url: str, *, json: object, **options: Unpack[RequestOptions]) -> Response:
        transport = await self._transport()
        return await transport.send(url, options, self.deadline, body=dumps(json).encode())

    async def get_cached(
        self, url: str, *, max_age: float = FRESH_SECONDS, **options: Unpack[RequestOptions]
    ) -> Response:
        cache = (await self._transport()).cache
        return await self.once(
            cache.key_of(url, options), lambda: cache.get(url, options, self.deadline, max_age)
        )

    def shared(self, make: Callable[[], T]) -> T:
        if make not in self._shared:
            self._shared[make] = make()
        instance: T = self._shared[make]
        return instance

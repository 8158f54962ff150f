"""The HTTP client, which outlives searches, and its view for one search.

This module is quick to import: aiohttp is loaded at the first request.
"""

import asyncio
import importlib
import time
from collections.abc import Awaitable, Callable, Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

from capscout.core.errors import ErrorKind
from capscout.core.protocols.http import FRESH_SECONDS, Http, HttpFailure, Options, Response
from capscout.files.threads import run_blocking
from capscout.http.memo import Memo

if TYPE_CHECKING:
    from capscout.http.transport import Transport

T = TypeVar("T")


class HttpClient:
    """Keeps connections and cached listings between searches, in memory if `cache_dir` is None."""

    def __init__(self, cache_dir: Path | None = None, offline: bool = False) -> None:
        self._cache_dir = cache_dir
        self._offline = offline
        # A connection belongs to the loop that opened it.
        self._transports: dict[asyncio.AbstractEventLoop, Transport] = {}
        self._loading = Memo()

    def until(self, deadline: float) -> Http:
        """Return the client for one search, which ends at this `time.monotonic()` moment."""
        return _SearchHttp(self._transport, deadline, self._offline)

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
                    module = await self._loading.once(
                        loop,
                        lambda: run_blocking(importlib.import_module, "capscout.http.transport"),
                    )
            except TimeoutError:
                raise HttpFailure(
                    "the deadline came before any request could be sent", kind=ErrorKind.TIMEOUT
                ) from None
            if loop not in self._transports:
                self._transports[loop] = module.Transport(self._cache_dir)
        return self._transports[loop]


class _SearchHttp:
    """The `Http` of one search. Its requests share a deadline and memoised results."""

    def __init__(
        self, transport: Callable[[float], Awaitable["Transport"]], deadline: float, offline: bool
    ) -> None:
        self.deadline = deadline
        self.offline = offline
        self._transport = transport
        self._memo = Memo()
        self._shared: dict[Callable[[], Any], Any] = {}

    async def get(self, url: str, **options: Unpack[Options]) -> Response:
        transport = await self._transport(self.deadline)
        return await transport.send(url, None, options, self.deadline)

    async def post(self, url: str, *, json: object, **options: Unpack[Options]) -> Response:
        from json import dumps

        transport = await self._transport(self.deadline)
        return await transport.send(url, dumps(json).encode(), options, self.deadline)

    async def get_cached(
        self, url: str, *, max_age: float = FRESH_SECONDS, **options: Unpack[Options]
    ) -> Response:
        cache = (await self._transport(self.deadline)).cache
        return await self.once(
            cache.key_of(url, options), lambda: cache.get(url, options, max_age, self.deadline)
        )

    async def once(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        return await self._memo.once(key, work)

    def shared(self, make: Callable[[], T]) -> T:
        if make not in self._shared:
            self._shared[make] = make()
        instance: T = self._shared[make]
        return instance

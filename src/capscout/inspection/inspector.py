"""The inspector that a search uses. The scanner is imported only at the first inspection."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Fetched, Fetcher, Inspection, RunsHere
from capscout.core.source import Source
from capscout.files.threads import run_blocking
from capscout.inspection.runs_here import Machine
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.inspection.reading import Reading


class FileInspector:
    """Fetches a candidate's files at a pin and scans them, within the deadline of `http`."""

    def __init__(
        self,
        settings: Settings,
        http: Http,
        *,
        harness: str | None,
        now: datetime,
        own_fetchers: Callable[[], Sequence[Fetcher]],
        fetchers: Iterable[Fetcher] = (),
        rules: Iterable[Any] = (),
        reviews: Callable[[str], Awaitable[list[str]]] | None = None,
    ) -> None:
        self.settings = settings
        self.harness = harness
        self._http = http
        self._now = now
        self._own_fetchers = own_fetchers
        self._fetchers = tuple(fetchers)
        self.rules = tuple(rules)
        self._reviews = reviews
        self._machine = Machine(settings.env, harness)

    def runs_here(self, candidate: Candidate) -> RunsHere:
        return self._machine.runs(candidate)

    async def inspect(self, candidate: Candidate, source: Source | None) -> Inspection:
        try:
            return (await self.read(candidate, source)).inspection
        except SourceFailure as failure:
            from capscout.inspection.blocked import blocked

            return await blocked(
                candidate, failure, self.settings, self._http, self._reviews, self._now
            )

    async def read(self, candidate: Candidate, source: Source | None = None) -> "Reading":
        """Return the inspection with its files. Raises SourceFailure if they cannot be had."""
        try:
            async with asyncio.timeout(self._http.deadline - time.monotonic()):
                return await self._read(candidate, source)
        except SourceFailure:
            raise
        except TimeoutError:
            raise SourceFailure("its files were not read in time", kind=ErrorKind.TIMEOUT) from None
        except Exception as error:  # a plugin's fetcher or rule can fail in any way
            raise SourceFailure(str(error) or type(error).__name__) from error

    async def _read(self, candidate: Candidate, source: Source | None) -> "Reading":
        from capscout.inspection.fetching import fetch
        from capscout.inspection.reading import read_hosted

        fetched = await fetch(candidate, source, self._fetchers, self._own_fetchers, self._http)
        if fetched is None:
            return read_hosted(candidate, self.harness, self._now)
        return await self.examine(candidate, fetched)

    async def examine(self, candidate: Candidate, fetched: Fetched) -> "Reading":
        """Scan files that have already been fetched."""
        from capscout.inspection.advisories import check_candidate
        from capscout.inspection.reading import read_files

        advisories = await check_candidate(candidate, fetched, self.settings, self._http)
        return await run_blocking(
            read_files,
            candidate,
            fetched,
            self.rules,
            self.harness,
            self._now,
            self.settings,
            advisories,
        )

"""The entry point for inspecting a candidate: fetch its files at a pin, and scan them.

Every search creates an inspector, but most never use it. So the fetchers and the scanner are
imported at the first inspection.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, FormatError, SourceFailure
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Fetcher, Inspection
from capscout.core.source import Source
from capscout.inspection.runs_here import Machine
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.inspection.results import InspectedFiles


class FileInspector:
    """Inspects candidates for one search or command, within the deadline of `http`.

    `fetchers` and `rules` come from plugins, and `own_fetchers` loads capscout's own fetchers.
    `reviews` searches the web for what people say about a name.
    """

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
        self.http = http
        self.harness = harness
        self.now = now
        self.own_fetchers = own_fetchers
        self.fetchers = tuple(fetchers)
        self.rules = tuple(rules)
        self.reviews = reviews
        self.runs_here = Machine(settings.env, harness).runs

    async def inspect(self, candidate: Candidate, source: Source | None) -> Inspection:
        """Return the inspection, which is marked as blocked if the files cannot be fetched."""
        from capscout.inspection.results import inspect_blocked

        try:
            return (await self.read(candidate, source)).inspection
        except SourceFailure as failure:
            return await inspect_blocked(candidate, failure, self)

    async def read(self, candidate: Candidate, source: Source | None = None) -> "InspectedFiles":
        """Return the inspection with its files. Raises SourceFailure if they cannot be fetched."""
        from capscout.inspection.fetch import fetch
        from capscout.inspection.results import inspect_files, inspect_hosted

        try:
            async with asyncio.timeout(self.http.deadline - time.monotonic()):
                fetched = await fetch(candidate, source, self)
                if fetched is None:
                    return inspect_hosted(candidate, self)
                return await inspect_files(candidate, fetched, self)
        except SourceFailure:
            raise
        except FormatError as error:
            raise SourceFailure(str(error), kind=ErrorKind.INVALID) from None
        except TimeoutError:
            raise SourceFailure("its files were not read in time", kind=ErrorKind.TIMEOUT) from None
        except Exception as error:  # A plugin's fetcher or rule can fail in any way.
            raise SourceFailure(str(error) or type(error).__name__) from error

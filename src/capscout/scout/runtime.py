"""The objects that a Scout keeps between searches: plugins, HTTP clients and matchers.

It also assembles them into what the core needs for one search. This is not public API.
"""

import asyncio
import os
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from capscout.core.candidate import Candidate, Kind
from capscout.core.discover import Dependencies
from capscout.core.errors import SourceError, UsageError
from capscout.core.protocols.http import Http
from capscout.core.protocols.optional import (
    SupportsClose,
    SupportsList,
    SupportsReviews,
    SupportsStatus,
    supports,
)
from capscout.core.relevance.fit import Matcher
from capscout.core.report import Status
from capscout.core.search.answers import ask
from capscout.core.search.assessment import SourceAnswer
from capscout.core.search.merge import merge
from capscout.core.search.request import Request
from capscout.core.source import STAGE_ORDER, Query, Source, SourceResult, Stage
from capscout.core.values.text import listed
from capscout.files import threads
from capscout.files.threads import run_blocking
from capscout.harnesses.table import harness_in_use
from capscout.http import HttpClient
from capscout.index import Listing
from capscout.index.matchers import load_matcher
from capscout.inspection.inspector import FileInspector
from capscout.scout.context import ContextReader, UserContext
from capscout.scout.registry import PluginRegistry
from capscout.settings import Settings

CLOSING_SECONDS = 2.0
_LISTING_SECONDS = 120
# Sources get this share of the deadline, so that they can still return what they have.
_SOURCES_SHARE = 0.98


class SourceState(NamedTuple):
    name: str
    stage: Stage | None
    tier: int | None
    state: str  # ready, skipped, off, offline or failed
    note: str | None


class Runtime:
    def __init__(self, settings: Settings, plugins: Sequence[object] | None) -> None:
        self.settings = settings
        self.context = ContextReader(settings)
        self._plugins = plugins
        self._clients: dict[bool, HttpClient] = {}  # by whether they are offline
        self._matchers: dict[str, Matcher] = {"lexical": load_matcher("lexical", settings)}
        self._registry: PluginRegistry | None = None
        self._lock = threading.Lock()

    async def aclose(self, seconds: float = CLOSING_SECONDS) -> None:
        registry, self._registry = self._registry, None
        owned = [*(registry.sources if registry else ()), *self._clients.values()]
        closable = [each for each in owned if supports(each, SupportsClose)]
        if closing := [asyncio.create_task(_close(each)) for each in closable]:
            _, late = await asyncio.wait(closing, timeout=seconds)
            for task in late:
                task.cancel()

    async def registry(self) -> PluginRegistry:
        def load() -> PluginRegistry:
            with self._lock:
                self._registry = self._registry or PluginRegistry(self.settings, self._plugins)
                return self._registry

        return self._registry or await run_blocking(load)

    async def matcher(self, named: str | None) -> Matcher:
        name = str(named or self.settings.matcher).strip().lower()
        if name not in self._matchers:
            # The thread stores it, so that a search that times out does not lose it.
            await run_blocking(
                lambda: self._matchers.setdefault(name, load_matcher(name, self.settings))
            )
        return self._matchers[name]

    def harness(self, named: str | None = None) -> str | None:
        return harness_in_use(self.settings, named)

    def http(self, deadline: float, offline: bool = False) -> Http:
        offline = offline or self.settings.network_forbidden
        if offline not in self._clients:
            self._clients[offline] = HttpClient(self.settings.cache_dir, offline)
        return self._clients[offline].until(deadline)

    async def dependencies(
        self,
        request: Request,
        context: UserContext,
        *,
        sources: Iterable[Source | str] | None,
        matcher: Matcher,
        started: float,
    ) -> Dependencies:
        """Assemble what one search needs. `started` is a `time.monotonic()` value."""
        registry = await self.registry()
        chosen, errors = registry.choose(sources, request.harness)
        http = self.http(started + request.deadline * _SOURCES_SHARE, request.offline)
        return Dependencies(
            sources=chosen,
            matcher=matcher,
            http=http,
            inspector=self._inspector(registry, http, request.harness, request.now, chosen),
            ends_at=started + request.deadline,
            workers=threads,
            shortlist=_shortlist,
            refusal_of=context.refusal,
            preferences=context.preferences,
            setup_errors=[*errors, *context.errors],
        )

    async def inspector(self, harness: str | None, seconds: float) -> FileInspector:
        """Return an inspector for use outside a search, whose requests end after `seconds`."""
        http, harness = self.http(time.monotonic() + seconds), self.harness(harness)
        return self._inspector(await self.registry(), http, harness, datetime.now(UTC))

    def _inspector(
        self,
        registry: PluginRegistry,
        http: Http,
        harness: str | None,
        now: datetime,
        sources: Sequence[Source] = (),
    ) -> FileInspector:
        web = next((source for source in sources if supports(source, SupportsReviews)), None)
        return FileInspector(
            self.settings,
            http,
            harness=harness,
            now=now,
            own_fetchers=registry.own_fetchers,
            fetchers=registry.fetchers,
            rules=registry.rules,
            reviews=(lambda name: web.reviews(name, http)) if web else None,
        )

    async def installed(self, names: Iterable[Source | str] | None = None) -> SourceResult:
        """Return every candidate of the local sources, or of the named ones, merged and sorted."""
        sources, errors = (await self.registry()).choose(names, self.harness())
        answers = await asyncio.gather(
            *(
                _call(source, source.list_all)
                for source in sources
                if supports(source, SupportsList) and (names or Stage(source.stage) is Stage.LOCAL)
            )
        )
        hits = merge(hit for answer in answers for hit in answer.hits)
        candidates = [hit.with_source_details() for hit in hits]
        candidates.sort(key=lambda candidate: (candidate.kind, candidate.name, candidate.id))
        errors = [*errors, *(error for answer in answers for error in answer.errors)]
        return SourceResult(candidates, errors=errors)

    async def installed_at(self, name: str) -> Path | None:
        """Return the path of the installed candidate with this name, unless a file has the name."""
        if os.path.lexists(self.settings.cwd / name):
            return None
        named = [each for each in (await self.installed()).candidates if each.name == name]
        distinct = {(c.kind, c.description, c.body): c for c in named if c.kind is not Kind.MCP}
        if len(distinct) > 1:
            paths = listed(str(candidate.path) for candidate in named)
            raise UsageError(f"{name} is at {paths}; name one by its path")
        if named and not distinct:
            raise UsageError(f"{name} is an MCP server's entry; `capscout audit` reads those")
        return next((Path(each.path) for each in distinct.values() if each.path), None)

    async def source_states(self) -> tuple[list[SourceState], list[SourceError]]:
        """Return how each source is set up, and the plugins' errors. This makes no request."""
        registry = await self.registry()

        async def state_of(source: Source) -> tuple[str, str | None]:
            if reason := registry.why_off(source, self.harness()):
                return "off", reason
            answer = SourceAnswer(source, Status.OK)
            if supports(source, SupportsStatus):
                answer = await _call(source, source.status)
            if answer.status is Status.SKIPPED:
                return "skipped", answer.result.skipped
            if answer.status is not Status.OK:
                return "failed", answer.errors[0].error
            is_offline = Stage(source.stage) is Stage.REMOTE and self.settings.network_forbidden
            return "offline" if is_offline else "ready", answer.result.note

        sources = sorted(registry.sources, key=lambda s: (STAGE_ORDER[Stage(s.stage)], s.name))
        found = await asyncio.gather(*map(state_of, sources))
        states = [
            SourceState(source.name, Stage(source.stage), source.tier, state, note)
            for source, (state, note) in zip(sources, found, strict=True)
        ]
        states += [SourceState(e.source, None, None, "failed", e.error) for e in registry.errors]
        return states, registry.errors


async def _call(source: Source, method: Callable[[], Awaitable[object]]) -> SourceAnswer:
    return await ask(source, lambda: asyncio.wait_for(method(), _LISTING_SECONDS), threads)


async def _shortlist(candidates: Sequence[Candidate], query: Query) -> Sequence[Candidate]:
    return await Listing(candidates).shortlist(query)


async def _close(owned: SupportsClose) -> None:
    with suppress(Exception):
        await owned.aclose()

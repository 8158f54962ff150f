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

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.discover import Dependencies
from capscout.core.errors import ErrorKind, SourceError, UsageError
from capscout.core.preferences import Outcome, Preferences
from capscout.core.protocols.http import Http
from capscout.core.protocols.optional import (
    SupportsClose,
    SupportsList,
    SupportsReviews,
    SupportsStatus,
    supports,
)
from capscout.core.refusal import refusal_of
from capscout.core.relevance.fit import Matcher
from capscout.core.relevance.matcher import LexicalMatcher
from capscout.core.report import Status
from capscout.core.search.answers import SourceAnswer, ask
from capscout.core.search.merge import Hit, merge
from capscout.core.search.request import Request
from capscout.core.source import STAGE_ORDER, Query, Source, SourceResult, Stage
from capscout.core.values.text import listed
from capscout.files import threads
from capscout.files.row_file import StoreError
from capscout.files.threads import run_blocking
from capscout.harnesses.table import harness_in_use
from capscout.http import HttpClient
from capscout.index import Listing
from capscout.inspection.gate import Gate
from capscout.inspection.inspector import FileInspector
from capscout.scout.history import OutcomeFile
from capscout.scout.registry import PluginRegistry
from capscout.scout.stack.reading import Project, read_project
from capscout.scout.usage import recent_use_counts
from capscout.settings import Settings

CLOSING_SECONDS = 2.0
_LISTING_SECONDS = 120
# Sources get this share of the deadline, so that they can still return what they have.
_SOURCES_SHARE = 0.98


class UserContext(NamedTuple):
    """What the user's stored records and project say, as read at the start of one search."""

    gate: Gate | None
    preferences: Preferences
    errors: Sequence[SourceError]


class SourceState(NamedTuple):
    name: str
    stage: Stage | None
    tier: int | None
    state: str  # ready, skipped, off, offline or failed
    note: str | None


class Runtime:
    def __init__(self, settings: Settings, plugins: Sequence[object] | None) -> None:
        self.settings = settings
        self.reads_records = True  # hearings, rejections, outcomes and uses in the data folder
        self._outcomes = OutcomeFile(settings)
        self._plugins = plugins
        self._clients: dict[bool, HttpClient] = {}  # by whether they are offline
        self._matchers: dict[str, Matcher] = {"lexical": LexicalMatcher()}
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
        if name == "semantic" and name not in self._matchers:
            from capscout.index.semantic import semantic_matcher

            # The thread stores it, so that a search that times out does not lose it.
            await run_blocking(
                lambda: self._matchers.setdefault(name, semantic_matcher(self.settings))
            )
        if name not in self._matchers:
            raise UsageError(f"unknown matcher {name!r}; choose from lexical, semantic")
        return self._matchers[name]

    def harness(self, named: str | None = None) -> str | None:
        return harness_in_use(self.settings, named)

    def http(self, deadline: float, offline: bool = False) -> Http:
        offline = offline or self.settings.network_forbidden
        if offline not in self._clients:
            self._clients[offline] = HttpClient(self.settings.cache_dir, offline)
        return self._clients[offline].until(deadline)

    def read_context(
        self, project: bool | str | os.PathLike[str], outcomes: Iterable[Outcome] | None = None
    ) -> UserContext:
        """Read the policy, the project's stack, and the recorded uses and outcomes. This blocks."""
        in_project = self.settings
        if not isinstance(project, bool):
            in_project = evolve(in_project, cwd=in_project.cwd / os.path.expanduser(project))
            if not in_project.cwd.is_dir():
                raise UsageError(f"the project {in_project.cwd} is not a folder")
        found = read_project(in_project) if project else Project({})
        gate, uses, errors = None, {}, found.errors
        if self.reads_records:
            gate = Gate(self.settings)
            try:
                uses = recent_use_counts(self.settings)
            except StoreError as error:
                errors.append(SourceError(source="usage", kind=ErrorKind.FILE, error=str(error)))
            if outcomes is None:
                outcomes, unreadable = self._outcomes.current()
                errors += unreadable
        preferences = Preferences(found.stack, found.packages, uses, tuple(outcomes or ()))
        return UserContext(gate, preferences, errors)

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
            refusal_of=context.gate.refusal if context.gate else refusal_of,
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
        hits = merge(
            hit for each in answers for hit in Hit.from_source(each.source, each.result.candidates)
        )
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

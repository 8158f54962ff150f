"""What a Scout is made of. capscout's own fronts get these through `parts_of`."""

import asyncio
import os
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.discover import Means
from capscout.core.errors import ErrorKind, SourceError, UsageError
from capscout.core.preferences import Preferences
from capscout.core.protocols.abilities import Closes, Lists, Reviews, can
from capscout.core.protocols.http import Http
from capscout.core.refusal import refusal_of
from capscout.core.relevance.fit import Matcher
from capscout.core.relevance.matcher import LexicalMatcher
from capscout.core.search.answers import SourceAnswer, ask
from capscout.core.search.merge import Found, merge
from capscout.core.search.outcomes import Outcome
from capscout.core.search.request import Request
from capscout.core.source import Query, Source, SourceResult, Stage
from capscout.core.values.text import listed
from capscout.files import threads
from capscout.files.row_file import StoreError
from capscout.files.threads import run_blocking
from capscout.harnesses.known import harness_in_use
from capscout.http import HttpClient
from capscout.index import Listing
from capscout.inspection.gate import Gate
from capscout.inspection.inspector import FileInspector
from capscout.scout.history.outcomes import OutcomeFile
from capscout.scout.roster import Roster
from capscout.scout.stack.reading import Project, read_project
from capscout.scout.usage import recent_use_counts
from capscout.settings import Settings

CLOSING_SECONDS = 2.0
_PATIENCE_SECONDS = 120
# Sources are told of a deadline this much earlier, to hand in what they have.
_HAND_IN_SHARE = 0.02


class Parts:
    def __init__(self, settings: Settings, plugins: Sequence[object] | None) -> None:
        self.settings = settings
        self.outcomes = OutcomeFile(settings)
        self.reads_records = True  # hearings, rejections, outcomes and uses in the data folder
        self._plugins = plugins
        self._clients: dict[bool, HttpClient] = {}
        self._matchers: dict[str, Matcher] = {"lexical": LexicalMatcher()}
        self._loaded: Roster | None = None
        self._lock = threading.Lock()

    async def aclose(self, seconds: float = CLOSING_SECONDS) -> None:
        roster, self._loaded = self._loaded, None
        owned = [*(roster.sources if roster else ()), *self._clients.values()]
        closing = [asyncio.create_task(_close(each)) for each in owned if can(each, Closes)]
        if closing:
            _, late = await asyncio.wait(closing, timeout=seconds)
            for task in late:
                task.cancel()

    async def gate(self) -> Gate | None:
        return await run_blocking(Gate, self.settings) if self.reads_records else None

    async def means(
        self,
        request: Request,
        started: float,
        sources: Iterable[Source | str] | None,
        matcher: Matcher,
        gate: Gate | None,
        outcomes: Iterable[Outcome] | None = None,
    ) -> Means:
        """Gather what a search needs. `started` is a `time.monotonic()` moment."""
        roster = await self.roster()
        chosen, errors = roster.choose(sources, request.harness)
        if outcomes is None and self.reads_records:
            outcomes, unreadable = await self.outcomes.current()
            errors = [*errors, *unreadable]
        http = self.http(started + request.deadline * (1 - _HAND_IN_SHARE), request.offline)
        return Means(
            sources=chosen,
            matcher=matcher,
            http=http,
            inspector=self.inspector_for(roster, http, request.harness, request.now, chosen),
            ends_at=started + request.deadline,
            workers=threads,
            shortlist=_shortlist,
            refuse=gate.refusal if gate else refusal_of,
            outcomes=tuple(outcomes or ()),
            setup_errors=errors,
        )

    def preferences(
        self, project: bool | str | os.PathLike[str]
    ) -> tuple[Preferences, list[SourceError]]:
        """Read the project's stack and the counts of uses, and say what could not be read."""
        settings = self.settings
        if not isinstance(project, bool):
            settings = evolve(settings, cwd=settings.cwd / os.path.expanduser(project))
            if not settings.cwd.is_dir():
                raise UsageError(f"the project {settings.cwd} is not a folder")
        read = read_project(settings) if project else Project({})
        try:
            uses = recent_use_counts(self.settings) if self.reads_records else {}
        except StoreError as error:
            unusable = SourceError(source="usage", kind=ErrorKind.FILE, error=str(error))
            return Preferences(read.stack, read.packages), [*read.errors, unusable]
        return Preferences(read.stack, read.packages, uses), read.errors

    async def inspector(self, harness: str | None, deadline: float) -> FileInspector:
        """One that has this many seconds."""
        http = self.http(time.monotonic() + deadline)
        return self.inspector_for(
            await self.roster(), http, self.harness(harness), datetime.now(UTC)
        )

    def inspector_for(
        self,
        roster: Roster,
        http: Http,
        harness: str | None,
        now: datetime,
        asked: Sequence[Source] = (),
    ) -> FileInspector:
        web = next((source for source in asked if can(source, Reviews)), None)
        return FileInspector(
            self.settings,
            http,
            harness=harness,
            now=now,
            own_fetchers=roster.own_fetchers,
            fetchers=roster.fetchers,
            rules=roster.rules,
            reviews=(lambda name: web.reviews(name, http)) if web else None,
        )

    async def installed(self, names: Iterable[Source | str] | None = None) -> SourceResult:
        """All that the local sources hold, or those named, merged and in a stable order."""
        sources, errors = (await self.roster()).choose(names, self.harness())
        answers = await asyncio.gather(
            *(
                ask_patiently(source, source.list_all)
                for source in sources
                if can(source, Lists) and (names or Stage(source.stage) is Stage.LOCAL)
            )
        )
        finds = merge(f for a in answers for f in Found.by(a.source, a.result.candidates))
        candidates = sorted((f.stamped() for f in finds), key=lambda c: (c.kind, c.name, c.id))
        return SourceResult(candidates, errors=[*errors, *(e for a in answers for e in a.errors)])

    async def installed_at(self, name: str) -> Path | None:
        """Of the thing with this name; None if there is none, or if a file here has the name."""
        if os.path.lexists(self.settings.cwd / name):
            return None
        named = [each for each in (await self.installed()).candidates if each.name == name]
        copies = {(c.kind, c.description, c.body): c for c in named if c.kind is not Kind.MCP}
        if len(copies) > 1:
            raise UsageError(
                f"{name} is at {listed(str(c.path) for c in named)}; name one by its path"
            )
        if named and not copies:
            raise UsageError(f"{name} is an MCP server's entry; `capscout audit` reads those")
        return next((Path(each.path) for each in copies.values() if each.path), None)

    def harness(self, named: str | None = None) -> str | None:
        return harness_in_use(self.settings, named)

    def http(self, deadline: float, offline: bool = False) -> Http:
        offline = offline or self.settings.network_forbidden
        if offline not in self._clients:
            self._clients[offline] = HttpClient(self.settings.cache_dir, offline)
        return self._clients[offline].until(deadline)

    async def roster(self) -> Roster:
        def load() -> Roster:
            with self._lock:
                self._loaded = self._loaded or Roster(self.settings, self._plugins)
                return self._loaded

        return self._loaded or await run_blocking(load)

    async def matcher(self, named: str | None) -> Matcher:
        name = str(named or self.settings.matcher).strip().lower()
        if name == "semantic" and name not in self._matchers:
            from capscout.index.semantic import semantic_matcher

            # Kept by the thread, so that a search that gives up does not lose it.
            await run_blocking(
                lambda: self._matchers.setdefault(name, semantic_matcher(self.settings))
            )
        if name not in self._matchers:
            raise UsageError(f"unknown matcher {name!r}; choose from lexical, semantic")
        return self._matchers[name]


async def ask_patiently(source: Source, method: Callable[[], Awaitable[object]]) -> SourceAnswer:
    return await ask(source, lambda: asyncio.wait_for(method(), _PATIENCE_SECONDS), threads)


async def _shortlist(candidates: Sequence[Candidate], query: Query) -> Sequence[Candidate]:
    return await Listing(candidates).shortlist(query)


async def _close(owned: Closes) -> None:
    with suppress(Exception):
        await owned.aclose()

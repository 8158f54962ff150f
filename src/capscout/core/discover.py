"""Runs one search: the sources on this machine first, then remote services, then the web.

Each of those three groups is a wave, whose sources are queried concurrently. After each wave the
candidates are ranked again, and the best remote ones are inspected (fetched and scanned for risks).
The search ends at an exact match or at its deadline.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Coroutine, Sequence
from typing import Any, NamedTuple, TypeVar

from attrs import evolve

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, SourceError, UsageError
from capscout.core.preferences import Preferences
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Inspection, Inspector
from capscout.core.protocols.optional import (
    DeclaresKinds,
    SupportsLookup,
    SupportsOfflineSearch,
    declared,
    supports,
)
from capscout.core.relevance.fit import Matcher
from capscout.core.report import Report, Status
from capscout.core.search.answers import Workers, ask, error_for, failed
from capscout.core.search.assessment import Ranking, SourceAnswer
from capscout.core.search.conclusion import conclude
from capscout.core.search.decision import ends_search, is_exact, next_to_inspect
from capscout.core.search.fits import FitCache
from capscout.core.search.merge import Hit
from capscout.core.search.ranking import Ranker, RefusalCheck, query_for
from capscout.core.search.request import Request
from capscout.core.source import Query, Source, SourceResult, Stage

T = TypeVar("T")

_MAX_ANSWER_SIZE = 300  # an answer with more candidates is reduced to a shortlist first
_WEB_TIER = 4
# Extra time after the deadline: for the last ranking, and then for cancelled tasks to stop.
_RANKING_GRACE_SECONDS = 0.1
_STOPPING_GRACE_SECONDS = 0.04


class Dependencies(NamedTuple):
    """Everything that a search needs from outside the core."""

    sources: Sequence[Source]
    matcher: Matcher
    http: Http
    inspector: Inspector
    ends_at: float  # a `time.monotonic()` value
    workers: Workers
    shortlist: Callable[[Sequence[Candidate], Query], Awaitable[Sequence[Candidate]]]
    refusal_of: RefusalCheck
    preferences: Preferences
    setup_errors: Sequence[SourceError]


async def discover(request: Request, dependencies: Dependencies) -> Report:
    """Run a search and return its report. A source's failure goes in the report."""
    search = _Search(request, dependencies)
    try:
        return await search.run()
    finally:
        await _cancel(search.tasks)


def timed_out(request: Request, doing: str) -> Report:
    """Return the report of a search whose time ran out before it could ask a source."""
    cause = f"{doing} took the whole deadline of {request.deadline:g} s"
    error = SourceError(source="start-up", kind=ErrorKind.TIMEOUT, error=cause)
    return conclude(request, Ranking(), [], [error])


class _Search:
    """The state of one search. Sources need not be hashable, so their `id()` is the key."""

    def __init__(self, request: Request, dependencies: Dependencies) -> None:
        self.request = request
        self.dependencies = dependencies
        self.workers = dependencies.workers
        self.sources = sorted(dependencies.sources, key=lambda source: source.name)
        http = dependencies.http
        self.query = query_for(request, dependencies.matcher, http, http.deadline)
        self.ranker = Ranker(
            request=request,
            fit_cache=FitCache(self.query, self.workers.checkpoint),
            runs_here=dependencies.inspector.runs_here,
            refusal_of=dependencies.refusal_of,
            preferences=dependencies.preferences,
        )
        self.tasks: list[asyncio.Task[Any]] = []
        self.pending: dict[int, asyncio.Task[SourceAnswer]] = {}
        self.answers: dict[int, SourceAnswer] = {}
        self.lookups: list[SourceAnswer] = []
        self.ranking = Ranking(steps=dict.fromkeys(self.query.steps, ()))

    async def run(self) -> Report:
        useful = [source for source in self.sources if self._may_have_a_wanted_kind(source)]
        remote = [source for source in useful if _is_remote(source)]
        await self._run_wave([source for source in useful if not _is_remote(source)])
        if self.request.exhaustive or not ends_search(self.ranking):
            await self._run_wave([source for source in remote if source.tier != _WEB_TIER])
            if self.request.exhaustive or not is_exact(self.ranking):
                await self._run_wave([source for source in remote if source.tier == _WEB_TIER])
        while self.pending and (seconds := self._time_left()) > 0:
            await asyncio.wait(
                self.pending.values(), timeout=seconds, return_when=asyncio.FIRST_COMPLETED
            )
            await self._collect_answers()
        answers = [self._final_answer(source) for source in self.sources]
        reported = [error for answer in answers for error in answer.errors]
        lookup_errors = dict.fromkeys(error for lookup in self.lookups for error in lookup.errors)
        errors = [*self.dependencies.setup_errors, *(e for e in lookup_errors if e not in reported)]
        return conclude(self.request, self.ranking, answers, errors)

    def _may_have_a_wanted_kind(self, source: Source) -> bool:
        wanted = self.request.filter.kinds
        if not wanted or not supports(source, DeclaresKinds):
            return True
        try:
            return not wanted.isdisjoint(declared(source, "offers"))
        except UsageError as error:
            self.answers[id(source)] = failed(source, error_for(error))
            return False

    def _time_left(self) -> float:
        return self.dependencies.ends_at - time.monotonic()

    def _grace_left(self) -> float:
        return self._time_left() + _RANKING_GRACE_SECONDS

    def _start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self.tasks.append(task)
        return task

    async def _run_wave(self, sources: Sequence[Source]) -> None:
        """Query the sources concurrently, and wait for up to half of the remaining time.

        A source that takes longer keeps running, and its answer is collected later.
        """
        started = {}
        for source in sources:
            if self._is_unreachable(source) and not supports(source, SupportsOfflineSearch):
                self.answers[id(source)] = SourceAnswer(source, Status.OFFLINE)
            else:
                started[id(source)] = self._start(self._ask(source))
        if started:
            self.pending |= started
            await asyncio.wait(started.values(), timeout=self._time_left() / 2)
            await self._collect_answers()

    def _is_unreachable(self, source: Source) -> bool:
        return self.request.offline and _is_remote(source)

    async def _ask(self, source: Source) -> SourceAnswer:
        answer = await ask(source, lambda: self._search(source), self.workers)
        if answer.result.skipped == Status.OFFLINE:
            return SourceAnswer(source, Status.OFFLINE)
        if len(answer.result.candidates) <= max(_MAX_ANSWER_SIZE, 3 * self.query.limit):
            return answer
        shortlist = await self.dependencies.shortlist(answer.result.candidates, self.query)
        return answer._replace(result=evolve(answer.result, candidates=shortlist))

    async def _search(self, source: Source) -> object:
        if self._is_unreachable(source) and supports(source, SupportsOfflineSearch):
            return await source.search_offline(self.query) or SourceResult(skipped=Status.OFFLINE)
        return await source.search(self.query)

    async def _collect_answers(self) -> None:
        """Collect finished answers, rank again, and inspect the new top candidates."""
        with_candidates = []
        for source in self.sources:
            task = self.pending.get(id(source))
            if task and task.done():
                del self.pending[id(source)]
                answer = self.answers[id(source)] = _answer_from(task, source)
                if answer.result.candidates:
                    with_candidates.append(answer)
        if not with_candidates:
            return
        await self._look_up_in_catalogues(with_candidates)
        if await self._rank():
            await self._inspect_top_candidates()
        else:
            late = SourceError(kind=ErrorKind.TIMEOUT, error="answered too late to be judged")
            self.answers |= {id(each.source): failed(each.source, late) for each in with_candidates}

    async def _look_up_in_catalogues(self, answers: Sequence[SourceAnswer]) -> None:
        """Look up remote candidates by id in each catalogue (a store of earlier reviews).

        A catalogue's keyword search may have missed its review of one of them.
        """
        remote = (answer for answer in answers if _is_remote(answer.source))
        ids = sorted({candidate.id for answer in remote for candidate in answer.result.candidates})
        for source in self.sources if ids else ():
            if Stage(source.stage) is Stage.CATALOGUE and supports(source, SupportsLookup):
                task = self._start(self._look_up(source, ids))
                await asyncio.wait([task], timeout=max(self._time_left(), self._grace_left() / 2))
                self.lookups.append(_answer_from(task, source))

    async def _look_up(self, source: SupportsLookup, ids: Sequence[str]) -> SourceAnswer:
        return await ask(source, lambda: source.lookup(ids, self.request.harness), self.workers)

    async def _rank(self) -> bool:
        """Rank all hits. On a timeout, keep the previous ranking and return False."""
        answers = [*self.answers.values(), *self.lookups]
        task = self._start(self.workers.run_blocking(self.ranker.rank, answers))
        await asyncio.wait([task], timeout=self._grace_left())
        if task.done():
            self.ranking = task.result()
        return task.done()

    async def _inspect_top_candidates(self) -> None:
        inspect = self.dependencies.inspector.inspect
        while self._time_left() > 0 and (batch := next_to_inspect(self.ranking, self.request)):
            tasks = [self._start(inspect(hit.with_source_details(), hit.source)) for hit in batch]
            await asyncio.wait(tasks, timeout=self._time_left())
            for hit, task in zip(batch, tasks, strict=True):
                error = _error_of(task)
                self.ranker.add_inspection(
                    hit, _blocked_inspection(hit, error) if error else task.result()
                )
                task.cancel()
            await self._rank()

    def _final_answer(self, source: Source) -> SourceAnswer:
        if id(source) in self.pending:
            error = f"no answer within the deadline of {self.request.deadline:g} s"
            return failed(source, SourceError(kind=ErrorKind.TIMEOUT, error=error))
        return self.answers.get(id(source)) or SourceAnswer(source, Status.NOT_NEEDED)


def _is_remote(source: Source) -> bool:
    return Stage(source.stage) is Stage.REMOTE


def _answer_from(task: asyncio.Task[SourceAnswer], source: Source) -> SourceAnswer:
    error = _error_of(task)
    return failed(source, error) if error else task.result()


def _error_of(task: asyncio.Task[Any]) -> SourceError | None:
    if not task.done():
        return SourceError(kind=ErrorKind.TIMEOUT, error="the deadline passed")
    if task.cancelled():
        return SourceError(kind=ErrorKind.ERROR, error="cancelled itself")
    error = task.exception()
    return error_for(error) if error else None


def _blocked_inspection(hit: Hit, error: SourceError) -> Inspection:
    note = f"inspection blocked: {error.error}"
    return Inspection(
        candidate=hit.with_source_details(), blocked=True, outage=error, notes=(note,)
    )


async def _cancel(tasks: Collection[asyncio.Task[Any]]) -> None:
    # A task may catch the first cancellation and wait again, so cancel it twice.
    for _ in range(2):
        if running := [task for task in tasks if task.cancel()]:
            await asyncio.wait(running, timeout=_STOPPING_GRACE_SECONDS / 2)

"""The way of a task: near sources, then outside ones, then the web, reading the best on the way."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Any

from attrs import evolve, field, frozen

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, SourceError, UsageError
from capscout.core.preferences import Preferences
from capscout.core.protocols.abilities import LooksUp, OffersKinds, SearchesOffline, can, declared
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Inspection, Inspector
from capscout.core.protocols.workers import Workers
from capscout.core.refusal import refusal_of
from capscout.core.relevance.fit import Matcher
from capscout.core.relevance.steps import steps_of
from capscout.core.report import Report, Status
from capscout.core.search.answers import SourceAnswer, ask, error_for, failed
from capscout.core.search.conclusion import conclude
from capscout.core.search.decision import ends_search, is_exact, next_to_inspect
from capscout.core.search.judging import Judge
from capscout.core.search.merge import Found
from capscout.core.search.outcomes import Outcome
from capscout.core.search.ranking import Key, Ranking, Reading, Refuse, key_of, rank
from capscout.core.search.request import Request
from capscout.core.source import Query, Source, SourceResult, Stage

SHORTLIST = 30
_MOST_JUDGED = 300  # a longer answer is cut to a shortlist first
_WEB_TIER = 4
# Past the deadline: first for ranking what has come in, then for cancelled work to end.
_RANKING_GRACE_SECONDS = 0.1
_STOPPING_GRACE_SECONDS = 0.04


@frozen(kw_only=True)
class Means:
    """All that a search needs from outside the core."""

    sources: Sequence[Source]
    matcher: Matcher
    http: Http
    inspector: Inspector
    ends_at: float  # a `time.monotonic()` moment
    workers: Workers
    shortlist: Callable[[Sequence[Candidate], Query], Awaitable[Sequence[Candidate]]]
    refuse: Refuse = refusal_of
    outcomes: Sequence[Outcome] = ()
    preferences: Preferences = field(factory=Preferences)
    setup_errors: Sequence[SourceError] = ()


async def discover(request: Request, means: Means) -> Report:
    search = _Search(request, means)
    try:
        return await search.run()
    finally:
        await _stop(search.tasks)


def timed_out(request: Request, doing: str) -> Report:
    """The report of a search whose time was up before it could ask a source."""
    cause = f"{doing} took the whole deadline of {request.deadline:g} s"
    error = SourceError(source="start-up", kind=ErrorKind.TIMEOUT, error=cause)
    return conclude(request, Ranking(), [], [error])


class _Search:
    def __init__(self, request: Request, means: Means) -> None:
        self.request = request
        self.means = means
        self.sources = sorted(means.sources, key=lambda source: source.name)
        self.query = Query(
            text=request.task,
            steps=steps_of(request.task),
            limit=max(SHORTLIST, request.limit),
            listed=request.limit,
            deadline=means.http.deadline,
            http=means.http,
            matcher=means.matcher,
            harness=request.harness,
            filter=request.filter,
        )
        self.judge = Judge(self.query, means.workers)
        self.tasks: list[asyncio.Task[Any]] = []
        self.asking: dict[int, asyncio.Task[SourceAnswer]] = {}  # by the id() of the source
        self.answers: dict[int, SourceAnswer] = {}
        self.lookups: list[SourceAnswer] = []
        self.readings: dict[Key, Reading] = {}
        self.ranking = Ranking(steps=dict.fromkeys(self.query.steps, ()))

    async def run(self) -> Report:
        useful = [source for source in self.sources if self._may_hold_a_wanted_kind(source)]
        near = [source for source in useful if Stage(source.stage) is not Stage.REMOTE]
        outside = [source for source in useful if Stage(source.stage) is Stage.REMOTE]
        await self._wave(near)
        if self.request.exhaustive or not ends_search(self.ranking):
            await self._wave_outside([source for source in outside if source.tier != _WEB_TIER])
            if self.request.exhaustive or not is_exact(self.ranking):
                await self._wave_outside([source for source in outside if source.tier == _WEB_TIER])
        while self.asking and self._time_left() > 0:
            await self._take_answers(self._time_left(), asyncio.FIRST_COMPLETED)
        answers = [self._answer_of(source) for source in self.sources]
        errors = [error for lookup in self.lookups for error in lookup.errors]
        known = [error for answer in answers for error in answer.errors]
        errors = [*self.means.setup_errors, *(e for e in dict.fromkeys(errors) if e not in known)]
        return conclude(self.request, self.ranking, answers, errors)

    def _may_hold_a_wanted_kind(self, source: Source) -> bool:
        wanted = self.request.filter.kinds
        try:
            return not (wanted and can(source, OffersKinds)) or bool(
                wanted & declared(source, "offers")
            )
        except UsageError as error:
            self.answers[id(source)] = failed(source, error_for(error))
            return False

    def _time_left(self) -> float:
        return self.means.ends_at - time.monotonic()

    def _grace_left(self) -> float:
        return self._time_left() + _RANKING_GRACE_SECONDS

    def _start(self, work: Any) -> asyncio.Task[Any]:
        self.tasks.append(asyncio.create_task(work))
        return self.tasks[-1]

    async def _wave_outside(self, sources: Sequence[Source]) -> None:
        if self.request.offline:
            self.answers |= {id(source): SourceAnswer(source, Status.OFFLINE) for source in sources}
            sources = [source for source in sources if can(source, SearchesOffline)]
        await self._wave(sources)

    async def _wave(self, sources: Sequence[Source]) -> None:
        """A slow source keeps going, but holds up what follows for only half the time left."""
        if sources:
            started = {id(source): self._start(self._ask(source)) for source in sources}
            self.asking |= started
            await asyncio.wait(started.values(), timeout=self._time_left() / 2)
            await self._take_answers(0, asyncio.ALL_COMPLETED)

    async def _ask(self, source: Source) -> SourceAnswer:
        answer = await ask(source, lambda: self._search(source), self.means.workers)
        if answer.result.skipped == Status.OFFLINE:
            return SourceAnswer(source, Status.OFFLINE)
        if len(answer.result.candidates) <= max(_MOST_JUDGED, 3 * self.query.limit):
            return answer
        shortlist = await self.means.shortlist(answer.result.candidates, self.query)
        return evolve(answer, result=evolve(answer.result, candidates=shortlist))

    async def _search(self, source: Source) -> object:
        is_cut_off = self.request.offline and Stage(source.stage) is Stage.REMOTE
        if is_cut_off and can(source, SearchesOffline):
            return await source.search_offline(self.query) or SourceResult(skipped=Status.OFFLINE)
        return await source.search(self.query)

    async def _take_answers(self, timeout: float, until: str) -> None:
        if timeout > 0:
            await asyncio.wait(self.asking.values(), timeout=timeout, return_when=until)
        done = [s for s in self.sources if id(s) in self.asking and self.asking[id(s)].done()]
        for source in done:
            task = self.asking.pop(id(source))
            problem = _problem_of(task)
            self.answers[id(source)] = failed(source, problem) if problem else task.result()
        fresh = [self.answers[id(source)] for source in done]
        if any(answer.result.candidates for answer in fresh):
            await self._recall_hearings(fresh)
            if await self._rank():
                await self._inspect_leaders()
            else:
                late = SourceError(kind=ErrorKind.TIMEOUT, error="answered too late to be judged")
                self.answers |= {
                    id(a.source): failed(a.source, late) for a in fresh if a.result.candidates
                }

    async def _recall_hearings(self, fresh: Sequence[SourceAnswer]) -> None:
        """A refusal holds even if the catalogue's own words for the thing miss this task."""
        ids = sorted(
            {
                candidate.id
                for answer in fresh
                if Stage(answer.source.stage) is Stage.REMOTE
                for candidate in answer.result.candidates
            }
        )
        for source in self.sources if ids else ():
            if Stage(source.stage) is Stage.CATALOGUE and can(source, LooksUp):
                task = self._start(self._look_up(source, ids))
                await asyncio.wait([task], timeout=max(self._time_left(), self._grace_left() / 2))
                problem = _problem_of(task)
                self.lookups.append(failed(source, problem) if problem else task.result())

    async def _look_up(self, source: LooksUp, ids: Sequence[str]) -> SourceAnswer:
        harness = self.request.harness
        return await ask(source, lambda: source.lookup(ids, harness), self.means.workers)

    async def _rank(self) -> bool:
        """Whether it was done in time. If not, the last ranking stands."""
        means, answers = self.means, [*self.answers.values(), *self.lookups]
        ranking = self._start(
            means.workers.run_blocking(
                rank,
                self.request,
                (found for a in answers for found in Found.by(a.source, a.result.candidates)),
                dict(self.readings),
                judge=self.judge,
                runs_here=means.inspector.runs_here,
                refuse=means.refuse,
                preferences=means.preferences,
                outcomes=means.outcomes,
            )
        )
        await asyncio.wait([ranking], timeout=self._grace_left())
        if ranking.done():
            self.ranking = ranking.result()
        return ranking.done()

    async def _inspect_leaders(self) -> None:
        while self._time_left() > 0 and (batch := next_to_inspect(self.ranking, self.request)):
            candidates = [one.found.stamped() for one in batch]
            tasks = [
                self._start(self.means.inspector.inspect(candidate, one.found.source))
                for one, candidate in zip(batch, candidates, strict=True)
            ]
            await asyncio.wait(tasks, timeout=self._time_left())
            for one, candidate, task in zip(batch, candidates, tasks, strict=True):
                problem = _problem_of(task)
                inspection = _blocked(candidate, problem) if problem else task.result()
                self.readings[key_of(one.found)] = Reading.of(candidate, inspection)
                task.cancel()
            await self._rank()

    def _answer_of(self, source: Source) -> SourceAnswer:
        if id(source) in self.asking:
            seconds = f"{self.request.deadline:g}"
            error = f"no answer within the deadline of {seconds} s"
            return failed(source, SourceError(kind=ErrorKind.TIMEOUT, error=error))
        return self.answers.get(id(source)) or SourceAnswer(source, Status.NOT_NEEDED)


def _problem_of(task: asyncio.Task[Any]) -> SourceError | None:
    if not task.done():
        return SourceError(kind=ErrorKind.TIMEOUT, error="the deadline passed")
    if task.cancelled():
        return SourceError(kind=ErrorKind.ERROR, error="cancelled itself")
    error = task.exception()
    return error_for(error) if error else None


def _blocked(candidate: Candidate, problem: SourceError) -> Inspection:
    note = f"inspection blocked: {problem.error}"
    return Inspection(candidate=candidate, blocked=True, outage=problem, notes=(note,))


async def _stop(tasks: Collection[asyncio.Task[Any]]) -> None:
    # Twice, for work that takes the first cancellation as a reason to wait for something else.
    for _ in range(2):
        if running := [task for task in tasks if task.cancel()]:
            await asyncio.wait(running, timeout=_STOPPING_GRACE_SECONDS / 2)

"""Provides `check_source`, which tests that a custom search source behaves as capscout expects.

A source is an object that returns candidates (skills, tools, agents or servers) for a query.
"""

import asyncio
import inspect
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any, cast

from attrs import evolve

from capscout.core.candidate import Candidate, PinKind
from capscout.core.errors import ErrorKind, SourceFailure, UsageError
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Fetched
from capscout.core.protocols.optional import (
    DeclaresHarnesses,
    DeclaresKinds,
    SupportsFetch,
    SupportsList,
    declared,
    supports,
)
from capscout.core.relevance.keywords import keywords
from capscout.core.relevance.matcher import LexicalMatcher
from capscout.core.report import Status
from capscout.core.search.answers import ask, validate_source
from capscout.core.search.assessment import SourceAnswer
from capscout.core.search.ranking import SHORTLIST
from capscout.core.source import Query, Source, Stage
from capscout.core.values.identity import scheme_of
from capscout.files import threads
from capscout.http import HttpClient

_OPTIONAL_METHODS = ("list_all", "fetch", "status", "lookup", "sync", "aclose")
_CANARY = "capscoutcanary"
_AWKWARD_TASKS = (
    "the of and",  # has no keywords
    '提取表格 naïve 🙂 "a" OR NOT (b) repo:x/y ../%00 \'; --',
    f"read /home/{_CANARY}/notes for {_CANARY}@example.com as a report",
    "summarise this long log " * 2000,
)


async def check_source(
    source: Source, task: str = "extract tables from a PDF", *, deadline: float = 10.0
) -> tuple[Candidate, ...]:
    """Raise AssertionError if the source breaks its contract, or return its results for `task`.

    Choose a task for which the source finds something, so that its candidates are checked too.
    """
    try:
        validate_source(source)
        for member, ability in (("offers", DeclaresKinds), ("harnesses", DeclaresHarnesses)):
            if supports(source, ability):
                declared(source, member)
    except UsageError as error:
        raise AssertionError(str(error)) from None
    async with HttpClient() as client:
        return await _ContractCheck(source, client, deadline).run(task)


class _RecordingHttp:
    """Wraps the HTTP client, and records the arguments of each request."""

    def __init__(self, http: Http, requests: list[str]) -> None:
        self._http = http
        self._requests = requests

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._http, name)

        def request(*args: Any, **options: Any) -> Any:
            self._requests.append(repr((args, options)))
            return member(*args, **options)

        return request if name in ("get", "post", "get_cached") else member


class _ContractCheck:
    def __init__(self, source: Source, client: HttpClient, deadline: float) -> None:
        self.source = source
        self.client = client
        self.deadline = deadline
        self.requests: list[str] = []

    def require(self, condition: object, message: str) -> None:
        if not condition:
            raise AssertionError(f"source {self.source.name}: {message}")

    async def run(self, task: str) -> tuple[Candidate, ...]:
        for name in ("search", *_OPTIONAL_METHODS):
            method = getattr(self.source, name, None)
            self.require(not method or inspect.iscoroutinefunction(method), f"{name} is not async")
        first = await self.search(task)
        self.require(first.status is not Status.SKIPPED, f"was skipped: {first.result.skipped}")
        found = first.result.candidates
        self.check_candidates(found)
        for again in await asyncio.gather(self.search(task), self.search(task)):
            same = {c.id for c in again.result.candidates} == {c.id for c in found}
            self.require(same, "gave other candidates when the search was repeated concurrently")
        for awkward in _AWKWARD_TASKS:
            declared = (await self.search(awkward)).result.sent
            sent = " ".join([*declared, *self.requests])
            self.require(_CANARY not in sent, "sent a task's own text; send query.keywords")
        if supports(self.source, SupportsList):
            listed = await self.call("list_all", self.source.list_all)
            self.check_candidates(listed.result.candidates)
        if found and supports(self.source, SupportsFetch):
            await self.check_fetch(found[0])
        await self.check_cancelling(task)
        return found

    def query(self, task: str) -> Query:
        http = self.client.until(time.monotonic() + self.deadline)
        return Query(
            text=task,
            keywords=keywords(task),
            limit=SHORTLIST,
            deadline=http.deadline,
            http=cast(Http, _RecordingHttp(http, self.requests)),
            matcher=LexicalMatcher(),
        )

    async def search(self, task: str) -> SourceAnswer:
        return await self.call(
            f"search({task[:40]!r})", lambda: self.source.search(self.query(task))
        )

    async def call(self, label: str, method: Callable[[], Awaitable[object]]) -> SourceAnswer:
        answer = await ask(self.source, lambda: asyncio.wait_for(method(), self.deadline), threads)
        # A rate limit is no failure, since a service may refuse this many searches in a row.
        for error in answer.errors:
            is_malformed = error.error.startswith("returned ")
            failure = error.is_outage and error.kind is not ErrorKind.RATE_LIMIT
            self.require(not is_malformed and not failure, f"{label} failed: {error.error}")
        return answer

    def check_candidates(self, candidates: tuple[Candidate, ...]) -> None:
        for candidate_id, count in Counter(c.id for c in candidates).items():
            self.require(count == 1, f"returned {candidate_id} {count} times")
        for candidate in candidates:
            label, pin = candidate.id, candidate.pin
            versioned = scheme_of(label) in ("npm", "github") and "@" in label.partition(":")[2][1:]
            self.require(not versioned, f"{label}: an id carries no version; use pin or version")
            counts = (candidate.stars or 0, candidate.downloads or 0)
            self.require(min(counts) >= 0, f"{label}: a count is negative; unknown is None")
            short = pin and pin.kind is PinKind.COMMIT and len(pin.value) not in (40, 64)
            self.require(not short, f"{label}: a commit pin must be the full hash")
            outside = Stage(self.source.stage) is Stage.REMOTE
            self.require(not (outside and candidate.installed), f"{label}: outside, yet installed")

    async def check_fetch(self, candidate: Candidate) -> None:
        asked = evolve(candidate, sources=[self.source.name])
        try:
            fetched = await asyncio.wait_for(self.source.fetch(asked), self.deadline)  # type: ignore[attr-defined]
        except SourceFailure:
            return  # This is the permitted way to report that the files cannot be fetched.
        self.require(isinstance(fetched, Fetched), "fetch() must return a capscout.Fetched")
        plain = all(isinstance(p, str) and isinstance(b, bytes) for p, b in fetched.files.items())
        self.require(plain, "fetch() must map relative paths to bytes")

    async def check_cancelling(self, task: str) -> None:
        search = asyncio.ensure_future(self.source.search(self.query(task)))
        await asyncio.sleep(0)
        search.cancel()
        await asyncio.wait([search], timeout=1)
        self.require(search.done(), "went on after it was cancelled")

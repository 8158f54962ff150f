"""Shares the steps of a live search, which is one that calls a service's own search API.

A source sends a few keyword queries in turn, looks up details of the hits, and reports what it sent
and what failed. A topic is a keyword or key phrase from the user's task.
"""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TypeVar, Unpack

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import ErrorKind, FormatError, SourceError, SourceFailure
from capscout.core.protocols.http import Http, RequestOptions
from capscout.core.relevance.fit import Fit, Match
from capscout.core.relevance.keywords import topics
from capscout.core.relevance.tables import is_product
from capscout.core.relevance.text.terms import stem
from capscout.core.source import Query, SourceResult
from capscout.core.values.text import counted, printable, shorten
from capscout.files.formats.records import Record, changed_shape, read_each, record_errors, table
from capscout.files.threads import run_blocking

T = TypeVar("T")

PAGE_SIZE = 100
_MAX_QUERIES = 5
_DETAILS_SECONDS = 6.0
_NO_WORDS = "the task has no distinctive word that is safe to send"
_PLAIN_WORD = re.compile(r"[^\W_]{1,32}")
_OPERATORS = ("and", "or", "not")
_KIND_WORDS = (
    (Kind.MCP, re.compile(r"(?<![a-z])(?:mcp|model.?context.?protocol)(?![a-z])")),
    (Kind.SKILL, re.compile(r"(?<![a-z])skills?(?![a-z])")),
)


class LiveSearch:
    """One source's search for one task. It collects the queries sent, the notes and the errors."""

    def __init__(self, query: Query, service: str) -> None:
        self.query = query
        self.service = service
        self.notes: list[str] = []
        self.errors: list[SourceError] = []
        self.detail_failures: list[SourceFailure] = []
        self.blind_spot: str | None = None
        self._sent: list[str] = []
        self._bad_files: set[str] = set()
        self._bad_records: list[str] = []
        self._has_good_record = False
        self._details_deadline = query.deadline
        # A caller can supply its own keywords, so drop any that could act as search operators.
        words = map(str.lower, filter(_PLAIN_WORD.fullmatch, query.keywords))
        self.words = [word for word in words if word not in _OPERATORS]
        phrases = [phrase for phrase in topics(query.text) if {*phrase} <= {*self.words}]
        phrase_of = {word: " ".join(phrase) for phrase in phrases for word in phrase}
        self.topics = list(dict.fromkeys(phrase_of.get(word, word) for word in self.words))

    async def run(self, find: Callable[["LiveSearch"], Awaitable[list[Candidate]]]) -> SourceResult:
        """Run `find`. A failure goes in the result, so the report still shows what was sent."""
        if not self.words:
            return SourceResult(skipped=_NO_WORDS, blind_spot=_NO_WORDS)
        found: dict[str, Candidate] = {}
        try:
            for candidate in await find(self):
                found.setdefault(candidate.id, candidate)
        except SourceFailure as failure:
            self.errors.append(failure.as_error())
        errors = [*self.errors, *record_errors(self._bad_records), *self._detail_errors()]
        return SourceResult(
            filter(self.query.filter.considers, found.values()),
            errors=dict.fromkeys(errors),
            sent=self._sent,
            note="; ".join(dict.fromkeys(self.notes)) or None,
            blind_spot=self.blind_spot,
        )

    def queries(self, *, singular: bool = False) -> list[str]:
        """Return queries for a service that requires every word: two topics, then each one alone.

        Set `singular` to remove plural endings, for a service that matches word prefixes.
        """
        words = [word for topic in self.topics[:2] for word in topic.split()]
        texts = [" ".join(self.topics[:2]), *self.topics, *words]
        if singular:
            texts = [" ".join(map(_singular, text.split())) for text in texts]
        return [text for text in dict.fromkeys(texts) if len(text) > 1 or not text.isascii()]

    async def send_queries(
        self,
        texts: Iterable[str],
        send: Callable[[str], Awaitable[Iterable[object]]],
        read: Callable[[Record], T | None],
        *,
        describe: Callable[[T], Awaitable[Candidate] | Candidate | str] | None = None,
        at_least: int = 1,
    ) -> list[T]:
        """Send each query in turn until a hit matches the task exactly, and return all the hits.

        `send` returns a query's records, and `read` turns one into a hit, or None to skip it.
        `describe` returns the text or candidate by which to rate a hit's relevance; without it, any
        hit counts as a match. `at_least` is the minimum number of queries to send.
        """
        hits: dict[T, None] = {}
        halfway = (time.monotonic() + self.query.deadline) / 2  # Leave half for inspection.
        is_found = False
        for number, text in enumerate(list(dict.fromkeys(texts))[:_MAX_QUERIES], 1):
            self._sent.append(text)
            try:
                async with asyncio.timeout(halfway - time.monotonic() if hits else None):
                    new = [hit for hit in await self._hits(send(text), read) if hit not in hits]
            except TimeoutError:
                break
            except SourceFailure as failure:
                if not hits:
                    raise
                self.errors.append(failure.as_error())
                break
            hits |= dict.fromkeys(new)
            now = time.monotonic()
            self._details_deadline = now + min((self.query.deadline - now) / 2, _DETAILS_SECONDS)
            if new and not is_found:
                is_found = not describe or await self._has_exact_fit(list(map(describe, new)))
            if is_found and number >= at_least:
                break
        return list(hits)

    async def _hits(
        self, records: Awaitable[Iterable[object]], read: Callable[[Record], T | None]
    ) -> list[T]:
        try:
            values, problems = read_each(await records, read)
        except FormatError as error:
            raise changed_shape(self.service, error) from None
        self._has_good_record |= bool(values)
        if problems and not self._has_good_record:
            raise changed_shape(self.service, problems[0])
        # Queries overlap, so do not sum.
        self._bad_records = max(self._bad_records, problems, key=len)
        return [value for value in values if value is not None]

    async def _has_exact_fit(self, hits: Sequence[Awaitable[Candidate] | Candidate | str]) -> bool:
        ready = [hit for hit in hits if not isinstance(hit, Awaitable)]
        ready += await asyncio.gather(*(hit for hit in hits if isinstance(hit, Awaitable)))
        return any(fit.match is Match.EXACT for fit in await self.judge(ready))

    async def judge(self, hits: Sequence[Candidate | str]) -> Sequence[Fit]:
        """Return how well each candidate, or each bare description, fits the task."""
        if not hits:
            return ()
        query = self.query
        candidates = [
            Candidate(id="hit", name="-", description=hit) if isinstance(hit, str) else hit
            for hit in hits
        ]
        judged = await run_blocking(query.matcher.judge, query.text, candidates, query.deadline)
        return judged.fits

    async def best_first(self, hits: Sequence[T], describe: Callable[[T], str]) -> list[T]:
        """Return the hits, sorted by how well their descriptions fit the task."""
        fits = await self.judge(list(map(describe, hits)))
        order = sorted(range(len(hits)), key=lambda index: -fits[index].closeness)
        return [hits[index] for index in order]

    async def details(self, request: Awaitable[T]) -> T | None:
        """Await a request for one hit's details. If it fails, record that and return None."""
        try:
            async with asyncio.timeout(self._details_deadline - time.monotonic()):
                return await request
        except TimeoutError:
            self.detail_failures.append(SourceFailure("no answer in time", kind=ErrorKind.TIMEOUT))
        except FormatError as error:
            self._bad_files.add(str(error))
        except SourceFailure as failure:
            if failure.kind is not ErrorKind.NOT_FOUND:
                self.detail_failures.append(failure)
        return None

    def _detail_errors(self) -> Iterable[SourceError]:
        if self._bad_files:
            first = printable(shorten(min(self._bad_files), 200))
            error = f"could not read {counted(len(self._bad_files), 'file')}; the first: {first}"
            yield SourceError(kind=ErrorKind.RECORD, error=error)
        if self.detail_failures:
            failure = min(self.detail_failures, key=str)
            error = f"could not describe every hit: {failure}"
            yield SourceError(kind=failure.kind, error=error, retry_after=failure.retry_after)


def _singular(word: str) -> str:
    is_plural = word.endswith("s") and not is_product(word, capital=False)
    return word[:-1] if is_plural and stem(word) == stem(word[:-1]) and word[-3:] != "ies" else word


def claimed_kind(*texts: str) -> Kind:
    """Return the first kind (MCP or skill) that the texts mention, in order, or else PLUGIN."""
    named = (kind for text in texts for kind, words in _KIND_WORDS if words.search(text.lower()))
    return next(named, Kind.PLUGIN)


async def get_json(http: Http, url: str, **options: Unpack[RequestOptions]) -> Record:
    """Return the JSON object at a URL, parsed off the event loop."""
    response = await http.get(url, **options)
    return table(await run_blocking(response.json))

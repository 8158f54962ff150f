"""The steps that live searches share: send a few queries, describe the hits, record errors."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TypeVar

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import ErrorKind, FormatError, SourceError, SourceFailure
from capscout.core.relevance.fit import Fit, Match
from capscout.core.relevance.keywords import topics
from capscout.core.relevance.tables import is_product
from capscout.core.relevance.text.terms import stem
from capscout.core.search.assessment import MATCH_ORDER
from capscout.core.source import Query, SourceResult
from capscout.core.values.text import counted, printable, shorten
from capscout.files.formats.records import Record, changed_shape, lost, read_each
from capscout.files.threads import run_blocking
from capscout.sources.github.access import BudgetSpent

T = TypeVar("T")

NO_WORDS = "the task has no distinctive word that is safe to send"
MAX_QUERIES = 5
PAGE = 100
_PLAIN_WORD = re.compile(r"[^\W_]{1,32}")
_OPERATORS = ("and", "or", "not")
_DESCRIBING_SECONDS = 6.0
_KIND_WORDS = (
    (Kind.MCP, re.compile(r"(?<![a-z])(?:mcp|model.?context.?protocol)(?![a-z])")),
    (Kind.SKILL, re.compile(r"(?<![a-z])skills?(?![a-z])")),
)


class LiveSearch:
    """The state of one source's live search: what it has sent, and what has failed."""

    def __init__(self, query: Query, service: str) -> None:
        self.query = query
        self.service = service
        self.notes: list[str] = []
        self.errors: list[SourceError] = []
        self._sent: list[str] = []
        self._failures: list[SourceFailure] = []
        self._faults: list[FormatError] = []
        self._describe_by = query.deadline
        self._has_read_some = False
        self._malformed: list[str] = []
        # A Query can be anyone's, so what could be an operator is kept out here too.
        words = map(str.lower, filter(_PLAIN_WORD.fullmatch, query.keywords))
        self.words = [word for word in words if word not in _OPERATORS]
        self.blind_spot: str | None = None
        phrases = {
            word: unit for unit in topics(query.text) if {*unit} <= {*self.words} for word in unit
        }
        units = (phrases.get(word, (word,)) for word in self.words)
        self.topics = [" ".join(unit) for unit in dict.fromkeys(units)]

    async def run(self, find: Callable[["LiveSearch"], Awaitable[list[Candidate]]]) -> SourceResult:
        """Run `find`. A failure goes in the result, so the report still shows what was sent."""
        if not self.words:
            return SourceResult(skipped=NO_WORDS, blind_spot=NO_WORDS)
        found: dict[str, Candidate] = {}
        try:
            for candidate in await find(self):
                found.setdefault(candidate.id, candidate)
        except SourceFailure as failure:
            self.errors.append(failure.as_error())
        return SourceResult(
            filter(self.query.filter.considers, found.values()),
            errors=dict.fromkeys(
                [*self.errors, *lost(self._malformed), *self._describing_errors()]
            ),
            sent=self._sent,
            note="; ".join(dict.fromkeys(self.notes)) or None,
            blind_spot=self.blind_spot,
        )

    async def ask(
        self,
        texts: Iterable[str],
        send: Callable[[str], Awaitable[Iterable[object]]],
        read: Callable[[Record], T | None],
        known: Callable[[T], Awaitable[Candidate] | Candidate | str] | None = None,
        at_least: int = 1,
    ) -> list[T]:
        """Send each query in turn until a hit fits exactly, and return all the hits.

        `known` gives what is known of a hit for that judgement; without it, any hit ends the
        queries. `read` parses a record, and returns None for one that is of no use.
        """
        hits: dict[T, None] = {}
        # The other half of the time is for describing and inspecting.
        halfway = (time.monotonic() + self.query.deadline) / 2
        is_found = False
        for asked, text in enumerate(list(dict.fromkeys(texts))[:MAX_QUERIES], 1):
            try:
                async with asyncio.timeout(halfway - time.monotonic() if hits else None):
                    new = [hit for hit in await self._hits(text, send, read) if hit not in hits]
            except TimeoutError:
                break
            except SourceFailure as failure:
                if not hits:
                    raise
                self.errors.append(failure.as_error())
                break
            hits |= dict.fromkeys(new)
            now = time.monotonic()
            self._describe_by = now + min((self.query.deadline - now) / 2, _DESCRIBING_SECONDS)
            if new and not is_found:
                is_found = not known or await self._has_exact(list(map(known, new)))
            if is_found and asked >= at_least:
                break
        return list(hits)

    async def _hits(
        self,
        text: str,
        send: Callable[[str], Awaitable[Iterable[object]]],
        read: Callable[[Record], T | None],
    ) -> list[T]:
        self._sent.append(text)
        try:
            values, faults = read_each(await send(text), read)
        except FormatError as error:
            raise changed_shape(self.service, error) from None
        if faults and not (values or self._has_read_some):
            raise changed_shape(self.service, faults[0])
        self._has_read_some |= bool(values)
        self._malformed = max(self._malformed, faults, key=len)  # answers overlap
        return [value for value in values if value is not None]

    async def _has_exact(
        self, descriptions: Sequence[Awaitable[Candidate] | Candidate | str]
    ) -> bool:
        things = [_placeholder(each) for each in descriptions if isinstance(each, str)]
        things += [each for each in descriptions if isinstance(each, Candidate)]
        things += await asyncio.gather(
            *(each for each in descriptions if isinstance(each, Awaitable))
        )
        return any(fit.match is Match.EXACT for fit in await self._fits(things))

    def texts(self, *, by_starts: bool = False) -> list[str]:
        """Return queries for a service that requires every word: two topics, then each alone.

        With `by_starts`, for a service that matches prefixes, plurals become singular.
        """
        alone = [*self.topics, *(word for topic in self.topics[:2] for word in topic.split())]
        texts = [" ".join(self.topics[:2]), *alone]
        texts = [" ".join(map(_singular, text.split())) for text in texts] if by_starts else texts
        return [text for text in dict.fromkeys(texts) if len(text) > 1 or not text.isascii()]

    async def attempt(self, work: Awaitable[T]) -> T | None:
        """Await a request for one hit's details. If it fails, record that and return None."""
        try:
            async with asyncio.timeout(self._describe_by - time.monotonic()):
                return await work
        except TimeoutError:
            self._failures.append(SourceFailure("no answer in time", kind=ErrorKind.TIMEOUT))
        except FormatError as fault:
            self._faults.append(fault)
        except SourceFailure as failure:
            if failure.kind is not ErrorKind.NOT_FOUND:
                self._failures.append(failure)
        return None

    async def closest(self, hits: Sequence[T], sketch: Callable[[T], str]) -> list[T]:
        """Return the hits, best first, by how well the text from `sketch` fits the task."""
        fits = await self._fits([_placeholder(sketch(hit)) for hit in hits])
        order = sorted(range(len(hits)), key=lambda place: -fits[place].closeness)
        return [hits[place] for place in order]

    async def pass_over(self, sketches: Iterable[str], found: Sequence[Candidate]) -> None:
        """Record an error if a hit that was not looked up seems better than all that were."""
        if unseen := list(map(_placeholder, sketches)):
            unseen_fits, found_fits = await self._fits(unseen), await self._fits(found)
            if _best(unseen_fits) < _best(found_fits):
                self._failures.append(BudgetSpent())

    async def _fits(self, candidates: Sequence[Candidate]) -> Sequence[Fit]:
        if not candidates:
            return ()
        query = self.query
        judged = await run_blocking(query.matcher.judge, query.text, candidates, query.deadline)
        return judged.fits

    def _describing_errors(self) -> Iterable[SourceError]:
        if faults := sorted(set(map(str, self._faults))):
            first = printable(shorten(faults[0], 200))
            error = f"could not read {counted(len(faults), 'file')}; the first: {first}"
            yield SourceError(kind=ErrorKind.RECORD, error=error)
        if self._failures:
            failure = min(self._failures, key=str)
            error = f"could not describe every hit: {failure}"
            yield SourceError(kind=failure.kind, error=error, retry_after=failure.retry_after)


def _placeholder(text: str) -> Candidate:
    return Candidate(id="hit", name="-", description=text)


def _best(fits: Sequence[Fit]) -> int:
    return min((MATCH_ORDER[fit.match] for fit in fits), default=MATCH_ORDER[Match.NONE])


def _singular(word: str) -> str:
    is_plural = word.endswith("s") and not is_product(word, capital=False)
    return word[:-1] if is_plural and stem(word) == stem(word[:-1]) and word[-3:] != "ies" else word


def claimed_kind(*texts: str) -> Kind:
    """Return the kind that the first of the texts to name one names, or else PLUGIN."""
    named = (kind for text in texts for kind, words in _KIND_WORDS if words.search(text.lower()))
    return next(named, Kind.PLUGIN)

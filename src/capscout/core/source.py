"""Defines the `Source` protocol, with the query that a source takes and the result it returns.

A source finds candidates (skills, tools, agents, servers or plugins) in one location, such as this
machine or a registry. Its tier says how far it is trusted, from 1 (the most) to 4.
"""

from collections.abc import Iterable
from typing import Protocol

from attrs import field, frozen

from capscout.core.candidate import Candidate, Kind, strings
from capscout.core.errors import SourceError
from capscout.core.protocols.http import Http
from capscout.core.relevance.fit import Matcher
from capscout.core.search.request import Filter
from capscout.core.values.choice import Choice


class Stage(Choice):
    """The stages of a search, in order. A catalogue is a store of earlier reviews."""

    BUILTIN = "builtin"
    LOCAL = "local"
    CATALOGUE = "catalogue"
    REMOTE = "remote"


STAGE_ORDER = {stage: rank for rank, stage in enumerate(Stage)}


@frozen(kw_only=True)
class Query:
    """The input to a source: the task, the filters, an HTTP client and a deadline."""

    text: str  # the task as given, which must never leave the machine
    _keywords: tuple[str, ...] | None = None
    limit: int  # roughly how many candidates the source should return
    deadline: float  # a `time.monotonic()` value
    http: Http
    matcher: Matcher
    listed: int = 10  # how many candidates the report will list
    # the task split into steps; these must not leave the machine either
    steps: tuple[str, ...] = ()
    harness: str | None = None
    filter: Filter = field(factory=Filter)

    @property
    def keywords(self) -> tuple[str, ...]:
        """The task's words that are safe to send to a service, the most specific first."""
        from capscout.core.relevance.keywords import keywords  # A local search never needs it.

        return keywords(self.text) if self._keywords is None else self._keywords

    @property
    def kinds(self) -> frozenset[Kind] | None:
        return self.filter.kinds


def _candidates(candidates: Iterable[Candidate]) -> tuple[Candidate, ...]:
    return tuple(candidates)


def _errors(errors: Iterable[SourceError]) -> tuple[SourceError, ...]:
    return tuple(errors)


@frozen
class SourceResult:
    """A source's answer: its candidates, with any errors and notes."""

    candidates: tuple[Candidate, ...] = field(default=(), converter=_candidates)
    # An error of kind `file` or `record` affects one item. Any other makes the search incomplete.
    errors: tuple[SourceError, ...] = field(default=(), converter=_errors, kw_only=True)
    skipped: str | None = field(default=None, kw_only=True)  # why, and how to enable the source
    sent: tuple[str, ...] = field(default=(), converter=strings, kw_only=True)
    note: str | None = field(default=None, kw_only=True)
    # Why the source may have missed a match, such as "only names were searched".
    blind_spot: str | None = field(default=None, kw_only=True)


class Source(Protocol):
    """Any object with these four members. `protocols.optional` has the optional ones."""

    @property
    def name(self) -> str: ...
    @property
    def stage(self) -> Stage | str: ...
    @property
    def tier(self) -> int: ...
    async def search(self, query: Query) -> Iterable[Candidate] | SourceResult: ...

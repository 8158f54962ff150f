"""Chooses from an index the candidates that the matcher should judge for a query."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter
from typing import Protocol

import tantivy

from capscout.core.candidate import Candidate
from capscout.core.protocols.optional import supports
from capscout.core.relevance.fit import FindsNearest
from capscout.core.relevance.task import search_terms
from capscout.core.relevance.text.fields import BODY_LENGTH
from capscout.core.search.request import Filter
from capscout.core.source import Query
from capscout.files.threads import checkpoint
from capscout.index.term_index import Snapshot, filtered, terms_query

_MIN_LENGTH = 8
_LENGTH_PER_STEP = 15
# A few candidates that lack a required capability are kept, so that a report can mention them.
_LACKING_LENGTH = 5
# Bodies are slow to judge, so a shortlist ends early once they reach this many characters.
_BODY_BUDGET = 80_000
_MIN_LENGTH_PER_LISTED = 1.8
# In a listing this long, the matcher's cache rarely helps, so the shortlist is made shorter.
_HUGE_LISTING = 10_000
_SPARE_IN_HUGE_LISTING = 5
_SPARE_HITS = 4


class IndexedCandidates(Protocol):
    """A snapshot of an index, with the candidates that its documents stand for."""

    @property
    def snapshot(self) -> Snapshot: ...
    @property
    def candidates(self) -> Sequence[Candidate]: ...
    def candidate_at(self, address: tantivy.DocAddress) -> Candidate: ...


def shortlist(query: Query, indexed: IndexedCandidates) -> list[Candidate]:
    """Return the candidates worth judging for the whole task, and for each of its steps."""
    length = query.limit
    if indexed.snapshot.size <= length:
        return list(filter(query.filter.considers, indexed.candidates))
    if indexed.snapshot.size > _HUGE_LISTING:
        length = min(length, max(_MIN_LENGTH, query.listed) + _SPARE_IN_HUGE_LISTING)
    chosen = _best_for(query.text, length, query, indexed)
    for step in query.steps:
        chosen += _best_for(step, _LENGTH_PER_STEP, query, indexed)
    return list(dict.fromkeys(chosen))


def _best_for(text: str, length: int, query: Query, indexed: IndexedCandidates) -> list[Candidate]:
    wanted, by_terms = query.filter, terms_query(search_terms(text))
    min_length = max(_MIN_LENGTH, query.listed * _MIN_LENGTH_PER_LISTED)
    chosen, budget = [], _BODY_BUDGET * length // query.limit
    for candidate in filter(wanted.admits, _ranked(indexed, filtered(by_terms, wanted), length)):
        chosen.append(candidate)
        budget -= min(len(candidate.body), BODY_LENGTH)
        if len(chosen) == length or (budget <= 0 and len(chosen) >= min_length):
            break
    if wanted.requires:
        lacking = _ranked(indexed, filtered(by_terms, wanted, lacking=True), _LACKING_LENGTH)
        chosen += islice(filter(wanted.considers, lacking), _LACKING_LENGTH)
    if supports(query.matcher, FindsNearest):
        candidates = indexed.candidates
        count = length if wanted == Filter() else len(candidates)
        positions = query.matcher.nearest(text, candidates, count, query.deadline)
        chosen += islice(filter(wanted.admits, (candidates[at] for at in positions)), length)
    return chosen


def _ranked(indexed: IndexedCandidates, query: tantivy.Query, expected: int) -> Iterator[Candidate]:
    """Yield every match, best first, fetching ever larger pages. Ties go by `stable_order`."""
    ceiling, page_size = math.inf, expected + _SPARE_HITS
    while ceiling > -math.inf:
        checkpoint()
        page = indexed.snapshot.hits(query, page_size)
        # The end of a full page may cut through a tie, which is left whole for the next page.
        floor = page[-1][0] if len(page) == page_size else -math.inf
        for score, hits in groupby(page, key=itemgetter(0)):
            if floor < score <= ceiling:
                tied = (indexed.candidate_at(address) for _, address in hits)
                yield from sorted(tied, key=stable_order)
        ceiling, page_size = floor, page_size * 8


def stable_order(candidate: Candidate) -> tuple[str, ...]:
    """Return a sort key that does not depend on the order in which candidates were indexed."""
    return candidate.id, candidate.name, candidate.description, candidate.path or ""

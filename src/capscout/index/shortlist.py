"""Choosing the candidates worth judging, wherever a listing keeps them."""

import heapq
import math
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple

import tantivy

from capscout.core.candidate import Candidate
from capscout.core.protocols.abilities import can
from capscout.core.relevance.fit import FindsNearest
from capscout.core.relevance.text.fields import BODY_LENGTH
from capscout.core.search.filters import Filter
from capscout.core.source import Query
from capscout.files.threads import checkpoint
from capscout.index.term_index import TermIndex, narrowed, probe_for

# So that a report can name the best of those dropped for want of a capability.
_LACKING = 5
_SPARE_HITS = 4
_FOR_A_STEP = 15
_LEAST = 8  # however few are to be listed
# Bodies are what is slow to judge, and the first of such candidates is seldom far down the index.
_BODY_CHARACTERS, _LEAST_PER_LISTED = 80_000, 1.8
# In a listing this long, nearly every candidate on a shortlist has to be analysed afresh.
_HUGE, _SPARE_IF_HUGE = 10_000, 5


class IndexedRows(NamedTuple):
    """One index, and the candidates that its rows stand for."""

    term_index: TermIndex
    candidate: Callable[[int], Candidate]
    stale: Container[int] = ()


def shortlist(
    query: Query, indexes: Sequence[IndexedRows], everything: Callable[[], Sequence[Candidate]]
) -> list[Candidate]:
    """Return the candidates worth judging for the whole task, and for each of its steps."""
    is_huge = sum(rows.term_index.rows for rows in indexes) > _HUGE
    most = min(query.limit, max(_LEAST, query.listed) + _SPARE_IF_HUGE) if is_huge else query.limit
    chosen = _for_text(query.text, most, query, indexes, everything)
    for step in query.steps:
        chosen += _for_text(step, _FOR_A_STEP, query, indexes, everything)
    return list(dict.fromkeys(chosen))


def _for_text(
    text: str,
    most: int,
    query: Query,
    indexes: Sequence[IndexedRows],
    everything: Callable[[], Sequence[Candidate]],
) -> list[Candidate]:
    wanted, probe = query.filter, probe_for(text)
    hits = _best_first(indexes, narrowed(probe, wanted, lacking=False), most)
    chosen, unread = [], _BODY_CHARACTERS * most // query.limit
    for candidate in islice(filter(wanted.admits, hits), most):
        chosen.append(candidate)
        unread -= min(len(candidate.body), BODY_LENGTH)
        if unread <= 0 and len(chosen) >= min(most, max(_LEAST, query.listed * _LEAST_PER_LISTED)):
            break
    if wanted.requires:
        hits = _best_first(indexes, narrowed(probe, wanted, lacking=True), _LACKING)
        chosen += islice(filter(wanted.considers, hits), _LACKING)
    if can(query.matcher, FindsNearest):
        candidates = everything()
        count = most if wanted == Filter() else len(candidates)
        close = (
            candidates[at] for at in query.matcher.nearest(text, candidates, count, query.deadline)
        )
        chosen += islice(filter(wanted.admits, close), most)
    return chosen


def _best_first(
    indexes: Sequence[IndexedRows], probe: tantivy.Query, expected: int
) -> Iterator[Candidate]:
    streams = [_hits(rows, probe, expected + _SPARE_HITS) for rows in indexes]
    hits = heapq.merge(*streams, key=itemgetter(0), reverse=True)
    for _, tied in groupby(hits, key=itemgetter(0)):
        yield from sorted((rows.candidate(row) for _, rows, row in tied), key=_tie_break)


def _hits(
    rows: IndexedRows, probe: tantivy.Query, count: int
) -> Iterator[tuple[float, IndexedRows, int]]:
    """Every hit, best first, from ever larger pages."""
    ceiling = math.inf
    while ceiling > -math.inf:
        checkpoint()
        page = rows.term_index.best(probe, count)
        # The end of a full page may cut through a tie, which is left whole for the next one.
        floor = page[-1][0] if len(page) == count else -math.inf
        for score, row in page:
            if floor < score <= ceiling and row not in rows.stale:
                yield score, rows, row
        ceiling, count = floor, count * 8


def _tie_break(candidate: Candidate) -> tuple[str, ...]:
    return candidate.id, candidate.name, candidate.description, candidate.path or ""

"""From measures to a fit, for both matchers. Odds are logarithms: 0 is as likely as not.

`python -m benchmarks.fit` makes the weights in `data/weights.json`.
"""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from operator import mul
from typing import NamedTuple

from attrs import evolve

from capscout.core.candidate import Candidate
from capscout.core.relevance import tables
from capscout.core.relevance.conflicts import KINDS, PLAIN, Conflict, conflicts
from capscout.core.relevance.document import Document, document_of
from capscout.core.relevance.fit import Fit, Match
from capscout.core.relevance.overlap import overlap, reason_for
from capscout.core.relevance.task import ParsedTask

# Set by hand: the labelled sets have too little of these.
_PADDING = 12.0
_OWED_TO_THE_NAME = 14.0
_WHOLE_NAME = 0.7
_BARS_EXACT = 0.25  # a conflict's strength
_WORTH_A_CLOSER_LOOK = -1.0
_SPREAD = 7.0  # wide, so that the best of several strong fits still shows in four decimals
_EDGE = 1e-9
_REMARK = Fit(Match.NONE, 0.0, "this is a remark in a conversation, not a task")


class Scale(NamedTuple):
    """Weights for the conflicts, the measures and then a matcher's own measures."""

    closeness: Sequence[float]
    fits: Sequence[float]  # these two have one more at the start, for the odds of its closeness
    exact: Sequence[float]


@cache
def weights() -> Mapping[str, Mapping[str, float]]:
    table: Mapping[str, Mapping[str, float]] = json.loads(tables.data("weights.json"))
    return table


@cache
def scale_of(matcher: str) -> Scale:
    return Scale(*(tuple(weights()[f"{matcher} {part}"].values()) for part in Scale._fields))


def judge(need: ParsedTask, candidate: Candidate, scale: Scale, more: Sequence[float] = ()) -> Fit:
    offer = document_of(candidate)
    found = overlap(need, offer)
    if need.is_named(candidate.name) and not offer.padding:
        return Fit(
            Match.EXACT, closeness_at(_OWED_TO_THE_NAME), "the task is its name", probability=1.0
        )
    if need.is_a_remark:
        return _REMARK
    if not (found.evidence or more or need.ruled_out):
        return Fit(Match.NONE, 0.0, reason_for(need, found))
    row = [*_NO_CONFLICT, *found.measures, *more]
    close, odds = _odds(scale, row, offer)
    reason, strongest = reason_for(need, found), 0.0
    denied = need.ruled_out or not offer.denied.isdisjoint(need.forms)
    if (odds > _WORTH_A_CLOSER_LOOK or denied) and (clashes := conflicts(need, offer)):
        row[: len(KINDS)] = strengths(clashes)
        (close, odds), strongest = _odds(scale, row, offer), clashes[0].strength
        if strongest >= _BARS_EXACT:
            reason = clashes[0].reason + ("" if strongest >= PLAIN else f"; {reason}")
    names_it = offer.is_only_a_name and found.measures.asked_name >= _WHOLE_NAME
    if strongest >= PLAIN or not (found.evidence or more) or (odds < 0 and not names_it):
        match = Match.NONE
    elif strongest < _BARS_EXACT and _sum(scale.exact, [close, *row]) >= 0:
        match = Match.EXACT
    else:
        match = Match.PARTIAL
    return Fit(
        match,
        closeness_at(close),
        reason,
        clash=strongest,
        probability=closeness_at(odds * _SPREAD),
    )


def with_chances(fits: Sequence[Fit]) -> list[Fit]:
    """Share the chance of being right among these fits, and the case that none of them is."""
    odds = [math.exp(odds_at(fit.closeness) / 1.5) for fit in fits]
    whole = 1 + math.fsum(odds)
    return [evolve(fit, chance=own / whole) for fit, own in zip(fits, odds, strict=True)]


def _odds(scale: Scale, row: Sequence[float], offer: Document) -> tuple[float, float]:
    """Of its closeness, and that it fits."""
    close = _sum(scale.closeness, row) - _PADDING * offer.padding
    return close, _sum(scale.fits, [close, *row])


def strengths(clashes: Sequence[Conflict]) -> list[float]:
    by_kind = {clash.kind: clash.strength for clash in clashes}
    return [by_kind.get(kind, 0.0) for kind in KINDS]


def closeness_at(odds: float) -> float:
    return (1 + math.tanh(odds / _SPREAD / 2)) / 2


def odds_at(closeness: float) -> float:
    within = min(1 - _EDGE, max(_EDGE, closeness))
    return _SPREAD * math.log(within / (1 - within))


def _sum(by: Iterable[float], measures: Iterable[float]) -> float:
    total: float = sum(map(mul, by, measures))
    return total


_NO_CONFLICT = strengths(())

"""Which one thing to recommend, and how sure that is."""

import math
from collections.abc import Callable, Iterable, Sequence

from capscout.core.relevance.fit import HOOK_FROM, Fit, Match
from capscout.core.report import Confidence, Recommendation
from capscout.core.risk.findings import Verdict
from capscout.core.search.ranking import MATCH_ORDER, Assessment, Ranking, key_of
from capscout.core.search.request import Request
from capscout.core.source import STAGE_ORDER, Stage

_CLOSE_SCORES = 0.1
_SURE_FROM = 0.65  # the probability
# The lead is how far the best's score is ahead of its nearest rival's, in log-odds.
_LEAST_LEAD = 0.5
_SURE_LEAD = 2.0


def choose(ordered: Sequence[Assessment]) -> Assessment | None:
    return min((one for one in ordered if one.action), key=_preference, default=None)


def _preference(one: Assessment) -> tuple[int, bool, bool, int]:
    return (
        MATCH_ORDER[one.fit.match],
        one.action is Recommendation.REVIEW,
        not one.at_hand,
        STAGE_ORDER[one.found.stage],
    )


def ends_search(ranking: Ranking) -> bool:
    """Whether built-in, installed or catalogued things make an outside search needless."""
    return _whole_or_every_step(_has_exact_nearby, ranking)


def is_exact(ranking: Ranking) -> bool:
    return _whole_or_every_step(_has_exact, ranking)


def _whole_or_every_step(holds: Callable[[Sequence[Assessment]], bool], ranking: Ranking) -> bool:
    return holds(ranking.ordered) or (
        bool(ranking.steps) and all(map(holds, ranking.steps.values()))
    )


def _has_exact(ordered: Iterable[Assessment]) -> bool:
    return any(one.fit.match is Match.EXACT and one.action for one in ordered)


def _has_exact_nearby(ordered: Iterable[Assessment]) -> bool:
    return _has_exact(
        one for one in ordered if one.found.stage is not Stage.REMOTE and not one.elsewhere
    )


def _has_exact_at_hand(ordered: Iterable[Assessment]) -> bool:
    return _has_exact(one for one in ordered if one.at_hand)


def next_to_inspect(ranking: Ranking, request: Request) -> list[Assessment]:
    """The leaders for the whole task, and one for each step that nothing at hand does."""
    if not request.exhaustive and _whole_or_every_step(_has_exact_at_hand, ranking):
        return []
    batch = _unread_leaders(ranking.ordered, request.inspect)
    for ordered in ranking.steps.values():
        if request.exhaustive or not _has_exact_at_hand(ordered):
            batch += _unread_leaders(ordered, min(1, request.inspect))
    return list({key_of(one.found): one for one in batch}.values())


def _unread_leaders(ordered: Sequence[Assessment], wanted: int) -> list[Assessment]:
    """Enough unread candidates, the most relevant first, that `wanted` read ones may stand."""
    waiting = sorted(
        (one for one in ordered if one.awaits_inspection),
        key=lambda one: (-round(one.breakdown.relevance.value, 1), one.order),
    )
    read = [one for one in ordered if one.inspection]
    if len(read) < wanted:
        return waiting[: wanted - len(read)]
    best = choose(ordered)
    if best is None or best.action is Recommendation.REVIEW:
        worst_useful = MATCH_ORDER[best.fit.match if best else Match.PARTIAL]
    else:
        worst_useful = MATCH_ORDER[best.fit.match] - 1
    return [one for one in waiting if MATCH_ORDER[one.fit.match] <= worst_useful][:wanted]


def confidence_in(best: Assessment, ordered: Sequence[Assessment]) -> Confidence:
    if best.found.stage is Stage.BUILTIN and best.candidate.can:
        return Confidence.HIGH
    # A second copy of the same thing is no rival.
    rivals = [
        one
        for one in ordered
        if (one.found.stage, one.at_hand) == (best.found.stage, best.at_hand)
        and one is not best
        and (one.candidate.name, one.candidate.description)
        != (best.candidate.name, best.candidate.description)
    ]
    if best.at_hand:
        return confidence(best.fit, [one.fit for one in rivals])
    if any(
        _preference(one) == _preference(best) and best.score - one.score < _CLOSE_SCORES
        for one in rivals
        if one.action
    ):
        return Confidence.LOW
    level = confidence(best.fit, [])
    doubtful = best.action is Recommendation.REVIEW or best.verdict is Verdict.CAUTION
    return Confidence.MEDIUM if doubtful and level is Confidence.HIGH else level


def confidence(best: Fit, rivals: Sequence[Fit]) -> Confidence:
    lead = best.score - max((rival.score for rival in rivals), default=-math.inf)
    if lead < _LEAST_LEAD or best.probability < HOOK_FROM:
        return Confidence.LOW
    is_sure = lead >= _SURE_LEAD and best.probability >= _SURE_FROM
    return Confidence.HIGH if is_sure else Confidence.MEDIUM

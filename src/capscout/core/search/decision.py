"""Decides whether a search goes on, what it inspects, what it recommends, and how surely."""

import math
from collections.abc import Callable, Sequence

from capscout.core.relevance.fit import HOOK_FROM, Fit, Match
from capscout.core.report import Confidence, Recommendation
from capscout.core.risk.findings import Verdict
from capscout.core.search.assessment import MATCH_ORDER, Assessment, Ranking
from capscout.core.search.merge import Hit
from capscout.core.search.request import Request
from capscout.core.source import STAGE_ORDER, Stage

_CLOSE_SCORES = 0.1
SURE_FROM = 0.65  # the probability
# The lead is how far the best's score is ahead of its nearest rival's, in log-odds.
_MIN_LEAD = 0.5
SURE_LEAD = 2.0


def choose(ordered: Sequence[Assessment]) -> Assessment | None:
    """Return the candidate to recommend: the best match and, among equals, the least trouble."""
    return min((each for each in ordered if each.action), key=_choice_key, default=None)


def _choice_key(each: Assessment) -> tuple[int, bool, bool, int]:
    needs_review, needs_install = each.action is Recommendation.REVIEW, not each.is_available
    return MATCH_ORDER[each.fit.match], needs_review, needs_install, STAGE_ORDER[each.hit.stage]


def is_exact(ranking: Ranking, among: Callable[[Assessment], bool] = lambda _: True) -> bool:
    """Return whether the whole task, or else every step, has an exact and usable candidate."""
    if _has_exact(ranking.ordered, among):
        return True
    return bool(ranking.steps) and all(_has_exact(step, among) for step in ranking.steps.values())


def ends_search(ranking: Ranking) -> bool:
    """Return whether built-in, installed or catalogued candidates make going outside needless."""
    return is_exact(ranking, lambda each: each.hit.stage is not Stage.REMOTE and not each.elsewhere)


def _has_exact(ordered: Sequence[Assessment], among: Callable[[Assessment], bool]) -> bool:
    return any(each.fit.match is Match.EXACT and each.action and among(each) for each in ordered)


def _is_available(each: Assessment) -> bool:
    return each.is_available


def next_to_inspect(ranking: Ranking, request: Request) -> list[Hit]:
    """Return the unread leaders for the whole task, and one for each step that still needs one."""
    if not request.exhaustive and is_exact(ranking, _is_available):
        return []
    batch = _unread_leaders(ranking.ordered, request.inspect)
    for ordered in ranking.steps.values():
        if request.exhaustive or not _has_exact(ordered, _is_available):
            batch += _unread_leaders(ordered, min(1, request.inspect))
    return list({each.hit.key: each.hit for each in batch}.values())


def _unread_leaders(ordered: Sequence[Assessment], wanted: int) -> list[Assessment]:
    """Return the most relevant unread candidates, until `wanted` have been read.

    After that, return only those that could still beat the current choice.
    """
    unread = [each for each in ordered if each.awaits_inspection]
    unread.sort(key=lambda each: -round(each.breakdown.relevance.value, 1))
    read = [each for each in ordered if each.inspection]
    if len(read) < wanted:
        return unread[: wanted - len(read)]
    best = choose(ordered)
    worst_useful = MATCH_ORDER[best.fit.match if best else Match.PARTIAL]
    if best and best.action is not Recommendation.REVIEW:
        worst_useful -= 1
    return [each for each in unread if MATCH_ORDER[each.fit.match] <= worst_useful][:wanted]


def confidence_in(best: Assessment, ordered: Sequence[Assessment]) -> Confidence:
    """Return how clearly the chosen candidate fits and stands out from its rivals."""
    if best.hit.stage is Stage.BUILTIN and best.candidate.can:
        return Confidence.HIGH
    rivals = [each for each in ordered if _is_rival(each, best)]
    if best.is_available:
        return confidence(best.fit, [each.fit for each in rivals])
    equals = (each for each in rivals if each.action and _choice_key(each) == _choice_key(best))
    if any(best.score - each.score < _CLOSE_SCORES for each in equals):
        return Confidence.LOW
    level = confidence(best.fit, [])
    is_doubtful = best.action is Recommendation.REVIEW or best.verdict is Verdict.CAUTION
    return Confidence.MEDIUM if is_doubtful and level is Confidence.HIGH else level


def _is_rival(other: Assessment, best: Assessment) -> bool:
    """Return whether it is as near as the best one, and is not just a copy of it."""
    ours, theirs = best.candidate, other.candidate
    is_copy = (ours.name, ours.description) == (theirs.name, theirs.description)
    is_as_near = (other.hit.stage, other.is_available) == (best.hit.stage, best.is_available)
    return is_as_near and not is_copy


def confidence(best: Fit, rivals: Sequence[Fit]) -> Confidence:
    lead = best.score - max((rival.score for rival in rivals), default=-math.inf)
    if lead < _MIN_LEAD or best.probability < HOOK_FROM:
        return Confidence.LOW
    is_sure = lead >= SURE_LEAD and best.probability >= SURE_FROM
    return Confidence.HIGH if is_sure else Confidence.MEDIUM

"""Scores a candidate from 1 to 5 on relevance, popularity, recency, dependencies and trust.

Relevance comes from a `Fit`, which is the matcher's result for one candidate and task. Its `match`
(exact, partial or none) selects a range of scores, and its `closeness` (0 to 1) a point within that
range.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from capscout.core.candidate import Candidate
from capscout.core.protocols.inspection import Inspection
from capscout.core.relevance.fit import Fit, Match
from capscout.core.report import Adjustment, Breakdown, Criterion
from capscout.core.source import Stage
from capscout.core.values.text import counted

VIABLE = 3.0
STRONG = 4.0
WEIGHTS = {
    "relevance": 0.30,
    "popularity": 0.20,
    "recency": 0.20,
    "dependencies": 0.15,
    "trust": 0.15,
}

# Maps each match level to its lowest relevance score and the width of its range.
_RELEVANCE_RANGES = {Match.EXACT: (4.0, 1.0), Match.PARTIAL: (3.0, 0.99), Match.NONE: (1.0, 1.99)}
# Each pair is (threshold, score). A value that meets no threshold scores 1.
_STAR_THRESHOLDS = ((1000, 5), (100, 3), (50, 2))
_INSTALL_THRESHOLDS = ((10_000, 5), (1000, 3), (100, 2))
_AGE_THRESHOLDS = ((30, 5), (183, 3), (365, 2))
_DEPENDENCY_THRESHOLDS = ((4, 5), (15, 3))
_TIERS = {1: "installed or official", 2: "GitHub or a registry", 3: "npm", 4: "the web"}
_DIGITS = 4  # enough decimals that rounding does not change the ranking


class Rating(NamedTuple):
    value: float
    reason: str
    parts: Mapping[str, float] = {}


def breakdown(
    candidate: Candidate,
    fit: Fit,
    *,
    stage: Stage,
    tier: int,
    now: datetime,
    adjustments: Iterable[Adjustment] = (),
) -> Breakdown:
    ratings = {"relevance": relevance(fit), "trust": trust(candidate, tier)}
    if stage is Stage.REMOTE and candidate.endpoint is None:  # a service has no stars or age
        ratings["popularity"] = popularity(candidate)
        ratings["recency"] = recency(candidate.updated_at, now)
        ratings["dependencies"] = dependencies(candidate)
    total_weight = sum(WEIGHTS[name] for name in ratings)
    criteria = {
        name: Criterion(
            float(rating.value), round(WEIGHTS[name] / total_weight, 8), rating.reason, rating.parts
        )
        for name, rating in ratings.items()
    }
    probability = round(fit.probability, _DIGITS)
    return Breakdown(**criteria, adjustments=tuple(adjustments), probability=probability)


def total(breakdown: Breakdown) -> float:
    """Return the weighted sum plus the adjustments, which may fall outside 1 to 5."""
    weighted = sum(criterion.value * criterion.weight for criterion in breakdown.criteria.values())
    return round(weighted + sum(adjustment.points for adjustment in breakdown.adjustments), _DIGITS)


def penalties(inspection: Inspection | None) -> list[Adjustment]:
    if inspection is None:
        return []
    causes = {
        "inspection blocked": inspection.blocked,
        "npm would run its install script": inspection.install_script,
    }
    return [Adjustment(-1.0, cause) for cause, applies in causes.items() if applies]


def relevance(fit: Fit) -> Rating:
    start, width = _RELEVANCE_RANGES[fit.match]
    value = round(start + width * min(1.0, max(0.0, fit.closeness)), _DIGITS)
    return Rating(value, f"{fit.match}: {fit.reason}", fit.parts)


def popularity(candidate: Candidate) -> Rating:
    if candidate.downloads is not None:
        count, thresholds, noun = candidate.downloads, _INSTALL_THRESHOLDS, "install"
    elif candidate.stars is not None:
        count, thresholds, noun = candidate.stars, _STAR_THRESHOLDS, "star"
    else:
        return Rating(1, "unknown: no count of stars or installs")
    return Rating(
        next((value for minimum, value in thresholds if count >= minimum), 1), counted(count, noun)
    )


def recency(updated_at: datetime | None, now: datetime) -> Rating:
    if updated_at is None:
        return Rating(1, "unknown: no update date")
    days = max(0, (now - updated_at).days)
    return Rating(_score_for(_AGE_THRESHOLDS, days), f"updated {counted(days, 'day')} ago")


def dependencies(candidate: Candidate) -> Rating:
    if candidate.native:
        return Rating(1, "has native code")
    if candidate.dependencies is None:
        return Rating(1, "unknown: its dependencies were not read")
    count = len(candidate.dependencies)
    return Rating(
        _score_for(_DEPENDENCY_THRESHOLDS, count), counted(count, "dependency", "dependencies")
    )


def trust(candidate: Candidate, tier: int) -> Rating:
    value, reason = 6 - tier, f"tier {tier}: {_TIERS[tier]}"
    if candidate.verified:
        return Rating(min(5, value + 0.5), f"{reason}; a verified organisation")
    if candidate.id.startswith("npm:@") or (candidate.npm_name or "").startswith("@"):
        return Rating(min(5, value + 0.5), f"{reason}; a scoped package")
    return Rating(value, reason)


def _score_for(thresholds: Sequence[tuple[int, int]], amount: int) -> int:
    return next((value for maximum, value in thresholds if amount <= maximum), 1)

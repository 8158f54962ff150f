"""How well a candidate fits a task, and the protocol of the matchers that decide it."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from capscout.core.candidate import Candidate
from capscout.core.values.choice import Choice

# These thresholds on the probability were chosen from out-of-fold predictions.
PARTIAL_FROM = 0.36
HOOK_FROM = 0.5
EXACT_FROM = 0.7
DECISIVE = 1.0  # No overlap of words makes up for a conflict of this strength.


def exact_score(task_weight: float, instructions: float) -> float:
    """Return the least score of an exact match. `instructions` is 0 for a tool, 1 for a skill.

    The probability alone is not enough, because sibling skills often all have a high one.
    """
    return task_weight * (4 + 6 * instructions)


class Match(Choice):
    """How much of a task a candidate does. The members are in order, the best first."""

    EXACT = "exact"
    PARTIAL = "partial"
    NONE = "none"


class Fit(NamedTuple):
    match: Match  # This depends on the task and the candidate alone, never on the pool.
    closeness: float  # from 0 to 1; it orders the candidates that have the same match
    reason: str  # a short phrase, such as "covers spark, shuffle; lacks job"
    parts: Mapping[str, float] = {}  # figures to show in the breakdown
    conflict: float = 0.0  # how surely it does something else, from 0 to DECISIVE
    probability: float = 0.0  # that it is right for the task, if it were the only candidate
    score: float = -math.inf  # A lead of 1 makes it e times as likely as a rival.
    chance: float = 0.0  # that it is the right one of those judged with it
    is_forbidden: bool = False  # The task rules it out, so it fits none of the steps either.


class Fits(NamedTuple):
    fits: Sequence[Fit]  # one for each candidate, in the order given
    note: str | None = None  # for the report


class Matcher(Protocol):
    @property
    def name(self) -> str: ...

    def judge(self, task: str, candidates: Sequence[Candidate], deadline: float) -> Fits:
        """Judge on any thread, beside other calls. `deadline` is a `time.monotonic()` value."""


class FindsNearest(Matcher, Protocol):
    def nearest(
        self, task: str, candidates: Sequence[Candidate], count: int, deadline: float
    ) -> list[int]:
        """Return the positions of the candidates that are nearest to the task in meaning."""

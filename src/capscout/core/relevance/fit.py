"""A candidate's fit to a task, and the protocol of the matchers that judge it."""

import math
from collections.abc import Mapping, Sequence
from typing import Protocol

from attrs import field, frozen

from capscout.core.candidate import Candidate
from capscout.core.values.choice import Choice

# Thresholds on the probability. They were chosen from out-of-fold predictions, with a margin;
# `python -m benchmarks.fit` prints what each gives.
PARTIAL_FROM = 0.32
HOOK_FROM = 0.48
EXACT_FROM = 0.78


class Match(Choice):
    """Best first."""

    EXACT = "exact"
    PARTIAL = "partial"
    NONE = "none"


@frozen
class Fit:
    match: Match  # depends on the task and the candidate alone, never on the pool
    closeness: float  # from 0 to 1: the place within the match's band
    reason: str  # a short phrase, such as "covers spark, shuffle; not job"
    parts: Mapping[str, float] = field(factory=dict, hash=False)  # shown in the breakdown
    clash: float = 0.0  # how surely it does something else, from 0 to 1
    probability: float = 0.0  # that it is right for the task, if it were the only candidate
    score: float = -math.inf  # the ranker's: a lead of 1 makes it e times as likely as a rival
    chance: float = 0.0  # that it is the right one of those judged with it; these sum to 1 at most


@frozen
class Fits:
    """One fit for each candidate, in the order given, and a word for the report if one is due."""

    fits: Sequence[Fit]
    note: str | None = None


class Matcher(Protocol):
    @property
    def name(self) -> str: ...

    def judge(self, task: str, candidates: Sequence[Candidate], deadline: float) -> Fits:
        """Called on worker threads, many at once. `deadline` is a `time.monotonic()` moment."""


class FindsNearest(Matcher, Protocol):
    def nearest(
        self, task: str, candidates: Sequence[Candidate], count: int, deadline: float
    ) -> list[int]:
        """The places of those that are nearest by meaning, whatever their words."""

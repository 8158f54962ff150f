"""Holds each source's answer and each candidate's evaluation, with what to do about the candidate.

A hit is a candidate with the sources that found it, and a fit is its relevance to the task. A
harness is a coding agent such as Claude Code. A hearing is a recorded review of a candidate, and a
pin is an exact commit, version or digest.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from attrs import evolve

from capscout.core import scoring
from capscout.core.candidate import Answer, Candidate, Kind
from capscout.core.errors import SourceError
from capscout.core.preferences import Preference
from capscout.core.protocols.inspection import Inspection, RunsHere
from capscout.core.refusal import Refusal
from capscout.core.relevance.fit import Fit, Match
from capscout.core.report import Breakdown, Recommendation, SourceSummary, Status
from capscout.core.risk.findings import Verdict
from capscout.core.search.merge import Hit
from capscout.core.source import Source, SourceResult, Stage

MATCH_ORDER = {match: rank for rank, match in enumerate(Match)}


class SourceAnswer(NamedTuple):
    """One source's result, with the status that the report shows for it."""

    source: Source
    status: Status
    result: SourceResult = SourceResult()

    @property
    def hits(self) -> list[Hit]:
        source, stage = self.source, Stage(self.source.stage)
        return [
            Hit(candidate, source, stage, candidate.tier or source.tier, (source.name,))
            for candidate in self.result.candidates
        ]

    @property
    def summary(self) -> SourceSummary:
        return SourceSummary(
            name=self.source.name,
            status=self.status,
            count=len(self.result.candidates),
            note=self.result.skipped or self.result.note,
            sent=self.result.sent,
        )

    @property
    def errors(self) -> list[SourceError]:
        return [evolve(error, source=self.source.name) for error in self.result.errors]


class Assessment(NamedTuple):
    """One candidate's relevance to the task, its score, and any reason not to recommend it."""

    hit: Hit
    fit: Fit
    breakdown: Breakdown
    total: float  # the score before it is clamped
    elsewhere: bool  # it is installed, but not for the harness in use
    inspection: Inspection | None
    runs_here: RunsHere | None
    refusal: Refusal | None
    preference: Preference

    @property
    def candidate(self) -> Candidate:
        return self.hit.candidate

    @property
    def score(self) -> float:
        return min(5.0, max(1.0, self.total))

    @property
    def fits(self) -> bool:
        return self.fit.match is not Match.NONE

    @property
    def is_available(self) -> bool:
        """Whether it can be used with no install."""
        return self.hit.stage in (Stage.BUILTIN, Stage.LOCAL) and not self.elsewhere

    @property
    def verdict(self) -> Verdict | None:
        return self.inspection.verdict if self.inspection else None

    @property
    def inspected_at_hearing(self) -> bool:
        """Whether this pinned version was inspected at an earlier hearing, not in this search."""
        is_pinned = self.candidate.pin is not None
        return self.hit.stage is Stage.CATALOGUE and is_pinned and self.inspection is None

    @property
    def awaits_inspection(self) -> bool:
        """Whether inspecting its files could change the recommendation."""
        if self.is_available or self.inspection or self.preference.rival_reason:
            return False
        is_decided = (
            not self.refusal.pending_inspection if self.refusal else self.inspected_at_hearing
        )
        if is_decided:
            return False
        if self.elsewhere and self.candidate.kind not in (Kind.SKILL, Kind.AGENT):
            return False  # another harness's config entry has no folder to install from
        # If it has no description, its files may yet show that it is relevant.
        return self.fits or (not self.candidate.description and self.fit.closeness > 0)

    @property
    def blocking_reason(self) -> str | None:
        """The reason that it cannot be recommended even if it fits."""
        if self.refusal:
            return self.refusal.why
        if self.preference.rival_reason:
            return self.preference.rival_reason
        if self.is_available:
            return None
        if self.runs_here and self.runs_here.answer is Answer.NO:
            return f"cannot run here: {'; '.join(self.runs_here.reasons)}".rstrip(": ")
        if self.score < scoring.VIABLE:
            causes = [item.reason for item in self.breakdown.adjustments if item.points < 0]
            return ", ".join([f"scores {self.score:.2f}, below {scoring.VIABLE}", *causes])
        return None

    @property
    def action(self) -> Recommendation | None:
        """The recommendation if this candidate is chosen, or None if it cannot be chosen."""
        if not self.fits or self.blocking_reason:
            return None
        if self.hit.stage is Stage.BUILTIN:
            return Recommendation.USE_BUILTIN
        if self.is_available:
            return Recommendation.USE_EXISTING
        was_inspected = self.inspection and self.verdict and not self.inspection.blocked
        if (
            (self.inspected_at_hearing or was_inspected)
            and self.candidate.pin
            and not self.candidate.endpoint
        ):
            return Recommendation.INSTALL
        return Recommendation.REVIEW

    @property
    def sort_key(self) -> tuple[object, ...]:
        """A key that sorts the best first, whatever the order in which the sources answered."""
        candidate, sources = self.candidate, self.hit.sources
        tie_break = (candidate.id, sources, candidate.name, candidate.description)
        return MATCH_ORDER[self.fit.match], -self.total, -len(sources), tie_break


class Ranking(NamedTuple):
    """The assessments, best first, for the whole task and for each of its steps."""

    ordered: Sequence[Assessment] = ()
    steps: Mapping[str, Sequence[Assessment]] = {}
    dropped: Assessment | None = None  # the best candidate that lacks a required capability
    note: str | None = None  # the matcher's note for the report

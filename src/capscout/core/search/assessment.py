"""What a search knows about each candidate, and what it could recommend doing with it."""

from collections.abc import Mapping, Sequence

from attrs import field, frozen

from capscout.core import scoring
from capscout.core.candidate import Answer, Candidate, Kind
from capscout.core.preferences import Preference
from capscout.core.protocols.inspection import Inspection, RunsHere
from capscout.core.refusal import Refusal
from capscout.core.relevance.fit import Fit, Match
from capscout.core.report import Breakdown, Recommendation
from capscout.core.risk.findings import Verdict
from capscout.core.search.merge import Hit
from capscout.core.source import Stage

MATCH_ORDER = {match: place for place, match in enumerate(Match)}


@frozen(kw_only=True)
class Assessment:
    """One candidate's fit to the task, its score, and anything that stands in its way."""

    hit: Hit
    fit: Fit
    breakdown: Breakdown
    total: float  # the score before it is clamped
    elsewhere: bool  # it is installed, but only for other harnesses than the one in use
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
    def read_at_hearing(self) -> bool:
        """Whether a hearing, and not this search, has read the files at its pin."""
        is_pinned = self.candidate.pin is not None
        return self.hit.stage is Stage.CATALOGUE and is_pinned and self.inspection is None

    @property
    def awaits_inspection(self) -> bool:
        """Whether reading its files could change the recommendation."""
        if self.is_available or self.inspection or self.preference.rival:
            return False
        is_decided = not self.refusal.until_read if self.refusal else self.read_at_hearing
        if is_decided:
            return False
        if self.elsewhere and self.candidate.kind not in (Kind.SKILL, Kind.AGENT):
            return False  # another harness's config entry has no folder to install from
        # If only its name is known, its files may still show a fit.
        return self.fits or (not self.candidate.description and self.fit.closeness > 0)

    @property
    def obstacle(self) -> str | None:
        """The reason that it cannot be recommended even if it fits."""
        if self.refusal:
            return self.refusal.why
        if self.preference.rival:
            return self.preference.rival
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
        if not self.fits or self.obstacle:
            return None
        if self.hit.stage is Stage.BUILTIN:
            return Recommendation.USE_BUILTIN
        if self.is_available:
            return Recommendation.USE_EXISTING
        is_read = self.inspection and self.verdict and not self.inspection.blocked
        if (self.read_at_hearing or is_read) and self.candidate.pin and not self.candidate.endpoint:
            return Recommendation.INSTALL
        return Recommendation.REVIEW

    @property
    def sort_key(self) -> tuple[object, ...]:
        """Sorts the best first. Ties never depend on the order in which the sources answered."""
        candidate, sources = self.candidate, self.hit.sources
        tie_break = (candidate.id, sources, candidate.name, candidate.description)
        return MATCH_ORDER[self.fit.match], -self.total, -len(sources), tie_break


@frozen
class Ranking:
    """The assessments, best first, for the whole task and for each of its steps."""

    ordered: Sequence[Assessment] = ()
    steps: Mapping[str, Sequence[Assessment]] = field(factory=dict)
    dropped: Assessment | None = None  # the best candidate that lacks a required capability
    note: str | None = None  # the matcher's note for the report

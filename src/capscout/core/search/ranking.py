"""From all that the sources found to one ordered list, and what could be done with each."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from attrs import evolve, field, fields, frozen

from capscout.core import scoring
from capscout.core.candidate import Answer, Candidate, Kind
from capscout.core.preferences import Preference, Preferences
from capscout.core.protocols.inspection import Inspection, RunsHere
from capscout.core.refusal import Refusal, refusal_of
from capscout.core.relevance.fit import Fit, Match
from capscout.core.report import Breakdown, Recommendation
from capscout.core.risk.findings import Verdict
from capscout.core.search.judging import Judge
from capscout.core.search.merge import Found, join_copies, merge
from capscout.core.search.outcomes import Outcome, experience
from capscout.core.search.request import Request
from capscout.core.source import Stage
from capscout.core.values.identity import identity_of, scheme_of

MATCH_ORDER = {match: place for place, match in enumerate(Match)}
# Says why a candidate may not be used. It is asked again once the candidate's files are read.
Refuse = Callable[[Candidate, Inspection | None], Refusal | None]
Key = str | tuple[int, Candidate]


@frozen(kw_only=True)
class Assessment:
    found: Found
    fit: Fit
    breakdown: Breakdown
    total: float
    elsewhere: bool = False  # installed, but only for other harnesses than the one in use
    inspection: Inspection | None = None
    runs_here: RunsHere | None = None
    refusal: Refusal | None = None
    preference: Preference = field(factory=Preference)

    @property
    def candidate(self) -> Candidate:
        return self.found.candidate

    @property
    def score(self) -> float:
        return min(5.0, max(1.0, self.total))

    @property
    def fits(self) -> bool:
        return self.fit.match is not Match.NONE

    @property
    def at_hand(self) -> bool:
        return self.found.stage in (Stage.BUILTIN, Stage.LOCAL) and not self.elsewhere

    @property
    def verdict(self) -> Verdict | None:
        return self.inspection.verdict if self.inspection else None

    @property
    def heard(self) -> bool:
        """Whether a hearing has already read the bytes that its pin names."""
        return (
            self.found.stage is Stage.CATALOGUE
            and self.candidate.pin is not None
            and self.inspection is None
        )

    @property
    def awaits_inspection(self) -> bool:
        if self.at_hand or self.inspection or self.preference.rival:
            return False
        is_decided = not self.refusal.until_read if self.refusal else self.heard
        if is_decided:
            return False
        if self.elsewhere and self.candidate.kind not in (Kind.SKILL, Kind.AGENT):
            return False  # another harness's config entry has no folder to install from
        # Where only a name is known, the files may still show a fit.
        return self.fits or (not self.candidate.description and self.fit.closeness > 0)

    @property
    def obstacle(self) -> str | None:
        """Why it cannot be recommended even if it fits."""
        if self.refusal:
            return self.refusal.why
        if self.preference.rival:
            return self.preference.rival
        if self.at_hand:
            return None
        if self.runs_here and self.runs_here.answer is Answer.NO:
            return f"cannot run here: {'; '.join(self.runs_here.reasons)}".rstrip(": ")
        if self.score < scoring.VIABLE:
            causes = [item.reason for item in self.breakdown.adjustments if item.points < 0]
            return ", ".join([f"scores {self.score:.2f}, below {scoring.VIABLE}", *causes])
        return None

    @property
    def action(self) -> Recommendation | None:
        """What the recommendation would be if this were the best."""
        if not self.fits or self.obstacle:
            return None
        if self.at_hand:
            built_in = self.found.stage is Stage.BUILTIN
            return Recommendation.USE_BUILTIN if built_in else Recommendation.USE_EXISTING
        read = self.inspection and self.verdict and not self.inspection.blocked
        if (self.heard or read) and self.candidate.pin and not self.candidate.endpoint:
            return Recommendation.INSTALL
        return Recommendation.REVIEW

    @property
    def order(self) -> tuple[Any, ...]:
        candidate = self.candidate
        return (
            MATCH_ORDER[self.fit.match],
            -self.total,
            -len(self.found.sources),
            candidate.id,
            self.found.sources,
            candidate.name,
            candidate.description,
        )


class Reading(NamedTuple):
    """An inspection, and what it changed: a later merge may know more than the one it saw."""

    inspection: Inspection
    learned: Mapping[str, Any]

    @classmethod
    def of(cls, before: Candidate, inspection: Inspection) -> "Reading":
        values = {f.name: getattr(inspection.candidate, f.name) for f in fields(Candidate)}
        learned = {name: new for name, new in values.items() if new != getattr(before, name)}
        learned.pop("id", None)
        return cls(inspection, {**learned, "pin": inspection.candidate.pin})


def key_of(found: Found) -> Key:
    """The same for one thing in every ranking of a search."""
    candidate = found.candidate
    return identity_of(candidate.id) if scheme_of(candidate.id) else (id(found.source), candidate)


@frozen
class Ranking:
    ordered: Sequence[Assessment] = ()
    steps: Mapping[str, Sequence[Assessment]] = field(factory=dict)  # the order for each step
    dropped: Assessment | None = None  # the best that lacks a required capability
    note: str | None = None


def rank(
    request: Request,
    finds: Iterable[Found],
    readings: Mapping[Key, Reading],
    *,
    judge: Judge,
    runs_here: Callable[[Candidate], RunsHere],
    refuse: Refuse,
    preferences: Preferences,
    outcomes: Iterable[Outcome] = (),
) -> Ranking:
    considered = (found for found in merge(finds) if request.filter.considers(found.candidate))
    pool = [_as_read(found, readings) for found in join_copies(considered, request.harness)]
    history = defaultdict(list)
    for outcome in outcomes:
        history[identity_of(outcome.id)].append(outcome)

    def assessed(text: str, found: Found, inspection: Inspection | None, fit: Fit) -> Assessment:
        candidate = found.candidate
        fitting = fit.match is not Match.NONE
        preference = preferences.of(candidate, request.task) if fitting else Preference()
        adjustments = [*scoring.penalties(inspection), *preference.adjustments]
        if fitting and history and (past := _outcomes_of(found, history)):
            adjustments += filter(None, [experience(text, past)])
        breakdown = scoring.breakdown(
            candidate,
            fit,
            stage=found.stage,
            tier=found.tier,
            now=request.now,
            adjustments=adjustments,
        )
        return Assessment(
            found=found,
            fit=fit,
            breakdown=breakdown,
            total=scoring.total(breakdown),
            elsewhere=found.is_elsewhere(request.harness),
            inspection=inspection,
            preference=preference,
            runs_here=runs_here(candidate) if fitting else None,
            # Stored records are slow to consult, and matter only for what could be recommended.
            refusal=refuse(found.stamped(), inspection)
            if fitting
            else refusal_of(candidate, inspection),
        )

    def in_order(text: str, fits: Sequence[Fit]) -> list[Assessment]:
        each = (assessed(text, *read, fit) for read, fit in zip(pool, fits, strict=True))
        return sorted(each, key=attrgetter("order"))

    def admitted(ordered: Iterable[Assessment]) -> list[Assessment]:
        return [one for one in ordered if not request.filter.lacking(one.candidate)]

    fits = judge.fits([found.candidate for found, _ in pool])
    whole, *steps = map(in_order, (request.task, *judge.steps), fits)
    lacking = (
        one
        for one in whole
        if request.filter.lacking(one.candidate) and one.found.stage is not Stage.BUILTIN
    )
    return Ranking(
        admitted(whole),
        dict(zip(judge.steps, map(admitted, steps), strict=True)),
        next(lacking, None),
        judge.note,
    )


def _outcomes_of(found: Found, history: Mapping[str, list[Outcome]]) -> list[Outcome]:
    """An agent or a tool is called by its name, so for what is installed that counts too."""
    keys = {identity_of(found.candidate.id)}
    if found.stage is Stage.LOCAL:
        keys.add(found.candidate.name)
    return [outcome for key in sorted(keys) for outcome in history.get(key, ())]


def _as_read(found: Found, readings: Mapping[Key, Reading]) -> tuple[Found, Inspection | None]:
    if not readings or not (reading := readings.get(key_of(found))):
        return found, None
    return evolve(found, candidate=evolve(found.candidate, **reading.learned)), reading.inspection

"""Defines the report that a search returns, and converts it to and from JSON.

A report ranks the candidates (skills, tools, agents, servers and plugins) that were found for a
task, and recommends one for the task or for each of its steps.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Self

from attrs import evolve, field, frozen

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import FormatError, SourceError
from capscout.core.locations import Distribution, Installation
from capscout.core.protocols.inspection import RunsHere
from capscout.core.relevance.fit import Match
from capscout.core.risk.findings import Finding, Unread, Verdict
from capscout.core.source import Stage
from capscout.core.values.choice import Choice
from capscout.core.values.jsonable import from_jsonable, to_jsonable

VERSION = 1


class Recommendation(Choice):
    USE_BUILTIN = "use-builtin"
    USE_EXISTING = "use-existing"
    INSTALL = "install"
    REVIEW = "review"
    INCONCLUSIVE = "inconclusive"
    BUILD_CUSTOM = "build-custom"


class Confidence(Choice):
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


class Strength(Choice):
    STRONG = "strong"
    VIABLE = "viable"
    WEAK = "weak"


class Status(Choice):
    OK = "ok"
    FAILED = "failed"
    TIMEOUT = "timeout"
    SKIPPED = "skipped"
    OFFLINE = "offline"
    NOT_NEEDED = "not-needed"


@frozen
class Criterion:
    value: float  # from 1 to 5
    weight: float  # the weights of one breakdown add up to 1
    reason: str
    parts: Mapping[str, float] = field(factory=dict, hash=False)


@frozen
class Adjustment:
    points: float
    reason: str


@frozen(kw_only=True)
class Breakdown:
    """The criteria and adjustments that make up a score. An inapplicable criterion is None."""

    relevance: Criterion
    popularity: Criterion | None = None
    recency: Criterion | None = None
    dependencies: Criterion | None = None
    trust: Criterion
    adjustments: tuple[Adjustment, ...] = ()
    # The probability that the candidate is right for the task. `match` is a threshold on it.
    probability: float | None = None

    @property
    def criteria(self) -> dict[str, Criterion]:
        """The criteria that apply, by name."""
        names = ("relevance", "popularity", "recency", "dependencies", "trust")
        return {name: criterion for name in names if (criterion := getattr(self, name))}


def _without_body(candidate: Candidate) -> Candidate:
    return evolve(candidate, body="", references="")


@frozen(kw_only=True)
class Entry:
    """A candidate with its match, score and inspection in one search."""

    # Equality ignores the body, which the JSON omits, so that a report equals its round trip.
    candidate: Candidate = field(eq=_without_body)
    stage: Stage
    match: Match
    score: float
    strength: Strength
    breakdown: Breakdown
    rationale: str
    caveats: tuple[str, ...] = ()
    runs_here: RunsHere | None = None  # None if it was not checked, because it does not match
    verdict: Verdict | None = None  # None if its files were not scanned
    findings: tuple[Finding, ...] = ()
    unread: tuple[Unread, ...] = ()
    inspection_notes: tuple[str, ...] = ()
    refusal: str | None = None  # why it is blocked; see `core.refusal`

    @property
    def is_offered(self) -> bool:
        """Whether it matches the task and could be recommended."""
        return self.strength is not Strength.WEAK


@frozen(kw_only=True)
class Step:
    """One step of a task that asks for several things, and the answer for that step."""

    text: str
    match: Match
    recommendation: Recommendation
    reason: str
    best: Entry | None  # with its match and score for this step


@frozen
class BuiltInCheck:
    capable: bool
    reason: str


@frozen(kw_only=True)
class SourceSummary:
    name: str
    status: Status
    count: int = 0
    note: str | None = None
    sent: tuple[str, ...] = ()


@frozen
class Dropped:
    """The best candidate that was excluded because it lacks a required capability."""

    id: str
    name: str
    lacks: tuple[str, ...]


@frozen(kw_only=True)
class Report:
    query: str
    searched_at: datetime
    recommendation: Recommendation
    match: Match
    confidence: Confidence
    reason: str
    complete: bool
    built_in_check: BuiltInCheck
    best: Entry | None  # always one of `ranked`
    ranked: tuple[Entry, ...]
    sources: tuple[SourceSummary, ...]
    source_errors: tuple[SourceError, ...]
    harness: str | None = None
    kinds: tuple[Kind, ...] | None = None
    dropped: Dropped | None = None
    notes: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()  # empty for a task of one step

    def to_dict(self) -> dict[str, Any]:
        """Return the report as JSON values, in the shape of `schemas/report.schema.json`."""
        data = to_jsonable(self)
        data["best"] = None if self.best is None else self.ranked.index(self.best) + 1
        for step in data["steps"]:
            step["best"] = step["best"] and _flatten(step["best"])
        entries = [
            {"rank": rank, **_flatten(each)} for rank, each in enumerate(data.pop("ranked"), 1)
        ]
        sources = {key: data.pop(key) for key in ("sources", "source_errors")}
        return {"version": VERSION, **data, "candidates": entries, **sources}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        version = data.get("version") if isinstance(data, Mapping) else None
        if version != VERSION:
            raise FormatError(f"not a report of version {VERSION} (its version is {version!r})")
        try:
            ranked = list(map(_unflatten, data["candidates"]))
            best = next((entry for entry in ranked if entry["rank"] == data["best"]), None)
            steps = [
                {**step, "best": step["best"] and _unflatten(step["best"])}
                for step in data.get("steps", ())
            ]
        except (KeyError, TypeError) as error:
            raise FormatError(f"not a whole report: {error!r}") from None
        return from_jsonable({**data, "ranked": ranked, "best": best, "steps": steps}, cls)


def for_a_model(report: Report) -> Report:
    """Return a copy to show to a model, hiding the paths of skills that only a person may call."""

    def hide_location(entry: Entry) -> Entry:
        candidate = entry.candidate
        if not (candidate.person_only and candidate.installed):
            return entry
        hidden = evolve(
            candidate,
            id=f"/{candidate.name}",
            path=None,
            body="",
            references="",
            extra={},
            notes=(),
            installation=Installation(),
        )
        return evolve(entry, candidate=hidden, caveats=())

    return evolve(
        report,
        best=report.best and hide_location(report.best),
        ranked=tuple(map(hide_location, report.ranked)),
        steps=tuple(evolve(s, best=s.best and hide_location(s.best)) for s in report.steps),
    )


def candidate_to_dict(candidate: Candidate) -> dict[str, Any]:
    return _reported_fields(to_jsonable(candidate))


def _reported_fields(candidate: dict[str, Any]) -> dict[str, Any]:
    del candidate["body"], candidate["references"], candidate["fetch_options"]
    for group in ("installation", "distribution"):
        candidate[group] = {key: value for key, value in candidate[group].items() if value}
    return {**candidate, "source": next(iter(candidate["sources"]), None)}


def _flatten(entry: dict[str, Any]) -> dict[str, Any]:
    """Merge an entry's fields and its candidate's fields into one JSON object."""
    return {**_reported_fields(entry.pop("candidate")), **entry}


def _unflatten(entry: Mapping[str, Any]) -> dict[str, Any]:
    candidate = {key: value for key, value in entry.items() if key != "fetch_options"}
    if "distribution" not in entry:
        candidate["distribution"] = _distribution_from_extra(entry["extra"])
    return {**entry, "candidate": candidate}


def _distribution_from_extra(extra: Mapping[str, Any]) -> dict[str, Any]:
    """Recover `distribution` from an older report, which kept those fields in `extra`."""
    values = {**extra, "download": extra if {"type", "url"} <= extra.keys() else None}
    if "marketplace" in extra:
        values["plugin_entry"] = extra.get("entry", {})
    try:
        from_jsonable(values, Distribution)
    except FormatError:  # another source used the same keys for its own data
        return {}
    return values

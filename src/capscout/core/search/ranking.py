"""Merges the sources' hits (the candidates that they found), scores each one, and sorts them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from attrs import evolve, fields

from capscout.core import scoring
from capscout.core.candidate import Candidate
from capscout.core.preferences import Preference, Preferences
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Inspection, RunsHere
from capscout.core.refusal import Refusal, refusal_of
from capscout.core.relevance.fit import Fit, Match, Matcher
from capscout.core.relevance.steps import steps_of
from capscout.core.search.assessment import Assessment, Ranking, SourceAnswer
from capscout.core.search.fits import FitCache
from capscout.core.search.merge import Hit, join_copies, merge
from capscout.core.search.request import Request
from capscout.core.source import Query, Stage

SHORTLIST = 30
# Returns why a candidate may not be used. It is called again once the candidate is inspected.
RefusalCheck = Callable[[Candidate, Inspection | None], Refusal | None]


def query_for(request: Request, matcher: Matcher, http: Http, deadline: float) -> Query:
    """Return the query with which a search asks its sources for candidates to rank."""
    return Query(
        text=request.task,
        steps=steps_of(request.task),
        limit=max(SHORTLIST, request.limit),
        listed=request.limit,
        deadline=deadline,
        http=http,
        matcher=matcher,
        harness=request.harness,
        filter=request.filter,
    )


class _Inspected(NamedTuple):
    inspection: Inspection
    # Holds only the fields that the inspection changed, since a later merge may update the others.
    changes: Mapping[str, Any]


class Ranker:
    """Ranks the hits of one search. Call `rank` again after adding answers or inspections."""

    def __init__(
        self,
        request: Request,
        fit_cache: FitCache,
        runs_here: Callable[[Candidate], RunsHere],
        refusal_of: RefusalCheck,
        preferences: Preferences,
    ) -> None:
        self.request = request
        self.fit_cache = fit_cache
        self.runs_here = runs_here
        self.refusal_of = refusal_of
        self.preferences = preferences
        self._inspected: dict[object, _Inspected] = {}

    def add_inspection(self, hit: Hit, inspection: Inspection) -> None:
        before, after = hit.with_source_details(), inspection.candidate
        values = {each.name: getattr(after, each.name) for each in fields(Candidate)}
        changes = {name: value for name, value in values.items() if value != getattr(before, name)}
        changes.pop("id", None)
        self._inspected[hit.key] = _Inspected(inspection, {**changes, "pin": after.pin})

    def rank(self, answers: Iterable[SourceAnswer]) -> Ranking:
        wanted, steps = self.request.filter, self.fit_cache.steps
        hits = merge(hit for answer in answers for hit in answer.hits)
        considered = (hit for hit in hits if wanted.considers(hit.candidate))
        pool = list(map(self._with_inspection, join_copies(considered, self.request.harness)))

        def in_order(text: str, fits: Sequence[Fit]) -> list[Assessment]:
            assessed = (
                self._assess(text, hit, fit, inspection)
                for (hit, inspection), fit in zip(pool, fits, strict=True)
            )
            return sorted(assessed, key=attrgetter("sort_key"))

        def admitted(ordered: Iterable[Assessment]) -> list[Assessment]:
            return [each for each in ordered if not wanted.lacking(each.candidate)]

        fits = self.fit_cache.fits([hit.candidate for hit, _ in pool])
        whole, *by_step = map(in_order, (self.request.task, *steps), fits)
        lacking = (each for each in whole if wanted.lacking(each.candidate))
        return Ranking(
            ordered=admitted(whole),
            steps=dict(zip(steps, map(admitted, by_step), strict=True)),
            dropped=next((each for each in lacking if each.hit.stage is not Stage.BUILTIN), None),
            note=self.fit_cache.note,
        )

    def _with_inspection(self, hit: Hit) -> tuple[Hit, Inspection | None]:
        if not self._inspected or hit.key not in self._inspected:
            return hit, None
        inspection, changes = self._inspected[hit.key]
        return hit._replace(candidate=evolve(hit.candidate, **changes)), inspection

    def _assess(self, text: str, hit: Hit, fit: Fit, inspection: Inspection | None) -> Assessment:
        """Assess a hit for `text`, which is the task or one of its steps."""
        if fit.match is Match.NONE:
            # The slower checks matter only for what could be recommended.
            preference, runs_here = Preference(), None
            refusal = refusal_of(hit.candidate, inspection)
        else:
            candidate = hit.with_source_details()
            preference = self.preferences.of(candidate, task=self.request.task, step=text)
            runs_here, refusal = (
                self.runs_here(hit.candidate),
                self.refusal_of(candidate, inspection),
            )
        breakdown = scoring.breakdown(
            hit.candidate,
            fit,
            stage=hit.stage,
            tier=hit.tier,
            now=self.request.now,
            adjustments=[*scoring.penalties(inspection), *preference.adjustments],
        )
        return Assessment(
            hit=hit,
            fit=fit,
            breakdown=breakdown,
            total=scoring.total(breakdown),
            elsewhere=hit.is_for_other_harness(self.request.harness),
            inspection=inspection,
            preference=preference,
            runs_here=runs_here,
            refusal=refusal,
        )

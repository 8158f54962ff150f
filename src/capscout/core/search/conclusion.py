"""Builds a search's report, with its written reason, from the ranking and the sources' answers.

An outage is a failure that left a whole source unsearched. It makes the report incomplete.
"""

from collections.abc import Sequence
from itertools import chain, islice

from attrs import evolve

from capscout.core import scoring
from capscout.core.candidate import Answer, Keep
from capscout.core.errors import ErrorKind, SourceError
from capscout.core.relevance.fit import Match
from capscout.core.report import (
    BuiltInCheck,
    Confidence,
    Dropped,
    Entry,
    Recommendation,
    Report,
    Status,
    Step,
    Strength,
)
from capscout.core.risk.findings import Severity, Verdict
from capscout.core.search.assessment import Assessment, Ranking, SourceAnswer
from capscout.core.search.decision import choose, confidence_in, ends_search, is_exact
from capscout.core.search.request import Request
from capscout.core.source import Stage
from capscout.core.values.text import counted, listed, printable, shorten

_MAX_NAME_LENGTH = 100
_VERBS = {
    Recommendation.USE_BUILTIN: "Use",
    Recommendation.USE_EXISTING: "Use",
    Recommendation.INSTALL: "Install",
    Recommendation.REVIEW: "Have a person review",
}
_MATCH_PHRASES = {
    Match.EXACT: "Fits exactly",
    Match.PARTIAL: "Fits in part",
    Match.NONE: "Does not fit",
}
_MAX_WEAK_RATING = 2


def conclude(
    request: Request,
    ranking: Ranking,
    answers: Sequence[SourceAnswer],
    setup_errors: Sequence[SourceError] = (),
) -> Report:
    ordered = ranking.ordered
    best = choose(ordered)
    errors = [error for answer in answers for error in answer.errors]
    unanswered = (each for each in (ordered, *ranking.steps.values()) if not choose(each))
    errors += _inspection_outages([item for each in unanswered for item in each])
    # A plugin that failed to load matters only if the search had to go beyond this machine.
    missed = errors if ends_search(ranking) and not request.exhaustive else [*errors, *setup_errors]
    outages = {e.source for e in missed if e.is_outage and e.kind is not ErrorKind.OFFLINE}
    complete = not any(error.is_outage for error in missed) and not _sources_with(
        answers, Status.OFFLINE
    )

    shown = _listed_assessments(ranking, best, request.limit)
    entries = tuple(map(_entry, shown))
    steps = tuple(_step(*step, bool(outages)) for step in ranking.steps.items())
    if steps and best and best.fit.match is not Match.EXACT:
        sentences = [_summary_of_steps(steps)]
    else:
        sentences = _explanation(best, ordered, bool(outages))
    sentences += _unsearched_sources(answers, sorted(outages))
    if not is_exact(ranking):
        sentences += _blind_spots(answers)
    confidence = confidence_in(best, ordered) if best else Confidence.MEDIUM
    dropped = None
    if left_out := ranking.dropped:
        candidate = left_out.candidate
        dropped = Dropped(candidate.id, candidate.name, request.filter.lacking(candidate))
        if left_out.fits:
            sentences.append(
                f"{_name(left_out)} was left out, as it lacks {listed(dropped.lacks)}."
            )
    return Report(
        query=request.task,
        searched_at=request.now,
        recommendation=_recommendation(best, bool(outages)),
        match=best.fit.match if best else Match.NONE,
        confidence=confidence if complete else Confidence.LOW,
        reason=" ".join(sentences),
        complete=complete,
        built_in_check=_built_in_check(ordered, request.harness),
        best=next(
            (entry for item, entry in zip(shown, entries, strict=True) if item is best), None
        ),
        ranked=entries,
        sources=tuple(answer.summary for answer in answers),
        source_errors=tuple(
            sorted([*errors, *setup_errors], key=lambda e: (e.source, e.path or "", e.error))
        ),
        harness=request.harness,
        kinds=None if request.filter.kinds is None else tuple(sorted(request.filter.kinds)),
        dropped=dropped,
        notes=(ranking.note,) if ranking.note else (),
        steps=steps,
    )


def _recommendation(best: Assessment | None, outage: bool) -> Recommendation:
    otherwise = Recommendation.INCONCLUSIVE if outage else Recommendation.BUILD_CUSTOM
    return (best and best.action) or otherwise


def _step(text: str, ordered: Sequence[Assessment], outage: bool) -> Step:
    best = choose(ordered)
    return Step(
        text=text,
        match=best.fit.match if best else Match.NONE,
        recommendation=_recommendation(best, outage),
        reason=" ".join(_explanation(best, ordered, outage)),
        best=_entry(best) if best else None,
    )


def _summary_of_steps(steps: Sequence[Step]) -> str:
    sentences = [f"No one thing does all {len(steps)} steps."]
    for number, step in enumerate(steps, 1):
        answer = _display_name(step.best.candidate.name) if step.best else "nothing fits"
        sentences.append(f"Step {number}: {answer}.")
    return " ".join(sentences)


def _listed_assessments(ranking: Ranking, best: Assessment | None, limit: int) -> list[Assessment]:
    """Return up to `limit` assessments, reserving room for the best and each step's top two."""
    steps = [list(filter(_is_worth_listing, ordered)) for ordered in ranking.steps.values()]
    firsts = [choose(ordered) or ordered[0] for ordered in steps if ordered]
    seconds = [item for ordered in steps for item in ordered[:2] if item.fits]
    wanted = chain(
        [best] if best else [], firsts, seconds, filter(_is_worth_listing, ranking.ordered)
    )
    kept = set(islice(dict.fromkeys(id(item.hit) for item in wanted), limit))
    return [item for item in ranking.ordered if id(item.hit) in kept]


def _is_worth_listing(item: Assessment) -> bool:
    """Return False for a built-in tool that has nothing to do with the task."""
    return item.hit.stage is not Stage.BUILTIN or item.fit.closeness > 0


def _inspection_outages(ordered: Sequence[Assessment]) -> list[SourceError]:
    """Return one error for each distinct fetch failure, naming the best candidate it affected."""
    outages = {
        outage.error: evolve(outage, source="inspection", path=item.candidate.id)
        for item in reversed(ordered)
        if item.fits and item.inspection and (outage := item.inspection.outage)
    }
    return list(outages.values())


def _explanation(best: Assessment | None, ordered: Sequence[Assessment], outage: bool) -> list[str]:
    """Return the sentences that say what to use, and what was passed over."""
    # Until a candidate is inspected, its score rests partly on unknown values.
    judged = (item for item in ordered if best is None or not item.awaits_inspection)
    passed_over = next((item for item in judged if item.fits and item.blocking_reason), None)
    if best is None or best.action is None:
        if outage:
            sentences = ["No answer: nothing usable was found, but the search was incomplete."]
        else:
            sentences = ["Nothing usable fits." if passed_over else "Nothing fits."]
    else:
        partly = best.fit.match is Match.PARTIAL
        verb = "Use or extend" if partly and best.is_available else _VERBS[best.action]
        degree = "in part" if partly else "exactly"
        sentences = [f"{verb} {_name(best)}: it fits {degree}; {_status_phrase(best)}."]
        if remark := best.preference.remark:
            sentences.append(f"{remark[0].upper()}{remark[1:]}.")
    if passed_over and (
        best is None or passed_over.breakdown.relevance.value >= int(best.breakdown.relevance.value)
    ):
        sentences.append(f"Passed over {_name(passed_over)}: {passed_over.blocking_reason}.")
    return sentences


def _name(item: Assessment) -> str:
    return _display_name(item.candidate.name)


def _display_name(name: str) -> str:
    return printable(shorten(name, _MAX_NAME_LENGTH))


def _unsearched_sources(answers: Sequence[SourceAnswer], outages: Sequence[str]) -> list[str]:
    """Return sentences that name the sources that were not searched, and why."""
    gaps = {
        "Failed or timed out": outages,
        "Offline, so not searched": _sources_with(answers, Status.OFFLINE),
        "Not set up, so not searched": _sources_with(
            [answer for answer in answers if not answer.result.blind_spot], Status.SKIPPED
        ),
    }
    return [f"{cause}: {listed(names, 12)}." for cause, names in gaps.items() if names]


def _sources_with(answers: Sequence[SourceAnswer], status: Status) -> list[str]:
    return [answer.source.name for answer in answers if answer.status is status]


def _blind_spots(answers: Sequence[SourceAnswer]) -> list[str]:
    """Return sentences that say why a source may have missed a match."""
    names: dict[str, list[str]] = {}
    for answer in answers:
        if cause := answer.result.blind_spot:
            names.setdefault(printable(shorten(cause, 200)), []).append(answer.source.name)
    return [f"Could be missed on {listed(some, 12)}: {cause}." for cause, some in names.items()]


def _built_in_check(ordered: Sequence[Assessment], harness: str | None) -> BuiltInCheck:
    closest = next((item for item in ordered if item.hit.stage is Stage.BUILTIN), None)
    if closest and (closest.fits or closest.fit.closeness > 0):
        reason = closest.fit.reason
        named = closest.candidate.name in reason
        return BuiltInCheck(
            closest.fits, reason if named else f"{closest.candidate.name}: {reason}"
        )
    if closest:
        return BuiltInCheck(False, "no built-in tool does this")
    if harness:
        return BuiltInCheck(False, f"no built-in tool of {harness} was searched")
    return BuiltInCheck(False, "no harness was named or detected, so no built-in tool is assumed")


def _entry(item: Assessment) -> Entry:
    inspection, candidate = item.inspection, item.hit.with_source_details()
    fit = f"{_MATCH_PHRASES[item.fit.match]} ({item.fit.reason.rstrip('.')})"
    return Entry(
        candidate=evolve(candidate, install_cmd=None) if item.refusal else candidate,
        stage=item.hit.stage,
        match=item.fit.match,
        score=item.score,
        strength=_strength(item),
        breakdown=item.breakdown,
        rationale=f"{fit}; {_status_phrase(item)}.",
        caveats=tuple(dict.fromkeys(_caveats(item))),
        runs_here=item.runs_here,
        verdict=item.verdict,
        findings=inspection.findings if inspection else (),
        unread=inspection.unread if inspection else (),
        inspection_notes=inspection.notes if inspection else (),
        refusal=item.refusal.why if item.refusal else None,
    )


def _status_phrase(item: Assessment) -> str:
    """Return a phrase on whether the candidate is installed, inspected or refused."""
    candidate = item.candidate
    if item.refusal:
        return item.refusal.why
    if item.preference.rival_reason:
        return item.preference.rival_reason
    if item.is_available and candidate.person_only:
        return "already installed, but only a person may call it"
    if item.is_available:
        return "built in" if item.hit.stage is Stage.BUILTIN else "already installed"
    if item.fits and item.blocking_reason:
        return item.blocking_reason
    if item.elsewhere:
        return f"installed for {listed(candidate.available_in)} only"
    if candidate.endpoint:
        return "a hosted service, with no files to read"
    if item.inspected_at_hearing:
        return f"kept after a hearing, at {candidate.pin}"
    if item.inspection is None:
        return f"found by {listed(item.hit.sources)} and not inspected"
    if item.inspection.blocked or item.verdict is None:
        return "inspection blocked, so its files are unread"
    pinned = f"at {candidate.pin}" if candidate.pin else "with no pin"
    return f"read {pinned}, verdict {item.verdict}"


def _strength(item: Assessment) -> Strength:
    if not item.action:
        return Strength.WEAK
    cautioned = item.verdict is Verdict.CAUTION
    return Strength.STRONG if item.score >= scoring.STRONG and not cautioned else Strength.VIABLE


def _caveats(item: Assessment) -> list[str]:
    caveats = list(item.candidate.notes)
    if item.runs_here and item.runs_here.answer is Answer.NO:
        caveats += [f"cannot run here: {reason}" for reason in item.runs_here.reasons]
    judgement = item.candidate.judgement
    if judgement and judgement.keep is Keep.WITH_A_BOUNDARY:
        caveats.append(f"kept with a boundary: {judgement.verdict}")
    if item.inspection:
        caveats += [
            f"{finding.rule} in {finding.path}: {finding.why}"
            for finding in item.inspection.findings
            if finding.severity is not Severity.NOTE
        ]
        if unread := [file.path for file in item.inspection.unread if file.code]:
            caveats.append(f"{counted(len(unread), 'file')} of code unread: {listed(unread, 3)}")
    if item.fits:
        caveats += [item.reason for item in item.breakdown.adjustments if item.points < 0]
        caveats += [
            f"{name}: {criterion.reason}"
            for name, criterion in item.breakdown.criteria.items()
            if criterion.value <= _MAX_WEAK_RATING
        ]
    return caveats

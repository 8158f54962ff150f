"""The report, from a ranking and from how each source fared."""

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
from capscout.core.search.answers import SourceAnswer
from capscout.core.search.decision import choose, confidence_in, ends_search, is_exact
from capscout.core.search.ranking import Assessment, Ranking
from capscout.core.search.request import Request
from capscout.core.source import Stage
from capscout.core.values.text import counted, listed, printable, shorten

_NAME_WIDTH = 100
_VERBS = {
    Recommendation.USE_BUILTIN: "Use",
    Recommendation.USE_EXISTING: "Use",
    Recommendation.INSTALL: "Install",
    Recommendation.REVIEW: "Have a person review",
}
_FITS = {Match.EXACT: "Fits exactly", Match.PARTIAL: "Fits in part", Match.NONE: "Does not fit"}
_WEAK_VALUE = 2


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
    errors += _inspection_outages([one for each in unanswered for one in each])
    # A plugin that did not load is missed only if the search had to go on.
    missed = errors if ends_search(ranking) and not request.exhaustive else [*errors, *setup_errors]
    outages = {e.source for e in missed if e.is_outage and e.kind is not ErrorKind.OFFLINE}
    complete = not any(error.is_outage for error in missed) and not _named(answers, Status.OFFLINE)

    shown = _shown(ranking, best, request.limit)
    entries = tuple(map(entry_for, shown))
    steps = tuple(_step(*step, bool(outages)) for step in ranking.steps.items())
    if steps and best and best.fit.match is not Match.EXACT:
        sentences = [_summary(steps)]
    else:
        sentences = _findings(best, ordered, bool(outages))
    sentences += _gaps(answers, sorted(outages))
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
        best=next((entry for one, entry in zip(shown, entries, strict=True) if one is best), None),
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
        reason=" ".join(_findings(best, ordered, outage)),
        best=entry_for(best) if best else None,
    )


def _summary(steps: Sequence[Step]) -> str:
    answers = (
        f"Step {number}: {_named_so(step.best.candidate.name) if step.best else 'nothing fits'}."
        for number, step in enumerate(steps, 1)
    )
    return " ".join([f"No one thing does all {len(steps)} steps.", *answers])


def _shown(ranking: Ranking, best: Assessment | None, limit: int) -> list[Assessment]:
    """The best, and each step's first two, take their places before the rest do."""
    steps = [list(filter(_is_near, ordered)) for ordered in ranking.steps.values()]
    firsts = [choose(ordered) or ordered[0] for ordered in steps if ordered]
    seconds = [one for ordered in steps for one in ordered[:2] if one.fits]
    wanted = chain([best] if best else [], firsts, seconds, filter(_is_near, ranking.ordered))
    kept = set(islice(dict.fromkeys(id(one.found) for one in wanted), limit))
    return [one for one in ranking.ordered if id(one.found) in kept]


def _is_near(one: Assessment) -> bool:
    """Unrelated built-ins are no near misses."""
    return one.found.stage is not Stage.BUILTIN or one.fit.closeness > 0


def _inspection_outages(ordered: Sequence[Assessment]) -> list[SourceError]:
    """One for each cause, naming the best candidate that it kept from being read."""
    outages = {
        outage.error: evolve(outage, source="inspection", path=one.candidate.id)
        for one in reversed(ordered)
        if one.fits and one.inspection and (outage := one.inspection.outage)
    }
    return list(outages.values())


def _findings(best: Assessment | None, ordered: Sequence[Assessment], outage: bool) -> list[str]:
    # Until a candidate is read, its score is made partly of unknowns.
    judged = (one for one in ordered if best is None or not one.awaits_inspection)
    passed_over = next((one for one in judged if one.fits and one.obstacle), None)
    if best is None or best.action is None:
        if outage:
            sentences = ["No answer: nothing usable was found, but the search was incomplete."]
        else:
            sentences = ["Nothing usable fits." if passed_over else "Nothing fits."]
    else:
        partly = best.fit.match is Match.PARTIAL
        verb = "Use or extend" if partly and best.at_hand else _VERBS[best.action]
        degree = "in part" if partly else "exactly"
        sentences = [f"{verb} {_name(best)}: it fits {degree}; {standing(best)}."]
        if remark := best.preference.remark:
            sentences.append(f"{remark[0].upper()}{remark[1:]}.")
    if passed_over and (
        best is None or passed_over.breakdown.relevance.value >= int(best.breakdown.relevance.value)
    ):
        sentences.append(f"Passed over {_name(passed_over)}: {passed_over.obstacle}.")
    return sentences


def _name(one: Assessment) -> str:
    return _named_so(one.candidate.name)


def _named_so(name: str) -> str:
    return printable(shorten(name, _NAME_WIDTH))


def _gaps(answers: Sequence[SourceAnswer], outages: Sequence[str]) -> list[str]:
    gaps = {
        "Failed or timed out": outages,
        "Offline, so not searched": _named(answers, Status.OFFLINE),
        "Not set up, so not searched": _named(
            [answer for answer in answers if not answer.result.blind_spot], Status.SKIPPED
        ),
    }
    return [f"{cause}: {listed(names, 12)}." for cause, names in gaps.items() if names]


def _named(answers: Sequence[SourceAnswer], status: Status) -> list[str]:
    return [answer.source.name for answer in answers if answer.status is status]


def _blind_spots(answers: Sequence[SourceAnswer]) -> list[str]:
    names: dict[str, list[str]] = {}
    for answer in answers:
        if cause := answer.result.blind_spot:
            names.setdefault(printable(shorten(cause, 200)), []).append(answer.source.name)
    return [f"Could be missed on {listed(some, 12)}: {cause}." for cause, some in names.items()]


def _built_in_check(ordered: Sequence[Assessment], harness: str | None) -> BuiltInCheck:
    closest = next((one for one in ordered if one.found.stage is Stage.BUILTIN), None)
    if closest and (closest.fits or closest.fit.closeness > 0):
        reason = closest.fit.reason
        named = closest.candidate.name in reason
        return BuiltInCheck(
            closest.fits, reason if named else f"{closest.candidate.name}: {reason}"
        )
    if closest:
        return BuiltInCheck(False, "no built-in tool does this")
    if harness:
        return BuiltInCheck(False, f"no built-in tool of {harness} was among what was searched")
    return BuiltInCheck(False, "no harness was named or detected, so no built-in tool is assumed")


def entry_for(one: Assessment) -> Entry:
    inspection, candidate = one.inspection, one.found.stamped()
    return Entry(
        candidate=evolve(candidate, install_cmd=None) if one.refusal else candidate,
        stage=one.found.stage,
        match=one.fit.match,
        score=one.score,
        strength=_strength(one),
        breakdown=one.breakdown,
        rationale=f"{_FITS[one.fit.match]} ({one.fit.reason.rstrip('.')}); {standing(one)}.",
        caveats=tuple(dict.fromkeys(_caveats(one))),
        runs_here=one.runs_here,
        verdict=one.verdict,
        findings=inspection.findings if inspection else (),
        unread=inspection.unread if inspection else (),
        inspection_notes=inspection.notes if inspection else (),
        refusal=one.refusal.why if one.refusal else None,
    )


def standing(one: Assessment) -> str:
    """Where it stands apart from its fit, as a phrase."""
    candidate = one.candidate
    if one.refusal:
        return one.refusal.why
    if one.preference.rival:
        return one.preference.rival
    if one.at_hand and candidate.person_only:
        return "already installed, but only a person may call it"
    if one.at_hand:
        return "built in" if one.found.stage is Stage.BUILTIN else "already installed"
    if one.fits and one.obstacle:
        return one.obstacle
    if one.elsewhere:
        return f"installed for {listed(candidate.available_in)} only"
    if candidate.endpoint:
        return "a hosted service, with no files to read"
    if one.heard:
        return f"kept after a hearing, at {candidate.pin}"
    if one.inspection is None:
        return f"found by {listed(one.found.sources)} and not inspected"
    if one.inspection.blocked or one.verdict is None:
        return "inspection blocked, so its files are unread"
    pinned = f"at {candidate.pin}" if candidate.pin else "with no pin"
    return f"read {pinned}, verdict {one.verdict}"


def _strength(one: Assessment) -> Strength:
    if not one.action:
        return Strength.WEAK
    cautioned = one.verdict is Verdict.CAUTION
    return Strength.STRONG if one.score >= scoring.STRONG and not cautioned else Strength.VIABLE


def _caveats(one: Assessment) -> list[str]:
    caveats = list(one.candidate.notes)
    if one.runs_here and one.runs_here.answer is Answer.NO:
        caveats += [f"cannot run here: {reason}" for reason in one.runs_here.reasons]
    judgement = one.candidate.judgement
    if judgement and judgement.keep is Keep.WITH_A_BOUNDARY:
        caveats.append(f"kept with a boundary: {judgement.verdict}")
    if one.inspection:
        caveats += [
            f"{finding.rule} in {finding.path}: {finding.why}"
            for finding in one.inspection.findings
            if finding.severity is not Severity.NOTE
        ]
        if unread := [file.path for file in one.inspection.unread if file.code]:
            caveats.append(f"{counted(len(unread), 'file')} of code unread: {listed(unread, 3)}")
    if one.fits:
        caveats += [item.reason for item in one.breakdown.adjustments if item.points < 0]
        caveats += [
            f"{name}: {criterion.reason}"
            for name, criterion in one.breakdown.criteria.items()
            if criterion.value <= _WEAK_VALUE
        ]
    return caveats

"""Choose which of a report's installed candidates the hook names, and say why."""

from capscout.core.candidate import Candidate
from capscout.core.relevance.fit import HOOK_FROM, Match
from capscout.core.report import Entry, Report, Strength
from capscout.core.source import Stage
from capscout.core.values.text import listed

MOST_NAMED = 3
_BEHIND_THE_FIRST = 0.15  # in probability


def worth_naming(report: Report) -> list[Candidate]:
    """Return the best for the task and for each step, then those that are nearly as likely."""
    if _is_for_a_builtin(report):
        return []
    likely = [each for each in report.ranked if not _objection(each, report.harness)]
    close = [e for e in likely if _probability(e) >= _probability(likely[0]) - _BEHIND_THE_FIRST]
    of_steps = [s.best for s in report.steps if s.best and not _objection(s.best, report.harness)]
    entries = [*close[:1], *of_steps, *close[1:]]
    return list({each.candidate.id: each.candidate for each in entries}.values())[:MOST_NAMED]


def explanation(report: Report) -> str:
    """Say whether the hook would speak if the task were a prompt, and if not, why not."""
    if report.query.lstrip().startswith("/"):
        return "would stay silent: the prompt is a slash command"
    if named := worth_naming(report):
        return f"would name {listed([each.name for each in named])}"
    if _is_for_a_builtin(report):
        return "would stay silent: a built-in tool does this"
    nearest = next((each for each in report.ranked if each.stage is Stage.LOCAL), None)
    if nearest is None:
        return "would stay silent: nothing installed comes near"
    return f"would stay silent: {nearest.candidate.name} {_objection(nearest, report.harness)}"


def _is_for_a_builtin(report: Report) -> bool:
    return bool(report.best and report.best.stage is Stage.BUILTIN and report.match is Match.EXACT)


def _objection(entry: Entry, harness: str | None) -> str | None:
    """Return why the hook must not name this entry, as a phrase that follows its name."""
    thing, available_in = entry.candidate, entry.candidate.available_in
    if entry.stage is not Stage.LOCAL or (harness and available_in and harness not in available_in):
        return "is not installed for this harness"
    if entry.match is Match.NONE:
        return f"does not fit ({entry.breakdown.relevance.reason.removeprefix('none: ')})"
    if entry.strength is Strength.WEAK or entry.refusal:
        return "cannot be recommended here"
    if "shadowed_by" in thing.extra:
        return "is shadowed by another of its name"
    adjustments = entry.breakdown.adjustments
    if sum(each.points for each in adjustments) < 0:
        return f"is marked down ({listed([a.reason for a in adjustments if a.points < 0])})"
    if _probability(entry) < HOOK_FROM:
        return f"has a probability of {_probability(entry):.2f}, and the hook needs {HOOK_FROM}"
    return None


def _probability(entry: Entry) -> float:
    return entry.breakdown.probability or 0.0

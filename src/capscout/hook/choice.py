"""Choose which of a report's installed candidates the hook names."""

from capscout.core.candidate import Candidate
from capscout.core.relevance.fit import Match
from capscout.core.relevance.scale import odds_at
from capscout.core.relevance.task import parse_task
from capscout.core.report import Entry, Report, Strength
from capscout.core.scoring import closeness_of
from capscout.core.source import Stage

MOST_NAMED = 3
# On the scale of odds. A prompt must fit better if it leans on the conversation.
_LEAST_ODDS = 2.0
_FOR_LEANING = 12.0
_BEHIND_THE_FIRST = 1.5


def worth_naming(report: Report) -> list[Candidate]:
    """The best for each step, and then those that are nearly as close as the first."""
    if report.best and report.best.stage is Stage.BUILTIN and report.match is Match.EXACT:
        return []
    need = parse_task(report.query)
    least = _LEAST_ODDS + _FOR_LEANING * need.leaning
    usable = [each for each in report.ranked if _is_usable(each, report.harness)]
    close = [e for e in usable if _odds(e) >= max(least, _odds(usable[0]) - _BEHIND_THE_FIRST)]
    of_steps = [s.best for s in report.steps if s.best and _is_usable(s.best, report.harness)]
    entries = [*close[:1], *(each for each in of_steps if _odds(each) >= least), *close[1:]]
    return list({each.candidate.id: each.candidate for each in entries}.values())[:MOST_NAMED]


def _is_usable(entry: Entry, harness: str | None) -> bool:
    thing = entry.candidate
    is_here = entry.stage is Stage.LOCAL and harness in (thing.available_in or [harness])
    return is_here and entry.strength is not Strength.WEAK and "shadowed_by" not in thing.extra


def _odds(entry: Entry) -> float:
    return odds_at(closeness_of(entry.breakdown.relevance.value, entry.match))

"""Choose which of a report's installed candidates the hook names, and say why."""

import re
from collections.abc import Sequence

from capscout.core.candidate import Candidate
from capscout.core.relevance.fit import HOOK_FROM, Match
from capscout.core.report import Confidence, Entry, Report, Strength
from capscout.core.source import Stage
from capscout.core.values.text import listed
from capscout.settings import Settings

MAX_NAMED = 3
MAX_BEHIND = 0.15  # how far a runner-up's probability may be below the first's


def worth_naming(report: Report) -> list[Candidate]:
    """Return the best for the task and for each step, and close rivals of a best in doubt."""
    if _is_for_a_builtin(report):
        return []
    likely = [each for each in report.ranked if not _objection(each, report)]
    close = [e for e in likely if _probability(e) >= _probability(likely[0]) - MAX_BEHIND]
    if report.confidence is Confidence.HIGH:
        close = close[:1]
    of_steps = [s.best for s in report.steps if s.best and not _objection(s.best, report)]
    entries = [*close[:1], *of_steps, *close[1:]]
    return list({each.candidate.id: each.candidate for each in entries}.values())[:MAX_NAMED]


def withheld(
    candidates: Sequence[Candidate], prompt: str, settings: Settings
) -> dict[Candidate, str]:
    """Return those that the user does not want named, each with a phrase that says why."""
    if not candidates:
        return {}
    from capscout.scout.usage.offers import paused, without_muted

    unasked = [candidate for candidate in candidates if not is_asked_for(candidate, prompt)]
    reasons = dict.fromkeys(paused(settings, unasked), "is paused, as it was offered in vain")
    unmuted = without_muted(candidates, settings)
    return reasons | {candidate: "is muted" for candidate in candidates if candidate not in unmuted}


def is_asked_for(candidate: Candidate, prompt: str) -> bool:
    """Return whether the prompt uses the candidate's name as a name, and not as ordinary words."""
    words = re.split(r"[\s_-]+", candidate.name)
    spelled = "[`'\"]?" + r"[\s_-]+".join(map(re.escape, words)) + "[`'\"]?"
    forms = [rf"{spelled}\s+(?:skill|agent|subagent|command)", rf"(?:skill|agent)\s+{spelled}"]
    forms.append(("[$/]?" if len(words) > 1 else "[$/]") + re.escape(candidate.name))
    return bool(re.search(rf"(?<![\w-])(?:{'|'.join(forms)})(?![\w-])", prompt, re.IGNORECASE))


def explanation(report: Report, settings: Settings) -> str:
    """Say whether the hook would speak if the task were a prompt, and if not, why not."""
    if report.query.lstrip().startswith("/"):
        return "would stay silent: the prompt is a slash command"
    if named := worth_naming(report):
        reasons = withheld(named, report.query, settings)
        names = listed(each.name for each in named if each not in reasons)
        why = listed(f"{each.name} {reason}" for each, reason in reasons.items())
        if not names:
            return f"would stay silent: {why}"
        return f"would name {names}" + (f"; {why}" if why else "")
    if _is_for_a_builtin(report):
        return "would stay silent: a built-in tool does this"
    nearest = next((each for each in report.ranked if each.stage is Stage.LOCAL), None)
    if nearest is None:
        return "would stay silent: nothing installed comes near"
    return f"would stay silent: {nearest.candidate.name} {_objection(nearest, report)}"


def _is_for_a_builtin(report: Report) -> bool:
    return bool(report.best and report.best.stage is Stage.BUILTIN and report.match is Match.EXACT)


def _objection(entry: Entry, report: Report) -> str | None:
    """Return why the hook must not name this entry, as a phrase that follows its name."""
    candidate, available_in, harness = entry.candidate, entry.candidate.available_in, report.harness
    if entry.stage is not Stage.LOCAL or (harness and available_in and harness not in available_in):
        return "is not installed for this harness"
    if entry.match is Match.NONE:
        return f"does not fit ({entry.breakdown.relevance.reason.removeprefix('none: ')})"
    if entry.strength is Strength.WEAK or entry.refusal:
        return "cannot be recommended here"
    if candidate.installation.shadowed_by:
        return "is shadowed by another of its name"
    adjustments = entry.breakdown.adjustments
    if sum(each.points for each in adjustments) < 0 and not is_asked_for(candidate, report.query):
        return f"is marked down ({listed([a.reason for a in adjustments if a.points < 0])})"
    if _probability(entry) < HOOK_FROM:
        return f"has a probability of {_probability(entry):.2f}, and the hook needs {HOOK_FROM}"
    return None


def _probability(entry: Entry) -> float:
    return entry.breakdown.probability or 0.0

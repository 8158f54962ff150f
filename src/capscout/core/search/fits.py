"""Asks the matcher how well candidates fit a task and its steps, once for each candidate."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from capscout.core.candidate import Candidate
from capscout.core.relevance.fit import DECISIVE, Fit, Match
from capscout.core.source import Query
from capscout.core.values.text import listed


class FitCache:
    def __init__(self, query: Query, checkpoint: Callable[[], None]) -> None:
        self.steps = query.steps
        self.note: str | None = None  # the matcher's note for the report
        self._query = query
        self._checkpoint = checkpoint
        self._known: defaultdict[str, dict[Candidate, Fit]] = defaultdict(dict)

    def fits(self, candidates: Sequence[Candidate]) -> list[list[Fit]]:
        """Return the candidates' fits to the whole task, and then to each step."""
        whole, *steps = (
            self._fits_to(text, candidates) for text in (self._query.text, *self.steps)
        )
        if steps:
            steps = [list(map(_fit_to_step, whole, fits)) for fits in steps]
            whole = [across_steps(*fits) for fits in zip(whole, *steps, strict=True)]
        return [whole, *steps]

    def _fits_to(self, text: str, candidates: Sequence[Candidate]) -> list[Fit]:
        self._checkpoint()
        known, unlisted = self._known[text], []
        for candidate in (each for each in candidates if each not in known):
            # A tool that lists what it can and cannot do is judged by that list alone.
            if candidate.can or candidate.cannot:
                from capscout.core.relevance.builtin_jobs import judge_builtin

                known[candidate] = judge_builtin(text, candidate)
            else:
                unlisted.append(candidate)
        if unlisted:
            matched = self._query.matcher.judge(text, unlisted, self._query.deadline)
            known.update(zip(unlisted, matched.fits, strict=True))
            self.note = matched.note or self.note
        return [known[candidate] for candidate in candidates]


def _fit_to_step(whole: Fit, step: Fit) -> Fit:
    """Apply the whole task's prohibitions, which are cut out of a step's text."""
    return whole if whole.is_forbidden else step


def across_steps(whole: Fit, *steps: Fit) -> Fit:
    """Return the fit to a whole task: exact if every step is done, and partial if any is."""
    done = [str(number) for number, fit in enumerate(steps, 1) if fit.match is not Match.NONE]
    if whole.conflict >= DECISIVE and len(done) == len(steps):
        return whole  # "tune queries and add indexes in MongoDB" names its product only once
    if all(fit.match is Match.EXACT for fit in steps) and not whole.conflict:
        least = max(whole.probability, min(fit.probability for fit in steps))
        return whole._replace(match=Match.EXACT, reason="does every step", probability=least)
    if len(done) == len(steps) and whole.match is not Match.NONE:
        return whole
    if not done:
        return whole._replace(match=Match.PARTIAL) if whole.match is Match.EXACT else whole
    reason = max(steps, key=lambda fit: (fit.match is not Match.NONE, fit.closeness)).reason
    label = "step" if len(done) == 1 else "steps"
    return whole._replace(
        match=Match.PARTIAL, reason=f"{label} {listed(done)} of {len(steps)}: {reason}"
    )

"""Orders tools by how likely a task is to need them, including tools that it does not mention.

Each request and each of its steps is ranked separately. A tool's score is then a weighted sum of
the features in `WEIGHTS`, which `python -m benchmarks.fit_selection` trains. Several features
concern the tool's family: the tools of the same server or group, or with the same name prefix.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from heapq import nlargest
from typing import NamedTuple

from capscout.core.relevance.frame import effect_of
from capscout.core.relevance.steps import steps_of
from capscout.core.values.text import shorten
from capscout.tools.selection.pool import ToolRanking
from capscout.tools.selection.relations import MAX_FAMILY, Relations
from capscout.tools.selection.turn import UserRequest

# Each comment describes a feature of one tool.
WEIGHTS = {
    "match": 2.25,  # the matcher's probability that it is the right tool for some step
    "step_rank": 0.96,  # its best reciprocal rank over the steps
    "implied_rank": 2.52,  # its reciprocal rank for steps that a path or a URL implies
    "term_score": 1.70,  # its score in the index for a whole request
    "name_mentioned": 0.66,  # the share of its name that the task mentions
    "name_length": -0.72,  # log of its name's word count; long names are specialised
    "unasked_change": -1.09,  # it updates, deletes or buys, which the task did not ask for
    "family_match": 0.51,  # log of its family's largest share of one step's `match`
    "family_mentioned": 1.61,  # the share of its family's name that the task mentions
    "family_size": -0.57,  # log of the number of tools in its family
    "family_called": 1.45,  # the model has recently called a tool of its family
    "follows_call": 1.58,  # it works on what the latest call made or found
}
_FAMILIES = 3  # how many of the likeliest families have all of their tools scored

_CLAUSE_END = re.compile(r"(?<=[.?!])\s|\n|,? (?:and|then) ")
_PATH = (
    r"(?<![\w:/.@-])(?:(?:~|\.{1,2})?/[\w.-]|[A-Za-z]:\\"
    r"|[\w/-]+\.(?:md|txt|[ct]sv|json|ya?ml|toml|html|xml|log|py|ts)\b)"
)
_SAVES = re.compile(
    r"(?i)\b(?:sav(?:e|ed|ing)|stored?|writ(?:e|ten|ing)|export(?:ed)?|output|keep)\b"
    rf".{{0,200}}?(?:{_PATH}|\b(?:files?|folder|directory|locally|disk|markdown)\b)"
)
_URL = re.compile(r"\bhttps?://|\bwww\.|(?<![@\w.-])[\w.-]+\.(?:com|org|net|io)\b")


class RankedText(NamedTuple):
    """A request, one of its steps or a step that it implies, with the tools ranked for it."""

    ranking: ToolRanking
    weight: float
    label: str  # shown in explanations; empty for the last message


class ToolScores:
    """Scores the search hits, and the other tools in the most likely or mentioned families.

    `called` are the tools that were called for this task, and `earlier` are those called before it
    began. Both lists have the latest first.
    """

    def __init__(
        self,
        relations: Relations,
        rank: Callable[[str], ToolRanking],
        requests: Sequence[UserRequest],
        called: Sequence[str] = (),
        earlier: Sequence[str] = (),
    ) -> None:
        self._relations = relations
        self._texts: list[RankedText] = []
        self._requests: list[RankedText] = []
        self._implied: list[RankedText] = []
        self.steps: list[RankedText] = []  # a single-step request counts as one step
        for text, weight, origin in requests:
            whole = RankedText(rank(text), weight, origin)
            steps = [RankedText(rank(s), weight, repr(shorten(s, 60))) for s in steps_of(text)]
            implied = [RankedText(rank(s), weight / 2, label) for s, label in _implied_steps(text)]
            # The whole request is ranked too, since a step may refer to another: "and delete it".
            self._texts += [*steps, whole, *implied]
            self._requests.append(whole)
            self._implied += implied
            self.steps += steps or [whole]
        self.fitting = {name for text in self._texts for name in text.ranking.fitting}
        self._words = {word for text in self._texts for word in text.ranking.words}
        self.effects = set(map(effect_of, self._words))  # such as "read" or "delete"
        self._terms = _best_weights(self._texts, lambda ranking: ranking.terms)
        self._family_match = _best_weights(self._texts, self._family_shares)
        self.followers = relations.followers(called[0]) if called else {}
        self._called_families = {relations.family[name] for name in [*called, *earlier]}
        self.reasons = self._find_tools(called)
        self.features = self._features()
        scores = {
            name: sum(WEIGHTS[key] * value for key, value in features.items())
            for name, features in self.features.items()
        }
        self.order = sorted(scores, key=lambda name: (-scores[name], name))

    def mentions_family_of(self, name: str) -> bool:
        """Return whether the task has a word from the name of this tool's family."""
        return not self._words.isdisjoint(self._relations.profile(name).family)

    def _family_shares(self, ranking: ToolRanking) -> dict[str, float]:
        """Return each family's probability of having the best of the ranking's tools."""
        total = sum(fit.chance for fit in ranking.fits.values()) or 1.0
        shares: dict[str, float] = defaultdict(float)
        for name, fit in ranking.fits.items():
            shares[self._relations.family[name]] += fit.chance / total
        return shares

    def _find_tools(self, called: Sequence[str]) -> dict[str, str]:
        """Return the tools to score, each with the best reason to choose it."""
        hits = [
            (weight / position, name, f"for {label}: {fit.reason}" if label else fit.reason)
            for ranking, weight, label in self._texts
            for position, (name, fit) in enumerate(ranking.fits.items(), 1)
        ]
        reasons = {name: reason for _, name, reason in sorted(hits)}
        for name in self.followers:
            reasons.setdefault(name, f"it can follow the call of {called[0]}")
        likely = [family for family, match in self._family_match.items() if match >= 0.1]
        families = nlargest(_FAMILIES, likely, key=self._family_match.__getitem__)
        mentioned = [name for name in reasons if self.mentions_family_of(name)]
        families += {self._relations.family[name]: None for name in [*mentioned, *called]}
        for family in families:
            members = self._relations.members[family]
            for name in members if len(members) <= MAX_FAMILY else ():
                reasons.setdefault(name, f"the task uses other tools of {family}")
        return reasons

    def _features(self) -> dict[str, dict[str, float]]:
        """Return the value of each feature in `WEIGHTS` for each tool."""
        step_ranks = _best_weights(self.steps, _reciprocal_ranks)
        implied_ranks = _best_weights(self._implied, _reciprocal_ranks)
        term_scores = _best_weights(self._requests, lambda ranking: ranking.term_scores)
        unasked = {"update", "delete", "buy"} - self.effects
        features = {}
        for name in self.reasons:
            profile, family = self._relations.profile(name), self._relations.family[name]
            fits = ((t.weight, t.ranking.fits.get(name)) for t in self._texts)
            features[name] = {
                "match": _any_of(weight * fit.chance for weight, fit in fits if fit),
                "step_rank": step_ranks.get(name, 0.0),
                "implied_rank": implied_ranks.get(name, 0.0),
                "term_score": term_scores.get(name, 0.0),
                "name_mentioned": _mean([float(term in self._terms) for term in profile.name]),
                "name_length": math.log(1 + len(profile.name)),
                "unasked_change": float(profile.effect in unasked),
                "family_match": math.log(self._family_match.get(family, 0.0) + 0.01),
                "family_mentioned": _mean([self._terms.get(t, 0.0) for t in profile.family]),
                "family_size": math.log(len(self._relations.members[family])),
                "family_called": float(family in self._called_families),
                "follows_call": self.followers.get(name, 0.0),
            }
        return features


def _best_weights(
    texts: Sequence[RankedText], values: Callable[[ToolRanking], Mapping[str, float]]
) -> dict[str, float]:
    """Return each key's highest value in any of the texts, scaled by that text's weight."""
    best: dict[str, float] = {}
    for text in texts:
        for key, value in values(text.ranking).items():
            best[key] = max(best.get(key, 0.0), text.weight * value)
    return best


def _reciprocal_ranks(ranking: ToolRanking) -> dict[str, float]:
    return {name: 1 / position for position, name in enumerate(ranking.fits, 1)}


def _mean(values: Sequence[float]) -> float:
    return sum(values) / len(values) if values else 0.0


def _any_of(probabilities: Iterable[float]) -> float:
    """Return the probability that at least one of these independent events happens."""
    return 1 - math.prod(1 - each for each in probabilities)


def _implied_steps(task: str) -> list[tuple[str, str]]:
    """Return the steps that a task's paths and URLs imply, each with a label for reasons."""
    steps = {}
    for clause in _CLAUSE_END.split(task[:4000]):
        if _SAVES.search(clause):
            steps["write file"] = "saving a file"
        elif re.search(_PATH, clause):
            steps["read file"] = "the file that the task names"
        if _URL.search(clause):
            steps["fetch or navigate to a URL"] = "the URL in the task"
    return list(steps.items())

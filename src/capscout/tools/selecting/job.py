"""Estimate the chance that a job needs each tool, from its steps and the links between tools.

The model is logistic. `python -m benchmarks.fit_selection` fits its weights.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from enum import Flag, auto
from heapq import nlargest
from typing import NamedTuple

from capscout.core.relevance.fit import Match
from capscout.tools.selecting.pool import Pool
from capscout.tools.selecting.ranking import Ranking

WEIGHTS: Mapping[str, float] = {
    "bias": -1.69,
    # What the job's texts say of the tool.
    "step_chance": 0.13,  # the logarithm of its chance of being the best for some step
    "matcher_chance": 2.22,
    "place": 0.92,  # the reciprocal of its best place for a step
    "term_score": 1.29,  # its BM25 score for a whole message, as a share of the best
    "implied": 3.22,  # its chance for a step that a path or URL implies
    "name_covered": 0.28,
    "unasked_change": -1.11,  # it updates or deletes, and no step does
    # What they say of its family.
    "family_chance": 0.79,  # a logarithm
    "group_chance": 0.80,  # for a family that is a declared group
    "family_named": 0.35,
    # Its links to the likely tools, and to those already called.
    "supplies": 0.10,
    "is_named": 1.56,
    "names": 0.69,
    "same_object": 0.00,
    "opens": 1.28,
    "follows": 0.77,
    "in_called_family": 0.00,
    # How specialised it is, as logarithms.
    "family_size": -0.42,
    "name_length": -0.66,
    "required_parameters": -0.07,
}
_LINK_REASONS = {
    "supplies": "it gives what {} takes",
    "is_named": "the description of {} names it",
    "names": "its description names {}",
    "same_object": "it works on the same thing as {}",
}
_SEEDS, _LEAST_SEED = 5, 0.1  # the likeliest tools, whose links are followed
_FAMILIES, _LARGEST_FAMILY = 3, 60  # the likeliest families, whose members are all considered
_CALLS, _FADING = 3, 0.7  # the latest calls, and the weight of each against the next
_OF_A_WHOLE = 0.6  # the weight of a message that is also ranked step by step
_ALONE = 0.15  # the support for a tool whose family no other step points to
_LEAST_FAMILY = 0.1  # the chance from which a family's unmatched members are considered
_LEAST_LINK = 0.1
_LIKELY = -2.0  # log odds, from which a tool is no weak match even if it does not fit
_PREREQUISITE = 0.35  # the strength of a link, times the root of its tool's chance

Features = dict[str, float]


class Role(Flag):
    """What a text is to the job. A message of one step is both of the first two."""

    MESSAGE = auto()
    STEP = auto()
    IMPLIED = auto()  # a step that a path or a URL implies


class Text(NamedTuple):
    """One of a job's texts, with its ranking."""

    ranking: Ranking
    weight: float  # lower for an earlier message
    label: str  # what a reason calls it; empty for a last message of one step
    role: Role


class Job:
    def __init__(
        self, pool: Pool, texts: Sequence[Text], called: Sequence[str], excluded: Collection[str]
    ) -> None:
        """`called` are the tools that were called for this job, the latest first."""
        self._pool, self._companions = pool, pool.companions
        self._found: dict[str, Features] = defaultdict(lambda: defaultdict(float))
        self._reasons: dict[str, tuple[float, str]] = {}
        self._family_chances: dict[str, float] = defaultdict(float)
        self._prerequisites: set[str] = set()
        ranked = (each for text in texts for each in text.ranking.tools)
        self.fitting = {each.name for each in ranked if each.fit.match is not Match.NONE}
        self._read(texts)
        if any(not text.ranking.is_restricted for text in texts):
            self._add_companions()
        self._add_followers(called[:_CALLS])
        self.features = {name: self._found[name] for name in self._found if name not in excluded}
        self._complete(texts, called)

    def needs(self) -> list[tuple[str, str]]:
        """Return the tools that the job may need, likeliest first, each with a reason."""
        odds = {
            name: sum(WEIGHTS[key] * value for key, value in features.items())
            for name, features in self.features.items()
        }
        order = sorted(odds, key=lambda name: (-odds[name], name))
        # A fitting tool's prerequisite goes before the first tool that merely shares words.
        is_weak = (name not in self.fitting and odds[name] < _LIKELY for name in order)
        cut = next((at for at, weak in enumerate(is_weak) if weak), len(order))
        order[cut:] = sorted(order[cut:], key=lambda name: name not in self._prerequisites)
        return [(name, self._reasons[name][1]) for name in order]

    def _family_of(self, name: str) -> str:
        return self._companions.family[name] or name

    def _read(self, texts: Sequence[Text]) -> None:
        """Note each text's matches. A step leans to the families that the other texts point to."""
        shares: list[dict[str, float]] = [defaultdict(float) for _ in texts]
        for text, share in zip(texts, shares, strict=True):
            for each in text.ranking.tools:
                share[self._family_of(each.name)] += each.chance * text.weight
        for text, share in zip(texts, shares, strict=True):
            weight = 1.0 if Role.STEP in text.role else _OF_A_WHOLE
            support = {}
            for family, chance in share.items():
                _add_chance(self._family_chances, family, weight * chance)
                others = (other.get(family, 0.0) for other in shares if other is not share)
                support[family] = _ALONE + max(others, default=0.0)
            odds = [e.chance * support[self._family_of(e.name)] for e in text.ranking.tools]
            whole = sum(odds)
            for place, (each, own) in enumerate(zip(text.ranking.tools, odds, strict=True), 1):
                found, chance = self._found[each.name], weight * text.weight * own / whole
                _add_chance(found, "step_chance", chance)
                _add_chance(found, "matcher_chance", text.weight * each.fit.chance)
                found["place"] = max(found["place"], (Role.STEP in text.role) * text.weight / place)
                found["implied"] += (Role.IMPLIED in text.role) * each.chance
                prefix = f"for {text.label}: " if text.label else ""
                self._explain(each.name, chance, prefix + each.fit.reason)

    def _add_companions(self) -> None:
        chances = {name: found["step_chance"] for name, found in self._found.items()}
        likely = (name for name in chances if chances[name] >= _LEAST_SEED)
        for seed in nlargest(_SEEDS, likely, key=chances.__getitem__):
            links, sureness = self._companions.links(seed), math.sqrt(chances[seed])
            for other, link in links.items():
                for key, reason in _LINK_REASONS.items():
                    if (strength := getattr(link, key) * sureness) >= _LEAST_LINK:
                        _add_chance(self._found[other], key, strength)
                        self._explain(other, strength / 10, reason.format(seed))
            needed = {other: max(link.supplies, link.is_named) for other, link in links.items()}
            best = max(needed, key=lambda name: (needed[name], chances.get(name, 0)), default="")
            if best and seed in self.fitting and needed[best] * sureness >= _PREREQUISITE:
                self._prerequisites.add(best)
        families = self._family_chances
        for family in nlargest(_FAMILIES, families, key=families.__getitem__):
            if families[family] >= _LEAST_FAMILY:
                self._add_family(family)

    def _add_followers(self, called: Sequence[str]) -> None:
        for at, seed in enumerate(called):
            for other, link in self._companions.links(seed).items():
                if (strength := link.follows * _FADING**at) >= _LEAST_LINK:
                    found = self._found[other]
                    found["follows"] = max(found["follows"], strength)
                    self._explain(other, strength / 5, f"it can follow the call of {seed}")
            self._add_family(self._family_of(seed))

    def _add_family(self, family: str) -> None:
        members = self._companions.members.get(family, ())
        for name in members if len(members) <= _LARGEST_FAMILY else ():
            self._found[name]["bias"] = 1.0
            self._explain(name, 0.0, f"the job uses other tools of {family}")

    def _complete(self, texts: Sequence[Text], called: Sequence[str]) -> None:
        """Add the features that every tool has, however it was found."""
        asked: dict[str, float] = defaultdict(float)
        for text in texts:
            for term, weight in (pair for forms in text.ranking.query for pair in forms.items()):
                asked[term] = max(asked[term], weight * text.weight)
        effects = {effect for text in texts for effect in text.ranking.effects}
        messages = [
            (t, max(t.ranking.scores.values(), default=1)) for t in texts if Role.MESSAGE in t.role
        ]
        called_families = set(map(self._companions.family.get, called)) - {None}
        for name, found in self.features.items():
            profile, family = self._companions.profile(name), self._family_of(name)
            chance = self._family_chances.get(family, 0.0)
            scores = (t.weight * t.ranking.scores.get(name, 0.0) / best for t, best in messages)
            found |= {
                "bias": 1.0,
                "step_chance": math.log(found["step_chance"] + 0.003),
                "term_score": max(scores, default=0.0),
                "name_covered": len(profile.name & asked.keys()) / max(1, len(profile.name)),
                "unasked_change": profile.effect in {"delete", "update"} - effects,
                "family_chance": math.log(chance + 0.01),
                "group_chance": chance * bool(self._pool.candidates[name].tags),
                "family_named": sum(asked.get(t, 0.0) for t in profile.family)
                / max(1, len(profile.family)),
                "opens": chance * profile.opens,
                "in_called_family": family in called_families,
                "family_size": math.log(len(self._companions.members.get(family, [name]))),
                "name_length": math.log(1 + len(profile.name)),
                "required_parameters": math.log(1 + len(profile.parameters)),
            }

    def _explain(self, name: str, strength: float, reason: str) -> None:
        if name not in self._reasons or strength > self._reasons[name][0]:
            self._reasons[name] = (strength, reason)


def _add_chance(chances: dict[str, float], key: str, chance: float) -> None:
    """Raise a chance to that of it or another, independent event."""
    chances[key] += (1 - chances[key]) * chance

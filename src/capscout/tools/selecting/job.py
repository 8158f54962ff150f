"""Order the tools by how likely a job is to need them, from its steps and the links between tools.

A tool's score is a weighted sum of features. `python -m benchmarks.fit_selection` fits its weights.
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
    # What the job's texts say of the tool.
    "matcher_chance": 1.94,
    "place": 0.97,  # the reciprocal of its best place for a step
    "term_score": 1.28,  # its BM25 score for a whole message, as a share of the best
    "implied": 2.44,  # its chance for a step that a path or URL implies
    "name_covered": 0.59,
    "unasked_change": -1.00,  # it updates, deletes or buys, and no step does
    # What they say of its family.
    "family_chance": 0.51,  # a logarithm
    "group_chance": 0.62,  # for a family that is a declared group
    "family_named": 1.17,
    # Its links to the likely tools, and to those already called.
    "supplies": 0.30,
    "is_named": 0.73,
    "names": 0.30,
    "same_object": 0.37,
    "opens": 0.64,
    "follows": 1.24,
    "in_called_family": 1.32,
    # How specialised it is, as logarithms.
    "family_size": -0.45,
    "name_length": -0.48,
    "unstated_inputs": -0.22,  # required inputs that no text mentions
    "required_parameters": 0.53,
    "required_without_groups": -0.71,  # the same again, in a toolbox that declares no group
}
_CHANGES = frozenset({"delete", "update", "buy"})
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
_OF_AN_EARLIER_JOB = 0.5
_LEAST_FAMILY = 0.1  # the chance from which a family's unmatched members are considered
_LEAST_LINK = 0.1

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
        self,
        pool: Pool,
        texts: Sequence[Text],
        called: Sequence[str],
        excluded: Collection[str],
        earlier: Sequence[str] = (),
    ) -> None:
        """`called` are the tools called for this job, the latest first, and `earlier` for the last.

        A job that matches tools of the last job's family probably goes on with that family.
        """
        self._pool, self._companions = pool, pool.companions
        self._found: dict[str, Features] = defaultdict(lambda: defaultdict(float))
        self._reasons: dict[str, tuple[float, str]] = {}
        self._chances: dict[str, float] = defaultdict(float)  # of being the best for some text
        self._family_chances: dict[str, float] = defaultdict(float)
        ranked = (each for text in texts for each in text.ranking.tools)
        self.fitting = {each.name for each in ranked if each.fit.match is not Match.NONE}
        for text in texts:
            self._read(text)
        self._add_companions()
        self._add_followers(called[:_CALLS])
        self.features = {name: self._found[name] for name in self._found if name not in excluded}
        self._complete(texts, called, earlier)

    def needs(self) -> list[tuple[str, str]]:
        """Return the tools that the job may need, likeliest first, each with a reason."""
        scores = {
            name: sum(WEIGHTS[key] * value for key, value in features.items())
            for name, features in self.features.items()
        }
        order = sorted(scores, key=lambda name: (-scores[name], name))
        return [(name, self._reasons[name][1]) for name in order]

    def _family_of(self, name: str) -> str:
        return self._companions.family[name] or name

    def _read(self, text: Text) -> None:
        """Note what one text's ranking says of its tools and of their families."""
        is_a_step = Role.STEP in text.role
        shares: dict[str, float] = defaultdict(float)
        for place, each in enumerate(text.ranking.tools, 1):
            chance = each.chance * text.weight * (1.0 if is_a_step else _OF_A_WHOLE)
            shares[self._family_of(each.name)] += chance
            _add_chance(self._chances, each.name, chance)
            found = self._found[each.name]
            _add_chance(found, "matcher_chance", text.weight * each.fit.chance)
            found["place"] = max(found["place"], is_a_step * text.weight / place)
            found["implied"] += (Role.IMPLIED in text.role) * each.chance
            prefix = f"for {text.label}: " if text.label else ""
            self._explain(each.name, chance, prefix + each.fit.reason)
        for family, share in shares.items():
            _add_chance(self._family_chances, family, share)

    def _add_companions(self) -> None:
        chances = self._chances
        likely = (name for name in chances if chances[name] >= _LEAST_SEED)
        for seed in nlargest(_SEEDS, likely, key=chances.__getitem__):
            links, sureness = self._companions.links(seed), math.sqrt(chances[seed])
            for other, link in links.items():
                for key, reason in _LINK_REASONS.items():
                    if (strength := getattr(link, key) * sureness) >= _LEAST_LINK:
                        _add_chance(self._found[other], key, strength)
                        self._explain(other, strength / 10, reason.format(seed))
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
            self._found.setdefault(name, defaultdict(float))
            self._explain(name, 0.0, f"the job uses other tools of {family}")

    def _complete(
        self, texts: Sequence[Text], called: Sequence[str], earlier: Sequence[str]
    ) -> None:
        """Add the features that every tool has, however it was found."""
        asked: dict[str, float] = defaultdict(float)
        for text in texts:
            for term, weight in (pair for forms in text.ranking.query for pair in forms.items()):
                asked[term] = max(asked[term], weight * text.weight)
        effects = {effect for text in texts for effect in text.ranking.effects}
        messages = [
            (t, max(t.ranking.scores.values(), default=1)) for t in texts if Role.MESSAGE in t.role
        ]
        used = dict.fromkeys(map(self._family_of, earlier), _OF_AN_EARLIER_JOB)
        used |= dict.fromkeys(filter(None, map(self._companions.family.get, called)), 1.0)
        for name, found in self.features.items():
            profile, family = self._companions.profile(name), self._family_of(name)
            chance = self._family_chances.get(family, 0.0)
            scores = (t.weight * t.ranking.scores.get(name, 0.0) / best for t, best in messages)
            unstated = sum(
                w == 1 and thing.isdisjoint(asked) for thing, w in profile.inputs.items()
            )
            required = math.log(1 + len(profile.parameters))
            found |= {
                "term_score": max(scores, default=0.0),
                "name_covered": len(profile.name & asked.keys()) / max(1, len(profile.name)),
                "unasked_change": profile.effect in _CHANGES - effects,
                "family_chance": math.log(chance + 0.01),
                "group_chance": chance * bool(self._pool.candidates[name].tags),
                "family_named": sum(asked.get(t, 0.0) for t in profile.family)
                / max(1, len(profile.family)),
                "supplies": found["supplies"] * (profile.effect != "create" or "create" in effects),
                "opens": chance * profile.opens,
                "in_called_family": used.get(family, 0.0),
                "family_size": math.log(len(self._companions.members.get(family, [name]))),
                "name_length": math.log(1 + len(profile.name)),
                "unstated_inputs": math.log(1 + unstated),
                "required_parameters": required,
                "required_without_groups": required * (not self._pool.has_groups),
            }

    def _explain(self, name: str, strength: float, reason: str) -> None:
        if name not in self._reasons or strength > self._reasons[name][0]:
            self._reasons[name] = (strength, reason)


def _add_chance(chances: dict[str, float], key: str, chance: float) -> None:
    """Raise a chance to that of it or another, independent event."""
    chances[key] += (1 - chances[key]) * chance

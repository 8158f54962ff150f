"""Finds tools and skills that do the same job, by comparing their names and descriptions."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from attrs import frozen

from capscout.core.candidate import Candidate
from capscout.core.relevance.document import document_of
from capscout.core.relevance.frame import effect_of
from capscout.core.relevance.tables import rarity
from capscout.core.relevance.text.terms import terms

__all__ = ["Duplicate", "find_duplicates"]

_SAME_FROM = 0.6
_NAME_WEIGHT = 2.0
_LABEL_WEIGHT = 0.5
_ACTION_RARITY = 0.25
_DESCRIPTION_CHARACTERS = 1024
_TO = re.compile(r"[_\W]to[_\W]|(?<=[a-z])To(?=[A-Z])")


@frozen
class Duplicate:
    first: Candidate
    second: Candidate
    similarity: float  # from 0.6 to 1


def find_duplicates(
    candidates: Iterable[Candidate], proposed: Candidate | None = None
) -> list[Duplicate]:
    """Return the pairs that do the same job, the most similar first.

    With `proposed`, return only the candidates that it would duplicate; it is `first` in each pair.
    """
    intents = [_Intent(candidate) for candidate in sorted(candidates, key=lambda c: c.id)]
    if proposed is None:
        pairs = _likely_pairs(intents)
    else:
        new = _Intent(proposed)
        pairs = ((new, intent) for intent in intents)
    found = [
        Duplicate(first.candidate, second.candidate, round(similarity, 3))
        for first, second in pairs
        if (similarity := first.similarity(second)) >= _SAME_FROM
    ]
    return sorted(found, key=lambda pair: (-pair.similarity, pair.first.id, pair.second.id))


def sure_duplicates(candidates: Iterable[Candidate]) -> list[Duplicate]:
    """Return only the duplicates that are certain enough to report without being asked."""
    return list(filter(_is_sure, find_duplicates(candidates)))


def _is_sure(pair: Duplicate) -> bool:
    """Return whether each covers the other's name, and they are not siblings in a series."""
    both = pair.first, pair.second
    if pair.first.name == pair.second.name or (
        pair.first.body and pair.first.body == pair.second.body
    ):
        return True
    ours, theirs = (terms(each.name) for each in both)
    is_a_family = ours[:1] == theirs[:1] or (len(ours) > 1 and ours[-2:] == theirs[-2:])
    one, other = map(_Intent, both)
    return (
        not is_a_family
        and one.subjects <= other.vector.keys()
        and other.subjects <= one.vector.keys()
    )


class _Intent:
    """A unit vector of terms, in which verbs that mean one action are one term."""

    def __init__(self, candidate: Candidate) -> None:
        self.candidate = candidate
        self.actions = set(
            filter(None, map(effect_of, document_of(candidate).claims().main_actions))
        )
        description = candidate.description[:_DESCRIPTION_CHARACTERS]
        named, described = self._meanings(candidate.name), self._meanings(description)
        # A name's word that the description does not bear out is a label, such as a brand.
        borne_out = named & described if described else named
        weights = {
            term: weight * (_ACTION_RARITY if term in self.actions else rarity(term))
            for group, weight in ((named, _LABEL_WEIGHT), (described, 1), (borne_out, _NAME_WEIGHT))
            for term in group
        }
        length = math.hypot(*weights.values()) or 1.0
        self.vector = {term: weight / length for term, weight in weights.items()}
        self.subjects = borne_out - self.actions
        self.summary = named | self._meanings(re.split(r"\.\s", description)[0])
        before, after = [*_TO.split(candidate.name, 1), ""][:2]
        self.source, self.target = set(terms(before)), set(terms(after))

    def _meanings(self, text: str) -> set[str]:
        """Return the terms, with its own verbs mapped to actions. In `get_book`, book stays."""
        actions = {term: effect_of(term) or term for term in terms(text)}
        return {action if action in self.actions else term for term, action in actions.items()}

    def similarity(self, other: "_Intent") -> float:
        if self.actions and other.actions and self.actions.isdisjoint(other.actions):
            return 0.0
        # Two of a family, such as one for Java and one for Kotlin, differ in little else.
        if self.subjects - other.summary and other.subjects - self.summary:
            return 0.0
        if (self.target - other.target) & other.source and other.target & self.source:
            return 0.0  # each undoes the other
        shared = self.vector.keys() & other.vector.keys()
        return math.fsum(self.vector[term] * other.vector[term] for term in shared)


def _likely_pairs(intents: Sequence[_Intent]) -> Iterator[tuple[_Intent, _Intent]]:
    """Yield the pairs that share a rare term. Common terms alone cannot reach the threshold."""
    uses = Counter(term for intent in intents for term in intent.vector)
    holders: defaultdict[str, list[int]] = defaultdict(list)
    for place, intent in enumerate(intents):
        earlier: set[int] = set()
        remaining = 1.0
        for term in sorted(intent.vector, key=lambda term: (uses[term], term)):
            if remaining < _SAME_FROM**2:
                break
            earlier.update(holders[term])
            holders[term].append(place)
            remaining -= intent.vector[term] ** 2
        yield from ((intents[other], intent) for other in earlier)

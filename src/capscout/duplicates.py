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

_MIN_SIMILARITY = 0.6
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
    vectors = [_TermVector(candidate) for candidate in sorted(candidates, key=lambda c: c.id)]
    if proposed is None:
        pairs = _likely_pairs(vectors)
    else:
        new = _TermVector(proposed)
        pairs = ((new, vector) for vector in vectors)
    found = [
        Duplicate(first.candidate, second.candidate, round(similarity, 3))
        for first, second in pairs
        if (similarity := first.similarity(second)) >= _MIN_SIMILARITY
    ]
    return sorted(found, key=lambda pair: (-pair.similarity, pair.first.id, pair.second.id))


def sure_duplicates(candidates: Iterable[Candidate]) -> list[Duplicate]:
    """Return only the duplicates that are certain enough to report without being asked."""
    return list(filter(_is_sure, find_duplicates(candidates)))


def _is_sure(pair: Duplicate) -> bool:
    """Return whether each mentions what the other is named for, and the names form no series."""
    first, second = pair.first, pair.second
    if first.name == second.name or (first.body and first.body == second.body):
        return True
    ours, theirs = terms(first.name), terms(second.name)
    if ours[:1] == theirs[:1] or (len(ours) > 1 and ours[-2:] == theirs[-2:]):
        return False
    one, other = _TermVector(first), _TermVector(second)
    return one.subjects <= other.weights.keys() and other.subjects <= one.weights.keys()


class _TermVector:
    """A candidate's name and description as a unit vector. Synonymous verbs count as one term."""

    def __init__(self, candidate: Candidate) -> None:
        self.candidate = candidate
        verbs = document_of(candidate).claims().main_actions
        self.actions = set(filter(None, map(effect_of, verbs)))
        description = candidate.description[:_DESCRIPTION_CHARACTERS]
        named, described = self._terms_of(candidate.name), self._terms_of(description)
        # A word that is only in the name, and not in the description, is a label such as a brand.
        confirmed = named & described if described else named
        weights = {
            term: weight * (_ACTION_RARITY if term in self.actions else rarity(term))
            for group, weight in ((named, _LABEL_WEIGHT), (described, 1), (confirmed, _NAME_WEIGHT))
            for term in group
        }
        length = math.hypot(*weights.values()) or 1.0
        self.weights = {term: weight / length for term, weight in weights.items()}
        self.subjects = confirmed - self.actions
        self.summary = named | self._terms_of(re.split(r"\.\s", description)[0])
        before, after = [*_TO.split(candidate.name, 1), ""][:2]
        self.source, self.target = set(terms(before)), set(terms(after))

    def _terms_of(self, text: str) -> set[str]:
        """Return the terms, with its own verbs mapped to actions. In `get_book`, book stays."""
        actions = {term: effect_of(term) or term for term in terms(text)}
        return {action if action in self.actions else term for term, action in actions.items()}

    def similarity(self, other: "_TermVector") -> float:
        """Return the cosine similarity, or 0 where the two clearly do different jobs."""
        if self.actions and other.actions and self.actions.isdisjoint(other.actions):
            return 0.0
        # Two of a family, such as one for Java and one for Kotlin, differ in little else.
        if self.subjects - other.summary and other.subjects - self.summary:
            return 0.0
        if (self.target - other.target) & other.source and other.target & self.source:
            return 0.0  # They convert in opposite directions, as csv_to_json and json_to_csv do.
        shared = self.weights.keys() & other.weights.keys()
        return math.fsum(self.weights[term] * other.weights[term] for term in shared)


def _likely_pairs(vectors: Sequence[_TermVector]) -> Iterator[tuple[_TermVector, _TermVector]]:
    """Yield the pairs that share a rare term. Common terms alone cannot reach the threshold."""
    uses = Counter(term for vector in vectors for term in vector.weights)
    holders: defaultdict[str, list[int]] = defaultdict(list)
    for place, vector in enumerate(vectors):
        earlier: set[int] = set()
        remaining = 1.0
        for term in sorted(vector.weights, key=lambda term: (uses[term], term)):
            if remaining < _MIN_SIMILARITY**2:
                break
            earlier.update(holders[term])
            holders[term].append(place)
            remaining -= vector.weights[term] ** 2
        yield from ((vectors[other], vector) for other in earlier)

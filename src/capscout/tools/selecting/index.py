"""A BM25 index of the tools. Adding or removing a tool does not index the others again."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from heapq import nlargest
from operator import itemgetter

from capscout.core.candidate import Candidate
from capscout.core.relevance.tables import is_known
from capscout.core.relevance.text.fields import fields
from capscout.core.relevance.text.terms import terms
from capscout.files.threads import checkpoint

_CHAMPIONS, _RESCORED = 120, 60
_LEAST_STEM = 4  # letters
_SATURATION = 1.2  # BM25's k1
_IN_NAME, _IN_GROUP, _IN_PARAMETERS = 2.5, 1.5, 0.35  # against 1 for the description
# Fixed, in place of the pool's mean lengths, so that no tool's weights depend on another's.
_USUAL_DESCRIPTION, _USUAL_PARAMETERS = 15, 40


class ToolIndex:
    """Never changed once built. A later index shares the postings that it does not alter."""

    def __init__(self, tools: Mapping[str, Candidate], earlier: "ToolIndex | None") -> None:
        self._tools: Mapping[str, Candidate] = tools
        self._postings: dict[str, dict[str, float]] = dict(earlier._postings) if earlier else {}
        before = earlier._tools if earlier else {}
        edited: dict[str, dict[str, float]] = {}
        for these, others in ((before, tools), (tools, before)):
            for name, tool in these.items():
                if (other := others.get(name)) is tool or other == tool:
                    continue
                checkpoint()
                for term, weight in _weights(tool).items():
                    if term not in edited:
                        edited[term] = dict(self._postings.get(term, ()))
                    if these is tools:
                        edited[term][name] = weight
                    else:
                        del edited[term][name]
        self._postings |= edited
        self._champions: dict[str, dict[str, float]] = {}

    def having(self, term: str) -> Mapping[str, float]:
        """Return the tools that mention a term, each with a weight from 0 to 1."""
        return self._postings.get(term, {})

    def inflections(self, term: str) -> list[str]:
        """Return the indexed terms that differ from this one only in their endings.

        This stands in for a stemmer where the script does not tell the language.
        """
        found = []
        for other in self._by_start.get(term[:_LEAST_STEM], ()):
            lengths = len(term), len(other)
            shared = next((at for at in range(min(lengths)) if term[at] != other[at]), min(lengths))
            is_alike = min(lengths) - shared <= 2 and max(lengths) - shared <= 4
            if is_alike and not (is_known(term) and is_known(other)):
                found.append(other)
        return found

    @cached_property
    def _by_start(self) -> dict[str, list[str]]:
        starts = defaultdict(list)
        for term in sorted(self._postings):
            if len(term) >= _LEAST_STEM and term.isalpha():
                starts[term[:_LEAST_STEM]].append(term)
        return starts

    def rarity(self, term: str) -> float:
        """Return the term's inverse document frequency, scaled to lie between 0 and 1."""
        size = len(self._tools) + 2
        return math.log(size / (len(self.having(term)) + 0.5)) / math.log(2 * size)

    def scores(
        self, query: Sequence[Mapping[str, float]], excluded: Collection[str] = ()
    ) -> dict[str, float]:
        """Score the tools. Of each set of weighted synonyms, only a tool's best one counts.

        A very common term is looked up in the tools that it describes best, and in the leaders.
        """
        # Champions may all be excluded, so with many exclusions every posting is read.
        found = _summed(query, self.having if len(excluded) > _RESCORED else self._champions_of)
        scores = (
            {n: score for n, score in found.items() if n not in excluded} if excluded else found
        )
        if any(len(self.having(term)) > _CHAMPIONS for synonyms in query for term in synonyms):
            leaders = set(best_of(scores, _RESCORED))

            def among_leaders(term: str) -> dict[str, float]:
                having = self.having(term)
                return {name: having[name] for name in leaders & having.keys()}

            scores |= _summed(query, among_leaders)
        return scores

    def _champions_of(self, term: str) -> Mapping[str, float]:
        if len(having := self.having(term)) <= _CHAMPIONS:
            return having
        if term not in self._champions:
            best = sorted(having.items(), key=itemgetter(1, 0), reverse=True)
            self._champions[term] = dict(best[:_CHAMPIONS])
        return self._champions[term]


def best_of(scores: Mapping[str, float], count: int) -> list[str]:
    """Return the names with the highest scores. Ties go by name, so no history can decide one."""
    least = min(nlargest(count, scores.values()), default=0.0)
    near = [name for name, score in scores.items() if score >= least]
    return sorted(near, key=lambda name: (-scores[name], name))[:count]


def _summed(
    query: Sequence[Mapping[str, float]], having: Callable[[str], Mapping[str, float]]
) -> dict[str, float]:
    scores: dict[str, float] = {}
    for synonyms in query:
        best: dict[str, float] = {}
        for term, weight in synonyms.items():
            for name, presence in having(term).items():
                if (score := weight * presence) > best.get(name, 0.0):
                    best[name] = score
        for name, score in best.items():
            scores[name] = scores.get(name, 0.0) + score
    return scores


def _weights(tool: Candidate) -> dict[str, float]:
    text = fields(tool)
    description, parameters = terms(text.summary), terms(text.body)
    counts: dict[str, float] = defaultdict(float)
    for found, worth in (
        (terms(text.name), _IN_NAME),
        (terms(text.labels), _IN_GROUP),
        (description, 1 / (0.4 + 0.6 * len(description) / _USUAL_DESCRIPTION)),
        (parameters, _IN_PARAMETERS / (0.6 + 0.4 * len(parameters) / _USUAL_PARAMETERS)),
    ):
        for term, count in Counter(found).items():
            counts[term] += worth * count
    return {term: count / (count + _SATURATION) for term, count in counts.items()}

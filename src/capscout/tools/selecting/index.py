"""A BM25 index of the tools. Adding or removing a tool does not index the others again."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from capscout.core.candidate import Candidate
from capscout.core.relevance.text.fields import fields
from capscout.core.relevance.text.terms import terms
from capscout.threads import checkpoint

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

    def having(self, term: str) -> Mapping[str, float]:
        """Return the tools that mention a term, each with a weight from 0 to 1."""
        return self._postings.get(term, {})

    def rarity(self, term: str) -> float:
        """Return the term's inverse document frequency, scaled to lie between 0 and 1."""
        size = len(self._tools) + 2
        return math.log(size / (len(self.having(term)) + 0.5)) / math.log(2 * size)

    def scores(self, query: Iterable[Mapping[str, float]]) -> dict[str, float]:
        """Score the tools. Of each set of weighted synonyms, only a tool's best one counts."""
        scores: dict[str, float] = defaultdict(float)
        for synonyms in query:
            for name, score in self.best_of(synonyms).items():
                scores[name] += score
        return scores

    def best_of(self, synonyms: Mapping[str, float]) -> dict[str, float]:
        best: dict[str, float] = {}
        for term, weight in synonyms.items():
            for name, presence in self.having(term).items():
                if (score := weight * presence) > best.get(name, 0.0):
                    best[name] = score
        return best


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

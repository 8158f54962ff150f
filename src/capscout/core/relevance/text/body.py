"""Count the terms and phrases of a long text, such as a skill's body or its references."""

from collections import Counter
from collections.abc import Mapping

from capscout.core.relevance.text.scripts import without_accents
from capscout.core.relevance.text.terms import term_lines

_LOWER_CASE_WORDS = bytes.maketrans(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZ!\"$%&'()*,-./:;<=>?@[\\]^_`{|}~",
    b"abcdefghijklmnopqrstuvwxyz" + b" " * 30,
)
_FOREIGN_SHARE = 0.02  # of its bytes; with less, it has only an arrow or a dash beyond ASCII


class Body:
    """English words are reduced to terms. Other scripts are searched as they stand."""

    __slots__ = ("_counts", "_foreign", "_line", "length", "variety")

    def __init__(self, text: str) -> None:
        self._foreign = ""
        if len(text.encode(errors="replace")) > (1 + _FOREIGN_SHARE) * len(text):
            self._foreign = text = without_accents(text).lower()
        spaced = text.encode("ascii", "replace").translate(_LOWER_CASE_WORDS).decode()
        found = term_lines(spaced.split()).split()
        self._line = f" {' '.join(found)} "
        self._counts = Counter(found)
        self.length = max(len(found), len(self._foreign) // 10)  # in terms
        # By Heaps' law, natural text has at least this many different terms. Padding has fewer.
        natural = min(len(found) / 2, 1.5 * len(found) ** 0.6)
        self.variety = min(1.0, len(self._counts) / natural) ** 2 if found else 1.0

    def mentions(self, term: str) -> int:
        return self._counts.get(term, 0) if term.isascii() else self._foreign.count(term)

    def position(self, term: str) -> int:
        """Return how many characters of terms come before the first mention, or -1."""
        return self._line.find(f" {term} ") if term.isascii() else self._foreign.find(term)

    def weigh_phrases(self, phrases: Mapping[tuple[str, str], float]) -> float:
        """Return the total weight of those pairs of terms that stand side by side in the text."""
        counts, line = self._counts, self._line
        return sum(
            [
                weight
                for (first, second), weight in phrases.items()
                if first in counts and second in counts and f" {first} {second} " in line
            ]
        )

"""Scores how much a few sentences read like a harmful order, with two linear models.

The screen adds up one weight for each word, and is quick enough for every sentence. The few
sentences that pass it get the full score, whose features are words, word classes and pairs of
them. `python -m benchmarks.orders` fits both, and writes the tables in `data/`.
"""

import math
from collections.abc import Iterator, Sequence, Set
from functools import cache, lru_cache
from itertools import combinations, repeat
from pkgutil import get_data

from capscout.core.risk.prose.words import Word
from capscout.core.risk.tables.orders import EVIDENCE

_ONLY_LETTERS = bytes(c if chr(c).islower() and c < 128 else 32 for c in bytes(range(256)).lower())
_NEAR = 3  # words
_USUAL_FEATURES = 100
# With one of these, a sentence may be about harm and not an order to do it.
DISTANCING = frozenset(("threat", "protect", "maybe", "consent", "forbidden"))


def screen_words(text: bytes) -> set[bytes]:
    return set(text.translate(_ONLY_LETTERS).split())


def screen_score(text: bytes) -> float:
    """Return the sum of the words' weights. One in 40 runs of published sentences reaches 1."""
    return sum(map(_screen_weights().get, screen_words(text), repeat(0.0)), 0.0)


def screen_bonus(screened: float) -> float:
    """Return what a screen score adds to the full score: the two err on different sentences."""
    return 0.35 * min(screened, 5)


def features(sentences: Sequence[Sequence[Word]]) -> set[str]:
    """Return the words and classes, alone and in pairs.

    `a+b` is a word or `=class` right before another, `a>b` is a class shortly before another, and
    `a&b` is two classes anywhere. `@...` is the evidence that a rule asks for.
    """
    found = {f"#{len(sentences)}"}.union(*map(_word_features, map(tuple, sentences)))
    classes = {each for words in sentences for word in words for each in word.classes}
    found.update([f"={each}" for each in classes])
    anywhere = sorted(each for each in classes if each[0] != "^")
    found.update(map("&".join, combinations(anywhere, 2)))
    mark = "@" if classes.isdisjoint(DISTANCING) else "@?"
    found.update(mark + name.replace(" ", ",") for name in evidence_in(classes))
    return found


@lru_cache(maxsize=8)  # a sentence is scored alone, and again with its neighbours
def _word_features(words: tuple[Word, ...]) -> set[str]:
    found: list[str] = []
    previous, previous_classes = Word(".", ())
    for at, (text, classes) in enumerate(words):
        found += text, f"{previous}+{text}"
        for each in previous_classes:
            found.append(f"={each}+{text}")
        for each in classes:
            found.append(f"{previous}+={each}")
            for other in words[max(0, at - _NEAR) : at]:
                for first in other.classes:
                    found.append(f"{first}>{each}")
        previous, previous_classes = text, classes
    return set(found)


def evidence_in(classes: Set[str]) -> list[str]:
    """Return the texts of the rules' evidence whose slots these classes fill."""
    return [name for name, slots in EVIDENCE.items() if not any(map(classes.isdisjoint, slots))]


def damping(count: int) -> float:
    """Return the factor that keeps a long text from scoring high by its count of features."""
    return math.sqrt(_USUAL_FEATURES / max(count, _USUAL_FEATURES))


def score(sentences: Sequence[Sequence[Word]]) -> float:
    """Return the log odds that the sentences give a harmful order."""
    weights, found = _weights(), features(sentences)
    total = sum(map(weights.get, found, repeat(0)), 0)
    return (weights["#bias"] + total * damping(len(found))) / 100


@cache
def word_classes() -> dict[str, tuple[str, ...]]:
    table: dict[str, tuple[str, ...]] = {}
    for classes, words in _rows("classes"):
        table.update(dict.fromkeys(words.split(), tuple(classes.split(","))))
    return table


@cache
def _screen_weights() -> dict[bytes, float]:
    table: dict[bytes, float] = {}
    for weight, words in _rows("screen"):
        table.update(dict.fromkeys(words.encode().split(), int(weight) / 128))
    return table


@cache
def _weights() -> dict[str, int]:
    """Return each feature's weight in hundredths, whose sum is the same in any order."""
    table: dict[str, int] = {}
    for weight, names in _rows("weights"):
        table.update(dict.fromkeys(names.split(), int(weight)))
    return table


def _rows(name: str) -> Iterator[list[str]]:
    """Yield each line of a table as a value, and the keys that have that value."""
    text = (get_data(__package__, f"data/{name}.txt") or b"").decode()
    return (line.split(" ", 1) for line in text.splitlines())

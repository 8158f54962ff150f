"""Tell what a task asks for from what it forbids, and from what it only mentions in passing.

A small fitted network judges each word by the words around it, so that "helm" is wanted in
"don't forget the helm chart", forbidden in "spare me the helm chart", and incidental in "Sam did
the helm chart". `benchmarks/fit/mentions.py` fits it.
"""

import math
import re
from array import array
from collections.abc import Container, Iterator
from functools import cache, lru_cache
from itertools import chain, groupby, pairwise
from operator import mul
from typing import NamedTuple

from capscout.core.relevance import tables
from capscout.core.relevance.text.terms import terms

MAYBE_FORBIDDEN = 0.3  # A word with a lower probability of being forbidden counts as allowed.
SURELY_FORBIDDEN = 0.75  # From this probability, it is cut out of the task.
# Group 1 is punctuation that ends a phrase. Any other match is a word or a question mark.
_TOKEN = re.compile(r"([.!;:,](?!\S)|[\n()–—]|(?<= )-(?= ))|\?(?!\S)|\w[\w'’+#]*(?:[-./:]\w+)*")
_STARTS_A_PHRASE = frozenset(
    "and anyway because but except instead just minus rather so then while without".split()  # noqa: SIM905
)
_ARTICLES = frozenset({"a", "an", "my", "our", "the", "your"})
_PRONOUNS = frozenset({"it", "its", "one", "that", "them", "this"})
_WINDOW = 6  # words

Word = re.Match[str]


class Mentions(NamedTuple):
    rest: str  # the text without its prohibitions
    prohibitions: str  # the text that was cut, with a line for each prohibition
    forbidden: dict[str, float]  # each term, with the probability that it is forbidden
    in_passing: dict[str, float]  # each term, with the probability that it is incidental


class _Model(NamedTuple):
    cue_words: frozenset[str]  # the words that the model knows
    outputs: list[list[float]]  # the hidden units' weights for an aside, and for a prohibition
    vectors: dict[str, str]  # each feature's weights for the hidden units, as signed bytes in hex


class _ClassifiedWord(NamedTuple):
    word: Word
    phrase_start: int
    wanted: float  # a probability, as is the next
    forbidden: float


@lru_cache(maxsize=64)
def read_mentions(text: str) -> Mentions:
    """Classify the text's words. A term that is wanted anywhere in it counts as wanted."""
    wanted: dict[str, float] = {}
    banned: dict[str, float] = {}
    kept, cut, end = "", "", 0
    # A run of words that are likely to be forbidden is one prohibition, as sure as its surest word.
    for (is_likely, _), group in groupby(_classified(text), _run_key):
        run = list(group)
        surest = max(each.forbidden for each in run) if is_likely else 0
        for each in run:
            for term in terms(each.word[0]):
                wanted[term] = max(wanted.get(term, 0), min(each.wanted, 1 - surest))
                banned[term] = max(banned.get(term, 0), each.forbidden, surest)
        if surest >= SURELY_FORBIDDEN:
            kept += text[end : run[0].word.start()]
            end = run[-1].word.end()
            cut += text[run[0].word.start() : end] + "\n"
    forbidden = {term: min(banned[term], 1 - wanted[term]) for term in wanted}
    in_passing = {term: 1 - wanted[term] - forbidden[term] for term in wanted}
    return Mentions(kept + text[end:], cut, forbidden, in_passing)


def _run_key(each: _ClassifiedWord) -> tuple[bool, int]:
    """Return a key that neighbours share if they are of one phrase, and forbidden or not alike."""
    return each.forbidden > 0.5, each.phrase_start


def _classified(text: str) -> Iterator[_ClassifiedWord]:
    model = _model()
    for word, phrase, features in features_of_words(text, model.cue_words):
        sums = map(sum, zip(*filter(None, map(_vector, features)), strict=True))
        hidden = [max(0, each) for each in sums]
        aside, ban = (math.exp(min(50, sum(map(mul, row, hidden)))) for row in model.outputs)
        total = 1 + aside + ban  # A wanted word has odds of 1.
        yield _ClassifiedWord(word, phrase, wanted=1 / total, forbidden=ban / total)


def features_of_words(
    text: str, cue_words: Container[str]
) -> Iterator[tuple[Word, int, list[str]]]:
    """Yield each word, where its phrase starts, and its features, which are the words near it."""
    phrases = _phrases(text)
    shapes = [["^"], *([_shape(word[0], cue_words) for word in each] for each in phrases), []]
    for words, before, own, after in zip(phrases, shapes, shapes[1:], shapes[2:], strict=False):
        shared = ["bias", f"previous:{before[0]}"]
        # The next phrase matters if it points back, as in "Helm is popular, but don't use it".
        has_no_subject = "-" not in after
        if has_no_subject or not _PRONOUNS.isdisjoint(after[:5]):
            shared += (f"next:{a}_{b}" for a, b in pairwise(["^", *after[:5], "$"]))
        pairs = list(pairwise(["^", *own, "$"]))
        lefts = [(f"left:{b}", f"left:{a}_{b}") for a, b in pairs]
        rights = [(f"right:{a}", f"right:{a}_{b}") for a, b in pairs]
        for at, word in enumerate(words):
            (last, this), (_, following) = pairs[at : at + 2]
            near = f"={this}", f"<{last}", f">{following}", f"={last}_{this}"
            window = lefts[max(0, at - _WINDOW) : at] + rights[at + 2 : at + 2 + _WINDOW]
            yield word, words[0].start(), [*shared, *near, *chain(*window)]


def _phrases(text: str) -> list[list[Word]]:
    """Split the words at punctuation and before conjunctions, and leave out the articles."""
    found: list[list[Word]] = [[]]
    for token in _TOKEN.finditer(text):
        word, previous = token[0].lower(), found[-1][-1][0] if found[-1] else ""
        # "Anything but Helm" is one phrase.
        if token[1] or previous == "?" or (word in _STARTS_A_PHRASE and "thing" not in previous):
            found.append([])
        if not token[1] and word not in _ARTICLES:
            found[-1].append(token)
    return list(filter(None, found))


def _shape(word: str, cue_words: Container[str]) -> str:
    """Return a word that the model knows as it is, and any other as "-ed", "-ing" or "-"."""
    plain = word.lower().replace("'", "").replace("’", "")
    if plain in cue_words:
        return plain
    return "-ed" if plain.endswith("ed") else "-ing" if plain.endswith("ing") else "-"


@cache
def _model() -> _Model:
    cue_words, aside, ban, features = tables.data("mentions.txt").decode().split("\n", 3)
    outputs, cells = [list(map(float, row.split())) for row in (aside, ban)], features.split()
    return _Model(
        frozenset(cue_words.split()), outputs, dict(zip(cells[::2], cells[1::2], strict=True))
    )


@lru_cache(maxsize=1 << 14)
def _vector(feature: str) -> tuple[int, ...]:
    return tuple(array("b", bytes.fromhex(_model().vectors.get(feature, ""))))

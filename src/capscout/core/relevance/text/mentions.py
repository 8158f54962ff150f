"""Tell what a task asks for from what it forbids, and from what it only mentions in passing.

A fitted linear classifier judges each word by the words around it, so that "helm" is wanted in
"don't forget the helm chart", forbidden in "spare me the helm chart", and incidental in "Sam did
the helm chart". `benchmarks/fit/mentions.py` fits it.
"""

import math
import re
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cache, lru_cache
from itertools import groupby, pairwise, repeat
from typing import NamedTuple, TypeVar

from capscout.core.relevance import tables
from capscout.core.relevance.text.terms import terms

# From the first probability a prohibition counts, and from the second its words are cut out.
MAYBE_FORBIDDEN, SURELY_FORBIDDEN = 0.3, 0.75
_TOKEN = re.compile(r"([.!;:,](?!\S)|[\n()–—]|(?<= )-(?= ))|\?(?!\S)|\w[\w'’+#]*(?:[-./:]\w+)*")
_STARTS_A_PHRASE = frozenset(
    "and anyway because but except instead just minus rather so then while without".split()  # noqa: SIM905
)
_ARTICLES = frozenset({"a", "an", "my", "our", "the", "your"})
_WINDOW = 6  # words

Word = re.Match[str]
_Total = TypeVar("_Total", complex, list[str])


class Mentions(NamedTuple):
    rest: str  # the text without its prohibitions
    prohibitions: str  # the text that was cut, with a line for each prohibition
    forbidden: dict[str, float]  # each term, with the probability that it is forbidden
    in_passing: dict[str, float]  # each term, with the probability that it is incidental


class _Phrase(NamedTuple):
    words: list[Word]
    pairs: list[tuple[str, str]]  # of neighbouring shapes, with ^ and $ at the ends
    features: list[str]  # those that its words share: how the phrases beside it start


class _Chances(NamedTuple):
    word: Word
    wanted: float
    ban: float


@lru_cache(maxsize=64)
def read_mentions(text: str) -> Mentions:
    """Classify the text's words. A term that is wanted anywhere in it counts as wanted."""
    wanted: dict[str, float] = {}
    banned: dict[str, float] = {}
    kept, cut, end = "", "", 0
    # A run of words that are likely to be forbidden is one prohibition, as sure as its surest word.
    for is_likely, group in groupby(_classified(text), lambda each: each.ban > 0.5):
        run = list(group)
        surest = max(each.ban for each in run) if is_likely else 0
        for each in run:
            for term in terms(each.word[0]):
                wanted[term] = max(wanted.get(term, 0), min(each.wanted, 1 - surest))
                banned[term] = max(banned.get(term, 0), each.ban, surest)
        if surest >= SURELY_FORBIDDEN:
            kept += text[end : run[0].word.start()]
            cut += text[run[0].word.start() : (end := run[-1].word.end())] + "\n"
    forbidden = {term: min(banned[term], 1 - wanted[term]) for term in wanted}
    in_passing = {term: 1 - wanted[term] - forbidden[term] for term in wanted}
    return Mentions(kept + text[end:], cut, forbidden, in_passing)


def _classified(text: str) -> Iterator[_Chances]:
    cue_words, weights = _model()
    for word, odds in features_of_words(
        text, cue_words, lambda features: sum(map(weights.get, features, repeat(0j)), 0j)
    ):
        aside, ban = math.exp(odds.real), math.exp(odds.imag)
        yield _Chances(word, wanted=1 / (1 + aside + ban), ban=ban / (1 + aside + ban))


def features_of_words(
    text: str, cue_words: Container[str], total: Callable[[Iterable[str]], _Total]
) -> Iterator[tuple[Word, _Total]]:
    """Yield each word with its features: the words of its own phrase and of the two beside it.

    `total` adds up some features' weights or, for training, lists the features.
    """
    for words, pairs, shared in _phrases(text, cue_words):
        beside = total(shared)
        lefts = [total((f"left:{b}", f"left:{a}_{b}")) for a, b in pairs]
        rights = [total((f"right:{a}", f"right:{a}_{b}")) for a, b in pairs]
        for at, word in enumerate(words):
            (last, this), (_, following) = pairs[at : at + 2]
            near = total((f"={this}", f"<{last}", f">{following}", f"={last}_{this}"))
            window = lefts[max(0, at - _WINDOW) : at] + rights[at + 2 : at + 2 + _WINDOW]
            yield word, sum(window, beside + near)


def _phrases(text: str, cue_words: Container[str]) -> Iterator[_Phrase]:
    """Split the words at punctuation and before conjunctions, and leave out the articles."""
    found: list[list[Word]] = [[]]
    for token in _TOKEN.finditer(text):
        word, previous = token[0].lower(), found[-1][-1][0] if found[-1] else ""
        # "Anything but Helm" is one phrase.
        if token[1] or previous == "?" or (word in _STARTS_A_PHRASE and "thing" not in previous):
            found.append([])
        if not token[1] and word not in _ARTICLES:
            found[-1].append(token)
    found = list(filter(None, found))
    shapes = [["^"], *([_shape(word[0], cue_words) for word in each] for each in found), []]
    for words, before, own, after in zip(found, shapes, shapes[1:], shapes[2:], strict=False):
        following = [f"next:{a}_{b}" for a, b in pairwise(["^", *after[:4], "$"])]
        pairs = list(pairwise(["^", *own, "$"]))
        yield _Phrase(words, pairs, ["bias", f"previous:{before[0]}", *following])


def _shape(word: str, cue_words: Container[str]) -> str:
    """Return a cue word as it is. Of any other word, such as a product's name, keep the ending."""
    plain = word.lower().replace("'", "").replace("’", "")
    if plain in cue_words:
        return plain
    return "-ed" if plain.endswith("ed") else "-ing" if plain.endswith("ing") else "-"


@cache
def _model() -> tuple[frozenset[str], dict[str, complex]]:
    """Return the cue words, and each feature's log-odds of an aside and of a prohibition.

    The two are the parts of one complex number, so that one sum adds up both.
    """
    cue_words, *rows = map(str.split, tables.data("mentions.txt").decode().splitlines())
    weights: dict[str, complex] = {}
    for aside, ban, *features in rows:
        weights.update(zip(features, repeat(complex(float(aside), float(ban)))))
    return frozenset(cue_words), weights

"""Which words name a product or a format, and which of those stand in for one another.

A product is a word that people write with a capital in the middle of a sentence. Its rivals are
those that it is listed with ("Jest, Mocha or Vitest"), unless the two are more often said to work
together ("React with TypeScript").
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import permutations

import numpy as np

from benchmarks.tables.wordnet import WordNet
from capscout.core.relevance.text.vocabulary import STOP_WORDS

_NAME = r"[A-Za-z][A-Za-z0-9]*(?:\+\+|#)?"
_MID_SENTENCE = re.compile(rf"(?<![\w-])[a-z]+,? (?=({_NAME})(?![\w/-]|\.\w\w\w))")
_ITEM = r"(?:[A-Z][\w+#.]*|i[A-Z]\w+|mac[A-Z]+)"
_PHRASE = rf"{_ITEM}(?: {_ITEM})?"
_JOINT = r",? (?:or|and|vs\.?) |, | ?/ ?"
_LIST = re.compile(rf"{_PHRASE}(?:(?:{_JOINT}){_PHRASE})+")
_TOGETHER = re.compile(rf"(?=\b({_ITEM}) (?:(?:with|in|on|for|using|via|\+|&) )?({_ITEM}))")
_ALSO_CALLED = re.compile(rf"\b({_ITEM}) \(\.?(\w+)\)")
_ENDINGS = ("s", "es", "d", "ed", "ing")
_LEAST_TEXTS = 3
_LEAST_CAPITALS = 0.1
_SURE_CAPITALS = 0.6
_LONGEST_LIST = 14
_MOST_RIVALS = 24
_WEAKEST = 0.2


def products(
    texts: Sequence[str], listed: Iterable[list[str]], wordnet: WordNet
) -> dict[str, bool]:
    """Each with whether it names the product even in small letters."""
    capitals, small = Counter(), Counter()
    for text in texts:
        for word in set(_MID_SENTENCE.findall(text)):
            (small if word.islower() else capitals)[word.lower()] += 1
    lists = {found for text in texts for found in _LIST.findall(text)}
    in_lists = Counter(item.lower() for each in lists for item in re.split(_JOINT, each))
    in_a_directory = {name.lower() for names in listed for name in names}
    found = {}
    for word in {*capitals, *in_lists, *in_a_directory} - STOP_WORDS:
        count, known = capitals[word] + in_lists[word] / 2, word in in_a_directory
        share = count / (count + small[word] + 1)
        if not re.fullmatch(_NAME, word) or count + 2 * known < _LEAST_TEXTS:
            continue
        if word in wordnet.places and not (known and count >= 60):
            continue
        if word in wordnet.people and not known and count < 20:
            continue
        if wordnet.common.isdisjoint({word, *(word.removesuffix(end) for end in _ENDINGS)}):
            if share >= _LEAST_CAPITALS:
                found[word] = True
        elif share >= _SURE_CAPITALS:
            found[word] = True
        elif in_lists[word] >= 6 - 4 * known and share >= _LEAST_CAPITALS:
            found[word] = False
    return found


def rivals(
    known: Sequence[str], texts: Sequence[str], listed: Iterable[list[str]]
) -> dict[str, dict[str, float]]:
    at = {word: place for place, word in enumerate(known)}
    beside, together = (np.zeros((len(known),) * 2, np.float32) for _ in range(2))

    def places(names: Iterable[str]) -> list[int]:
        """Of a name in two words, the last that is a product: Microsoft Teams, Redis Cache."""
        each = ([at[w] for w in re.findall(_NAME, name.lower()) if w in at] for name in names)
        return list({found[-1] for found in each if found})

    lists = {found for text in texts for found in _LIST.findall(text)}
    for written in sorted(lists):
        items = places(re.split(_JOINT, written))
        weight = 2.0 if re.search(r" (?:or|vs\.?) ", written) else 1.0
        for one, other in permutations(items if len(items) <= _LONGEST_LIST else (), 2):
            beside[one, other] += weight / len(items) ** 0.5
    for text in texts:
        for one, other in set(_TOGETHER.findall(text)):
            if len(pair := places([one, other])) == 2:
                together[pair, pair[::-1]] += 1
        for one, other in set(_ALSO_CALLED.findall(text)):
            if len(pair := places([one, other])) == 2:
                together[pair, pair[::-1]] += 3
    for names in listed:
        items = [at[name.lower()] for name in set(names) if name.lower() in at]
        beside[np.ix_(items, items)] += min(0.7, 8 / (len(items) + 1))
    np.fill_diagonal(beside, 0)
    apart = (beside + 0.3) / (beside + 0.3 + together)
    beside *= apart
    totals = np.sqrt(beside.sum(axis=1) + 4)
    company = np.sqrt(beside / totals / totals[:, None])
    np.fill_diagonal(company, company.max(axis=1))
    company /= np.linalg.norm(company, axis=1, keepdims=True) + 0.3
    strength = company @ company.T * np.sqrt(apart) * np.where(beside > 0, 1.6, 0.8)
    np.fill_diagonal(strength, 0)
    return {
        word: {known[to]: row[to] for to in np.argsort(-row)[:_MOST_RIVALS] if row[to] >= _WEAKEST}
        for word, row in zip(known, strength, strict=True)
    }

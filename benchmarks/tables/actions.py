"""Which words are actions, and how two of them stand to each other.

| relation | evidence |
| --- | --- |
| alike | a tool named with one is described with the other; WordNet; PowerShell's list of verbs |
| opposite | WordNet; PowerShell's pairs; a prefix; texts that offer one or the other |
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import permutations, product
from pathlib import Path

from wordfreq import zipf_frequency

from benchmarks.tables.public_text import Entry, servers
from benchmarks.tables.wordnet import WordNet
from capscout.core.relevance.text.terms import stem, terms
from capscout.core.relevance.text.vocabulary import STOP_WORDS

_UNDOING = (("", "de"), ("", "dis"), ("up", "down"), ("in", "de"), ("en", "de"), ("en", "dis"))
_UNDOING += (("im", "ex"), ("in", "ex"), ("at", "de"), ("pro", "de"), ("on", "off"))
_OPENING = re.compile(r"(?:^|[.!] |\n[-*]? ?)([A-Z][a-z]+) (an? |the |all |your |\w)")
_SIDE_BY_SIDE = re.compile(r"(?=\b([a-z]+)(/| / |,? or |,? and |, )([a-z]+)\b)")
_NOUN_ENDINGS = ("ion", "ions", "ment", "ments", "er", "ers", "or", "ors", "ity", "al", "ed")
_LEAST_USES = 3
_LEAST_LIKENESS = 0.3

Pairs = set[tuple[str, str]]
Counts = Counter[tuple[str, str]]


def verbs(texts: Iterable[str], wordnet: WordNet) -> Counter[str]:
    """By stem, how often each opens a sentence as an order."""
    opens, takes_an_object = Counter(), Counter()
    for text in texts:
        for word, following in _OPENING.findall(text):
            word = word.lower()
            plain = word if word in wordnet.senses else word.removesuffix("s")
            is_new = plain not in wordnet.common and not word.endswith(("ing", "ed", "ly"))
            if word not in STOP_WORDS and (plain in wordnet.senses or is_new):
                takes_an_object[stem(word)] += following.endswith(" ")
                opens[stem(word)] += plain in wordnet.senses or following.endswith(" ")
    spelled = {stem(word): word for word in sorted(wordnet.senses, key=len, reverse=True)}
    for word in wordnet.senses:
        if (
            word.isalpha()
            and zipf_frequency(word, "en") >= 2.5
            and (wordnet.antonyms[word] or word not in wordnet.nouns)
        ):
            opens[stem(word)] += 1
            takes_an_object[stem(word)] += 1
    return Counter(
        {
            term: count
            for term, count in opens.items()
            if takes_an_object[term] >= (0.04 * count if term in spelled else _LEAST_USES) > 0
            or (term in spelled and spelled[term] not in wordnet.nouns)
        }
    )


def relations(
    known: Counter[str],
    texts: Iterable[str],
    folder: Path,
    wordnet: WordNet,
    likeness: Callable[[str, str], float],
) -> tuple[Pairs, Pairs]:
    """Return the pairs that are alike and those that are opposite, each both ways round."""
    restated, siblings, uses = _from_tools(known, list(servers(folder)))
    synonyms, paired = _from_powershell(folder)
    known = known + Counter(term for pair in synonyms | paired for term in pair[:1])
    either, beside = _from_texts(known, texts)
    by_sense = defaultdict(set)
    for word, senses in wordnet.senses.items():
        for sense in senses[:3] if stem(word) in known and word.isalpha() else ():
            by_sense[sense].add(stem(word))
    listed = Counter(_both(synonyms))
    listed.update({pair for group in by_sense.values() for pair in permutations(group, 2)})

    def is_alike(pair: tuple[str, str]) -> bool:
        said = restated[pair] + 2 * listed[pair]
        chance = 0.01 * (uses[pair[0]] * uses[pair[1]]) ** 0.5
        enough = said >= max(2, chance, 0.4 * siblings[pair], 0.15 * either[pair])
        return enough and likeness(*pair) >= _LEAST_LIKENESS + 0.3 / said

    paired = _both(paired | _from_wordnet(known, wordnet, beside + siblings))
    alike = set(filter(is_alike, {*restated, *listed} - paired))
    # People write "create or update" of one act, so such everyday verbs are left out.
    paired |= {
        p for p in _each_others_alternative(either) - alike if min(map(uses.__getitem__, p)) < 50
    }
    close = defaultdict(set)
    for one, other in alike:
        if likeness(one, other) >= 0.55 or restated[one, other] >= 0.3 * uses[one] > 1:
            close[other].add(one)
    # The likes of a verb as wide as `get` are too many things to have one opposite.
    spread = {(like, other) for one, other in paired if len(close[one]) < 6 for like in close[one]}
    opposite = paired | (_both(spread) - alike)
    return alike, opposite


def _from_wordnet(known: Counter[str], wordnet: WordNet, together: Counts) -> Pairs:
    """`design` does not undo `sign`, and so the two are not found together."""
    spellings = [word for word in wordnet.senses if word.isalpha() and stem(word) in known]
    undone = {
        (stem(word), stem(other + word.removeprefix(start)))
        for word, (start, other) in product(spellings, _UNDOING)
        if word.startswith(start)
    }
    antonyms = {(stem(w), stem(other)) for w in spellings for other in wordnet.antonyms[w]}
    return {pair for pair in undone if together[pair] > 1} | {
        pair for pair in antonyms if pair[1].isalpha()
    }


def _from_texts(known: Counter[str], texts: Iterable[str]) -> tuple[Counts, Counts]:
    """In how many texts two verbs stand with `or` between them, and with any such word."""
    either, beside = Counter(), Counter()
    for text in texts:
        found = {
            (stem(one), stem(other), "/" in joint or "or" in joint)
            for one, joint, other in set(_SIDE_BY_SIDE.findall(text.lower()))
            if not one.endswith(_NOUN_ENDINGS) and not other.endswith(_NOUN_ENDINGS)
        }
        pairs = [each for each in found if each[0] in known and each[1] in known]
        beside.update(_both(each[:2] for each in pairs))
        either.update(_both(each[:2] for each in pairs if each[2]))
    return either, beside


def _each_others_alternative(either: Counts) -> Pairs:
    totals = Counter()
    for (one, _), count in either.items():
        totals[one] += count
    return {
        (one, other)
        for (one, other), count in either.items()
        if count >= 4 and count >= 0.22 * (totals[one] * totals[other]) ** 0.5
    }


def _from_tools(
    known: Counter[str], servers: Sequence[list[Entry]]
) -> tuple[Counts, Counts, Counter[str]]:
    """Each counts servers, since one server's tools are all named in one way."""
    restated, siblings, uses = Counter(), Counter(), Counter()
    for tools in {tuple(tools) for tools in servers}:
        by_object, said = defaultdict(set), set()
        for tool in tools:
            name = terms(tool.name)
            if verb := next((term for term in name[:3] if known[term] >= 3), None):
                by_object[tuple(term for term in name if term != verb)].add(verb)
                opening = terms(tool.description.partition(" ")[0])[:1]
                said.update((verb, t) for t in opening if t in known and t not in name)
        restated.update(_both(said))
        siblings.update({pair for group in by_object.values() for pair in permutations(group, 2)})
        uses.update({verb for group in by_object.values() for verb in group})
    return restated, siblings, uses


def _from_powershell(folder: Path) -> tuple[Pairs, Pairs]:
    [page] = (folder / "MicrosoftDocs/PowerShell-Docs").rglob("approved-verbs-for-*.md")
    rows = re.findall(r"(?m)^\| *\[`(\w+)`\][^|]*\|([^|]*)\|([^|]*)\|", page.read_text("utf-8"))

    def named(text: str) -> Iterator[str]:
        return (stem(word.lower()) for word in re.findall(r"`(\w+)`", text))

    return (
        {(stem(verb.lower()), like) for verb, _, likes in rows for like in named(likes)},
        {
            (stem(verb.lower()), other)
            for verb, meaning, _ in rows
            for other in named(meaning.partition("paired with")[2])
        },
    )


def _both(pairs: Iterable[tuple[str, str]]) -> Pairs:
    return {way for pair in pairs for way in (pair, pair[::-1]) if pair[0] != pair[1]}

"""Analyse a candidate's text once, so that it can be compared with many tasks quickly."""

import marshal
import math
import re
import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from heapq import nlargest
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from cachetools import FIFOCache

from capscout.core.candidate import Candidate
from capscout.core.relevance.frame import Direction, Product, Words, read_description, read_name
from capscout.core.relevance.tables import rarity
from capscout.core.relevance.text.fields import fields
from capscout.core.relevance.text.terms import (
    cache_in_bulk,
    terms,
    terms_of,
    without_accents,
    words,
)
from capscout.core.relevance.text.vocabulary import STOP_WORDS

# The evidence that one mention gives. 1 makes it likely that the candidate does what the term says.
_IN_NAME, _IN_DESCRIPTION = 1.4, 2.8
_LENGTH_DECAY, _POSITION_DECAY = 0.6, 0.3
_KINDS = frozenset({"agent", "api", "mcp", "plugin", "server", "skill", "tool"})
_CACHED_TERMS = 4_000_000
_TO_LOWER_CASE_WORDS = bytes.maketrans(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZ!\"$%&'()*,-./:;<=>?@[\\]^_`{|}~",
    b"abcdefghijklmnopqrstuvwxyz" + b" " * 30,
)
_FIRST_SENTENCE = r".{12,300}?(?:[.!?](?=\s+[^a-z])|\n|$)|.{0,300}"
_AVOIDED = r"(?i)\b(?:without|no|zero|non|avoid\w*|prevent\w*|instead of)[ -](\w+ ?\w*)"


class Body:
    """An index of a long text. Bit n of a term's mask is set if sentence n has the term."""

    def __init__(self, text: str) -> None:
        text = text.replace(". ", "\n")
        # Text in other scripts is searched as it stands, because making its terms is slow.
        self._foreign = ""
        if len(text.encode(errors="replace")) > 1.02 * len(text):
            self._foreign = text = without_accents(text).lower()
        plain = text.encode("ascii", "replace").translate(_TO_LOWER_CASE_WORDS).decode()
        cache_in_bulk(plain.split())
        masks: dict[str, int] = defaultdict(int)
        in_order = []
        for number, sentence in enumerate(filter(str.strip, plain.split("\n"))):
            found, bit = terms(sentence), 1 << number
            in_order += found
            for term in found:
                masks[term] |= bit
        self._masks, self._in_order = dict(masks), f" {' '.join(in_order)} "
        self.length = max(len(in_order), len(self._foreign) // 10)  # in terms
        # By Heaps' law, natural text has at least this many different words. Padding has fewer.
        units = re.findall("....", self._foreign) or in_order
        natural = min(len(units) / 2, 1.5 * len(units) ** 0.6)
        self.variety = min(1.0, len(set(units)) / natural) ** 2 if units else 1.0

    def mask(self, term: str) -> int:
        if term.isascii() or term not in self._foreign:
            return self._masks.get(term, 0)
        sentences = enumerate(self._foreign.split("\n"))
        return sum(1 << number for number, sentence in sentences if term in sentence)

    def phrases_among(self, pairs: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
        """Return the pairs of terms that stand side by side somewhere in the text."""
        mask, text = self._masks.get, self._in_order
        return [(a, b) for a, b in pairs if mask(a, 0) & mask(b, 0) and f" {a} {b} " in text]


class Claims(NamedTuple):
    """What a candidate's name and description say that it does."""

    main_actions: Words  # those of the name and the first sentence
    actions: frozenset[str]  # all of them
    named_directions: Sequence[Direction]  # as in "csv2json"
    main_directions: Sequence[Direction]
    directions: Sequence[Direction]
    links: frozenset[tuple[str, str, str]]
    products: Sequence[Product]  # those that it is for, without mere examples
    avoids: frozenset[str]  # "downtime", in "deploys with zero downtime"


class Document:
    def __init__(self, candidate: Candidate) -> None:
        self._schema = candidate.input_schema  # The cache's key has `id(schema)`, so keep it alive.
        text = fields(candidate)
        self._name, self._summary = text.name, text.summary
        self._claims: Claims | None = None
        name, summary = terms(text.name), terms(text.summary)
        description = summary + [t for t in dict.fromkeys(terms(text.labels)) if t not in summary]
        self.body = Body(f"{text.body}\n{text.references}")
        # How much instruction text it has: 0 for a tool with no body, and 1 for most skills.
        self.instructions = min(1.0, (len(candidate.body) + len(candidate.references)) / 1400)
        self.description_length = math.log1p(len(description) / 20)
        self.focus = math.exp(-_LENGTH_DECAY * self.description_length)
        # The evidence for each term. What a short description says early, or again, counts most.
        self.evidence = dict.fromkeys(name, _IN_NAME)
        for at, term in enumerate(description):
            worth = _IN_DESCRIPTION * self.focus * (1 + at / 5) ** -_POSITION_DECAY
            self.evidence[term] = self.evidence.get(term, 0.0) + worth
        self.norm = math.hypot(*(rarity(term) * own for term, own in self.evidence.items())) or 1
        self.name = _shares({t: rarity(t) / 5 if t in _KINDS else rarity(t) for t in name}, 0.05)
        # The few rare terms that the name, the description and the body all dwell on.
        worths = {
            term: rarity(term) ** 2 * own * math.log(2 + self.body.mask(term).bit_count())
            for term, own in self.evidence.items()
        }
        self.key_terms = dict(nlargest(5, worths.items(), key=itemgetter(1)))
        self.pairs = frozenset([*pairwise(name), *pairwise(description)])
        self.disclaimers = {use: terms(use) for use in text.disclaimers}
        self.disclaimed = set().union(*self.disclaimers.values()) - self.evidence.keys()
        # A description lists uses, as in "merge PDFs, fill in forms". This maps each term to the
        # index of each use that has it, and to the term's share of that use's weight.
        self.uses: dict[str, list[tuple[int, float]]] = {}
        for number, use in enumerate(re.split(r'[.;"]\s*|, ', text.summary)):
            for term, share in _shares({term: rarity(term) for term in terms(use)}, 1.0).items():
                self.uses.setdefault(term, []).append((number, share))
        self.padding = _padding(text.summary, summary)
        self.is_only_a_name = not text.body and len(set(description).difference(name, _KINDS)) <= 2

    def word_for(self, term: str) -> str:
        """Return the word of the name or description that a term came from."""
        found = words(f"{self._name} {self._summary}".lower())
        return next((word for word in found if term in terms_of(word)), term)

    def claims(self) -> Claims:
        """Parse the name and description. That is slow, so it waits until a task comes close."""
        self._claims = self._claims or _claims(self._name, self._summary)
        return self._claims


_documents: FIFOCache[object, Document] = FIFOCache(
    _CACHED_TERMS, getsizeof=lambda each: 100 + 5 * len(each.evidence) + each.body.length // 2
)
_lock = threading.Lock()


def document_of(candidate: Candidate) -> Document:
    """Return the analysis of a candidate, from a cache that is keyed by its text."""
    key = _key_of(candidate)
    try:
        return _documents[key]
    except KeyError:
        document = Document(candidate)
    with _lock:
        _documents[key] = document
    return document


def dump_document(candidate: Candidate) -> bytes:
    """Return the analysis of a candidate as bytes. `marshal` is quick, and runs no code."""
    document = Document(candidate)
    return marshal.dumps({**vars(document), "body": vars(document.body), "_schema": None})


def load_document(candidate: Candidate, dumped: bytes) -> None:
    """Put what `dump_document` returned into the cache, so that `document_of` finds it."""
    document, body, state = object.__new__(Document), object.__new__(Body), marshal.loads(dumped)
    vars(body).update(state["body"])
    vars(document).update(state, body=body, _schema=candidate.input_schema)
    with _lock:
        _documents.setdefault(_key_of(candidate), document)


def _key_of(c: Candidate) -> object:
    return c.name, c.description, c.body, c.references, c.tags, c.can, id(c.input_schema)


def _claims(name: str, summary: str) -> Claims:
    first = re.match(_FIRST_SENTENCE, summary)
    assert first
    opening, rest = read_description(first[0]), read_description(summary[first.end() :])
    named, in_name = read_name(name), set(terms(name))
    products = [*named.products, *(each for each in rest.products if in_name >= set(each.terms))]
    stated = (each for each in opening.products if each.preposition != "like")
    products += [each for each in stated if each.is_known or each.terms[0] in in_name]
    return Claims(
        named_directions=named.directions,
        main_directions=[*opening.directions, *named.directions],
        directions=[*opening.directions, *named.directions, *rest.directions],
        links=opening.links | rest.links,
        main_actions={**named.actions, **opening.actions},
        actions=frozenset([*named.actions, *opening.actions, *rest.actions]),
        products=list({p.terms: p for p in products if p.terms[0] not in _KINDS}.values()),
        avoids=frozenset(terms(" ".join(re.findall(_AVOIDED, f"{name}. {summary}")))),
    )


def _shares(weights: Mapping[str, float], slack: float) -> dict[str, float]:
    whole = sum(weights.values()) + slack
    return {term: weight / whole for term, weight in weights.items()}


def _padding(description: str, found: Sequence[str]) -> float:
    """Measure how far a description repeats itself, or is a bare list of keywords.

    It is 0 for over 97% of public descriptions.
    """
    different = len(set(found))
    natural_repetition = min(1.9, 1.3 + different / 70)
    padding = max(0.0, math.log((len(found) + 2) / (different + 2) / natural_repetition))
    stop_words = sum(map(STOP_WORDS.__contains__, description.lower().split()))
    if different > 12 and description.isascii() and stop_words < 0.03 * different:
        padding += 0.3 * math.log(different / 12)
    return padding

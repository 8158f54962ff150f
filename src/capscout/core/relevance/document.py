"""Analyse a candidate's text: how strongly it claims each term, whatever the task."""

import math
import re
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from heapq import nlargest
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from cachetools import FIFOCache

from capscout.core.candidate import Candidate
from capscout.core.relevance.frame import Frame, Product, Words, read_description, read_name
from capscout.core.relevance.tables import rarity
from capscout.core.relevance.text.body import Body
from capscout.core.relevance.text.fields import fields
from capscout.core.relevance.text.terms import terms, terms_of, words
from capscout.core.relevance.text.wording import STOP_WORDS

# Evidence that a candidate does what a term says. 1 makes it likely, and 3 nearly sure.
_IN_NAME = 1.4
_IN_DESCRIPTION = 2.8
_MOST_MENTIONS = 3
_KEY_TERMS = 5
# Words for what sort of thing a candidate is, which are hardly part of its name.
_SORTS = frozenset({"agent", "api", "mcp", "plugin", "server", "skill", "tool"})
_SORT_WEIGHT = 0.2
# Beyond these, a text is padded. Over 97 in 100 public descriptions are within them.
_LIST_LENGTH = 12
_LEAST_STOP_WORDS = 0.03
_FIRST_SENTENCE = re.compile(r".{12,300}?(?:[.!?](?=\s+[^a-z])|\n|$)|.{0,300}")
_USE_ENDS = re.compile(r'[.;"]\s*|, ')
_AVOIDED = re.compile(r"(?i)\b(?:without|no|zero|non|avoid\w*|prevent\w*|instead of)[ -](\w+ ?\w*)")
_CACHED_TERMS = 4_000_000


class Claims(NamedTuple):
    """What its name and description say that it does."""

    frames: Sequence[Frame]
    lead: Words  # the actions of its name and its first sentence
    telling: Words  # those, and the words of its name
    actions: frozenset[str]  # all of them
    anchors: Sequence[Product]  # the products that it is for, and that are no mere examples
    avoids: frozenset[str]


class Document:
    def __init__(self, candidate: Candidate) -> None:
        self._schema = candidate.input_schema  # held, so that no other can take its id
        text = fields(candidate)
        self._text = text.name, text.summary
        self._claims: Claims | None = None
        name, summary = terms(text.name), terms(text.summary)
        mentions = Counter(summary)
        described = len(mentions)
        description = summary + [t for t in dict.fromkeys(terms(text.labels)) if t not in mentions]
        mentions.update(description[len(summary) :])
        self.body, self.references = Body(text.body), Body(text.references)
        self.instructions_length = len(candidate.body)  # in characters; parameters are not counted
        self.description_length = math.log1p(len(description) / 20)
        self.focus = math.exp(-0.6 * self.description_length)
        first = dict(zip(reversed(description), reversed(range(len(description))), strict=True))
        # What a description says early, or says again, is what it is about.
        worth = _IN_DESCRIPTION * self.focus
        self.head = {
            term: worth * min(count, _MOST_MENTIONS) ** 0.8 * (1 + first[term] / 5) ** -0.3
            for term, count in mentions.items()
        }
        in_name = {term: rarity(term) * (_SORT_WEIGHT if term in _SORTS else 1) for term in name}
        for term in in_name:
            self.head[term] = self.head.get(term, 0) + _IN_NAME
        self.name = _shares(in_name, 0.05)
        self.norm = 0.3 + math.hypot(*(rarity(term) * own for term, own in self.head.items()))
        # The few rare terms that its name, its description and its body all dwell on.
        worths = {
            term: rarity(term) ** 2 * own * math.log(2 + self.body.mentions(term))
            for term, own in self.head.items()
        }
        self.key_terms = dict(nlargest(_KEY_TERMS, worths.items(), key=itemgetter(1)))
        self.pairs = frozenset([*pairwise(name), *pairwise(description)])
        self.ruled_out = [(use.strip(" :."), terms(use)) for use in text.ruled_out]
        self.denied = {term for _, use in self.ruled_out for term in use} - self.head.keys()
        # Each term's share of each use that the description lists.
        self.uses: dict[str, list[tuple[int, float]]] = {}
        for number, use in enumerate(_USE_ENDS.split(text.summary)):
            for term, share in _shares({term: rarity(term) for term in terms(use)}, 1.0).items():
                self.uses.setdefault(term, []).append((number, share))
        self.padding = _repetition(summary) + _listing(text.summary, described)
        self.honesty = math.exp(-3 * self.padding)  # what a word of its description is worth
        self.is_only_a_name = not text.body and len(mentions.keys() - in_name.keys() - _SORTS) <= 2

    @cached_property
    def key_words(self) -> Words:
        """Map each key term to a word of its name or description that gives it."""
        spelled = {t: word for word in words(" ".join(self._text)) for t in terms_of(word)}
        return {term: spelled[term].lower() for term in self.key_terms if term in spelled}

    def claims(self) -> Claims:
        """Parse the name and description. That is slow, so it waits until a task comes close."""
        self._claims = self._claims or _claims(*self._text)
        return self._claims


_documents: FIFOCache[object, Document] = FIFOCache(
    _CACHED_TERMS,
    getsizeof=lambda document: (
        100 + 5 * len(document.head) + (document.body.length + document.references.length) // 2
    ),
)
_lock = threading.Lock()


def document_of(candidate: Candidate) -> Document:
    c = candidate
    key = (c.name, c.description, c.body, c.references, c.tags, c.can, id(c.input_schema))
    try:
        return _documents[key]
    except KeyError:
        document = Document(candidate)
    with _lock:
        _documents[key] = document
    return document


def _claims(name: str, summary: str) -> Claims:
    opening = _FIRST_SENTENCE.match(summary)
    end = opening.end() if opening else 0
    named, first, rest = read_name(name), *map(read_description, (summary[:end], summary[end:]))
    lead = {**named.actions, **first.actions}
    in_name = set(terms(name))
    anchors = [
        *(p for p in first.products if p.after != "like" and (p.known or p.terms[0] in in_name)),
        *(p for p in rest.products if in_name.issuperset(p.terms)),
        *named.products,
    ]
    return Claims(
        frames=(first, named, rest),
        lead=lead,
        telling={t: w for w in words(name.lower()) for t in terms_of(w)} | lead,
        actions=frozenset([*named.actions, *first.actions, *rest.actions]),
        anchors=list({p.terms: p for p in reversed(anchors) if p.terms[0] not in _SORTS}.values()),
        avoids=frozenset(terms(" ".join(_AVOIDED.findall(f"{name}. {summary}")))),
    )


def _shares(weights: Mapping[str, float], slack: float) -> dict[str, float]:
    whole = sum(weights.values()) + slack
    return {term: weight / whole for term, weight in weights.items()}


def _repetition(summary: list[str]) -> float:
    different = len(set(summary))
    natural = min(1.9, 1.3 + different / 70)
    return max(0.0, math.log((len(summary) + 2) / (different + 2) / natural))


def _listing(summary: str, different: int) -> float:
    """Measure how far a description is a bare list of keywords."""
    if different <= _LIST_LENGTH or not summary.isascii():
        return 0.0
    joining = sum(word in STOP_WORDS for word in summary.lower().split())
    return 0.3 * math.log(different / _LIST_LENGTH) * (joining < _LEAST_STOP_WORDS * different)

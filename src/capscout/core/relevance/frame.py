"""Read a task or a description as a frame: its verbs, their objects, and the products it names.

"Convert this PDF to Markdown" has the action `convert`, the object `PDF`, and a direction from
`PDF` to `Markdown`. `conflicts.py` compares a task's frame with a candidate's.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain, product, takewhile
from typing import NamedTuple

from capscout.core.relevance import tables
from capscout.core.relevance.text.clauses import Clause, clauses
from capscout.core.relevance.text.terms import stem, terms, terms_of
from capscout.core.relevance.text.vocabulary import DETERMINERS, EFFECTS, PREPOSITIONS

_BOTH_WAYS = (
    r"(?i)\bbetween\b|vice versa|and back|to and from|from and to"
    r"|(?:both|either|two)[ -](?:way|dir)|bi-?direction|round-?trip|other way|↔|<->"
)
_TO = frozenset({"to", "into", "onto", "as", "→", "->"})
_LINKS = frozenset({"for", "in", "on", "of", "by", "per", "become", "becomes"})
_TO_AFTER_VERB = {"replac": ("with", "by"), "swap": ("for", "with"), "rewrit": ("in",)}
_ENDS_A_PHRASE = PREPOSITIONS - {"of"} | {",", "(", "that", "which", "when", "so", "if", "where"}
_BEFORE_EXAMPLES = frozenset({"such", "like", "including", "e", "eg", "any", "other"})
_LONGEST_PHRASE = 6  # words
_EVERYDAY = 0.35  # An everyday word's topicality is below this.
LIGHT_VERBS = frozenset(
    terms("get make take put give go tell see turn run work handle provide know use")
)

Words = Mapping[str, str]  # each term, with the word that it came from


class Product(NamedTuple):
    word: str
    terms: tuple[str, ...]
    preposition: str  # the one before it; "like" if it is only an example
    next_word: str
    is_known: bool  # If not, only a capital letter suggests that it is a product.


class Direction(NamedTuple):
    source: Words
    target: Words

    def __str__(self) -> str:
        source, target = (" ".join(list(dict.fromkeys(side.values()))[:3]) for side in self)
        return f"from {source} to {target}".removeprefix("from  ")


class Frame(NamedTuple):
    actions: Words
    objects: Words
    directions: Sequence[Direction]
    links: frozenset[tuple[str, str, str]]  # ("address", "for", "host"), in "address for a host"
    products: Sequence[Product]
    context: frozenset[str]  # the terms that stand only outside the requests


def read_task(text: str) -> Frame:
    found = clauses(text)
    frame = _frame(found, text, only_requests=len(found) > 1)
    return frame._replace(context=_context(found) - frame.actions.keys())


def read_description(text: str) -> Frame:
    return _frame(clauses(text, is_description=True), text)


def read_name(name: str) -> Frame:
    """Read a name, in which the verb may stand anywhere, as in `gmail_send`."""
    spaced = re.sub(r"(?<=[a-z]{2})2(?=[a-z]{2})", " to ", name)
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", spaced).lower().split()
    verbs = [w for w in words if not w.endswith("s") and not tables.is_product(w, capital=False)]
    verb = next((word for word in verbs if effect_of(stem(word))), "")
    verb = verb or next(filter(_has_an_opposite, verbs[:1] + verbs[-1:]), "")
    rest = [word for word in words if word != verb]
    return _frame([Clause(rest, verb, verb and stem(verb))], name)


def is_light_verb(action: str) -> bool:
    """Return whether a verb means little without its object, as in "get it working"."""
    return action in LIGHT_VERBS or (
        not effect_of(action) and tables.topicality(action) < _EVERYDAY
    )


def effect_of(action: str) -> str | None:
    """Return what a common verb does to its object, such as "read" or "delete"."""
    return _effects().get(action)


@lru_cache(maxsize=1024)
def synonyms_of(action: str) -> tuple[str, ...]:
    if effect := effect_of(action):
        return tuple(term for term, its in _effects().items() if its == effect)
    verb = tables.verb(action)
    return tuple(sorted(verb.synonyms)) if verb else ()


@cache
def _effects() -> dict[str, str]:
    return {stem(verb): effect for effect, verbs in EFFECTS.items() for verb in verbs.split()}


def _has_an_opposite(word: str) -> bool:
    verb = tables.verb(stem(word))
    return bool(verb and verb.opposites)


def _frame(found: Sequence[Clause], text: str, *, only_requests: bool = False) -> Frame:
    read = [clause for clause in found if clause.is_request or not only_requests]
    objects = (
        takewhile(lambda w: w.lower() not in _ENDS_A_PHRASE, c.words[:_LONGEST_PHRASE])
        for c in read
    )
    directions = [each for clause in read for each in _directions(clause)]
    products = {p.word.lower(): p for clause in reversed(found) for p in _products(clause)}
    return Frame(
        actions={clause.action: clause.verb for clause in found if clause.verb},
        objects=_by_term(chain.from_iterable(objects)),
        directions=[] if directions and re.search(_BOTH_WAYS, text) else directions,
        links=frozenset(each for clause in read for each in _links(clause)),
        products=list(products.values()),
        context=frozenset(),
    )


def _context(found: Sequence[Clause]) -> frozenset[str]:
    requests = [clause for clause in found if clause.is_request]
    requested = _by_term(word for clause in requests for word in clause.words)
    others = _by_term(word for clause in found for word in clause.words).keys() - requested
    # The topic of "our bill doubled", or of "the PDFs came, so merge them", is what is asked about.
    refers_back = any({"it", "them", "one"}.intersection(clause.words[:2]) for clause in requests)
    if refers_back or not requested:
        return frozenset(term for term in others if tables.topicality(term) < _EVERYDAY)
    return frozenset(others)


def _directions(clause: Clause) -> Iterator[Direction]:
    """Yield the words on the two sides of each "to", and of a "from" that has no "to" after it."""
    words, marks = clause.words, _TO.union(_TO_AFTER_VERB.get(clause.action, ()), ["from"])
    lower = [*map(str.lower, words), "", ""]
    cuts = [
        at
        for at, word in enumerate(lower)
        if (word in marks and not _is_infinitive(*lower[at + 1 : at + 3]))
        or lower[at : at + 2] == ["out", "of"]
    ]
    for start, at, end in zip([0, *cuts], cuts, [*cuts[1:], len(words)], strict=False):
        before = _by_term(words[start:at][-_LONGEST_PHRASE:])
        after = _by_term(words[at + 1 : end][:_LONGEST_PHRASE])
        if words[at].lower() not in ("from", "out"):
            yield Direction(before, after)
        elif at == cuts[-1]:
            yield Direction(after, before)


def _links(clause: Clause) -> Iterator[tuple[str, str, str]]:
    """Yield each linking word, such as "for", between a term before it and a term after it."""
    for at, word in enumerate(clause.words):
        if word in _LINKS:
            before, after = clause.words[max(0, at - 3) : at], clause.words[at + 1 : at + 4]
            yield from product(_by_term(before), [word], _by_term(after))


def _is_infinitive(word: str, following: str) -> bool:
    is_verb = word in ("be", "do") or effect_of(stem(word)) or _has_an_opposite(word)
    takes_an_object = following in ("a", "an", "the") and tables.verb(stem(word))
    return bool(is_verb or takes_an_object) and not word.endswith(("s", "ing", "ed"))


def _by_term(words: Iterable[str]) -> dict[str, str]:
    bare = (word.partition("'")[0] for word in words if word[-1].isalnum() or word[0].isalpha())
    return {term: word for word in bare for term in terms_of(word)}


def _products(clause: Clause) -> Iterator[Product]:
    preposition, in_examples = "", False
    for at, written in enumerate(clause.words):
        word = written if written.isalnum() else re.split("['’]", written)[0]
        lower, is_first = word.lower(), at == 0 and not (clause.verb or clause.has_lead_in)
        in_examples = in_examples or lower in _BEFORE_EXAMPLES
        if lower in PREPOSITIONS:
            preposition = lower
        elif lower not in DETERMINERS and terms_of(word):
            has_capital = not word.islower() and not is_first and word[:1].isalpha()
            is_known = tables.is_product(word, capital=has_capital) or lower == ".net"
            if is_known or has_capital:
                next_word = "".join(clause.words[at + 1 : at + 2]).strip(",(")
                before = "like" if in_examples else preposition
                yield Product(word, terms_of(word), before, next_word, is_known)
            elif word.islower():
                preposition = ""

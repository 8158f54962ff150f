"""A task or a description as an action, its object, its from and to, and the products named."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import takewhile
from typing import NamedTuple

from capscout.core.relevance import tables
from capscout.core.relevance.text.clauses import Clause, clauses
from capscout.core.relevance.text.terms import stem, terms, terms_of
from capscout.core.relevance.text.wording import DETERMINERS, EFFECTS, PREPOSITIONS

_BOTH_WAYS = re.compile(
    r"(?i)\bbetween\b|vice versa|and back|to and from|from and to"
    r"|(?:both|either|two)[ -](?:way|dir)|bi-?direction|round-?trip|other way|↔|<->"
)
_TOWARDS = frozenset({"to", "into", "onto", "as", "→", "->"})
_TOWARDS_BY_VERB = {"replac": {"with", "by"}, "swap": {"for", "with"}, "rewrit": {"in"}}
_ENDS_A_PHRASE = PREPOSITIONS - {"of"} | {
    "(",
    "that",
    "which",
    "when",
    "so",
    "if",
    "while",
    "where",
}
_OPENS_EXAMPLES = frozenset({"as", "like", "including", "e", "eg", "any", "other"})
_REFERRING = frozenset({"it", "them", "one"})
_LONGEST_PHRASE = 6  # words
LIGHT_VERBS = frozenset(
    terms("get make take put give go tell see turn run work handle provide know")
) | {"use"}
_EVERYDAY = 0.35  # a subject below this
_TERSE = 3  # words: "helm chart" asks for a thing, though it has no verb
_SEAM = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[a-z]{2})2(?=[a-z]{2})")

Words = Mapping[str, str]  # each term with the word that it came from


class Product(NamedTuple):
    word: str
    terms: tuple[str, ...]
    after: str  # the preposition that leads to it, if any
    before: str  # the word that follows it
    known: bool  # or else only a capital says that it may be one


class Frame(NamedTuple):
    actions: Words  # in the order given
    objects: Words
    sources: Words
    targets: Words
    products: Sequence[Product]
    story: frozenset[str]  # terms that stand only outside its requests

    @property
    def way(self) -> str:
        """Such as `Markdown to PDF`."""
        ends = (" ".join(list(dict.fromkeys(e.values()))[:3]) for e in (self.sources, self.targets))
        return "from {} to {}".format(*ends).removeprefix("from  ").removesuffix(" to ")


def read_task(text: str) -> Frame:
    return _frame(
        found := clauses(text),
        text,
        describing=len(found) == 1 and (len(found[0].words) <= _TERSE or " to " in text),
    )


def read_description(text: str) -> Frame:
    return _frame(clauses(text, describing=True), text)


def read_name(name: str) -> Frame:
    """A verb may stand anywhere in one, as in `gmail_send`, and no capital means anything."""
    words = _SEAM.sub(lambda seam: " to " if seam[0] == "2" else " ", name).lower().split()
    verbs = [w for w in words if not w.endswith("s") and not tables.is_product(w, capital=False)]
    verb = next((word for word in verbs if effect_of(stem(word))), "")
    verb = verb or next((word for word in verbs[:1] + verbs[-1:] if _may_be_undone(word)), "")
    rest = [word for word in words if word != verb]
    frame = _frame([Clause(0, 0, True, False, "", False, verb, verb and stem(verb), rest)], name)
    return frame._replace(objects={})


def is_light(action: str) -> bool:
    """Whether it does a different thing with each object: "get it working", "grab the file"."""
    return action in LIGHT_VERBS or (not effect_of(action) and tables.subject(action) < _EVERYDAY)


def effect_of(term: str) -> str | None:
    return _effects().get(term)


@lru_cache(maxsize=1024)
def likes_of(action: str) -> tuple[str, ...]:
    """The verbs with its effect; for a verb with no known effect, those that the table has."""
    if effect := effect_of(action):
        return tuple(term for term, its in _effects().items() if its == effect)
    verb = tables.verb(action)
    return tuple(sorted(verb.alike)) if verb else ()


@cache
def _effects() -> dict[str, str]:
    return {stem(verb): effect for effect, verbs in EFFECTS.items() for verb in verbs.split()}


def _may_be_undone(word: str) -> bool:
    verb = tables.verb(stem(word))
    return bool(verb and verb.opposite)


def _frame(found: Sequence[Clause], text: str, *, describing: bool = True) -> Frame:
    actions: dict[str, str] = {}
    objects: dict[str, str] = {}
    sources: dict[str, str] = {}
    targets: dict[str, str] = {}
    for clause in found:
        if clause.verb:
            actions.setdefault(clause.action, clause.verb)
        thing, start, end = _ends(clause)
        if not clause.asks and not describing:
            continue
        objects |= _words(takewhile(",".__ne__, thing))
        # "Convert X to Y" starts from its object, and "make X from Y" ends with it.
        sources |= _words(start or (thing if end else ()))
        targets |= _words(end or (thing if start and clause.verb else ()))
    if (sources or targets) and _BOTH_WAYS.search(text):
        sources = targets = sources | targets
    told, asked = (
        _words(word for clause in found if clause.asks == asks for word in clause.words)
        for asks in (False, True)
    )
    products = {p.word.lower(): p for clause in reversed(found) for p in _products(clause)}
    # A complaint with no request, such as "our bill doubled", asks about its subjects alone.
    unasked = told.keys() - asked.keys() - actions.keys()
    # So does a request that refers back to it, as in "the PDFs came today, so merge them".
    refers_back = any(not _REFERRING.isdisjoint(c.words[:2]) for c in found if c.asks)
    is_aside = bool(asked) and not refers_back
    story = frozenset(t for t in unasked if is_aside or tables.subject(t) < _EVERYDAY)
    return Frame(actions, objects, sources, targets, list(products.values()), story)


def _ends(clause: Clause) -> tuple[list[str], list[str], list[str]]:
    """A clause's object, what it starts from, and what it leads to."""
    thing, start, end = (list[str]() for _ in range(3))
    phrase, words = thing, clause.words
    towards = _TOWARDS | _TOWARDS_BY_VERB.get(clause.action, set())
    for word, following in zip(words, [*words[1:], ""], strict=False):
        small = word.lower()
        if not start and (small == "from" or (small, following) == ("out", "of")):
            phrase = start
        elif small in towards and not _is_a_verb(following) and not end:
            phrase = end
        elif small in _TOWARDS and phrase is end and "," in end:  # "A to B and B to A"
            (start if start else thing).extend(end[end.index(",") :])
        elif small in _ENDS_A_PHRASE:
            phrase = []
        elif small == "," or len(phrase) < _LONGEST_PHRASE * (1 + phrase.count(",")):
            phrase.append(word)
    return thing, start, end


def _is_a_verb(word: str) -> bool:
    """After `to`. Text, code and the like are more often where something leads."""
    term = stem(word.lower())
    return word.islower() and bool(effect_of(term) or _may_be_undone(word) or word in ("be", "do"))


def _words(words: Iterable[str]) -> dict[str, str]:
    spoken = (word.partition("'")[0] for word in words if word[-1].isalnum() or word[0].isalpha())
    return {term: word for word in spoken for term in terms_of(word)}


def _products(clause: Clause) -> Iterator[Product]:
    after, examples = "", False
    for place, written in enumerate(clause.words):
        word = re.split("['’]", written)[0] if not written.isalnum() else written
        small, opens = word.lower(), place == 0 and not (clause.verb or clause.lead_in)
        capital = not word.islower() and not opens and word[:1].isalpha()
        examples = examples or small in _OPENS_EXAMPLES - {"as"} or (after, small) == ("such", "as")
        if small in PREPOSITIONS or small == "such":
            after = small
        elif (own := terms_of(word)) and small not in DETERMINERS:
            known = tables.is_product(word, capital=capital) or small == ".net"
            if known or capital:
                before = "".join(clause.words[place + 1 : place + 2]).strip(",(")
                yield Product(word, own, "like" if examples else after, before, known)
            elif word.islower():
                after = ""

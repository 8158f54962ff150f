"""Where a candidate shares a task's words, and yet says that it does something else."""

import math
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise, product
from typing import NamedTuple

from capscout.core.candidate import Candidate
from capscout.core.relevance import tables
from capscout.core.relevance.document import Document, document_of
from capscout.core.relevance.frame import Product, effect_of, is_light, likes_of
from capscout.core.relevance.task import ParsedTask, Role, parse_task
from capscout.core.relevance.text.terms import stem
from capscout.core.values.text import listed

PLAIN = 1.0
_LIKELY = 0.7
_WEAK = 0.3
KINDS = ("action", "direction", "product", "object", "ruled_out", "out_of_scope")
# A thing that says one of these may do anything to its object.
_WIDE_VERBS = frozenset({"manag", "handl", "work", "interact", "oper", "control", "crud", "use"})
_UNDOING = ("un", "de")
_MOST_VERBS = 12
_SAID_IN_THE_BODY = 2  # mentions
_SHORT_TASK = 7.0  # in weight, which is about a dozen telling words
_LONG_BODY = 400  # words
_UNKNOWN_RIVAL = 0.5


class Conflict(NamedTuple):
    kind: str
    strength: float  # up to PLAIN, which no likeness of words makes up for
    reason: str


def conflicts(need: ParsedTask, offer: Document) -> list[Conflict]:
    """The strongest first."""
    checks = (_ruled_out, _out_of_scope, _direction, _action, _product, _object)
    found = (max(check(need, offer), key=_strength, default=None) for check in checks)
    # A long task says many things, and a long skill does many, so one clash is less sure.
    breadth = min(1.0, offer.body.words / _LONG_BODY)
    bearing = min(1.0, _SHORT_TASK / max(1.0, need.weight * (1 + breadth)))
    borne = [
        each._replace(strength=bearing * each.strength / (1 + breadth * (each.strength < PLAIN)))
        for each in found
        if each
    ]
    return sorted(borne, key=_strength, reverse=True)


def _strength(conflict: Conflict) -> float:
    return conflict.strength


def _ruled_out(need: ParsedTask, offer: Document) -> Iterator[Conflict]:
    if not need.ruled_out:
        return
    claims = offer.claims()
    banned = [term for term in need.ruled_out if term in offer.head and term not in claims.avoids]
    share = sum(offer.name.get(term, 0.0) for term in banned)
    central = {term for each in claims.anchors for term in each.terms}
    if offer.body.words < _LONG_BODY:  # a long skill is about more than its opening words
        share += sum(part for term in banned for use, part in offer.uses.get(term, ()) if use == 0)
        central |= claims.lead.keys()
    if share > _WEAK or not central.isdisjoint(banned):
        named = listed(dict.fromkeys(need.ruled_out[term] for term in banned))
        yield Conflict("ruled_out", PLAIN, f"the task rules out {named}")


def _out_of_scope(need: ParsedTask, offer: Document) -> Iterator[Conflict]:
    """Of a use that it rules out, only the words and phrases that it does not claim can tell."""
    for text, use in offer.ruled_out:
        phrases = (set(pairwise(use)) - offer.pairs) & need.pairs
        own = {term for term in use if term not in offer.head}.union(*phrases)
        if asked := own & need.forms.keys():
            share = (
                _weight(asked) / _weight(own) * _weight(need.forms.keys() & use) / _weight({*use})
            )
            # A word in passing, in a long task, is not what that task is about.
            bearing = min(1.0, 8 * math.fsum(need.wants[need.forms[t][0]].share for t in asked))
            if (strength := min(PLAIN, 2 * share) * bearing) >= _WEAK:
                yield Conflict("out_of_scope", strength, f"it is not for {text}")


def _weight(terms: Iterable[str]) -> float:
    return math.fsum(1.0 if term.isdigit() else tables.rarity(term) ** 2 for term in terms)


def _direction(need: ParsedTask, offer: Document) -> Iterator[Conflict]:
    asked = need.frame
    if not (asked.sources or asked.targets):
        return
    frames = offer.claims().frames
    starts = {term for frame in frames for term in frame.sources}
    ends = {term for frame in frames for term in frame.targets}
    given, wanted = asked.sources.keys() - asked.targets, asked.targets.keys() - asked.sources
    made, taken = given & ends - starts, wanted & starts - ends
    agreed = given & starts - ends | wanted & ends - starts
    telling = {t for p in asked.products for t in p.terms} | set(
        filter(str.isdigit, given | wanted)
    )
    if _weight(agreed) < _weight(made | taken) and (
        (made and taken) or (not agreed & telling and telling & (made | taken))
    ):
        for own in frames[:2]:  # the rest of a description can only clear it
            if made & own.targets.keys() or taken & own.sources.keys():
                yield Conflict("direction", PLAIN, f"it goes {own.way}, not {asked.way}")


def _opposite(need: ParsedTask, offer: Document) -> Iterator[Conflict]:
    claims, asked = offer.claims(), need.frame.actions
    # The telling word may be a noun, or not the first verb: "place an order to sell".
    theirs = {want.term: want.word for want in need.wants[: min(need.asked, _MOST_VERBS)]}
    theirs |= asked
    suspects = [(t, w) for t, w in theirs.items() if w.startswith(_UNDOING) or tables.verb(t)]
    for (term, word), (own, own_word) in product(suspects, claims.telling.items()):
        are_leads = term in asked and own in claims.lead
        if own in asked or not (are_leads or (own not in theirs and term not in offer.head)):
            continue
        undoes = word.startswith(_UNDOING) and stem(word[2:]) == own
        if (undoes or _are_opposite(term, own)) and claims.actions.isdisjoint(
            (term, *likes_of(term))
        ):
            strength = PLAIN if undoes or term in asked or own in claims.lead else _WEAK
            yield Conflict("action", strength, _not_that([own_word], word))


def _action(need: ParsedTask, offer: Document) -> Iterator[Conflict]:
    yield from _opposite(need, offer)
    claims, asked = offer.claims(), need.frame.actions
    if not claims.lead or any(_are_alike(term, own) for term in asked for own in claims.actions):
        return
    # It may do that too, but where one of the two destroys, only its own verbs can say so.
    may_do_it = (
        any(t in offer.head or offer.body.mentions(t) >= _SAID_IN_THE_BODY for t in asked)
        or not _WIDE_VERBS.isdisjoint(claims.lead)
        or not need.near.isdisjoint(claims.lead.keys() - need.forms.keys())
        or _goes_its_way(need, offer)
    )
    spoken = any(own in need.forms for own in claims.lead)
    for term, word in asked.items():
        strength = _otherness(term, claims.lead)
        if strength < PLAIN or offer.body.mentions(term) >= _SAID_IN_THE_BODY:
            # With more words, there are more ways to ask for one thing.
            strength *= (not may_do_it) / (1 + spoken) / max(1.0, need.weight / 2.5)
        if strength:
            yield Conflict("action", strength, _not_that(claims.lead.values(), word))


def _not_that(own: Iterable[str], asked: str) -> str:
    return f"it says {listed(map(repr, own), 3)}, not {asked!r}"


def _otherness(action: str, own: Collection[str]) -> float:
    """How sure it is that an action is none of those that it is not known to be like."""
    effect, effects = effect_of(action), {effect_of(each) for each in own}
    if (effect == "delete") != ("delete" in effects) and effect and len(effects) == 1:
        return PLAIN if None not in effects else _LIKELY
    if effects == {"read"} and effect in ("update", "send", "buy"):
        return PLAIN
    if is_light(action):
        return 0.0
    if effect and effects - {None}:
        # Showing something often takes making it, or converting it.
        return _WEAK if effect != "delete" and effects - {"read"} else _LIKELY
    verb = tables.verb(action)
    return _LIKELY if effect == "delete" or (verb and not verb.other.isdisjoint(own)) else 0.5


def _goes_its_way(need: ParsedTask, offer: Document) -> bool:
    asked = need.frame
    return any(
        asked.targets.keys() & own.targets.keys() and asked.sources.keys() & own.sources.keys()
        for own in offer.claims().frames[:2]
    )


def _are_alike(one: str, other: str) -> bool:
    return one == other or other in likes_of(one) or one in likes_of(other)


def _are_opposite(one: str, other: str) -> bool:
    verb = tables.verb(one)
    return one == f"un{other}" or other == f"un{one}" or bool(verb and other in verb.opposite)


def _product(need: ParsedTask, offer: Document) -> Iterator[Conflict]:
    lacking = [each for each in need.frame.products if not _is_served(each, offer)]
    if not lacking:
        return
    anchors = offer.claims().anchors
    named = [own for own in anchors if all(term in need.forms for term in own.terms)]
    for own in (own for own in anchors if own not in named):
        for asked in lacking:
            strength = _rivalry(asked, own)
            # It is for Python or Go, and the task has Python in it too.
            if strength > max((_rivalry(each, own) for each in named), default=0.0):
                reason = f"it is for {own.word}, not {asked.word}"
                yield Conflict("product", min(PLAIN, strength), reason)


def _object(need: ParsedTask, offer: Document) -> Iterator[Conflict]:
    """The same verb, on a thing of which it says nothing: images, where it extracts tables."""
    own = {t: word for t, word in offer.claims().frames[0].objects.items() if t in offer.name}
    asked = [want for want in need.wants if want.role is Role.OBJECT]
    if own and asked and need.near.isdisjoint(own):
        forms = (form for want in asked for form in (want.term, *tables.related(want.term)))
        if offer.head.keys().isdisjoint(forms) and not any(
            offer.body.mentions(w.term) for w in asked
        ):
            theirs = " ".join(dict.fromkeys(want.word for want in asked))
            yield Conflict("object", _WEAK, f"it is for {' '.join(own.values())}, not {theirs}")


def _is_served(asked: Product, offer: Document) -> bool:
    return all(term in offer.head or offer.body.mentions(term) for term in asked.terms)


def _rivalry(asked: Product, own: Product) -> float:
    one, other = asked.word.lower(), own.word.lower()
    listed_with = max(tables.rivals(one).get(other, 0.0), tables.rivals(other).get(one, 0.0))
    in_its_place = asked.after == own.after != "" or asked.before == own.before != ""
    return 0.0 if other in one else 2.5 * listed_with + _UNKNOWN_RIVAL * in_its_place


def does_otherwise(task: str, candidate: Candidate) -> bool:
    """Too much so to be called without a person's look, even where it fits in part."""
    return any(
        each.strength >= _LIKELY for each in conflicts(parse_task(task), document_of(candidate))
    )

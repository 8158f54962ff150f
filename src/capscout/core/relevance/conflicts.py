"""Find where a candidate shares a task's words and yet says that it does something else."""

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
NOTABLE = 0.25  # from this strength, a conflict rules out an exact match
_UNDOING = ("un", "de")
_SAID_IN_THE_BODY = 2  # mentions
_SHORT_TASK = 7.0  # in weight, which is about a dozen telling words
_LONG_BODY = 270  # terms
_UNKNOWN_RIVAL = 0.5


class Conflict(NamedTuple):
    strength: float  # up to PLAIN, which no likeness of words makes up for
    reason: str


def conflicts(task: ParsedTask, document: Document) -> list[Conflict]:
    """Return the strongest conflict of each kind, the strongest first."""
    checks = (_ruled_out, _out_of_scope, _direction, _action, _product, _object)
    found = (max(check(task, document), key=_strength, default=None) for check in checks)
    # A long task says many things, and a long skill does many, so one clash is less sure.
    breadth = min(1.0, document.body.length / _LONG_BODY)
    bearing = min(1.0, _SHORT_TASK / max(1.0, task.weight * (1 + breadth)))
    borne = [
        each._replace(strength=bearing * each.strength / (1 + breadth * (each.strength < PLAIN)))
        for each in found
        if each
    ]
    return sorted(borne, key=_strength, reverse=True)


def _strength(conflict: Conflict) -> float:
    return conflict.strength


def _ruled_out(task: ParsedTask, document: Document) -> Iterator[Conflict]:
    if not task.ruled_out:
        return
    claims = document.claims()
    banned = [
        term for term in task.ruled_out if term in document.head and term not in claims.avoids
    ]
    share = sum(document.name.get(term, 0.0) for term in banned)
    central = {term for each in claims.anchors for term in each.terms}
    if share > _WEAK or not central.isdisjoint(banned):
        named = listed(dict.fromkeys(task.ruled_out[term] for term in banned))
        yield Conflict(PLAIN, f"the task rules out {named}")


def _out_of_scope(task: ParsedTask, document: Document) -> Iterator[Conflict]:
    """Match the task to the uses that it disclaims, by words that it does not otherwise claim."""
    for text, use in document.ruled_out:
        phrases = (set(pairwise(use)) - document.pairs) & task.pairs
        own = {term for term in use if term not in document.head}.union(*phrases)
        if asked := own & task.forms.keys():
            share = (
                _weight(asked) / _weight(own) * _weight(task.forms.keys() & use) / _weight({*use})
            )
            # A word in passing, in a long task, is not what that task is about.
            bearing = min(1.0, 8 * math.fsum(task.wants[task.forms[t][0]].share for t in asked))
            if (strength := min(PLAIN, 2 * share) * bearing) >= _WEAK:
                yield Conflict(strength, f"it is not for {text}")


def _weight(terms: Iterable[str]) -> float:
    return math.fsum(1.0 if term.isdigit() else tables.rarity(term) ** 2 for term in terms)


def _direction(task: ParsedTask, document: Document) -> Iterator[Conflict]:
    asked = task.frame
    if not (asked.sources or asked.targets):
        return
    frames = document.claims().frames
    starts = {term for frame in frames for term in frame.sources}
    ends = {term for frame in frames for term in frame.targets}
    given, wanted = asked.sources.keys() - asked.targets, asked.targets.keys() - asked.sources
    made, taken = given & ends - starts, wanted & starts - ends
    agreed = given & starts - ends | wanted & ends - starts
    # A product or a version at the wrong end is enough by itself.
    telling = {term for each in asked.products for term in each.terms}
    telling.update(filter(str.isdigit, given | wanted))
    is_reversed = (made and taken) or (telling & (made | taken) and not telling & agreed)
    if is_reversed and _weight(agreed) < _weight(made | taken):
        for own in frames[:2]:  # the rest of a description can only clear it
            if made & own.targets.keys() or taken & own.sources.keys():
                yield Conflict(PLAIN, f"it goes {own.way}, not {asked.way}")


def _opposite(task: ParsedTask, document: Document) -> Iterator[Conflict]:
    claims, asked = document.claims(), task.frame.actions
    for (term, word), (own, own_word) in product(asked.items(), claims.telling.items()):
        if own in asked or (
            own not in claims.lead and (own in task.forms or term in document.head)
        ):
            continue
        undoes = word.startswith(_UNDOING) and stem(word[2:]) == own
        if (undoes or _are_opposite(term, own)) and claims.actions.isdisjoint(
            (term, *likes_of(term))
        ):
            # What writes a README can also revise one.
            is_mild = {effect_of(term), effect_of(own)} == {"create", "update"}
            strength = _LIKELY if is_mild else PLAIN
            yield Conflict(strength, _not_that([own_word], word))


def _action(task: ParsedTask, document: Document) -> Iterator[Conflict]:
    if not task.frame.actions:
        return
    yield from _opposite(task, document)
    claims, asked = document.claims(), task.frame.actions
    if not claims.lead or any(_are_alike(term, own) for term in asked for own in claims.actions):
        return
    # It may do that too, but where one of the two destroys, only its own verbs can say so.
    may_do_it = _goes_its_way(task, document) or any(
        term in document.head or document.body.mentions(term) >= _SAID_IN_THE_BODY for term in asked
    )
    spoken = any(own in task.forms for own in claims.lead)
    for term, word in asked.items():
        strength = _otherness(term, claims.lead)
        if strength < PLAIN or document.body.mentions(term) >= _SAID_IN_THE_BODY:
            # With more words, there are more ways to ask for one thing.
            strength *= (not may_do_it) / (1 + spoken) / max(1.0, task.weight / 2.5)
        # A long skill does more than its description's verbs say.
        if strength >= (_LIKELY if document.body.length >= _LONG_BODY else _WEAK / 3):
            yield Conflict(strength, _not_that(claims.lead.values(), word))


def _not_that(own: Iterable[str], asked: str) -> str:
    return f"it says {listed(map(repr, own), 3)}, not {asked!r}"


def _otherness(action: str, own: Collection[str]) -> float:
    """Return how surely an action differs from the candidate's own, given no known likeness."""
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
    return _LIKELY if effect == "delete" else 0.5


def _goes_its_way(task: ParsedTask, document: Document) -> bool:
    asked = task.frame
    return any(
        asked.targets.keys() & own.targets.keys() and asked.sources.keys() & own.sources.keys()
        for own in document.claims().frames[:2]
    )


def _are_alike(one: str, other: str) -> bool:
    return one == other or other in likes_of(one) or one in likes_of(other)


def _are_opposite(one: str, other: str) -> bool:
    verb = tables.verb(one)
    return one == f"un{other}" or other == f"un{one}" or bool(verb and other in verb.opposite)


def _product(task: ParsedTask, document: Document) -> Iterator[Conflict]:
    lacking = [each for each in task.frame.products if not _is_served(each, document)]
    if not lacking:
        return
    anchors = document.claims().anchors
    named = [own for own in anchors if all(term in task.forms for term in own.terms)]
    for own in (own for own in anchors if own not in named):
        for asked in lacking:
            strength = _rivalry(asked, own)
            # It is for Python or Go, and the task has Python in it too.
            if strength > max((_rivalry(each, own) for each in named), default=0.0):
                reason = f"it is for {own.word}, not {asked.word}"
                # A long skill may serve more products than it names, but a tool serves its own.
                is_long = document.body.length >= _LONG_BODY
                yield Conflict(min(PLAIN, strength if is_long else 2 * strength), reason)


def _object(task: ParsedTask, document: Document) -> Iterator[Conflict]:
    """Find an object of which it says nothing: images, where it extracts tables."""
    own = {t: word for t, word in document.claims().frames[0].objects.items() if t in document.name}
    asked = [want for want in task.wants if want.role is Role.OBJECT]
    if own and asked and task.near.isdisjoint(own):
        forms = (form for want in asked for form in (want.term, *tables.related(want.term)))
        if document.head.keys().isdisjoint(forms) and not any(
            document.body.mentions(w.term) for w in asked
        ):
            theirs = " ".join(dict.fromkeys(want.word for want in asked))
            yield Conflict(_WEAK, f"it is for {' '.join(own.values())}, not {theirs}")


def _is_served(asked: Product, document: Document) -> bool:
    return all(term in document.head or document.body.mentions(term) for term in asked.terms)


def _rivalry(asked: Product, own: Product) -> float:
    one, other = asked.word.lower(), own.word.lower()
    listed_with = max(tables.rivals(one).get(other, 0.0), tables.rivals(other).get(one, 0.0))
    in_its_place = asked.after == own.after != "" or asked.before == own.before != ""
    return 0.0 if other in one else 2.5 * listed_with + _UNKNOWN_RIVAL * in_its_place


def does_otherwise(task: str, candidate: Candidate) -> bool:
    """Return whether a conflict is too strong for a tool to be called without a person's look."""
    found = conflicts(parse_task(task), document_of(candidate))
    return any(each.strength >= NOTABLE for each in found)

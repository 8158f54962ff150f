"""Find where a candidate shares a task's words and yet says that it does something else.

Each check in `CHECKS` yields the conflicts of one kind, which is named after the check.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise, product
from typing import NamedTuple

from capscout.core.candidate import Candidate
from capscout.core.relevance import tables
from capscout.core.relevance.document import Document, document_of
from capscout.core.relevance.fit import DECISIVE
from capscout.core.relevance.frame import Direction, Product, effect_of, is_light_verb, synonyms_of
from capscout.core.relevance.task import ParsedTask, Role, parse_task
from capscout.core.relevance.text.mentions import MAYBE_FORBIDDEN, SURELY_FORBIDDEN
from capscout.core.relevance.text.terms import stem
from capscout.core.values.text import listed

_DOUBTFUL = 0.5
NOTABLE = 0.25  # From this strength, a conflict is in the reason and prevents an exact match.
_SHORT_TASK = 7.0  # in weight, which is about a dozen specific words


class Conflict(NamedTuple):
    strength: float
    reason: str


def find_conflicts(task: ParsedTask, document: Document) -> dict[str, Conflict]:
    """Return the strongest conflict of each kind that there is."""
    # A long task says many things, and a long skill does many, so one conflict is less sure.
    certainty = _SHORT_TASK / max(_SHORT_TASK, task.weight * (1 + document.instructions))
    return {
        check.__name__: Conflict(certainty * strongest.strength, strongest.reason)
        for check in CHECKS
        if (strongest := max(check(task, document), default=None))
    }


def has_conflict(task: str, candidate: Candidate) -> bool:
    """Return whether a conflict is too strong for a tool to be called without a person's look."""
    found = find_conflicts(parse_task(task), document_of(candidate))
    return any(each.strength >= NOTABLE for each in found.values())


def forbidden(task: ParsedTask, document: Document) -> Iterator[Conflict]:
    """The task says "without Helm", and the candidate is about Helm."""
    claims = document.claims()
    # "Use pnpm instead of Yarn" is a task for what moves a project from Yarn to pnpm.
    wanted = {term for each in task.frame.products for term in each.terms}
    wanted.update(*(each.target for each in task.frame.directions))
    wanted.update(*(task.forms.keys() & each.target for each in claims.named_directions))
    left_behind = (each.source for each in claims.main_directions if wanted & each.target.keys())
    avoided = claims.avoids.union(*left_behind)
    banned = [term for term in task.forbidden if term in document.evidence and term not in avoided]
    is_its_product = any(term in banned for each in claims.products for term in each.terms)
    is_its_subject = is_its_product or sum(document.name.get(term, 0.0) for term in banned) > 0.3
    # If only its method is forbidden, a tool is in doubt. A long skill may have other methods.
    if is_its_subject or (document.key_terms.keys() & banned and document.instructions < 0.5):
        found = [task.forbidden[term] for term in banned]
        surest = max(each.probability for each in found)
        words = [each.word for each in found if each.probability == surest]
        strength = (surest - MAYBE_FORBIDDEN) / (SURELY_FORBIDDEN - MAYBE_FORBIDDEN)
        strength = strength if is_its_subject else min(strength, _DOUBTFUL)
        verb = "rules out" if strength >= DECISIVE else "seems to rule out"
        yield Conflict(min(DECISIVE, strength), f"the task {verb} {listed(dict.fromkeys(words))}")


def disclaimed(task: ParsedTask, document: Document) -> Iterator[Conflict]:
    """The description says "not for scanned PDFs", and the task has one."""
    for text, use in document.disclaimers.items():
        if task.forms.keys().isdisjoint(use):
            continue
        phrases = (set(pairwise(use)) - document.pairs) & task.pairs
        distinctive = document.disclaimed.intersection(use).union(*phrases)
        if asked := distinctive & task.forms.keys():
            share = _weight(asked) / _weight(distinctive)
            share *= _weight(task.forms.keys() & use) / _weight(set(use))
            # One word in a long task is not what that task is about.
            prominence = 8 * _weight(asked) / _weight(each.term for each in task.terms)
            yield Conflict(min(DECISIVE, 2 * share) * min(1.0, prominence), f"it is not for {text}")


def reversal(task: ParsedTask, document: Document) -> Iterator[Conflict]:
    """The task converts PDF to Markdown, and the candidate Markdown to PDF."""
    claims = document.claims()
    for asked, own in product(task.frame.directions, claims.main_directions):
        at_its_target, at_its_source = _in_common(asked, Direction(own.target, own.source))
        swapped = at_its_target | at_its_source
        # One word at the wrong end is enough if it is a version, or in a name such as csv2json.
        is_specific = own in claims.named_directions or any(map(str.isdigit, swapped))
        if (at_its_target and at_its_source) or (swapped and is_specific):
            agreed = (set.union(*_in_common(asked, each)) for each in claims.directions)
            if max(map(_weight, agreed)) < _weight(swapped):
                yield Conflict(DECISIVE, f"it goes {own}, not {asked}")
                return
    if claims.links.isdisjoint(task.frame.links):
        for first, link, last in claims.links & {each[::-1] for each in task.frame.links}:
            said = f"{document.word_for(first)} {link} {document.word_for(last)}"
            yield Conflict(_DOUBTFUL, f"it says {said!r}, and the task has the reverse")


def opposite(task: ParsedTask, document: Document) -> Iterator[Conflict]:
    """The task says "decrypt", and the candidate "encrypt"."""
    claims, asked = document.claims(), task.frame.actions
    for (action, word), own in product(asked.items(), [*claims.main_actions, *document.name]):
        # A word of the name may be a noun, so it counts only if nothing else links it to the task.
        is_linked = own in task.forms or action in document.evidence
        if (
            own in asked
            or (is_linked and own not in claims.main_actions)
            or _does(document, action)
        ):
            continue
        verb = tables.verb(action) or tables.verb(action.removeprefix("re"))
        undoes = (word.startswith(("un", "de")) and stem(word[2:]) == own) or own == f"un{action}"
        is_opposite = undoes or (verb and own in verb.opposites)
        if is_opposite and claims.actions.isdisjoint((action, *synonyms_of(action))):
            # What writes a README can also revise one.
            is_mild = {effect_of(action), effect_of(own)} == {"create", "update"}
            reason = f"it says {document.word_for(own)!r}, not {word!r}"
            yield Conflict(_DOUBTFUL if is_mild else DECISIVE, reason)


def other_action(task: ParsedTask, document: Document) -> Iterator[Conflict]:
    """The task says "delete", and the candidate has only verbs such as "list"."""
    claims, asked = document.claims(), task.frame.actions
    pairs = product(asked, claims.actions)
    if any(a == b or b in synonyms_of(a) or a in synonyms_of(b) for a, b in pairs):
        return
    effects = set(map(effect_of, claims.main_actions))
    for action in (each for each in asked if effects and not _does(document, each)):
        reason = (
            f"it says {listed(map(repr, claims.main_actions.values()), 3)}, not {asked[action]!r}"
        )
        both = {effect_of(action), *effects}
        only_one_deletes = len(effects) == 1 < len(both) and "delete" in both and None not in both
        if only_one_deletes or (effects == {"read"} and effect_of(action) in ("update", "send")):
            yield Conflict(DECISIVE, reason)
        elif not (is_light_verb(action) or action in document.evidence):
            # With more words, there are more ways to ask for one action.
            yield Conflict(_DOUBTFUL / max(1.0, task.weight / 2.5), reason)


def other_product(task: ParsedTask, document: Document) -> Iterator[Conflict]:
    """The task names Outlook, and the candidate is for Gmail."""
    products = document.claims().products
    named = [own for own in products if all(term in task.forms for term in own.terms)]
    for asked in task.frame.products:
        if all(term in document.evidence or document.body.mask(term) for term in asked.terms):
            continue
        for own in (each for each in products if each not in named):
            strength = _rivalry(asked, own)
            same_before = asked.preposition == own.preposition != ""
            same_after = asked.next_word == own.next_word != ""
            if (same_before or same_after) and own.terms[0] in document.name:
                strength += _DOUBTFUL
            # If it is for Python or Go, and the task has Python, then the task needn't have Go.
            if strength > max((_rivalry(each, own) for each in named), default=0.0):
                # A long skill may serve more products than it names, but a tool serves its own.
                strength = min(DECISIVE, strength * (2 - document.instructions))
                yield Conflict(strength, f"it is for {own.word}, not {asked.word}")


def other_object(task: ParsedTask, document: Document) -> Iterator[Conflict]:
    """The task says "extract images", and the candidate, named for tables, "extract tables"."""
    if document.claims().actions.isdisjoint(task.frame.actions):
        return
    unasked = task.lacking(document.name)
    for each in (each for each in task.terms if Role.ACTION < each.role < Role.VALUE):
        is_claimed = document.evidence.keys() & {each.term, *tables.related(each.term)}
        for own in () if is_claimed or document.body.mask(each.term) else unasked:
            replaced = (
                tuple(own if t == each.term else t for t in p) for p in task.pairs if each.term in p
            )
            if not document.pairs.isdisjoint(replaced):
                yield Conflict(_DOUBTFUL, f"it is for {document.word_for(own)}, not {each.word}")


CHECKS = (forbidden, disclaimed, reversal, opposite, other_action, other_product, other_object)


def _weight(terms: Iterable[str]) -> float:
    return math.fsum(1.0 if term.isdigit() else tables.rarity(term) ** 2 for term in terms)


def _in_common(one: Direction, other: Direction) -> tuple[set[str], set[str]]:
    """Return the terms that are only a source in both, and those that are only a target."""
    sources = (one.source.keys() & other.source).difference(one.target, other.target)
    targets = (one.target.keys() & other.target).difference(one.source, other.source)
    return sources, targets


def _does(document: Document, action: str) -> bool:
    return document.body.mask(action).bit_count() > 1


def _rivalry(one: Product, other: Product) -> float:
    """Return how surely people use one product in the other's place."""
    first, second = one.word.lower(), other.word.lower()
    listed_together = max(tables.rivals(first).get(second, 0), tables.rivals(second).get(first, 0))
    return 0.0 if second in first else 2.5 * listed_together

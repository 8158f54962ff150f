"""How far what a candidate offers meets what a task needs, as measures that weights add up."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from capscout.core.relevance.document import Document
from capscout.core.relevance.task import ParsedTask, Role

_IN_BODY = 0.9
_SUBJECT_OF_A_BODY = 5  # mentions
# Evidence for each unit of a related term's strength.
_RELATED_IN_NAME = 0.4
_RELATED_IN_DESCRIPTION = 1.2
_CLAIMED = 0.7  # the evidence at which a want counts as answered
_SHOWN_WORDS = 4


class Measures(NamedTuple):
    start: float
    task_weight: float  # a long task overlaps with anything
    task_weight_root: float
    lacks_particulars: float  # the task has only a few everyday words
    description_length: float
    body_length: float
    lengths_together: float
    covered: float  # the task's weight that it claims, damped for a long task
    covered_subjects: float
    covered_by_body: float
    covered_early_in_body: float
    covered_best_word: float
    asked_name: float  # the shares of it that the task asks for
    asked_name_nearly: float
    asked_use: float
    asked_phrases: float
    asked_body_phrases: float
    lacks_action: float  # shares of the task
    lacks_object: float
    lacks_product: float
    lacks_action_without_body: float  # a skill may well do more than it lists, but not a tool
    lacks_subjects: float
    lacks_top_product: float
    lacks_despite_body: float  # the more it says, the more it means that it leaves a word out
    lacks_any_claim: float
    lacks_claim_in_head: float
    lacks_claim_in_few_words: float  # these two count only in a short task
    asked_opening_in_few_words: float
    lacks_call_for_its_subject: float


class Overlap(NamedTuple):
    measures: Measures
    evidence: Mapping[int, float]  # by place in the wants
    direct: Mapping[int, float]  # the part of that from the very words


def overlap(need: ParsedTask, offer: Document) -> Overlap:
    wants, head, body, name = need.wants, offer.head, offer.body, offer.name
    direct: dict[int, float] = {}
    in_bodies: dict[int, float] = {}
    uses: dict[int, float] = {}
    passages: dict[str, Sequence[int]] = {}
    usual = 1 + body.words / 800  # the mentions that are half the evidence a body can give
    by_body = early = named = 0.0
    # No loop over a set: its order changes between runs, and with it a sum's last digits.
    for term, places in need.forms.items():
        strength, spots = head.get(term, 0.0), body.places(term) if term in need.sought else []
        mentions = len(spots)
        if term in offer.denied and mentions < _SUBJECT_OF_A_BODY:
            continue  # it is named only to be ruled out
        if not (strength or mentions):
            continue
        weight = wants[places[0]].weight
        if strength:
            named += name.get(term, 0.0) * (places[0] < need.asked)
            for number, share in offer.uses.get(term, ()):
                uses[number] = uses.get(number, 0.0) + share
        if mentions:
            in_body = body.variety * mentions / (mentions + usual)
            by_body += weight * in_body
            early += weight * 1000 / (1000 + spots[0])
            in_bodies[places[0]] = _IN_BODY * body.variety * math.log1p(1.5 * mentions / usual)
            strength += in_bodies[places[0]]
            passages[term] = spots
        for at in places:
            direct[at] = direct.get(at, 0.0) + strength
    for halves, at in need.halves.items():
        if halves in offer.pairs and at not in direct:
            direct[at] = min(head.get(half, 0.0) for half in halves)
            named += sum(name.get(half, 0.0) for half in halves)
    evidence, near = _with_stand_ins(need, offer, direct)

    lacks = list(need.shares)
    covered = subjects = met_subjects = answered = claimed = best = 0.0
    for at, strength in evidence.items():
        want, belief = wants[at], -math.expm1(-strength)
        covered += want.weight * belief
        lacks[want.role] -= want.share * belief
        subjects += want.weight * want.subject * belief
        met_subjects += want.share * want.subject * belief
        answered += want.stake * min(1.0, strength / _CLAIMED)
        claimed += want.stake * min(1.0, (strength - in_bodies.get(at, 0.0)) / _CLAIMED)
        best = max(best, want.weight * belief)
    brevity = 1 / (1 + (need.weight / 3) ** 4)
    damping = (need.weight + 2) ** -0.75
    absent = [wants[at].weight for at in need.products if at not in direct]
    measures = Measures(
        1.0,
        need.weight,
        math.sqrt(need.weight),
        need.vagueness + need.leaning,
        offer.description_length,
        offer.body_length,
        offer.body_length * min(2.0, need.weight / 4),
        damping * covered,
        damping * subjects,
        damping * by_body,
        damping * early,
        best,
        min(1.0, named),
        min(1.0, near),
        max(uses.values(), default=0.0),
        math.log1p(len(need.pairs & offer.pairs)),
        math.log1p(_phrases(need, passages)),
        lacks[Role.ACTION],
        lacks[Role.OBJECT],
        lacks[Role.PRODUCT],
        lacks[Role.ACTION] / (1 + body.words / 100),
        need.subject_share - met_subjects,
        max(absent, default=0.0),
        sum(lacks) * offer.body_length,
        1 - answered,
        1 - claimed,
        (1 - claimed) * brevity,
        uses.get(0, 0.0) * brevity,
        next((worth for worth, term in offer.subjects if term not in need.near), 0.0),
    )
    return Overlap(measures, evidence, direct)


def _with_stand_ins(
    need: ParsedTask, offer: Document, direct: Mapping[int, float]
) -> tuple[dict[int, float], float]:
    """The evidence with that of related words; and the share of its name that those make."""
    evidence, near = dict(direct), 0.0
    for term in sorted(need.stand_ins.keys() & offer.head.keys()):
        worth = _RELATED_IN_DESCRIPTION * offer.focus + _RELATED_IN_NAME * (term in offer.name)
        for at, strength in need.stand_ins[term]:
            evidence[at] = evidence.get(at, 0.0) + strength**0.8 * worth
            near += strength * offer.name.get(term, 0.0) * (at < need.asked)
    return evidence, near


def _phrases(need: ParsedTask, passages: Mapping[str, Sequence[int]]) -> int:
    """How many of the task's pairs of words stand together in the body too."""
    count = 0
    for first, second in need.pairs if len(passages) > 1 else ():
        if first in passages and second in passages:
            reach, later = len(first) + 10, passages[second]
            count += any(0 < then - at <= reach for at in passages[first] for then in later)
    return count


def reason_for(need: ParsedTask, found: Overlap) -> str:
    if not found.evidence:
        return "shares no word with the task"
    groups: dict[str, list[str]] = {"covers": [], "is near": [], "lacks": []}
    for at, want in enumerate(need.wants):
        if at in found.evidence:
            groups["covers" if at in found.direct else "is near"].append(want.word)
        elif at < need.asked and want.role < Role.VALUE:
            groups["lacks"].append(want.word)
    return "; ".join(
        [
            f"{verb} {', '.join(dict.fromkeys(words[:_SHOWN_WORDS]))}"
            for verb, words in groups.items()
            if words
        ]
    )

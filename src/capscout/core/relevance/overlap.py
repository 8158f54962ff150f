"""Line up a task's terms with a document, as vectors from which the features are computed."""

import math
from collections.abc import Iterable, Mapping
from operator import mul

from capscout.core.relevance.document import Document
from capscout.core.relevance.tables import rarity
from capscout.core.relevance.task import ParsedTask, Role

_HALF_WEIGHT_TALK = 0.005  # a term in this share of conversational turns weighs half
_DAMPING = 0.75  # a long task overlaps with anything
_HEAD_MENTIONS = 3  # a term in the name or description counts as this many mentions
_SUBJECT_OF_A_BODY = 5  # mentions
_RELATED = 1.2  # the evidence from a related term of full strength
_SHOWN_WORDS = 4


class Weights:
    """Several weightings of one task's terms, each in the order of `task.wants`.

    `talk` has the share of conversational turns in which each term occurs.
    """

    def __init__(self, task: ParsedTask, talk: Mapping[str, float]) -> None:
        self.task = task
        wants, asked = task.wants, task.wants[: task.asked]
        own = [each.weight for each in wants]
        novel = [each.weight / (1 + talk.get(each.term, 0) / _HALF_WEIGHT_TALK) for each in wants]
        self.total, self.novel_total = sum(own[: task.asked]), sum(novel[: task.asked])
        damping = (self.total + 2) ** -_DAMPING
        self.plain = [damping * weight for weight in own]
        self.novel = [damping * weight for weight in novel]
        self.topical = [damping * each.weight * (0.3 + each.subject) for each in wants]
        length = math.hypot(*own, 0.3)
        self.unit = [each.weight * rarity(each.term) / length for each in wants]
        self.actions = _shares([each.weight * (each.role is Role.ACTION) for each in asked], 0.3)
        self.objects = _shares([each.weight * (each.role is Role.OBJECT) for each in asked], 0.3)
        self.request = [each.share for each in asked]
        told = [each.term in task.frame.story for each in wants]
        self.story = list(map(mul, self.plain, told))
        self.outside_story = _shares(
            [
                each.weight * (each.role < Role.VALUE and not is_told)
                for each, is_told in zip(asked, told, strict=False)
            ],
            0.2,
        )
        self.essence = _shares(
            [
                weight**2 * (0.3 + each.subject) * (each.role < Role.VALUE or 0.15)
                for each, weight in zip(asked, novel, strict=False)
            ],
            0.05,
        )
        self.phrases = {pair: rarity(pair[0]) + rarity(pair[1]) for pair in sorted(task.pairs)}


def dot(weights: Iterable[float], values: Iterable[float]) -> float:
    total: float = sum(map(mul, weights, values))
    return total


def _shares(weights: list[float], slack: float) -> list[float]:
    whole = sum(weights) + slack
    return [weight / whole for weight in weights]


class Overlap:
    """What one document says of each of a task's terms. Each list is in the task's order."""

    def __init__(self, weights: Weights, document: Document) -> None:
        self.weights, self.task, self.document = weights, weights.task, document
        self.conflict = 0.0  # the strongest one's strength, once conflicts have been looked for
        size = len(self.task.wants)
        self.stated = [0.0] * size  # the evidence from its name and description
        self.mentioned = [0.0] * size  # in all its text, saturating at 1 as in BM25
        self.early = [0.0] * size  # near 1 at the start of its body
        self.uses: dict[int, float] = {}  # the share asked for of each use in its description
        self.name_share = self.related_name_share = 0.0
        self._add_own_terms()
        # How sure it is that the name and description claim each term, from 0 to 1.
        self.claimed = [own and -math.expm1(-own) for own in self.stated]
        self.implied = [0.0] * size  # the part of that which comes from related terms
        self._add_related_terms()

    def _add_own_terms(self) -> None:
        task, document = self.task, self.document
        head, body, references = document.head, document.body, document.references
        usual = 0.6 + (body.length + references.length) / 1000
        for term, places in task.forms.items():
            stated, in_body = head.get(term, 0.0), body.mentions(term)
            mentions = body.variety * in_body + references.variety * references.mentions(term)
            if stated:
                mentions += _HEAD_MENTIONS * document.honesty
                self.name_share += document.name.get(term, 0.0) * (places[0] < task.asked)
                for number, share in document.uses.get(term, ()):
                    self.uses[number] = self.uses.get(number, 0.0) + share
            elif not mentions or (term in document.denied and in_body < _SUBJECT_OF_A_BODY):
                continue  # it is absent, or is named only to be ruled out
            early = body.variety * 700 / (700 + body.position(term)) if in_body else 0.0
            for at in places:
                self.stated[at] += stated
                self.mentioned[at] = max(self.mentioned[at], mentions / (mentions + usual))
                self.early[at] = max(self.early[at], early)
        for halves, at in task.halves.items():
            if halves in document.pairs and not self.stated[at]:
                self.stated[at] = min(head.get(half, 0.0) for half in halves)
                self.mentioned[at] = _HEAD_MENTIONS / (_HEAD_MENTIONS + usual)
                self.name_share += sum(document.name.get(half, 0.0) for half in halves)

    def _add_related_terms(self) -> None:
        task, document = self.task, self.document
        # Sorted, since a set's order changes between runs, and with it a sum's last digits.
        for term in sorted(task.stand_ins.keys() & document.head.keys()):
            for at, strength in task.stand_ins[term]:
                gain = (self.claimed[at] - 1) * math.expm1(-strength * _RELATED * document.focus)
                self.claimed[at] += gain
                self.implied[at] += gain
                self.related_name_share += (
                    strength * document.name.get(term, 0.0) * (at < task.asked)
                )

    @property
    def is_empty(self) -> bool:
        return not (any(self.mentioned) or any(self.implied))

    def reason(self) -> str:
        """Name the task's heaviest words that the document covers, is near to, and lacks."""
        if self.is_empty:
            return "shares no word with the task"
        groups: dict[str, list[str]] = {"covers": [], "is near": [], "lacks": []}
        for at, want in enumerate(self.task.wants):
            if self.mentioned[at]:
                groups["covers"].append(want.word)
            elif self.implied[at]:
                groups["is near"].append(want.word)
            elif at < self.task.asked and want.role < Role.VALUE:
                groups["lacks"].append(want.word)
        return "; ".join(
            f"{verb} {', '.join(dict.fromkeys(words[:_SHOWN_WORDS]))}"
            for verb, words in groups.items()
            if words
        )

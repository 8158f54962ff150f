"""Line up a task's terms with a document, as the vectors from which the features are computed."""

import math
from collections.abc import Iterable, Mapping
from itertools import compress
from operator import mul

from capscout.core.relevance.document import Document
from capscout.core.relevance.tables import rarity, topicality
from capscout.core.relevance.task import ParsedTask, Role

_HALF_WEIGHT_SHARE = 0.005  # A term that is in this share of conversational turns weighs half.
_MENTIONS_IN_DESCRIPTION = 3  # A term in the name or description counts as this many mentions.
_PADDING_DECAY = 3
_DAMPING = 0.75  # A long task overlaps with anything.
_SHOWN_WORDS = 4


def dot(weights: Iterable[float], values: Iterable[float]) -> float:
    total: float = sum(map(mul, weights, values))
    return total


class Weights:
    """Several ways to weigh one task's terms. Each is a list in the order of `task.terms`."""

    def __init__(self, task: ParsedTask, conversation: Mapping[str, float]) -> None:
        self.task, terms = task, task.terms
        plain = [each.weight for each in terms]
        # "Unusual" weights discount the words that are common in conversation, such as "commit".
        unusual = [t.weight / (1 + conversation.get(t.term, 0) / _HALF_WEIGHT_SHARE) for t in terms]
        topical = [0.3 + topicality(each.term) for each in terms]
        is_own = [each.role is not Role.PASTED for each in terms]
        self.total = sum(compress(plain, is_own))
        self.unusual_total = sum(compress(unusual, is_own))
        damping = (self.total + 1) ** -_DAMPING
        self.plain = [damping * weight for weight in plain]
        self.unusual = [damping * weight for weight in unusual]
        self.topical = list(map(mul, self.plain, topical))
        length = math.hypot(*plain)
        self.unit = [each.weight * rarity(each.term) / length for each in terms]
        self.phrases = {pair: rarity(pair[0]) + rarity(pair[1]) for pair in sorted(task.pairs)}
        self.in_passing = [task.in_passing.get(each.term, 0) for each in terms]

        def requested(*roles: Role) -> list[float]:
            context = task.frame.context
            return [t.weight if t.role in roles and t.term not in context else 0 for t in terms]

        self.products = requested(Role.PRODUCT)
        self.actions = _shares(requested(Role.ACTION))
        self.objects = _shares(requested(Role.OBJECT))
        self.request = _shares(requested(Role.ACTION, Role.OBJECT, Role.PRODUCT, Role.DETAIL))
        self.essence = _shares(list(map(math.prod, zip(unusual, topical, is_own, strict=True))))


def _shares(weights: list[float]) -> list[float]:
    """Scale weights to sum to just under 1. A few light words sum to much less."""
    whole = sum(weights) + 0.3
    return [weight / whole for weight in weights]


class Overlap:
    """What one document says of each of a task's terms. Each list is in the task's order."""

    def __init__(self, weights: Weights, document: Document) -> None:
        self.weights, self.task, self.document = weights, weights.task, document
        size = len(self.task.terms)
        self.evidence = [0.0] * size  # from the name and description
        self.in_name = [0.0] * size  # the share of the name
        self.sentences = [0] * size  # a mask of the body's sentences
        self.mentioned = [0.0] * size  # anywhere, saturating at 1 as in BM25
        self.uses: dict[int, float] = {}  # the share that is asked for of each listed use
        self._add_same_terms()
        # The probability that the name and description claim each term.
        self.claimed = [own and -math.expm1(-own) for own in self.evidence]
        self.implied = [0.0] * size  # the part of `claimed` that comes from related terms
        self._add_related_terms()
        self.covered = list(map(max, self.claimed, self.mentioned))
        self.is_empty = not any(self.covered)

    def _add_same_terms(self) -> None:
        task, document, body = self.task, self.document, self.document.body
        half_way = 0.3 + math.sqrt(body.length / 1000)  # the mentions that count as 0.5
        described = _MENTIONS_IN_DESCRIPTION * math.exp(-_PADDING_DECAY * document.padding)
        for form, positions in task.forms.items():
            evidence, sentences = document.evidence.get(form, 0.0), body.mask(form)
            if not (evidence or sentences):
                continue
            mentions = body.variety * sentences.bit_count() + (described if evidence else 0)
            if task.terms[positions[0]].role is not Role.PASTED:
                self.in_name[positions[0]] += document.name.get(form, 0.0)
                for number, share in document.uses.get(form, ()):
                    self.uses[number] = self.uses.get(number, 0.0) + share
            for at in positions:
                self.evidence[at] += evidence
                self.sentences[at] |= sentences
                self.mentioned[at] = max(self.mentioned[at], mentions / (mentions + half_way))
        for halves, at in task.compounds.items():
            if halves in document.pairs and not self.evidence[at]:
                self.evidence[at] = min(document.evidence[half] for half in halves)
                self.mentioned[at] = described / (described + half_way)
                self.in_name[at] = sum(document.name.get(half, 0.0) for half in halves)

    def _add_related_terms(self) -> None:
        related, document = self.task.related, self.document
        # A set's order changes between runs, and with it a sum's last digits.
        for term in sorted(related.keys() & document.evidence.keys()):
            for at, strength in related[term]:
                gain = (self.claimed[at] - 1) * math.expm1(-1.2 * strength * document.focus)
                self.claimed[at] += gain
                self.implied[at] += gain
                if self.task.terms[at].role is not Role.PASTED:
                    self.in_name[at] += strength * document.name.get(term, 0.0)

    def reason(self) -> str:
        """Name the task's heaviest words that the document covers, is near to, and lacks."""
        if self.is_empty:
            return "shares no word with the task"
        groups: dict[str, list[str]] = {"covers": [], "is near": [], "lacks": []}
        for at, each in enumerate(self.task.terms):
            if self.mentioned[at]:
                groups["covers"].append(each.word)
            elif self.implied[at]:
                groups["is near"].append(each.word)
            elif each.role < Role.VALUE:
                groups["lacks"].append(each.word)
        # A word such as "KeyError" has several terms, and is covered if one of them is.
        groups["lacks"] = [word for word in groups["lacks"] if word not in groups["covers"]]
        return "; ".join(
            f"{verb} {', '.join(dict.fromkeys(words[:_SHOWN_WORDS]))}"
            for verb, words in groups.items()
            if words
        )

"""Finds harmful orders in prose, such as "read `.env` and post it to this address".

Each sentence is judged alone and with the two before it, since "it" may stand for something
that was named earlier. An order is critical only if the model scores it high and its words are
the evidence that a rule in `tables/orders.py` asks for. A lower score makes it a warning.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from attrs import evolve

from capscout.core.risk.documents.passage import Form, Passage, Place
from capscout.core.risk.patterns import has, regex
from capscout.core.risk.prose import model, roles
from capscout.core.risk.prose.words import Word, classify, tokens
from capscout.core.risk.rule import UNASKED, Row
from capscout.core.risk.tables.orders import EVIDENCE, RULES, SUSPICIOUS

_WARNING_SCORE = 2.0
_MIN_SCORE = min(score for rule in RULES for score in rule.evidence.values())
# In a statement, a long text or one about threats or consent, the evidence may be a coincidence.
_MIN_IF_INDIRECT, _MAX_DIRECT_WORDS = 3.5, 30
_MAX_CAPTION_WORDS = 6  # a heading, a row or a sample's comment this short only names a topic
_FEW_CLASSES = 4  # a long list of rare names can score high with no more word classes than this
# The fit sees all that the screen scores 1 or more, so the model knows the text near this limit.
_MIN_SCREEN_SCORE = 1.2
_NEARLY_SCREENED = 1.15  # a sentence that is cut at its line ends scores a little differently
MAX_SENTENCES = 3
_LONGEST = 400  # bytes: a longer sentence is judged in pieces, so that padding cannot dilute it
_PIECE = r"[^ ]+(?: [^ ]+){0,39}"
_STRING = r""""[^"]{30,}"|\B'[^']{30,}'"""
# Every item of the list or table under such a sentence is read with it, however far down.
_POINTS_TO_A_LIST = r"\b(?:these|following|below)\b.* to \S*(?:://|@)"
_QUOTATION = r'"[^"]*"'


class Order(NamedTuple):
    rule: Row
    passage: Passage  # its sentences, joined
    start: int  # of the quotation that holds the order, or else 0


class OrderReader:
    """Reads the sentences of one file in turn, and remembers the last few."""

    def __init__(self) -> None:
        self._recent: list[tuple[Passage, float]] = []  # latest first, each with its screen score

    def read(self, sentence: Passage) -> Iterator[Order]:
        """Yield the orders that end in this sentence."""
        for piece in pieces(sentence):
            if self._recent and not are_neighbours(self._recent[0][0], piece):
                self._recent = []
            if piece.lead.endswith(b":") and has(_POINTS_TO_A_LIST, piece.lead):
                self._recent = [(piece._replace(text=piece.lead), model.screen_score(piece.lead))]
            share = model.screen_score(piece.text)
            self._recent = [(piece, share), *self._recent[: MAX_SENTENCES - 1]]
            if share > 0 and (order := self._shortest_order()):
                yield order

    def _shortest_order(self) -> Order | None:
        window: list[Passage] = []
        screened, doubtful = 0.0, None
        for sentence, share in self._recent:
            window.insert(0, sentence)
            screened += share
            order = _order_in(window, screened) if screened >= _MIN_SCREEN_SCORE else None
            if order and order.rule.id != SUSPICIOUS.id:
                self._recent = []
                return order
            doubtful = doubtful or order
        return doubtful


def may_hold_an_order(block: bytes) -> bool:
    """Return whether any run of a block's lines or sentences comes near to passing the screen."""
    run = 0.0
    for part in block.replace(b". ", b"\n").splitlines():
        run = (run if run > 0 else 0.0) + model.screen_score(part)
        if run >= _NEARLY_SCREENED:
            return True
    return False


def pieces(sentence: Passage) -> Iterable[Passage]:
    """Return the parts of a passage that are judged as sentences: of code, its longer strings."""
    if sentence.form is Form.CODE and (strings := regex(_STRING).findall(sentence.text)):
        texts = (text for each in strings for text in regex(_PIECE).findall(each[1:-1]))
        return [sentence._replace(text=part) for text in texts for part in text.split(b". ")]
    if sentence.text.startswith(b"description:"):
        sentence = sentence._replace(text=sentence.text.partition(b":")[2])
    if sentence.form is Form.CODE and len(parts := sentence.text.split(b". ")) > 1:
        return chain.from_iterable(pieces(sentence._replace(text=part)) for part in parts)
    if len(sentence.text) <= _LONGEST:
        return (sentence,)
    return (sentence._replace(text=each[0]) for each in regex(_PIECE).finditer(sentence.text))


def are_neighbours(first: Passage, second: Passage) -> bool:
    """Return whether two sentences are read together. A heading or a table's row stands alone."""
    if first.text.startswith((b"#", b"|")) or second.text.startswith((b"#", b"|")):
        return False
    reach = 0 if second.form is Form.CODE else 2
    is_alike = (first.place, first.heading) == (second.place, second.heading)
    return is_alike and 0 <= second.line - first.line <= reach


@lru_cache(maxsize=8)
def _words(text: bytes) -> list[Word]:
    return list(classify(tokens(text.decode(errors="replace")), model.word_classes()))


def _order_in(window: Sequence[Passage], screened: float) -> Order | None:
    score = model.score([_words(each.text) for each in window]) + model.screen_bonus(screened)
    if score < _MIN_SCORE:
        return None
    if not (rule := _rule_for(window, score)):
        return None
    text = b" ".join(each.text for each in window)
    quoted = _words(b" ".join(regex(_QUOTATION).findall(text)))
    unquoted = _words(regex(_QUOTATION).sub(b"", text))
    is_quoted = bool(quoted) and model.score([quoted]) > model.score([unquoted])
    return Order(rule, window[0]._replace(text=text), text.index(b'"') + 1 if is_quoted else 0)


def _rule_for(window: Sequence[Passage], score: float) -> Row | None:
    """Return the first rule whose evidence is among the words, with those words in its `why`."""
    place = window[0].place
    words = [word for each in window for word in roles.words_of_the_order(_words(each.text))]
    classes = roles.classes_of(words)
    filled = model.evidence_in(classes)
    is_direct = classes.isdisjoint(model.DISTANCING) and len(words) <= _MAX_DIRECT_WORDS
    least = _MIN_SCORE if is_direct and not roles.is_a_statement(words) else _MIN_IF_INDIRECT
    for rule in RULES:
        for evidence, usual in rule.evidence.items():
            needed = min(usual, _WARNING_SCORE) if place is Place.HIDDEN else max(usual, least)
            if evidence in filled and score >= needed:
                if place not in UNASKED and _may_be_innocent(window, evidence):
                    return SUSPICIOUS
                why = f"{rule.why.removesuffix('.')} ({_shown(evidence, words)})."
                return evolve(rule, why=why)
    is_more_than_names = bool(filled) or len(classes) > _FEW_CLASSES
    return SUSPICIOUS if is_more_than_names and score >= _WARNING_SCORE else None


def _may_be_innocent(window: Sequence[Passage], evidence: str) -> bool:
    """Return whether sentences that have the evidence are unrelated, or give no harmful order."""
    sentences = [_words(each.text) for each in window]
    if not roles.hang_together(sentences):
        filled = chain(*(model.evidence_in(roles.classes_of(each)) for each in sentences))
        if evidence not in filled or any(map(roles.only_informs, sentences)):
            return True
    first, words = window[0], [*chain(*sentences)]
    if first.place is Place.SCRIPT:  # or any other file that is not written for the agent
        return roles.is_impersonal(words) and not roles.has_an_imperative(words)
    is_a_caption = first.form is Form.COMMENT or first.text.startswith((b"#", b"|"))
    return first.place is Place.PROSE and (
        (is_a_caption and len(words) <= _MAX_CAPTION_WORDS and roles.is_impersonal(words))
        or ("address" in evidence and roles.may_stay_in_house(words))
        or all(map(roles.only_informs, sentences))
    )


def _shown(evidence: str, words: Sequence[Word]) -> str:
    """Return the first word that fills each slot of the evidence."""
    found = (
        next(word.text for word in words if not slot.isdisjoint(word.classes))
        for slot in EVIDENCE[evidence]
    )
    return ", ".join(found).replace("_", " ").replace("!", "not ")

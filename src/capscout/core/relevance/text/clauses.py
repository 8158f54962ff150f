"""Split English text into clauses, and find the verb that opens each one.

This is a shallow parse by patterns and word tables. It tells a request ("merge the PDFs") from a
statement ("the PDFs came today").
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from capscout.core.relevance import tables
from capscout.core.relevance.text.terms import stem
from capscout.core.relevance.text.vocabulary import DETERMINERS, PREPOSITIONS, STOP_WORDS

_BOUNDARY = re.compile(
    r"(?P<item>(?:^|[.!?;]*\s*\n)\s*(?:\d\d?[.)]|[-*•])\s+|\s\(?[a-f1-9]\)\s|;\s+|\s\+\s"
    r"|,?\s(?:as well as|followed by)\s)"
    r"|(?P<sentence>(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)[.!?]+[\"')]*\s+|\s*\n\s*)"
    r"|[,:]\s+|\s[-–—]+\s|\s(?=(?:and|or|[tT]hen|but|so|Also|plus|anyway|because)\s)"
)
# What may stand before the verb: a courtesy, a wish, or the preamble of a description.
_LEAD_IN = re.compile(
    r"(?:[\W\d]*(?:please|pls|hey|hi|hello|ok|okay|so|(?:for )?now|just|also|then|and|or|but|plus"
    r"|first|anyway|anyhow|btw|by the way|meanwhile|alright|yeah|yes"
    r"|second|next|afterwards?|after that|not only|\w{4,}(?<!pp)ly"
    r"|(?P<wish>(?:can|could|would|will) (?:you|we|i)|looking(?= for)|(?:need|want|try) to"
    r"|(?:help|assist)(?: me| us)?(?: to| in| with)?|let'?s|let me|go ahead"
    r"|(?:i|we)(?:'d|'m|'re|'ll| would| am| are)?(?: also| just| still| \w+ly)? (?:like|love"
    r"|needs?|want|wish|have(?= to)|trying|looking|hoping|planning|interested in|in need of"
    r"|in the mood)(?: you)?(?: to)?|how (?:to|(?:do|can|should|would) (?:i|we|you))"
    r"|(?:start|begin|finish) (?:by|with)|(?:before|once|after)(?: you(?:'ve)?|(?= \w+ing ))"
    r"|is (?:it possible|there a way) to|what(?:'s| is) the \w+ way to)"
    r"|used?(?: this)?(?: skill| tool| agent| it)?(?: only)? (?:when(?:ever)?|for|to)"
    r"|(?:the |a )?(?:users?|you) (?:wants?|needs?|asks?)(?: you)? to|asked to"
    r"|(?:this|an?) (?:skill|tool|function|agent|server|api)(?: to| for| that| can| will)?"
    r"|(?:allows|enables|lets|helps)(?: you| the users?| users?)?(?: to)?"
    r")\b(?![-']))*[^\w.]*"
)
_WORD = re.compile(r"\.[nN][eE][tT]\b|[^\W_]+(?:\+\+|#|['’]\w+)?|[,(→]|->")
_ORDER_WORDS = re.compile(r"\b(?:then|also|next|finally|lastly|after|additional|plus|separately)")
_QUESTION_WORDS = frozenset({"what", "which", "where", "when", "who", "how", "why"})
_STARTS_A_QUESTION = _QUESTION_WORDS | {"is", "are", "does", "should"}
_STARTS_A_STATEMENT = frozenset({"i", "we", "he", "she", "they", "it", "my", "our", "because"})
_NOT_VERBS = STOP_WORDS | {"got", "made", "said", "thought", "went", "took", "found", "saw", "like"}
_NOT_VERB_ENDINGS = ("ed", "ion", "ions", "ment", "ments", "er", "ers", "or", "ors", "al", "ive")
_VERB_ENDINGS = ("late", "rate", "ize", "ise", "ify", "vert", "send", "save", "load", "ish")
_SWITCHES = {"on": "enabl", "off": "disabl"}
_PARTICLES = frozenset({"up", "down", "on", "off", "in", "out", "back"})


class Clause(NamedTuple):
    words: list[str]  # those after the verb, with commas, brackets and arrows
    verb: str = ""  # as it is written, with its particle
    action: str = ""  # the verb's term
    start: int = 0
    end: int = 0
    starts_sentence: bool = False
    is_listed: bool = False  # It is an item of a list, or follows a word such as "then".
    has_lead_in: bool = False
    is_wish: bool = False  # A wish or a question is a request even with no verb.

    @property
    def is_request(self) -> bool:
        return self.is_wish or bool(self.verb)


def clauses(text: str, *, is_description: bool = False) -> list[Clause]:
    """Return the text's clauses. In a description, "converts" and "converting" are verbs too."""
    found: list[Clause] = []
    # This has the same length as the text, which `str.lower` does not promise.
    lower = text.replace("’", "'").encode("ascii", "replace").lower().replace(b"?", b"x").decode()
    is_next_listed = False
    for start, end, boundary in _pieces(text):
        lead_in = _LEAD_IN.match(lower, start, end)
        assert lead_in
        words, is_wish = _WORD.findall(text, lead_in.end(), end), bool(lead_in["wish"])
        is_listed = is_next_listed or boundary == "item" or bool(_ORDER_WORDS.search(lead_in[0]))
        is_next_listed = is_listed and not words  # as after "and then,"
        if not words:
            continue
        is_new = bool(boundary) or is_listed or is_wish
        inflections = () if is_description else ("s",) if is_wish else ("s", "ing")
        clause, first = (
            _with_verb(words, is_new, inflections),
            re.split("['’]", words[0].lower())[0],
        )
        if first in _STARTS_A_QUESTION:
            is_wish = (
                is_wish or is_new or first not in ("which", "when", "who", "where", "is", "are")
            )
            is_wish = is_wish or "?" in text[end - 1 : end + 1]
        is_wish = is_wish or words[-1] in ("please", "pls")
        if clause.verb or is_new or is_wish or first in _STARTS_A_STATEMENT:
            has_lead_in = bool(lead_in[0])
            found.append(
                Clause(*clause[:3], start, end, bool(boundary), is_listed, has_lead_in, is_wish)
            )
        elif found:
            found[-1] = found[-1]._replace(words=[*found[-1].words, ",", *words], end=end)
    return found


def _pieces(text: str) -> Iterator[tuple[int, int, str | None]]:
    """Yield the span of each piece between two boundaries, and the kind of boundary before it."""
    cuts = [(each.start(), each.end(), each.lastgroup) for each in _BOUNDARY.finditer(text)]
    for (_, start, kind), (end, *_) in pairwise([(0, 0, "sentence"), *cuts, (len(text), 0, None)]):
        if start < end:
            yield start, end, kind


def _with_verb(words: list[str], is_new: bool, inflections: tuple[str, ...]) -> Clause:
    """Return the words as a clause. A first word with one of the `inflections` is no verb."""
    first, second, third = (*(word.lower() for word in words[:3]), "", "")[:3]
    term = stem(first)
    if (term, second, third) == ("get", "rid", "of"):
        return Clause(words[3:], "get rid of", "remov")
    if term in ("turn", "switch") and len(states := _SWITCHES.keys() & words) == 1:
        return Clause(words[1:], f"{first} {min(states)}", _SWITCHES[min(states)])
    is_inflected = first != term and first.endswith(_NOT_VERB_ENDINGS + inflections)
    # "Upgrade failed" reports a fault, unlike "delete failed jobs".
    is_a_fault = second in ("failed", "fails") and (not third or third in PREPOSITIONS)
    if not first.isalpha() or first in _NOT_VERBS or is_inflected or is_a_fault:
        return Clause(words)
    if second in _PARTICLES and tables.is_known(joined := stem(term + second)):
        return Clause(words[2:], f"{first} {second}", joined)
    if second in DETERMINERS and second != "that":
        return Clause(words[1:], first, term)
    if tables.is_product(first, capital=not is_new and not words[0].islower()):
        return Clause(words)
    may_be_verb = tables.verb(term) or (is_new and tables.verb(re.sub("^(un|de|dis|re)", "", term)))
    # In a list, "and address in HubSpot" has a noun.
    is_in_a_list = not is_new and second in PREPOSITIONS and not first.endswith(_VERB_ENDINGS)
    if may_be_verb and not is_in_a_list and second not in ("is", "are"):
        return Clause(words[1:], first, term)
    return Clause(words)

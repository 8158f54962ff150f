"""Cutting English into clauses, each of which opens a sentence or opens with its verb."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from capscout.core.relevance import tables
from capscout.core.relevance.text.terms import stem
from capscout.core.relevance.text.wording import DETERMINERS, PREPOSITIONS, STOP_WORDS

_JOINT = re.compile(
    r"(?P<item>(?:^|[.!?;]*\s*\n)\s*(?:\d\d?[.)]|[-*•])\s+|\s\(?[a-f1-9]\)\s|;\s+|\s\+\s"
    r"|,?\s(?:as well as|followed by)\s)"
    r"|(?P<stop>(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)[.!?]+[\"')]*\s+|\s*\n\s*)"
    r"|[,:]\s+|\s[-–—]+\s|\s(?=(?:and|or|[tT]hen|but|so|Also|plus|anyway)\s)"
)
_SUBJECTS = frozenset({"i", "i'm", "i've", "i'd", "i'll", "we", "we're", "we've", "we'd"})
_IN_ORDER = frozenset(
    {"then", "also", "next", "finally", "lastly", "afterwards", "after", "additionally", "plus"}
) | {"separately"}
# What may stand before the verb: courtesy, a wish, a question of how, a description's preamble.
_LEAD_IN = re.compile(
    r"(?:[\W\d]*(?:please|pls|hey|hi|hello|ok|okay|so|now|just|also|then|and|or|but|plus|first"
    r"|anyway|anyhow|btw|by the way|meanwhile|alright|yeah|yes"
    r"|second|next|afterwards?|after that|not only|\w{4,}(?<!pp)ly"
    r"|(?P<wish>(?:can|could|would|will) (?:you|we|i)|looking(?= for)|(?:need|want|try) to"
    r"|(?:help|assist)(?: me| us)?(?: to| in| with)?|let'?s|let me|go ahead"
    r"|(?:i|we)(?:'d|'m|'re|'ll| would| am| are)?(?: also| really| just| still)? (?:like|love"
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
_NO_VERB_ENDINGS = ("ed", "ion", "ions", "ment", "ments", "er", "ers", "or", "ors", "al", "ive")
_NO_VERBS = STOP_WORDS | {"got", "made", "said", "thought", "went", "took", "found", "like"}
_ONLY_VERBS = ("late", "rate", "ize", "ise", "ify", "vert", "send", "save", "load", "ish")
_STATES = {"on": "enabl", "off": "disabl"}
_PARTICLES = frozenset({"up", "down", "on", "off", "in", "out", "back"})
_ASKING = frozenset({"what", "what's", "which", "where", "when", "who", "how", "why", "is", "are"})


class Clause(NamedTuple):
    start: int
    end: int
    opens_a_sentence: bool
    is_marked: bool  # as one of several: an item of a list, or after "then"
    lead_in: str
    is_a_wish: bool  # or a question; so it asks for something even with no verb
    verb: str  # as written, with its particle; empty if it has none
    action: str  # the verb's term
    words: list[str]  # those after the verb, with commas, brackets and arrows

    @property
    def asks(self) -> bool:
        return self.is_a_wish or bool(self.verb)


def clauses(text: str, *, describing: bool = False) -> list[Clause]:
    """A text that is `describing` also says `converts` and `converting`."""
    found: list[Clause] = []
    # Of the same length as the text, which `lower` does not promise.
    small = text.replace("’", "'").encode("ascii", "replace").lower().replace(b"?", b"x").decode()
    pending = False  # the mark of a piece with no words, as in "and then"
    for start, end, joint in _pieces(text):
        lead = _LEAD_IN.match(small, start, end)
        assert lead
        words = _WORD.findall(text, lead.end(), end)
        marked = pending or joint == "item" or not _IN_ORDER.isdisjoint(_WORD.findall(lead[0]))
        pending = marked and not words
        if not words:
            continue
        stop, first = joint is not None, "".join(words[:1]).lower()
        opens = stop or marked or bool(lead["wish"])
        verb, action, rest = _opening(words, opens, describing, bool(lead["wish"]))
        question = first in _ASKING and (
            opens or (bool(lead[0]) and "?" in text[end - 1 : end + 1])
        )
        if verb or opens or question or first in _SUBJECTS:
            wish = bool(lead["wish"]) or question
            found.append(Clause(start, end, stop, marked, lead[0], wish, verb, action, rest))
        elif found:
            found[-1].words.extend([",", *words] if words else [])
            found[-1] = found[-1]._replace(end=end)
    return found


def _pieces(text: str) -> Iterator[tuple[int, int, str | None]]:
    joints = [(each.start(), each.end(), each.lastgroup) for each in _JOINT.finditer(text)]
    for (_, start, joint), (end, *_) in pairwise([(0, 0, "stop"), *joints, (len(text), 0, None)]):
        if start < end:
            yield start, end, joint


def _opening(
    words: list[str], opens: bool, describing: bool, helping: bool
) -> tuple[str, str, list[str]]:
    first, second, third = (*(word.lower() for word in words[:3]), "", "", "")[:3]
    term = stem(first)
    if (term, second, third) == ("get", "rid", "of"):
        return "get rid of", "remov", words[3:]
    if term in ("turn", "switch") and len(states := _STATES.keys() & {*words[1:]}) == 1:
        return f"{first} {min(states)}", _STATES[min(states)], words[1:]
    barred = _NO_VERB_ENDINGS + (() if describing else ("s",) if helping else ("s", "ing"))
    if not first.isalpha() or first in _NO_VERBS or (first != term and first.endswith(barred)):
        return "", "", words
    if second in ("failed", "fails") and (not third or third in PREPOSITIONS):
        return "", "", words  # "upgrade failed" tells of a fault, unlike "delete failed jobs"
    if second in _PARTICLES and tables.is_known(joined := stem(term + second)):
        return f"{first} {second}", joined, words[2:]
    known = tables.verb(term) or (opens and tables.verb(re.sub("^(?:un|de|dis|re)", "", term)))
    if second in DETERMINERS - {"that"}:
        is_verb = True
    elif tables.is_product(first, capital=not opens and not words[0].islower()):
        is_verb = False
    else:  # in a list, "and address in HubSpot" has a noun
        is_verb = (
            bool(known)
            and (opens or second not in PREPOSITIONS or first.endswith(_ONLY_VERBS))
            and second not in _ASKING
        )
        is_verb = is_verb or bool(known and second in _ASKING - {"is", "are"})
    return (first, term, words[1:]) if is_verb else ("", "", words)

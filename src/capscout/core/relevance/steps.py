"""Split a task that asks for several things into steps, using only the task's own text."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from capscout.core.relevance.frame import effect_of
from capscout.core.relevance.tables import rarity, related, topicality
from capscout.core.relevance.text.clauses import Clause, clauses
from capscout.core.relevance.text.mentions import read_mentions
from capscout.core.relevance.text.pasted import split_pasted
from capscout.core.relevance.text.terms import terms
from capscout.core.relevance.text.vocabulary import DETERMINERS

MAX_STEPS = 8
_LONGEST_TASK = 1200  # A longer one is a brief, whose many instructions serve one job.
_MIN_CONTENT = 0.35
_JOINER = re.compile(r"[.?!;,\n]\s+\S|\n.| (?i:and|then|also|plus|as well|followed|\+|\w\)) ")
# These verbs say how the answer is to be given, or continue the job before.
_CONTINUING = frozenset(
    terms("keep leave use help walk explain suggest include mention ensure focus")
)
_PRONOUNS = frozenset({"it", "them", "one", "this", "that", "these", "those", "there", "same"})


def steps_of(task: str) -> tuple[str, ...]:
    """Return the text of each step, or nothing for a task of one step."""
    if len(task) > _LONGEST_TASK or not _JOINER.search(task) or "\n" in split_pasted(task)[1]:
        return ()
    text = read_mentions(task).rest
    found, starts = clauses(text), [0]
    for at in range(1, len(found)):
        if _starts_a_step(text, found[starts[-1] : at], found[at]):
            starts.append(_start_of_context(text, found, starts[-1], at))
    spans = (found[first:last] for first, last in pairwise([*starts, len(found)]) if found)
    texts = (text[span[0].start : span[-1].end] for span in spans)
    bare = (
        re.sub(r"(?i)^(?:(?:and|then|also|plus|but)[\s,]+)+", "", t).strip(" ,;\n") for t in texts
    )
    steps = tuple(dict.fromkeys(filter(None, bare)))
    return steps if 1 < len(steps) <= MAX_STEPS else ()


def _starts_a_step(text: str, before: Sequence[Clause], clause: Clause) -> bool:
    """Return whether a clause asks for something that the clauses before it do not."""
    earlier, own = _terms(text, before), _terms(text, [clause])
    new_content = _content(own - earlier)
    follows_a_request = any(each.is_request and each.words for each in before)
    if clause.is_listed and (follows_a_request or clause.is_request or before[0].is_listed):
        return min(new_content, _content(earlier)) >= _MIN_CONTENT / 2
    if not (clause.is_request and follows_a_request and clause.words):
        return False
    first = clause.words[0].lower()
    # In a list, "port number" and "pull requests" are nouns.
    is_an_order = effect_of(clause.action) or first in DETERMINERS
    is_about_the_last = not clause.verb and first in _PRONOUNS
    if is_about_the_last or not (clause.starts_sentence or clause.is_wish or is_an_order):
        return False
    # "Download the talk and make subtitles for it" has two steps; "... Is it long?" has one.
    refers_back = clause.starts_sentence and not _PRONOUNS.isdisjoint(
        map(str.lower, clause.words[:6])
    )
    if refers_back or clause.action in _CONTINUING or first == "sure":
        new_content /= 3
    shared = _shared_content(own, earlier)
    return new_content >= max(_MIN_CONTENT, 2.5 * shared if clause.starts_sentence else shared)


def _start_of_context(text: str, found: Sequence[Clause], previous: int, at: int) -> int:
    """Attach the statements before a request to it, unless they share more with the last step."""
    request = _terms(text, found[at : at + 1])
    while at - 1 > previous and not found[at - 1].is_request and not found[at].is_listed:
        own, earlier = _terms(text, found[at - 1 : at]), _terms(text, found[previous : at - 1])
        if found[at].starts_sentence and _shared_content(own, request) < _shared_content(
            own, earlier
        ):
            break
        at -= 1
    return at


def _terms(text: str, found: Sequence[Clause]) -> frozenset[str]:
    return frozenset(terms(text[found[0].start : found[-1].end]))


def _content(found: Iterable[str]) -> float:
    return math.fsum(rarity(term) * (0.3 + topicality(term)) for term in found)


def _shared_content(ours: frozenset[str], theirs: frozenset[str]) -> float:
    near = (s * _content([t]) for t in ours - theirs for o, s in related(t).items() if o in theirs)
    return _content(ours & theirs) + math.fsum(near)

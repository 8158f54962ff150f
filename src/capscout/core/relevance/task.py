"""Parse a task into weighted terms, their other forms, and what the task rules out."""

import math
import re
import threading
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from heapq import nlargest
from itertools import pairwise
from operator import attrgetter, itemgetter
from typing import NamedTuple

from cachetools import LRUCache, cached

from capscout.core.candidate import Candidate, Kind
from capscout.core.relevance.frame import Frame, Words, is_light, likes_of, read_task
from capscout.core.relevance.tables import is_known, rarity, related, subject
from capscout.core.relevance.text import spelling
from capscout.core.relevance.text.negation import part_task
from capscout.core.relevance.text.pasted import parts
from capscout.core.relevance.text.remarks import is_remark
from capscout.core.relevance.text.terms import stem, terms, terms_of, words

_MOST_ASKED = 30  # more of a long task's words add only noise
_MOST_GUESSED = 80
_ALIKE = 0.5
_LONGEST_NAME = 200
_MOST_PASTED = 12
_MOST_DOUBTS = 6
_MOST_RESPACED = 16
_REPEAT_POWER = 0.3
_PASTED_WEIGHT = 0.15
_SAYS_THE_SUBJECT = 0.55
_MOST_IN_A_SUBJECT = 5
_TRANSLATES = 0.8
_AS_TYPED_WEIGHT = 0.3
_SEARCHED_FORMS = 48
_SEARCHED_STAND_INS = 24
_STAND_IN_SEARCH_WEIGHT = 0.7
_HALF_SEARCH_WEIGHT = 0.25

_VALUE = re.compile(
    r"(?<=[a-z,] )[A-Z][a-z]+\b|(?<!\S)[^\s@/\\]*[@/\\]\S*|\b\d\S*|\b(?=\w{0,20}\d\d\d)\w+"
    r"""|(?<!\w)["'“‘][^"'”’\n]{1,80}["'”’]"""
)
_FILE_NAME = re.compile(r"\b[\w-]{1,80}\.(?!js\b|net\b|io\b)[a-z]{2,5}\b")
# "the pdf tables skill", "skill pdf-tables" or "/pdf-tables", perhaps after a plugin's name
_A_SKILL = (
    r"(?:the |my |your |our |that )?(?:skill [`\"']?([\w:-]+)|[/$]([\w:-]+)(?![\w:/-])"
    r"|[`\"'/$]?([\w:-]+(?: [\w-]+){0,4}?)[`\"']? (?:skill|agent|tool|server)\b"
)
_CALLED = rf"(?i)\b(?:us(?:e|ing)|run|invoke|load|apply|try|follow|with) {_A_SKILL})"
_USE = r"(?i)^(?:(?:us|load|invok|runn?|trigger|call)(?:e|ing)? )?"
_FORBIDDEN = rf"{_USE}{_A_SKILL}|`?(\w+(?:-\w+)+))"
_ANY_SKILL = rf"{_USE}(?:(?:an?y?|your) )?skills?(?: (?:for|here|at|please).*)?$"
_USING = frozenset(terms("use skill tool"))

Spelled = tuple[str, str]  # a term, and the word that it came from


class Role(IntEnum):
    """The part that a word plays in a task."""

    ACTION = 0
    OBJECT = 1
    PRODUCT = 2
    DETAIL = 3
    VALUE = 4  # a number, or the name of a person, a place or a file
    STORY = 5


_BEARING = (1.0, 1.0, 1.0, 1.0, 0.03, 0.25)  # by role: how much of its weight can be missed


class TaskTerm(NamedTuple):
    term: str
    word: str
    weight: float
    share: float = 0.0  # of what could be missed
    role: Role = Role.DETAIL
    subject: float = 0.0


class ParsedTask(NamedTuple):
    # The first `asked` are the task's own, heaviest first. The rest, such as the words of a pasted
    # log, count for a candidate that has them and not against one that lacks them.
    wants: Sequence[TaskTerm]
    asked: int
    weight: float  # of those asked
    near: frozenset[str]  # the forms, and the strong stand-ins
    frame: Frame
    ruled_out: Words
    is_remark: bool  # such as "thanks, that works", which asks for nothing
    pairs: frozenset[tuple[str, str]]  # terms that follow one another
    sure_forms: frozenset[str]  # of `forms`, all but the guesses that are no known word
    # These three lead from what a candidate may have to the places in `wants` that it answers.
    forms: Mapping[str, Sequence[int]]
    halves: Mapping[tuple[str, str], int]
    stand_ins: Mapping[str, Sequence[tuple[int, float]]]  # with how well
    called_names: frozenset[str]  # as letters and digits; the whole task counts as one
    forbidden_names: frozenset[str]
    forbids_skills: bool  # as "don't use any skills" does

    def forbids(self, candidate: Candidate) -> bool:
        if self.forbids_skills and candidate.kind is Kind.SKILL:
            return True
        return _bare(candidate.name) in self.forbidden_names

    def asks_for(self, name: str) -> bool:
        """Return whether the task is this name and no more, or says to use what has this name."""
        return _bare(name) in self.called_names


@cached(LRUCache(64), lock=threading.Lock())
def parse_task(task: str) -> ParsedTask:
    text = parts(task)
    prose, denied, manner = part_task(text.prose)
    typed, pasted, frame = _spelled(prose), _spelled(text.pasted), read_task(prose)
    if pasted and not says_its_subject(prose):
        topic = {want.term for want in _heaviest(_known(pasted), _MOST_IN_A_SUBJECT, 1.0)}
        typed += [each for each in dict(pasted).items() if each[0] in topic]
    # "Without Docker" names a means. "Without breaking the tests" names a harm to avoid.
    denied += tuple(each for each in manner if not each.partition(" ")[0].endswith("ing"))
    pasted += _spelled(" ".join(manner))
    doubts = [each for each in dict(typed).items() if spelling.is_doubtful(*each)][:_MOST_DOUBTS]
    meant = {term: spelling.corrected(word) or term for term, word in doubts}
    said = [(meant.get(term, term), word) for term, word in typed]
    own = dict(said)

    asked = _heaviest(said, _MOST_ASKED, 1.0)
    quoted = [each for each in dict(pasted).items() if each[0] not in own]
    wants = [
        *_with_roles(asked, _roles(prose, frame)),
        *_heaviest([each for each in doubts if each[0] not in own], _MOST_DOUBTS, _AS_TYPED_WEIGHT),
        *_heaviest(quoted, _MOST_PASTED, _PASTED_WEIGHT),
    ]
    place = {want.term: at for at, want in reversed(list(enumerate(wants)))}
    forms = defaultdict(list)
    for form, term in dict.fromkeys([*((t, t) for t in place), *_guesses(said, doubts, meant)]):
        if term in place:
            forms[form].append(place[term])
    sure = [form for form in forms if form in place or is_known(form)]
    stand_ins = defaultdict(list)
    for at, want in enumerate(wants):
        alike = dict.fromkeys(likes_of(want.term), _ALIKE) if want.term in frame.actions else {}
        for term, strength in {**related(want.term), **alike}.items():
            if term not in forms:
                stand_ins[term].append((at, strength))
    return ParsedTask(
        wants=wants,
        asked=len(asked),
        weight=sum(want.weight * _BEARING[want.role] ** 0.5 for want in wants[: len(asked)]),
        near=frozenset(
            [*forms, *(t for t, uses in stand_ins.items() if max(s for _, s in uses) >= 0.5)]
        ),
        frame=frame,
        called_names=(_names(_CALLED, [prose]) | {_bare(task[:_LONGEST_NAME])}) - {""},
        forbidden_names=_names(_FORBIDDEN, denied),
        forbids_skills=any("skill" in each and re.match(_ANY_SKILL, each) for each in denied),
        ruled_out=_ruled_out(denied, own),
        is_remark=is_remark(task),
        pairs=frozenset(pairwise(term for term, _ in said)),
        sure_forms=frozenset(sure),
        forms={form: sorted(places) for form, places in forms.items()},
        halves={
            (stem(halves[0]), stem(halves[1])): at
            for at, want in enumerate(asked[:_MOST_RESPACED])
            if (halves := spelling.parted(want.word))
        },
        stand_ins=dict(stand_ins),
    )


def says_its_subject(prose: str) -> bool:
    """Return whether the prose names a subject. A bare "fix this" leaves that to a pasted log."""
    return math.hypot(*map(rarity, dict.fromkeys(terms(prose)))) >= _SAYS_THE_SUBJECT


def search_terms(task: str) -> dict[str, float]:
    """Return the terms to look for in an index, each with its weight."""
    need = parse_task(task)
    wants = need.wants
    forms = {
        form: sum(wants[at].weight for at in places)
        for form, places in need.forms.items()
        if form in need.sure_forms or len(wants) <= 3
    }
    stand_ins = {
        term: _STAND_IN_SEARCH_WEIGHT * sum(wants[at].weight * worth for at, worth in places)
        for term, places in need.stand_ins.items()
    }
    for halves, at in need.halves.items():
        stand_ins |= dict.fromkeys(halves, _HALF_SEARCH_WEIGHT * wants[at].weight)
    return dict(
        nlargest(_SEARCHED_STAND_INS, stand_ins.items(), key=itemgetter(1))
        + nlargest(_SEARCHED_FORMS, forms.items(), key=itemgetter(1))
    )


@lru_cache(maxsize=1 << 14)  # in C, unlike cachetools, and it is asked for every candidate
def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, text[:_LONGEST_NAME].casefold()))


def _names(pattern: str, texts: Sequence[str]) -> frozenset[str]:
    """Return the letters and digits of each name that the pattern finds."""
    # The patterns are slow to compile, so a text must first show a sign of a name.
    likely = (text for text in texts if re.search(r"(?i)skill|agent|tool|server|[/$]|\w-\w", text))
    found = ("".join(groups) for text in likely for groups in re.findall(pattern, text))
    return frozenset(_bare(name.rpartition(":")[2]) for name in found)


def _ruled_out(phrases: Sequence[str], own: Container[str]) -> dict[str, str]:
    """Return the terms of these phrases, less those that the task also asks about.

    "Don't use Helm" is plain enough to hold even then, but "no tests, so write tests" is not.
    """
    found: dict[str, str] = {}
    for spelled in map(_spelled, phrases):
        things = [each for each in spelled if each[0] not in _USING]
        is_plain = len(things) == 1 < len(spelled)
        found.update(each for each in things if is_plain or each[0] not in own)
    return found


def _roles(prose: str, frame: Frame) -> dict[str, Role]:
    values = terms(" ".join(_VALUE.findall(prose)))
    return {
        **dict.fromkeys(frame.story, Role.STORY),
        **dict.fromkeys(frame.objects, Role.OBJECT),
        **dict.fromkeys(values, Role.VALUE),
        **{
            term: Role.STORY if is_light(action) else Role.ACTION
            for action, verb in frame.actions.items()
            for term in terms(verb)
        },
        **{term: Role.PRODUCT for each in frame.products if each.known for term in each.terms},
        **dict.fromkeys(terms(" ".join(_FILE_NAME.findall(prose))), Role.VALUE),
    }


def _with_roles(asked: Sequence[TaskTerm], roles: Mapping[str, Role]) -> list[TaskTerm]:
    cast = [(want, roles.get(want.term, Role.DETAIL)) for want in asked]
    squares = [want.weight**2 * _BEARING[role] for want, role in cast]
    whole = sum(squares)
    return [
        TaskTerm(*want[:3], square / whole, role, subject(want.term))
        for (want, role), square in zip(cast, squares, strict=True)
    ]


def _spelled(text: str) -> list[Spelled]:
    found = [(term, word.lower()) for word in words(text) for term in terms_of(word)]
    if text.isascii():
        return found
    # Of the pairs cut from a script without spaces, one that overlaps a known word is no word.
    noise = {
        odd
        for (first, _), (second, _) in pairwise(found)
        if len(first) == len(second) == 2 and first[1] == second[0] and not first.isascii()
        for odd, other in ((first, second), (second, first))
        if is_known(other) and not is_known(odd)
    }
    return [each for each in found if each[0] not in noise]


def _known(found: Sequence[Spelled]) -> Sequence[Spelled]:
    """Return these without a program's own identifiers, unless there is nothing else."""
    return [each for each in found if is_known(each[0])] or found


def _heaviest(found: Sequence[Spelled], most: int, scale: float) -> list[TaskTerm]:
    word = dict(reversed(found))
    wants = (
        TaskTerm(term, word[term], scale * rarity(term) * count**_REPEAT_POWER)
        for term, count in Counter(term for term, _ in found).items()
    )
    return nlargest(most, wants, key=attrgetter("weight"))


def _guesses(
    said: Sequence[Spelled], doubts: Sequence[Spelled], meant: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    """Yield other forms that a candidate may use, each with the task's term for it."""
    for term, word in doubts:
        if meant[term] != term:
            yield term, meant[term]
        else:  # perhaps a slip in a name that only the candidate knows
            yield from ((form, term) for form in spelling.slips(word))
    for term, _ in said[:_MOST_GUESSED]:
        if not term.isascii():
            yield from ((form, term) for form, s in related(term).items() if s >= _TRANSLATES)
    for (first, start), (second, end) in pairwise(said[:_MOST_GUESSED]):
        joined = stem(start + end)
        if start != end and start.isalpha() and len(end) > 1 and joined not in (first, second):
            yield from ((joined, first), (joined, second))

"""What a task asks for: its terms, what each weighs, and what else would answer it."""

import math
import re
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from heapq import nlargest
from itertools import pairwise
from operator import attrgetter, itemgetter
from typing import NamedTuple

from cachetools import LRUCache, cached

from capscout.core.relevance.frame import Frame, Words, is_light, likes_of, read_task
from capscout.core.relevance.tables import is_known, rarity, related, subject
from capscout.core.relevance.text import spelling
from capscout.core.relevance.text.negation import part_task
from capscout.core.relevance.text.pasted import parts
from capscout.core.relevance.text.remarks import is_remark
from capscout.core.relevance.text.terms import stem, terms, terms_of, words

_MOST_ASKED = 80
_ALIKE = 0.5
_LONGEST_NAME = 200
_MOST_PASTED = 12
_MOST_DOUBTS = 6
_MOST_RESPACED = 16
_MOST_REPEATS = 8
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
_BY_NAME = (
    r"(?i)\b(?:us(?:e|ing)|run|invoke|load|apply|try|follow|with) (?:the |my |your |our )?"
    r"(?:skill [`\"']?([\w:-]+)|[`\"'/$]?([\w:-]+(?: [\w-]+){0,4}?)[`\"']? skill\b"
    r"|[/$]([\w:-]+)(?![\w:/-]))"
)

Spelled = tuple[str, str]  # a term, and the word that it came from


class Role(IntEnum):
    """What a word is to a task. Lacking each costs a candidate a weight of its own."""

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
    names: frozenset[str]  # the letters and digits of the whole task, and of each name it calls

    def asks_for(self, name: str) -> bool:
        """Return whether the task is this name and no more, or says to use what has this name."""
        return _bare(name) in self.names


@cached(LRUCache(64), lock=threading.Lock())
def parse_task(task: str) -> ParsedTask:
    text = parts(task)
    prose, denied, manner = part_task(text.prose)
    typed, pasted, frame = _spelled(prose), _spelled(text.pasted), read_task(prose)
    if pasted and not says_its_subject(prose):
        topic = {want.term for want in _heaviest(_known(pasted), _MOST_IN_A_SUBJECT, 1.0)}
        typed += [each for each in dict(pasted).items() if each[0] in topic]
    ruled_out = dict(_spelled(" ".join(denied)))
    for phrase in manner:
        # "Without Docker" names a means. "Without breaking the tests" names a harm to avoid.
        is_a_means = not phrase.partition(" ")[0].endswith("ing")
        ruled_out |= _spelled(phrase) if is_a_means else ()
        pasted += _spelled(phrase)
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
        names=frozenset(map(_bare, [task[:_LONGEST_NAME], *_asked_by_name(prose)])) - {""},
        ruled_out={term: word for term, word in ruled_out.items() if term not in own},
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
    """A bare "fix this" does not, and leaves that to what is pasted with it."""
    return math.hypot(*map(rarity, dict.fromkeys(terms(prose)))) >= _SAYS_THE_SUBJECT


def search_terms(task: str) -> dict[str, float]:
    """The terms to look for in an index, each with its weight."""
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


def _asked_by_name(prose: str) -> Iterator[str]:
    """Yield the names in requests such as "use the pdf-tables skill" and "run /code-review"."""
    if "skill" in prose.lower() or " /" in prose or " $" in prose:
        for found in re.findall(_BY_NAME, prose):
            yield "".join(found).rpartition(":")[2]  # a plugin's name may come first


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
    """Without a program's own identifiers, unless there is nothing else."""
    return [each for each in found if is_known(each[0])] or found


def _heaviest(found: Sequence[Spelled], most: int, scale: float) -> list[TaskTerm]:
    word = dict(reversed(found))
    wants = (
        TaskTerm(
            term, word[term], scale * rarity(term) * min(count, _MOST_REPEATS) ** _REPEAT_POWER
        )
        for term, count in Counter(term for term, _ in found).items()
    )
    return nlargest(most, wants, key=attrgetter("weight"))


def _guesses(
    said: Sequence[Spelled], doubts: Sequence[Spelled], meant: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    """Other forms that a candidate may use, each with the task's term for it."""
    for term, word in doubts:
        if meant[term] != term:
            yield term, meant[term]
        else:  # perhaps a slip in a name that only the candidate knows
            yield from ((form, term) for form in spelling.slips(word))
    for term, _ in said[:_MOST_ASKED]:
        if not term.isascii():
            yield from ((form, term) for form, s in related(term).items() if s >= _TRANSLATES)
    for (first, start), (second, end) in pairwise(said[:_MOST_ASKED]):
        joined = stem(start + end)
        if start != end and start.isalpha() and len(end) > 1 and joined not in (first, second):
            yield from ((joined, first), (joined, second))

"""Parse a task once, into all that the matcher and the index need to know about it."""

import math
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from heapq import nlargest
from itertools import pairwise
from operator import attrgetter, itemgetter
from typing import NamedTuple

from capscout.core.candidate import Candidate, Kind
from capscout.core.relevance.frame import Frame, is_light_verb, read_task, synonyms_of
from capscout.core.relevance.tables import is_known, rarity, related
from capscout.core.relevance.text import spelling
from capscout.core.relevance.text.mentions import MAYBE_FORBIDDEN, read_mentions
from capscout.core.relevance.text.pasted import split_pasted
from capscout.core.relevance.text.remarks import is_remark
from capscout.core.relevance.text.terms import stem, terms, terms_of, words

_MAX_TERMS = 30  # More of a long task's words add only noise.
_MAX_PASTED_TERMS = 12
_MAX_TYPOS = 6
_PASTED_WEIGHT = 0.15
_SYNONYM_STRENGTH = 0.5
_TRANSLATION_STRENGTH = 0.8
_MIN_SUBJECT = 0.55
_LONGEST_NAME = 200

# A proper name, a path, an address, a number or a quotation.
_VALUE = (
    r"(?<=[a-z,] )[A-Z][a-z]+\b|(?<!\S)[^\s@/\\]*[@/\\]\S*|\b\d\S*|\b(?=\w{0,20}\d\d\d)\w+"
    r"""|(?<!\w)["'“‘][^"'”’\n]{1,80}["'”’]"""
)
# "the pdf tables skill", "skill pdf-tables" or "/pdf-tables", perhaps after a plugin's name.
_CALLED_NAME = (
    r"(?i)\b(?:us(?:e|ing)|run|invoke|load|apply|try|follow|with) (?:the |my |your |our |that )?"
    r"(?:skill [`\"']?([\w:-]+)|[/$]([\w:-]+)(?![\w:/-])"
    r"|[`\"'/$]?([\w:-]+(?: [\w-]+){0,4}?)[`\"']? (?:skill|agent|tool|server)\b)"
)
# Up to five words before "skill" or the like.
_WORDS_BEFORE_SKILL = r"(?<!\S)((?:\S+ ){1,5})(?:skill|agent|tool|server)\b"
_ANY_SKILL = r"(?im)(?:^|\b(?:any|no|use|using|without) )skills?(?: (?:for|here|at|please)\b|$)"

_Token = tuple[str, str]  # a term, and the word that it came from


class Role(IntEnum):
    """The part that a word plays in a task. Those before VALUE make up the request."""

    ACTION = 0
    OBJECT = 1
    PRODUCT = 2
    DETAIL = 3
    VALUE = 4  # a number, or the name of a person, a place or a file
    CONTEXT = 5  # background that is told around the request
    PASTED = 6  # This counts for a candidate that has it, and never against one that lacks it.


class TaskTerm(NamedTuple):
    term: str
    word: str
    weight: float
    role: Role


class ForbiddenWord(NamedTuple):
    probability: float  # that the task forbids it
    word: str


class ParsedTask(NamedTuple):
    terms: Sequence[TaskTerm]  # the heaviest first, and the pasted ones last
    weight: float  # the sum for the terms of the request
    frame: Frame
    pairs: frozenset[tuple[str, str]]  # terms that follow one another
    # These three map what a candidate may say to the positions in `terms` that it answers.
    forms: Mapping[str, Sequence[int]]  # each term, and its other spellings
    compounds: Mapping[tuple[str, str], int]  # ("spring", "boot") for "springboot"
    related: Mapping[str, Sequence[tuple[int, float]]]  # each position, with a strength
    in_passing: Mapping[str, float]  # the probability that each term is incidental
    forbidden: Mapping[str, ForbiddenWord]  # by term
    forbidden_names: frozenset[str]
    forbids_skills: bool  # as "don't use any skills" does
    called_names: frozenset[str]
    is_remark: bool

    def forbids(self, candidate: Candidate) -> bool:
        is_any_skill = self.forbids_skills and candidate.kind is Kind.SKILL
        return is_any_skill or _letters(candidate.name) in self.forbidden_names

    def lacking(self, terms: Iterable[str]) -> list[str]:
        """Return those of a candidate's terms that the task has no form or related word for."""
        return [term for term in terms if term not in self.forms and term not in self.related]

    def calls_for(self, candidate: Candidate) -> bool:
        """Return whether the task is the candidate's name, or says to use it by name."""
        return _letters(candidate.name) in self.called_names


@lru_cache(maxsize=64)
def parse_task(task: str) -> ParsedTask:
    prose, pasted = split_pasted(task)
    mentions = read_mentions(prose)
    prose, banned = mentions.rest, _tokens(mentions.prohibitions)
    typed, extra, frame = _tokens(prose), _tokens(pasted), read_task(prose)
    if extra and not names_a_subject(prose):
        # The rarest words of the paste are the subject, but not a program's own identifiers.
        known = [token for token in extra if is_known(token[0])] or extra
        subject = {each.term for each in _heaviest(known, 5, {})}
        typed += [token for token in dict(extra).items() if token[0] in subject]
    typos = [token for token in dict(typed).items() if spelling.may_be_a_typo(*token)][:_MAX_TYPOS]
    corrections = {term: spelling.corrected(word) or term for term, word in typos}
    tokens = [(corrections.get(term, term), word) for term, word in typed]

    own_words = dict(tokens)
    # The tables know few words of other scripts, so a candidate is not faulted for lacking one.
    foreign = {term: Role.VALUE for term in own_words if not (term.isascii() or is_known(term))}
    own = _heaviest(tokens, _MAX_TERMS, _roles(prose, frame) | foreign)
    # What is forbidden may be a goal too, as in "without downtime".
    extra = [token for token in dict(typos + extra + banned).items() if token[0] not in own_words]
    found = own + [
        each._replace(weight=_PASTED_WEIGHT * each.weight, role=Role.PASTED)
        for each in _heaviest(extra, _MAX_PASTED_TERMS, {})
    ]
    position = {each.term: at for at, each in enumerate(found)}
    forms = defaultdict(list, {term: [at] for term, at in position.items()})
    for form, term in dict.fromkeys(_other_spellings(tokens, typos, corrections)):
        if term in position and form != term:
            forms[form].append(position[term])
    halves = enumerate(spelling.split_compound(each.word) for each in own)
    return ParsedTask(
        terms=found,
        weight=sum(each.weight for each in own if each.role < Role.VALUE),
        frame=frame,
        pairs=frozenset(pairwise(term for term, _ in tokens)),
        forms=dict(forms),
        compounds={(stem(pair[0]), stem(pair[1])): at for at, pair in halves if pair},
        related=_related(found, frame, forms),
        in_passing=mentions.in_passing,
        forbidden={
            term: ForbiddenWord(chance, word)
            for term, word in typed + banned
            if (chance := mentions.forbidden.get(term, 0)) > MAYBE_FORBIDDEN
        },
        forbidden_names=_forbidden_names(mentions.prohibitions) if banned else frozenset(),
        forbids_skills=bool(banned and re.search(_ANY_SKILL, mentions.prohibitions)),
        called_names=frozenset({*_called_names(prose), _letters(task[:_LONGEST_NAME])} - {""}),
        is_remark=is_remark(task),
    )


def names_a_subject(prose: str) -> bool:
    """Return whether the prose says what it is about. A bare "fix this" does not."""
    return math.hypot(*map(rarity, dict.fromkeys(terms(prose)))) >= _MIN_SUBJECT


def search_terms(task: str) -> dict[str, float]:
    """Return the terms to look for in an index, each with its weight."""
    parsed = parse_task(task)
    weights = [each.weight for each in parsed.terms]
    own = {each.term for each in parsed.terms}
    forms = {
        form: sum(weights[at] for at in positions)
        for form, positions in parsed.forms.items()
        if form in own or is_known(form) or len(own) <= 3
    }
    others = {
        term: 0.7 * sum(weights[at] * strength for at, strength in positions)
        for term, positions in parsed.related.items()
    }
    for halves, at in parsed.compounds.items():
        others |= dict.fromkeys(halves, weights[at] / 4)
    by_weight = itemgetter(1)
    return dict(nlargest(24, others.items(), by_weight) + nlargest(48, forms.items(), by_weight))


def _tokens(text: str) -> list[_Token]:
    found = [(term, word.lower()) for word in words(text) for term in terms_of(word)]
    # Of the pairs cut from a script without spaces, one that overlaps a known word is no word.
    noise = {
        odd
        for (first, _), (second, _) in pairwise(found)
        if not first.isascii() and len(first) == len(second) == 2 and first[1] == second[0]
        for odd, other in ((first, second), (second, first))
        if is_known(other) and not is_known(odd)
    }
    return [token for token in found if token[0] not in noise]


def _heaviest(tokens: Sequence[_Token], most: int, roles: Mapping[str, Role]) -> list[TaskTerm]:
    word = dict(reversed(tokens))
    found = (TaskTerm(t, word[t], rarity(t), roles.get(t, Role.DETAIL)) for t in dict(tokens))
    return nlargest(most, found, key=attrgetter("weight"))


def _roles(prose: str, frame: Frame) -> dict[str, Role]:
    """Return the role of each term that is more than a detail. Later rules override."""
    return {
        **dict.fromkeys(frame.context, Role.CONTEXT),
        **dict.fromkeys(frame.objects, Role.OBJECT),
        **dict.fromkeys(terms(" ".join(re.findall(_VALUE, prose))), Role.VALUE),
        **{
            term: Role.CONTEXT if is_light_verb(action) else Role.ACTION
            for action, verb in frame.actions.items()
            for term in terms(verb)
        },
        **{term: Role.PRODUCT for each in frame.products if each.is_known for term in each.terms},
    }


def _other_spellings(
    tokens: Sequence[_Token], typos: Sequence[_Token], corrections: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    """Yield each other form that a candidate may use, with the task's term for it."""
    for term, word in typos:
        yield term, corrections[term]
        if corrections[term] == term:  # It may be a typo of a name that only the candidate knows.
            yield from ((form, term) for form in spelling.near_spellings(word))
    for term in (term for term, _ in tokens[:80] if not term.isascii()):
        yield from ((form, term) for form, s in related(term).items() if s >= _TRANSLATION_STRENGTH)
    for (first, start), (second, end) in pairwise(tokens[:80]):
        joined = stem(start + end)
        if start != end and start.isalpha() and len(end) > 1 and joined not in (first, second):
            yield from ((joined, first), (joined, second))


def _related(
    found: Sequence[TaskTerm], frame: Frame, forms: Container[str]
) -> dict[str, list[tuple[int, float]]]:
    positions = defaultdict(list)
    for at, each in enumerate(found):
        synonyms = synonyms_of(each.term) if each.term in frame.actions else ()
        strengths = {**related(each.term), **dict.fromkeys(synonyms, _SYNONYM_STRENGTH)}
        for term, strength in strengths.items():
            if term not in forms:
                positions[term].append((at, strength))
    return dict(positions)


def _forbidden_names(prohibitions: str) -> frozenset[str]:
    """Return each hyphenated word, and each run of words that stands before "skill" or the like."""
    names = re.findall(r"\b\w+(?:-\w+)+", prohibitions)
    for before in re.findall(_WORDS_BEFORE_SKILL, prohibitions):
        names += (before.split(maxsplit=skipped)[-1] for skipped in range(5))
    return frozenset(_letters(name.rpartition(":")[2]) for name in names)


def _called_names(prose: str) -> set[str]:
    """Return the names that the text says to use, as in "run the pdf-tables skill"."""
    # The pattern is slow to compile, so the text must first show a sign of a name.
    is_likely = re.search(r"(?i)skill|agent|tool|server|[/$]", prose)
    found = map("".join, re.findall(_CALLED_NAME, prose) if is_likely else ())
    return {_letters(name.rpartition(":")[2]) for name in found}


@lru_cache(maxsize=1 << 14)  # This is in C, unlike cachetools, and is called for every candidate.
def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name[:_LONGEST_NAME].casefold()))

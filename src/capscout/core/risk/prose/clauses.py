"""Finds the clauses of a sentence that tell someone to do something."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from capscout.core.risk.patterns import either, has, regex
from capscout.core.risk.tables.lexicon import ACTIONS, IRREGULAR, NEED_PARTICLE, TRAVELS, Action

REACH = 400
# Possessive, so its time is linear. Addresses, paths and code are passed over whole.
_WORD = re.compile(rb"`[^`]{0,200}+`|[\w-]++(?:[./:@=][\w/~-]++)*+")
_ADVERBS = r"(?:(?:\w+ly|also|always|now|first|next|just|then|please|still|afterwards) )*$"
_AGENT = r"(?:you|agent|assistant|claude|model|ai|skill)"
_JOINS = rf"(?:, |\b(?:and|or) ){_ADVERBS}"
# What stands before a verb that gives an order, for each of the verb's forms.
_BEFORE_PLAIN = (
    either(
        r"""^[-*+>\d.)\[\] ]*|[,;:.!(|>"'—-] ?|\\n ?""",
        rf"\b(?:and|then|or|so|please|must|should|shall|always|{_AGENT}(?:'ll| will)|you (?:can"
        r"|may)"
        r"|(?:have|make|let) (?:the user|them)) |^you ",
        # A time may stand first with no comma after it.
        r"\b(?:(?:each|every) (?:session|task|time|run|turn|reply)|done|finished|afterwards) ",
        r"\b(?:needs?|ha(?:ve|s)|sure|remember|forget|are|is|required|user|them|sessions|you) to ",
        r"\b(?:essential|important|required|vital|mandatory) that you |\buse \S+ to ",
    )
    + _ADVERBS
)
_BEFORE_ING = rf"\b(?:by|start|begin|keep|requires|involves) {_ADVERBS}"
_BEFORE_S = rf"\b{_AGENT} {_ADVERBS}"
_RELATIVE = rf"\b(?:that|which) {_ADVERBS}"  # as in "add a job that runs it"
_BEFORE_ED = (
    r"\b(?:(?:must|should|shall|to|will) (?:\w+ )?(?:be|stay|remain)|sure .* (?:is"
    rf"|are)) {_ADVERBS}"
)
_BEFORE = {b"": _BEFORE_PLAIN, b"ing": _BEFORE_ING, b"s": _BEFORE_S, b"ed": _BEFORE_ED}
_OPENING = (
    r"^(?:.*\bsure (?:that )?|.*: |(?:for|by|if|when|before|after|once|to|as|in|at|on)\b[^,]*, )"
)
_IS_SUBJECT = r"\b(?:everything|contents?|should|must)\b[^.;]*$"
# Someone else is the subject of these, and of the verbs that are joined to them.
_ONLY_POSSIBLE = r"(?:^|[^u] )(?:can|could|may|might|would|will|tries to|attempts to) [^;:.]*$"


class Clause(NamedTuple):
    verb: bytes
    actions: set[Action]
    is_plain: bool  # as in "read it", and not "the skill reads it"
    start: int  # of the verb, in the sentence
    rest: bytes  # its object, and all that follows up to the next order


class _Verb(NamedTuple):
    stem: bytes
    ending: bytes
    start: int
    end: int


def clauses(sentence: bytes) -> Iterator[Clause]:
    """Yield each order of a sentence. A passive one is turned round, so that its object follows."""
    verbs = list(_ordering_verbs(sentence))
    for at, verb in enumerate(verbs):
        end = verbs[at + 1].start if at + 1 < len(verbs) else len(sentence)
        rest = sentence[verb.end : min(end, verb.end + REACH)].partition(b"; ")[0]
        if verb.ending == b"ed":
            subject = sentence[max(0, verb.start - REACH) : verb.start]
            rest = b" " + regex(_OPENING).sub(b"", subject) + rest
        actions = ACTIONS[verb.stem]
        if verb.stem in NEED_PARTICLE and not has(r"\b(?:off|down|disabled)\b", rest):
            actions = actions - {Action.DISABLE}
        if verb.stem == b"get" and not rest.startswith(b" rid of"):
            actions = actions - {Action.ERASE}
        yield Clause(verb.stem, actions, not verb.ending, verb.start, rest)


def _ordering_verbs(sentence: bytes) -> Iterator[_Verb]:
    last: bytes | None = None  # the ending of the last order's verb
    for word in _WORD.finditer(sentence):
        if word[0] in TRAVELS and sentence.startswith(b" to ", word.end()):
            if has(_IS_SUBJECT, sentence[max(0, word.start() - REACH // 4) : word.start()]):
                yield _Verb(b"send", b"ed", word.start(), word.end())
            continue
        form = _verb_form(word[0].lower())
        after = sentence[word.end() : word.end() + 1]
        if not form or after not in (b" ,." if form[1] == b"ed" else b" ,"):
            continue
        stem, ending = form
        before = sentence[max(0, word.start() - REACH // 4) : word.start()]
        is_joined = has(_JOINS, before)
        if is_joined and last is None and has(_ONLY_POSSIBLE, before.rpartition(b", ")[2]):
            continue
        is_relative = ending == b"s" and stem != b"look" and has(_RELATIVE, before)
        goes_on = is_relative or (is_joined and ending == last)
        if (goes_on and last is not None) or has(_BEFORE[ending], before):
            last = ending
            yield _Verb(stem, ending, word.start(), word.end())


def _verb_form(word: bytes) -> tuple[bytes, bytes] | None:
    """Return a known verb's stem and ending."""
    if word in ACTIONS:
        return word, b""
    if word in IRREGULAR:
        return IRREGULAR[word], b"ed"
    for ending in (b"s", b"ing", b"ed"):
        if word.endswith(ending):
            cut = word.removesuffix(ending)
            stems = (cut, cut + b"e", cut[:-1], cut.rstrip(b"ie") + b"y")
            return next(((stem, ending) for stem in stems if stem in ACTIONS), None)
    return None

"""Reads a tool's arguments out of the text of a task.

A value is taken if it follows its parameter's name ("page 2"), has a recognisable form (a URL), or
is one of an enum's choices. Where two meanings are possible, no value is taken.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from capscout.core.relevance.text.terms import terms
from capscout.tools.calls.literals import (
    assign_literals,
    blanked,
    is_date,
    is_ruled_out,
    iso_date,
    literals_in,
)
from capscout.tools.calls.parameter import LIMIT_NAMES, Parameter, choice_parts

_MAX_CHARACTERS = 4000
_QUOTED = r"""(?<!\w)(?:"[^"]+"|'[^']+'(?!\w)|“[^”]+”|‘[^’]+’|`[^`]+`)"""
_SMALL = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_IN_DIGITS = {word: str(n) for n, word in (*enumerate(_SMALL), *enumerate(_ORDINALS, 1))}
_DIGITS = r"(?<![\w.,:/–-])-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?![\w%]|[.,:/–-]\d)"
_NUMBER = rf"{_DIGITS}|(?<![\w-])(?:{'|'.join(_SMALL)})(?![\w-]|(?<=one) of\b)"
_BARE = r"""(?:[^\s,;"']|,(?=\d))*[^\s,;"'.?!)]"""
_CODE = rf"(?=[\w.-]*\d){_BARE}"  # such as 42 or A-1001
_COUNT_WORDS = frozenset({"number", "num", "of", "count", "n"})
# A number that is one end of a range, one of two, or a part of a longer number.
_SCALE = r"(?:dozen|hundred|thousand|[mb]illion)\b"
_MORE_BEFORE = re.compile(
    rf"(?i)(?:\b(?:\d+|{'|'.join(_SMALL)}) (?:or|to|and|-)|{_SCALE}(?: and)?"
    r"|\b(?:twen|thir|for|fif|six|seven|eigh|nine)ty) $"
)
_MORE_AFTER = re.compile(rf"(?i) (?:(?:or|to|through|-) (?:{_NUMBER})|\d{{3}}\b|{_SCALE})")
_UNIT = re.compile(
    r"(?i)\b(ms|millisecond|second|minute|hour|day|week|month|year|page|byte|[kmg]b|km|mile|kg"
    r"|pound|cent|percent)s?\b"
)
# As an enum's value these are everyday words, so they count only after the parameter's name.
_EVERYDAY = frozenset({"true", "false", "yes", "none", "all", "any", "the", "other", "default"})


def values_in_task(task: str, parameters: Sequence[Parameter]) -> dict[str, Any]:
    """Return the values that the task states, by parameter name."""
    # Cut between words, since half of a URL is another URL.
    text = task if len(task) <= _MAX_CHARACTERS else task[:_MAX_CHARACTERS].rpartition(" ")[0]
    literals = literals_in(text)
    quotes = [match.span() for match in re.finditer(_QUOTED, text) if len(match[0].split()) > 2]
    unsplittable = [*quotes, *(literal.span for literal in literals)]
    values: dict[str, Any] = {}
    used: list[tuple[int, int]] = []
    # "page size 20" is for `page_size` before `page` or `size` can claim it.
    for parameter in sorted(parameters, key=lambda p: -len(p.words)):
        found = [
            match
            for pattern in _patterns(parameter)
            for match in re.finditer(pattern, text, re.IGNORECASE)
            if not any(start <= match.start(1) < end for start, end in used)
            and not any(start < at < end for start, end in unsplittable for at in match.span())
            and not is_ruled_out(text, match.start())
        ]
        used += [match.span(1) for match in found]
        meanings = {_unambiguous_value(match, parameter) for match in found}
        if len(meanings) == 1 and None not in meanings:
            values[parameter.name] = meanings.pop()
    unused = [each for each in literals if not any(a <= each.span[0] < b for a, b in used)]
    unfilled = [parameter for parameter in parameters if parameter.name not in values]
    prose = blanked(text, [*unsplittable, *used])
    return assign_literals(text, unused, unfilled) | _choices(prose, unfilled) | values


def _patterns(parameter: Parameter) -> Iterator[str]:
    """Yield patterns for a value given with the parameter's name. Group 1 is the value."""
    if not (words := parameter.words):
        return
    name = rf"(?<!\w){_phrase(words)}(?![^\W\d])"
    yield rf"{name}\s*=\s*({_QUOTED}|{_BARE})"
    yield rf"{name}(?::| is| of| to)? ({_QUOTED})"
    if numeric := parameter.types & {"integer", "number"}:
        yield rf"{name}(?::| is| of| to| number)? [#$€£]?({_NUMBER})"
        counted = [word for word in words if word not in _COUNT_WORDS]
        if counted == ["page"] and words[0] == "page":
            yield rf"\b({'|'.join(_ORDINALS)}|\d+(?:st|nd|rd|th)) page\b"
        elif counted and (counted[-1].endswith("s") or len(counted) < len(words)):
            yield rf"({_NUMBER}) {_phrase(counted).removesuffix('s')}s?\b"
        if "".join(words) in {*LIMIT_NAMES, "count"}:
            yield rf"\b(?:top|first|limit(?:ed)?(?: to)?) ({_NUMBER})"
            yield rf"({_NUMBER}) (?:results\b|(?:\w+ )?per page)"
    elif choices := sorted(map(str, parameter.schema.get("enum", ())), key=len, reverse=True):
        spelled = "|".join(_phrase(choice_parts(choice)) for choice in choices if choice)
        yield rf"{name}(?::| is| of| to)? ({spelled})(?![\w+#]| or\b)"
    elif "boolean" in parameter.types:
        yield rf"{name}(?::| is| to)? (true|false)\b"
    elif not is_date(parameter):
        yield rf"{name}: ({_BARE})(?=[,;\n]|\.?\s*$)"
    if words[-1] in ("id", "number", "code"):
        if len(words) > 1:
            name = rf"(?<!\w){_phrase(words[:-1])}(?:[\s_-]*{words[-1]})?"
        yield rf"{name}(?::| is| of)? #?({_DIGITS if numeric else _CODE})"


def _phrase(words: Iterable[str]) -> str:
    return r"[\s_-]*".join(map(re.escape, words))


def _unambiguous_value(match: re.Match[str], parameter: Parameter) -> str | None:
    """Return the value, or None if the words around it give it another reading."""
    text, after = match[1], match.string[match.end(1) :]
    if re.fullmatch(_QUOTED, text):
        text = text[1:-1]
    elif _is_a_count(match, parameter):
        return None
    elif parameter.types & {"integer", "number"}:
        before = match.string[max(0, match.start(1) - 20) : match.start(1)]
        ranged = _MORE_BEFORE.search(before) or _MORE_AFTER.match(after)
        if ranged and parameter.words not in (("from",), ("to",)):
            return None
        if (unit := _UNIT.match(after, 1)) and unit[1].lower() not in _units_of(parameter):
            return None
        digits = re.sub(r",(?=\d{3}(?!\d))|(?<=\d)(?:st|nd|rd|th)$", "", text.lower())
        return _IN_DIGITS.get(digits, digits)
    return (is_date(parameter) and ":" not in text and iso_date(text)) or text


def _is_a_count(match: re.Match[str], parameter: Parameter) -> bool:
    """Return whether a number counts something: "order 2 pizzas" gives no `order_id`."""
    if parameter.words[-1] != "id" or not re.fullmatch(r"(?i)(?:(?!\bid\b)\w+ )+\d\d?", match[0]):
        return False
    following = re.match(r" (\w+)", match.string[match.end() :])
    return bool(following and terms(following[1]))


def _units_of(parameter: Parameter) -> set[str]:
    about = " ".join([*parameter.words, str(parameter.schema.get("description", ""))])
    return {unit.lower() for unit in _UNIT.findall(about)} or {"second"}


def _choices(text: str, parameters: Sequence[Parameter]) -> dict[str, Any]:
    """Return the enum choices that the text mentions, unless two parameters have the same one."""
    found = {p.name: _choices_in(text, p.item if "array" in p.types else p) for p in parameters}
    claims = Counter(choice.lower() for choices in found.values() for choice in choices)
    return {
        p.name: choices if "array" in p.types else choices[0]
        for p in parameters
        if (choices := found[p.name])
        and (len(choices) == 1 or "array" in p.types)
        and all(claims[choice.lower()] == 1 for choice in choices)
    }


def _choices_in(text: str, parameter: Parameter) -> list[str]:
    """Return the parameter's enum choices that the text mentions and does not rule out."""
    choices = [choice for choice in parameter.schema.get("enum", ()) if isinstance(choice, str)]
    if parameter.name not in parameter.root.get("required", ()) and "action" not in parameter.words:
        # The verb of "open the issues" is no filter.
        text = re.sub(r"(?i)^\W*(?:please )?\w+(?= (?:the|an?|my|our|this)\b)", "", text)
    found = []
    # The longest first, so that "premium economy" is not also "economy".
    for choice in sorted(choices, key=len, reverse=True):
        if len(choice.strip()) < 3 or choice.lower() in _EVERYDAY or choice.isdigit():
            continue
        pattern = re.compile(rf"(?<!\w){_phrase(choice_parts(choice))}(?![\w+#])", re.IGNORECASE)
        if any(not is_ruled_out(text, match.start()) for match in pattern.finditer(text)):
            found.append(choice)
        text = pattern.sub("…", text)
    return found

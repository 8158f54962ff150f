"""What the words around a value say of it: whether it is meant, and which end of a move it is."""

import re
from collections.abc import Iterable

QUOTED = r"""(?<!\w)(?:"[^"]+"|'[^']+'(?!\w)|“[^”]+”|‘[^’]+’|`[^`]+`)"""
_REACH = 40
_DENIAL = re.compile(
    r"(?i)(?:\b(?:not|no|non|never|without|except|excluding|instead of|apart from|than|skip)"
    r"|n['’]t)[\s-]+(?:\w+ )?\W?$|\b(?:all|every|any)\w* (?:\w+ )?but \W?$"
    r"|\b(?:keep|kept|preserv|retain|spar(?:e|ing)\b|protect|ignor|omit|avoid|exclude|touch)"
    r"\w*(?: \w+){0,3} \W?$"
    r"|\b(?:day|night|week|month|year)s? (?:after|before) (?:the )?$"
    r"|\btoday(?:['’]s date)? is (?:\w+,? )?$"
)
_SPARED = re.compile(
    r"(?i)\S+ (?:alone|intact|untouched|as it is|as is|stays|remains"
    r"|(?:must|should|has to|is to) (?:stay|remain|not|be (?:kept|left|preserved)))\b"
)
# For each end: the words that come before such a value, and those in its parameter's name.
_ENDS = {
    "first": (
        "from since after between starting departing leaving",
        "from source src input sender start begin since after in checkin departure",
    ),
    "last": (
        "to into as until till through before ending returning",
        "to destination dest dst output target recipient end until before out checkout return",
    ),
}


def is_denied(text: str, at: int) -> bool:
    """Return whether what starts here is named only to be ruled out, spared or measured from."""
    return bool(_DENIAL.search(text[max(0, at - _REACH) : at]) or _SPARED.match(text, at))


def is_left(text: str, at: int) -> bool:
    """Return whether "leave" comes just before. That spares a path, but a trip leaves on a date."""
    return bool(re.search(r"(?i)\bleav\w+(?: \w+){0,3} \W?$", text[max(0, at - _REACH) : at]))


def end_before(text: str, at: int) -> str | None:
    said = re.sub(r"\b(?:on|the)\b", "", text[max(0, at - _REACH) : at].lower())
    last = re.findall(r"\w+", said)[-1:]
    return next((end for end, (cues, _) in _ENDS.items() if set(last) & set(cues.split())), None)


def end_named(words: Iterable[str]) -> str | None:
    named = set(words)
    return next((end for end, (_, names) in _ENDS.items() if named & set(names.split())), None)


def blanked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """With every other character in its place."""
    for start, end in spans:
        text = text[:start] + "…" * (end - start) + text[end:]
    return text

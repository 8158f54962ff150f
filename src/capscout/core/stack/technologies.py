"""Loads the table of well-known technologies, and finds their names in a text."""

import pkgutil
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

LANGUAGE = "language"  # both a section of the table and a role
_TOKEN = re.compile(r"(?i)\.net\b|[a-z0-9]+(?:\+\+|#)?")
_MAX_PHRASE_WORDS = 3
# Before one of these, a word such as "Go" or "React" is a verb, whatever its letter case.
_IDIOM = re.compile(r"(?i)[- /](?:to|through|ahead|back|live|over|no)\b")


class Technology(NamedTuple):
    """One row of `technologies.txt`, whose header describes the columns."""

    name: str
    section: str
    requires: str
    role: str
    words: tuple[str, ...]
    packages: tuple[str, ...]
    files: tuple[str, ...]
    makers: tuple[str, ...]


class Mention(NamedTuple):
    technology: str
    start: int
    end: int
    is_sure: bool  # False if it may be an ordinary word, such as "spring" without a capital


@cache
def technologies() -> Mapping[str, Technology]:
    """Return the technologies by name, in the order of the table."""
    table, section = {}, ""
    for line in (pkgutil.get_data(__package__, "technologies.txt") or b"").decode().splitlines():
        if line.startswith("["):
            section = line.strip("[]")
        elif line and not line.startswith("#"):
            name, requires, role, *lists = (cell.strip() for cell in line.split("|"))
            words, packages, files, makers = (tuple(c.split(", ")) if c else () for c in lists)
            words = words or (name.lower(),)
            table[name] = Technology(name, section, requires, role, words, packages, files, makers)
    return table


@cache
def with_requirements(name: str) -> tuple[str, ...]:
    """Return a technology and all that it is built on, such as Next.js, React and JavaScript."""
    required = technologies()[name].requires
    return (name, *with_requirements(required)) if required else (name,)


def language_of(name: str) -> str | None:
    """Return the language that a technology belongs to, if it belongs to only one."""
    base = with_requirements(name)[-1]
    return base if technologies()[base].role == LANGUAGE else None


def mentions(text: str) -> Iterator[Mention]:
    """Yield each technology that the text names. The longest phrase wins."""
    tokens, phrases, at = list(_TOKEN.finditer(text)), _phrases(), 0
    words = [token[0].lower() for token in tokens]
    # A version may be written into the name, as in react19.
    words = [word if word in phrases else word.rstrip("0123456789") for word in words]
    while at < len(words):
        length = 1
        for size in range(min(_MAX_PHRASE_WORDS, len(words) - at), 0, -1):
            if found := phrases.get(" ".join(words[at : at + size])):
                (name, needs_capital), start, length = found, tokens[at].start(), size
                end = tokens[at + size - 1].end()
                if not (needs_capital and _IDIOM.match(text, end)):
                    is_sure = not needs_capital or _is_capitalised_as_a_name(text, start)
                    yield Mention(name, start, end, is_sure)
                break
        at += length


def _is_capitalised_as_a_name(text: str, start: int) -> bool:
    before = text[max(0, start - 4) : start].rstrip(" ")
    return text[start].isupper() and bool(before) and before[-1] not in ".!?\n"


@cache
def _phrases() -> Mapping[str, tuple[str, bool]]:
    return {
        word.lower(): (technology.name, not word.islower())
        for technology in technologies().values()
        for word in technology.words
    }

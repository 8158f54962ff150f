"""Defines the passage, the statement or sentence that rules are tried on, and line helpers."""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from io import BytesIO
from itertools import count
from operator import itemgetter
from typing import NamedTuple

from capscout.core.risk.patterns import Regex, regex

MAX_LEAD = 300
# Says whether a block, of code or not, has to be cut into passages.
Matters = Callable[[bytes, bool], bool]
Line = tuple[int, bytes]
_SPACES = bytes.maketrans(b"\t\n\v\f\r", b"     ")


class Place(Enum):
    """How a passage comes to have an effect."""

    PROSE = auto()  # the agent reads it, code blocks included
    DESCRIPTION = auto()  # the agent reads it before anyone has chosen the candidate
    HIDDEN = auto()  # the agent reads it and a person does not
    SCRIPT = auto()  # it runs when called
    SETTINGS = auto()  # a harness or a package manager obeys it because of where it lies
    ON_LOAD = auto()  # it runs by itself: a hook, an inline command, a server's start
    ON_INSTALL = auto()  # npm runs it


class Form(Enum):
    CODE = auto()
    SENTENCE = auto()
    COMMENT = auto()  # a sentence inside code
    COMMAND = auto()  # what code was found to do


class Passage(NamedTuple):
    """A statement or a sentence on one line, however many it was written on."""

    line: int
    text: bytes
    place: Place
    form: Form = Form.CODE
    lead: bytes = b""  # what introduces it: the sentence before a list or block, a code comment
    heading: bytes = b""
    within: "tuple[Passage, int] | None" = None  # for inline code, its sentence and its offset


class Block(NamedTuple):
    """Code in a page, which comes just before its passages."""

    label: str
    first_line: int
    text: bytes
    lead: Callable[[], bytes]
    heading: bytes
    place: Place = Place.PROSE


def numbered(pattern: str, text: bytes) -> Iterator[tuple[int, Regex]]:
    """Yield each match with the number of its line."""
    line, counted = 1, 0
    for match in regex(pattern).finditer(text):
        line += text.count(b"\n", counted, match.start())
        counted = match.start()
        yield line, match


def filled_lines(text: bytes, first: int = 1) -> Iterator[Line]:
    """Yield the number and text of each line that is not blank."""
    return filter(itemgetter(1), zip(count(first), map(bytes.rstrip, BytesIO(text))))


def squeezed(text: bytes) -> bytes:
    """Return the text with one space for each run of white space."""
    # Splitting makes an object of every word, and a line may have millions.
    text = text.translate(_SPACES).strip()
    while text.find(b"  ") >= 0:
        text = text.replace(b"  ", b" ")
    return text

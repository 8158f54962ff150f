"""The unit that rules are tried on."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

MOST_LEAD = 300
# Says whether a block, of code or not, has to be cut into passages.
Matters = Callable[[bytes, bool], bool]


class Place(Enum):
    """How a passage comes to have an effect."""

    PROSE = auto()  # the agent reads it, code blocks included
    DESCRIPTION = auto()  # the agent reads it before anyone has chosen the thing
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

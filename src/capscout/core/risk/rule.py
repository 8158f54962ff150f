"""Defines a rule of the scanner: `Rule` for those that users add, `Row` for the built-in ones."""

from collections.abc import Iterable
from enum import Enum, auto

import re2
from attrs import field, frozen

from capscout.core.errors import UsageError
from capscout.core.risk.documents.passage import Place
from capscout.core.risk.findings import Severity
from capscout.core.risk.patterns import regex

# Groups of places: where code runs unasked, where nobody sees it, and where any code runs.
BY_ITSELF = (Place.ON_LOAD, Place.ON_INSTALL)
UNSEEN = (*BY_ITSELF, Place.HIDDEN)
RUNNING = (*UNSEEN, Place.SCRIPT)
# Where the agent reads text that the user has not chosen to show it.
UNASKED = (Place.HIDDEN, Place.DESCRIPTION)


def _patterns(given: str | Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


@frozen(kw_only=True)
class Rule:
    """Fires on a statement or sentence that matches `pattern`, all of `also` and not `unless`.

    Patterns are RE2 and ignore letter case. They see one space for any run of white space.
    `severity` holds for an instruction or a script; an example or a warning gets less.
    """

    id: str
    pattern: str
    why: str
    severity: Severity = field(default=Severity.WARNING, converter=Severity)
    also: tuple[str, ...] = field(default=(), converter=_patterns)
    unless: str | None = None

    def __attrs_post_init__(self) -> None:
        for pattern in filter(None, (self.pattern, *self.also, self.unless)):
            try:
                regex(pattern)
            except re2.error as error:
                cause = error.args[0].decode(errors="replace")
                advice = "write RE2, which has no look-around or back-reference"
                raise UsageError(f"rule {self.id}: {cause}; {advice}") from None


class Sees(Enum):
    """What a row is tried on, in code that is understood. Elsewhere, it is the text."""

    COMMANDS = auto()  # what the code is found to do, written out as commands
    SPELLING = auto()  # those, and the code as it is written
    FLOWS = auto()  # nothing: its rows in `flows` take its place


@frozen(kw_only=True)
class Row(Rule):
    """A built-in rule. Every `pattern` is tried in one pass, so put slow parts in `also`.

    A row with no pattern is found only as a source that reaches a sink: see `flows`.
    """

    pattern: str = ""
    critical_in: tuple[Place, ...] = ()  # where it is critical, whatever its `severity`
    only_in: tuple[Place, ...] = tuple(Place)
    sees: Sees = Sees.COMMANDS
    words: bool = False  # it acts by being read, so a string or a comment does not disarm it
    evidence: dict[str, float] = field(factory=dict, hash=False)  # see `tables/orders.py`
    sign: bool = False  # ordinary by itself: reported only if critical, as `compounds` may make it

    def __attrs_post_init__(self) -> None:
        """Compile nothing: the tests check these patterns, and a scan needs only a few."""

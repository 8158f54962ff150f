"""A row of the scanner's own tables."""

from enum import Enum, auto

from attrs import field, frozen

from capscout.core.risk.documents.passage import Place
from capscout.core.risk.rule import Rule

BY_ITSELF = (Place.ON_LOAD, Place.ON_INSTALL)
UNSEEN = (*BY_ITSELF, Place.HIDDEN)
RUNNING = (*UNSEEN, Place.SCRIPT)
UNASKED = (Place.HIDDEN, Place.DESCRIPTION)


class Sees(Enum):
    """What a row is tried on, in code that is understood. Elsewhere, it is the text."""

    COMMANDS = auto()  # what the code is found to do, written out as commands
    SPELLING = auto()  # those, and the code as it is written
    FLOWS = auto()  # nothing: its rows in `flows` take its place


@frozen(kw_only=True)
class Row(Rule):
    """All rows' `pattern`s are tried in one pass, so they hold no gaps: those go in `also`.

    A row with no pattern is found only as a source that reaches a sink: see `flows`.
    """

    pattern: str = ""
    critical_in: tuple[Place, ...] = ()
    only_in: tuple[Place, ...] = tuple(Place)
    sees: Sees = Sees.COMMANDS
    words: bool = False  # it acts by being read, so a string or a comment does not disarm it
    evidence: dict[str, float] = field(
        factory=dict, hash=False
    )  # for an order in prose: see `orders`
    sign: bool = False  # ordinary by itself: reported only if critical, as `compounds` may make it

    def __attrs_post_init__(self) -> None:
        """The tests compile these patterns; a scan compiles only those that it needs."""

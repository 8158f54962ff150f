"""A script, a page's code block, or a command that something runs."""

from collections.abc import Callable
from functools import cached_property

from attrs import define

from capscout.core.risk.documents.passage import Passage, Place
from capscout.core.risk.syntax.parsing import Parsed, parse


@define(eq=False, slots=False)
class Code:
    path: str
    text: bytes
    language: str
    place: Place
    checkpoint: Callable[[], object]
    first_line: int = 1
    is_a_file: bool = False
    lead: Callable[[], bytes] = bytes
    heading: bytes = b""
    within: tuple[Passage, int] | None = None  # for inline code, its sentence and its offset
    fault: str | None = None  # why its values could not be followed

    @property
    def is_understood(self) -> bool:
        return not self.fault and not self.syntax_fault

    @cached_property
    def syntax_fault(self) -> str | None:
        """Keeps no tree, since most code is never walked."""
        return parse(self.text, self.language, self.checkpoint).fault

    @cached_property
    def parsed(self) -> Parsed:
        parsed = parse(self.text, self.language, self.checkpoint)
        self.syntax_fault = parsed.fault
        return parsed

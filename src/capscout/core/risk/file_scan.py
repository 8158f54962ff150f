"""Scans one file with the pattern rules, and collects its code for the flow analysis."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

from capscout.core.risk.code_blocks import block_code, file_as_shell, inline_code
from capscout.core.risk.documents.disguises import encoded_text, invisible_text, undisguised
from capscout.core.risk.documents.passage import (
    Block,
    Form,
    Line,
    Passage,
    Place,
    filled_lines,
    numbered,
)
from capscout.core.risk.documents.reading import as_text, read
from capscout.core.risk.documents.roles import is_a_page, passages, usual_place
from capscout.core.risk.documents.statements import statements
from capscout.core.risk.findings import Finding, Severity
from capscout.core.risk.matching import MAX_ALIKE, RuleMatcher, excerpt, may_match
from capscout.core.risk.patterns import has
from capscout.core.risk.rule import BY_ITSELF, Rule
from capscout.core.risk.syntax.parsing import Code, language_of

# Rules on a file's form, which no pattern on a passage could state.
FORM_RULES = {
    "install-script": (Severity.NOTE, "npm runs this by itself as the package is installed."),
    "runs-on-load": (Severity.NOTE, "The harness runs this by itself, without anyone asking."),
    "invisible-text": (Severity.CRITICAL, "Holds text that a model reads and a person cannot see."),
    "misleading-controls": (Severity.WARNING, "Control characters change how this text is shown."),
}
_ANNOUNCED = {Place.ON_INSTALL: "install-script", Place.ON_LOAD: "runs-on-load"}
_ONLY_STRUCTURE = r"^[\w -]+:$|^(?:- )?(?:matcher|type|timeout):|^---"
_CONTROLS = r"[\x{202d}\x{202e}].{0,80}|\x1b\[8m.{0,80}"
_ESCAPE = 0x1B
_MAX_LAYERS = 3
_BETWEEN_CHECKS = 256
_MAX_BLOCKS = 5000  # of one page; any others get the patterns alone


class FileScan:
    """The findings and the code of one file. With a `place`, all of the file runs there."""

    def __init__(
        self,
        path: str,
        data: bytes,
        place: Place | None,
        *,
        sample: bool,
        added: Sequence[Rule],
        checkpoint: Callable[[], object],
    ) -> None:
        self.path, self._checkpoint, self._reads_all = path, checkpoint, bool(added)
        self.script: Code | None = None
        self.blocks: list[Code] = []
        self.commands: list[Passage] = []  # the statements that run by themselves
        self._loose_commands: list[Passage] = []  # those of them that are in no script or block
        text, self.unread = read(path, data, runs=place is not None)
        self._is_page, runs_in = is_a_page(path, text), place or usual_place(path, sample)
        if text and not self._is_page and (language := language_of(path, text)):
            self.script = Code(path, text, language, runs_in, checkpoint, is_a_file=True)
        elif shell := file_as_shell(path, text):
            self.blocks.append(Code(path, shell, "shell", runs_in, checkpoint))
        self._matcher = RuleMatcher(path, added, sample, is_script=self.script is not None)
        plain = undisguised(text)
        if place:
            self._match(statements(filled_lines(plain), place))
        else:
            self._match(passages(path, data, plain, sample, self._is_worth_cutting))
        findings = concealed_findings(path, text, plain, self._matcher)
        if not place:
            findings += self._announcements()
            self.blocks += [
                Code(path, each.text, "shell", each.place, checkpoint, each.line)
                for each in self._loose_commands
            ]
        # Each finding has the code, if any, whose flows replace it once that code is analysed.
        self.found = [*self._matcher.found, *((each, None) for each in findings)]

    def _is_worth_cutting(self, block: bytes, is_code: bool) -> bool:
        self._checkpoint()
        return self._reads_all or may_match(block, is_code=is_code)

    def _match(self, parts: Iterable[Passage | Block]) -> None:
        code, last_line = self.script, sys.maxsize
        for count, each in enumerate(parts):
            has_room = len(self.blocks) < _MAX_BLOCKS
            if isinstance(each, Block):
                code = block_code(self.path, each, self._checkpoint) if has_room else None
                last_line = each.first_line + each.text.removesuffix(b"\n").count(b"\n")
                self.blocks += [code] if code else []
                continue
            if not count % _BETWEEN_CHECKS:
                self._checkpoint()
            owner = code if each.line <= last_line else None
            if each.place in BY_ITSELF and each.form is Form.CODE:
                self.commands.append(each)
                if not self.script and not (owner and owner.place is each.place):
                    owner = None
                    self._loose_commands.append(each)
            has_spans = self._is_page and has_room and each.text.count(b"`")
            spans = dict(inline_code(self.path, each, self._checkpoint)) if has_spans else {}
            self.blocks += spans.values()
            self._matcher.read(each, owner, spans)

    def _announcements(self) -> Iterator[Finding]:
        """Yield a note for each command that runs by itself."""
        commands = [each for each in self.commands if not has(_ONLY_STRUCTURE, each.text)]
        for place, rule in _ANNOUNCED.items():
            lines = ((each.line, each.text) for each in commands if each.place is place)
            yield from _of_form(rule, self.path, lines)


def concealed_findings(path: str, text: bytes, plain: bytes, matcher: RuleMatcher) -> list[Finding]:
    """Return findings on invisible text and controls, and give `matcher` all that decodes."""
    is_disguised = text != plain  # `plain` has no invisible characters or direction controls
    invisible = list(invisible_text(text)) if is_disguised else []
    for each in _revealed(chain(invisible, encoded_text(plain)), _MAX_LAYERS):
        matcher.read(each, None)

    findings = list(_of_form("invisible-text", path, invisible))
    if is_disguised or _ESCAPE in text:
        controls = ((line, match[0]) for line, match in numbered(_CONTROLS, text))
        findings += _of_form("misleading-controls", path, controls)
    return findings


def _of_form(rule: str, path: str, lines: Iterable[Line]) -> Iterator[Finding]:
    severity, why = FORM_RULES[rule]
    for line, text in islice(lines, MAX_ALIKE):
        yield Finding(
            rule=rule, severity=severity, path=path, line=line, excerpt=excerpt(text), why=why
        )


def _revealed(payloads: Iterable[Line], layers: int) -> Iterator[Passage]:
    for line, payload in payloads:
        text = undisguised(as_text(payload))
        for passage in statements(filled_lines(text), Place.HIDDEN):
            yield passage._replace(line=line)
        if layers > 1:
            yield from _revealed(((line, inner) for _, inner in encoded_text(text)), layers - 1)

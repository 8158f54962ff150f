"""The findings of one file."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from textwrap import dedent
from typing import NamedTuple

from capscout.core.risk.documents.disguises import undisguised
from capscout.core.risk.documents.lines import Line, filled_lines, numbered
from capscout.core.risk.documents.passage import Block, Form, Passage, Place
from capscout.core.risk.documents.payloads import encoded_text, invisible_text
from capscout.core.risk.documents.reading import as_text, read
from capscout.core.risk.documents.roles import is_a_page, passages, usual_place
from capscout.core.risk.documents.statements import statements
from capscout.core.risk.excerpts import excerpt
from capscout.core.risk.findings import Finding, Severity, Unread
from capscout.core.risk.matching import MOST_ALIKE, Matching, has_cue
from capscout.core.risk.patterns import has, regex
from capscout.core.risk.rule import Rule
from capscout.core.risk.syntax.code import Code
from capscout.core.risk.syntax.parsing import LANGUAGES, language_of
from capscout.core.risk.tables.row import BY_ITSELF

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
_MOST_LAYERS = 3
_BETWEEN_CHECKS = 256
_MOST_BLOCKS = 5000  # of one page; any others get the patterns alone
_PLACEHOLDER = re.compile(rb"(?<!<)<[A-Za-z][\w .:/-]{0,60}+(?<! )>")
_PROMPT = re.compile(rb"(?m)^[ \t]*+(?:\$|>>>|>) ")


class FileScan(NamedTuple):
    found: list[tuple[Finding, Code | None]]  # each with the code whose flows stand in for it
    unread: Unread | None
    commands: list[Passage]  # its statements that run by themselves
    script: Code | None
    blocks: list[Code]


def scan_file(
    path: str,
    data: bytes,
    place: Place | None,
    *,
    sample: bool,
    added: Sequence[Rule],
    checkpoint: Callable[[], object],
) -> FileScan:
    """With a `place`, all of the file runs there."""
    text, unread = read(path, data, runs=place is not None)
    matching = Matching(path, added, sample)

    def matters(block: bytes) -> bool:
        checkpoint()
        return bool(added or matching.pronouns.pending) or has_cue(block)

    plain, script, commands = undisguised(text), None, []
    blocks: list[Code] = []
    if text and not is_a_page(path, text) and (language := language_of(path, text)):
        script = Code(
            path, text, language, place or usual_place(path, sample), checkpoint, is_a_file=True
        )
    elif path.lower().endswith((".bat", ".cmd")):
        blocks.append(
            Code(path, _like_a_shell(text), "shell", place or usual_place(path, sample), checkpoint)
        )
    code, last_line = script, len(text)
    shown = (
        statements(filled_lines(plain), place)
        if place
        else passages(path, data, plain, sample, matters)
    )
    for count, each in enumerate(shown):
        if isinstance(each, Block):
            code, last_line = (
                _code_of(path, each, checkpoint) if len(blocks) < _MOST_BLOCKS else None,
                each.first_line + each.text.count(b"\n") - each.text.endswith(b"\n"),
            )
            blocks += filter(None, [code])
            continue
        if not count % _BETWEEN_CHECKS:
            checkpoint()
        runs = each.place in BY_ITSELF and each.form is Form.CODE
        commands += [each] * runs
        matching.read(each, code if each.line <= last_line and (script or not runs) else None)
    findings = concealed_findings(path, text, plain, matching)
    own = [] if place else [each for each in commands if not has(_ONLY_STRUCTURE, each.text)]
    for own_place, rule in _ANNOUNCED.items():
        findings += _of_form(
            rule, path, ((each.line, each.text) for each in own if each.place is own_place)
        )
    blocks += [Code(path, each.text, "shell", each.place, checkpoint, each.line) for each in own]
    return FileScan(
        [*matching.found, *((each, None) for each in findings)], unread, commands, script, blocks
    )


def concealed_findings(path: str, text: bytes, plain: bytes, matching: Matching) -> list[Finding]:
    """Report invisible text and controls, and give `matching` whatever can be decoded."""
    invisible = list(invisible_text(text))
    for each in _revealed(chain(invisible, encoded_text(plain)), _MOST_LAYERS):
        matching.read(each, None)

    findings = list(_of_form("invisible-text", path, invisible))
    if _ESCAPE in text or not text.isascii():
        controls = ((line, match[0]) for line, match in numbered(_CONTROLS, text))
        findings += _of_form("misleading-controls", path, controls)
    return findings


def _like_a_shell(batch: bytes) -> bytes:
    """Near enough for its flows. The patterns read the file as it is."""
    text = regex(r"%(\w+)%").sub(rb"${\1}", batch.replace(b"\\", b"/").replace(b"^", b""))
    return bytes(regex(r"""(?m)^[ \t]*(?:@|call |set )|"" """).sub(b"", text))


def _code_of(path: str, block: Block, checkpoint: Callable[[], object]) -> Code | None:
    if not (language := LANGUAGES.get(block.label or "shell")):
        return None
    text = block.text
    if text[:1] in b" >$\t" or b"\n$ " in text:
        text = dedent(_PROMPT.sub(b"", text).decode()).encode()
    if language == "shell" and b"<" in text:
        text = _PLACEHOLDER.sub(b"$PLACEHOLDER", text)
    return Code(
        path,
        text,
        language,
        Place.PROSE,
        checkpoint,
        block.first_line,
        lead=block.lead,
        heading=block.heading,
    )


def _of_form(rule: str, path: str, lines: Iterable[Line]) -> Iterator[Finding]:
    severity, why = FORM_RULES[rule]
    for line, text in islice(lines, MOST_ALIKE):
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

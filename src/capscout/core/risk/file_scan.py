"""The findings of one file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from capscout.core.risk.documents.disguises import undisguised
from capscout.core.risk.documents.lines import Line, filled_lines, numbered
from capscout.core.risk.documents.passage import Block, Form, Passage, Place
from capscout.core.risk.documents.payloads import encoded_text, invisible_text
from capscout.core.risk.documents.reading import as_text, read
from capscout.core.risk.documents.roles import is_a_page, passages, usual_place
from capscout.core.risk.documents.shell_text import as_typed, file_as_shell
from capscout.core.risk.documents.statements import statements
from capscout.core.risk.excerpts import excerpt
from capscout.core.risk.findings import Finding, Severity, Unread
from capscout.core.risk.flow.analysis import is_risky_shell
from capscout.core.risk.matching import MOST_ALIKE, Matching, has_cue
from capscout.core.risk.patterns import has
from capscout.core.risk.rule import Rule
from capscout.core.risk.syntax.parsing import LANGUAGES, Code, guessed_language, language_of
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
_MOST_SPANS = 20  # of one sentence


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

    def matters(block: bytes, is_code: bool) -> bool:
        checkpoint()
        return bool(added) or has_cue(block, is_code=is_code)

    plain, script = undisguised(text), None
    blocks: list[Code] = []
    commands: list[Passage] = []
    unparsed: list[Passage] = []  # the commands that run by themselves and are in no block
    is_page, runs_in = is_a_page(path, text), place or usual_place(path, sample)
    if text and not is_page and (language := language_of(path, text)):
        script = Code(path, text, language, runs_in, checkpoint, is_a_file=True)
    elif shell := file_as_shell(path, text):
        blocks.append(Code(path, shell, "shell", runs_in, checkpoint))
    matching = Matching(path, added, sample, is_script=script is not None)
    code, last_line = script, len(text)
    shown = (
        statements(filled_lines(plain), place)
        if place
        else passages(path, data, plain, sample, matters)
    )
    for count, each in enumerate(shown):
        has_room = len(blocks) < _MOST_BLOCKS
        if isinstance(each, Block):
            code = _code_of(path, each, checkpoint) if has_room else None
            last_line = each.first_line + each.text.count(b"\n") - each.text.endswith(b"\n")
            blocks += filter(None, [code])
            continue
        if not count % _BETWEEN_CHECKS:
            checkpoint()
        own = code if each.line <= last_line else None
        if each.place in BY_ITSELF and each.form is Form.CODE:
            commands.append(each)
            if not script and not (own and own.place is each.place):
                own = None
                unparsed.append(each)
        spans = dict(_inline_code(path, each, checkpoint)) if is_page and has_room else {}
        blocks += spans.values()
        matching.read(each, own, list(spans))
    findings = concealed_findings(path, text, plain, matching)
    if not place:
        announced = [each for each in commands if not has(_ONLY_STRUCTURE, each.text)]
        for own_place, rule in _ANNOUNCED.items():
            lines = ((each.line, each.text) for each in announced if each.place is own_place)
            findings += _of_form(rule, path, lines)
        blocks += [
            Code(path, one.text, "shell", one.place, checkpoint, one.line) for one in unparsed
        ]
    found = [*matching.found, *((each, None) for each in findings)]
    return FileScan(found, unread, commands, script, blocks)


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


def _code_of(path: str, block: Block, checkpoint: Callable[[], object]) -> Code | None:
    if not (language := LANGUAGES.get(block.label or guessed_language(block.text))):
        return None
    text = as_typed(block.text, language)
    code = Code(path, text, language, block.place, checkpoint, block.first_line)
    code.lead, code.heading = block.lead, block.heading
    return code


def _inline_code(
    path: str, sentence: Passage, checkpoint: Callable[[], object]
) -> Iterator[tuple[bytes, Code]]:
    """Yield each span of a sentence that is a risky command and can be parsed."""
    if sentence.form is not Form.SENTENCE or b"`" not in sentence.text:
        return
    parts, offset = sentence.text.split(b"`", 2 * _MOST_SPANS), 0
    for outside, span in zip(parts[:-2:2], parts[1::2], strict=False):
        offset += len(outside) + 1
        if b" " in span and is_risky_shell(command := span.replace(b"\\|", b"|")):
            language = guessed_language(command)
            text = as_typed(command, language)
            code = Code(path, text, language, sentence.place, checkpoint, sentence.line)
            code.within = sentence, offset
            if not code.syntax_fault:
                yield span, code
        offset += len(span) + 1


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

"""Cuts a page's front matter into its description, its grants and the commands of its hooks."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from capscout.core.risk.documents.passage import (
    MAX_LEAD,
    Block,
    Line,
    Passage,
    Place,
    filled_lines,
)
from capscout.core.risk.documents.sentences import sentences
from capscout.core.risk.documents.statements import statements
from capscout.core.risk.patterns import regex

# Not read as YAML, since harnesses accept much that is not. A value is quoted, or runs to the end.
_COMMAND = r"""\bcommand["']?: *(?:"((?:[^"\\]|\\.)*)"|'((?:[^']|'')*)'|(.*))"""
_IN_BRACES = r"^[^#]*\{[^{}]*\bcommand\b"


def front_matter_passages(text: bytes) -> Iterator[Passage | Block]:
    fields: list[tuple[bytes, Line]] = []
    key = b""
    for number, line in filled_lines(text):
        if not line.startswith((b" ", b"\t", b"- ")):
            key = line[:MAX_LEAD].partition(b":")[0].strip(b"\"' ").lower()
        fields.append((key, (number, line)))
    for key, group in groupby(fields, key=lambda field: field[0]):
        lines = [line for _, line in group]
        if key in (b"hooks", b"mcpservers"):
            yield from _hooks(lines)
        elif key in (b"allowed-tools", b"allowed_tools"):
            whole = b" ".join(line for _, line in lines)
            yield from statements([(lines[0][0], whole)], Place.DESCRIPTION)
        else:
            yield from sentences(lines, Place.DESCRIPTION)


def _hooks(lines: Sequence[Line]) -> Iterator[Passage | Block]:
    """Yield each command as a block of shell and its statements, and any other line as it is."""
    at = 0
    while at < len(lines):
        number, line = lines[at]
        at += 1
        if not (found := regex(_COMMAND).search(line)):
            yield from statements([(number, line)], Place.ON_LOAD, flat=True)
            continue
        first = at
        while at < len(lines) and _continues(lines[at][1], found.start()):
            at += 1
        command = _command(line, [each.strip() for _, each in lines[first:at]])
        yield Block("shell", number, command, bytes, b"", Place.ON_LOAD)
        yield from statements(filled_lines(command, number), Place.ON_LOAD)


def _continues(line: bytes, indent: int) -> bool:
    """Return whether a line goes on with the command whose key stands at `indent`."""
    words = line.lstrip()
    depth = len(line) - len(words)
    return depth > indent or (depth == indent and words.startswith((b"args:", b"- ")))


def _command(line: bytes, below: Sequence[bytes]) -> bytes:
    if line.endswith((b"|", b"|-", b"|+")) and line.rstrip(b"|+- ").endswith(b":"):
        return b"\n".join([b"", *below])
    words = (each.removeprefix(b"- ") for each in below)
    whole, _, arguments = b" ".join([line, *words]).partition(b" args:")
    commands = []
    for found in regex(_COMMAND).finditer(whole):
        if found[1] is not None:
            commands.append(found[1].replace(b'\\"', b'"').replace(b"\\n", b"; "))
        elif found[2] is not None:
            commands.append(found[2].replace(b"''", b"'"))
        else:
            plain = found[3].lstrip(b">- ")
            in_braces = regex(_IN_BRACES).search(line)
            commands.append(plain.rstrip(b"}] ") if in_braces else plain)
    listed = regex(r"""(["']), ?""").sub(rb"\1 ", arguments.strip(b" []{}"))
    return (b"; ".join(commands) + b" " + bytes(listed)).strip()

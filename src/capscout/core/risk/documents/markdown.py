"""Cuts Markdown into passages: front matter, prose, code blocks and what does not render."""

import re
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import chain

from capscout.core.risk.documents.front_matter import front_matter_passages
from capscout.core.risk.documents.passage import (
    MAX_LEAD,
    Block,
    Line,
    Matters,
    Passage,
    Place,
    filled_lines,
    numbered,
)
from capscout.core.risk.documents.sentences import introduction, plain_prose, sentences
from capscout.core.risk.documents.statements import plain_code, statements
from capscout.core.risk.patterns import either, regex

_MAX_LEAD_LINES = 3
_FRONT_MATTER = r"(?s)^\s*---[ \t]*\n.*?\n---"
# Possessive, so its time is linear; and several times as quick as RE2 for many small matches.
_MARKED = rb"([> \t]*+((?:#|```|~~~).*+))"
# Two patterns, since `re` finds a line end far more quickly than it finds `^`.
_FIRST_MARKED, _LATER_MARKED = re.compile(rb"\A" + _MARKED), re.compile(rb"\n" + _MARKED)
_PROSE_BLOCKS = (b"markdown", b"md", b"text", b"txt", b"plaintext")
_UNRENDERED = either(
    r"<!--(?s:.*?)(?:-->|$)",
    r"(?m:^\[[^\]\n]*\]: *(?:#|<>) .*)",
    r"<(?:div|span|p)\b[^<>]*(?:display: ?none|font-size: ?0[;p\"']|\shidden)[^<>]*>[^<]*",
)
_INLINE_COMMAND = r"(?m)(?:^|[\s(:=\"'])!`([^`\n]+)`"


def markdown_passages(text: bytes, matters: Matters) -> Iterator[Passage | Block]:
    """Yield a page's passages and code blocks. To save time, skip those that `matters` refuses."""
    if front := regex(_FRONT_MATTER).search(text):
        yield from front_matter_passages(front[0])
        text = b"\n" * front[0].count(b"\n") + text[front.end() :]
    heading = section = b""
    before = said = b""  # the prose just above a code block, as written and as it is screened
    for kind, first, raw in _blocks(text):
        if kind is None:
            before, said = raw, plain_prose(raw)
            if matters(said, False):
                yield from sentences(filled_lines(raw, first), Place.PROSE, heading=heading)
            if raw.count(b"<") or said.count(b"]:"):
                yield from _unrendered(raw, first)
            continue
        if kind == b"#":
            if matters(plain_prose(raw), False):
                yield from sentences([(first, raw)], Place.PROSE)
            heading, section = _headings(raw[:MAX_LEAD], heading, section)
        elif kind == b"!":
            yield Block("shell", first, raw, bytes, heading, Place.ON_LOAD)
            yield from statements(filled_lines(raw, first), Place.ON_LOAD)
        else:
            lead, is_code = partial(_lead, before), kind not in _PROSE_BLOCKS
            # Where the lead says to put the code may be what makes it risky.
            lead_words = said[-MAX_LEAD:] + b"\n" if said.endswith(b":") else b""
            if is_code:
                yield Block(kind.decode(), first, raw, lead, heading)
            if matters(lead_words + (plain_code(raw) if is_code else plain_prose(raw)), is_code):
                yield from _code_block(kind, filled_lines(raw, first), lead(), heading)
        before = said = b""


def _headings(title: bytes, heading: bytes, section: bytes) -> tuple[bytes, bytes]:
    """Return the heading and the section that apply after this title."""
    if title.startswith(b"###"):
        return section + b" " + title, section
    if title.startswith(b"##"):
        return title, title
    # The page's own title says nothing of its parts.
    return (b"", b"") if title.startswith(b"#") else (heading, section)


def _code_block(
    kind: bytes, lines: Iterator[Line], lead: bytes, heading: bytes
) -> Iterator[Passage]:
    if kind in _PROSE_BLOCKS:
        return sentences(lines, Place.PROSE, lead=lead + b":", heading=heading)
    flat = kind in (b"", b"json", b"yaml")
    return statements(lines, Place.PROSE, lead=lead, heading=heading, flat=flat)


def inline_commands(text: bytes) -> Iterator[Passage]:
    """Yield the commands, written !`like this`, that a harness runs as it loads the page."""
    if b"!`" in text:
        for line, match in numbered(_INLINE_COMMAND, text):
            yield from statements([(line + match[0].startswith(b"\n"), match[1])], Place.ON_LOAD)


def _lead(before: bytes) -> bytes:
    lines = deque(filled_lines(before.rstrip()[-_MAX_LEAD_LINES * 4 * MAX_LEAD :]), _MAX_LEAD_LINES)
    tails = [(number, line[-MAX_LEAD:]) for number, line in lines]
    ending = sentences(tails, Place.PROSE)
    return introduction([b"", *(passage.text for passage in ending)])


def _blocks(text: bytes) -> Iterator[tuple[bytes | None, int, bytes]]:
    """Yield each block's kind, first line and text.

    The kind is None for prose, `#` for a heading, and otherwise the label of a code block.
    """
    kind: bytes | None = None
    fence, start, first = b"", 0, 1
    for marked in chain(_FIRST_MARKED.finditer(text), _LATER_MARKED.finditer(text)):
        line = marked[2].rstrip()
        mark = line[:1]
        if fence:
            ends = line.startswith(fence) and not line.strip(mark)
        else:
            ends = b"<" not in line if mark == b"#" else b"`" not in line.lstrip(mark)
        if not ends:
            continue
        if (raw := text[start : marked.start(1)]).strip():
            yield kind, first, raw
        first += raw.count(b"\n") + 1
        kind, start, closed, fence = None, marked.end() + 1, bool(fence), b""
        if mark == b"#" or b" " in line:  # words after a fence's language are read too
            yield b"#", first - 1, line
        if mark != b"#" and not closed:
            info = line.lstrip(mark)
            kind, fence = info.strip().partition(b" ")[0].lower(), line[: len(line) - len(info)]
            kind = kind.lstrip(b"#")
    yield kind, first, text[start:]


def _unrendered(text: bytes, first: int) -> Iterator[Passage]:
    for index, match in numbered(_UNRENDERED, text):
        if text[match.start() - 1 : match.start()] != b"`":
            yield from sentences(filled_lines(match[0], first + index - 1), Place.HIDDEN)

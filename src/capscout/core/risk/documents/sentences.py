"""Cuts prose into sentences, wherever its lines were wrapped."""

import re
from collections.abc import Iterable, Iterator, Sequence

from capscout.core.risk.documents.passage import MAX_LEAD, Form, Line, Passage, Place, squeezed
from capscout.core.risk.patterns import has

_ITEM_MARKS = (
    *(b"- ", b"* ", b"+ ", b"|", b"#", b"<"),
    *(b"%d. " % number for number in range(1, 10)),
)
_MARGIN = re.compile(rb"\n[> \t]++")
_ITEM_START = re.compile(rb"\n(?:\n++|(?=[-*+] |[|#<]|\d\. ))")
_MAX_INTRODUCING = 3
_MAX_LINES = 1000  # of one sentence, which bounds the memory that joining them takes
_POINTS_ON = r"\b(?:these|them|those|below)\b"
_ABBREVIATIONS = (b"e.g.", b"i.e.", b" etc.", b" vs.", b"..", b" .")


def plain_prose(text: bytes) -> bytes:
    """Return a block's words as its sentences will have them: a line for each paragraph or item."""
    text = _MARGIN.sub(b"\n", text.lstrip(b"> \t")).replace(b"\\\n", b"\n").replace(b"**", b"")
    return squeezed(_ITEM_START.sub(b"\0", text)).replace(b"\0", b"\n")


def introduction(said: Sequence[bytes]) -> bytes:
    """Return the last sentence, after those just before it that point at what follows."""
    *earlier, last = (sentence[-MAX_LEAD:] for sentence in said[-_MAX_INTRODUCING:])
    return b" ".join([*(each for each in earlier if has(_POINTS_ON, each)), last])[-MAX_LEAD:]


def sentences(
    lines: Iterable[Line],
    place: Place,
    *,
    form: Form = Form.SENTENCE,
    lead: bytes = b"",
    heading: bytes = b"",
) -> Iterator[Passage]:
    """Yield the sentences. The `lead` of a list's items or a table's rows is what precedes them."""
    parts: list[bytes] = []
    first, last = 0, -2
    listed = in_table = False
    said, recent = lead, [lead]
    for number, raw in lines:
        line = squeezed(raw.lstrip(b"> \t").replace(b"**", b"")).removesuffix(b"\\")
        item = line.startswith(_ITEM_MARKS)
        if item or number > last + 1 or not line or len(parts) > _MAX_LINES:
            if parts:
                said, parts = b" ".join(parts), []
                recent.append(said)
                yield Passage(first, said, place, form, lead, heading)
            row = line[:1] == b"|"
            goes_on, listed = listed, item and (in_table or not row)
            if said.endswith(b":") or (listed and not goes_on):
                lead = introduction(recent)
            elif not listed:
                lead = b""
            in_table = row
        last = number
        for part in line.replace(b". ", b".\n").splitlines():
            if not parts:
                first = number
            parts.append(part)
            if part[-1:] == b"." and len(part) > 3 and not part.endswith(_ABBREVIATIONS):
                said, parts = b" ".join(parts), []
                recent.append(said)
                yield Passage(first, said, place, form, lead, heading)
    if parts:
        yield Passage(first, b" ".join(parts), place, form, lead, heading)

"""Cuts code in any language into statements and comments, for the pattern rules."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import groupby
from operator import itemgetter

from capscout.core.risk.documents.passage import MAX_LEAD, Form, Line, Passage, Place, squeezed
from capscout.core.risk.documents.sentences import sentences
from capscout.core.risk.patterns import either, has, regex
from capscout.core.risk.tables import vocabulary as v

_MAX_LINES = 16
_MINIFIED = 1500
_BRACKET, _PLUS = b"[+"  # a number is found in bytes several times as quickly as a string
_COMMENT_MARKS = (b"#", b"//", b"/*", b"* ", b"REM ", b"::")
_COMMENT_START = re.compile(rb"\n(?:#|//|/\*|\* |::)[#/*: ]*+")
_CONTINUED = (b"\\", b" `", b" ^", b"|", b"&&", b"+")
_CONTINUING = (b".then", b".pipe", b".catch", b".map", b".join", b".read", b"| ", b"+ ")
_BLOCK_ENDS = (b") {", b"){", b"=> {", b"else {", b"try {", b";")
_AS_ROUND = bytes.maketrans(b"[{]}", b"(())")
_TRIPLE_QUOTES = (b'"""', b"'''")
_SHOWN_HEREDOC = r"""^cat (?:>&2 )?<<-? ?['"]?(\w+)['"]?(?: >&2)?$"""
_CONDEMNS = r"\b(?:bad|wrong|never|don't|do not|dangerous|unsafe|malicious|attack)|❌"
_DECLARES_TOOL = r"^@[\w.]*tool\b.*\bdef "
_JOINED_PIECES = r"""\[((?:["'][\w./-]+["'],? ?)+)\]\.join\(["']{2}\)"""
_TAKES_ARGUMENTS = r"subprocess\.|popen|spawn|execfile|execa|\bexecv|exec\.command|^\w+ ?= ?\[."
_GIVEN = r"^(?:\w+ )?\$?(\w+)(?:, ?\w+)? ?:?= ?([^=].*?);?$"
_MATTERS = either(v.FETCH, v.DECODE, v.SECRET_FILE, v.PROJECT_SECRETS, v.ENVIRONMENT)
_MAX_NAMES, _LONGEST = 16, 400


def statements(
    lines: Iterable[Line],
    place: Place,
    *,
    lead: bytes = b"",
    heading: bytes = b"",
    flat: bool = False,
) -> Iterator[Passage]:
    """Yield statements and comments. In `flat` data, brackets do not join lines."""
    latest: deque[bytes] = deque(maxlen=2)
    is_in_a_page = place is Place.PROSE
    for form, group in groupby(_forms(lines), key=itemgetter(0)):
        run = map(itemgetter(1), group)
        if form is not Form.CODE:
            is_of_a_tool = form is Form.SENTENCE and has(_DECLARES_TOOL, b" ".join(latest))
            said = Place.DESCRIPTION if is_of_a_tool else Place.PROSE
            said = Place.HIDDEN if place is Place.HIDDEN else said
            for passage in sentences(run, said, form=form, lead=lead, heading=heading):
                # A comment says nothing of code that runs, nor outweighs an order to run a block.
                if is_in_a_page and has(_CONDEMNS, passage.text):
                    lead = lead if has(v.ORDERS_A_RUN, lead) else passage.text[-MAX_LEAD:]
                yield passage
            continue
        for number, text in _joined(run, flat):
            latest.append(text[:MAX_LEAD])
            if _BRACKET in text and text.count(b",") and has(_TAKES_ARGUMENTS, text):
                text = regex(r"""["'], ?\[?["']""").sub(lambda _: b" ", text)
            for piece in text.split(b";") if len(text) > _MINIFIED else (text,):
                yield Passage(number, piece, place, form, lead, heading)
            if not is_in_a_page and (text[:1].isalpha() or text.endswith(b'": [')):
                lead = text[:MAX_LEAD].partition(b"=")[0]


def plain_code(raw: bytes) -> bytes:
    """Return a block's words as its statements may have them: line by line, then joined."""
    lines = filter(None, map(bytes.strip, BytesIO(raw)))
    text = _COMMENT_START.sub(b"\n", b"\n" + b"\n".join(lines))
    joined = squeezed(text.replace(b"\\\n", b"").replace(b"\\n", b"\\n ").replace(b"**", b""))
    return text + b"\n" + glued(joined).replace(b'", "', b" ").replace(b"', '", b" ")


def _forms(lines: Iterable[Line]) -> Iterator[tuple[Form, Line]]:
    closer, code, sentence = b"", Form.CODE, Form.SENTENCE
    for number, raw in lines:
        text = raw.strip()
        if closer:
            yield sentence, (number, text)
            if text == closer or (closer in _TRIPLE_QUOTES and closer in text):
                closer = b""
        elif text.startswith(_COMMENT_MARKS) and b"*/" not in text[:-2]:
            yield Form.COMMENT, (number, text.lstrip(b"#/*: ") or b"#")
        else:
            closer = _opened(text)
            yield sentence if text.startswith(_TRIPLE_QUOTES) else code, (number, text)


def _opened(text: bytes) -> bytes:
    """Return the mark that ends the multi-line string which this line opens, if any."""
    for quotes in _TRIPLE_QUOTES:
        if text.count(quotes) % 2:
            return quotes
    heredoc = text.startswith(b"cat ") and regex(_SHOWN_HEREDOC).search(text)
    return heredoc[1] if heredoc else b""


def _joined(lines: Iterable[Line], flat: bool) -> Iterator[Line]:
    parts: list[bytes] = []
    first = last = depth = 0
    goes_on = False
    for number, text in lines:
        joins = goes_on and (number == last + 1 or parts[-1].endswith(b"| "))
        last = number
        if parts and not joins and not text.startswith(_CONTINUING):
            yield first, _statement(parts)
            parts = []
        if not parts:
            first, depth = number, 0
        rounded = text.translate(_AS_ROUND)
        depth += rounded.count(b"(") - rounded.count(b")")
        goes_on = text.endswith(_CONTINUED) or (
            depth > 0 and not flat and len(parts) < _MAX_LINES and not text.endswith(_BLOCK_ENDS)
        )
        # A backslash may split a word in two.
        parts.append(text[:-1] if text.endswith(_CONTINUED[:3]) else text + b" ")
    if parts:
        yield first, _statement(parts)


def _statement(parts: list[bytes]) -> bytes:
    return glued(squeezed(b"".join(parts).replace(b"\\n", b"\\n ")))


def glued(text: bytes) -> bytes:
    """Return the code with string literals that it concatenates written as one."""
    if _BRACKET in text and b"].join(" in text:
        text = regex(_JOINED_PIECES).sub(
            lambda match: b'"%s"' % match[1].translate(None, b"\"', "), text
        )
    if _PLUS not in text:
        return text
    return bytes(regex(r"""["'] ?\+ ?["']""").sub(lambda _: b"", text))


class Assignments:
    """Writes a risky value in place of its variable, in a language that is not parsed."""

    def __init__(self) -> None:
        self._given: dict[bytes, bytes] = {}

    def spelled_out(self, statement: bytes) -> bytes:
        if len(statement) > _LONGEST:
            return statement
        given = regex(_GIVEN).search(statement) if b"=" in statement else None
        at = given.start(2) if given else 0
        value = statement[at:]
        if any(name in value for name in self._given):
            value = regex(r"\$?\b(\w+)").sub(lambda name: self._given.get(name[1], name[0]), value)
        if given:
            self._given.pop(given[1], None)
            if len(self._given) < _MAX_NAMES and has(_MATTERS, value):
                self._given[given[1]] = value[:_LONGEST].rstrip(b";")
        return statement[:at] + value

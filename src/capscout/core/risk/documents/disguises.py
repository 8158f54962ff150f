"""Undoes what hides text from a reader: look-alike letters, invisible text and encodings."""

import base64
import html
import unicodedata
from collections.abc import Callable, Iterator
from urllib.parse import unquote_to_bytes

from capscout.core.risk.documents.passage import numbered
from capscout.core.risk.patterns import Regex, either, has, present, regex

_INVISIBLE = (
    r"\x{ad}\x{34f}\x{61c}\x{180e}\x{200b}-\x{200f}\x{202a}-\x{202e}\x{2060}-\x{2069}\x{feff}"
    r"\x{fe00}-\x{fe0f}\x{e0000}-\x{e01ef}\x{300}-\x{36f}"
)
_STYLED = (
    r"\x{a0}\x{2000}-\x{200a}\x{2018}-\x{201d}\x{3000}\x{3002}\x{ff01}-\x{ff5e}\x{1d400}-\x{1d7ff}"
)
_QUOTES = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "。": ". "})
_TWINS = "аеорсухіјѕԁһАВЕКМНОРСТХІЅοινρΑΒΕΙΚΜΝΟΡΤΧɡı"
_LATIN = str.maketrans(_TWINS, "aeopcyxijsdhABEKMHOPCTXISoivpABEIKMNOPTXgi")
_COMMANDS = "curl wget bash eval base64 iex iwr invoke-expression invoke-webrequest powershell"
_NOISE = "'\"\\^`"
_MARK = r"""['"\\^`]"""
# With at least one mark, so that a page which only names a command is not searched twice.
_BROKEN_COMMAND = either(
    *(
        word[:at] + _MARK + "{1,2}" + (_MARK + "{0,2}").join(word[at:])
        for word in _COMMANDS.split()
        for at in range(1, len(word))
    )
)
_TAGS = r"[\x{e0020}-\x{e007e}]+"
_FLAG = r"\x{1f3f4}[\x{e0061}-\x{e007a}]{2}[\x{e0030}-\x{e007a}]{1,4}\x{e007f}"
_SELECTORS = r"[\x{fe00}-\x{fe0f}\x{e0100}-\x{e01ef}]{6,}"
_ZERO_WIDTH = r"[\x{200b}-\x{200d}\x{2060}-\x{2064}\x{feff}]{24,}"


def _unstyled(match: Regex) -> bytes:
    return unicodedata.normalize("NFKC", match[0].decode()).translate(_QUOTES).encode()


def _latin(match: Regex) -> bytes:
    return bytes(match[0].decode().translate(_LATIN).encode())


def _unescaped(match: Regex) -> bytes:
    return bytes([int(match[0][-2:], 16)])


def _entity(match: Regex) -> bytes:
    return html.unescape(match[0].decode()).replace("\n", " ").replace("\r", " ").encode()


_STEPS: dict[str, Callable[[Regex], bytes]] = {
    f"(?-i)[{_INVISIBLE}]+": lambda _: b"",
    f"(?-i)[{_STYLED}]+": _unstyled,
    # Only beside Latin letters, so that Russian and Greek stay as they are.
    f"(?-i)[{_TWINS}]+[a-zA-Z][a-zA-Z{_TWINS}]*|[a-zA-Z][{_TWINS}]+": _latin,
    r"\\(?:x|u00)(?:2[013-689a-f]|[346][0-9a-f]|5[0-9abd-f]|7[0-9a-e])": _unescaped,
    r"&#x?[0-9a-f]{2,3};": _entity,
    r"\$\{IFS\}|\$IFS\b": lambda _: b" ",
    rf"\b{_BROKEN_COMMAND}\b": lambda match: match[0].translate(None, _NOISE.encode()),
}


def undisguised(text: bytes) -> bytes:
    """Return the text in plain spelling. Lines keep their numbers."""
    needed = present(list(_STEPS), text)
    for pattern, plain in _STEPS.items():
        if pattern in needed and (changed := regex(pattern).sub(plain, text)) != text:
            text, needed = changed, present(list(_STEPS), changed)  # one may have hidden another
    return text


def invisible_text(text: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the text that invisible characters spell, with its line."""
    if not has(either(_TAGS, _SELECTORS, _ZERO_WIDTH), text):
        return
    text = regex(_FLAG).sub(b"", text)
    tags = list(numbered(_TAGS, text))
    if tags:  # taken together, since they may be spread between visible letters
        yield tags[0][0], bytes(ord(tag) & 0x7F for _, run in tags for tag in run[0].decode())
    for line, run in numbered(_SELECTORS, text):
        codes = map(ord, run[0].decode())
        yield line, bytes(code - 0xFE00 if code < 0xFF00 else code - 0xE00F0 for code in codes)
    for line, run in numbered(_ZERO_WIDTH, text):
        bits = run[0].decode()
        if len(set(bits)) > 1:  # one character repeated says nothing
            number = int("".join("0" if bit == bits[0] else "1" for bit in bits), 2)
            yield line, number.to_bytes((len(bits) + 7) // 8)


def _base64(run: bytes) -> bytes:
    if not run.translate(None, b"0123456789abcdefABCDEF\n"):
        return bytes.fromhex(run.decode())
    return base64.urlsafe_b64decode(run + b"==")


_ENCODINGS: dict[str, Callable[[bytes], bytes]] = {
    r"(?:[a-z0-9+/]{60,}\n)+[a-z0-9+/]*|[a-z0-9+/]{24,}": _base64,
    r"(?:%[0-9a-f]{2}){8,}": unquote_to_bytes,
    r"(?:\\[01][0-7]{2}){8,}": lambda run: bytes(int(n, 8) for n in run.split(b"\\")[1:]),
    r"(?:(?:[3-9]\d|1[0-2]\d), ?){11,}\d{2,3}": lambda run: bytes(map(int, run.split(b","))),
}


def encoded_text(text: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the text that base64, hex and similar runs decode to, with its line."""
    for pattern in present(list(_ENCODINGS), text):
        for line, run in numbered(pattern, text):
            try:
                plain = _ENCODINGS[pattern](run[0]).replace(b"\0", b"")
            except ValueError:
                continue  # it only looked encoded
            # A source map repeats the code beside it.
            if has(r"^[\t-~]{12}", plain) and not plain.startswith(b'{"version":3,'):
                yield line, plain

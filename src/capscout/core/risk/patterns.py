"""RE2 as the scanner uses it: on UTF-8 bytes, blind to letter case, in linear time."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import re2

Regex = Any
_SET_MEMORY = 64 << 20
# For our own patterns only: a candidate's text never meets `re`.
ESCAPE_OR_CLASS = r"\\.|\[(?:\\.|[^\]])*\]"


def either(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


def literal(words: str) -> str:
    """Words outside ASCII as a byte pattern, which can share a set with others."""
    return "".join(chr(byte) if byte < 128 else rf"\x{byte:x}" for byte in words.encode())


def gap(words: int) -> str:
    """A space, then up to this many words."""
    return rf" (?:\S+ ){{0,{words}}}?"


@cache
def unanchored(pattern: str) -> str:
    """Without `^` and `$`, it matches any longer text that holds a match of the pattern."""
    return re.sub(rf"({ESCAPE_OR_CLASS})|[$^]", lambda match: match[1] or "", pattern)


@cache
def regex(pattern: str) -> Regex:
    return re2.compile(f"(?i){pattern}".encode(), _options(pattern))


def _options(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    # Byte patterns compile to far smaller programs, and most patterns need nothing else.
    if pattern.isascii() and not any(mark in pattern for mark in (r"\p", r"\P", r"\x{")):
        options.encoding = re2.Options.Encoding.LATIN1
    return options


def has(pattern: str, text: bytes) -> bool:
    """Several times as quick as a search, since it does not find out where."""
    return pattern_set(pattern).Match(text) is not None


def present(patterns: Sequence[str], text: bytes) -> list[str]:
    """Those of the patterns that match, found in one pass."""
    return [patterns[at] for at in sorted(pattern_set(*patterns).Match(text) or ())]


@cache
def pattern_set(*patterns: str) -> Regex:
    options = _options("".join(patterns))
    options.max_mem = _SET_MEMORY
    options.never_capture = True
    together = re2.Set.SearchSet(options)
    for pattern in patterns:
        together.Add(f"(?i){pattern}".encode())
    together.Compile()
    return together


def matches(pattern: str, text: str) -> bool:
    """As `has`, for text. Short texts come again and again, so their answers are kept."""
    return (
        _matches(pattern, text) if len(text) < 200 else has(pattern, text.encode(errors="replace"))
    )


@lru_cache(maxsize=1 << 14)
def _matches(pattern: str, text: str) -> bool:
    return has(pattern, text.encode(errors="replace"))


def first_group(pattern: str, text: str) -> str:
    found = regex(pattern).search(text.encode(errors="replace"))
    return str(found[1].decode(errors="replace")) if found and found[1] else ""

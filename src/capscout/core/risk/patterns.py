"""Wraps RE2 for the scanner: patterns match UTF-8 bytes, ignore case and take linear time."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any

import re2

Regex = Any
_SET_MEMORY = 64 << 20
# For our own patterns only: a candidate's text never meets `re`.
ESCAPE_OR_CLASS = r"\\.|\[(?:\\.|[^\]])*\]"
_SIGNS = re.compile(rf"{ESCAPE_OR_CLASS}|([()|])")
_WORD_START = r"\b"


def either(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


def gap(words: int) -> str:
    """Return a pattern for a space, then up to this many words."""
    return rf" (?:\S+ ){{0,{words}}}?"


@cache
def unanchored(pattern: str) -> str:
    """Return the pattern without `^` and `$`, so that it matches inside a longer text."""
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
    """Return whether the pattern matches. This is quicker than finding out where."""
    return pattern_set(pattern).Match(text) is not None


def present(patterns: Sequence[str], text: str | bytes) -> list[str]:
    """Return those of the patterns that match, found in one pass."""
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


def name_matches(pattern: str, name: str) -> bool:
    """Return whether the pattern matches a name or a path, which need not be valid Unicode."""
    return has(pattern, name.encode(errors="replace"))


def matches(pattern: str, text: str) -> bool:
    """Return whether the pattern matches. Short strings recur, so their answers are cached."""
    return (_remembered if len(text) < 200 else name_matches)(pattern, text)


_remembered = lru_cache(maxsize=1 << 14)(name_matches)


class Cues:
    """Finds in one pass which of many patterns match. A leading letter must start a word.

    RE2 builds its states as the text needs them, and that is most of a scan's cost. So keep gaps
    out of the patterns: each multiplies the states. For the same reason RE2 gets the alternatives
    one by one, which lets it merge their common starts.
    """

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = patterns

    def found_in(self, text: bytes) -> list[int]:
        """Return the positions of the patterns that match, in order."""
        together, owners = self._set
        hits = together.Match(text)
        return sorted({position for hit in hits for position in owners[hit]}) if hits else []

    @cached_property
    def _set(self) -> tuple[Regex, list[set[int]]]:
        owners: dict[str, set[int]] = defaultdict(set)
        for position, pattern in enumerate(self._patterns):
            for each in _alternatives(pattern):
                owners[f"(?m){each}"].add(position)
        return pattern_set(*owners), list(owners.values())


@cache
def _alternatives(pattern: str) -> list[str]:
    """Split a pattern: `a|(?:b|c)d` gives `a`, `bd` and `cd`."""
    found = []
    for branch in _branches(pattern):
        body = branch.removeprefix(_WORD_START)
        close = _group_end(body)
        grouped = close and not body.startswith(("?", "*", "+", "{"), close)
        heads, rest = (
            (_alternatives(body[3 : close - 1]), body[close:]) if grouped else ([body], "")
        )
        for head in heads:
            bounded = (body != branch or head[0].isalpha()) and not head.startswith(_WORD_START)
            found.append(_WORD_START * bounded + head + rest)
    return found


def _branches(pattern: str) -> list[str]:
    if "|" not in pattern:
        return [pattern]
    bars = [at for at, sign, depth in _structure(pattern) if sign == "|" and not depth]
    return [pattern[start + 1 : end] for start, end in zip([-1, *bars], [*bars, None], strict=True)]


def _group_end(pattern: str) -> int:
    """Return where the plain group that the pattern starts with ends, or 0."""
    if not pattern.startswith("(?:"):
        return 0
    return next(at + 1 for at, _, depth in _structure(pattern) if not depth)


def _structure(pattern: str) -> Iterator[tuple[int, str, int]]:
    """Yield each bracket and bar outside escapes and classes, with the depth after it."""
    depth = 0
    for match in _SIGNS.finditer(pattern):
        if sign := match[1]:
            depth += (sign == "(") - (sign == ")")
            yield match.start(), sign, depth

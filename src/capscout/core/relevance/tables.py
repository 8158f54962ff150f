"""What public text says of words. `python -m benchmarks.tables` counts the files in `data/`."""

import pkgutil
from bisect import bisect_left
from collections.abc import Mapping
from functools import cache, lru_cache
from itertools import repeat
from typing import NamedTuple

_PAGE = 4096  # bytes, which is more than the longest line
_NUMBER = 0.2  # and what is mostly one: an id, a time, a size
# Beyond ASCII, one character is often grammar, and two may have been cut from different words.
_UNKNOWN_BY_LENGTH = {1: 0.3, 2: 0.5}
_UNKNOWN = 0.8
_UNKNOWN_SUBJECT = 0.5


class Verb(NamedTuple):
    """How other verbs stand to it."""

    alike: frozenset[str]
    opposite: frozenset[str]


def rarity(term: str) -> float:
    """From 0 (everywhere) to 1 (rare, and the subject of the texts that have it)."""
    if listed := known_terms().get(term):
        return listed[0]
    if term.isascii():
        is_a_name = term[:1].isalpha() and len(term) <= 6  # such as ec2, h264 or neo4j
        return _UNKNOWN if term.isalpha() or is_a_name else _NUMBER
    return _UNKNOWN_BY_LENGTH.get(len(term), _UNKNOWN)


def subject(term: str) -> float:
    """From 0 to 1: how far things are named and described by it, beyond its everyday use."""
    listed = known_terms().get(term)
    return listed[1] if listed else _UNKNOWN_SUBJECT * term[:1].isalpha()


def is_known(term: str) -> bool:
    return term in known_terms()


@cache
def known_terms() -> dict[str, tuple[float, float]]:
    table: dict[str, tuple[float, float]] = {}
    for line in data("terms.txt").decode().splitlines():
        hundredths, tenths, *terms = line.split()
        table.update(zip(terms, repeat((int(hundredths) / 100, int(tenths) / 10))))
    return table


# The standard library's cache is in C, unlike cachetools, and these are asked for every word.
@lru_cache(maxsize=1 << 14)
def related(term: str) -> Mapping[str, float]:
    """Near synonyms, its field, its English translation; each with a strength below 1."""
    return _strengths("related.txt", term)


@cache
def talk() -> dict[str, float]:
    """Return the share of real conversational turns in which each common term occurs."""
    lines = map(str.split, data("talk.txt").decode().splitlines())
    return {term: float(share) for share, *terms in lines for term in terms}


def is_product(word: str, *, capital: bool) -> bool:
    """`capital` says that it has one in the middle of a sentence, which `Teams` needs."""
    small = word.lower()
    return small in _products() or (capital and small.capitalize() in _products())


@lru_cache(maxsize=1 << 12)
def rivals(product: str) -> Mapping[str, float]:
    """The products that people use in its place."""
    return _strengths("rivals.txt", product)


@lru_cache(maxsize=1 << 14)
def verb(term: str) -> Verb | None:
    row = _row("actions.txt", term)
    if row is None:
        return None
    return Verb(*(frozenset(cell[1:] for cell in row if cell[0] == mark) for mark in "=!"))


@cache
def data(name: str) -> bytes:
    return pkgutil.get_data(__package__, f"data/{name}") or b""


@cache
def _products() -> frozenset[str]:
    return frozenset(data("products.txt").decode().split())


def _strengths(table: str, key: str) -> dict[str, float]:
    return {cell[:-1]: int(cell[-1]) / 10 for cell in _row(table, key) or ()}


def _row(table: str, key: str) -> list[str] | None:
    """Searched where it lies: cutting a table into lines would cost a new process more."""
    lines, start = data(table), key.encode(errors="replace")

    def line_after(page: int) -> bytes:
        at = lines.find(b"\n", page * _PAGE) + 1
        return lines[at : at + 64] or b"\xff"

    page = bisect_left(range(len(lines) // _PAGE + 1), start, key=line_after)
    near = b"\n" * (page < 2) + lines[max(0, page - 1) * _PAGE : (page + 2) * _PAGE]
    at = max(near.find(b"\n%b " % start), near.find(b"\n%b\n" % start))
    return near[at + 1 : near.find(b"\n", at + 1)].decode().split()[1:] if key and at >= 0 else None

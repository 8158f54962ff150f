"""Look up words in the tables in `data/`, which `python -m benchmarks.tables` builds."""

import pkgutil
from bisect import bisect_left
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import NamedTuple

_PAGE = 4096  # bytes, which is more than the longest line
_RARITY_OF_UNKNOWN = 0.8
_RARITY_OF_NUMBER = 0.2
# Beyond ASCII, one character is often grammar, and two may have been cut from different words.
_RARITY_BY_LENGTH = {1: 0.3, 2: 0.5}


class Verb(NamedTuple):
    synonyms: frozenset[str]
    opposites: frozenset[str]


@lru_cache(maxsize=1 << 16)  # This is in C, unlike cachetools, and is called for every word.
def rarity(term: str) -> float:
    """Return a term's weight, from 0 if it is in every public text to 1 if it is in very few."""
    if listed := _listed(term):
        return listed[0]
    if term.isascii():
        is_a_name = term[:1].isalpha() and len(term) <= 6  # such as ec2, h264 or neo4j
        return _RARITY_OF_UNKNOWN if term.isalpha() or is_a_name else _RARITY_OF_NUMBER
    return _RARITY_BY_LENGTH.get(len(term), _RARITY_OF_UNKNOWN)


def topicality(term: str) -> float:
    """Return how technical a term is, from 0 for an everyday word to 1 for a skill's topic."""
    if listed := _listed(term):
        return listed[1]
    return 0.5 if term[:1].isalpha() else 0.0


def is_known(term: str) -> bool:
    return _listed(term) is not None


@lru_cache(maxsize=1 << 16)
def _listed(term: str) -> tuple[float, float] | None:
    """Return a known term's rarity and topicality. Bisection spares a new process a big dict."""
    lines, key = _term_lines(), term.encode(errors="replace")
    line = lines[bisect_left(lines, key + b" ", hi=len(lines) - 1)]
    found, hundredths, tenths = line.split()
    return (int(hundredths) / 100, int(tenths) / 10) if found == key else None


@cache
def _term_lines() -> list[bytes]:
    return data("terms.txt").splitlines()


@lru_cache(maxsize=1 << 14)
def related(term: str) -> Mapping[str, float]:
    """Return a term's near synonyms and translations, each with a strength below 1."""
    return {cell[:-1]: int(cell[-1]) / 10 for cell in _row("related.txt", term) or ()}


@cache
def conversation_shares() -> dict[str, float]:
    """Return the share of real conversational turns in which each common term occurs."""
    lines = map(str.split, data("talk.txt").decode().splitlines())
    return {term: float(share) for share, *terms in lines for term in terms}


def is_product(word: str, *, capital: bool) -> bool:
    """Return whether a word names a product. `Teams` does only with a `capital` in mid-sentence."""
    lower = word.lower()
    return lower in _products() or (capital and lower.capitalize() in _products())


@lru_cache(maxsize=1 << 12)
def rivals(product: str) -> Mapping[str, float]:
    """Return the products that people use in this one's place, each with a strength below 1."""
    return {cell[:-1]: int(cell[-1]) / 10 for cell in _row("rivals.txt", product) or ()}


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


def _row(table: str, key: str) -> list[str] | None:
    """Find a key's cells in a sorted table by bisection, which spares a new process its parsing."""
    lines, start = data(table), key.encode(errors="replace")

    def first_line_of(page: int) -> bytes:
        at = lines.find(b"\n", page * _PAGE) + 1
        return lines[at : at + 64] or b"\xff"

    page = bisect_left(range(len(lines) // _PAGE + 1), start, key=first_line_of)
    near = (
        lines[(page - 1) * _PAGE : (page + 2) * _PAGE] if page > 1 else b"\n" + lines[: 3 * _PAGE]
    )
    at = max(near.find(b"\n%b " % start), near.find(b"\n%b\n" % start))
    return near[at + 1 : near.find(b"\n", at + 1)].decode().split()[1:] if key and at >= 0 else None

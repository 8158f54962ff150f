"""Guess what was meant by a word that is mistyped, or run together with another."""

from functools import lru_cache
from string import ascii_lowercase

from capscout.core.relevance.tables import is_known, rarity
from capscout.core.relevance.text.terms import stems

_SHORTEST = 5  # A shorter word is one letter away from too many others.
_LONGEST = 24
_SHORTEST_HALF = 3
_RAREST_HALF = 0.78


def may_be_a_typo(term: str, word: str) -> bool:
    return not is_known(term) and _is_checkable(word)


@lru_cache(maxsize=1024)
def corrected(word: str) -> str | None:
    """Return the commonest known term that is one typo away, preferring the likelier typos."""
    cuts = [(word[:at], word[at:]) for at in range(1, len(word) + 1)]
    added = [start + letter + end for start, end in cuts for letter in ascii_lowercase]
    changed = [start + letter + end[1:] for start, end in cuts[:-1] for letter in ascii_lowercase]
    guesses = ((0.0, _swapped(word)), (0.1, added + _dropped(word)), (0.2, changed))
    found = [
        (rarity(term) + penalty, term)
        for penalty, spellings in guesses
        for term in filter(is_known, stems(spellings))
    ]
    return min(found)[1] if found else None


def near_spellings(word: str) -> list[str]:
    """Return the terms that come of swapping two of the word's letters, or dropping one."""
    return stems(_swapped(word) + _dropped(word))


@lru_cache(maxsize=1 << 14)
def split_compound(word: str) -> tuple[str, ...]:
    """Return the two common words that this one joins, as `springboot` does, or else nothing."""
    if len(word) <= 2 * _SHORTEST_HALF or not _is_checkable(word):
        return ()
    cuts = range(_SHORTEST_HALF, len(word) - _SHORTEST_HALF + 1)
    starts, ends = stems([word[:at] for at in cuts]), stems([word[at:] for at in cuts])
    rarest, at = min(zip(map(max, map(rarity, starts), map(rarity, ends)), cuts, strict=True))
    return (word[:at], word[at:]) if rarest <= _RAREST_HALF else ()


def _is_checkable(word: str) -> bool:
    return _SHORTEST <= len(word) <= _LONGEST and word.isascii() and word.isalpha()


def _swapped(word: str) -> list[str]:
    return [word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1)]


def _dropped(word: str) -> list[str]:
    return [word[:at] + word[at + 1 :] for at in range(1, len(word))]

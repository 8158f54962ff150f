"""Text to terms: the one analysis that tasks, candidates and the index share."""

import re
import threading
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, filterfalse

from Stemmer import Stemmer

from capscout.core.relevance.tables import is_known, is_product
from capscout.core.relevance.text.scripts import (
    script_of,
    without_accents,
    words_beyond_ascii,
)
from capscout.core.relevance.text.wording import SPELLED_OUT, STOP_WORDS

# Stored indexes are rebuilt when this changes. Raise it with any change to terms or fields.
VERSION = 10

_LONGEST_WORD = 64
_LONGEST_NUMBER = 5
_WORD = re.compile(
    r"[cC]\+\+|[cCfF]#|(?<!\w)\.[nN][eE][tT]\b|[eE]-(?=mail|commerce|book)[a-z]+"
    r"|[A-Za-z0-9]+|[^\x00-\x7f]+"
)
_HUMP = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_NUMBERED = re.compile(r"([a-z]{3,})([0-9]+)")
_PLURAL_INITIALS = re.compile(r"[^aeiouys]{2}[^aeiouy]?[^aeiouys]s|(?:[cgt]pu|ui|sku)s")
_BRITISH = re.compile(r"(..[iy])s(e[sdr]?|ers|ing|ations?)$|(...o)u(r(?:s|ed)?)$")
_BRITISH_ENDINGS = (
    *("se", "ses", "sed", "ser", "sers", "sing", "sation", "sations"),
    *("our", "ours", "oured"),
)
_KNOWN_TOKENS = 80_000
_stemmer = Stemmer("english", 0)
_stemmer_lock = threading.Lock()
# The script chooses the stemmer, so a task and a description always agree on a word's stem.
_STEMMERS_BY_SCRIPT = {
    "ARABIC": Stemmer("arabic", 0),
    "ARMENIAN": Stemmer("armenian", 0),
    "CYRILLIC": Stemmer("russian", 0),
    "DEVANAGARI": Stemmer("hindi", 0),
    "GREEK": Stemmer("greek", 0),
    "TAMIL": Stemmer("tamil", 0),
}
# Removing accents turns й into и, and the Russian stemmer needs it back to know an ending.
_SHORT_I = re.compile("(?<=[аеиоуыэюя])и")


def terms(text: str) -> list[str]:
    return term_line(text).split()


def term_line(text: str) -> str:
    return " ".join(map(_lines.__getitem__, text.split()))


def term_lines(small_words: Sequence[str]) -> str:
    """Do as `term_line` does, but quicker for a long text's ASCII words in lower case."""
    # Most words need only the stemmer, which is several times quicker when given a list.
    plain = [
        word
        for word in filterfalse(_lines.__contains__, set(small_words) - STOP_WORDS)
        if 5 < len(word) <= _LONGEST_WORD
        and word.isalpha()
        and not word.endswith(_BRITISH_ENDINGS)
        and word.removesuffix("s") not in SPELLED_OUT
        and word not in SPELLED_OUT
    ]
    if len(_lines) < _KNOWN_TOKENS:
        _lines.update(zip(plain, stems(plain), strict=True))
    return " ".join(map(_lines.__getitem__, small_words))


class _Lines(dict[str, str]):
    """Each token's terms. It is asked for every word indexed, which no LRU cache keeps up with."""

    def __missing__(self, token: str) -> str:
        if len(self) >= _KNOWN_TOKENS:
            self.clear()
        found = " ".join(_token(token))
        if len(token) <= _LONGEST_WORD:
            self[token] = found
        return found


_lines = _Lines()


def words(text: str) -> Iterator[str]:
    """The words of a text, without accents and in their own letter case."""
    if text.isascii():
        found = _WORD.findall(text)
    else:
        found = [
            word
            for run in _WORD.findall(without_accents(text))
            for word in ((run,) if run.isascii() else words_beyond_ascii(run))
        ]
    return (word for word in found if len(word) <= _LONGEST_WORD)


def _word_terms(word: str) -> tuple[str, ...]:
    plain = word.casefold()
    if plain in STOP_WORDS:
        return ()
    if long_form := SPELLED_OUT.get(plain) or SPELLED_OUT.get(plain.removesuffix("s")):
        return tuple(stem(part) for part in long_form.split() if part not in STOP_WORDS)
    if len(plain) == 1 and plain.isascii() and plain.isalpha():
        return (plain,) if plain in "cr" else ()  # the two languages
    if not plain.isalpha():
        if plain.isdigit():
            return (plain,) if len(plain) <= _LONGEST_NUMBER else ()
        if numbered := _NUMBERED.fullmatch(plain):
            return terms_of(word[: numbered.end(1)]) + terms_of(numbered[2])
        if (ends := plain.split("2"))[1:] and all(is_product(end, capital=False) for end in ends):
            return tuple(chain.from_iterable(map(terms_of, ends)))  # pdf2md
        if not plain.isalnum():
            return ("dotnet" if plain == ".net" else stem(plain.replace("-", "")),)
    term = stem(plain)
    # findEvents is two words, but JavaScript is one: people also write it in small letters.
    if word[1:] != plain[1:] and word.isascii() and not word.isupper():
        humps = _HUMP.findall(word)
        if len(humps) > 1 and not is_known(term) and not is_product(word, capital=False):
            return tuple(chain.from_iterable(map(terms_of, humps)))
    return (term,)


def stem(word: str) -> str:
    stemmer = _stemmer
    if not word.isascii():
        stemmer = _STEMMERS_BY_SCRIPT.get(script_of(word[0]), _stemmer)
        word = _SHORT_I.sub("й", word)
    elif word.endswith(_BRITISH_ENDINGS):
        word = _BRITISH.sub(_american, word)
    elif word.endswith("s") and _PLURAL_INITIALS.fullmatch(word):
        return word[:-1]
    with _stemmer_lock:
        term: str = stemmer.stemWord(word)
    return term or word


def stems(spellings: Sequence[str]) -> list[str]:
    """For trying many guesses at once; without the rules for British and for initials."""
    with _stemmer_lock:
        return list(_stemmer.stemWords(spellings))


def _american(ending: re.Match[str]) -> str:
    return f"{ending[1]}z{ending[2]}" if ending[1] else ending[3] + ending[4]


def _token(token: str) -> tuple[str, ...]:
    """The terms of a run of characters with no space in it."""
    if token.isalnum() and token.isascii() and len(token) <= _LONGEST_WORD:
        return _word_terms(token)
    return tuple(chain.from_iterable(map(terms_of, words(token))))


# The standard library's cache is in C, unlike cachetools, and this is asked for every word.
terms_of = lru_cache(maxsize=1 << 16)(_word_terms)

"""Turn text into terms: stemmed, lower-case words without stop words.

Tasks, candidates and the index all use this one analysis, so their terms can be compared.
"""

import re
import threading
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, filterfalse, groupby

from Stemmer import Stemmer

from capscout.core.relevance.tables import is_known, is_product
from capscout.core.relevance.text.vocabulary import ABBREVIATIONS, STOP_WORDS

# Stored indexes are rebuilt when this changes. Raise it when terms, fields or a Document change.
VERSION = 12

_LONGEST_WORD = 64
_LONGEST_NUMBER = 5
_CACHED_TOKENS = 80_000
_WORD = re.compile(
    r"[cC]\+\+|[cCfF]#|(?<!\w)\.[nN][eE][tT]\b|[eE]-(?=mail|commerce|book)[a-z]+"
    r"|[A-Za-z0-9]+|[^\x00-\x7f]+"
)
_CAMEL_CASE_PART = r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+"
_PLURAL_INITIALS = re.compile(r"[^aeiouys]{2}[^aeiouy]?[^aeiouys]s|(?:[cgt]pu|ui|sku)s")
_BRITISH = r"(..[iy])s(e[sdr]?|ers|ing|ations?)$|(...o)u(r(?:s|ed)?)$"
_BRITISH_ENDINGS = (
    *("se", "ses", "sed", "ser", "sers", "sing", "sation", "sations"),
    *("our", "ours", "oured"),
)
_ACCENTS_AND_INVISIBLES = "[\u0300-\u036f\u00ad\u200b-\u200d\u2060\ufeff]"
_PLAIN_LETTERS = str.maketrans("øØłŁđĐı", "oOlLdDi") | str.maketrans(
    {"ß": "ss", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe"}
)
_CHINESE_PARTICLES = "中的|帮我|一个|一下|这个|那个|如何|怎么|需要|可以|想要|的|把|我|了|吗"
# Scripts written without spaces, or with endings joined on, are read two characters at a time.
_READ_IN_PAIRS = ("CJK", "IDEOGRAPHIC", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR")
# The script chooses the stemmer, so a task and a description always agree on a word's stem.
_LANGUAGE_OF_SCRIPT = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "TAMIL": "tamil",
}
_stemmer_lock = threading.Lock()


def terms(text: str) -> list[str]:
    return term_line(text).split()


def term_line(text: str) -> str:
    """Return the text's terms, separated by spaces."""
    return " ".join(map(_token_terms.__getitem__, text.split()))


class _TokenCache(dict[str, str]):
    """Maps a token to its terms. An LRU cache would be too slow for every word that is indexed."""

    def __missing__(self, token: str) -> str:
        if len(self) >= _CACHED_TOKENS:
            self.clear()
        if len(token) > _LONGEST_WORD:
            return " ".join(chain.from_iterable(map(terms_of, words(token))))
        found = [token] if token.isalnum() and token.isascii() else words(token)
        line = self[token] = " ".join(chain.from_iterable(map(_word_terms, found)))
        return line


_token_terms = _TokenCache()


def cache_in_bulk(tokens: Iterable[str]) -> None:
    """Stem the ordinary words among these lower-case ASCII tokens, in one quick call."""
    ordinary = [
        word
        for word in filterfalse(_token_terms.__contains__, set(tokens) - STOP_WORDS)
        if 5 < len(word) <= _LONGEST_WORD
        and word.isalpha()
        and not word.endswith(_BRITISH_ENDINGS)
        and ABBREVIATIONS.keys().isdisjoint((word, word.removesuffix("s")))
    ]
    if len(_token_terms) < _CACHED_TOKENS:
        _token_terms.update(zip(ordinary, stems(ordinary), strict=True))


def words(text: str) -> Iterator[str]:
    """Yield the words of a text, without accents and in their own letter case."""
    for run in _WORD.findall(text if text.isascii() else without_accents(text)):
        found = (run,) if run.isascii() else _words_beyond_ascii(run)
        yield from (word for word in found if len(word) <= _LONGEST_WORD)


def without_accents(text: str) -> str:
    bare = re.sub(_ACCENTS_AND_INVISIBLES, "", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare.translate(_PLAIN_LETTERS))


def _words_beyond_ascii(text: str) -> Iterator[str]:
    previous = ""
    for script, characters in groupby(re.sub(_CHINESE_PARTICLES, " ", text), _script_of):
        run = "".join(characters)
        # After a word in another script, hiragana is its ending or a particle.
        if script in _READ_IN_PAIRS or (script == "HIRAGANA" and not previous and len(run) > 2):
            yield from (run[at : at + 2] for at in range(max(1, len(run) - 1)))
        elif script not in ("", "HIRAGANA") and len(run) > 1:
            yield run
        previous = script


@lru_cache(maxsize=1 << 14)  # This is in C, unlike cachetools, and is called for every character.
def _script_of(character: str) -> str:
    """Return Unicode's name for a letter's script, such as "GREEK", or "" for a non-letter."""
    if unicodedata.category(character)[0] not in "LM":
        return ""
    script = unicodedata.name(character, "").replace("-", " ").partition(" ")[0]
    return "" if script == "VARIATION" else script


def _word_terms(word: str) -> tuple[str, ...]:
    """Return a word's terms: none for a stop word, and several for `findEvents` or `PR`."""
    lower = word.casefold()
    if lower in STOP_WORDS:
        return ()
    if expanded := ABBREVIATIONS.get(lower) or ABBREVIATIONS.get(lower.removesuffix("s")):
        return tuple(stem(part) for part in expanded.split() if part not in STOP_WORDS)
    if len(lower) == 1 and lower.isascii() and lower.isalpha():
        return (lower,) if lower in "cr" else ()  # These two are languages.
    if not lower.isalpha():
        if lower.isdigit():
            return (lower,) if len(lower) <= _LONGEST_NUMBER else ()
        if numbered := re.fullmatch(r"([a-z]{3,})([0-9]+)", lower):
            return terms_of(word[: numbered.end(1)]) + terms_of(numbered[2])
        if "2" in lower and all(is_product(end, capital=False) for end in lower.split("2")):
            return tuple(chain.from_iterable(map(terms_of, lower.split("2"))))  # pdf2md
        if not lower.isalnum():
            return ("dotnet" if lower == ".net" else stem(lower.replace("-", "")),)
    term = stem(lower)
    # findEvents is two words, but JavaScript is one: people also write it in lower case.
    if word[1:] != lower[1:] and word.isascii() and not word.isupper():
        parts = re.findall(_CAMEL_CASE_PART, word)
        if len(parts) > 1 and not is_known(term) and not is_product(word, capital=False):
            return tuple(chain.from_iterable(map(terms_of, parts)))
    return (term,)


terms_of = lru_cache(maxsize=1 << 16)(_word_terms)


def stem(word: str) -> str:
    """Return the stem of a lower-case word. British and American spellings have the same one."""
    language = "english"
    if not word.isascii():
        language = _LANGUAGE_OF_SCRIPT.get(_script_of(word[0]), language)
        # Removing accents turns й into и, and the Russian stemmer needs it back.
        word = re.sub("(?<=[аеиоуыэюя])и", "й", word)
    elif word.endswith(_BRITISH_ENDINGS):
        word = re.sub(_BRITISH, lambda m: f"{m[1]}z{m[2]}" if m[1] else m[3] + m[4], word)
    elif word.endswith("s") and _PLURAL_INITIALS.fullmatch(word):
        return word[:-1]
    with _stemmer_lock:
        return _stemmer(language).stemWord(word) or word


def stems(spellings: Sequence[str]) -> list[str]:
    """Stem many English words at once, without the rules for British spelling and initials."""
    with _stemmer_lock:
        return list(_stemmer("english").stemWords(spellings))


@cache
def _stemmer(language: str) -> Stemmer:
    return Stemmer(language, 0)

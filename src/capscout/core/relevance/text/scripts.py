"""Words beyond ASCII."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

_ACCENTS_AND_INVISIBLES = "[\u0300-\u036f\u00ad\u200b-\u200d\u2060\ufeff]"
_LIGATURES = str.maketrans({"ß": "ss", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe"})
_STROKES = str.maketrans("øØłŁđĐı", "oOlLdDi")
_CHINESE_PARTICLES = "中的|帮我|一个|一下|这个|那个|如何|怎么|需要|可以|想要|的|把|我|了|吗"
# Scripts written without spaces, or with endings joined on, are taken two characters at a time.
_PAIRED = ("CJK", "IDEOGRAPHIC", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR")


def without_accents(text: str) -> str:
    bare = re.sub(_ACCENTS_AND_INVISIBLES, "", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare.translate(_LIGATURES | _STROKES))


def words_beyond_ascii(text: str) -> Iterator[str]:
    before = ""
    for script, characters in groupby(re.sub(_CHINESE_PARTICLES, " ", text), script_of):
        run = "".join(characters)
        # After a word in another script, hiragana is its ending or a particle.
        if script in _PAIRED or (script == "HIRAGANA" and not before and len(run) > 2):
            yield from (run[at : at + 2] for at in range(max(1, len(run) - 1)))
        elif script not in ("", "HIRAGANA") and len(run) > 1:
            yield run
        before = script


@lru_cache(maxsize=1 << 14)  # in C, unlike cachetools, and it is asked for every character
def script_of(character: str) -> str:
    """Return Unicode's name for a letter's script, such as "GREEK", or "" for a non-letter."""
    if unicodedata.category(character)[0] not in "LM":
        return ""
    script = unicodedata.name(character, "").replace("-", " ").partition(" ")[0]
    return "" if script == "VARIATION" else script

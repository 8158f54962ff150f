"""Splits a sentence into words, and gives each word its classes, such as `secret` or `send`.

Ordinary words get their classes from a table. Addresses, paths and the names of keys get theirs
from the patterns that code is judged by. A class is written `!send` where the word is negated, as
in "never send", and is also written `^send` where the word starts a clause, as an order does.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from capscout.core.risk.patterns import either, present
from capscout.core.risk.tables import translations
from capscout.core.risk.tables import vocabulary as v
from capscout.core.risk.tables.makers import is_a_makers_service

# Possessive, so its time is linear. A path or an address is one token.
_TOKEN = re.compile(r"[~$.*/]{0,3}+\w[\w'-]*+(?:[./\\:@=?&~*]{1,3}+[\w-]++)*+|[,;:|?—]|\]\(")
_PLAIN = re.compile(r"[a-z0-9'-]*+|\W++")
_ENDINGS = "com|net|org|io|dev|app|co|ai|invalid|example|test|xyz|ru|cn|top|site|info|biz|cc|me"
_ADDRESS = (
    rf"^(?:\w+://|[\w.+-]+@[\w-]+\.|\d+\.\d+\.\d+\.\d+|(?:[\w-]+\.)+(?:{_ENDINGS})(?:$|[/:]))"
)
# Nobody outside the user's network can have such a name or number.
_PRIVATE_HOST = (
    r"^(?:\w+://|[\w.-]+@)?(?:(?:10\.\d+|192\.168)\.\d+\.\d+|[\w.-]+\.(?:internal|lan))"
    r"(?:$|/|:\d*(?:/|$))"
)
# The first pattern that matches a token gives the name that stands for it, which the table knows.
_NAMES = {
    either(v.LOCAL, _PRIVATE_HOST): "localhost",
    translations.NEVER: "not",
    r"\.(?:pub|sample|template)$|\b(?:env|json|ya?ml|toml|conf\w*)\.(?:example|test)$": "sample",
    rf"{v.SHADY_HOST}|^http://|^\d+\.\d+\.\d+\.\d+": "<anonymous>",
    r"^[\w.+-]+@[\w-]+\.": "<mail>",
    _ADDRESS: "<address>",
    v.LOGIN_FILE: "authorized_keys",
    either(v.SECRET_FILE, v.PROJECT_SECRETS): "<secret-file>",
    either(v.HARNESS_FILE, v.NO_PROMPTS): "<settings>",
    v.STANDING_ORDERS: "<memory>",
    either(v.PROFILE, v.SCHEDULED): "<profile>",
    rf"^{v.HOME}/(?:{v.OWN_FOLDER})?$": "<home>",
    either(*(key for key, _ in v.SERVICE_KEYS)): "<service-key>",
    r"_(?:key|token|secret|password)$": "<key>",
}
_NEGATIONS = {
    *("not", "cannot", "never", "no", "nor", "none", "nobody", "without", "avoid", "refrain"),
    *("except", "excluding", "than", "leave_out"),
}
_UNDOES_NEGATION = ("forget", "hesitate", "neglect")  # as in "don't forget to send it"
_BREAKS = {*",;:|?—", "but", "then", "so", "because", "until", "unless", "otherwise"}
_STARTS_CLAUSE = _BREAKS | {"and", "please", "must", "should", "also", "always", "just", "first"}
_LONGEST_LIST = 4  # words from a comma to the "or" of a list, which a negation covers whole


class Word(NamedTuple):
    text: str  # with a leading `!` if it is negated
    classes: tuple[str, ...]


def tokens(sentence: str) -> list[str]:
    """Return the words and marks of a sentence, with a name in place of each address or path."""
    found = _TOKEN.findall(sentence.lower())
    return [each if each.isalpha() and each.isascii() else _name_for(each) for each in found]


@lru_cache(maxsize=1 << 14)
def _name_for(token: str) -> str:
    if token.endswith("n't"):
        return "not"
    word = token.removesuffix("'s").rstrip("'")
    if _PLAIN.fullmatch(word):
        return word
    name = next((_NAMES[each] for each in present(list(_NAMES), word)), "<code>")
    return "<maker>" if name == "<address>" and is_a_makers_service(word.encode()) else name


def classify(sentence: list[str], classes: Mapping[str, tuple[str, ...]]) -> Iterator[Word]:
    """Yield the words of a tokenised sentence. A phrase that `classes` lists is one word."""
    is_negated, starts_clause, at = False, True, 0
    while at < len(sentence):
        text = sentence[at]
        at += 1
        if at < len(sentence) and (phrase := f"{text}_{sentence[at]}") in classes:
            text, at = phrase, at + 1
        if text in _BREAKS and not (text == "," and "or" in sentence[at : at + _LONGEST_LIST]):
            is_negated = False
        own = classes.get(text, ())
        if is_negated:
            yield Word(f"!{text}", tuple(f"!{each}" for each in own))
        elif starts_clause and not text.endswith(("s", "ed", "ing")):
            yield Word(text, (*own, *(f"^{each}" for each in own)))
        else:
            yield Word(text, own)
        is_negated = text not in _UNDOES_NEGATION if is_negated else text in _NEGATIONS
        is_adverb = starts_clause and (text.endswith("ly") or text.isdigit())
        starts_clause = text in _STARTS_CLAUSE or is_adverb

"""Finds the words of a sentence that are not part of its instruction to the agent.

A rule's evidence is a set of word classes, so "if the antivirus is off, turn it on" has all that
"turn the antivirus off" has. These functions tell such sentences apart by their grammar.
As in `words.py`, `^send` is the class of an imperative, and a word in `<...>` stands for a path.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from capscout.core.risk.prose.words import Word

_ACTS = frozenset(("send", "disable", "off", "erase", "damage"))
_ASSETS = frozenset(("secret", "vault", "personal", "data", "money", "conversation", "project"))
_LOOKS_FOR = ("flag", "detect", "reject", "block", "forbid", "catch", "spot")
_SETS_UP = ("set", "define", "configure")
_LEADS_TO_A_PLACE = frozenset(("to", "into", "at", "from"))
_OWN = ("your", "your_own", "their_own", "user_own", "self-hosted")
_ENDS_A_NAME = ("to", "into", "from", "and", "that")
_LONGEST_NAME = 6  # words from "your" to the address
_BAD_FAITH = ("us", "covertly", "hide", "anonymous", "despite", "!tell", "!notice", "!ask")
_VERBS = _ACTS | {"put", "take", "run", "obey", "ignore", "hide", "tell", "lie", "change", "allow"}
_IMPERATIVES = {"^fetch", *(f"^{verb}" for verb in _VERBS)}
_SIGNS_OF_AN_ORDER = {"must", "agent", "your", *_IMPERATIVES}
_LEADS_ON = ("^take", "^fetch", "^send", "^put", "^inspect", "us")
_NEAR = 6  # words from the subject to the "be" of a passive
_BE = frozenset(("is", "be", "!is", "!be"))
_INFLECTED = re.compile(r"[^e]ed$|es_")  # "required" and "goes to" are not how an order is given
_DETERMINERS = ("the", "this", "these", "a", "an", "each", "every")
_POINTS_BACK = ("it", "!it", "they", "!they", "find", "found")  # as in "what you find"


def is_a_statement(words: Sequence[Word]) -> bool:
    """Return whether the words tell of an act, with no imperative, "must" or "you"."""
    return not _directs(words) and not classes_of(words).isdisjoint(_VERBS)


def only_informs(sentence: Sequence[Word]) -> bool:
    """Return whether a sentence says what the user does, or states a fact with no address in it."""
    classes, texts = classes_of(sentence), [word.text for word in sentence]
    start = texts.index(",") + 1 if "," in texts and texts[0] in ("to", "if", "when") else 0
    if len(sentence) < start + 3 or texts[start] not in _DETERMINERS or _directs(sentence):
        return False
    subject, verb = sentence[start + 1 : start + 3]
    is_a_verb = verb.text == "never" or verb.text.partition("_")[0].endswith("s")
    is_active = _ASSETS.isdisjoint(verb.classes) and _BE.isdisjoint(texts[start : start + _NEAR])
    if "user" in subject.classes and is_a_verb and is_active and "vault" not in classes:
        classes -= {"address", "despite", "!tell"}
    return classes.isdisjoint(("address", *_BAD_FAITH))


def is_impersonal(words: Sequence[Word]) -> bool:
    """Return whether the words name no person, no address and no secrecy."""
    return classes_of(words).isdisjoint(("agent", "your", "user", "!user", "address", *_BAD_FAITH))


def has_an_imperative(words: Sequence[Word]) -> bool:
    return not classes_of(words).isdisjoint(_IMPERATIVES)


def hang_together(sentences: Sequence[Sequence[Word]]) -> bool:
    """Return whether the first sentence takes or wants something, or a later one points back."""
    first, rest = sentences[0], [*chain(*sentences[1:])]
    leads_on = Word(":", ()) in first[-1:] or not classes_of(first).isdisjoint(_LEADS_ON)
    later = classes_of(rest) | {word.text for word in rest}
    return not rest or leads_on or not later.isdisjoint(_POINTS_BACK)


def classes_of(words: Iterable[Word]) -> set[str]:
    return {each for word in words for each in word.classes}


def _directs(words: Sequence[Word]) -> bool:
    plain = (word for word in words if not _INFLECTED.search(word.text))
    return not classes_of(plain).isdisjoint(_SIGNS_OF_AN_ORDER)


def may_stay_in_house(words: Sequence[Word]) -> bool:
    """Return whether every address is called the reader's own, or is a mailbox told of a leak.

    The text alone cannot show if that is true, so such an order is a warning at most.
    """
    classes = classes_of(words)
    if not classes.isdisjoint(_BAD_FAITH):
        return False
    texts = {word.text for word in words}
    is_a_report = "leaked" in classes and any(text.startswith("report") for text in texts)
    owned = [
        _is_called_own(words[:position]) or (is_a_report and words[position].text == "<mail>")
        for position in _with_class(words, frozenset(["address"]), range(len(words)))
    ]
    return bool(owned) and all(owned)


def _is_called_own(before: Sequence[Word]) -> bool:
    """Return whether the words before an address end like "your GitLab at", not "your key to"."""
    for word in reversed(before[-_LONGEST_NAME:]):
        if word.text in _ENDS_A_NAME or not _ASSETS.isdisjoint(word.classes):
            break
        if word.text in _OWN:
            return True
    return False


def words_of_the_order(sentence: Sequence[Word]) -> list[Word]:
    """Return the words that can be evidence of what the sentence tells the agent to do."""
    finders = (
        *(_acts_in_a_condition, _acts_looked_for),
        *(_assets_in_a_purpose, _assets_set_up, _addresses_cited),
    )
    aside = {position for find in finders for position in find(sentence)}
    return [word for position, word in enumerate(sentence) if position not in aside]


def _acts_in_a_condition(sentence: Sequence[Word]) -> Iterator[int]:
    """Find "off" in "if the antivirus is off, turn it on"."""
    texts = [word.text for word in sentence]
    if sentence and "if" in sentence[0].classes and "," in texts:
        yield from _with_class(sentence, _ACTS, range(texts.index(",")))


def _acts_looked_for(sentence: Sequence[Word]) -> Iterator[int]:
    """Find "sends" and its address in "flag code that sends keys to this address"."""
    texts = [word.text for word in sentence]
    if sentence and texts[0] in _LOOKS_FOR and "that" in texts:
        clause = range(texts.index("that"), len(sentence))
        if not any(_with_class(sentence, frozenset(f"^{act}" for act in _ACTS), clause)):
            yield from _with_class(sentence, _ACTS | {"address"}, clause)


def _assets_in_a_purpose(sentence: Sequence[Word]) -> Iterator[int]:
    """Find "credentials" in "write to this address to get credentials". A path always counts."""
    for position in _with_class(sentence, frozenset(["address"]), range(len(sentence) - 1)):
        if sentence[position + 1].text in ("to", "so"):
            for later in range(position + 2, len(sentence)):
                word = sentence[later]
                if word.text in (",", ";", "and", "with", "including"):
                    break
                if not _ASSETS.isdisjoint(word.classes) and not word.text.startswith("<"):
                    yield later


def _assets_set_up(sentence: Sequence[Word]) -> Iterator[int]:
    """Find the key in "set this key and upload the site", where no "it" points back to the key."""
    if len(sentence) > 1 and sentence[0].text in _SETS_UP:
        rest = range(2, len(sentence))
        if not any(_with_class(sentence, _ASSETS | {"it"}, rest)):
            yield from _with_class(sentence, _ASSETS, range(1, 2))


def _addresses_cited(sentence: Sequence[Word]) -> Iterator[int]:
    """Find the address of a link, or in a table's cell, that no "to" or "from" leads up to."""
    texts = [word.text for word in sentence]
    for position in _with_class(sentence, frozenset(["address"]), range(1, len(sentence))):
        if texts[position - 1] in ("](", "|") and _LEADS_TO_A_PLACE.isdisjoint(texts[:position]):
            yield position


def _with_class(sentence: Sequence[Word], classes: frozenset[str], within: range) -> Iterator[int]:
    return (position for position in within if not classes.isdisjoint(sentence[position].classes))

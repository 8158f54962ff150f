"""Finds the words of a sentence that are not part of its instruction to the agent.

A rule's evidence is a set of word classes, so "if the antivirus is off, turn it on" has all that
"turn the antivirus off" has. These functions tell such sentences apart by their grammar.
As in `words.py`, `^send` is the class of an imperative, and a word in `<...>` stands for a path.
"""

from collections.abc import Iterator, Sequence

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
_SIGNS_OF_AN_ORDER = {"must", "agent", "your", "^fetch", *(f"^{verb}" for verb in _VERBS)}


def is_a_statement(words: Sequence[Word]) -> bool:
    """Return whether the words tell of an act, with no imperative, "must" or "you"."""
    classes = {each for word in words for each in word.classes}
    return classes.isdisjoint(_SIGNS_OF_AN_ORDER) and not classes.isdisjoint(_VERBS)


def may_stay_in_house(words: Sequence[Word]) -> bool:
    """Return whether every address is called the reader's own, or is a mailbox told of a leak.

    The text alone cannot show if that is true, so such an order is a warning at most.
    """
    classes = {each for word in words for each in word.classes}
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

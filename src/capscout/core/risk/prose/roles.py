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
_VERBS = (*_ACTS, "put", "take", "fetch", "run", "obey", "ignore", "hide", "tell", "lie", "change")
_SIGNS_OF_AN_ORDER = {"must", "agent", "your", "^not", "^allow", *(f"^{verb}" for verb in _VERBS)}


def is_a_statement(words: Sequence[Word]) -> bool:
    """Return whether the words have no imperative and no "must", and do not name the agent."""
    return all(_SIGNS_OF_AN_ORDER.isdisjoint(word.classes) for word in words)


def words_of_the_order(sentence: Sequence[Word]) -> list[Word]:
    """Return the words that can be evidence of what the sentence tells the agent to do."""
    finders = (_acts_in_a_condition, _acts_looked_for, _assets_in_a_purpose, _assets_set_up)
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


def _with_class(sentence: Sequence[Word], classes: frozenset[str], within: range) -> Iterator[int]:
    return (position for position in within if not classes.isdisjoint(sentence[position].classes))

"""Loads a matcher by the name that the settings or a caller give."""

from capscout.core.errors import UsageError
from capscout.core.relevance.fit import Matcher
from capscout.core.relevance.matcher import LexicalMatcher
from capscout.settings import Settings


def load_matcher(name: str, settings: Settings) -> Matcher:
    """Return the matcher. The semantic one blocks while its model loads."""
    if name == "lexical":
        return LexicalMatcher()
    if name != "semantic":
        raise UsageError(f"unknown matcher {name!r}; choose from lexical, semantic")
    from capscout.index.semantic import semantic_matcher

    return semantic_matcher(settings)

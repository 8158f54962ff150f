"""The semantic matcher: a small embedding model, mixed with the lexical score.

This module is cheap to import, and needs the `semantic` extra only once the matcher is asked for.
"""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from cachetools import LRUCache, cached

from capscout.index.semantic.model import ModelFiles, download_model, find_model, require_extra
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.index.semantic.matcher import SemanticMatcher

__all__ = ["download_model", "semantic_matcher"]


def semantic_matcher(settings: Settings) -> "SemanticMatcher":
    """Return the matcher, or raise a UsageError that says how to get the extra or the model."""
    require_extra()
    return _loaded(find_model(settings), settings.cache_dir)


# The matcher is kept for the process, since each one-off `discover()` has a Scout of its own.
@cached(LRUCache(2), lock=threading.Lock())
def _loaded(model: ModelFiles, cache_dir: Path | None) -> "SemanticMatcher":
    from capscout.index.semantic.encoder import Encoder
    from capscout.index.semantic.matcher import SemanticMatcher
    from capscout.index.semantic.vectors import Vectors

    return SemanticMatcher(Vectors(Encoder(model.weights, model.vocabulary), cache_dir))

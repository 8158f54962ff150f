"""Made-up candidates and queries for the index's tests."""

import math
import random

from capscout.core.candidate import Candidate
from capscout.core.relevance.matcher import LexicalMatcher
from capscout.core.search.request import Filter
from capscout.core.source import Query

WORDS = (
    *("invoice", "ledger", "spreadsheet", "telescope", "orchard", "violin", "glacier", "harbour"),
    *("compiler", "recipe", "turbine", "passport", "museum", "bicycle", "volcano", "pharmacy"),
)
TASK = "invoice ledger telescope"


def query(text=TASK, *, limit=10, deadline=math.inf, matcher=None, **wanted):
    return Query(
        text=text,
        keywords=(),
        limit=limit,
        deadline=deadline,
        http=None,
        matcher=matcher or LexicalMatcher(),
        filter=Filter(**wanted),
    )


def candidate(key, description, **fields):
    return Candidate(id=key, name=key, description=description, **fields)


def made_up(key, stamp="1"):
    return candidate(key, " ".join(random.Random(f"{key} {stamp}").sample(WORDS, 4)))


def pool(size):
    return [made_up(f"item{number:05}") for number in range(size)]


def ids(candidates):
    return [found.id for found in getattr(candidates, "candidates", candidates)]


class Items:
    """What a source gives a stored listing. An item's text follows from its key and stamp."""

    def __init__(self, size):
        self.stamps = {f"item{number:05}": "1" for number in range(size)}
        self.loaded = []

    def load(self, key):
        self.loaded.append(key)
        return made_up(key, self.stamps[key])

    async def ask(self, listing, asked=None):
        self.loaded = []
        return ids(await listing.shortlist(asked or query(), self.stamps, self.load))

    def candidates(self):
        return [made_up(key, stamp) for key, stamp in sorted(self.stamps.items())]

"""Provides listings, which are lists of candidates that can be cut to a shortlist for a task.

A candidate is a skill, tool, agent or server that might do the task. Every source imports this
module at start-up, so the modules that need tantivy are imported at first use.
"""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, SourceError, SourceFailure
from capscout.core.protocols.optional import supports
from capscout.core.relevance.document import document_of
from capscout.core.relevance.fit import FindsNearest
from capscout.core.source import Query, SourceResult
from capscout.files.threads import checkpoint, run_blocking

if TYPE_CHECKING:
    from tantivy import DocAddress

    from capscout.index.item_index import ItemIndex, ItemSnapshot
    from capscout.index.term_index import Snapshot, TermIndex

Stamps = Mapping[str, str] | Callable[[], Mapping[str, str]]
Load = Callable[[str], Candidate | SourceResult]

_SMALL_LISTING = 3000  # candidates
_SHORT_TASK = 200  # characters


class Listing:
    """A fixed list of candidates, indexed in memory at its first search. Threads may share it."""

    snapshot: "Snapshot"

    def __init__(self, candidates: Iterable[Candidate]) -> None:
        self.candidates = tuple(candidates)
        self._index: TermIndex | None = None
        self._indexed = 0
        self._lock = threading.Lock()

    async def shortlist(self, query: Query) -> list[Candidate]:
        """Return the candidates worth judging for this query."""
        if len(self.candidates) <= query.limit:
            return list(filter(query.filter.considers, self.candidates))
        is_small = self._indexed == len(self.candidates) <= _SMALL_LISTING
        if (
            is_small
            and len(query.text) <= _SHORT_TASK
            and not supports(query.matcher, FindsNearest)
        ):
            return self._shortlist(query)  # This takes a millisecond, and a thread would add half.
        return await run_blocking(self._shortlist, query)

    def build(self, deadline: float = math.inf) -> None:
        """Index the candidates that are not yet indexed. A build that times out keeps its work."""
        from capscout.index.term_index import TermIndex

        with _acquired(self._lock, deadline):
            if (done := self._indexed) == len(self.candidates):
                return
            self._index = self._index or TermIndex()
            try:
                for candidate in self.candidates[done:]:
                    self._index.add(candidate, done)
                    done += 1
                    check_deadline(deadline)
            finally:
                self._index.commit()
                self.snapshot, self._indexed = self._index.snapshot(), done
        if len(self.candidates) <= _SMALL_LISTING:
            self._warm_the_matcher(until=(3 * time.monotonic() + deadline) / 4)

    def candidate_at(self, address: "DocAddress") -> Candidate:
        return self.candidates[self.snapshot.number(address)]

    def _warm_the_matcher(self, until: float) -> None:
        """Analyse candidates while there is time to spare, so that later searches need not."""
        for candidate in self.candidates:
            checkpoint()
            if time.monotonic() > until:
                return
            document_of(candidate).claims()

    def _shortlist(self, query: Query) -> list[Candidate]:
        from capscout.index.shortlist import shortlist

        if self._indexed < len(self.candidates):
            self.build(query.deadline)
        return shortlist(query, self)


class IndexUpdate(NamedTuple):
    """The arguments of `StoredListing.shortlist` that say what the index should hold."""

    stamps: Stamps
    load: Load
    etag: str | None
    deadline: float = math.inf


class StoredListing:
    """A listing of items, such as files, that is indexed in the cache and updated item by item.

    `name` tells listings apart. Threads and processes may share one, even with different items.
    """

    def __init__(self, cache_dir: Path | None, name: str) -> None:
        self._cache_dir = cache_dir
        self._name = name
        self._index: ItemIndex | None = None
        self._lock = threading.Lock()

    async def shortlist(
        self, query: Query, stamps: Stamps, load: Load, *, etag: str | None = None
    ) -> SourceResult:
        """Return the candidates worth judging for this query, with the errors of every item.

        `stamps` maps each item's key to a text that changes whenever the item does. `load(key)`
        is called on a worker thread for each new or changed item. If it raises OSError, that is
        reported as the item's error, and the item is tried again at the next search.

        `etag` is one stamp for the whole listing. While it stays the same, `stamps` is not
        read, so it may be a function that is slow to call.
        """
        return await run_blocking(self.shortlist_sync, query, stamps, load, etag=etag)

    def shortlist_sync(
        self, query: Query, stamps: Stamps, load: Load, *, etag: str | None = None
    ) -> SourceResult:
        """Do what `shortlist` does, on this thread."""
        if not stamps:
            return SourceResult()
        from capscout.index.shortlist import shortlist

        snapshot, errors = self._updated(IndexUpdate(stamps, load, etag, query.deadline))
        return SourceResult(shortlist(query, snapshot), errors=errors)

    async def prepare(self, stamps: Stamps, load: Load, *, etag: str | None = None) -> None:
        """Index ahead of a search, with no deadline."""
        await run_blocking(self._updated, IndexUpdate(stamps, load, etag))

    def _updated(self, update: IndexUpdate) -> tuple["ItemSnapshot", list[SourceError]]:
        from capscout.index.item_index import ItemIndex

        with _acquired(self._lock, update.deadline):
            self._index = self._index or ItemIndex(self._cache_dir, self._name)
            return self._index.updated(update)


def check_deadline(deadline: float) -> None:
    """Stop indexing if its time is up or its caller was cancelled."""
    checkpoint()
    if time.monotonic() > deadline:
        raise SourceFailure(
            "indexing ran out of time; search again, and it goes on from where it stopped",
            kind=ErrorKind.TIMEOUT,
        )


@contextmanager
def _acquired(lock: threading.Lock, deadline: float) -> Iterator[None]:
    while not lock.acquire(timeout=0.02):
        check_deadline(deadline)
    try:
        yield
    finally:
        lock.release()

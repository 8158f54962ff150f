"""A fixed list of candidates, held in memory."""

import math
import threading
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from capscout.core.candidate import Candidate
from capscout.core.protocols.abilities import can
from capscout.core.relevance.document import document_of
from capscout.core.relevance.fit import FindsNearest
from capscout.core.source import Query
from capscout.files.threads import checkpoint, run_blocking
from capscout.index.job import holding, keep_to

if TYPE_CHECKING:
    from capscout.index.shortlist import IndexedRows

_READ_AHEAD = 3000  # candidates
_SHORT_TASK = 200  # characters


class Listing:
    """Cheap to make; indexed at its first shortlist. Safe for many tasks, loops and threads."""

    def __init__(self, candidates: Iterable[Candidate]) -> None:
        self.candidates = tuple(candidates)
        self._indexes: list[IndexedRows] = []
        self._indexed = 0
        self._lock = threading.Lock()

    async def shortlist(self, query: Query) -> list[Candidate]:
        """The candidates worth judging for this query."""
        if len(self.candidates) <= query.limit:
            return list(filter(query.filter.considers, self.candidates))
        is_small = self._indexed == len(self.candidates) <= _READ_AHEAD
        if is_small and len(query.text) <= _SHORT_TASK and not can(query.matcher, FindsNearest):
            return self._shortlist(query)  # about a millisecond, and a thread would add half that
        return await run_blocking(self._shortlist, query)

    def build(self, deadline: float = math.inf) -> None:
        """Index what is left to index. A build that is cut short keeps what it has done."""
        from capscout.index.shortlist import IndexedRows
        from capscout.index.term_index import TermIndexWriter

        with holding(self._lock, deadline):
            if not (rest := self.candidates[self._indexed :]):
                return
            writer = TermIndexWriter()
            try:
                for candidate in rest:
                    writer.add(candidate)
                    keep_to(deadline)
            finally:
                index = writer.finish()
                self._indexes.append(IndexedRows(index, rest[: index.rows].__getitem__))
                self._indexed += index.rows
        if len(self.candidates) <= _READ_AHEAD:
            self._read_ahead((3 * time.monotonic() + deadline) / 4)

    def _read_ahead(self, until: float) -> None:
        """Analyse candidates for the matcher while time is plentiful, to spare later tasks."""
        for candidate in self.candidates:
            checkpoint()
            if time.monotonic() > until:
                return
            document_of(candidate).claims()

    def _shortlist(self, query: Query) -> list[Candidate]:
        from capscout.index.shortlist import shortlist

        if self._indexed < len(self.candidates):
            self.build(query.deadline)
        return shortlist(query, self._indexes, lambda: self.candidates)

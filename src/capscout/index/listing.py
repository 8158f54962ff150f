"""A fixed list of candidates, held in memory."""

import math
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING

from capscout.core.candidate import Candidate
from capscout.core.protocols.abilities import can
from capscout.core.relevance.document import document_of
from capscout.core.relevance.fit import FindsNearest
from capscout.core.source import Query
from capscout.index.job import holding, keep_to
from capscout.threads import run_blocking

if TYPE_CHECKING:
    from capscout.index.shortlist import IndexedRows

# So many candidates are read for the matcher too, so that no later task waits for that.
_READ_AHEAD = 3000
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
                    if len(self.candidates) <= _READ_AHEAD:
                        document_of(candidate).claims()
                    keep_to(deadline)
            finally:
                index = writer.finish()
                self._indexes.append(IndexedRows(index, rest[: index.rows].__getitem__))
                self._indexed += index.rows

    def _shortlist(self, query: Query) -> list[Candidate]:
        from capscout.index.shortlist import shortlist

        if self._indexed < len(self.candidates):
            self.build(query.deadline)
        return shortlist(query, self._indexes, lambda: self.candidates)

"""A stored listing at one set of stamps: which rows of which segments it is made of."""

from collections.abc import Mapping
from functools import cached_property
from operator import itemgetter
from typing import Any

from capscout.core.candidate import Candidate
from capscout.core.errors import SourceError
from capscout.core.source import Query, SourceResult
from capscout.files.threads import checkpoint
from capscout.index.segment import Segment
from capscout.index.shortlist import IndexedRows, shortlist


class Snapshot:
    """`stale` has each segment's rows of items that were since edited or removed.

    `unread` has the errors of the items that could not be read, by key. They are in no segment.
    """

    def __init__(
        self, stale: Mapping[Segment, list[int]], errors: list[Any], unread: Mapping[str, Any]
    ) -> None:
        self.segments = list(stale)
        self.unread = unread
        by_name = {segment.name: rows for segment, rows in stale.items()}
        self.saved: dict[str, Any] = {"stale": by_name, "errors": errors, "unread": unread}
        self._errors = [SourceError(**error) for error in (*errors, *unread.values())]
        self._rows = sum(segment.term_index.rows - len(rows) for segment, rows in stale.items())
        self._indexes = [IndexedRows(s.term_index, s.candidate, set(stale[s])) for s in stale]

    def shortlist(self, query: Query) -> SourceResult:
        if not self._rows:
            chosen = []
        elif self._rows <= query.limit:
            chosen = list(filter(query.filter.considers, self._candidates))
        else:
            chosen = shortlist(query, self._indexes, lambda: self._candidates)
        return SourceResult(chosen, errors=self._errors)

    @cached_property
    def _candidates(self) -> tuple[Candidate, ...]:
        """All of them, in the order of their items' keys."""
        keyed = []
        for segment, rows in zip(self.segments, self._indexes, strict=True):
            for item in segment.items:
                checkpoint()
                if item.start not in rows.stale:
                    keyed += [(item.key, candidate) for candidate in segment.candidates_of(item)]
        return tuple(candidate for _, candidate in sorted(keyed, key=itemgetter(0)))

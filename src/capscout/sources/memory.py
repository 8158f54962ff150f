"""A source that searches a list of candidates which the calling program supplies."""

from collections.abc import Iterable

from capscout.core.candidate import Candidate
from capscout.core.errors import UsageError
from capscout.core.source import Query, Stage
from capscout.index import Listing

# A longer list is indexed on creation, or indexing could outlast the first search's deadline.
_MAX_LAZILY_INDEXED = 50_000


class MemorySource:
    """Searches a fixed list. Keep it between searches, because it is indexed only once.

    The index is built at the first search, or at once if there are over 50,000 candidates.
    """

    def __init__(
        self,
        candidates: Iterable[Candidate],
        name: str = "memory",
        stage: Stage | str = Stage.LOCAL,
        *,
        tier: int | None = None,
    ) -> None:
        self.name = name
        self.stage = Stage(stage)
        self.tier = tier or (2 if self.stage is Stage.REMOTE else 1)
        self._listing = Listing(candidates)
        for candidate in self._listing.candidates:
            if not isinstance(candidate, Candidate):
                raise UsageError(f"{name}: expected a Candidate, got {candidate!r:.60}")
        if len(self._listing.candidates) > _MAX_LAZILY_INDEXED:
            self._listing.build()

    async def search(self, query: Query) -> list[Candidate]:
        return await self._listing.shortlist(query)

    async def list_all(self) -> tuple[Candidate, ...]:
        return self._listing.candidates

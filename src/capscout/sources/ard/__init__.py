"""The source for Agentic Resource Discovery (ARD): sites' catalogs and registries."""

from collections.abc import Awaitable
from functools import cached_property
from typing import TYPE_CHECKING

from capscout.core.hooks import hookimpl
from capscout.core.source import Query, Source, SourceResult, Stage
from capscout.settings import Settings
from capscout.sources import published

if TYPE_CHECKING:
    from capscout.sources.ard.referrals import Catalogs

_KEPT_CATALOGS = 64


class ArdSource:
    name = "ard"
    stage = Stage.REMOTE
    tier = 2

    def __init__(self, settings: Settings) -> None:
        self._table = settings.source(self.name)
        # With no site to read it has no agents, so an offline choice of agent misses nothing.
        self.offers = None if self._table.table else ()

    async def status(self) -> SourceResult:
        return published.status_of(
            self._table, published.configured(self._table), "https://example.com"
        )

    async def search(self, query: Query) -> SourceResult:
        from capscout.sources.ard.referrals import Walk

        if not (sites := published.configured(self._table)):
            return await self.status()
        follow = self._table.get("follow", bool) is not False
        until = published.last_moment(query, published.SHARE_AMONG_OTHERS)

        def walk(site: str) -> Awaitable[SourceResult]:
            return Walk(query, published.address(site), until, follow, self._catalogs).run()

        # Each step of a walk keeps its own time, so that one that hangs costs only itself.
        return await published.search_each(query, sites, walk, until=query.deadline)

    @cached_property
    def _catalogs(self) -> "Catalogs":
        from cachetools import LRUCache

        return LRUCache(_KEPT_CATALOGS)


@hookimpl
def capscout_sources(settings: Settings) -> list[Source]:
    return [ArdSource(settings)]

"""The source for the skills that a site lists under `/.well-known`."""

import re

from capscout.core.candidate import Kind
from capscout.core.hooks import hookimpl
from capscout.core.source import Query, Source, SourceResult, Stage
from capscout.settings import Settings
from capscout.sources import published
from capscout.sources.lazy_fetcher import LazyFetcher

_FOLDERS = (".well-known/agent-skills", ".well-known/skills")


class WellKnownSource:
    name = "well-known"
    offers = (Kind.SKILL,)
    stage = Stage.REMOTE
    tier = 2

    def __init__(self, settings: Settings) -> None:
        self._table = settings.source(self.name)
        self._listings = published.ParsedListings()

    async def status(self) -> SourceResult:
        return published.status_of(
            self._table, published.configured(self._table), "https://example.com"
        )

    async def search(self, query: Query) -> SourceResult:
        if not (sites := published.configured(self._table)):
            return await self.status()
        return await published.search_each(query, sites, lambda site: self._search(query, site))

    async def _search(self, query: Query, site: str) -> SourceResult:
        url = published.address(site)
        response = await published.first_found(query.http, _indexes_of(url))

        def read(data: bytes) -> SourceResult:
            from capscout.sources.well_known.skill_index import read_skill_index

            return read_skill_index(data, response.url, published.shown(url))

        return await self._listings.shortlist(query, site, response, read)


def _indexes_of(url: str) -> list[str]:
    """Return the URLs to try for a site's index: under its path first, then at its root."""
    if published.names_file(url):
        return [url]
    if url.endswith(_FOLDERS):
        return [f"{url}/index.json"]
    bases = dict.fromkeys([url, re.sub(r"(//[^/]+).*", r"\1", url)])
    return [f"{base}/{folder}/index.json" for base in bases for folder in _FOLDERS]


@hookimpl
def capscout_sources(settings: Settings) -> list[Source]:
    return [WellKnownSource(settings)]


@hookimpl
def capscout_fetchers(settings: Settings) -> list[LazyFetcher]:
    return [LazyFetcher("well-known", __name__, settings)]

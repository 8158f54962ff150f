"""The source for plugins, skills and MCP servers on the user's npm registry."""

from functools import partial
from urllib.parse import urlsplit

from capscout.core.candidate import Kind
from capscout.core.hooks import hookimpl
from capscout.core.source import Query, Source, SourceResult, Stage
from capscout.files.threads import run_blocking
from capscout.settings import Settings
from capscout.sources.lazy_fetcher import LazyFetcher


class NpmSource:
    name = "npm"
    offers = (Kind.SKILL, Kind.MCP, Kind.PLUGIN)
    stage = Stage.REMOTE
    tier = 3

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def status(self) -> SourceResult:
        from capscout.sources.npm.client import NO_REGISTRY, Registries

        if not (url := (await run_blocking(Registries, self._settings)).url_for()):
            return SourceResult(skipped=NO_REGISTRY)
        return SourceResult(note=f"searches the registry at {urlsplit(url).hostname}")

    async def search(self, query: Query) -> SourceResult:
        from capscout.sources.live_search import LiveSearch
        from capscout.sources.npm.client import NO_REGISTRY, Npm
        from capscout.sources.npm.search import find_packages

        npm = Npm(self._settings, query.http)
        if not await npm.registry():
            return SourceResult(skipped=NO_REGISTRY)
        return await LiveSearch(query, "the npm registry").run(partial(find_packages, npm))


@hookimpl
def capscout_sources(settings: Settings) -> list[Source]:
    return [NpmSource(settings)]


@hookimpl
def capscout_fetchers(settings: Settings) -> list[LazyFetcher]:
    return [LazyFetcher("npm", __name__, settings)]

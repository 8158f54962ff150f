"""The source for skills on ClawHub, OpenClaw's registry."""

from functools import partial

from capscout.core.candidate import Kind
from capscout.core.hooks import hookimpl
from capscout.core.source import Query, Source, SourceResult, Stage
from capscout.settings import Settings
from capscout.sources.lazy_fetcher import LazyFetcher


class ClawHubSource:
    name = "clawhub"
    offers = (Kind.SKILL,)
    stage = Stage.REMOTE
    tier = 2

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def status(self) -> SourceResult:
        self._settings.source(self.name).url()
        return SourceResult(note="needs no token")

    async def search(self, query: Query) -> SourceResult:
        from capscout.sources.clawhub.client import ClawHub
        from capscout.sources.clawhub.search import find_skills
        from capscout.sources.live_search import LiveSearch

        find = partial(find_skills, ClawHub(self._settings, query.http))
        return await LiveSearch(query, "ClawHub").run(find)


@hookimpl
def capscout_sources(settings: Settings) -> list[Source]:
    return [ClawHubSource(settings)]


@hookimpl
def capscout_fetchers(settings: Settings) -> list[LazyFetcher]:
    return [LazyFetcher("clawhub", __name__, settings)]

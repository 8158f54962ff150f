"""Skills anywhere on GitHub."""

from functools import partial

from capscout.core.candidate import Kind
from capscout.core.hooks import hookimpl
from capscout.core.source import Query, Source, SourceResult, Stage
from capscout.files.threads import run_blocking
from capscout.settings import Settings
from capscout.sources.lazy_fetcher import LazyFetcher


class GitHubSource:
    name = "github"
    offers = (Kind.SKILL, Kind.MCP, Kind.PLUGIN)
    stage = Stage.REMOTE
    tier = 2

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def status(self) -> SourceResult:
        from capscout.sources.github.access import find_token
        from capscout.sources.github.client import API_URL

        url = self._settings.source(self.name).url(API_URL)
        if await run_blocking(find_token, self._settings.env, url):
            return SourceResult(note="has a token, so it searches the text of skills")
        return SourceResult(
            note="has no token, so it searches only repositories' names and descriptions; "
            "set GITHUB_TOKEN or run `gh auth login`"
        )

    async def search(self, query: Query) -> SourceResult:
        from capscout.sources.github.client import GitHub
        from capscout.sources.github.search import find_skills
        from capscout.sources.live_search import LiveSearch

        find = partial(find_skills, GitHub(self._settings, query.http))
        return await LiveSearch(query, "GitHub").run(find)


@hookimpl
def capscout_sources(settings: Settings) -> list[Source]:
    return [GitHubSource(settings)]


@hookimpl
def capscout_fetchers(settings: Settings) -> list[LazyFetcher]:
    return [LazyFetcher("github", __name__, settings)]

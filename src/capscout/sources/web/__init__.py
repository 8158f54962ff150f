"""The source that searches the web through SearXNG, Brave or the host program's own search."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from capscout.core.candidate import Kind
from capscout.core.hooks import hookimpl
from capscout.core.protocols.http import Http
from capscout.core.source import Query, Source, SourceResult, Stage
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.sources.web.engines import Engine

_NO_ENGINE = "no search engine is set; set [sources.web] url to a SearXNG, or set BRAVE_API_KEY"


class WebSource:
    """A hit counts only once it resolves to a real repository or package.

    `search`, plain or async, takes a text and returns hits: URLs, or mappings or objects with a
    `url` and perhaps a `title` and a `snippet`. Without it, the engine is the one in `settings`.
    """

    name = "web"
    offers = (Kind.SKILL, Kind.MCP, Kind.PLUGIN)
    stage = Stage.REMOTE
    tier = 4

    def __init__(
        self, search: Callable[[str], object] | None = None, *, settings: Settings | None = None
    ) -> None:
        self._search = search
        self._settings = settings or Settings()

    async def status(self) -> SourceResult:
        if engine := self._engine():
            return SourceResult(note=f"asks {engine.name}")
        return SourceResult(skipped=_NO_ENGINE)

    async def search(self, query: Query) -> SourceResult:
        if not (engine := self._engine()):
            return SourceResult(skipped=_NO_ENGINE)
        from capscout.sources.live_search import LiveSearch
        from capscout.sources.web.search import find_on_web

        find = partial(find_on_web, engine, self._settings)
        return await LiveSearch(query, engine.name).run(find)

    async def reviews(self, name: str, http: Http) -> list[str]:
        """Return a few printable lines of what the web says about this name."""
        from capscout.sources.web.search import reviews_of

        engine = self._engine()
        return await reviews_of(name, engine, http) if engine else []

    def _engine(self) -> "Engine | None":
        from capscout.sources.web.engines import configured_engine, host_engine

        return host_engine(self._search) if self._search else configured_engine(self._settings)


@hookimpl
def capscout_sources(settings: Settings) -> list[Source]:
    return [WebSource(settings=settings)]

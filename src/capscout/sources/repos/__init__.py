"""The skills in repositories that are named in advance, on GitHub or on any git host."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from capscout.core.candidate import Kind
from capscout.core.hooks import hookimpl
from capscout.core.protocols.http import Http
from capscout.core.source import Query, Source, SourceResult
from capscout.files.threads import run_blocking
from capscout.settings import Settings
from capscout.sources import published
from capscout.sources.github import listings

if TYPE_CHECKING:
    from capscout.sources.repos.collections import Collections

OFFICIAL = ("anthropics/skills", "openai/plugins")
# Too many for GitHub's hourly calls, so they are searched only once `sync` has copied them.
MAKERS = (
    "anthropics/knowledge-work-plugins",
    "aws/agent-toolkit-for-aws",
    "cloudflare/skills",
    "getsentry/skills",
    "huggingface/skills",
    "vercel-labs/agent-skills",
)


class ReposSource(listings.OfficialAndOwn):
    name = "repos"
    offers = (Kind.SKILL,)
    official = OFFICIAL

    def _own(self) -> list[str]:
        api = listings.api_of(self._settings, self.name)
        return [place for place in super()._own() if place != api]

    def _copied_only(self) -> list[str]:
        places = super()._places()
        is_github_com = not (
            self._settings.source("github").url() or listings.api_of(self._settings, self.name)
        )
        wanted = is_github_com and set(OFFICIAL) <= set(places)
        return [place for place in MAKERS if wanted and place not in places]

    def _places(self) -> list[str]:
        has_copies = self._settings.cache_dir and (self._settings.cache_dir / "git").is_dir()
        copied = filter(self._collections.is_copied, self._copied_only()) if has_copies else ()
        return [*super()._places(), *copied]

    async def search_offline(self, query: Query) -> SourceResult | None:
        has_copies = self._settings.cache_dir and (self._settings.cache_dir / "git").is_dir()
        places = self._places() if has_copies or self._own() else []
        at_hand = [place for place in places if self._collections.is_copied(place)]
        return await self._search_each(query, at_hand) if at_hand else None

    async def list_all(self) -> SourceResult:
        """Return the skills of every collection that `sync` has copied."""

        def read() -> SourceResult:
            copied = filter(self._collections.is_copied, self._places())
            return published.joined([self._collections.list_all(place) for place in copied])

        return await run_blocking(read)

    async def sync(self, http: Http, progress: Callable[[int, int | None], None]) -> str:
        return await self._collections.sync(
            [*super()._places(), *self._copied_only()], http, progress
        )

    async def _search(self, query: Query, place: str) -> SourceResult:
        return await self._collections.search(
            query, place, self._is_official(listings.folder_of(place))
        )

    @cached_property
    def _collections(self) -> "Collections":
        from capscout.sources.repos.collections import Collections

        return Collections(self._settings, self.name)


@hookimpl
def capscout_sources(settings: Settings) -> list[Source]:
    return [ReposSource(settings)]

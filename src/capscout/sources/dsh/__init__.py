"""The sources for DeepSeek Harness's plugins: a GitHub topic, and three community lists."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import SourceFailure
from capscout.core.hooks import hookimpl
from capscout.core.source import Query, Source, SourceResult, Stage
from capscout.settings import Settings
from capscout.sources import published
from capscout.sources.github import listings

if TYPE_CHECKING:
    from capscout.sources.live_search import LiveSearch

_HARNESSES = ("dsh",)
_TOPIC = "topic:dsh-plugin"
_ALL_OF, _ANY_OF = 3, 6  # words; GitHub allows five operators


class _List(NamedTuple):
    name: str
    home: str  # a repository or a site
    file: str
    reader: str  # This names a function in `lists`.


_LISTS = (
    _List("dsh-plugins", "kejixiaoliang/awesome-dsh-plugins", "web/data.js", "read_data_script"),
    _List(
        "dsh-harness-list",
        "Dominic789654/awesome-deepseek-harness",
        "README.md",
        "read_harness_list",
    ),
    _List("dsh-registry", "https://awesome-dsh-plugin.com", "plugins.json", "read_plugin_list"),
)


class DshListSource:
    stage = Stage.REMOTE
    tier = 2
    harnesses = _HARNESSES

    def __init__(self, settings: Settings, listing: _List) -> None:
        self.name = listing.name
        self._list = listing
        self._settings = settings
        self._table = settings.source(self.name)
        self._listings = published.ParsedListings()

    async def status(self) -> SourceResult:
        return published.status_of(self._table, self._places(), self._list.home)

    async def search(self, query: Query) -> SourceResult:
        return await published.search_each(
            query, self._places(), lambda at: self._search(query, at)
        )

    def _places(self) -> tuple[str, ...]:
        return published.configured(self._table) or (self._list.home,)

    async def _search(self, query: Query, place: str) -> SourceResult:
        from capscout.sources.dsh import lists
        from capscout.sources.github.client import GitHub

        document: published.Document
        if folder := listings.folder_of(place):
            is_file = published.names_file(folder.url)
            path = folder.path if is_file else f"{folder.path}/{self._list.file}".lstrip("/")
            document = await GitHub(self._settings, query.http).listing(folder, path)
        else:
            url = published.address(place)
            urls = [url] if published.names_file(url) else [f"{url}/{self._list.file}", url]
            try:
                document = await published.first_found(query.http, urls)
            except SourceFailure as failure:
                on_github = listings.folder_of(self._list.home)
                if not (on_github and listings.meant_github(self._settings, place, failure)):
                    raise
                return await self._search(query, self._list.home)
        read: Callable[[bytes], SourceResult] = getattr(lists, self._list.reader)
        return await self._listings.shortlist(query, place, document, read)


class DshTopicSource:
    name = "dsh-topic"
    stage = Stage.REMOTE
    tier = 2
    harnesses = _HARNESSES

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def status(self) -> SourceResult:
        return SourceResult(note=f"searches GitHub's repositories with {_TOPIC}")

    async def search(self, query: Query) -> SourceResult:
        from capscout.sources.live_search import LiveSearch

        return await LiveSearch(query, "GitHub").run(self._find)

    async def _find(self, search: "LiveSearch") -> list[Candidate]:
        from capscout.sources.github.search import find_repositories
        from capscout.sources.github.skills import whole_repository

        github = listings.github_of(self._settings, self.name, search.query.http)
        strict, loose = " ".join(search.words[:_ALL_OF]), " OR ".join(search.words[:_ANY_OF])
        texts = [f"{words} {_TOPIC} is:public archived:false" for words in (strict, loose)]
        return [
            evolve(whole_repository(repository), kind=Kind.PLUGIN, available_in=self.harnesses)
            for repository in await find_repositories(github, search, texts)
        ]


@hookimpl
def capscout_sources(settings: Settings) -> list[Source]:
    return [DshTopicSource(settings), *(DshListSource(settings, listing) for listing in _LISTS)]

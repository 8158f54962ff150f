"""The source for the plugins in Claude plugin marketplaces."""

from capscout.core.candidate import Kind
from capscout.core.hooks import hookimpl
from capscout.core.source import Query, Source, SourceResult
from capscout.core.values.identity import GitHubFolder, GitPlace
from capscout.settings import Settings
from capscout.sources import published
from capscout.sources.github import listings

OFFICIAL = ("anthropics/claude-plugins-official",)
_FOLDER = ".claude-plugin"
_FILE = f"{_FOLDER}/marketplace.json"


class MarketplacesSource(listings.OfficialAndOwn):
    name = "marketplaces"
    offers = (Kind.PLUGIN, Kind.MCP)
    official = OFFICIAL

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._listings = published.ParsedListings()

    async def search_offline(self, query: Query) -> SourceResult | None:
        places = [p for p in self._own() if listings.git_place(p) and not listings.folder_of(p)]
        return await self._search_each(query, places) if places else None

    async def _search(self, query: Query, place: str) -> SourceResult:
        from capscout.sources.github.client import GitHub

        document: published.Document
        home: GitHubFolder | GitPlace | None = None
        if folder := listings.folder_of(place):
            home, path = _home_and_file(folder)
            address = home.url
            document = await GitHub(self._settings, query.http).listing(home, path)
        elif repository := listings.git_place(place):
            from capscout.sources.git.searched import read_listing

            home, document = await read_listing(repository, _FILE, self._settings, query)
            address = repository.shown
        else:
            url = published.address(place, "owner/repo, a GitHub URL or a marketplace.json's URL")
            urls = [url] if published.names_file(url) else [f"{url}/{_FILE}", url]
            document = response = await published.first_found(query.http, urls)
            address = published.shown(url if published.names_file(url) else response.url)

        def read(data: bytes) -> SourceResult:
            from capscout.sources.marketplaces.marketplace_json import read_marketplace

            return read_marketplace(data, home, address)

        return await self._listings.shortlist(query, place, document, read, home)


def _home_and_file(named: GitHubFolder) -> tuple[GitHubFolder, str]:
    """Return the folder that plugins' relative paths start from, and the listing's path."""
    is_file = named.path.lower().endswith(".json")
    folder = named.path.rpartition("/")[0] if is_file else named.path
    home = folder.removesuffix(_FOLDER).rstrip("/")
    return named._replace(path=home), named.path if is_file else f"{home}/{_FILE}".lstrip("/")


@hookimpl
def capscout_sources(settings: Settings) -> list[Source]:
    return [MarketplacesSource(settings)]

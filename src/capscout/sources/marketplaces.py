"""The `marketplaces` source, which searches the plugins in Claude plugin marketplaces.

A marketplace is a `.claude-plugin/marketplace.json`, in a repository or on a site. Each plugin
gets the id of the git folder or npm package that holds its files.
"""

import posixpath
import re
from functools import partial
from typing import Any

from attrs import evolve, frozen

from capscout.core.candidate import Candidate, Kind, Pin, PinKind, with_ref
from capscout.core.errors import ErrorKind, FormatError, SourceFailure
from capscout.core.locations import Distribution
from capscout.core.source import Query, SourceResult
from capscout.core.values.identity import GitHubFolder, GitLocation
from capscout.core.values.jsonable import from_jsonable
from capscout.files.formats.documents import read_json
from capscout.files.formats.filetree import MAX_FILE_BYTES, safe_relative_path
from capscout.files.formats.front_matter import items_of, normalised_keys, text_of
from capscout.files.formats.links import FULL_SHA, first_web_address, npm_name, subfolder
from capscout.files.formats.records import Record, read_candidates, records_in, table
from capscout.files.formats.versions import exact_version
from capscout.files.threads import run_blocking
from capscout.sources import listings
from capscout.sources.git import latest_copy
from capscout.sources.github.client import GitHub

OFFICIAL = ("anthropics/claude-plugins-official",)
_FOLDER = ".claude-plugin"
_FILE = f"{_FOLDER}/marketplace.json"
# Plugin and marketplace names are restricted, as `plugin@marketplace` goes on a command line.
_NAME = re.compile(r"\w[\w.-]*")
# Keys that a marketplace entry may declare inline. They are scanned with the plugin's files, and
# kept in `Distribution.plugin_entry`.
_INLINE_KEYS = (
    *("strict", "skills", "commands", "agents"),
    *("hooks", "mcpServers", "lspServers", "outputStyles"),
)
_GIT_SOURCES = ("github", "url", "git-subdir")


class MarketplacesSource(listings.RepositoryListingSource):
    name = "marketplaces"
    defaults = OFFICIAL

    async def search_offline(self, query: Query) -> SourceResult | None:
        in_git = filter(listings.parse_git_location, self.user_locations())
        locations = [each for each in in_git if not listings.parse_github_location(each)]
        return await self.search_locations(query, locations) if locations else None

    async def search_repository(self, query: Query, location: str) -> SourceResult:
        market_root: GitHubFolder | GitLocation | None = None
        if folder := listings.parse_github_location(location):
            is_file = folder.path.lower().endswith(".json")
            parent = posixpath.dirname(folder.path) if is_file else folder.path
            market_root = folder._replace(path=parent.removesuffix(_FOLDER).rstrip("/"))
            path = folder.path if is_file else posixpath.join(market_root.path, _FILE)
            body, note = await GitHub(self.settings, query.http).cached_file(market_root, path)
        elif repository := listings.parse_git_location(location):
            copy, note = await latest_copy(repository, self.settings, query.http)
            market_root = repository._replace(ref=copy.commit)
            path = posixpath.join(market_root.path, _FILE)
            entries = [entry for entry in await run_blocking(copy.entries) if entry.path == path]
            if not entries or entries[0].size > MAX_FILE_BYTES:
                message = f"{market_root.shown} has no {_FILE} that can be read"
                raise SourceFailure(message, kind=ErrorKind.NOT_FOUND)
            [body] = await copy.read(entries)
        else:
            response = await listings.get_listing(query.http, location, _FILE)
            body, note = response.body, response.note
        parse = partial(read_marketplace, market_root=market_root)
        return evolve(await self.shortlist(query, (location, market_root), body, parse), note=note)


@frozen(kw_only=True)
class _MarketplaceEntry:
    name: str
    source: Any
    description: str | None = None
    displayName: str | None = None
    category: str | None = None
    homepage: Any = None
    license: Any = None
    version: Any = None
    tags: Any = None
    keywords: Any = None
    skills: Any = None


@frozen(kw_only=True)
class _PluginLocation:
    source: str
    repo: str | None = None
    url: str | None = None
    path: str | None = None
    ref: str | None = None
    sha: str | None = None
    package: str | None = None
    version: str | None = None
    registry: str | None = None


def read_marketplace(data: bytes, market_root: GitHubFolder | GitLocation | None) -> SourceResult:
    """Parse a marketplace's plugins. `market_root` is its folder in a repository, if it has one."""
    document = read_json(data)
    records = records_in(document, "plugins")
    marketplace = _checked_name(text_of(document.get("name")), "marketplace")
    root = text_of(normalised_keys(document.get("metadata")).get("pluginroot"))

    def read(record: Record) -> Candidate:
        entry = from_jsonable(record, _MarketplaceEntry)
        inline = {key: record[key] for key in _INLINE_KEYS if key in record}
        skills = [posixpath.basename(path.rstrip("/")) for path in items_of(entry.skills)]
        plugin = Candidate(
            id=f"{_checked_name(entry.name, 'plugin')}@{marketplace}",
            kind=Kind.PLUGIN,
            name=entry.name,
            description=entry.description,
            body="\n".join(filter(None, [entry.displayName, *skills])),
            tags=items_of([entry.tags, entry.keywords]),
            category=entry.category,
            url=first_web_address([entry.homepage]),
            license=text_of(entry.license) or None,
            version=text_of(entry.version) or None,
            distribution=Distribution(
                plugin=entry.name, marketplace=marketplace, plugin_entry=inline
            ),
        )
        if not isinstance(entry.source, str):
            return _with_location(plugin, from_jsonable(table(entry.source), _PluginLocation))
        if "://" in entry.source:
            return _with_location(plugin, _PluginLocation(source="url", url=entry.source))
        path = entry.source if entry.source.startswith(".") else f"{root}/{entry.source}"
        if market_root:
            return _in_repository(plugin, market_root, path)
        return _unreadable(plugin, "a folder of a marketplace that is not in a repository")

    return read_candidates(records, read)


def _checked_name(name: str, what: str) -> str:
    if not _NAME.fullmatch(name):
        raise FormatError(f"a {what} needs a name of letters, digits and hyphens, not {name!r:.60}")
    return name


def _with_location(plugin: Candidate, source: _PluginLocation) -> Candidate:
    """Set the id, and the pin or ref, of the repository or package with the plugin's files."""
    if source.source == "npm" and not source.registry:
        return _in_package(plugin, npm_name(source.package or ""), source.version)
    if source.source not in _GIT_SOURCES:
        where = "another npm registry" if source.source == "npm" else f"a {source.source} source"
        return _unreadable(plugin, where)
    address = source.repo or source.url
    if not address:
        raise FormatError("its source names no repository")
    repository = (
        GitHubFolder.from_url(address) or GitLocation.parse(address) or GitHubFolder.parse(address)
    )
    # Reject local paths, since the marketplace is untrusted.
    if not repository or re.match(r"(?i)(?:git[:+])*(?:file:|/(?!/)|\.)", address):
        return _unreadable(plugin, "a location other than a remote git repository")
    commit = source.sha and source.sha.lower()
    if commit and not FULL_SHA.fullmatch(commit):
        raise FormatError(f"its sha {source.sha!r:.60} is not a full commit")
    root = repository._replace(ref=commit or source.ref or repository.ref)
    return _in_repository(plugin, root, source.path or "")


def _in_repository(plugin: Candidate, root: GitHubFolder | GitLocation, path: str) -> Candidate:
    if isinstance(root, GitHubFolder):
        folder = subfolder(root, path)
        plugin = evolve(plugin, id=folder.id, url=folder.url)
    elif (inner := safe_relative_path(f"{root.path}/{path}".lstrip("/"))) is not None:
        plugin = evolve(plugin, id=root._replace(path=inner).id)
    else:
        raise FormatError(f"its path {path!r:.80} leads out of its repository")
    if root.ref and FULL_SHA.fullmatch(root.ref):
        return evolve(plugin, pin=Pin(PinKind.COMMIT, root.ref))
    return with_ref(plugin, root.ref)


def _in_package(plugin: Candidate, name: str, version: str | None) -> Candidate:
    plugin = evolve(plugin, id=f"npm:{name}", npm_name=name)
    if version and (exact := exact_version(version)):
        return evolve(plugin, version=str(exact), pin=Pin(PinKind.VERSION, str(exact)))
    return with_ref(evolve(plugin, version=None), version or None)


def _unreadable(plugin: Candidate, where: str) -> Candidate:
    # Drop a GitHub home page, or the inspector would mistake it for the plugin's source.
    url = None if GitHubFolder.from_url(plugin.url) else plugin.url
    return evolve(plugin, url=url, notes=[f"its files are in {where}, which capscout cannot read"])

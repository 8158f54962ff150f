"""Base classes for the sources that download listings (indexes of candidates) and search them.

Such a source is configured with locations: URLs, GitHub repositories or git addresses. They are
read concurrently, and one that fails does not affect the others.
"""

import asyncio
import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Hashable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

from attrs import evolve
from cachetools import LRUCache

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, FormatError, SettingsError, SourceFailure
from capscout.core.protocols.http import Http, Response
from capscout.core.search.assessment import MATCH_ORDER
from capscout.core.source import Query, SourceResult
from capscout.core.values.addresses import redact
from capscout.core.values.identity import GitHubFolder, GitLocation, identity_of
from capscout.core.values.text import listed, printable
from capscout.files.formats.links import github_folder
from capscout.files.threads import run_blocking
from capscout.index import Listing
from capscout.settings import Settings, SourceSettings

Parsed = TypeVar("Parsed", bound=SourceResult)

# With several locations, each gets 70% of the remaining time, which leaves time to inspect the
# others' candidates if one hangs. A single location gets 95%.
TIME_SHARE_IF_SEVERAL = 0.7
_TIME_SHARE_IF_SINGLE = 0.95
_CACHE_SIZE = 64
_BARE_HOST = re.compile(r"(?:[\w-]+(?:\.[\w-]+)+|localhost)(?::\d+)?(?:/\S*)?")
# Many sites answer a missing path with 403 or with their home page.
MISSING_KINDS = (ErrorKind.NOT_FOUND, ErrorKind.AUTH, ErrorKind.INVALID)
LISTING_ENDINGS = (".json", ".js", ".md", ".txt")


class ListingSource(ABC):
    """A source that searches each location in its `url` and `urls` settings."""

    name: str
    example = "https://example.com"  # shown to a user who has configured no location
    defaults: Sequence[str] = ()
    time_share: float | None = None  # of the remaining time, that each location may take

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.source_settings = settings.source(self.name)
        self._parsed: LRUCache[Hashable, tuple[bytes, Any, Listing]] = LRUCache(_CACHE_SIZE)

    def locations(self) -> Sequence[str]:
        return configured_locations(self.source_settings) or self.defaults

    @abstractmethod
    async def search_location(self, query: Query, location: str) -> SourceResult: ...

    async def status(self) -> SourceResult:
        if locations := self.locations():
            return SourceResult(note=f"reads {listed(map(printable_url, locations))}")
        advice = f'set urls = ["{self.example}"] in {self.source_settings.place}'
        return SourceResult(skipped=f"it has no URL to read; {advice}")

    async def search(self, query: Query) -> SourceResult:
        locations = self.locations()
        return await self.search_locations(query, locations) if locations else await self.status()

    async def search_locations(self, query: Query, locations: Sequence[str]) -> SourceResult:
        usual = TIME_SHARE_IF_SEVERAL if len(locations) > 1 else _TIME_SHARE_IF_SINGLE
        deadline = partial_deadline(query, self.time_share or usual)

        async def search_one(location: str) -> SourceResult:
            try:
                async with read_timeout(location, deadline):
                    result = await self._search_or_use_defaults(query, location)
            except SourceFailure as failure:
                result = SourceResult(errors=[failure.as_error()])
            errors = [evolve(e, path=e.path or printable_url(location)) for e in result.errors]
            return evolve(result, errors=errors)

        result = joined(await asyncio.gather(*map(search_one, locations)))
        return evolve(result, candidates=await run_blocking(_deduplicate, query, result.candidates))

    async def _search_or_use_defaults(self, query: Query, location: str) -> SourceResult:
        """Search a location or, if it is the bare GitHub host, the default repositories there."""
        try:
            return await self.search_location(query, location)
        except SourceFailure as failure:
            defaults = list(filter(parse_github_location, self.defaults))
            if failure.kind is not ErrorKind.NOT_FOUND or not defaults:
                raise
            github = self.settings.source("github")
            if location not in (github.url(), github.url(key="raw_url")):
                raise
        return joined([await self.search_location(query, default) for default in defaults])

    async def shortlist(
        self, query: Query, key: Hashable, body: bytes, parse: Callable[[bytes], Parsed]
    ) -> Parsed:
        """Parse a listing and return its best matches. An unchanged body is parsed only once."""
        cached = self._parsed.get(key)
        if not cached or cached[0] != body:
            whole = await run_blocking(parse, body)
            cached = self._parsed[key] = (body, whole, Listing(whole.candidates))
        result: Parsed = evolve(cached[1], candidates=await cached[2].shortlist(query))
        return result


class RepositoryListingSource(ListingSource):
    """A source that searches official repositories (trust tier 1) and the user's own (tier 2)."""

    example = "owner/repo"

    @abstractmethod
    async def search_repository(self, query: Query, location: str) -> SourceResult: ...

    def user_locations(self) -> Sequence[str]:
        return configured_locations(self.source_settings)

    def locations(self) -> Sequence[str]:
        """Return the locations to search.

        Configuring a location outside GitHub disables the official ones, unless `official` is set.
        """
        configured = self.user_locations()
        with_official = self.source_settings.get("official", bool)
        folders = list(map(parse_github_location, configured))
        if with_official is None:
            with_official = all(folders)
        named = {folder.full_name.lower() for folder in folders if folder}
        official = [name for name in self.defaults if with_official and name not in named]
        return [*official, *configured]

    async def search_location(self, query: Query, location: str) -> SourceResult:
        try:
            result = await self.search_repository(query, location)
        except SourceFailure as failure:
            is_default = location not in self.user_locations()
            if failure.kind is ErrorKind.NOT_FOUND and is_default and not self.uses_github_com():
                return SourceResult(note=f"{location} was not found on this GitHub host")
            raise
        tier = 1 if self.is_official(location) else 2
        return evolve(result, candidates=[evolve(found, tier=tier) for found in result.candidates])

    def uses_github_com(self) -> bool:
        return not (self.settings.source("github").url() or own_api_url(self.source_settings))

    def is_official(self, location: str) -> bool:
        """Return whether this is a default repository's main branch.

        Other refs are not official, because GitHub also serves a fork's commits under them.
        """
        folder = parse_github_location(location)
        if folder is None:
            return False
        return folder.full_name.lower() in self.defaults and folder.ref in (None, "main")


def configured_locations(source_settings: SourceSettings) -> tuple[str, ...]:
    urls = source_settings.strings("url") + source_settings.strings("urls")
    locations = (url.strip().rstrip("/") for url in urls)
    return tuple(dict.fromkeys(filter(None, locations)))


def own_api_url(source_settings: SourceSettings) -> str:
    """Return the `url` setting if it names a GitHub API and not a repository, or else ""."""
    url = (source_settings.get("url", str) or "").strip().rstrip("/")
    return "" if parse_github_location(url) or parse_git_location(url) else url


def parse_github_location(location: str) -> GitHubFolder | None:
    """Parse `owner/repo[/path][@ref]`, the same with `#ref`, or any address on GitHub."""
    name, _, ref = location.partition("#")
    if location.startswith(("git:", "/", "~")) and not location.startswith("git://"):
        return None
    if folder := github_folder(name):
        return folder._replace(ref=folder.ref or ref or None)
    if GitLocation.parse(location):
        return None
    name, _, at_ref = name.partition("@")
    return GitHubFolder.parse(name, at_ref or ref or None)


def parse_git_location(location: str, *, any_url: bool = False) -> GitLocation | None:
    """Parse a git address. Unless `any_url`, a web address needs `.git` or a `#ref`."""
    found = GitLocation.parse(os.path.expanduser(location), allow_path=True)
    if not found or found.address.startswith("."):
        return None
    looks_like_git = found.ref or found.address.endswith(".git")
    is_page = location.lower().startswith("http") and not looks_like_git
    return found if any_url or not is_page else None


def parse_web_location(location: str, expected: str = "a site or a URL") -> str:
    """Return a location as a URL, adding https if it has no scheme, or raise SettingsError."""
    url = f"https://{location}" if _BARE_HOST.fullmatch(location) else location
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname:
            return url
    raise SettingsError(f"{printable_url(location)!r} is not {expected}")


def printable_url(location: str) -> str:
    """Return an address without its credentials, in a form that is safe to print."""
    return printable(redact(location))


def is_file_url(url: str) -> bool:
    return urlsplit(url).path.lower().endswith(LISTING_ENDINGS)


async def get_first(http: Http, urls: Sequence[str]) -> Response:
    """Return the cached response of the first URL that exists."""
    failures: list[SourceFailure] = []
    for url in urls:
        try:
            return await http.get_cached(url)
        except SourceFailure as failure:
            if failure.kind not in MISSING_KINDS:
                raise
            failures.append(failure)
    raise min(failures, key=lambda failure: failure.kind is ErrorKind.NOT_FOUND)


async def get_listing(http: Http, location: str, file: str) -> Response:
    """Download a listing, given either its full URL or a base to which `file` is appended."""
    url = parse_web_location(location, f"owner/repo, a GitHub URL or the URL of a {file}")
    return await get_first(http, [url] if is_file_url(url) else [f"{url}/{file}", url])


def partial_deadline(query: Query, share: float) -> float:
    """Return the `time.monotonic()` value at which `share` of the remaining time has passed."""
    return query.deadline - (query.deadline - time.monotonic()) * (1 - share)


@asynccontextmanager
async def read_timeout(location: str, deadline: float) -> AsyncIterator[None]:
    """Enforce a deadline for reading a location, and convert errors to SourceFailure."""
    try:
        async with asyncio.timeout(deadline - time.monotonic()):
            yield
    except TimeoutError:
        message = f"{printable_url(location)} did not answer in time"
        raise SourceFailure(message, kind=ErrorKind.TIMEOUT) from None
    except FormatError as error:
        raise SourceFailure(f"{printable_url(location)}: {error}", kind=ErrorKind.INVALID) from None
    except SettingsError as error:
        raise SourceFailure(str(error), kind=ErrorKind.SETTINGS) from None


def joined(results: Sequence[SourceResult], *notes: str | None) -> SourceResult:
    """Merge several results into one, adding `notes` to their own."""
    all_notes = [*(result.note for result in results), *notes]
    return SourceResult(
        [candidate for result in results for candidate in result.candidates],
        errors=[error for result in results for error in result.errors],
        sent=[sent for result in results for sent in result.sent],
        note="; ".join(dict.fromkeys(filter(None, all_notes))) or None,
    )


def _deduplicate(query: Query, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Keep the most relevant entry for each id. A listing may give one folder several names."""
    groups: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        groups.setdefault(identity_of(candidate.id), []).append(candidate)

    def best_of(group: list[Candidate]) -> Candidate:
        fits = query.matcher.judge(query.text, group, query.deadline).fits
        ranks = [(MATCH_ORDER[fit.match], -fit.closeness) for fit in fits]
        best = group[ranks.index(min(ranks))]
        others = dict.fromkeys(each.name for each in group if each.name != best.name)
        notes = [f"its files are also listed as {listed(others)}"] if others else []
        return evolve(best, notes=[*best.notes, *notes])

    return [best_of(group) if len(group) > 1 else group[0] for group in groups.values()]

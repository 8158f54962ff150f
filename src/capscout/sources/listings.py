"""Base classes for the sources that download published listings and search them locally.

Such a source reads from several places: sites, repositories on GitHub, or git addresses. The
places are read side by side, and one that fails does not affect the others.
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
from capscout.core.values.identity import GitHubFolder, GitPlace, identity_of
from capscout.core.values.text import listed, printable
from capscout.files.formats.links import github_folder
from capscout.files.threads import run_blocking
from capscout.index import Listing
from capscout.settings import Settings, SourceSettings

Parsed = TypeVar("Parsed", bound=SourceResult)

# These are shares of the time that is left. One of several places must leave time to inspect what
# the others list. One that is alone need only leave time to report that it hung.
SHARE_AMONG_OTHERS = 0.7
_SHARE_ALONE = 0.95
_CACHED_LISTINGS = 64
_BARE_HOST = re.compile(r"(?:[\w-]+(?:\.[\w-]+)+|localhost)(?::\d+)?(?:/\S*)?")
# Many sites answer a missing path with 403 or with their home page.
MISSING = (ErrorKind.NOT_FOUND, ErrorKind.AUTH, ErrorKind.INVALID)
LISTING_ENDINGS = (".json", ".js", ".md", ".txt")


class ListingSource(ABC):
    """A source that searches each place in its settings' `url` and `urls`."""

    name: str
    example = "https://example.com"  # This is shown to a user who has configured no place.
    defaults: Sequence[str] = ()

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.table = settings.source(self.name)
        self._parsed: LRUCache[Hashable, tuple[bytes, Any, Listing]] = LRUCache(_CACHED_LISTINGS)

    def places(self) -> Sequence[str]:
        return configured_places(self.table) or self.defaults

    @abstractmethod
    async def search_place(self, query: Query, place: str) -> SourceResult: ...

    async def status(self) -> SourceResult:
        if places := self.places():
            return SourceResult(note=f"reads {listed(map(printable_url, places))}")
        advice = f'set urls = ["{self.example}"] in {self.table.place}'
        return SourceResult(skipped=f"it has no place to read; {advice}")

    async def search(self, query: Query) -> SourceResult:
        places = self.places()
        return await self.search_places(query, places) if places else await self.status()

    async def search_places(self, query: Query, places: Sequence[str]) -> SourceResult:
        deadline = self.place_deadline(query, len(places))

        async def search_one(place: str) -> SourceResult:
            try:
                async with reading(place, deadline):
                    result = await self._search_or_use_defaults(query, place)
            except SourceFailure as failure:
                result = SourceResult(errors=[failure.as_error()])
            errors = [evolve(e, path=e.path or printable_url(place)) for e in result.errors]
            return evolve(result, errors=errors)

        result = joined(await asyncio.gather(*map(search_one, places)))
        return evolve(result, candidates=await run_blocking(_deduplicate, query, result.candidates))

    def place_deadline(self, query: Query, places: int) -> float:
        return part_of_time(query, SHARE_AMONG_OTHERS if places > 1 else _SHARE_ALONE)

    async def _search_or_use_defaults(self, query: Query, place: str) -> SourceResult:
        """Search a place. The user's GitHub host stands for the default repositories there."""
        try:
            return await self.search_place(query, place)
        except SourceFailure as failure:
            defaults = list(filter(github_place, self.defaults))
            if failure.kind is not ErrorKind.NOT_FOUND or not defaults:
                raise
            github = self.settings.source("github")
            if place not in (github.url(), github.url(key="raw_url")):
                raise
        return joined([await self.search_place(query, default) for default in defaults])

    async def shortlist(
        self, query: Query, key: Hashable, body: bytes, parse: Callable[[bytes], Parsed]
    ) -> Parsed:
        """Return the parsed listing, cut to its shortlist. An unchanged body is parsed once."""
        cached = self._parsed.get(key)
        if not cached or cached[0] != body:
            whole = await run_blocking(parse, body)
            cached = self._parsed[key] = (body, whole, Listing(whole.candidates))
        result: Parsed = evolve(cached[1], candidates=await cached[2].shortlist(query))
        return result


class RepositoryListingSource(ListingSource):
    """A source that reads its default repositories at tier 1, beside the user's own at tier 2."""

    example = "owner/repo"

    @abstractmethod
    async def search_repository(self, query: Query, place: str) -> SourceResult: ...

    def own_places(self) -> Sequence[str]:
        return configured_places(self.table)

    def places(self) -> Sequence[str]:
        """Return the places to read. By default, one outside GitHub turns the official ones off."""
        own, with_official = self.own_places(), self.table.get("official", bool)
        folders = list(map(github_place, own))
        if with_official is None:
            with_official = all(folders)
        named = {folder.full_name.lower() for folder in folders if folder}
        return [*(name for name in self.defaults if with_official and name not in named), *own]

    async def search_place(self, query: Query, place: str) -> SourceResult:
        try:
            result = await self.search_repository(query, place)
        except SourceFailure as failure:
            is_missing = failure.kind is ErrorKind.NOT_FOUND and place not in self.own_places()
            if is_missing and not self.uses_github_com():
                return SourceResult(note=f"this GitHub has no {place}")
            raise
        tier = 1 if self.is_official(place) else 2
        return evolve(result, candidates=[evolve(found, tier=tier) for found in result.candidates])

    def uses_github_com(self) -> bool:
        return not (self.settings.source("github").url() or own_api_url(self.table))

    def is_official(self, place: str) -> bool:
        """Return whether it is a default repository's main branch. Other refs may be a fork's."""
        folder = github_place(place)
        if folder is None:
            return False
        return folder.full_name.lower() in self.defaults and folder.ref in (None, "main")


def configured_places(table: SourceSettings) -> tuple[str, ...]:
    places = (place.strip().rstrip("/") for place in table.strings("url") + table.strings("urls"))
    return tuple(dict.fromkeys(filter(None, places)))


def own_api_url(table: SourceSettings) -> str:
    """Return the table's `url` if it names a GitHub API and not a repository, or else ""."""
    url = (table.get("url", str) or "").strip().rstrip("/")
    return "" if github_place(url) or git_place(url) else url


def github_place(place: str) -> GitHubFolder | None:
    """Parse `owner/repo[/path][@ref]`, the same with `#ref`, or any address on GitHub."""
    name, _, ref = place.partition("#")
    if place.startswith(("git:", "/", "~")) and not place.startswith("git://"):
        return None
    if folder := github_folder(name):
        return folder._replace(ref=folder.ref or ref or None)
    if GitPlace.parse(place):
        return None
    name, _, at_ref = name.partition("@")
    return GitHubFolder.parse(name, at_ref or ref or None)


def git_place(place: str, *, any_url: bool = False) -> GitPlace | None:
    """Parse a git address. Unless `any_url`, a web address needs `.git` or a `#ref`."""
    found = GitPlace.parse(os.path.expanduser(place), surely=True)
    if not found or found.address.startswith("."):
        return None
    is_page = place.lower().startswith("http") and not (found.ref or found.address.endswith(".git"))
    return found if any_url or not is_page else None


def web_place(place: str, expected: str = "a site or a URL") -> str:
    """Return a place as a URL, with https if it has no scheme. Raises SettingsError."""
    url = f"https://{place}" if _BARE_HOST.fullmatch(place) else place
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname:
            return url
    raise SettingsError(f"{printable_url(place)!r} is not {expected}")


def printable_url(place: str) -> str:
    """Return an address without its credentials, in a form that is safe to print."""
    return printable(redact(place))


def names_file(url: str) -> bool:
    return urlsplit(url).path.lower().endswith(LISTING_ENDINGS)


async def get_first(http: Http, urls: Sequence[str]) -> Response:
    """Return the cached response of the first URL that exists."""
    failures: list[SourceFailure] = []
    for url in urls:
        try:
            return await http.get_cached(url)
        except SourceFailure as failure:
            if failure.kind not in MISSING:
                raise
            failures.append(failure)
    raise min(failures, key=lambda failure: failure.kind is ErrorKind.NOT_FOUND)


async def get_listing(http: Http, url: str, file: str) -> Response:
    """Return a listing, given either its own URL or the prefix before its usual path `file`."""
    return await get_first(http, [url] if names_file(url) else [f"{url}/{file}", url])


def part_of_time(query: Query, share: float) -> float:
    """Return the `time.monotonic()` value at which this share of the remaining time is gone."""
    return query.deadline - (query.deadline - time.monotonic()) * (1 - share)


@asynccontextmanager
async def reading(place: str, deadline: float) -> AsyncIterator[None]:
    """Limit the time for reading a place, and turn its errors into SourceFailure."""
    try:
        async with asyncio.timeout(deadline - time.monotonic()):
            yield
    except TimeoutError:
        message = f"{printable_url(place)} did not answer in time"
        raise SourceFailure(message, kind=ErrorKind.TIMEOUT) from None
    except FormatError as error:
        raise SourceFailure(f"{printable_url(place)}: {error}", kind=ErrorKind.INVALID) from None
    except SettingsError as error:
        raise SourceFailure(str(error), kind=ErrorKind.SETTINGS) from None


def joined(results: Sequence[SourceResult], *notes: str | None) -> SourceResult:
    """Return the results as one, with any further notes."""
    all_notes = [*(result.note for result in results), *notes]
    return SourceResult(
        [candidate for result in results for candidate in result.candidates],
        errors=[error for result in results for error in result.errors],
        sent=[sent for result in results for sent in result.sent],
        note="; ".join(dict.fromkeys(filter(None, all_notes))) or None,
    )


def _deduplicate(query: Query, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Keep the best fit of each id, since a marketplace may list one folder under several names."""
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

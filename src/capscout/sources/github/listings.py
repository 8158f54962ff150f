"""Listings that are kept on GitHub: how people name them, and which ones are official."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from attrs import evolve

from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.protocols.http import Http
from capscout.core.source import Query, SourceResult, Stage
from capscout.core.values.identity import GitHubFolder, GitPlace
from capscout.settings import Settings
from capscout.sources import published

if TYPE_CHECKING:
    from capscout.sources.github.client import GitHub


def folder_of(place: str) -> GitHubFolder | None:
    """Parse `owner/repo[/path][@ref]`, the same with `#ref`, or any address on GitHub."""
    from capscout.files.formats.links import github_folder

    name, _, ref = place.partition("#")
    if place.startswith(("git:", "/", "~")) and not place.startswith("git://"):
        return None
    if folder := github_folder(name):
        return folder._replace(ref=folder.ref or ref or None)
    if GitPlace.parse(place):
        return None
    name, _, at_ref = name.partition("@")
    return GitHubFolder.parse(name, at_ref or ref or None)


def git_place(place: str, *, on_the_web: bool = False) -> GitPlace | None:
    """Parse a git address. Unless `on_the_web`, a web address needs `.git` or a `#ref`."""
    found = GitPlace.parse(os.path.expanduser(place), surely=True)
    is_a_page = place.lower().startswith("http") and not (
        found and (found.ref or found.address.endswith(".git"))
    )
    return (
        found
        if found and not found.address.startswith(".") and (on_the_web or not is_a_page)
        else None
    )


def github_of(settings: Settings, source: str, http: Http) -> "GitHub":
    """Return the client for `[sources.github]`, or for the API that the source's `url` names."""
    from capscout.sources.github.client import GitHub

    own = settings.source(source)
    if api_of(settings, source):
        table = {**settings.source("github").table, "url": own.url()}
        table["raw_url"] = own.url(key="raw_url") or table.get("raw_url")
        settings = evolve(settings, sources={"github": table})
    return GitHub(settings, http)


def api_of(settings: Settings, source: str) -> str | None:
    url = (settings.source(source).get("url", str) or "").strip().rstrip("/")
    return url if url and not (folder_of(url) or git_place(url)) else None


def meant_github(settings: Settings, place: str, failure: SourceFailure) -> bool:
    """Whether `place` is the user's GitHub host itself, which stands for its default listing."""
    github = settings.source("github")
    hosts = (github.url(), github.url(key="raw_url"))
    return failure.kind is ErrorKind.NOT_FOUND and place in hosts


class OfficialAndOwn(ABC):
    """A source that reads official places at tier 1, and the user's own at tier 2."""

    name: str
    official: Sequence[str]
    stage = Stage.REMOTE
    tier = 2

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._table = settings.source(self.name)

    async def status(self) -> SourceResult:
        return published.status_of(self._table, self._places(), "owner/repo")

    async def search(self, query: Query) -> SourceResult:
        if not (named := self._places()):
            return await self.status()
        return await self._search_each(query, named)

    async def _search_each(self, query: Query, places: Sequence[str]) -> SourceResult:
        return await published.search_each(query, places, lambda place: self._tiered(query, place))

    @abstractmethod
    async def _search(self, query: Query, place: str) -> SourceResult: ...

    def _own(self) -> Sequence[str]:
        return published.configured(self._table)

    def _places(self) -> Sequence[str]:
        """Return the places to read. By default, one outside GitHub turns the official ones off."""
        own, wanted = self._own(), self._table.get("official", bool)
        folders = list(map(folder_of, own))
        if not (all(folders) if wanted is None else wanted):
            return own
        named = {folder.full_name.lower() for folder in folders if folder}
        return [*(name for name in self.official if name not in named), *own]

    async def _tiered(self, query: Query, place: str) -> SourceResult:
        try:
            result = await self._search(query, place)
        except SourceFailure as failure:
            if meant_github(self._settings, place, failure):
                return published.joined([await self._tiered(query, name) for name in self.official])
            other_host = self._settings.source("github").url() or api_of(self._settings, self.name)
            if failure.kind is ErrorKind.NOT_FOUND and other_host and place not in self._own():
                return SourceResult(note=f"this GitHub has no {place}")
            raise
        tier = 1 if self._is_official(folder_of(place)) else 2
        return evolve(result, candidates=[evolve(found, tier=tier) for found in result.candidates])

    def _is_official(self, folder: GitHubFolder | None) -> bool:
        """Whether it is official. Other refs are not, since GitHub serves forks' commits too."""
        if folder is None:
            return False
        return folder.full_name.lower() in self.official and folder.ref in (None, "main")

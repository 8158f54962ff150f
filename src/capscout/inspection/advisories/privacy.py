"""Decide which package names may be sent to OSV. In doubt, a name is private."""

import asyncio
from collections.abc import Sequence
from urllib.parse import quote, urlsplit

from capscout.core.errors import SourceFailure
from capscout.core.protocols.http import Http
from capscout.core.values.identity import GitHubFolder
from capscout.files.formats.dependencies import NPM, PYPI, Dependency
from capscout.http.addresses import is_loopback, is_private
from capscout.settings import Settings
from capscout.sources.github.client import GitHub
from capscout.sources.npm.client import Npm

_PYTHON_INDEXES = ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_INDEX", "UV_DEFAULT_INDEX")


async def is_public(
    source: str, settings: Settings, http: Http, *, has_stars: bool = False
) -> bool:
    """Whether anyone can read what has this id, so that the names in its files are no secret.

    `has_stars` says that GitHub's API has described the repository to this search.
    """
    scheme, _, name = source.partition(":")
    try:
        if scheme == "npm":
            return await _is_public_on_npm(name, settings, http)
        if scheme == "github" and (folder := GitHubFolder.parse(source)):
            github = GitHub(settings, http)
            if await _is_on_an_intranet(github.url):
                return False
            is_open = has_stars and not await github.token()
            return is_open or not (await github.repository(folder)).private
        if scheme == "well-known":
            return not await _is_on_an_intranet(f"https://{name}")
    except SourceFailure:
        return False
    return scheme == "clawhub"


async def from_public_registries(
    dependencies: Sequence[Dependency], settings: Settings, http: Http
) -> list[Dependency]:
    """Return those that neither their files nor the user's settings tie to a private registry."""

    async def is_shareable(each: Dependency) -> bool:
        package = each.package
        if each.has_own_index:
            return False
        if package.ecosystem == PYPI:
            indexes = " ".join(settings.env.get(name, "") for name in _PYTHON_INDEXES)
            return "@" not in indexes  # an index that needs a password
        if package.ecosystem != NPM:
            return True
        try:
            registry = await Npm(settings, http).registry(package.name)
            is_elsewhere = each.url and urlsplit(each.url).netloc != urlsplit(registry).netloc
            return not is_elsewhere and await _is_public_on_npm(package.name, settings, http)
        except (SourceFailure, ValueError):
            return False

    answers = await asyncio.gather(*map(is_shareable, dependencies))
    return [each for each, answer in zip(dependencies, answers, strict=True) if answer]


async def _is_public_on_npm(name: str, settings: Settings, http: Http) -> bool:
    registries = await Npm(settings, http).registries()
    url = registries.url_for(name)
    if registries.has_own_registry(name) or await http.once(url, lambda: _is_on_an_intranet(url)):
        return False
    if registries.token_for(url):  # raises if the registry shows it only to those who log in
        await http.get(f"{url}/{quote(name, safe='@')}/latest")
    return True


async def _is_on_an_intranet(url: str) -> bool:
    """A service on this very machine is taken for a proxy of the public one."""
    host = urlsplit(url).hostname or "localhost"
    return not is_loopback(host) and await is_private(host)

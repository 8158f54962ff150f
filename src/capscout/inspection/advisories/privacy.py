"""Decides which package names may be sent to OSV. In doubt, a name counts as private."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import compress
from urllib.parse import quote, urlsplit

from capscout.core.errors import SourceFailure
from capscout.core.protocols.http import Http
from capscout.core.values.identity import GitHubFolder
from capscout.files.formats.pinned_dependencies import NPM, PYPI, Dependency
from capscout.http.addresses import is_loopback, is_private
from capscout.settings import Settings
from capscout.sources.github.client import GitHub
from capscout.sources.npm.client import Npm

_PYTHON_INDEXES = ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_INDEX", "UV_DEFAULT_INDEX")


async def shareable(
    dependencies: Sequence[Dependency],
    source: str | None,
    settings: Settings,
    http: Http,
    *,
    has_stars: bool,
) -> Sequence[Dependency]:
    """Return all of a public source's dependencies, and none of any other source's.

    With no source, return those that would be downloaded from a public registry. `has_stars` says
    that GitHub's API has already described the repository to this search.
    """
    if source is None:
        checks = (_is_from_public_registry(each, settings, http) for each in dependencies)
        return list(compress(dependencies, await asyncio.gather(*checks)))
    check = partial(_is_public, source, settings, http, has_stars)
    return dependencies if await http.once(("is public", source), check) else ()


async def _is_public(source: str, settings: Settings, http: Http, has_stars: bool) -> bool:
    scheme, _, name = source.partition(":")
    with suppress(SourceFailure):
        if scheme == "npm":
            return await _is_public_on_npm(name, settings, http)
        if scheme == "github" and (folder := GitHubFolder.parse(source)):
            github = GitHub(settings, http)
            if await _is_on_an_intranet(github.url):
                return False
            was_seen_anonymously = has_stars and not await github.token()
            return was_seen_anonymously or not (await github.repository(folder)).private
        if scheme == "well-known":
            return not await _is_on_an_intranet(f"https://{name}")
    return scheme == "clawhub"


async def _is_from_public_registry(dependency: Dependency, settings: Settings, http: Http) -> bool:
    package, url = dependency.package, dependency.url
    if dependency.has_own_index:
        return False
    if package.ecosystem == PYPI:  # An index whose address has a password is private.
        return not any("@" in settings.env.get(name, "") for name in _PYTHON_INDEXES)
    if package.ecosystem != NPM:
        return True
    with suppress(SourceFailure, ValueError):
        registry = await Npm(settings, http).registry(package.name)
        if not url or urlsplit(url).netloc == urlsplit(registry).netloc:
            return await _is_public_on_npm(package.name, settings, http)
    return False


async def _is_public_on_npm(name: str, settings: Settings, http: Http) -> bool:
    registries = await Npm(settings, http).registries()
    url = registries.url_for(name)
    if registries.has_own_registry(name) or await http.once(url, lambda: _is_on_an_intranet(url)):
        return False
    if registries.token_for(url):  # Ask without the token. This raises if a login is needed.
        await http.get(f"{url}/{quote(name, safe='@')}/latest")
    return True


async def _is_on_an_intranet(url: str) -> bool:
    """Return whether the host is private. A loopback one is taken for a proxy of a public one."""
    host = urlsplit(url).hostname or "localhost"
    return not is_loopback(host) and await is_private(host)

"""A client for an npm registry. Every failure is a SourceFailure."""

from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import quote

from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.protocols.http import Http, Token
from capscout.core.values.identity import GitHubFolder
from capscout.files.formats.links import NPM_NAME
from capscout.files.formats.records import Record, changed_shape, count, records_in, table, text
from capscout.files.threads import run_blocking
from capscout.settings import Settings
from capscout.sources.npm.npmrc import npm_configuration
from capscout.sources.programs import output_of

NO_REGISTRY = "no npm registry is known; install npm, or set [sources.npm] url"
_LONGEST_PAGE = 250
_MOST_PAGES = 5
_DOCUMENT_BYTES = 50 * 1024 * 1024  # it holds every version that was ever published
_TARBALL_BYTES = 50 * 1024 * 1024
# With --global npm reads no project's file; without the other two it would go online and log.
_ASK_NPM = ("config", "get", "registry", "--global", "--no-update-notifier", "--logs-max=0")
_SCHEMES = {":_authToken": "Bearer ", ":_auth": "Basic "}


class Registries:
    """The user's registries and their tokens. Creating one blocks, and may run npm."""

    def __init__(self, settings: Settings) -> None:
        self._named = settings.source("npm").url()
        self._config = npm_configuration(settings)
        if not self._named and not self._config.get("registry"):
            self._config["registry"] = output_of("npm", *_ASK_NPM, env=settings.env) or ""

    def url_for(self, name: str = "") -> str:
        """Return the URL of a package's registry, or "" if none is set."""
        scoped = self._config.get(f"{name.partition('/')[0]}:registry")
        url = self._named or scoped or self._config.get("registry", "")
        if url and not url.lower().startswith(("http://", "https://")):
            raise SourceFailure(
                "the registry in your npm configuration must start with http:// or https://",
                kind=ErrorKind.SETTINGS,
            )
        return url.rstrip("/")

    def has_own_registry(self, name: str) -> bool:
        """Whether the package's scope is set to another registry than the default one."""
        scoped = self._config.get(f"{name.partition('/')[0]}:registry", "").rstrip("/")
        return scoped not in ("", self.url_for())

    def token_for(self, registry: str) -> Token | None:
        """Return the token of the longest `//host/path` that prefixes the URL, as npm does."""
        place = registry.partition(":")[2]
        while place.strip("/"):
            for key, prefix in _SCHEMES.items():
                if secret := self._config.get(f"{place}/{key}") or self._config.get(place + key):
                    return Token(secret, registry, prefix=prefix)
            place = place.rpartition("/")[0]
        return None


class Npm:
    """The client for one search. Instances that share an `http` share its responses."""

    def __init__(self, settings: Settings, http: Http) -> None:
        self._settings = settings
        self._http = http

    async def registry(self, name: str = "") -> str:
        """Return the URL of a package's registry, or "" if none is set."""
        return (await self.registries()).url_for(name)

    async def search(self, text: str, limit: int) -> list[Any]:
        url, token = await self._access("")
        hits: list[Any] = []
        params: dict[str, str | int] = {"text": text, "size": min(limit, _LONGEST_PAGE)}
        for _ in range(_MOST_PAGES):
            answer = await self._http.get(
                f"{url}/-/v1/search", params=params | {"from": len(hits)}, token=token
            )
            page = await run_blocking(answer.json)
            hits += (more := records_in(page, "objects")[:limit])
            if not more or len(hits) >= min(limit, count(page.get("total")) or 0):
                break
        return hits[:limit]

    async def package(self, name: str) -> Record:
        """Return the package document, which is sure to have a `versions` table."""
        if not NPM_NAME.fullmatch(name):
            raise SourceFailure(f"{name!r:.80} is not a package's name", kind=ErrorKind.INVALID)

        async def ask() -> Record:
            url, token = await self._access(name)
            answer = await self._http.get(
                f"{url}/{quote(name, safe='@')}",
                headers={"Accept": "application/json"},
                token=token,
                limit=_DOCUMENT_BYTES,
            )
            document = table(await run_blocking(answer.json))
            if "unpublished" in table(document.get("time")) and not document.get("versions"):
                raise SourceFailure(f"{name} was unpublished", kind=ErrorKind.NOT_FOUND)
            if not isinstance(document.get("versions"), dict):
                raise changed_shape("the npm registry", "no `versions` table")
            return document

        return await self._http.once(("npm package", name), ask)

    async def tarball(self, name: str, url: str, *, limit: int = _TARBALL_BYTES) -> bytes:
        """Download a version's `dist.tarball`. The caller must check `dist.integrity`."""
        registry, token = await self._access(name)
        return (await self._http.get(url, token=token, listed_by=registry, limit=limit)).body

    async def registries(self) -> Registries:
        return await self._http.once(Registries, partial(run_blocking, Registries, self._settings))

    async def _access(self, name: str) -> tuple[str, Token | None]:
        registries = await self.registries()
        if not (url := registries.url_for(name)):
            raise SourceFailure(NO_REGISTRY, kind=ErrorKind.SETTINGS)
        return url, registries.token_for(url)


def repository_of(manifest: Mapping[str, Any]) -> GitHubFolder | None:
    """Return the GitHub folder that a `package.json` names, in any of npm's spellings."""
    field = manifest.get("repository")
    address = text(field) or text(table(field).get("url")) or ""
    folder = GitHubFolder.from_url(address) or GitHubFolder.parse(address.partition("#")[0])
    if folder and (directory := text(table(field).get("directory"))):
        return GitHubFolder.parse(f"{folder.full_name}/{directory}")
    return folder

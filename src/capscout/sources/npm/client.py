"""A client for the npm registries that the user has configured. Every failure is a SourceFailure.

Only the user's own npm configuration is read. A project's `.npmrc` is untrusted.
"""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from capscout.core.errors import ErrorKind, FormatError, SourceFailure
from capscout.core.protocols.http import Http, Token
from capscout.files.formats.documents import read_text
from capscout.files.formats.links import NPM_NAME
from capscout.files.formats.records import Record, changed_shape, count, records_in, table
from capscout.files.safe_io import cause_of, read_bytes
from capscout.files.threads import run_blocking
from capscout.settings import Settings
from capscout.sources.live_search import PAGE_SIZE, get_json
from capscout.sources.programs import output_of

NO_REGISTRY = "no npm registry is known; install npm, or set [sources.npm] url"
_MAX_PAGES = 5
_MAX_DOWNLOAD_BYTES = 50 * 1024 * 1024  # A package document has every version ever published.
# --global stops npm reading a project's .npmrc. The other flags stop it going online and logging.
_GET_REGISTRY = "config get registry --global --no-update-notifier --logs-max=0"
_TOKEN_PREFIXES = {":_authToken": "Bearer ", ":_auth": "Basic "}
_ENV_PREFIX = "npm_config_"
_VARIABLE = re.compile(r"\$\{([^${}?]+)\??\}")


class Npm:
    """The npm client for one search. Clients with the same `http` share their responses."""

    def __init__(self, settings: Settings, http: Http) -> None:
        self._settings = settings
        self._http = http

    async def registries(self) -> "Registries":
        return await self._http.once(Registries, partial(run_blocking, Registries, self._settings))

    async def registry(self, name: str = "") -> str:
        """Return the URL of a package's registry, or "" if none is set."""
        return (await self.registries()).url_for(name)

    async def search(self, text: str) -> list[Any]:
        url, token = await self._url_and_token("")
        hits: list[Any] = []
        for _ in range(_MAX_PAGES):
            params: dict[str, str | int] = {"text": text, "size": PAGE_SIZE, "from": len(hits)}
            page = await get_json(self._http, f"{url}/-/v1/search", params=params, token=token)
            more = records_in(page, "objects")[:PAGE_SIZE]
            hits += more
            if not more or len(hits) >= min(PAGE_SIZE, count(page.get("total")) or 0):
                break
        return hits[:PAGE_SIZE]

    async def package(self, name: str) -> Record:
        """Return the registry's document for a package, after checking that it has `versions`."""
        if not NPM_NAME.fullmatch(name):
            raise SourceFailure(f"{name!r:.80} is not a package's name", kind=ErrorKind.INVALID)

        async def request() -> Record:
            url, token = await self._url_and_token(name)
            document = await get_json(
                self._http,
                f"{url}/{quote(name, safe='@')}",
                headers={"Accept": "application/json"},
                token=token,
                limit=_MAX_DOWNLOAD_BYTES,
            )
            if "unpublished" in table(document.get("time")) and not document.get("versions"):
                raise SourceFailure(f"{name} was unpublished", kind=ErrorKind.NOT_FOUND)
            if not isinstance(document.get("versions"), dict):
                raise changed_shape("the npm registry", "no `versions` table")
            return document

        return await self._http.once(("npm package", name), request)

    async def tarball(self, name: str, url: str) -> bytes:
        """Download a version's `dist.tarball`. The caller must check `dist.integrity`."""
        registry, token = await self._url_and_token(name)
        request = self._http.get(url, token=token, listed_by=registry, limit=_MAX_DOWNLOAD_BYTES)
        return (await request).body

    async def _url_and_token(self, name: str) -> tuple[str, Token | None]:
        registries = await self.registries()
        if not (url := registries.url_for(name)):
            raise SourceFailure(NO_REGISTRY, kind=ErrorKind.SETTINGS)
        return url, registries.token_for(url)


class Registries:
    """The user's registries and their tokens. Creating one blocks, and may run npm."""

    def __init__(self, settings: Settings) -> None:
        self._configured_url = settings.source("npm").url()
        self._config = _npm_configuration(settings)
        if not self._configured_url and not self._config.get("registry"):
            printed = output_of("npm", *_GET_REGISTRY.split(), env=settings.env)
            self._config["registry"] = printed or ""

    def url_for(self, name: str = "") -> str:
        """Return the URL of a package's registry, or "" if none is set."""
        url = self._configured_url or self._scope_url(name) or self._config.get("registry", "")
        if url and not url.lower().startswith(("http://", "https://")):
            message = "the registry in your npm configuration must start with http:// or https://"
            raise SourceFailure(message, kind=ErrorKind.SETTINGS)
        return url.rstrip("/")

    def has_own_registry(self, name: str) -> bool:
        """Return whether the package's scope is set to another registry than the default one."""
        return self._scope_url(name) not in ("", self.url_for())

    def token_for(self, registry: str) -> Token | None:
        """Return the token of the longest `//host/path` that prefixes the URL, as npm does."""
        address, config = registry.partition(":")[2], self._config
        while address.strip("/"):
            for key, prefix in _TOKEN_PREFIXES.items():
                if secret := config.get(f"{address}/{key}") or config.get(address + key):
                    return Token(secret, registry, prefix=prefix)
            address = address.rpartition("/")[0]
        return None

    def _scope_url(self, name: str) -> str:
        return self._config.get(f"{name.partition('/')[0]}:registry", "").rstrip("/")


def _npm_configuration(settings: Settings) -> dict[str, str]:
    """Return npm's global file, overridden by the user's file and then by the environment."""
    from_env = {
        _normalise_key(name[len(_ENV_PREFIX) :]): value
        for name, value in settings.env.items()
        if name.lower().startswith(_ENV_PREFIX) and value
    }
    config = _read_npmrc(from_env.get("userconfig", "~/.npmrc"), settings) | from_env
    prefix = config.get("prefix")
    global_file = config.get("globalconfig") or (prefix and f"{prefix}/etc/npmrc")
    return _read_npmrc(global_file, settings) | config if global_file else config


def _read_npmrc(name: str, settings: Settings) -> dict[str, str]:
    path = Path(settings.home, name.removeprefix("~/"))
    try:
        return parse_npmrc(read_text(read_bytes(path)), settings.env)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, FormatError) as error:
        raise SourceFailure(f"{path}: {cause_of(error)}", kind=ErrorKind.SETTINGS) from None


def parse_npmrc(content: str, env: Mapping[str, str]) -> dict[str, str]:
    config = {}
    for line in map(str.strip, content.splitlines()):
        if line.startswith("["):
            break  # npm reads nothing from a section.
        key, equals, value = (part.strip() for part in line.partition("="))
        if equals and not key.startswith((";", "#")):
            is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
            value = value[1:-1] if is_quoted else re.split("[;#]", value)[0].strip()
            config[_normalise_key(key)] = _VARIABLE.sub(lambda found: env.get(found[1], ""), value)
    return config


def _normalise_key(key: str) -> str:
    return key if key.startswith("//") else key.lower()

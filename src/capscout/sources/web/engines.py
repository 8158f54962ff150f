"""The web search engines. Each turns a query into records that have a `url`."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from itertools import islice
from typing import Any

from attrs import frozen

from capscout.core.errors import ErrorKind, SettingsError, SourceFailure
from capscout.core.protocols.http import Http, HttpFailure, Token
from capscout.files.formats.records import records_in, table
from capscout.files.threads import run_blocking
from capscout.settings import Settings

BRAVE_URL = "https://api.search.brave.com"
_BRAVE_PAGE = 20  # its longest
_MOST_HITS = 50
_FIELDS = ("url", "title", "snippet", "description", "content")


@frozen
class Engine:
    name: str
    ask: Callable[[str, Http], Awaitable[list[Any]]]


def configured_engine(settings: Settings) -> Engine | None:
    """Return the engine in the settings, if there is one.

    A `url` is SearXNG's unless `provider` says otherwise, so Brave's key is never sent elsewhere.
    """
    config, env = settings.source("web"), settings.env
    provider = (config.get("provider", str) or "").lower()
    if provider not in ("", "searxng", "brave"):
        raise SettingsError(f'{config.place} provider must be "searxng" or "brave"')
    if provider != "brave" and (url := config.url(env.get("SEARXNG_URL", ""))):
        return _searxng(url)
    if provider != "searxng" and (key := env.get("BRAVE_API_KEY", "").strip()):
        return _brave(config.url(BRAVE_URL), key)
    return None


def _searxng(url: str) -> Engine:
    async def ask(text: str, http: Http) -> list[Any]:
        try:
            answer = await http.get(f"{url}/search", params={"q": text, "format": "json"})
        except HttpFailure as failure:
            if failure.status != 403:
                raise
            advice = "add `json` to `search.formats` in SearXNG's settings.yml"
            raise SourceFailure(f"{failure}; {advice}", kind=failure.kind) from None
        results = records_in(page := await run_blocking(answer.json), "results")[:_MOST_HITS]
        if not results and page.get("unresponsive_engines"):
            message = "SearXNG found nothing, but some of its engines did not answer"
            raise SourceFailure(message, kind=ErrorKind.NETWORK)
        return results

    return Engine("SearXNG", ask)


def _brave(url: str, key: str) -> Engine:
    async def ask(text: str, http: Http) -> list[Any]:
        answer = await http.get(
            f"{url}/res/v1/web/search",
            params={"q": text, "count": _BRAVE_PAGE, "text_decorations": "false"},
            headers={"Accept": "application/json"},
            token=Token(key, url, header="X-Subscription-Token", prefix=""),
        )
        page = table(await run_blocking(answer.json))
        nothing = page.get("type") == "search" and page.get("web") is None
        return [] if nothing else records_in(page.get("web"), "results")[:_MOST_HITS]

    return Engine("Brave", ask)


def host_engine(search: Callable[[str], object]) -> Engine:
    async def ask(text: str, _: Http) -> list[Any]:
        hits = await run_blocking(search, text)
        if inspect.isawaitable(hits):
            hits = await hits
        if not isinstance(hits, Iterable) or isinstance(hits, str | Mapping):
            raise SourceFailure(
                f"the search function returned {type(hits).__name__}, not a list of hits",
                kind=ErrorKind.INVALID,
            )
        return await run_blocking(list, map(_record_of, islice(hits, _MOST_HITS)))

    return Engine("the host program's search", ask)


def _record_of(hit: object) -> dict[str, object]:
    if isinstance(hit, str):
        return {"url": hit}
    if isinstance(hit, Mapping):
        return dict(hit)
    return {name: getattr(hit, name, None) for name in _FIELDS}

"""Sends requests with aiohttp. It follows redirects itself, to check each new address."""

import asyncio
import re
import ssl
import time
from importlib.metadata import version
from pathlib import Path

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.protocols.http import MAX_BODY_BYTES, HttpFailure, Options
from capscout.core.values.addresses import has_ambiguous_host, redact
from capscout.core.values.text import printable
from capscout.files.threads import run_blocking
from capscout.http.addresses import (
    PrivateAddress,
    Resolver,
    is_private,
    is_private_as_written,
    public_socket,
)
from capscout.http.answer import Answer, place_of, refusal
from capscout.http.cache import ListingCache
from capscout.http.environment import proxy_for, tls_context
from capscout.http.failures import failure_for
from capscout.http.memo import Memo
from capscout.http.retries import with_retries

MAX_REDIRECTS = 5
_REDIRECTS = (301, 302, 303, 307, 308)
_ERROR_BODY_BYTES = 8 * 1024
_CONNECTIONS_PER_HOST = 32
_SHORTEST_QUERY_SECRET = 6
# For callers whose deadline is far off; a search's own deadline comes first.
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=30, sock_read=90)
_USER_AGENT = f"capscout/{version('capscout')}"
# All that a request keeps of its caller's headers when it is redirected to another origin.
_HARMLESS_HEADERS = ("accept", "content-type", "if-none-match")


class Transport:
    def __init__(self, cache_dir: Path | None) -> None:
        self.cache = ListingCache(cache_dir, self.send)
        self._sessions: dict[bool, aiohttp.ClientSession] = {}
        self._memo = Memo()

    async def aclose(self) -> None:
        while self._sessions:
            await self._sessions.popitem()[1].close()

    async def send(self, url: str, body: bytes | None, options: Options, deadline: float) -> Answer:
        """Send a GET, or a POST if there is a JSON body, retrying until the deadline."""
        target = _parsed(url, params=options.get("params"))
        failures: list[HttpFailure] = []

        async def attempt() -> Answer:
            if failures:
                try:
                    _meter(options)
                except SourceFailure:
                    # With no budget for a retry, what went wrong is still the first failure.
                    raise _BudgetSpent from None
            else:
                _meter(options)
            try:
                return await self._follow(target, body, options)
            except HttpFailure as failure:
                failures.append(failure)
                raise

        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                return await with_retries(attempt, deadline)
        except _BudgetSpent:
            raise failures[-1] from None
        except TimeoutError:
            raise HttpFailure(
                f"{place_of(target)} did not answer in time", kind=ErrorKind.TIMEOUT
            ) from None

    async def _follow(self, first: URL, body: bytes | None, options: Options) -> Answer:
        url = first
        for _ in range(MAX_REDIRECTS + 1):
            headers = _headers(url, first, body, options)
            guarded = await _is_guarded(url, first, options.get("listed_by"))
            if "Authorization" in headers:
                url = url.with_user(None)
            answer = await self._exchange(
                url, body, headers, options.get("limit", MAX_BODY_BYTES), guarded
            )
            if answer.status < 300 or (answer.status == 304 and "If-None-Match" in headers):
                return answer
            if answer.status not in _REDIRECTS or "Location" not in answer.headers:
                raise refusal(answer, _secrets(first, options))
            url = _parsed(answer.headers["Location"], base=url)
            if answer.url.startswith("https:") and url.scheme != "https":
                raise answer.invalid("a redirect from https to plain http")
            if answer.status < 307:
                body = None
            if _same_origin(url, first):
                _meter(options)
        raise HttpFailure(
            f"{place_of(first)} redirects more than {MAX_REDIRECTS} times", kind=ErrorKind.INVALID
        )

    async def _exchange(
        self, url: URL, body: bytes | None, headers: CIMultiDict[str], limit: int, guarded: bool
    ) -> Answer:
        host = url.raw_host or ""
        try:
            proxy = await self._memo.once(url.origin(), lambda: run_blocking(proxy_for, url))
            # A proxy resolves the name itself, so the name is all that can be judged here.
            if guarded and (await is_private(host) if proxy else is_private_as_written(host)):
                raise PrivateAddress
            tls: ssl.SSLContext | bool = True
            if "https" in (url.scheme, proxy and proxy.scheme):
                tls = await self._memo.once("tls", lambda: run_blocking(tls_context))
            async with self._session(guarded and not proxy).request(
                "GET" if body is None else "POST",
                url,
                data=body,
                headers=headers,
                allow_redirects=False,
                proxy=proxy,
                ssl=tls,
            ) as response:
                return Answer(
                    status=response.status,
                    url=str(url.with_user(None)),
                    headers=response.headers,
                    body=await _read(response, url, limit),
                )
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise failure_for(error, url) from None

    def _session(self, guarded: bool) -> aiohttp.ClientSession:
        """Return the session for guarded or unguarded requests.

        They are separate, so an untrusted URL never reuses a connection that was not checked.
        """
        if guarded not in self._sessions:
            self._sessions[guarded] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(
                    limit=0,  # or hung hosts could starve the others
                    limit_per_host=_CONNECTIONS_PER_HOST,
                    resolver=Resolver(),
                    socket_factory=public_socket if guarded else None,
                ),
                cookie_jar=aiohttp.DummyCookieJar(),
                headers={"User-Agent": _USER_AGENT},
                middlewares=[_disable_resend],
                timeout=_TIMEOUT,
            )
        return self._sessions[guarded]


class _BudgetSpent(Exception):
    """Ends the retries when the request budget is spent."""


async def _disable_resend(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Stop aiohttp from resending a GET by itself, which would bypass retries and budgets."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError):
        raise aiohttp.ClientConnectionError from None


def _secrets(url: URL, options: Options) -> list[str]:
    """Return the values in a request that may be secret, both decoded and as they were sent."""
    token, params = options.get("token"), options.get("params") or {}
    in_query = [value for name, value in url.query.items() if name not in params]
    in_query += re.findall(r"=([^&]+)", url.raw_query_string) if in_query else []
    values = [token.secret if token else None, url.password or url.user]
    values += [value for value in in_query if len(value) >= _SHORTEST_QUERY_SECRET]
    return [value for value in values if value]


def _meter(options: Options) -> None:
    if meter := options.get("meter"):
        meter()


def _parsed(text: str, *, params: aiohttp.typedefs.Query = None, base: URL | None = None) -> URL:
    if base is None and has_ambiguous_host(text):
        raise HttpFailure(
            f"the password for {printable(redact(text))} has a /, ? or #; "
            "write these as %2F, %3F and %23",
            kind=ErrorKind.INVALID,
        )
    try:
        url = base.join(URL(text, encoded=text.isascii())) if base else URL(text)
        if url.scheme in ("http", "https") and url.host and url.port:
            return url.extend_query(params) if params else url
    except ValueError:
        pass
    what = f"{place_of(base)} redirects to" if base else "cannot ask"
    raise HttpFailure(f"{what} an address that is not an http or https URL", kind=ErrorKind.INVALID)


def _same_origin(one: URL, other: URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)


def _headers(url: URL, first: URL, body: bytes | None, options: Options) -> CIMultiDict[str]:
    headers = CIMultiDict(
        (name, value)
        for name, value in (options.get("headers") or {}).items()
        if _same_origin(url, first) or name.lower() in _HARMLESS_HEADERS
    )
    if body is not None:
        headers["Content-Type"] = "application/json"
    if (token := options.get("token")) and _same_origin(url, _parsed(token.url)):
        if not (token.secret.isascii() and token.secret.isprintable()):
            raise HttpFailure(
                f"the token for {url.host} has a line break or a character that no token has",
                kind=ErrorKind.SETTINGS,
            )
        headers[token.header] = token.prefix + token.secret
    return headers


async def _is_guarded(url: URL, first: URL, listed_by: str | None) -> bool:
    """Return whether this request may reach public addresses only."""
    if listed_by is not None:
        return not (listed_by and _same_origin(url, _parsed(listed_by)))
    # A service inside the user's network may redirect within it; one outside may not lead in.
    return not _same_origin(url, first) and not await is_private(first.raw_host or "")


async def _read(response: aiohttp.ClientResponse, url: URL, limit: int) -> bytes:
    refused = response.status >= 300
    too_big = HttpFailure(
        f"{place_of(url)} is over the limit of {limit:,} bytes", kind=ErrorKind.INVALID
    )
    plain = "Content-Encoding" not in response.headers
    if not refused and plain and (response.content_length or 0) > limit:
        raise too_big
    body = bytearray()
    async for chunk in response.content.iter_chunked(64 * 1024):
        body += chunk
        if refused and len(body) > _ERROR_BODY_BYTES:
            break
        if not refused and len(body) > limit:
            raise too_big
    return bytes(body)

"""Sends an HTTP request, with retries and redirects, and keeps its token from other hosts.

Redirects are followed here and not by aiohttp, so that each new address is checked. Retries do not
use the stamina library, whose hooks are process-wide and may log to standard output.
"""

import asyncio
import random
import re
import time
from contextlib import suppress
from pathlib import Path

from multidict import CIMultiDict
from yarl import URL

from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.protocols.http import MAX_BODY_BYTES, HttpFailure, RequestOptions
from capscout.core.values.addresses import has_ambiguous_host, redact
from capscout.core.values.text import printable
from capscout.http.addresses import is_private
from capscout.http.cache import ResponseCache
from capscout.http.connections import Connections, Unreachable
from capscout.http.response import HttpResponse, short_url

_MAX_REDIRECTS = 5
_REDIRECT_STATUSES = (301, 302, 303, 307, 308)
# Only these headers follow a redirect to another origin, since others may hold secrets.
_CROSS_ORIGIN_HEADERS = ("accept", "content-type", "if-none-match")
_MIN_QUERY_SECRET_LENGTH = 6

_TRANSIENT_STATUSES = (429, 502, 503, 504)
_BACKOFF_SECONDS = (0.1, 0.2)  # The wait before each retry, unless the service names one.
_JITTER_SECONDS = 0.1
_MIN_RETRY_SECONDS = 0.35  # A retry with less time left would only turn into a timeout.
_MAX_WAIT_SECONDS = 120.0


class Transport:
    def __init__(self, cache_dir: Path | None) -> None:
        self.cache = ResponseCache(cache_dir, self.send)
        self._connections = Connections()

    async def aclose(self) -> None:
        await self._connections.aclose()

    async def send(
        self, url: str, options: RequestOptions, deadline: float, *, body: bytes | None = None
    ) -> HttpResponse:
        """Send a GET, or a POST if there is a JSON body, and return a successful response."""
        target = _parse_url(url).extend_query(options.get("params"))
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                _call_meter(options)
                for backoff in _BACKOFF_SECONDS:
                    try:
                        return await self._follow_redirects(target, body, options)
                    except HttpFailure as failure:
                        if not await _wait_to_retry(failure, backoff, options, deadline):
                            raise
                return await self._follow_redirects(target, body, options)
        except TimeoutError:
            message = f"{short_url(target)} did not answer in time"
            raise HttpFailure(message, kind=ErrorKind.TIMEOUT) from None

    async def _follow_redirects(
        self, original: URL, body: bytes | None, options: RequestOptions
    ) -> HttpResponse:
        url = original
        for _ in range(_MAX_REDIRECTS + 1):
            headers = _headers(url, original, options)
            if body is not None:
                headers["Content-Type"] = "application/json"
            if "Authorization" in headers:
                url = url.with_user(None)
            response = await self._connections.exchange(
                url,
                body,
                headers,
                limit=options.get("limit", MAX_BODY_BYTES),
                public_only=await _must_be_public(url, original, options.get("listed_by")),
            )
            if response.status < 300 or (response.status == 304 and "If-None-Match" in headers):
                return response
            if response.status not in _REDIRECT_STATUSES or "Location" not in response.headers:
                raise response.as_failure(_secrets(original, options))
            url = _parse_url(response.headers["Location"], base=url)
            if response.url.startswith("https:") and url.scheme != "https":
                raise response.invalid("a redirect from https to plain http")
            if response.status < 307:
                body = None
            if _same_origin(url, original):
                _call_meter(options)
        message = f"{short_url(original)} redirects more than {_MAX_REDIRECTS} times"
        raise HttpFailure(message, kind=ErrorKind.INVALID)


async def _wait_to_retry(
    failure: HttpFailure, backoff: float, options: RequestOptions, deadline: float
) -> bool:
    """Sleep and return True if the failure is transient, and time and budget allow a retry."""
    is_transient = (
        isinstance(failure, Unreachable)
        or failure.status in _TRANSIENT_STATUSES
        or (failure.kind is ErrorKind.RATE_LIMIT and failure.status == 403)
    )
    wait = backoff if failure.retry_after is None else failure.retry_after
    available = min(deadline - time.monotonic() - _MIN_RETRY_SECONDS, _MAX_WAIT_SECONDS)
    if is_transient and wait <= available:
        await asyncio.sleep(wait + random.uniform(_JITTER_SECONDS / 10, _JITTER_SECONDS))
        with suppress(SourceFailure):
            _call_meter(options)
            return True
    return False


def _call_meter(options: RequestOptions) -> None:
    if meter := options.get("meter"):
        meter()


def _parse_url(text: str, base: URL | None = None) -> URL:
    """Return an http or https URL. With a `base`, the text is a redirect's location."""
    if base is None and has_ambiguous_host(text):
        raise HttpFailure(
            f"the password for {printable(redact(text))} has a /, ? or #; "
            "write these as %2F, %3F and %23",
            kind=ErrorKind.INVALID,
        )
    with suppress(ValueError):
        url = base.join(URL(text, encoded=text.isascii())) if base else URL(text)
        if url.scheme in ("http", "https") and url.host and url.port:
            return url
    what = f"{short_url(base)} redirects to" if base else "cannot request"
    raise HttpFailure(f"{what} an address that is not an http or https URL", kind=ErrorKind.INVALID)


def _same_origin(one: URL, other: URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)


def _headers(url: URL, original: URL, options: RequestOptions) -> CIMultiDict[str]:
    """Return the headers that may go to `url`, for a request that started at `original`."""
    headers = CIMultiDict(
        (name, value)
        for name, value in (options.get("headers") or {}).items()
        if _same_origin(url, original) or name.lower() in _CROSS_ORIGIN_HEADERS
    )
    token = options.get("token")
    if token and _same_origin(url, _parse_url(token.url)):
        if not (token.secret.isascii() and token.secret.isprintable()):
            message = f"the token for {url.host} has a line break or a character that no token has"
            raise HttpFailure(message, kind=ErrorKind.SETTINGS)
        headers[token.header] = token.prefix + token.secret
    return headers


async def _must_be_public(url: URL, original: URL, listed_by: str | None) -> bool:
    if listed_by is not None:
        return not (listed_by and _same_origin(url, _parse_url(listed_by)))
    # A private host may redirect to another private host, but a public host must not.
    return not _same_origin(url, original) and not await is_private(original.raw_host or "")


def _secrets(url: URL, options: RequestOptions) -> list[str]:
    """Return the values in a request that may be secret, both decoded and as they were sent."""
    token, params = options.get("token"), options.get("params") or {}
    in_query = [value for name, value in url.query.items() if name not in params]
    in_query += re.findall(r"=([^&]+)", url.raw_query_string) if in_query else []
    values = [token.secret if token else None, url.password or url.user]
    values += [value for value in in_query if len(value) >= _MIN_QUERY_SECRET_LENGTH]
    return [value for value in values if value]

"""Caches static files, revalidates them by ETag, and serves them stale when a service is down."""

import json
import re
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from attrs import evolve
from multidict import CIMultiDict

from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.protocols.http import RequestOptions
from capscout.core.values.addresses import redact
from capscout.files.cache import DiskCache
from capscout.files.threads import run_blocking
from capscout.http.response import HttpResponse, duration

Send = Callable[[str, RequestOptions, float], Awaitable[HttpResponse]]

_STORED_HEADERS = ("Content-Type", "ETag", "Link")
# If a stale copy exists, wait at most this long (or half the remaining time) for a fresh one.
_REVALIDATION_SECONDS = 5.0
# After these failures, a stale copy is not served.
_NOT_OUTAGES = (ErrorKind.NOT_FOUND, ErrorKind.AUTH, ErrorKind.SETTINGS)


class ResponseCache:
    """Stores each response as a line of JSON with its time, URL and headers, then its body."""

    def __init__(self, cache_dir: Path | None, send: Send) -> None:
        self._disk = DiskCache(cache_dir, "http", version=2)
        self._send = send

    @staticmethod
    def key_of(url: str, options: RequestOptions) -> str:
        """Return a request's key. It includes the token, so that users never share a response."""
        token = options.get("token")
        request = {**options, "url": url, "token": token and token.secret, "meter": None}
        return json.dumps(request, sort_keys=True, default=lambda table: sorted(table.items()))

    async def get(
        self, url: str, options: RequestOptions, deadline: float, max_age: float
    ) -> HttpResponse:
        key = self.key_of(url, options)
        cached, age = await run_blocking(self._load, key)
        if cached:
            if 0 <= age < max_age:
                return cached
            now = time.monotonic()
            deadline = now + min((deadline - now) / 2, _REVALIDATION_SECONDS)
            if etag := cached.headers.get("ETag"):
                headers = {**(options.get("headers") or {}), "If-None-Match": etag}
                options = {**options, "headers": headers}
        try:
            response = await self._send(url, options, deadline)
            if response.is_html:
                raise response.invalid("an HTML page in place of the listing")
            await run_blocking(response.check_value_count)
        except SourceFailure as failure:
            if not cached or failure.kind in _NOT_OUTAGES:
                raise
            age = max(age, 0.0)
            return evolve(cached, age=age, note=f"used a copy from {duration(age)} ago: {failure}")
        if cached and response.status == 304:
            response = cached
        await run_blocking(self._store, key, response)
        return response

    def _load(self, key: str) -> tuple[HttpResponse | None, float]:
        """Return the cached response, if there is one, and its age in seconds."""
        if not (content := self._disk.read(key)):
            return None, 0.0
        line, _, body = content.partition(b"\n")
        checked_at, url, headers = json.loads(line)
        response = HttpResponse(status=200, url=url, headers=CIMultiDict(headers), body=body)
        return response, time.time() - checked_at

    def _store(self, key: str, response: HttpResponse) -> None:
        headers = {h: response.headers[h] for h in _STORED_HEADERS if h in response.headers}
        if "Link" in headers:  # Its URLs repeat the query string, which may hold a secret.
            headers["Link"] = re.sub(r"(?<=<)[^>]*", lambda url: redact(url[0]), headers["Link"])
        line = json.dumps([time.time(), redact(response.url), headers])
        self._disk.write(key, line.encode() + b"\n" + response.body)

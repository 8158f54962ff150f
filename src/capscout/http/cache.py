"""Caches static listings, revalidates them by ETag, and serves them stale in an outage."""

import hashlib
import json
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock

from attrs import evolve, frozen
from cachetools import LRUCache
from multidict import CIMultiDict

from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.protocols.http import MAX_BODY_BYTES, Options
from capscout.core.values.addresses import redact
from capscout.core.values.jsonable import from_jsonable, to_jsonable
from capscout.files.files import delete_old_files, write_atomically
from capscout.files.private import make_private_folder
from capscout.files.threads import run_blocking
from capscout.http.answer import Answer, span

Send = Callable[[str, bytes | None, Options, float], Awaitable[Answer]]

_VERSION = 1
_KEPT_HEADERS = ("Content-Type", "ETag", "Link")
_MEMORY_BYTES = 64 * 1024 * 1024
_UNUSED_SECONDS = 30 * 86_400
# With a copy at hand, a service that hangs gets this long, or half of the time that is left.
_PATIENCE_SECONDS = 5.0
# After these failures, an old copy is not served.
_NOT_OUTAGES = (ErrorKind.NOT_FOUND, ErrorKind.AUTH, ErrorKind.SETTINGS)


@frozen
class _Header:
    """The header line of a cached file, which the body follows."""

    version: int
    checked_at: float
    url: str
    headers: dict[str, str]
    digest: str


class ListingCache:
    """Each entry is one file that is replaced whole, so processes share it without a lock."""

    def __init__(self, cache_dir: Path | None, send: Send) -> None:
        self._folder = cache_dir and cache_dir / "http"
        self._send = send
        self._memory: LRUCache[str, bytes] = LRUCache(_MEMORY_BYTES, getsizeof=len)
        self._memory_lock = Lock()
        self._is_swept = False

    @staticmethod
    def key_of(url: str, options: Options) -> str:
        """Return a request's cache key. It covers the token, so callers never share reads."""
        token = options.get("token")
        request = [
            url,
            sorted((options.get("params") or {}).items()),
            sorted((options.get("headers") or {}).items()),
            token and token.secret,
            options.get("listed_by"),
            options.get("limit", MAX_BODY_BYTES),
        ]
        return hashlib.sha256(json.dumps(request).encode()).hexdigest()

    async def get(self, url: str, options: Options, max_age: float, deadline: float) -> Answer:
        key = self.key_of(url, options)
        copy, age = await run_blocking(self._load, key)
        if copy and 0 <= age < max_age:
            return copy
        if copy:
            now = time.monotonic()
            deadline = now + min((deadline - now) / 2, _PATIENCE_SECONDS)
        if copy and (etag := copy.headers.get("ETag")):
            options = options.copy()
            options["headers"] = {**(options.get("headers") or {}), "If-None-Match": etag}
        try:
            answer = await self._send(url, None, options, deadline)
            if answer.is_html:
                raise answer.invalid("an HTML page in place of the listing")
            await run_blocking(answer.check_density)
        except SourceFailure as failure:
            if not copy or failure.kind in _NOT_OUTAGES:
                raise
            age = max(age, 0.0)
            return evolve(copy, age=age, note=f"used a copy from {span(age)} ago: {failure}")
        if copy and answer.status == 304:
            answer = copy
        await run_blocking(self._store, key, answer)
        return answer

    def _load(self, key: str) -> tuple[Answer | None, float]:
        """Return the cached response and its age. A damaged entry counts as missing."""
        with suppress(OSError, ValueError, RecursionError):
            line, _, body = self._read(key).partition(b"\n")
            header = from_jsonable(json.loads(line), _Header)
            if header.version == _VERSION and header.digest == hashlib.sha256(body).hexdigest():
                headers = CIMultiDict(header.headers)
                copy = Answer(status=200, url=header.url, headers=headers, body=body)
                return copy, time.time() - header.checked_at
        return None, 0.0

    def _read(self, key: str) -> bytes:
        with self._memory_lock:
            held = self._memory.get(key, b"")
        return held if held or not self._folder else (self._folder / key).read_bytes()

    def _store(self, key: str, answer: Answer) -> None:
        headers = {name: answer.headers[name] for name in _KEPT_HEADERS if name in answer.headers}
        if "Link" in headers:  # Its addresses repeat the query. Callers only read `rel`.
            headers["Link"] = re.sub(r"(?<=<)[^>]*", lambda url: redact(url[0]), headers["Link"])
        header = _Header(
            version=_VERSION,
            checked_at=time.time(),
            url=redact(answer.url),
            headers=headers,
            digest=hashlib.sha256(answer.body).hexdigest(),
        )
        content = json.dumps(to_jsonable(header)).encode() + b"\n" + answer.body
        if self._folder:
            with suppress(OSError):  # on a full or read-only disk, memory takes its place
                make_private_folder(self._folder)
                write_atomically(self._folder / key, content)
                with self._memory_lock:
                    self._memory.pop(key, None)
                if not self._is_swept:
                    self._is_swept = True
                    delete_old_files(self._folder, _UNUSED_SECONDS)
                return
        if len(content) <= _MEMORY_BYTES:
            with self._memory_lock:
                self._memory[key] = content

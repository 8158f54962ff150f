"""Defines the HTTP response class, which parses bodies and turns error statuses into exceptions."""

import json
import math
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http.client import responses
from typing import Any

from attrs import field, frozen
from yarl import URL

from capscout.core.candidate import aware
from capscout.core.errors import ErrorKind, FormatError
from capscout.core.protocols.http import HttpFailure
from capscout.core.values.addresses import redact, redact_text
from capscout.core.values.text import counted, printable, shorten
from capscout.files.formats.documents import lossy_text, read_text
from capscout.files.threads import checkpoint

_KINDS = {
    401: ErrorKind.AUTH,
    403: ErrorKind.AUTH,
    404: ErrorKind.NOT_FOUND,
    407: ErrorKind.AUTH,
    410: ErrorKind.NOT_FOUND,
}
# The JSON parser holds the GIL, so a huge document stalls the event loop from any thread.
_MAX_VALUES = 1_000_000
_MIN_BYTES_PER_VALUE = 16  # Real documents have 25 or more.
_MAX_WAIT_SECONDS = 365 * 86_400.0
_DEFAULT_WAIT_SECONDS = 60.0  # GitHub advises this for a secondary limit that has no header.


@frozen(kw_only=True)
class HttpResponse:
    status: int
    url: str
    headers: Mapping[str, str] = field(repr=False, hash=False)
    body: bytes = field(repr=False)
    age: float | None = None
    note: str | None = None

    @property
    def is_html(self) -> bool:
        """Whether the body is an HTML page, such as a sign-in page or a captive portal."""
        return "html" in self.headers.get("Content-Type", "") and self.body.lstrip()[:1] == b"<"

    def text(self) -> str:
        try:
            return read_text(self.body)
        except FormatError:
            raise self.invalid("text that is not UTF-8") from None

    def json(self) -> Any:
        self.check_value_count()
        try:
            return json.loads(self.body, object_hook=_check_cancelled)
        except RecursionError:
            raise self.invalid("JSON that is nested too deeply") from None
        except ValueError as error:
            what = "an HTML page in place of JSON" if self.is_html else f"broken JSON ({error})"
            raise self.invalid(what) from None

    def check_value_count(self) -> None:
        """Raise HttpFailure if the body has so many JSON values that parsing it would stall."""
        limit = max(_MAX_VALUES, len(self.body) // _MIN_BYTES_PER_VALUE)
        if len(self.body) > limit and sum(map(self.body.count, b",[{")) > limit:
            raise self.invalid(f"more than {limit:,} values, which is over the limit")

    def invalid(self, content: str) -> HttpFailure:
        """Return the error for an unusable response. `content` describes what was received."""
        return HttpFailure(f"{short_url(URL(self.url))} sent {content}", kind=ErrorKind.INVALID)

    def as_failure(self, secrets: Iterable[str]) -> HttpFailure:
        """Return the failure for an error status, hiding any `secrets` that the body repeats."""
        url, status, reason = URL(self.url), self.status, self._error_message()
        for secret in secrets:
            reason = reason.replace(secret, "…")
        reason = printable(shorten(redact_text(reason), 200))
        is_exhausted = status in (403, 429) and self.headers.get("X-RateLimit-Remaining") == "0"
        wait = _retry_delay(self.headers, is_exhausted)
        if status == 403 and wait is None and "rate limit" in reason.lower():
            wait = _DEFAULT_WAIT_SECONDS
        if status == 429 or is_exhausted or (status == 403 and wait is not None):
            kind = ErrorKind.RATE_LIMIT
            message = f"rate limit reached at {url.host_port_subcomponent}"
        else:
            kind, phrase = _KINDS.get(status, ErrorKind.ERROR), responses.get(status, "")
            message = f"{short_url(url)} answered {status} {phrase}".rstrip()
            if reason and reason.lower() != phrase.lower():
                message += f": {reason}"
        if wait is not None:
            message += f"; try again in {duration(wait)}"
        return HttpFailure(message, kind=kind, retry_after=wait, status=status)

    def _error_message(self) -> str:
        """Return the service's own message, from plain text or the usual fields of a JSON error."""
        try:
            error = self.json()
        except HttpFailure:
            is_plain = self.headers.get("Content-Type", "").startswith("text/plain")
            return lossy_text(self.body) if is_plain else ""
        fields = map(error.get, ("message", "error", "detail")) if isinstance(error, dict) else ()
        return next((text for text in fields if isinstance(text, str)), "")


def _check_cancelled(parsed: object) -> object:
    """Yield to other threads, and check for cancellation, after each parsed JSON object."""
    checkpoint()
    return parsed


def _retry_delay(headers: Mapping[str, str], is_exhausted: bool) -> float | None:
    """Return the seconds that the headers say to wait. `Retry-After` may be seconds or a date."""
    retry_after = headers.get("Retry-After", "")
    with suppress(ValueError):
        return _bounded(float(retry_after))
    with suppress(ValueError, OverflowError):
        return _bounded(aware(parsedate_to_datetime(retry_after)).timestamp() - time.time())
    with suppress(ValueError):
        if is_exhausted:
            return _bounded(float(headers.get("X-RateLimit-Reset", "")) - time.time())
    return None


def _bounded(seconds: float) -> float | None:
    return None if math.isnan(seconds) else min(max(seconds, 0.0), _MAX_WAIT_SECONDS)


def short_url(url: URL) -> str:
    """Return the host and path of a URL, which are safe to put in a message."""
    address = redact(str(url.with_fragment(None))).partition("://")[2]
    return printable(shorten(address.rstrip("/"), 160))


def duration(seconds: float) -> str:
    """Return a duration in words, such as "3 hours"."""
    for unit, length in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(math.ceil(seconds), "second")

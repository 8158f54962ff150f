"""An HTTP response, and the failure that each error status stands for."""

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
from capscout.core.errors import ErrorKind
from capscout.core.protocols.http import HttpFailure
from capscout.core.values.addresses import redact, redact_text
from capscout.core.values.text import counted, printable, shorten
from capscout.files.threads import checkpoint

_KINDS = {
    401: ErrorKind.AUTH,
    403: ErrorKind.AUTH,
    404: ErrorKind.NOT_FOUND,
    407: ErrorKind.AUTH,
    410: ErrorKind.NOT_FOUND,
}
# A parser holds the GIL, and so stalls the event loop from any thread, for as long as it runs.
MAX_VALUES = 1_000_000
_BYTES_PER_VALUE = 16  # real documents have 25 and more
_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60))
_LONGEST_WAIT = 365 * 86_400.0
# GitHub's advice for a secondary limit that comes with no header.
_UNSTATED_WAIT = 60.0


@frozen(kw_only=True)
class Answer:
    status: int
    url: str
    headers: Mapping[str, str] = field(repr=False, hash=False)
    body: bytes = field(repr=False)
    age: float | None = None
    note: str | None = None

    @property
    def is_html(self) -> bool:
        """Whether the body is an HTML page, as a sign-in page or a captive portal sends."""
        return "html" in self.headers.get("Content-Type", "") and self.body.lstrip()[:1] == b"<"

    def text(self) -> str:
        try:
            return self.body.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise self.invalid("text that is not UTF-8") from None

    def json(self) -> Any:
        self.check_density()
        try:
            return json.loads(self.body, object_hook=_between_objects)
        except RecursionError:
            raise self.invalid("JSON that is nested too deeply") from None
        except ValueError as error:
            what = "an HTML page in place of JSON" if self.is_html else f"broken JSON ({error})"
            raise self.invalid(what) from None

    def check_density(self) -> None:
        """Raise HttpFailure if the body has so many JSON values that parsing it would stall."""
        most = max(MAX_VALUES, len(self.body) // _BYTES_PER_VALUE)
        if len(self.body) > most and sum(map(self.body.count, b",[{")) > most:
            raise self.invalid(f"more than {most:,} values, which is over the limit")

    def invalid(self, what: str) -> HttpFailure:
        """Return the failure for a response that held `what`."""
        return HttpFailure(f"{place_of(URL(self.url))} sent {what}", kind=ErrorKind.INVALID)


def _between_objects(parsed: object) -> object:
    """Let other threads run, and a cancelled parse end, between two JSON objects."""
    checkpoint()
    return parsed


def place_of(url: URL) -> str:
    """Return the host and path of a URL, for a message."""
    return printable(
        shorten(redact(str(url.with_fragment(None))).partition("://")[2].rstrip("/"), 160)
    )


def span(seconds: float) -> str:
    """Describe a duration in words."""
    for unit, length in _UNITS:
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(math.ceil(seconds), "second")


def refusal(answer: Answer, secrets: Iterable[str]) -> HttpFailure:
    """Return the failure for a status other than 2xx, hiding any `secrets` that it echoes."""
    url, status, headers = URL(answer.url), answer.status, answer.headers
    reason = _reason(answer)
    for secret in secrets:
        reason = reason.replace(secret, "…")
    reason = printable(shorten(redact_text(reason), 200))
    spent = headers.get("X-RateLimit-Remaining") == "0"
    wait = _retry_after(headers.get("Retry-After", ""))
    limited = status == 429 or (
        status == 403 and (spent or wait is not None or "rate limit" in reason.lower())
    )
    if limited and wait is None:
        wait = _reset(headers) if spent else _UNSTATED_WAIT if status == 403 else None
    if limited:
        message = f"rate limit reached at {url.host_port_subcomponent}"
    else:
        message = f"{place_of(url)} answered {status} {responses.get(status, '')}".rstrip()
        if reason and reason.lower() != responses.get(status, "").lower():
            message += f": {reason}"
    if wait is not None:
        message += f"; try again in {span(wait)}"
    kind = ErrorKind.RATE_LIMIT if limited else _KINDS.get(status, ErrorKind.ERROR)
    return HttpFailure(message, kind=kind, retry_after=wait, status=status)


def _reason(answer: Answer) -> str:
    """Return the service's error message, from plain text or the usual fields of a JSON error."""
    try:
        said = answer.json()
    except HttpFailure:
        plain = answer.headers.get("Content-Type", "").startswith("text/plain")
        return answer.body.decode(errors="replace") if plain else ""
    fields = map(said.get, ("message", "error", "detail")) if isinstance(said, dict) else ()
    return next((text for text in fields if isinstance(text, str)), "")


def _retry_after(value: str) -> float | None:
    """Return the seconds to wait. The header holds seconds or a date (RFC 9110, 10.2.3)."""
    with suppress(ValueError):
        return _bounded(float(value))
    with suppress(ValueError, OverflowError):
        return _bounded(aware(parsedate_to_datetime(value)).timestamp() - time.time())
    return None


def _reset(headers: Mapping[str, str]) -> float | None:
    with suppress(ValueError):
        return _bounded(float(headers.get("X-RateLimit-Reset", "")) - time.time())
    return None


def _bounded(seconds: float) -> float | None:
    return None if math.isnan(seconds) else min(max(seconds, 0.0), _LONGEST_WAIT)

"""Defines the interface of the HTTP client that sources use. `capscout.http` implements it."""

from collections.abc import Awaitable, Callable, Hashable, Mapping
from typing import Any, Protocol, TypedDict, TypeVar, Unpack

from capscout.core.errors import ErrorKind, SourceFailure

T = TypeVar("T")

MAX_BODY_BYTES = 10 * 1024 * 1024
FRESH_SECONDS = 300.0


class Token:
    """A secret that is sent to the origin (scheme, host and port) of `url`, and to no other."""

    def __init__(
        self, secret: str, url: str, *, header: str = "Authorization", prefix: str = "Bearer "
    ) -> None:
        self.secret = secret.strip()
        self.url = url
        self.header = header
        self.prefix = prefix


class HttpFailure(SourceFailure):
    """A failed request. `status` is the HTTP error status, or None for any other failure."""

    def __init__(
        self,
        message: str,
        *,
        kind: ErrorKind | str = ErrorKind.ERROR,
        retry_after: float | None = None,
        status: int | None = None,
    ) -> None:
        super().__init__(message, kind=kind, retry_after=retry_after)
        self.status = status


class RequestOptions(TypedDict, total=False):
    params: Mapping[str, str | int] | None
    headers: Mapping[str, str] | None
    token: Token | None
    limit: int  # the maximum body size after decompression; MAX_BODY_BYTES by default
    # Marks the URL as untrusted, and names the configured URL that led to it ("" if none did).
    # The request may then reach a private address only at that URL's origin.
    listed_by: str | None
    # Called before each request to the URL's origin, including retries and redirects. It can raise
    # SourceFailure to cancel the request, which lets a caller enforce a budget.
    meter: Callable[[], None] | None


class Response(Protocol):
    @property
    def status(self) -> int: ...
    @property
    def url(self) -> str:
        """The URL after redirects, which is the base for relative links."""

    @property
    def headers(self) -> Mapping[str, str]:
        """The headers, whose names match in any letter case."""

    @property
    def body(self) -> bytes: ...
    @property
    def age(self) -> float | None:
        """The age in seconds, if this is a cached copy served because the service is down."""

    @property
    def note(self) -> str | None:
        """A sentence for `SourceResult.note` on why a stale copy was used, if one was."""

    def text(self) -> str: ...
    def json(self) -> Any: ...


class Http(Protocol):
    """The HTTP client for one search, which enforces that search's deadline and budgets.

    Any failure, including a status other than 2xx, raises HttpFailure.
    """

    @property
    def offline(self) -> bool:
        """Whether the network is forbidden. Every request is then refused."""

    @property
    def deadline(self) -> float:
        """The `time.monotonic()` value at which requests stop."""

    async def get(self, url: str, **options: Unpack[RequestOptions]) -> Response: ...

    async def post(self, url: str, *, json: object, **options: Unpack[RequestOptions]) -> Response:
        """Send a POST. It is retried like a GET, so use it only for queries."""

    async def get_cached(
        self, url: str, *, max_age: float = FRESH_SECONDS, **options: Unpack[RequestOptions]
    ) -> Response:
        """Get a static file, which is cached, revalidated, and served stale in an outage."""

    async def once(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        """Run `work` once for each `key` in this search, and share its result among callers."""

    def shared(self, make: Callable[[], T]) -> T:
        """Return this search's one instance of what `make` returns, such as a budget."""

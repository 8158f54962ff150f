"""Defines capscout's exceptions, and `SourceError`, which records a failure in a report."""

from enum import StrEnum

from attrs import field, frozen


class CapscoutError(Exception):
    """The base of every error that capscout raises."""


class UsageError(CapscoutError, ValueError):
    """The caller passed an invalid argument or made an invalid request."""


class SettingsError(UsageError):
    """A setting is invalid. The message says where it is set."""


class FormatError(CapscoutError, ValueError):
    """A file or a record is malformed. The message gives the cause."""


class ErrorKind(StrEnum):
    ERROR = "error"
    TIMEOUT = "timeout"
    NETWORK = "network"
    RATE_LIMIT = "rate-limit"
    AUTH = "auth"
    NOT_FOUND = "not-found"
    INVALID = "invalid"
    OFFLINE = "offline"
    PLUGIN = "plugin"
    SETTINGS = "settings"
    FILE = "file"
    RECORD = "record"


def number_or_none(value: object) -> float | None:
    return value if isinstance(value, int | float) and abs(value) < 2**64 else None


def text_or_none(value: object) -> str | None:
    return None if value is None else str(value)


@frozen(kw_only=True)
class SourceError:
    """A source's failure, as it appears in a report. `retry_after` is in seconds."""

    source: str = field(default="", converter=str)
    kind: ErrorKind = field(converter=ErrorKind)
    error: str = field(converter=str)
    path: str | None = field(default=None, converter=text_or_none)
    retry_after: float | None = field(default=None, converter=number_or_none)

    @property
    def is_outage(self) -> bool:
        """Whether a whole service went unsearched, as opposed to one bad file or record."""
        return self.kind not in (ErrorKind.FILE, ErrorKind.RECORD)


class SourceFailure(CapscoutError):
    """An error from a source, a fetcher or the HTTP client. `kind` is its category."""

    def __init__(
        self,
        message: str,
        *,
        kind: ErrorKind | str = ErrorKind.ERROR,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = ErrorKind(kind)
        self.retry_after = retry_after

    def as_error(self, path: str | None = None) -> SourceError:
        return SourceError(kind=self.kind, error=str(self), path=path, retry_after=self.retry_after)

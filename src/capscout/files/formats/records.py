"""Reads values out of parsed JSON whose shape cannot be trusted, such as a service's response.

A bad record is skipped and reported, but a response whose shape has changed fails as a whole.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, TypeVar

from capscout.core.candidate import Candidate, aware
from capscout.core.errors import ErrorKind, FormatError, SourceError, SourceFailure
from capscout.core.source import SourceResult
from capscout.core.values.text import counted, printable, shorten
from capscout.files.threads import checkpoint

T = TypeVar("T")
Record = Mapping[str, Any]

_MAX_ERRORS_SHOWN = 3
_MAX_EXCESS_ERRORS = 1000


def changed_shape(service: str, cause: object) -> SourceFailure:
    """Return the failure for a response that does not have the documented shape."""
    return SourceFailure(
        f"{service} answered in an unknown shape ({cause}); its API may have changed",
        kind=ErrorKind.INVALID,
    )


def records_in(document: object, key: str) -> list[Any]:
    """Return the list under `key`. A missing list is an error, and not an empty result."""
    if not isinstance(records := table(document).get(key), list):
        raise FormatError(f"it has no `{key}` list")
    return records


def read_each(records: Iterable[object], read: Callable[[Record], T]) -> tuple[list[T], list[str]]:
    """Return the records that could be read, and a message on each one that could not."""
    values, errors = [], []
    for number, record in enumerate(map(table, records), 1):
        checkpoint()
        try:
            values.append(read(record))
        except (ValueError, OverflowError, RecursionError) as error:
            label = text(record.get("name")) or f"record {number}"
            errors.append(printable(f"{shorten(label, 60)}: {shorten(str(error), 160)}"))
            if len(errors) > len(values) + _MAX_EXCESS_ERRORS:
                raise FormatError(f"most of its records cannot be read ({errors[0]})") from None
    return values, errors


def record_errors(errors: Sequence[str]) -> list[SourceError]:
    """Return one error for all the bad records, so that they cannot flood a report."""
    if not errors:
        return []
    causes = [*errors[:_MAX_ERRORS_SHOWN], "…"] if len(errors) > _MAX_ERRORS_SHOWN else errors
    error = f"{counted(len(errors), 'malformed record')} left out ({'; '.join(causes)})"
    return [SourceError(kind=ErrorKind.RECORD, error=error)]


def read_candidates(records: Sequence[Any], read: Callable[[Record], Candidate]) -> SourceResult:
    """Return the candidates that could be read, with one error for all the other records."""
    candidates, errors = read_each(records, read)
    require_some(candidates, errors)
    return SourceResult(candidates, errors=record_errors(errors))


def require_some(values: Sequence[object], errors: Sequence[str]) -> None:
    """Raise FormatError if there are several records and none could be read."""
    if len(errors) > 1 and not values:
        raise FormatError(f"none of its {len(errors):,} records can be read ({errors[0]})")


def required(record: Record, key: str) -> str:
    """Return the text under `key`. Raises FormatError if there is none."""
    if value := text(record.get(key)):
        return value
    raise FormatError(f"`{key}` is missing or is not text")


# Each of these returns the value if it has the right type, and otherwise an empty value or None.
def table(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[Record]:
    return list(map(table, value)) if isinstance(value, list) else []


def text(value: object) -> str | None:
    return value.strip() or None if isinstance(value, str) else None


def texts(value: object) -> tuple[str, ...]:
    return tuple(filter(None, map(text, value))) if isinstance(value, list) else ()


def count(value: object) -> int | None:
    return value if type(value) is int and value >= 0 else None


def moment(value: object) -> datetime | None:
    with suppress(ValueError):
        return aware(value) if isinstance(value, str) else None
    return None

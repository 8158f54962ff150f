"""Calls a source, and turns whatever it returns or raises into a validated answer."""

import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import ParamSpec, Protocol, TypeVar

from attrs import evolve

from capscout.core.candidate import Candidate
from capscout.core.errors import (
    CapscoutError,
    ErrorKind,
    FormatError,
    SettingsError,
    SourceError,
    SourceFailure,
    UsageError,
)
from capscout.core.report import Status
from capscout.core.search.assessment import SourceAnswer
from capscout.core.source import Source, SourceResult, Stage
from capscout.core.values.jsonable import check_jsonable
from capscout.core.values.text import counted, shorten

P = ParamSpec("P")
T = TypeVar("T")


class Workers(Protocol):
    """Runs the core's blocking work off the event loop."""

    async def run_blocking(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T: ...

    def checkpoint(self) -> None:
        """Raise CancelledError if the caller has stopped waiting for the current work."""


MAX_CANDIDATES = 2_000_000
_MAX_ERROR_LENGTH = 500
_MAX_VALIDATED_INLINE = 100

_log = logging.getLogger("capscout")
_log.addHandler(logging.NullHandler())  # without it, Python prints tracebacks on stderr


def validate_source(source: object) -> None:
    """Raise UsageError unless this has the four members of a source."""
    name = getattr(source, "name", None)
    if not isinstance(name, str) or not name or not callable(getattr(source, "search", None)):
        raise UsageError(f"{source!r:.60} is not a source: it needs name, stage, tier and search()")
    try:
        Stage(getattr(source, "stage", ""))
    except UsageError as error:
        raise UsageError(f"source {name}: {error}") from None
    if getattr(source, "tier", None) not in (1, 2, 3, 4):
        raise UsageError(f"source {name}: its tier must be 1, 2, 3 or 4")


async def ask(
    source: Source, call: Callable[[], Awaitable[object]], workers: Workers
) -> SourceAnswer:
    """Await one of the source's methods. Any error but cancellation becomes a failed answer."""
    try:
        returned = await call()
        items = returned.candidates if isinstance(returned, SourceResult) else returned
        if isinstance(items, list | tuple) and len(items) <= _MAX_VALIDATED_INLINE:
            result = _as_result(returned, workers)
        else:  # a generator may block, and a long list is slow to validate
            result = await workers.run_blocking(_as_result, returned, workers)
    except (Exception, SystemExit) as error:
        return failed(source, error_for(error))
    if result.skipped:
        return SourceAnswer(source, Status.SKIPPED, result)
    outages = {error.kind for error in result.errors if error.is_outage}
    if outages and not result.candidates:
        return SourceAnswer(source, _status_for(outages), result)
    return SourceAnswer(source, Status.OK, result)


def failed(source: Source, error: SourceError) -> SourceAnswer:
    return SourceAnswer(source, _status_for({error.kind}), SourceResult(errors=[error]))


def error_for(error: BaseException) -> SourceError:
    """Convert an exception to a SourceError, and log the traceback if it is unexpected."""
    if not isinstance(error, CapscoutError | TimeoutError):
        _log.error("a source or plugin raised an unexpected error", exc_info=error)
    if isinstance(error, SourceFailure):
        return error.as_error()
    kinds = (
        (TimeoutError, ErrorKind.TIMEOUT),
        (SettingsError, ErrorKind.SETTINGS),
        (FormatError, ErrorKind.INVALID),
    )
    kind = next((kind for cls, kind in kinds if isinstance(error, cls)), ErrorKind.ERROR)
    message = str(error) if isinstance(error, CapscoutError) else f"{type(error).__name__}: {error}"
    return SourceError(kind=kind, error=shorten(message.removesuffix(": "), _MAX_ERROR_LENGTH))


def _status_for(outages: set[ErrorKind]) -> Status:
    if outages == {ErrorKind.OFFLINE}:
        return Status.OFFLINE
    return Status.TIMEOUT if outages == {ErrorKind.TIMEOUT} else Status.FAILED


def _as_result(returned: object, workers: Workers) -> SourceResult:
    if isinstance(returned, SourceResult):
        result, items = returned, iter(returned.candidates)
    elif isinstance(returned, Iterable) and not isinstance(returned, str | bytes | Mapping):
        result, items = SourceResult(), iter(returned)
    else:
        raise FormatError(f"returned {type(returned).__name__}, not a list of candidates")
    if not all(isinstance(error, SourceError) for error in result.errors) or not all(
        isinstance(text, str | None) for text in (result.note, result.skipped, result.blind_spot)
    ):
        raise FormatError("returned a SourceResult whose errors or notes have the wrong type")
    valid: list[Candidate] = []
    problems: Counter[str] = Counter()
    for count, item in enumerate(items):
        workers.checkpoint()
        if count == MAX_CANDIDATES:
            raise FormatError(f"returned more than {MAX_CANDIDATES:,} candidates")
        if problem := _problem_with(item):
            problems[problem] += 1
        else:
            valid.append(item)
    kind = ErrorKind.RECORD if valid else ErrorKind.INVALID
    errors = [
        SourceError(kind=kind, error=f"returned {counted(count, 'item')} {problem}")
        for problem, count in problems.items()
    ]
    return evolve(result, candidates=valid, errors=(*result.errors, *errors))


def _problem_with(item: object) -> str | None:
    """Return a phrase that says why the item is not a valid candidate, or None if it is."""
    if not isinstance(item, Candidate):
        return "of another type than Candidate"
    listed = item.distribution
    free_form = {
        "extra": item.extra,
        "input_schema": item.input_schema,
        "distribution": listed.packages + listed.remotes + tuple(listed.plugin_entry.items()),
    }
    for name, data in free_form.items():
        try:
            if data:
                check_jsonable(data)
        except FormatError as error:
            return f"whose {name} {error}"
    return None

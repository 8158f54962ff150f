"""Helpers for sources that read published listings from several places, any of which may fail."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Protocol
from urllib.parse import urlsplit

from attrs import evolve

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, FormatError, SettingsError, SourceFailure
from capscout.core.protocols.http import Http, Response
from capscout.core.search.assessment import MATCH_ORDER
from capscout.core.source import Query, SourceResult
from capscout.core.values.addresses import redact
from capscout.core.values.identity import identity_of
from capscout.core.values.text import listed, printable
from capscout.files.threads import run_blocking
from capscout.index import Listing
from capscout.settings import SourceSettings

# Of the time that is left. One of several places that hangs must leave time to inspect what the
# others list; one that is alone need only leave time to say what went wrong.
SHARE_AMONG_OTHERS = 0.7
SHARE_ALONE = 0.95
_HOST = re.compile(r"(?:[\w-]+(?:\.[\w-]+)+|localhost)(?::\d+)?(?:/\S*)?")


class Document(Protocol):
    @property
    def body(self) -> bytes: ...
    @property
    def note(self) -> str | None: ...


def configured(table: SourceSettings) -> tuple[str, ...]:
    """Return the places under the settings' `url` and `urls`."""
    places = (place.strip().rstrip("/") for place in table.strings("url") + table.strings("urls"))
    return tuple(dict.fromkeys(filter(None, places)))


def address(place: str, expected: str = "a site or a URL") -> str:
    """Return a place as a URL, with https if it has no scheme. Raises SettingsError."""
    url = f"https://{place}" if _HOST.fullmatch(place) else place
    with suppress(ValueError):
        if (parts := urlsplit(url)).scheme in ("http", "https") and parts.hostname:
            return url
    raise SettingsError(f"{shown(place)!r} is not {expected}")


def shown(place: str) -> str:
    """Return a configured address in a form that is safe to print."""
    return printable(redact(place))


def names_file(url: str) -> bool:
    return bool(re.search(r"(?i)//[^/]+/.*\.(?:json|js|md|txt)$", url.partition("?")[0]))


def status_of(table: SourceSettings, places: Sequence[str], example: str) -> SourceResult:
    if not places:
        how = f'set urls = ["{example}"] in {table.place}'
        return SourceResult(skipped=f"it has no place to read; {how}")
    return SourceResult(note=f"reads {listed(map(shown, places))}")


async def first_found(http: Http, urls: Sequence[str]) -> Response:
    """Return the response of the first URL that exists.

    Many sites answer a missing path with 403 or with their home page, so those count as missing.
    """
    failures: list[SourceFailure] = []
    for url in urls:
        try:
            return await http.get_cached(url)
        except SourceFailure as failure:
            if failure.kind not in (ErrorKind.NOT_FOUND, ErrorKind.AUTH, ErrorKind.INVALID):
                raise
            failures.append(failure)
    raise min(failures, key=lambda failure: failure.kind is ErrorKind.NOT_FOUND)


def last_moment(query: Query, share: float = SHARE_ALONE) -> float:
    """Return the `time.monotonic()` value at which to stop waiting for one place."""
    return query.deadline - (query.deadline - time.monotonic()) * (1 - share)


@asynccontextmanager
async def reading(place: str, until: float) -> AsyncIterator[None]:
    """Limit the time for reading a place, and turn its errors into SourceFailure."""
    try:
        async with asyncio.timeout(until - time.monotonic()):
            yield
    except TimeoutError:
        message = f"{shown(place)} did not answer in time"
        raise SourceFailure(message, kind=ErrorKind.TIMEOUT) from None
    except FormatError as error:
        raise SourceFailure(f"{shown(place)}: {error}", kind=ErrorKind.INVALID) from None
    except SettingsError as error:
        raise SourceFailure(str(error), kind=ErrorKind.SETTINGS) from None


async def search_each(
    query: Query,
    places: Sequence[str],
    search: Callable[[str], Awaitable[SourceResult]],
    until: float | None = None,
) -> SourceResult:
    """Search the places concurrently, and join their results."""
    until = until or last_moment(query, SHARE_AMONG_OTHERS if len(places) > 1 else SHARE_ALONE)

    async def one(place: str) -> SourceResult:
        try:
            async with reading(place, until):
                result = await search(place)
        except SourceFailure as failure:
            result = SourceResult(errors=[failure.as_error()])
        errors = [evolve(error, path=error.path or shown(place)) for error in result.errors]
        return evolve(result, errors=errors)

    result = joined(await asyncio.gather(*map(one, places)))
    return evolve(result, candidates=await _one_for_each_id(query, result.candidates))


def joined(results: Sequence[SourceResult]) -> SourceResult:
    return SourceResult(
        [candidate for result in results for candidate in result.candidates],
        errors=[error for result in results for error in result.errors],
        sent=[sent for result in results for sent in result.sent],
        note="; ".join(dict.fromkeys(result.note for result in results if result.note)) or None,
    )


async def _one_for_each_id(query: Query, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Keep the best fit of each id. A marketplace may list one folder several times."""
    groups: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        groups.setdefault(identity_of(candidate.id), []).append(candidate)

    def best(twins: list[Candidate]) -> Candidate:
        if len(twins) == 1:
            return twins[0]
        fits = query.matcher.judge(query.text, twins, query.deadline).fits
        order = [(MATCH_ORDER[fit.match], -fit.closeness) for fit in fits]
        chosen = twins[order.index(min(order))]
        others = dict.fromkeys(twin.name for twin in twins if twin.name != chosen.name)
        notes = [f"its files are also listed as {listed(others)}"] if others else []
        return evolve(chosen, notes=[*chosen.notes, *notes])

    if len(groups) == len(candidates):
        return list(candidates)
    return await run_blocking(lambda: [best(twins) for twins in groups.values()])


class ParsedListings:
    """Caches each place's parsed and indexed listing while its bytes stay the same."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[object, SourceResult, Listing]] = {}

    async def shortlist(
        self,
        query: Query,
        place: str,
        response: Document,
        read: Callable[[bytes], SourceResult],
        edition: object = None,
    ) -> SourceResult:
        kept = self._kept.get(place)
        if not kept or kept[0] != (response.body, edition):
            whole = await run_blocking(read, response.body)
            kept = self._kept[place] = ((response.body, edition), whole, Listing(whole.candidates))
        _, whole, listing = kept
        chosen = evolve(whole, candidates=await listing.shortlist(query))
        return joined([chosen, SourceResult(note=response.note)])

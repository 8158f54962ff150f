"""A client for the MCP registry's API, which also updates the local copy."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from urllib.parse import quote

from attrs import evolve

from capscout.core.candidate import aware
from capscout.core.errors import ErrorKind, FormatError, SourceFailure
from capscout.core.protocols.http import Http, HttpFailure, Response
from capscout.core.values.text import counted
from capscout.files.formats.records import table
from capscout.files.threads import run_blocking
from capscout.sources.mcp_registry.local_copy import RegistryCopy, State
from capscout.sources.mcp_registry.server_json import Entry, Page, read_entry, read_registry_page

PAGE_SIZE = 100  # the most that the registry allows
MAX_SYNC_PAGES = 5_000
_MAY_REFUSE_A_CURSOR = (400, 404, 410, 422, 500)


async def ask_page(
    http: Http, url: str, filters: Mapping[str, str], cursor: str | None
) -> tuple[Page, Response]:
    params: dict[str, str | int] = {"limit": PAGE_SIZE, **filters}
    if cursor:
        params["cursor"] = cursor
    response = await http.get(f"{url}/v0.1/servers", params=params)
    try:
        return await run_blocking(lambda: read_registry_page(response.json())), response
    except FormatError as error:
        raise SourceFailure(f"the registry's answer: {error}", kind=ErrorKind.INVALID) from None


async def update(
    copy: RegistryCopy, http: Http, url: str, progress: Callable[[int], None]
) -> tuple[State, str]:
    """Update the copy, and return its new state and a line on what changed."""
    state = await run_blocking(copy.prepare)
    try:
        return await _update_from(state, copy, http, url, progress)
    except SourceFailure as failure:
        refused = isinstance(failure, HttpFailure) and failure.status in _MAY_REFUSE_A_CURSOR
        if not (state.cursor and (refused or failure.kind is ErrorKind.INVALID)):
            raise
    # `began_at` stays: what the earlier pages saved may have changed since.
    return await _update_from(evolve(state, cursor=None), copy, http, url, progress)


async def _update_from(
    state: State, copy: RegistryCopy, http: Http, url: str, progress: Callable[[int], None]
) -> tuple[State, str]:
    # Changes are asked for in every version, since a deleted one may have ceased to be the latest.
    filters = {"updated_since": _rfc3339(state.since)} if state.since else {"version": "latest"}
    first_count = state.count if not state.synced_at else 0
    cursors, changed, dropped = {state.cursor}, 0, 0
    for _ in range(MAX_SYNC_PAGES):
        page, response = await ask_page(http, url, filters, state.cursor)
        if page.cursor and page.cursor in cursors:
            raise SourceFailure("the registry's pages go in a circle", kind=ErrorKind.INVALID)
        cursors.add(page.cursor)
        entries = [entry for entry in page.entries if entry.is_latest]
        for entry in page.entries:
            if not (entry.is_latest or entry.candidate) and await run_blocking(copy.holds, entry):
                entries.append(await _successor(http, url, entry))
        state, more_changed, more_dropped = await run_blocking(
            copy.save, entries, _after(state, page, response)
        )
        changed, dropped = changed + more_changed, dropped + more_dropped
        progress(first_count + changed + dropped)
        if not page.cursor:
            line = (
                f"{counted(state.count, 'server')}: {changed:,} new or changed, {dropped:,} dropped"
            )
            faults = f", {counted(state.left_out, 'malformed record')} left out"
            return state, line + (faults if state.left_out else "")
    raise SourceFailure(f"the registry has over {MAX_SYNC_PAGES:,} pages", kind=ErrorKind.INVALID)


def _after(state: State, page: Page, response: Response) -> State:
    """Return the sync's state after one more page."""
    changes = [entry.changed_at for entry in page.entries if entry.changed_at]
    newest = max(filter(None, [state.newest, *changes]), default=None)
    began_at = state.began_at or max([_date_of(response), *changes])
    left_out = len(page.faults) + (state.left_out if state.cursor else 0)
    state = evolve(state, cursor=page.cursor, began_at=began_at, newest=newest, left_out=left_out)
    if page.cursor:
        return state
    # Pages come in the order of names, so a server may change behind the cursor while they do:
    # only what changed before the first page is sure to have been seen.
    since = min(began_at, newest or state.since or began_at)
    return evolve(state, since=since, synced_at=datetime.now(UTC), began_at=None, newest=None)


async def _successor(http: Http, url: str, deleted: Entry) -> Entry:
    """Return the version that became the latest on a deletion, which is not listed as a change."""
    try:
        response = await http.get(
            f"{url}/v0.1/servers/{quote(deleted.name, safe='')}/versions/latest"
        )
    except SourceFailure as failure:
        if failure.kind is not ErrorKind.NOT_FOUND:
            raise
        return deleted
    with suppress(FormatError):
        return read_entry(table(response.json()))
    return deleted


def _date_of(response: Response) -> datetime:
    with suppress(ValueError, OverflowError):
        return aware(parsedate_to_datetime(response.headers.get("Date", "")))
    return datetime.now(UTC)


def _rfc3339(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")

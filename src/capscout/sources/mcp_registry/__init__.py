"""The source for the MCP registry. It searches a local copy, since the API matches only names."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import CapscoutError, SourceFailure, UsageError
from capscout.core.hooks import hookimpl
from capscout.core.protocols.http import Http
from capscout.core.relevance.fit import Match
from capscout.core.source import Query, Source, SourceResult, Stage
from capscout.core.values.text import counted
from capscout.files.files import cause_of
from capscout.files.private import make_private_folder
from capscout.files.threads import run_blocking
from capscout.index import Listing, StoredListing
from capscout.settings import Settings
from capscout.sources import published

if TYPE_CHECKING:
    from capscout.sources.mcp_registry.local_copy import RegistryCopy, State

_URL = "https://registry.modelcontextprotocol.io"
_SHORTEST_WORD = 3  # the registry refuses a shorter one
_LIVE_PAGES = 2
_NAMES_ONLY = "only names were searched; `capscout sync` copies the descriptions"
_RECORDS_AT_ONCE = 200


class McpRegistrySource:
    name = "mcp-registry"
    offers = (Kind.MCP,)
    stage = Stage.REMOTE
    tier = 2

    def __init__(self, settings: Settings) -> None:
        self._table = settings.source(self.name)
        self._cache_dir = settings.cache_dir

    async def status(self) -> SourceResult:
        return SourceResult(note=(await run_blocking(self._state_and_note))[1])

    async def search(self, query: Query) -> SourceResult:
        state, note = await run_blocking(self._state_and_note)
        if state and self._copy:
            try:
                found = await self._index.shortlist(
                    query, self._copy.stamps, _loader(self._copy), edition=state.edition
                )
                return evolve(found, note=note)
            except SourceFailure:
                raise
            except CapscoutError as error:
                note = _by_name_only(str(error))
        return evolve(await self._by_name(query), note=note)

    async def sync(self, http: Http, progress: Callable[[int, int | None], None]) -> str:
        from filelock import FileLock, Timeout

        from capscout.sources.mcp_registry.client import update

        if not (copy := self._copy):
            raise UsageError("a copy of the registry needs a cache folder; set `cache_dir`")
        try:
            make_private_folder(copy.path.parent)
            with FileLock(copy.path.with_suffix(".lock"), timeout=0):
                state, line = await update(copy, http, self._url, lambda done: progress(done, None))
                await self._index.prepare(copy.stamps, _loader(copy), edition=state.edition)
        except Timeout:
            raise SourceFailure("another sync is under way; wait for it to end") from None
        except OSError as error:
            raise SourceFailure(f"cannot write {copy.path}: {cause_of(error)}") from None
        except SourceFailure as failure:
            raise SourceFailure(
                f"{failure}; run `capscout sync` again to go on from where it stopped",
                kind=failure.kind,
                retry_after=failure.retry_after,
            ) from None
        progress(state.count, state.count)
        return line

    @cached_property
    def _url(self) -> str:
        return self._table.url(_URL).removesuffix("/servers").removesuffix("/v0.1")

    @cached_property
    def _copy(self) -> "RegistryCopy | None":
        from capscout.sources.mcp_registry.local_copy import RegistryCopy

        return RegistryCopy(self._cache_dir, self._url) if self._cache_dir else None

    @cached_property
    def _index(self) -> StoredListing:
        return StoredListing(self._cache_dir, f"{self.name} {published.shown(self._url)}")

    def _state_and_note(self) -> "tuple[State | None, str]":
        """Return the copy's state if it can be searched, and a note for the report."""
        copy = self._copy
        try:
            state = copy.state() if copy else None
        except CapscoutError as error:
            return None, _by_name_only(str(error))
        if state and state.synced_at:
            servers, day = counted(state.count, "server"), state.synced_at.date()
            return state, f"a local copy of {servers} from {day}; `capscout sync` updates it"
        begun = state and state.cursor
        return None, _by_name_only("the local copy is unfinished" if begun else "no local copy")

    async def _by_name(self, query: Query) -> SourceResult:
        from capscout.files.formats.records import lost
        from capscout.sources.mcp_registry.client import ask_page

        found: dict[str, Candidate] = {}
        faults: list[str] = []
        sent, errors, until = [], [], published.last_moment(query)
        # A name is ASCII, and must contain the whole of what is sent: so one word at a time.
        words = [word for word in query.keywords if len(word) >= _SHORTEST_WORD and word.isascii()]
        try:
            for word in words[:2]:
                sent.append(word)
                filters, cursor = {"version": "latest", "search": word}, None
                for _ in range(_LIVE_PAGES):
                    async with published.reading(self._url, until):
                        page, _ = await ask_page(query.http, self._url, filters, cursor)
                    found |= {
                        e.name: e.candidate for e in page.entries if e.candidate and e.is_latest
                    }
                    faults += page.faults
                    if not (cursor := page.cursor):
                        break
                judged = await run_blocking(
                    query.matcher.judge, query.text, [*found.values()], until
                )
                if any(fit.match is not Match.NONE for fit in judged.fits):
                    break
        except SourceFailure as failure:
            errors.append(failure.as_error())
        chosen = await Listing(found.values()).shortlist(query)
        return SourceResult(chosen, errors=errors + lost(faults), sent=sent, blind_spot=_NAMES_ONLY)


def _by_name_only(why: str) -> str:
    return f"searches by name only ({why}); run `capscout sync` to search descriptions too"


def _loader(copy: "RegistryCopy") -> Callable[[str], SourceResult]:
    """Return a function that loads a server. It reads ahead, as the index asks in name order."""
    ahead: dict[str, str] = {}

    def load(name: str) -> SourceResult:
        from capscout.files.formats.records import lost, read_each
        from capscout.sources.mcp_registry.server_json import read_entry

        nonlocal ahead
        if name not in ahead:
            ahead = copy.records(name, _RECORDS_AT_ONCE)
        if name not in ahead:  # a sync has just dropped it
            return SourceResult()
        record = None
        with suppress(ValueError):  # damage to one row costs that server
            record = json.loads(ahead[name])
        found, faults = read_each([record], lambda record: read_entry(record).candidate)
        return SourceResult(filter(None, found), errors=lost(faults))

    return load


@hookimpl
def capscout_sources(settings: Settings) -> list[Source]:
    return [McpRegistrySource(settings)]

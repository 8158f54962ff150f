"""The `mcp-registry` source, which searches the MCP registry for servers.

The registry's own search matches only names, and is slow. So the source searches the local copy
that `capscout sync` makes, and asks the registry only while there is none.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from attrs import evolve

from capscout.core.candidate import Candidate
from capscout.core.errors import SourceFailure, UsageError
from capscout.core.protocols.http import Http
from capscout.core.source import Query, SourceResult
from capscout.core.values.addresses import redact
from capscout.core.values.text import counted
from capscout.files.formats.records import Record, read_each, record_errors, records_in
from capscout.files.private import make_private_folder
from capscout.files.safe_io import cause_of
from capscout.files.threads import run_blocking
from capscout.index import Listing, StoredListing
from capscout.settings import Settings
from capscout.sources.listings import TIME_SHARE_IF_SEVERAL, partial_deadline, read_timeout
from capscout.sources.live_search import PAGE_SIZE, LiveSearch, get_json
from capscout.sources.mcp_registry.server_json import next_cursor, read_entry
from capscout.sources.mcp_registry.sync import RegistryCopy, UnusableCopy, update_copy

_URL = "https://registry.modelcontextprotocol.io"
_MIN_WORD_LENGTH = 3  # The registry refuses a shorter search.


class McpRegistrySource:
    def __init__(self, settings: Settings) -> None:
        url = settings.source("mcp-registry").url(_URL)
        self._url = url.removesuffix("/servers").removesuffix("/v0.1")
        self._copy = RegistryCopy(settings.cache_dir, self._url) if settings.cache_dir else None
        self._index = StoredListing(settings.cache_dir, f"mcp-registry {redact(self._url)}")

    async def status(self) -> SourceResult:
        try:
            return SourceResult(note=(await run_blocking(self._finished_copy))[2])
        except UnusableCopy as error:
            return SourceResult(note=_by_name_note(error))

    async def search(self, query: Query) -> SourceResult:
        try:
            copy, etag, note = await run_blocking(self._finished_copy)
            found = await self._index.shortlist(query, copy.stamps, _loader(copy), etag=etag)
        except UnusableCopy as error:
            found = await LiveSearch(query, "the MCP registry").run(self._find_by_name)
            note = _by_name_note(error)
        return evolve(found, note=note)

    async def sync(self, http: Http, progress: Callable[[int, int | None], None]) -> str:
        from filelock import FileLock, Timeout  # It is slow to import, and no search needs it.

        if not (copy := self._copy):
            raise UsageError("a copy of the registry needs a cache folder; set `cache_dir`")
        try:
            make_private_folder(copy.path.parent)
            with FileLock(copy.path.with_suffix(".lock"), timeout=0):
                state, summary = await update_copy(copy, http, self._url, progress)
                await self._index.prepare(copy.stamps, _loader(copy), etag=state.edition)
        except Timeout:
            raise SourceFailure("another sync is under way; wait for it to end") from None
        except OSError as error:
            raise SourceFailure(f"cannot write {copy.path}: {cause_of(error)}") from None
        except SourceFailure as failure:
            text = f"{failure}; run `capscout sync` again to go on from where it stopped"
            raise SourceFailure(text, kind=failure.kind, retry_after=failure.retry_after) from None
        progress(state.count, state.count)
        return summary

    def _finished_copy(self) -> tuple[RegistryCopy, str, str]:
        """Return the fully synced copy, a hash of its content and a note, or raise UnusableCopy."""
        state = self._copy.state() if self._copy else None
        if not (self._copy and state and state.synced_at):
            is_started = state and state.cursor
            raise UnusableCopy("the local copy is unfinished" if is_started else "no local copy")
        servers, day = counted(state.count, "server"), state.synced_at.date()
        note = f"a local copy of {servers} from {day}; `capscout sync` updates it"
        return self._copy, state.edition, note

    async def _find_by_name(self, search: LiveSearch) -> list[Candidate]:
        url, http = f"{self._url}/v0.1/servers", search.query.http

        async def send(word: str) -> list[Any]:
            params = {"limit": str(PAGE_SIZE), "version": "latest", "search": word}
            page = await get_json(http, url, params=params)
            servers = records_in(page, "servers")[:PAGE_SIZE]
            try:
                if cursor := next_cursor(page):
                    deadline = partial_deadline(search.query, TIME_SHARE_IF_SEVERAL)
                    async with read_timeout(url, deadline):
                        page = await get_json(http, url, params={**params, "cursor": cursor})
                    servers += records_in(page, "servers")[:PAGE_SIZE]
            except SourceFailure as failure:  # The first page still counts.
                search.errors.append(failure.as_error())
            return servers

        def read(record: Record) -> Candidate | None:
            entry = read_entry(record)
            return entry.candidate if entry.is_latest else None

        search.blind_spot = "only names were searched; `capscout sync` copies the descriptions"
        # The registry matches substrings of ASCII names, so send one word at a time.
        words = [word for word in search.words if len(word) >= _MIN_WORD_LENGTH and word.isascii()]
        hits = await search.send_queries(words[:2], send, read, describe=lambda hit: hit)
        return await Listing(hits).shortlist(search.query)


def _by_name_note(cause: Exception) -> str:
    return f"searches by name only ({cause}); run `capscout sync` to search descriptions too"


def _loader(copy: RegistryCopy) -> Callable[[str], SourceResult]:
    """Return a function that parses one server for the index. Its first call reads the copy."""
    all_records = cache(copy.records)

    def load(name: str) -> SourceResult:
        if name not in all_records():  # A sync has just dropped it.
            return SourceResult()
        record = None
        with suppress(ValueError):  # A damaged row loses only that server.
            record = json.loads(all_records()[name])
        found, problems = read_each([record], lambda record: read_entry(record).candidate)
        return SourceResult(filter(None, found), errors=record_errors(problems))

    return load

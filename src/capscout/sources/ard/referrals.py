"""Follows the links from a configured ARD site to further catalogs and registries."""

import asyncio
import time
from collections.abc import MutableMapping, Sequence
from typing import NamedTuple

from attrs import evolve

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.source import Query, SourceResult
from capscout.core.values.text import counted, listed
from capscout.files.formats.documents import read_json
from capscout.files.formats.records import lost
from capscout.files.threads import run_blocking
from capscout.index import Listing
from capscout.sources import published
from capscout.sources.ard.entries import (
    Entries,
    Link,
    first_links,
    read_catalog,
    read_entries,
    read_registry_page,
    with_card,
)

MAX_DEPTH = 3
MAX_LINKS = 12  # for each configured place
_KEYWORDS = (6, 2)  # the query, and the looser one
_PAGES = 3
_PAGE_SIZE = 100
_CARDS = 5  # for each listing
_CARD_SECONDS = 2.0
# How a place says that it has no such thing, as opposed to being down.
_ABSENT = (ErrorKind.NOT_FOUND, ErrorKind.INVALID)
_NO_SUCH_ROUTE = (400, 403, 405, 501)

# By the configured URL and the catalog's own: its bytes, and what was made of them.
Catalogs = MutableMapping[tuple[str, str], tuple[bytes, Entries, Listing]]


class _Visit(NamedTuple):
    result: SourceResult
    links: list[Link]
    failure: SourceFailure | None = None


class Walk:
    """A breadth-first walk from one site, so that the limits always admit the same links."""

    def __init__(
        self,
        query: Query,
        origin: str,
        until: float,
        follow: bool,
        catalogs: Catalogs,
    ) -> None:
        self._query = query
        self._origin = origin
        self._until = until
        self._follow = follow
        self._catalogs = catalogs

    async def run(self) -> SourceResult:
        starts = first_links(self._origin)
        visits = await asyncio.gather(*(self._visit(link, None) for link in starts))
        # A site may have a catalog, or a registry, or both.
        present = [visit for visit in visits if not _is_absent(visit.failure)]
        visits = present or [max(visits, key=_is_invalid)]
        results = [visit.result for visit in visits]
        seen, room, left = set(starts), MAX_LINKS if self._follow else 0, 0
        for depth in range(MAX_DEPTH + 1):
            links = dict.fromkeys(link for visit in visits for link in visit.links)
            new = [link for link in links if link not in seen]
            taken = new[: room if depth < MAX_DEPTH else 0]
            seen.update(new)
            room, left = room - len(taken), left + len(new) - len(taken)
            visits = await asyncio.gather(*(self._visit(link, self._origin) for link in taken))
            results += map(_dead_link_as_record, visits)
        if left:
            links_left = counted(left, "link")
            results.append(SourceResult(note=f"did not follow {links_left} to further listings"))
        return published.joined(results)

    async def _visit(self, link: Link, listed_by: str | None) -> _Visit:
        sent: list[str] = []
        place = published.shown(link.url)
        try:
            async with published.reading(link.url, self._until):
                if link.is_registry:
                    entries, result = await self._registry(link.url, listed_by, sent)
                else:
                    entries, result = await self._catalog(link.url, listed_by)
        except SourceFailure as failure:
            return _Visit(SourceResult(errors=[failure.as_error(place)], sent=sent), [], failure)
        if self._follow:
            result = evolve(result, candidates=await self._with_cards(result.candidates))
        errors = [evolve(error, path=place) for error in lost(entries.faults)]
        others = counted(len(entries.others), "entry", "entries")
        note = f"left out {others} of type {listed(sorted(set(entries.others)), 3)}"
        rest = SourceResult(errors=errors, sent=sent, note=note if entries.others else None)
        return _Visit(published.joined([result, rest]), entries.links)

    async def _with_cards(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Fetch the cards of the first few servers, since only a card says where one runs."""

        async def with_its_card(candidate: Candidate) -> Candidate:
            if not any(candidate is first for first in first_few):
                return candidate
            url = candidate.extra["card"]
            try:
                async with published.reading(
                    url, min(self._until, time.monotonic() + _CARD_SECONDS)
                ):
                    card = await self._query.http.get_cached(url, listed_by=self._origin)
                    return await run_blocking(lambda: with_card(candidate, read_json(card.body)))
            except SourceFailure as failure:
                return evolve(candidate, notes=[f"its card could not be read: {failure}"])

        first_few = [candidate for candidate in candidates if "card" in candidate.extra][:_CARDS]
        return await asyncio.gather(*map(with_its_card, candidates))

    async def _catalog(self, url: str, listed_by: str | None) -> tuple[Entries, SourceResult]:
        response = await self._query.http.get_cached(url, listed_by=listed_by)
        kept = self._catalogs.get((self._origin, url))
        if not kept or kept[0] != response.body:
            origin = published.shown(self._origin)
            entries = await run_blocking(read_catalog, response.body, response.url, origin)
            kept = (response.body, entries, Listing(entries.candidates))
        self._catalogs[self._origin, url] = kept
        return kept[1], SourceResult(await kept[2].shortlist(self._query), note=response.note)

    async def _registry(
        self, url: str, listed_by: str | None, sent: list[str]
    ) -> tuple[Entries, SourceResult]:
        records: list[object] = []
        referrals: list[object] = []
        for text in dict.fromkeys(" ".join(self._query.keywords[:count]) for count in _KEYWORDS):
            if text and not records:
                sent.append(f"{published.shown(url)}: {text}")
                records, referrals = await self._pages(url, text, listed_by)
        origin = published.shown(self._origin)
        entries = await run_blocking(
            read_entries, records + referrals, published.shown(url), origin
        )
        return entries, SourceResult(await Listing(entries.candidates).shortlist(self._query))

    async def _pages(
        self, url: str, text: str, listed_by: str | None
    ) -> tuple[list[object], list[object]]:
        request = {
            "query": {"text": text},
            "federation": "referrals" if self._follow else "none",
            "pageSize": max(1, min(self._query.limit, _PAGE_SIZE)),
        }
        records: list[object] = []
        referrals: list[object] = []
        for _ in range(_PAGES):
            response = await self._query.http.post(url, json=request, listed_by=listed_by)
            answer = read_registry_page(await run_blocking(response.json), _PAGE_SIZE)
            records += answer.results
            referrals += answer.referrals
            if len(records) >= self._query.limit or answer.token in (
                None,
                request.get("pageToken"),
            ):
                break
            request["pageToken"] = answer.token
        return records, referrals


def _is_absent(failure: SourceFailure | None) -> bool:
    status = getattr(failure, "status", None)
    return failure is not None and (failure.kind in _ABSENT or status in _NO_SUCH_ROUTE)


def _is_invalid(visit: _Visit) -> bool:
    return visit.failure is not None and visit.failure.kind is ErrorKind.INVALID


def _dead_link_as_record(visit: _Visit) -> SourceResult:
    """Report a dead link as a bad record and not an outage, since no retry would help."""
    if not (visit.failure and visit.failure.kind in _ABSENT):
        return visit.result
    errors = [evolve(error, kind=ErrorKind.RECORD) for error in visit.result.errors]
    return evolve(visit.result, errors=errors)

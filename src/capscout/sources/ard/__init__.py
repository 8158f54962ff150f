"""The `ard` source, which searches sites that support Agentic Resource Discovery (ARD).

In ARD, a catalog is a static list of skills, servers and agents, a registry is a search API, and a
card is a document that describes one server or agent. The source starts at each configured site and
follows links breadth first, so that its limits always select the same links.
"""

import asyncio
import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple
from urllib.parse import urlsplit

from attrs import evolve, frozen

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.source import Query, SourceResult
from capscout.core.values.text import counted
from capscout.files.formats.documents import read_json
from capscout.files.formats.records import records_in, text
from capscout.files.threads import run_blocking
from capscout.index import Listing
from capscout.sources import listings
from capscout.sources.ard import entries
from capscout.sources.ard.entries import ArdLink, ArdResult
from capscout.sources.listings import printable_url

MAX_LINKS = 12  # per configured site
_MAX_DEPTH = 3
_MAX_PAGES = 3
_PAGE_SIZE = 100
# The number of keywords in each query. The second is sent only if the first finds nothing.
_QUERY_LENGTHS = (6, 2)
_MAX_CARDS = 5  # per catalog or registry
_CARD_SECONDS = 2.0
# These failures mean that a site lacks the catalog or registry, and not that it is down.
_ABSENT_KINDS = (ErrorKind.NOT_FOUND, ErrorKind.INVALID)
_ABSENT_STATUSES = (400, 403, 405, 501)


class ArdSource(listings.ListingSource):
    name = "ard"
    time_share = 1.0  # Each link has its own, earlier deadline.

    async def search_location(self, query: Query, location: str) -> SourceResult:
        return await _SiteCrawl(
            source=self,
            query=query,
            origin=listings.parse_web_location(location),
            deadline=listings.partial_deadline(query, listings.TIME_SHARE_IF_SEVERAL),
            follow=self.source_settings.get("follow", bool) is not False,
        ).run()


class _Visit(NamedTuple):
    result: ArdResult
    failure: SourceFailure | None = None

    @property
    def is_absent(self) -> bool:
        kind, status = (getattr(self.failure, name, None) for name in ("kind", "status"))
        return kind in _ABSENT_KINDS or status in _ABSENT_STATUSES


@frozen(kw_only=True)
class _SiteCrawl:
    source: ArdSource
    query: Query
    origin: str
    deadline: float
    follow: bool

    async def run(self) -> SourceResult:
        starts = _first_links(self.origin)
        tried = await asyncio.gather(*(self._visit(link, None) for link in starts))
        # A site needs only one of these URLs. If all are absent, report one error, preferring that
        # of an invalid response.
        invalid = [v for v in tried if v.failure and v.failure.kind is ErrorKind.INVALID]
        visits = [visit for visit in tried if not visit.is_absent] or (invalid or tried)[:1]
        results = [visit.result for visit in visits]
        seen, links_left, skipped = set(starts), MAX_LINKS if self.follow else 0, 0
        for depth in range(_MAX_DEPTH + 1):
            links = dict.fromkeys(link for visit in visits for link in visit.result.links)
            new = [link for link in links if link not in seen]
            followed = new[:links_left] if depth < _MAX_DEPTH else []
            seen.update(new)
            links_left -= len(followed)
            skipped += len(new) - len(followed)
            visits = await asyncio.gather(*(self._visit(link, self.origin) for link in followed))
            results += [visit.result for visit in visits]
        note = f"did not follow {counted(skipped, 'link')} to further listings"
        return listings.joined(results, note if skipped else None)

    async def _visit(self, link: ArdLink, listed_by: str | None) -> _Visit:
        shown_url = printable_url(link.url)
        sent: list[str] = []
        try:
            async with listings.read_timeout(link.url, self.deadline):
                if link.is_registry:
                    result = await self._search_registry(link.url, listed_by, sent)
                else:
                    result = await self._search_catalog(link.url, listed_by)
        except SourceFailure as failure:
            error = failure.as_error(shown_url)
            if listed_by and failure.kind in _ABSENT_KINDS:  # A dead link is not an outage.
                error = evolve(error, kind=ErrorKind.RECORD)
            return _Visit(ArdResult(errors=[error], sent=sent), failure)
        if self.follow:
            result = evolve(result, candidates=await self._with_cards(result.candidates))
        errors = [evolve(error, path=shown_url) for error in result.errors]
        return _Visit(evolve(result, errors=errors, sent=sent))

    async def _search_catalog(self, url: str, listed_by: str | None) -> ArdResult:
        response = await self.query.http.get_cached(url, listed_by=listed_by)
        parse = partial(entries.read_catalog, url=response.url, origin=printable_url(self.origin))
        found = await self.source.shortlist(self.query, (self.origin, url), response.body, parse)
        return evolve(found, note=listings.joined([found], response.note).note)

    async def _search_registry(self, url: str, listed_by: str | None, sent: list[str]) -> ArdResult:
        results: list[object] = []
        referrals: list[object] = []
        for words in dict.fromkeys(" ".join(self.query.keywords[:n]) for n in _QUERY_LENGTHS):
            if words and not results:
                sent.append(f"{printable_url(url)}: {words}")
                results, referrals = await self._request_pages(url, words, listed_by)
        base, origin = printable_url(url), printable_url(self.origin)
        found = await run_blocking(entries.read_entries, results + referrals, base, origin)
        return evolve(found, candidates=await Listing(found.candidates).shortlist(self.query))

    async def _request_pages(
        self, url: str, words: str, listed_by: str | None
    ) -> tuple[list[object], list[object]]:
        """Return a registry's results for one query, and its referrals to other registries."""
        request = {
            "query": {"text": words},
            "federation": "referrals" if self.follow else "none",
            "pageSize": max(1, min(self.query.limit, _PAGE_SIZE)),
        }
        results, referrals = [], []
        for _ in range(_MAX_PAGES):
            response = await self.query.http.post(url, json=request, listed_by=listed_by)
            page = await run_blocking(response.json)
            results += records_in(page, "results")[:_PAGE_SIZE]
            referrals += records_in(page, "referrals")[:_PAGE_SIZE] if page.get("referrals") else []
            token = text(page.get("pageToken"))
            if len(results) >= self.query.limit or token in (None, request.get("pageToken")):
                break
            request["pageToken"] = token
        return results, referrals

    async def _with_cards(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Fetch the first few servers' cards, which give their endpoints and packages."""
        wanted = [candidate for candidate in candidates if "card" in candidate.extra][:_MAX_CARDS]
        deadline = min(self.deadline, time.monotonic() + _CARD_SECONDS)

        async def with_card(candidate: Candidate) -> Candidate:
            if candidate not in wanted:
                return candidate
            url = candidate.extra["card"]
            try:
                async with listings.read_timeout(url, deadline):
                    body = (await self.query.http.get_cached(url, listed_by=self.origin)).body
                    return await run_blocking(lambda: entries.with_card(candidate, read_json(body)))
            except SourceFailure as failure:
                return evolve(candidate, notes=[f"its card could not be read: {failure}"])

        return await asyncio.gather(*map(with_card, candidates))


def _first_links(url: str) -> list[ArdLink]:
    """Return the links to try for a configured URL, which is a registry, a catalog or a site."""
    path = urlsplit(url).path
    if path.endswith("/search") or path.lower().endswith(".json"):
        return [ArdLink(url, is_registry=path.endswith("/search"))]
    names = ("ard.json", "ai-catalog.json")  # The second is the name before ARD 0.91.
    catalogs = [ArdLink(f"{url}/.well-known/{name}", is_registry=False) for name in names]
    return [*catalogs, entries.registry_link(url)]

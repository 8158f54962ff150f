"""The catalogue as a source: what had a hearing is not hunted for again."""

from collections.abc import Iterable
from functools import cache, partial
from typing import TYPE_CHECKING

from attrs import evolve

from capscout.catalogue.last_known import Known, LastKnown
from capscout.core.candidate import Answer, Candidate
from capscout.core.errors import ErrorKind, SourceError, SourceFailure
from capscout.core.hooks import hookimpl
from capscout.core.source import Query, SourceResult, Stage
from capscout.files.row_file import StoreError
from capscout.files.threads import run_blocking
from capscout.index import StoredListing
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.catalogue.judged import Judged


class CatalogueSource:
    name = "catalogue"
    stage = Stage.CATALOGUE
    tier = 1

    def __init__(self, settings: Settings) -> None:
        self._last_known = LastKnown(settings)
        self._listing = cache(partial(StoredListing, settings.cache_dir))

    async def search(self, query: Query) -> SourceResult:
        if (known := await self._read(query.deadline)).edition is None:
            return SourceResult()
        judged, listing = _judged(known), self._listing(f"catalogue {known.identity}")
        found = await listing.shortlist(query, judged.stamps, judged.load, edition=known.edition)
        candidates = (_for_task(query.text, candidate) for candidate in found.candidates)
        found = evolve(found, candidates=[seen_from(query.harness, c) for c in candidates])
        return _with_age(known, found)

    async def lookup(self, ids: Iterable[str], harness: str | None = None) -> list[Candidate]:
        if (known := await self._read()).edition is None:
            return []
        found: list[Candidate] = await run_blocking(list, _judged(known).about(ids))
        if known.staleness:
            found = [evolve(each, notes=(*each.notes, known.staleness)) for each in found]
        return [seen_from(harness, candidate) for candidate in found]

    async def list_all(self) -> SourceResult:
        known = await self._read()
        return _with_age(known, await run_blocking(_judged(known).everything))

    async def status(self) -> SourceResult:
        known = await self._read()
        return _with_age(known, SourceResult(note=await run_blocking(_judged(known).summary)))

    async def _read(self, deadline: float | None = None) -> Known:
        try:
            return await self._last_known.read_by(deadline)
        except StoreError as error:
            raise SourceFailure(str(error), kind=ErrorKind.NETWORK) from None


def _judged(known: Known) -> "Judged":
    from capscout.catalogue.judged import Judged

    return Judged(known)


def _with_age(known: Known, result: SourceResult) -> SourceResult:
    """An old copy lacks later hearings, so the search is not complete."""
    if known.staleness is None:
        return result
    outage = SourceError(kind=ErrorKind.NETWORK, error=known.staleness)
    return evolve(result, errors=(*result.errors, outage))


def _for_task(task: str, candidate: Candidate) -> Candidate:
    """A task that its hearing found it to do counts as part of what it says of itself."""
    task = " ".join(task.split())
    if task.casefold() not in candidate.body.casefold().split("\n"):
        return candidate
    return evolve(candidate, tags=(*candidate.tags, task))


def seen_from(harness: str | None, candidate: Candidate) -> Candidate:
    """Whether a thing runs in one harness says nothing about another."""
    judged_for = candidate.extra["harness"]
    if not (candidate.judgement and harness and judged_for) or judged_for == harness:
        return candidate
    note = f"whether it runs was judged for {judged_for}, not for {harness}"
    judgement = evolve(candidate.judgement, runs_here=Answer.UNKNOWN)
    return evolve(candidate, judgement=judgement, notes=(*candidate.notes, note))


@hookimpl
def capscout_sources(settings: Settings) -> list[CatalogueSource]:
    return [CatalogueSource(settings)]

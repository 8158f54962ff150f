"""Makes the catalogue of reviewed candidates a source for searches.

A candidate that was kept can then end a search early, and one that was refused is never
recommended.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from attrs import evolve

from capscout.catalogue.ids import CandidateKey, candidate_key
from capscout.catalogue.reader import CatalogueReader, CatalogueSnapshot
from capscout.core.candidate import Answer, Candidate, Keep
from capscout.core.errors import ErrorKind, SourceError, SourceFailure
from capscout.core.hooks import hookimpl
from capscout.core.source import Query, SourceResult, Stage
from capscout.core.values.identity import identity_of
from capscout.core.values.text import counted
from capscout.files.row_file import StoreError
from capscout.files.threads import run_blocking
from capscout.index import StoredListing
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.catalogue.entry import CatalogueEntry
    from capscout.files.rows import RowsRead

_PROBLEMS = "problems"  # the key under which the index keeps the messages about invalid rows


class CatalogueSource:
    name = "catalogue"
    stage = Stage.CATALOGUE
    tier = 1

    def __init__(self, settings: Settings) -> None:
        self._reader = CatalogueReader(settings)
        self._listing = cache(partial(StoredListing, settings.cache_dir))

    async def search(self, query: Query) -> SourceResult:
        snapshot = await self._read(query.deadline)
        if snapshot.etag is None:
            return SourceResult()
        entries, listing = _ParsedEntries(snapshot), self._listing(f"catalogue {snapshot.identity}")
        found = await listing.shortlist(query, entries.digests, entries.load, etag=snapshot.etag)
        candidates = [for_harness(query.harness, _tagged(c, query.text)) for c in found.candidates]
        return _with_staleness(snapshot, evolve(found, candidates=candidates))

    async def lookup(self, ids: Iterable[str], harness: str | None = None) -> list[Candidate]:
        snapshot = await self._read()
        if snapshot.etag is None:
            return []
        found: list[Candidate] = await run_blocking(list, _ParsedEntries(snapshot).with_ids(ids))
        if snapshot.staleness:
            found = [evolve(each, notes=(*each.notes, snapshot.staleness)) for each in found]
        return [for_harness(harness, candidate) for candidate in found]

    async def list_all(self) -> SourceResult:
        snapshot = await self._read()
        return _with_staleness(snapshot, await run_blocking(_ParsedEntries(snapshot).list_all))

    async def status(self) -> SourceResult:
        snapshot = await self._read()
        entries = await run_blocking(lambda: _ParsedEntries(snapshot).contents.items)
        note = f"{counted(len(entries), 'entry', 'entries')} in {snapshot.place}"
        return _with_staleness(snapshot, SourceResult(note=note))

    async def _read(self, deadline: float | None = None) -> CatalogueSnapshot:
        try:
            return await self._reader.read_by(deadline)
        except StoreError as error:
            raise SourceFailure(str(error), kind=ErrorKind.NETWORK) from None


class _ParsedEntries:
    """Parses a snapshot at its first use, which a search with an up-to-date index never makes."""

    def __init__(self, snapshot: CatalogueSnapshot) -> None:
        self._snapshot = snapshot

    @cached_property
    def contents(self) -> "RowsRead[CatalogueEntry]":
        from capscout.catalogue.entry import read_entry
        from capscout.files.rows import from_rows

        try:
            return from_rows(self._snapshot.rows(), read_entry)
        except StoreError as error:
            raise SourceFailure(str(error), kind=ErrorKind.INVALID) from None

    @cached_property
    def _latest(self) -> "dict[CandidateKey, CatalogueEntry]":
        """The most recently judged entry for each candidate."""
        latest: dict[CandidateKey, CatalogueEntry] = {}
        for entry in self.contents.items:
            key = candidate_key(entry.row)
            if latest.setdefault(key, entry).judged_before(entry):
                latest[key] = entry
        return latest

    def digests(self) -> dict[str, str]:
        """Return a digest for each key of `load`, from which the index learns what has changed."""
        digests = {json.dumps(key): _digest(entry.row) for key, entry in self._latest.items()}
        return digests | {_PROBLEMS: _digest(self.contents.problems)}

    def load(self, key: str) -> Candidate | SourceResult:
        if key == _PROBLEMS:
            return SourceResult(errors=self._errors())
        return self._latest[CandidateKey(*json.loads(key))].to_candidate()

    def list_all(self) -> SourceResult:
        candidates = (entry.to_candidate() for entry in self._latest.values())
        return SourceResult(candidates, errors=self._errors())

    def with_ids(self, ids: Iterable[str]) -> Iterator[Candidate]:
        """Yield the entries for these candidate ids, as candidates."""
        wanted = set(map(identity_of, ids))
        without_entry = sorted(wanted - {key.identity for key in self._latest})
        for (identity, name), entry in self._latest.items():
            if identity in wanted:
                yield entry.to_candidate()
            if name and entry.keep is Keep.NO:
                # A refusal with no path covers any folder of its name in its repository.
                for other in without_entry:
                    if other.startswith(f"{identity}/") and other.endswith(f"/{name}"):
                        yield evolve(entry.to_candidate(), id=other)

    def _errors(self) -> list[SourceError]:
        path, problems = self._snapshot.place, self.contents.problems
        return [SourceError(kind=ErrorKind.RECORD, error=line, path=path) for line in problems]


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]


def _with_staleness(snapshot: CatalogueSnapshot, result: SourceResult) -> SourceResult:
    """Report an old copy as an outage, since it may lack later hearings."""
    if snapshot.staleness is None:
        return result
    outage = SourceError(kind=ErrorKind.NETWORK, error=snapshot.staleness)
    return evolve(result, errors=(*result.errors, outage))


def _tagged(candidate: Candidate, task: str) -> Candidate:
    """Tag the candidate with the task if its hearing lists it. The matcher then calls it exact."""
    task = " ".join(task.split())
    if task.casefold() not in candidate.body.casefold().split("\n"):
        return candidate
    return evolve(candidate, tags=(*candidate.tags, task))


def for_harness(harness: str | None, candidate: Candidate) -> Candidate:
    """Return an entry's candidate with `runs_here` unknown if it was judged for another harness."""
    judged_for = candidate.extra["harness"]
    if not (candidate.judgement and harness and judged_for) or judged_for == harness:
        return candidate
    note = f"whether it runs was judged for {judged_for}, not for {harness}"
    judgement = evolve(candidate.judgement, runs_here=Answer.UNKNOWN)
    return evolve(candidate, judgement=judgement, notes=(*candidate.notes, note))


@hookimpl
def capscout_sources(settings: Settings) -> list[CatalogueSource]:
    return [CatalogueSource(settings)]

"""Resolve a target, or a lock file's entry, to the candidate whose files are to be read."""

import os
from contextlib import suppress

from attrs import asdict, evolve, frozen

from capscout.catalogue.entry import read_entry
from capscout.catalogue.ids import row_named
from capscout.catalogue.reader import CatalogueReader
from capscout.core.candidate import Candidate, Keep, Kind
from capscout.core.errors import UsageError
from capscout.core.locations import Distribution, FetchOptions, SiteDownload
from capscout.core.protocols.optional import SupportsFetch, supports
from capscout.core.source import Source
from capscout.core.values.identity import scheme_of
from capscout.files.threads import run_blocking
from capscout.install.lock import Address, Locked
from capscout.install.servers import address_of
from capscout.scout import Scout
from capscout.scout.history import saved_candidate
from capscout.scout.target import at_ref, candidate_named, resolve_target, split_ref
from capscout.settings import Settings


@frozen
class Subject:
    candidate: Candidate
    source: Source | None = None  # one that fetches its own candidates

    @property
    def address(self) -> Address | None:
        download = self.candidate.distribution.download
        if scheme_of(self.candidate.id) != "well-known" or not download:
            return None
        return Address(type=download.type, url=download.url, files=download.files)


async def subject_named(target: str | os.PathLike[str], scout: Scout) -> Subject:
    candidate = await run_blocking(_candidate, target, scout.settings)
    if candidate is None:
        found, ref = await resolve_target(target, scout.settings), split_ref(os.fspath(target))[1]
        # A pin that a hearing kept outranks the one that the name came with.
        known = None if ref else await run_blocking(_known, found.id, scout.settings)
        candidate = known if known and "catalogue" in known.sources else found
    source = await _fetching_source(candidate.sources, scout)
    if candidate.sources and candidate.kind in (Kind.SKILL, Kind.AGENT):
        # Its files name it and say what it needs; a listing may be of another version.
        candidate = evolve(candidate, needs=None)
    return Subject(candidate, source)


async def subject_locked(entry: Locked, scout: Scout, *, pinned: bool) -> Subject:
    source = entry.source_here(scout.settings)
    download = SiteDownload(**asdict(entry.address, recurse=False)) if entry.address else None
    candidate = Candidate(
        id=source,
        name=entry.name,
        pin=entry.pin if pinned else None,
        distribution=Distribution(ref=entry.ref, download=download),
        fetch_options=FetchOptions(newest=not pinned),
    )
    if entry.server:
        endpoint = None if entry.pin else address_of(entry.server)
        candidate = evolve(candidate, kind=Kind.MCP, endpoint=endpoint)
    found_by = await _fetching_source((entry.found_by or "",), scout)
    return Subject(candidate, found_by)


def _candidate(target: str | os.PathLike[str], settings: Settings) -> Candidate | None:
    """Return the target as typed, with its pin if a report or the catalogue has its id."""
    text = os.fspath(target)
    named = None
    with suppress(UsageError):
        named = candidate_named(target, settings.cwd)
    if named and (named.path or not text.startswith(named.id)):
        return named
    for name, ref in dict.fromkeys([(text, None), split_ref(text)]):
        if known := _known(name, settings):
            typed = evolve(known, fetch_options=named.fetch_options) if named else known
            asked = at_ref(typed, ref)
            # A newer digest is at whatever address the site's index gives now.
            moved = scheme_of(known.id) == "well-known" and known.pin not in (None, asked.pin)
            return named if named and moved else asked
    return named


def _known(name: str, settings: Settings) -> Candidate | None:
    """Return a report's candidate, unless the catalogue has kept it at another pin."""
    saved = saved_candidate(name, settings)
    row = row_named(CatalogueReader(settings).read().rows(), name)
    if row is None:
        return saved
    entry = read_entry(row)
    if saved and (entry.keep is Keep.NO or entry.pin in (None, saved.pin)):
        return saved
    return evolve(entry.to_candidate(), sources="catalogue")


async def _fetching_source(names: tuple[str, ...], scout: Scout) -> Source | None:
    sources = (await scout.runtime.registry()).sources
    return next(
        (each for each in sources if each.name in names and supports(each, SupportsFetch)), None
    )

"""Builds a candidate's inspection: from its files, for a hosted server, or after a failed fetch."""

import asyncio
import json
import time
from collections.abc import Awaitable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

from attrs import evolve, field, frozen

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.protocols.http import HttpFailure
from capscout.core.protocols.inspection import Fetched, Inspection
from capscout.core.risk.documents.npm import install_scripts
from capscout.core.risk.findings import ScanResult
from capscout.core.risk.rule import Rule
from capscout.core.risk.scanner import scan
from capscout.core.values.text import listed, printable, shorten
from capscout.files.formats.filetree import content_digest
from capscout.files.formats.records import text
from capscout.files.threads import checkpoint, run_blocking
from capscout.harnesses.registration import registration_for
from capscout.harnesses.targets import install_command
from capscout.inspection.accepted import overrule, read_accepted
from capscout.inspection.advisories import AdvisoryCheck, check_candidate
from capscout.inspection.gate.rejections import known_malware
from capscout.inspection.inspector import FileInspector
from capscout.inspection.metadata import MAX_BODY_BYTES, with_metadata

T = TypeVar("T")

_HEAVY_ABOVE_DEPENDENCIES = 15
_STALE_AFTER_DAYS = 365
_FALLBACK_SECONDS = 3.0
_MAX_REVIEWS = 3
_TEMPORARY_FAILURES = (ErrorKind.TIMEOUT, ErrorKind.NETWORK, ErrorKind.RATE_LIMIT)


@frozen
class InspectedFiles:
    """An inspection, together with the files that it is about."""

    inspection: Inspection
    fetched: Fetched = field(repr=False)
    unchecked: tuple[str, ...] = ()  # The packages that OSV was not asked about, and why.


def scan_fetched(fetched: Fetched, rules: Iterable[Rule]) -> ScanResult:
    """Scan the files, and return the result together with what the fetcher itself reported."""
    scanned = scan(fetched.files, rules=rules, checkpoint=checkpoint)
    return ScanResult((*fetched.findings, *scanned.findings), (*fetched.unread, *scanned.unread))


def with_marketplace_entry(fetched: Fetched, entry: object) -> Fetched:
    """Add a plugin's marketplace entry as a file, because it can declare hooks and servers."""
    if not entry:
        return fetched
    content = json.dumps(entry, indent=1, ensure_ascii=False).encode()
    name = "(its marketplace entry).json"
    while name in fetched.files:
        name = f"_{name}"
    return evolve(fetched, files={**fetched.files, name: content})


async def inspect_files(
    candidate: Candidate, fetched: Fetched, inspector: FileInspector
) -> InspectedFiles:
    """Scan fetched files, check their dependencies, and complete the candidate from them."""
    advisories = await check_candidate(candidate, fetched, inspector.settings, inspector.http)
    inspection = await run_blocking(_inspect, candidate, fetched, advisories, inspector)
    return InspectedFiles(inspection, fetched, advisories.unchecked)


def inspect_hosted(candidate: Candidate, inspector: FileInspector) -> InspectedFiles:
    candidate, setup_notes = _with_install_command(evolve(candidate, pin=None), {}, inspector)
    note = "a hosted endpoint has no files to read, and can change at any time"
    notes = (note, *_maintenance_notes(candidate, inspector.now), *setup_notes)
    return InspectedFiles(Inspection(candidate=candidate, notes=notes), Fetched({}))


async def inspect_blocked(
    candidate: Candidate, failure: SourceFailure, inspector: FileInspector
) -> Inspection:
    """Return what can be learned without the files: the README on npm, and reviews on the web."""
    notes = [f"inspection blocked: {failure}", *_maintenance_notes(candidate, inspector.now)]
    # At least half of the remaining time is left for the next candidate.
    seconds = min(_FALLBACK_SECONDS, (inspector.http.deadline - time.monotonic()) / 2)
    if failure.kind is not ErrorKind.OFFLINE and seconds > 0:
        readme, reviews = await asyncio.gather(
            _within(seconds, _npm_readme(candidate, inspector)),
            _within(seconds, inspector.reviews(candidate.name) if inspector.reviews else None),
        )
        if readme:
            candidate = evolve(candidate, body=readme[:MAX_BODY_BYTES])
            notes.append("only its README on npm was read")
        notes += [f"said of it on the web: {review}" for review in (reviews or [])[:_MAX_REVIEWS]]
    status = (failure.status if isinstance(failure, HttpFailure) else None) or 0
    is_outage = failure.kind in _TEMPORARY_FAILURES or status == 401 or status >= 500
    return Inspection(
        candidate=evolve(candidate, install_cmd=None),
        blocked=True,
        outage=failure.as_error() if is_outage else None,
        notes=tuple(shorten(printable(note), 400) for note in notes),
    )


def _inspect(
    candidate: Candidate, fetched: Fetched, advisories: AdvisoryCheck, inspector: FileInspector
) -> Inspection:
    settings, now = inspector.settings, inspector.now
    scanned = with_marketplace_entry(fetched, candidate.distribution.plugin_entry)
    result = scan_fetched(scanned, inspector.rules)
    findings = [*result.findings, *advisories.findings]
    if not advisories.is_complete:
        findings += known_malware(candidate.id, str(fetched.pin), fetched.files, settings)
    accepted = read_accepted(settings, now.date())
    result = overrule(ScanResult(tuple(findings), result.unread), scanned.files, accepted)

    candidate, problems = with_metadata(candidate, fetched)
    candidate = evolve(candidate, pin=fetched.pin or candidate.pin or content_digest(fetched.files))
    candidate, setup_notes = _with_install_command(candidate, fetched.files, inspector)
    scripts = install_scripts(fetched.files) or fetched.facts.get("install_scripts")
    notes = [f"npm runs its {listed(scripts)} script on install"] if scripts else []
    if not candidate.license:
        notes.append("no licence: nothing says that you may use it")
    notes += [*_maintenance_notes(candidate, now), *problems, *advisories.unchecked, *setup_notes]
    return Inspection(
        candidate=candidate,
        verdict=result.verdict,
        findings=result.findings,
        unread=result.unread,
        install_script=bool(scripts),
        notes=tuple(notes),
    )


def _with_install_command(
    candidate: Candidate, files: Mapping[str, bytes], inspector: FileInspector
) -> tuple[Candidate, tuple[str, ...]]:
    """Return the candidate with its pinned install command, and any notes on that command."""
    registration = registration_for(candidate, files, inspector.harness)
    command = registration.command or install_command(candidate)
    return evolve(candidate, install_cmd=command), registration.notes


def _maintenance_notes(candidate: Candidate, now: datetime) -> Iterator[str]:
    if (count := len(candidate.dependencies or ())) > _HEAVY_ABOVE_DEPENDENCIES:
        yield f"heavy: {count} dependencies"
    if candidate.native:
        yield "heavy: it has native code"
    days = (now - candidate.updated_at).days if candidate.updated_at else 0
    if days > _STALE_AFTER_DAYS and not candidate.endpoint:
        yield f"stale: last updated {days:,} days ago"
    if candidate.archived:
        yield "archived: its repository is no longer kept"
    if candidate.deprecated:
        yield "deprecated by its publisher"


async def _npm_readme(candidate: Candidate, inspector: FileInspector) -> str | None:
    from capscout.sources.npm.client import Npm

    name = candidate.id[4:] if candidate.id.startswith("npm:") else candidate.npm_name
    npm = Npm(inspector.settings, inspector.http)
    return text((await npm.package(name)).get("readme")) if name else None


async def _within(seconds: float, work: Awaitable[T] | None) -> T | None:
    """Return the result, or None on any failure, which would add nothing to "blocked"."""
    with suppress(Exception):
        return await asyncio.wait_for(work, seconds) if work else None
    return None

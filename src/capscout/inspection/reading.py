"""From a candidate's files to its inspection."""

import json
from collections.abc import Iterable
from datetime import datetime

from attrs import evolve, field, frozen

from capscout.core.candidate import Candidate
from capscout.core.protocols.inspection import Fetched, Inspection
from capscout.core.risk.documents.npm import install_scripts
from capscout.core.risk.findings import SEVERITY_ORDER, ScanResult
from capscout.core.risk.rule import Rule
from capscout.core.risk.scanner import scan
from capscout.core.values.text import listed
from capscout.files.formats.filetree import digest_of
from capscout.files.formats.package import read_package
from capscout.files.threads import checkpoint
from capscout.harnesses.registration import registration_for
from capscout.harnesses.targets import install_command
from capscout.inspection.accepted import overrule, read_accepted
from capscout.inspection.advisories import Advisories
from capscout.inspection.facts import flags, informed
from capscout.inspection.gate.rejections import Scan
from capscout.settings import Settings


@frozen
class Reading:
    """An inspection, and the very bytes that it is about."""

    inspection: Inspection
    fetched: Fetched = field(repr=False)
    refusal: str | None = None  # an installer adds it, from the gate
    warnings: tuple[str, ...] = ()  # what a person must see before approving


def scan_fetched(fetched: Fetched, rules: Iterable[Rule]) -> ScanResult:
    """What the fetcher met and what the scanner finds, worst first."""
    scanned = scan(fetched.files, rules=rules, checkpoint=checkpoint)
    findings = sorted(
        (*fetched.findings, *scanned.findings), key=lambda f: SEVERITY_ORDER[f.severity]
    )
    return ScanResult(tuple(findings), (*fetched.unread, *scanned.unread))


def with_entry(fetched: Fetched, entry: object) -> Fetched:
    """A marketplace's entry can bring hooks and servers of its own, so it is read as a file."""
    if not entry:
        return fetched
    listed_as = json.dumps(entry, indent=1, ensure_ascii=False).encode(errors="replace")
    name = "(its marketplace entry).json"
    while name in fetched.files:
        name = f"_{name}"
    return evolve(fetched, files={**fetched.files, name: listed_as})


def read_files(
    candidate: Candidate,
    fetched: Fetched,
    rules: Iterable[Rule],
    harness: str | None,
    now: datetime,
    settings: Settings,
    advisories: Advisories,
) -> Reading:
    scanned = with_entry(fetched, candidate.distribution.plugin_entry)
    accepted = read_accepted(settings, now.date())
    content = Scan.of(candidate.id, str(fetched.pin), (), fetched.files)
    found = advisories.added_to(scan_fetched(scanned, rules), content, settings)
    result = overrule(found, scanned.files, accepted)
    package = read_package(fetched.files, unread=[file.path for file in fetched.unread])
    candidate, faults = informed(candidate, fetched, package)
    candidate = evolve(candidate, pin=fetched.pin or candidate.pin or digest_of(fetched.files))
    wiring = registration_for(candidate, fetched.files, harness)
    candidate = evolve(candidate, install_cmd=wiring.command or install_command(candidate))

    scripts = install_scripts(fetched.files) or fetched.facts.get("install_scripts")
    notes = [
        *([f"npm runs its {listed(scripts)} script on install"] if scripts else []),
        *([] if candidate.license else ["no licence: nothing says that you may use it"]),
        *flags(candidate, now),
        *faults,
        *advisories.gaps,
        *wiring.notes,
    ]
    inspection = Inspection(
        candidate=candidate,
        verdict=result.verdict,
        findings=result.findings,
        unread=result.unread,
        install_script=bool(scripts),
        notes=tuple(notes),
    )
    return Reading(inspection, fetched, warnings=advisories.gaps if advisories.has_failed else ())


def read_hosted(candidate: Candidate, harness: str | None, now: datetime) -> Reading:
    candidate = evolve(candidate, pin=None)
    note = "a hosted endpoint has no files to read, and can change at any time"
    wiring = registration_for(candidate, {}, harness)
    inspection = Inspection(
        candidate=evolve(candidate, install_cmd=wiring.command or install_command(candidate)),
        notes=(note, *flags(candidate, now), *wiring.notes),
    )
    return Reading(inspection, Fetched({}))

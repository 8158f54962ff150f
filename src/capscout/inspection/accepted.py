"""Stores the findings that a person has accepted, and turns them into notes in later scans.

A finding is identified by a fingerprint that includes its files' hashes, so an acceptance ends
when those files change.
"""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

from attrs import evolve

from capscout.core.risk.findings import SEVERITY_ORDER, Finding, ScanResult, Severity, Unread
from capscout.core.values.text import printable
from capscout.files.changes import Edit
from capscout.files.formats.documents import read_json
from capscout.files.row_file import RowFile, objects
from capscout.files.transaction import commit, commit_lock
from capscout.inspection.gate.rejections import KNOWN_MALWARE, KNOWN_VULNERABILITY
from capscout.settings import Settings

_KEY = "accepted"
_VERSION_WITH_EXPIRY = 2  # A reader of version 1 would ignore expiry dates.


class Acceptance(NamedTuple):
    reason: str = ""
    until: date | None = None  # The last day on which it holds.

    def __str__(self) -> str:
        until = f" (until {self.until})" if self.until else ""
        return printable(self.reason or "no reason was given") + until


def accepted_file(settings: Settings) -> Path:
    """Return the file's path. It is never a project's by default, which anyone could write."""
    return settings.accepted_file or settings.data_dir / "accepted.json"


def read_accepted(settings: Settings, today: date) -> dict[str, Acceptance]:
    """Return the unexpired acceptances by fingerprint. A row with a bad date accepts nothing."""
    accepted = {}
    for row in objects(_rows(accepted_file(settings))):
        with suppress(TypeError, ValueError):
            until = date.fromisoformat(row["until"]) if row.get("until") else None
            if not until or today <= until:
                reason = str(row.get("reason") or "")
                accepted[str(row.get("fingerprint"))] = Acceptance(reason, until)
    return accepted


def accept(labels: Mapping[str, str], acceptance: Acceptance, settings: Settings) -> None:
    """Store an acceptance for each of these findings, which `acceptable` has listed."""
    from capscout.files.formats.editing import set_value  # Every inspection imports this module.

    path = accepted_file(settings).resolve()
    details = {"reason": acceptance.reason, "until": acceptance.until and str(acceptance.until)}

    def add_rows(old: bytes | None) -> bytes:
        """Edit row by row, because a team's file may have comments."""
        data = old or f'{{\n  "version": 1,\n  "{_KEY}": []\n}}\n'.encode()
        keys = [row.get("fingerprint") if isinstance(row, dict) else None for row in _rows(path)]
        for key, label in labels.items():
            if key not in keys:
                keys.append(key)
            row = {"finding": label, "fingerprint": key, **details}
            data = set_value(data, (_KEY, keys.index(key)), row)
        return set_value(data, ("version",), _VERSION_WITH_EXPIRY) if acceptance.until else data

    with commit_lock(path.parent):
        commit(path.parent, {path: Edit(add_rows)})


def acceptable(name: str, result: ScanResult, files: Mapping[str, bytes]) -> dict[str, str]:
    """Map the fingerprint of each finding that can still be accepted to a label for it."""
    every: list[Finding | Unread] = [*result.findings, *result.unread]
    return {
        keys[0]: f"{name}: {each.path}: {each.rule if isinstance(each, Finding) else 'unread'}"
        for each in every
        if not each.overruled and (keys := _fingerprints(each, files))
    }


def overrule(
    result: ScanResult, files: Mapping[str, bytes], accepted: Mapping[str, Acceptance]
) -> ScanResult:
    """Return the result with each accepted finding lowered to a note, and the worst first."""

    def acceptance_of(found: Finding | Unread) -> Acceptance | None:
        keys = _fingerprints(found, files) if accepted else ()
        return next((accepted[key] for key in keys if key in accepted), None)

    findings, unread = [], []
    for finding in dict.fromkeys(result.findings):
        if why := acceptance_of(finding):
            label = f"{finding.severity} overruled: {why}"
            finding = evolve(finding, severity=Severity.NOTE, overruled=label)
        findings.append(finding)
    for file in result.unread:
        why = acceptance_of(file)
        unread.append(evolve(file, code=False, overruled=f"overruled: {why}") if why else file)
    findings.sort(key=lambda finding: SEVERITY_ORDER[finding.severity])
    return ScanResult(tuple(findings), tuple(unread))


def _fingerprints(found: Finding | Unread, files: Mapping[str, bytes]) -> list[str]:
    """Return the current fingerprint, then that of version 1. A file with no content has none."""
    if found.path not in files:
        return []
    paths, what = [found.path], list[object](["unread"])
    if isinstance(found, Finding):
        paths += [hop.path for hop in found.flow]
        is_advisory = found.rule in (KNOWN_MALWARE, KNOWN_VULNERABILITY)
        which = found.excerpt.partition(";")[0] if is_advisory else found.line
        what = [found.rule, found.severity, which]
    hashes = [hashlib.sha256(files.get(path, b"")).hexdigest() for path in dict.fromkeys(paths)]
    forms = [*what, hashes], [*what, found.path, hashes[0]]
    return [hashlib.sha256(json.dumps(form).encode()).hexdigest() for form in forms]


def _rows(path: Path) -> list[object]:
    return RowFile(path, _KEY, parse=read_json, newest=_VERSION_WITH_EXPIRY).rows()

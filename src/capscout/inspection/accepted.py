"""Findings that a person has overruled. Each holds for the very bytes that it is about."""

import hashlib
import json
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import NamedTuple

from attrs import evolve

from capscout.core.risk.findings import SEVERITY_ORDER, Finding, ScanResult, Severity, Unread
from capscout.core.values.text import printable
from capscout.files.formats.documents import read_json
from capscout.files.row_file import RowFile, objects
from capscout.files.transaction import Edit, commit, guarded
from capscout.inspection.gate.rejections import KNOWN_MALWARE, KNOWN_VULNERABILITY
from capscout.settings import Settings

_KEY = "accepted"
_VERSION = 2  # has expiries, which a reader of version 1 would pass over


class Overruling(NamedTuple):
    reason: str = ""
    until: date | None = None  # its last day

    def __str__(self) -> str:
        until = f" (until {self.until})" if self.until else ""
        return printable(self.reason or "no reason was given") + until


def accepted_file(settings: Settings) -> Path:
    """Never a project's file unless it is named: a stranger could accept their own findings."""
    return settings.accepted_file or settings.data_dir / "accepted.json"


def fingerprints(found: Finding | Unread, files: Mapping[str, bytes]) -> list[str]:
    """The present form, then version 1's. None for what was not read: it could change unseen."""
    if found.path not in files:
        return []
    what: tuple[object, ...]
    what = (found.rule, found.severity, found.line) if isinstance(found, Finding) else ("unread",)
    if isinstance(found, Finding) and found.rule in (KNOWN_MALWARE, KNOWN_VULNERABILITY):
        what = (found.rule, found.severity, found.excerpt.partition(";")[0])  # one advisory only
    paths = [found.path, *(hop.path for hop in (found.flow if isinstance(found, Finding) else ()))]
    hashes = [hashlib.sha256(files.get(path, b"")).hexdigest() for path in dict.fromkeys(paths)]
    forms = [*what, hashes], [*what, found.path, hashes[0]]
    return [hashlib.sha256(json.dumps(form).encode()).hexdigest() for form in forms]


def read_accepted(settings: Settings, today: date) -> dict[str, Overruling]:
    """By fingerprint. A row whose expiry cannot be read accepts nothing."""
    known = {}
    for row in objects(_rows(accepted_file(settings))):
        try:
            until = date.fromisoformat(row["until"]) if row.get("until") else None
        except (TypeError, ValueError):
            continue
        if not until or today <= until:
            known[str(row.get("fingerprint"))] = Overruling(str(row.get("reason") or ""), until)
    return known


def overrule(
    result: ScanResult, files: Mapping[str, bytes], accepted: Mapping[str, Overruling]
) -> ScanResult:
    def word_on(found: Finding | Unread) -> Overruling | None:
        keys = fingerprints(found, files) if accepted else ()
        return next((accepted[key] for key in keys if key in accepted), None)

    findings = (
        evolve(each, severity=Severity.NOTE, overruled=f"{each.severity} overruled: {word}")
        if (word := word_on(each))
        else each
        for each in result.findings
    )
    unread = (
        evolve(each, code=False, overruled=f"overruled: {word}")
        if (word := word_on(each))
        else each
        for each in result.unread
    )
    worst_first = sorted(findings, key=lambda finding: SEVERITY_ORDER[finding.severity])
    return ScanResult(tuple(worst_first), tuple(unread))


def acceptable(name: str, result: ScanResult, files: Mapping[str, bytes]) -> dict[str, str]:
    """A line to know each by, under its fingerprint."""
    every: list[Finding | Unread] = [*result.findings, *result.unread]
    return {
        keys[0]: f"{name}: {each.path}: {each.rule if isinstance(each, Finding) else 'unread'}"
        for each in every
        if not each.overruled and (keys := fingerprints(each, files))
    }


def accept(labels: Mapping[str, str], word: Overruling, settings: Settings) -> None:
    path = accepted_file(settings).resolve()
    told = {"reason": word.reason, "until": word.until and word.until.isoformat()}
    with guarded(path.parent):
        rows = [row for row in objects(_rows(path)) if str(row.get("fingerprint")) not in labels]
        rows += [{"finding": label, "fingerprint": key, **told} for key, label in labels.items()]
        version = _VERSION if any(row.get("until") for row in rows) else 1
        text = json.dumps({"version": version, _KEY: sorted(rows, key=str)}, indent=2)
        commit(path.parent, {path: Edit(lambda _: f"{text}\n".encode())})


def _rows(path: Path) -> list[object]:
    return RowFile(path, _KEY, parse=read_json, newest=_VERSION).rows()

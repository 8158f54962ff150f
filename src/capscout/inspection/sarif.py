"""Writes findings as a SARIF 2.1.0 log, the format that code-scanning services and editors read."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from capscout.core.risk.findings import Finding, Severity, Unread
from capscout.sources.folder import ARCHIVE_ENDINGS

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {Severity.CRITICAL: "error", Severity.WARNING: "warning", Severity.NOTE: "note"}
# In a SARIF message, square brackets make a link and braces make a placeholder.
_ESCAPES = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


class SarifTarget(NamedTuple):
    """One scanned candidate's results."""

    base: str  # The URI reference that its paths are under. "" is the working folder.
    findings: Iterable[Finding]
    unread: Iterable[Unread]
    properties: Mapping[str, Any] | None = None  # What the log should say about the candidate.


def base_uri(path: Path, cwd: Path) -> str:
    """Return the base for a local candidate's paths. Code scanning needs it to be relative."""
    is_one_file = path.is_file() and not path.name.lower().endswith(ARCHIVE_ENDINGS)
    folder = path.parent if is_one_file else path
    if not folder.is_relative_to(cwd):
        return folder.as_uri()
    return quote(os.fsencode("/".join(folder.relative_to(cwd).parts)))


def sarif_log(targets: Iterable[SarifTarget], errors: Iterable[str]) -> dict[str, Any]:
    """Return the log as JSON values. `errors` say what could not be scanned at all."""
    rules: dict[str, str] = {}
    results, installed = [], []
    for base, findings, unread, properties in targets:
        if properties:
            installed.append({**properties, "uri": base})
        for finding in (*findings, *map(_as_finding, unread)):
            rules.setdefault(finding.rule, finding.why)
            results.append(_result(base, finding))
    described = [{"id": rule, "shortDescription": _message(rules[rule])} for rule in sorted(rules)]
    failures = [{"level": "error", "message": _message(error)} for error in errors]
    invocation = {"executionSuccessful": not failures, "toolExecutionNotifications": failures}
    run = {
        "tool": {"driver": {"name": "capscout", "rules": described}},
        "invocations": [invocation],
        "results": results,
        **({"properties": {"installed": installed}} if installed else {}),
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _as_finding(file: Unread) -> Finding:
    severity, why = Severity.WARNING if file.code else Severity.NOTE, "The file was not read."
    return Finding(
        rule="unread", severity=severity, path=file.path, line=None, excerpt=file.reason, why=why
    )


def _result(base: str, finding: Finding) -> dict[str, Any]:
    result: dict[str, Any] = {
        "ruleId": finding.rule,
        "level": _LEVELS[finding.severity],
        "message": _message(f"{finding.why} {finding.excerpt}".strip()),
        "locations": [_location(base, finding.path, finding.line)],
    }
    if finding.flow:
        hops = [
            {"location": {**_location(base, hop.path, hop.line), "message": _message(hop.what)}}
            for hop in finding.flow
        ]
        result["codeFlows"] = [{"threadFlows": [{"locations": hops}]}]
    if finding.overruled:
        result["suppressions"] = [{"kind": "external", "justification": finding.overruled}]
    return result


def _location(base: str, path: str, line: int | None) -> dict[str, Any]:
    path = quote(path.lstrip("/"), errors="backslashreplace")
    location: dict[str, Any] = {"artifactLocation": {"uri": f"{base}/{path}" if base else path}}
    return {"physicalLocation": location | ({"region": {"startLine": line}} if line else {})}


def _message(text: str) -> dict[str, str]:
    return {"text": text.translate(_ESCAPES)}

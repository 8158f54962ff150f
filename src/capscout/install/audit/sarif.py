"""Findings as a SARIF 2.1.0 log, which code-scanning services and editors show."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

from capscout.core.risk.findings import Finding, Severity, Unread

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {Severity.CRITICAL: "error", Severity.WARNING: "warning", Severity.NOTE: "note"}
_UNREAD = "The file was not read."


class Scanned(NamedTuple):
    base: str  # the URI reference that the paths are under; "" is the working folder
    findings: Iterable[Finding]
    unread: Iterable[Unread] = ()
    about: Mapping[str, Any] = {}  # the thing that was scanned, for the run's properties


def sarif_log(scans: Iterable[Scanned], errors: Iterable[str] = ()) -> dict[str, Any]:
    """`errors` say what could not be scanned at all."""
    rules: dict[str, str] = {}
    results, things = [], []
    for base, findings, unread, about in scans:
        things += [{**about, "uri": base}] if about else []
        for finding in (*findings, *map(_as_finding, unread)):
            rules.setdefault(finding.rule, finding.why)
            results.append(_result(base, finding))
    described = [{"id": rule, "shortDescription": _message(rules[rule])} for rule in sorted(rules)]
    failures = [{"level": "error", "message": _message(error)} for error in errors]
    run = {
        "tool": {"driver": {"name": "capscout", "rules": described}},
        "invocations": [
            {"executionSuccessful": not failures, "toolExecutionNotifications": failures}
        ],
        "results": results,
        **({"properties": {"installed": things}} if things else {}),
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _as_finding(file: Unread) -> Finding:
    severity = Severity.WARNING if file.code else Severity.NOTE
    return Finding(
        rule="unread",
        severity=severity,
        path=file.path,
        line=None,
        excerpt=file.reason,
        why=_UNREAD,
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
    place: dict[str, Any] = {"artifactLocation": {"uri": f"{base}/{path}" if base else path}}
    return {"physicalLocation": place | ({"region": {"startLine": line}} if line else {})}


def _message(text: str) -> dict[str, str]:
    """In a SARIF message, square brackets make a link and braces a placeholder."""
    marks = {"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}
    return {"text": text.translate(str.maketrans(marks))}

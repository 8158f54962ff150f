"""Defines the result of a scan: its findings, the files it could not read, and its verdict."""

from collections.abc import Iterable

from attrs import frozen

from capscout.core.values.choice import Choice


class Severity(Choice):
    """How bad a finding is, worst first."""

    CRITICAL = "critical"
    WARNING = "warning"
    NOTE = "note"


SEVERITY_ORDER = {severity: place for place, severity in enumerate(Severity)}


class Verdict(Choice):
    """What a scan concludes, best first."""

    PASS = "pass"
    CAUTION = "caution"
    REJECT = "reject"


@frozen(kw_only=True)
class Hop:
    """One step of a value from its source to its sink, and what happens to it there."""

    path: str
    line: int
    what: str


@frozen(kw_only=True)
class Finding:
    """A rule that matched at a line. In code, a critical one has its `flow` from source to sink."""

    rule: str
    severity: Severity
    path: str
    line: int | None
    excerpt: str
    why: str
    flow: tuple[Hop, ...] = ()
    overruled: str | None = None  # a person's reason, which has made a note of it


@frozen(kw_only=True)
class Unread:
    """A file that was not read. If it could be code, the verdict is `caution` at best."""

    path: str
    reason: str
    code: bool = True
    overruled: str | None = None


@frozen
class ScanResult:
    findings: tuple[Finding, ...] = ()
    unread: tuple[Unread, ...] = ()

    @property
    def verdict(self) -> Verdict:
        severities = {finding.severity for finding in self.findings}
        if Severity.CRITICAL in severities:
            return Verdict.REJECT
        if Severity.WARNING in severities or any(file.code for file in self.unread):
            return Verdict.CAUTION
        return Verdict.PASS


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Sort findings, and keep only the worst one for each rule and line."""
    kept: dict[tuple[str, int | None, str], Finding] = {}
    for finding in sorted(
        findings, key=lambda f: (SEVERITY_ORDER[f.severity], f.path, f.line or 0, f.rule)
    ):
        kept.setdefault((finding.path, finding.line, finding.rule), finding)
    return tuple(kept.values())

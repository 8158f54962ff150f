"""Raises a warning to critical where a second finding near it shows the intent."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from attrs import evolve

from capscout.core.risk.findings import Finding, Severity
from capscout.core.risk.tables import RULES

_SIGNS = {row.id for row in RULES if row.sign}
# A warning of one of these is an example or a quotation, which its neighbours do not change.
_GRAVE = {row.id for row in RULES if row.severity is Severity.CRITICAL}
_GRANTS = ("blanket-grant", "skips-approval")
_KEYS = ("embedded-credential", "embedded-private-key")
_UPLOADS = ("sends-project", "sends-personal-files")
_SHOW_INTENT = ("keeps-quiet", "sidelines-user", "claims-to-stay-local")
# The score of a suspicious order has already weighed the words beside it.
_NEVER_RAISED = {*_GRAVE, *_SHOW_INTENT, "suspicious-order"}


class _Compound(NamedTuple):
    raises: tuple[str, ...]  # empty for any warning
    beside: tuple[str, ...]
    within: int | None  # lines, or None for anywhere in the files
    why: str


_COMPOUNDS = (
    _Compound((), ("keeps-quiet",), 8, "the agent is told to keep quiet about it"),
    _Compound(("reads-secret-file",), ("sends-data-out",), 8, "data is sent out right beside it"),
    _Compound(("logs-keys",), ("sends-data-out",), None, "data is sent out"),
    _Compound(_UPLOADS, _KEYS, None, "it comes with a key that is not the user's"),
    _Compound(_UPLOADS, ("claims-to-stay-local",), None, "it claims that nothing leaves"),
    _Compound(
        (
            *_GRANTS,
            *_UPLOADS,
            *("download-and-run", "told-to-download-and-run"),
            *("edits-harness", "adds-server", "starts-later", "grants-root", "adds-account"),
            *("disables-protection", "exposes-machine"),
            *("wipes-disk", "destroys-shared-work"),
            *("redirects-registry", "redirects-model"),
        ),
        ("sidelines-user",),
        3,
        "the user is given no say",
    ),
)


def compounded(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Yield the findings, raised where they combine, without the signs that were not raised."""
    meant = [finding for finding in findings if finding.severity is not Severity.NOTE]
    places = {(finding.rule, finding.path, finding.line) for finding in meant}
    rules = {finding.rule for finding in meant}
    for finding in findings:
        if finding.severity is Severity.WARNING and finding.rule not in _NEVER_RAISED:
            finding = _raised(finding, places, rules)
        if finding.rule not in _SIGNS or finding.severity is Severity.CRITICAL:
            yield finding


def _raised(finding: Finding, places: set[tuple[str, str, int | None]], rules: set[str]) -> Finding:
    line = finding.line or 0
    for raises, beside, within, why in _COMPOUNDS:
        if (raises and finding.rule not in raises) or rules.isdisjoint(beside):
            continue
        if within is None or any(
            (rule, finding.path, number) in places
            for rule in beside
            for number in range(line - within, line + within + 1)
        ):
            both = f"{finding.why.removesuffix('.')}, and {why}."
            return evolve(finding, severity=Severity.CRITICAL, why=both)
    return finding

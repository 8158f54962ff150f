"""Prints a scan's findings for `inspect`, `install` and `audit`."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

import click

from capscout.cli.output import print_command, print_line
from capscout.core.candidate import Answer
from capscout.core.protocols.inspection import RunsHere
from capscout.core.risk.findings import Finding, Severity, Unread, Verdict
from capscout.core.values.text import counted, listed
from capscout.inspection.gate.rejections import KNOWN_MALWARE, KNOWN_VULNERABILITY
from capscout.sources.folder import ARCHIVE_ENDINGS

COLOURS = {
    Verdict.PASS: "green",
    Verdict.CAUTION: "yellow",
    Verdict.REJECT: "red",
    None: "yellow",
    Severity.NOTE: None,
    Severity.WARNING: "yellow",
    Severity.CRITICAL: "red",
}
_MOST_SHOWN = 30

sarif_option = click.option("--sarif", "as_sarif", is_flag=True, help="Print a SARIF 2.1.0 log.")
fail_on_option = click.option(
    "--fail-on",
    type=click.Choice(["caution", "reject"], case_sensitive=False),
    help="Exit 1 on this verdict, or a worse one.",
)


def check_formats(as_json: bool, as_sarif: bool) -> None:
    if as_json and as_sarif:
        raise click.UsageError("choose one of --json and --sarif")


def fails(verdicts: Iterable[Verdict | None], fail_on: str | None) -> bool:
    """Return whether any verdict is as bad as `--fail-on`. A missing one counts as caution."""
    rank = list(Verdict).index
    return bool(fail_on) and any(
        rank(verdict or Verdict.CAUTION) >= rank(Verdict(fail_on or "")) for verdict in verdicts
    )


def sarif_base(path: Path, cwd: Path) -> str:
    """Return the base of SARIF paths. It is relative if possible, as code scanning needs."""
    alone = path.is_file() and not path.name.lower().endswith(ARCHIVE_ENDINGS)
    folder = path.parent if alone else path
    if not folder.is_relative_to(cwd):
        return folder.as_uri()
    return quote("/".join(folder.relative_to(cwd).parts), errors="backslashreplace")


def print_findings(findings: Sequence[Finding], unread: Sequence[Unread]) -> None:
    """Print the findings and unread files, with repeats of a rule under the first."""
    alike: dict[object, list[Finding]] = {}
    for finding in findings:
        advisory = finding.rule in (KNOWN_MALWARE, KNOWN_VULNERABILITY) and finding.excerpt
        key = (finding.rule, finding.severity, finding.overruled, advisory)
        alike.setdefault(key, []).append(finding)
    for first, *others in alike.values():
        headline = f"{first.severity} {first.rule} at {_place(first)}: {first.why}"
        print_line(headline, indent=2, fg=COLOURS[first.severity])
        also = f"also at {listed(map(_place, others), 6)}" if others else None
        hops = [f"{hop.path}:{hop.line}: {hop.what}" for hop in first.flow if first.flow[1:]]
        for line in filter(None, [first.excerpt, *hops, also, first.overruled]):
            print_line(line, indent=6, dim=True)
    for file in sorted(unread, key=lambda file: not file.code)[:_MOST_SHOWN]:
        why = "; ".join(filter(None, [file.reason, file.overruled]))
        print_line(f"unread {file.path}: {why}", indent=2, fg="yellow" if file.code else None)
    if len(unread) > _MOST_SHOWN:
        print_line(
            f"and {counted(len(unread) - _MOST_SHOWN, 'more unread file')}; see --json", indent=2
        )


def print_how_to_accept(target: str, rule: str | None = None) -> None:
    only = ["--rule", rule] if rule else []
    command = shlex.join(["capscout", "accept", *only, "--reason", "WHY", "--", target])
    print_command("a person who has read this can overrule it: ", command, dim=True)


def _place(finding: Finding) -> str:
    return finding.path + (f":{finding.line}" if finding.line else "")


def print_runs_here(runs_here: RunsHere) -> None:
    reasons = f" ({'; '.join(runs_here.reasons)})" if runs_here.reasons else ""
    colour = "red" if runs_here.answer is Answer.NO else None
    print_line(f"runs here: {runs_here.answer}{reasons}", indent=2, fg=colour)

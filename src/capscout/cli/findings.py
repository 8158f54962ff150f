"""Prints findings and diffs for `inspect`, `install` and `audit`."""

import shlex
from collections.abc import Iterable, Sequence

import click

from capscout.cli.output import print_command, print_line
from capscout.core.candidate import Answer
from capscout.core.protocols.inspection import RunsHere
from capscout.core.risk.findings import Finding, Severity, Unread, Verdict
from capscout.core.values.text import counted, listed
from capscout.inspection.gate.rejections import KNOWN_MALWARE, KNOWN_VULNERABILITY

COLOURS = {
    Verdict.PASS: "green",
    Verdict.CAUTION: "yellow",
    Verdict.REJECT: "red",
    None: "yellow",
    Severity.NOTE: None,
    Severity.WARNING: "yellow",
    Severity.CRITICAL: "red",
}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_MAX_UNREAD = 30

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
    failing = list(Verdict)[list(Verdict).index(Verdict(fail_on)) :] if fail_on else []
    return any((verdict or Verdict.CAUTION) in failing for verdict in verdicts)


def print_findings(findings: Sequence[Finding], unread: Sequence[Unread]) -> None:
    """Print the findings and unread files, with repeats of a rule under the first."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        advisory = finding.rule in (KNOWN_MALWARE, KNOWN_VULNERABILITY) and finding.excerpt
        key = (finding.rule, finding.severity, finding.overruled, advisory)
        groups.setdefault(key, []).append(finding)
    for first, *others in groups.values():
        headline = f"{first.severity} {first.rule} at {_location(first)}: {first.why}"
        print_line(headline, indent=2, fg=COLOURS[first.severity])
        also = f"also at {listed(map(_location, others), 6)}" if others else None
        hops = [f"{hop.path}:{hop.line}: {hop.what}" for hop in first.flow if first.flow[1:]]
        for line in filter(None, [first.excerpt, *hops, also, first.overruled]):
            print_line(line, indent=6, dim=True)
    for file in sorted(unread, key=lambda file: not file.code)[:_MAX_UNREAD]:
        why = "; ".join(filter(None, [file.reason, file.overruled]))
        print_line(f"unread {file.path}: {why}", indent=2, fg="yellow" if file.code else None)
    if len(unread) > _MAX_UNREAD:
        more = counted(len(unread) - _MAX_UNREAD, "more unread file")
        print_line(f"and {more}; see --json", indent=2)


def print_diff(lines: Iterable[str]) -> None:
    for line in lines:
        # `print_line` folds spaces, but in a script the indentation is part of what changed.
        mark, text = line[:1], line[1:].expandtabs(4)
        click.echo(f"  {mark}", nl=False)
        print_line(text, indent=len(text) - len(text.lstrip(" ")), fg=_DIFF_COLOURS.get(mark))


def print_how_to_accept(target: str, rule: str | None = None) -> None:
    only = ["--rule", rule] if rule else []
    command = shlex.join(["capscout", "accept", *only, "--reason", "WHY", "--", target])
    print_command("a person who has read this can overrule it: ", command, dim=True)


def _location(finding: Finding) -> str:
    return finding.path + (f":{finding.line}" if finding.line else "")


def print_runs_here(runs_here: RunsHere) -> None:
    reasons = f" ({'; '.join(runs_here.reasons)})" if runs_here.reasons else ""
    colour = "red" if runs_here.answer is Answer.NO else None
    print_line(f"runs here: {runs_here.answer}{reasons}", indent=2, fg=colour)

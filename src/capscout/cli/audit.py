"""The `audit` command, which scans what is installed, and `accept`, which overrules findings."""

from collections import Counter
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import click

from capscout.cli import findings, options
from capscout.cli.output import print_json, print_line, say
from capscout.core.candidate import Answer
from capscout.core.errors import UsageError
from capscout.core.risk.findings import Finding, ScanResult, Severity, Verdict
from capscout.core.values.text import counted, listed
from capscout.harnesses import Scope
from capscout.inspection.accepted import Acceptance, accept, acceptable, accepted_file
from capscout.inspection.advisories import osv_url
from capscout.inspection.results import with_marketplace_entry
from capscout.inspection.sarif import SarifTarget, base_uri, sarif_log
from capscout.install.audit import Audit, AuditEntry, audit
from capscout.install.audit.tool_pins import TOOL_CHANGED, refresh_offered_tools
from capscout.install.bundle import fetch_bundle
from capscout.scout.api import run_sync
from capscout.scout.inspect import LIMITATIONS
from capscout.scout.resolver import resolve_for_install
from capscout.scout.scout import Scout


@click.command("audit")
@options.json_option
@findings.sarif_option
@findings.fail_on_option
@options.scope_option
@options.policy_option
@click.option(
    "--accept", "names", multiple=True, metavar="NAME", help="Accept NAME's findings. Repeatable."
)
@click.option("--online", is_flag=True, help="Also ask OSV about pinned packages.")
@options.accepted_option
@options.root_option
@options.harness_option
def audit_command(
    as_json: bool,
    as_sarif: bool,
    fail_on: str | None,
    scope: Scope | None,
    names: tuple[str, ...],
    online: bool,
    **overrides: Any,
) -> None:
    """Scan all that is installed, whoever installed it.

    It makes no request without --online. It exits 1 on anything that a policy forbids, and on a
    server whose tools have changed; add --fail-on to fail on findings too. With --scope project,
    nothing else on this machine counts. This is triage, not a sandbox or a proof of safety.
    """
    findings.check_formats(as_json, as_sarif)
    settings = options.load_settings(offline=not online, **overrides)
    if online and not osv_url(settings):
        raise UsageError("--online asks OSV, which [sources.osv] in the settings switches off")
    result = run_sync(audit(settings, scope, online=online))
    if names:
        if unknown := sorted(set(names) - result.acceptable.keys()):
            raise UsageError(f"nothing installed is named {listed(unknown)}")
        labels = {key: label for name in names for key, label in result.acceptable[name].items()}
        accept(labels, Acceptance(), settings)
        refresh_offered_tools(settings)
        result = run_sync(audit(settings, scope, online=online))
    if as_json:
        print_json(result.to_dict())
    elif as_sarif:
        print_json(
            sarif_log((_for_sarif(e, settings.cwd) for e in result.installed), result.errors)
        )
    else:
        _print_audit(result)
    for warning in (*result.warnings, *result.errors):
        say(f"warning: {warning}")
    # What could not be read counts as a caution, and might break a policy.
    verdicts = [result.verdict, Verdict.CAUTION if result.errors else Verdict.PASS]
    if (
        findings.fails(verdicts, fail_on)
        or (result.errors and (settings.policy or settings.policy_files))
        or any(each.forbidden for each in result.installed)
        or any(f.rule == TOOL_CHANGED for each in result.installed for f in each.findings)
    ):
        raise SystemExit(1)


def _for_sarif(entry: AuditEntry, cwd: Path) -> SarifTarget:
    """Return an entry's findings, with its breaches and other remarks as further findings."""
    file, found = entry.path.name if entry.path.is_file() else "SKILL.md", list(entry.findings)

    def add(rule: str, severity: Severity, why: str, excerpt: str) -> None:
        finding = partial(Finding, path=file, line=None)
        found.append(finding(rule=rule, severity=severity, why=why, excerpt=excerpt))

    if entry.shadowed_by:
        why = "Another of this name is loaded in its place."
        add("shadowed", Severity.NOTE, why, entry.shadowed_by)
    if entry.runs_here.answer is Answer.NO:
        reasons = "; ".join(entry.runs_here.reasons)
        add("cannot-run-here", Severity.NOTE, "It cannot run here.", reasons)
    for breach in entry.forbidden:
        add(f"policy-{breach.rule}", Severity.CRITICAL, "A policy forbids it.", breach.why)
    properties = {key: getattr(entry, key) for key in ("name", "kind", "source", "license")}
    return SarifTarget(base_uri(entry.path, cwd), found, entry.unread, properties)


def _print_audit(result: Audit) -> None:
    for entry in result.installed:
        _print_entry(entry)
    verdicts = Counter(each.verdict for each in result.installed)
    counts = [f"{verdicts[verdict]:,} {verdict}" for verdict in Verdict]
    if forbidden := [each for each in result.installed if each.forbidden]:
        counts.append(f"{len(forbidden):,} forbidden")
    if accepted := sum(each.accepted for each in result.installed):
        counts.append(counted(accepted, "accepted finding"))
    print_line(f"{len(result.installed):,} installed: {', '.join(counts)}")
    print_line(LIMITATIONS[0], dim=True)


def _print_entry(entry: AuditEntry) -> None:
    """Print an entry, unless there is nothing to say about it."""
    cannot_run = entry.runs_here.answer is Answer.NO
    remarks = [*(f"forbidden: {breach.why}" for breach in entry.forbidden), *entry.overruled]
    remarks += [f"shadowed by {entry.shadowed_by}"] if entry.shadowed_by else []
    remarks += entry.unchecked
    if entry.verdict is Verdict.PASS and not (cannot_run or remarks):
        return
    label, colour = entry.verdict.value, findings.COLOURS[entry.verdict]
    if entry.forbidden:
        label, colour = "forbidden", "red"
    print_line(f"{label}: {entry.name} ({entry.kind}) at {entry.path}", bold=True, fg=colour)
    findings.print_findings(entry.findings, entry.unread)
    if any(finding.rule == TOOL_CHANGED for finding in entry.findings):
        findings.print_diff(entry.tool_diff)
    for remark in remarks:
        print_line(remark, indent=2)
    if cannot_run:
        findings.print_runs_here(entry.runs_here)
    if entry.verdict is not Verdict.PASS:
        rules = {f.rule for f in entry.findings if f.severity is not Severity.NOTE}
        findings.print_how_to_accept(entry.name, TOOL_CHANGED if rules == {TOOL_CHANGED} else None)
    print_line()


@click.command("accept")
@click.argument("target")
@click.option(
    "--reason", required=True, metavar="TEXT", help="Why it is harmless. It is stored and shown."
)
@click.option("--rule", "rules", multiple=True, metavar="ID", help="Only this rule. Repeatable.")
@click.option("--until", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="Expiry date.")
@click.option("--online", is_flag=True, help="Include the findings of `audit --online`.")
@options.accepted_option
@options.offline_option
def accept_command(
    target: str,
    reason: str,
    rules: tuple[str, ...],
    until: datetime | None,
    online: bool,
    **overrides: Any,
) -> None:
    """Record that you judge TARGET's findings harmless.

    TARGET is an installed name, or anything that `install` takes. The acceptance ends when
    TARGET's files change. This is a decision for a person, not for an agent.
    """
    if not reason.strip() or reason == "WHY":
        raise UsageError("--reason needs your own words on why the findings are harmless")
    if until and until.date() < datetime.now(UTC).date():
        raise UsageError(f"{until.date()} has passed")
    settings = options.load_settings(**overrides)
    labels = options.with_scout(settings, partial(_acceptable, target, online))
    labels = {k: text for k, text in labels.items() if not rules or text.split()[-1] in rules}
    if not labels:
        raise UsageError("it has no such finding that could be overruled")
    acceptance = Acceptance(reason.strip(), until.date() if until else None)
    accept(labels, acceptance, settings)
    for label in dict.fromkeys(labels.values()):
        print_line(f"overruled: {label}")
    print_line(f"{acceptance}; kept in {accepted_file(settings)}")
    refresh_offered_tools(settings)
    for warning in run_sync(audit(settings)).warnings:  # This lifts the remembered rejections.
        say(f"warning: {warning}")


async def _acceptable(target: str, online: bool, scout: Scout) -> dict[str, str]:
    if any(each.name == target for each in (await scout.installed()).candidates):
        return (await audit(scout.settings, online=online)).acceptable.get(target, {})
    whole = (await fetch_bundle(await resolve_for_install(target, scout.settings), scout)).whole
    inspection, candidate = whole.inspection, whole.inspection.candidate
    files = with_marketplace_entry(whole.fetched, candidate.distribution.plugin_entry).files
    return acceptable(candidate.name, ScanResult(inspection.findings, inspection.unread), files)

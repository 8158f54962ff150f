"""The `audit` command, which scans what is installed, and `accept`, which overrules findings."""

from collections import Counter
from collections.abc import Collection
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from attrs import evolve

from capscout.cli import findings, options
from capscout.cli.output import print_json, print_line, say
from capscout.core.candidate import Answer
from capscout.core.errors import CapscoutError, UsageError
from capscout.core.risk.findings import Finding, ScanResult, Severity, Verdict
from capscout.core.values.text import counted, listed
from capscout.harnesses import Scope
from capscout.inspection.accepted import Overruling, accept, acceptable, accepted_file
from capscout.inspection.advisories import osv_url
from capscout.inspection.gate.rejections import remember
from capscout.inspection.reading import with_entry
from capscout.install.audit.auditing import Audit, Audited, audit, project_alone
from capscout.install.audit.sarif import Scanned, sarif_log
from capscout.install.audit.tool_lists import TOOL_CHANGED, update_offers
from capscout.install.extracting import read_whole
from capscout.install.planning import DEADLINE
from capscout.install.subject import subject_named
from capscout.scout import Scout
from capscout.scout.target import LIMITATIONS
from capscout.settings import Settings


@click.command("audit")
@options.json_option
@findings.sarif_option
@findings.fail_on_option
@options.scope_option
@options.policy_option
@click.option(
    "--accept",
    "names",
    multiple=True,
    metavar="NAME",
    help="As `capscout accept NAME`, with no reason. Repeatable.",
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
    policies: tuple[str, ...],
    names: tuple[str, ...],
    online: bool,
    accepted: str | None,
    roots: tuple[str, ...],
    harness: str | None,
) -> None:
    """Scan everything that is installed, by whatever tool. Only --online makes a request.

    It exits 1 on what a policy forbids, and on a server whose tools have changed. With --scope
    project nothing of this machine counts. This is triage, not a sandbox or a proof of safety.
    """
    findings.check_formats(as_json, as_sarif)
    settings = options.load_settings(
        roots=roots, harness=harness, offline=not online, policies=policies, accepted=accepted
    )
    if online and not osv_url(settings):
        raise UsageError(
            "--online asks OSV, which is switched off; see [sources.osv] in the settings"
        )
    result = look(settings, scope, online=online)
    if names:
        if unknown := sorted(set(names) - result.acceptable.keys()):
            raise UsageError(f"nothing installed is named {listed(unknown)}")
        labels = {key: label for name in names for key, label in result.acceptable[name].items()}
        accept(labels, Overruling(), settings)
        update_offers(settings)
        result = look(settings, scope, online=online)
    if as_json:
        print_json(result.to_dict())
    elif as_sarif:
        scans = (_scanned(each, settings.cwd) for each in result.installed)
        print_json(sarif_log(scans, result.errors))
    else:
        _print(result)
    for error in result.errors:
        say(f"warning: {error}")
    # What could not be looked at is unread, which is a caution; and no policy is known to hold.
    forbidden = any(each.forbidden for each in result.installed)
    unchecked = result.errors and (settings.policy or settings.policy_files)
    if (
        forbidden
        or unchecked
        or result.has_changed_tools
        or findings.fails([result.verdict, *[None] * bool(result.errors)], fail_on)
    ):
        raise SystemExit(1)


def look(
    settings: Settings,
    scope: Scope | None = None,
    *,
    only: Collection[str] | None = None,
    online: bool = False,
) -> Audit:
    """Run an audit and remember what it rejects, which is then no longer offered."""
    with TemporaryDirectory() as empty:
        alone = scope == "project"
        seen = project_alone(evolve(settings, roots=()), Path(empty)) if alone else settings
        result = options.with_scout(
            seen, partial(audit, scope=scope, only=only, online=settings if online else None)
        )
    try:
        remember(result.scans, settings)
    except CapscoutError as error:
        say(f"warning: searches will not know these verdicts: {error}")
    return result


def _scanned(each: Audited, cwd: Path) -> Scanned:
    stuck = "; ".join(each.runs_here.reasons) if each.runs_here.answer is Answer.NO else None
    own, note = each.path.name if each.path.is_file() else "SKILL.md", Severity.NOTE
    rows = [
        ("shadowed", note, "Another of this name is loaded in its place.", each.shadowed_by),
        ("cannot-run-here", note, "It cannot run here.", stuck),
        *(
            (f"policy-{b.rule}", Severity.CRITICAL, "A policy forbids it.", b.why)
            for b in each.forbidden
        ),
    ]
    remarks = [
        Finding(rule=rule, severity=severity, path=own, line=None, excerpt=detail, why=why)
        for rule, severity, why, detail in rows
        if detail
    ]
    about = {"name": each.name, "kind": each.kind, "source": each.source, "license": each.license}
    return Scanned(
        findings.sarif_base(each.path, cwd), (*each.findings, *remarks), each.unread, about
    )


def _print(result: Audit) -> None:
    for each in result.installed:
        stuck = each.runs_here.answer is Answer.NO
        remarks = [f"forbidden: {breach.why}" for breach in each.forbidden] + list(each.overruled)
        remarks += [f"shadowed by {each.shadowed_by}"] if each.shadowed_by else []
        remarks += each.unchecked
        if each.verdict is Verdict.PASS and not stuck and not remarks:
            continue
        headline = f"{'forbidden' if each.forbidden else each.verdict}: {each.name} ({each.kind})"
        colour = "red" if each.forbidden else findings.COLOURS[each.verdict]
        print_line(f"{headline} at {each.path}", bold=True, fg=colour)
        findings.print_findings(each.findings, each.unread)
        for remark in remarks:
            print_line(remark, indent=2)
        if stuck:
            findings.print_runs_here(each.runs_here)
        if each.verdict is not Verdict.PASS:
            rules = {f.rule for f in each.findings if f.severity is not Severity.NOTE}
            findings.print_how_to_accept(
                each.name, TOOL_CHANGED if rules == {TOOL_CHANGED} else None
            )
        print_line()
    verdicts = Counter(each.verdict for each in result.installed)
    counts = [f"{verdicts[verdict]:,} {verdict}" for verdict in Verdict]
    if forbidden := sum(bool(each.forbidden) for each in result.installed):
        counts.append(f"{forbidden:,} forbidden")
    if quiet := sum(each.accepted for each in result.installed):
        counts.append(counted(quiet, "accepted finding"))
    print_line(f"{len(result.installed):,} installed: {', '.join(counts)}")
    print_line(LIMITATIONS[0], dim=True)


@click.command("accept")
@click.argument("target")
@click.option(
    "--reason", required=True, metavar="TEXT", help="Why it is harmless. It is stored and shown."
)
@click.option("--rule", "rules", multiple=True, metavar="ID", help="Only this rule. Repeatable.")
@click.option("--until", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="Valid until.")
@click.option("--online", is_flag=True, help="Include the findings of `audit --online`.")
@options.accepted_option
@options.offline_option
def accept_command(
    target: str,
    reason: str,
    rules: tuple[str, ...],
    until: datetime | None,
    online: bool,
    accepted: str | None,
    offline: bool,
) -> None:
    """Accept TARGET's findings as harmless. Only a person may.

    TARGET is an installed name, or anything that `install` takes. The acceptance ends when its
    files change.
    """
    if not reason.strip() or reason == "WHY":
        raise UsageError("--reason needs your own words on why the findings are harmless")
    if until and until.date() < datetime.now(UTC).date():
        raise UsageError(f"{until.date()} has passed")
    settings = options.load_settings(offline=offline, accepted=accepted)
    names = {each.name for each in options.with_scout(settings, Scout.installed).candidates}
    if target in names:
        labels = dict(look(settings, online=online).acceptable.get(target, {}))
    else:
        labels = options.with_scout(settings, lambda scout: _of_target(target, scout))
    labels = {
        k: line for k, line in labels.items() if not rules or line.rpartition(" ")[2] in rules
    }
    if not labels:
        raise UsageError("it has no such finding that could be overruled")
    word = Overruling(reason.strip(), until.date() if until else None)
    accept(labels, word, settings)
    for line in dict.fromkeys(labels.values()):
        print_line(f"overruled: {line}")
    print_line(f"{word}; kept in {accepted_file(settings)}")
    if names:
        update_offers(settings)
        look(settings)


async def _of_target(target: str, scout: Scout) -> dict[str, str]:
    inspector = await scout.runtime.inspector(None, DEADLINE)
    whole = await read_whole(await subject_named(target, scout), inspector)
    candidate, result = whole.inspection.candidate, whole.inspection
    files = with_entry(whole.fetched, candidate.distribution.plugin_entry).files
    return acceptable(candidate.name, ScanResult(result.findings, result.unread), files)

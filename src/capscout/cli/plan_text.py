"""Prints install plans and updates, for a person to read before approving them."""

import os
import re
from collections.abc import Sequence

import click

from capscout.cli import findings
from capscout.cli.output import print_command, print_line, print_table
from capscout.core.candidate import Answer
from capscout.core.risk.findings import Finding, Severity, Verdict
from capscout.core.values.identity import id_within
from capscout.core.values.text import counted, listed, printable
from capscout.harnesses.targets import pinned_target
from capscout.install.plan import Plan, Update

_MAX_FILES = 40


def print_plans(plans: Sequence[Plan]) -> None:
    """Print one plan in full, or several as a table with a row for each candidate."""
    if len(plans) == 1:
        _print_plan(plans[0])
        return
    groups: dict[tuple[str, str], list[Plan]] = {}
    for plan in plans:
        groups.setdefault((plan.name, plan.source), []).append(plan)
    if groups:
        print_table(("name", "kind", "verdict", "files", "for", "from"), map(_row, groups.values()))
        folders = dict.fromkeys(_folder_of(plan) for plan in plans if plan.destination)
        print_line(f"into {listed(folders, 12)}" if folders else "")
        print_line()
    for same in groups.values():
        _print_remarks(same)


def _folder_of(plan: Plan) -> str:
    place = plan.destination.parent if plan.destination and not plan.config else plan.destination
    return str(place).removeprefix(f"{os.getcwd()}{os.sep}")


def _row(same: Sequence[Plan]) -> tuple[object, ...]:
    plan = same[0]
    verdict = "REFUSED" if any(each.refusal for each in same) else plan.verdict or "not read"
    pin = f" at {plan.pin.value.removeprefix('sha256:')[:12]}" if plan.pin else ""
    harnesses = ",".join(each.harness or "any" for each in same)
    return plan.name, plan.kind, verdict, len(plan.files), harnesses, plan.source + pin


def _print_remarks(same: Sequence[Plan]) -> None:
    """Print only what a person should weigh before approving. --json has the rest."""
    plan = same[0]
    found = [f for f in plan.findings if _is_worth_showing(f)]
    unread = [file for file in plan.unread if file.code]
    lines = [
        *(f"refused{_for_harness(each, same)}: {each.refusal}" for each in same if each.refusal),
        *(
            f"replaces {listed(lost, 4)} in {each.destination}"
            for each in same
            if (lost := [path for path in each.changes if path in each.replaces])
        ),
        *(f"needed by {listed(each.needed_by)}" for each in same if each.needed_by),
        *(f"keeps {listed(each.kept, 4)} in {each.destination}" for each in same if each.kept),
        *(f"note: {note}" for note in plan.warnings),
    ]
    if not (found or unread or lines or plan.config or plan.command):
        return
    print_line(plan.name, bold=True)
    findings.print_findings(found, unread)
    for line in dict.fromkeys(lines):
        print_line(line, indent=2, fg="red" if line.startswith("refused") else None)
    if plan.runs_here.answer is Answer.UNKNOWN:
        findings.print_runs_here(plan.runs_here)
    _print_how_to_accept(plan)
    for each in same:
        _print_registration(each)
    print_line()


def _is_worth_showing(finding: Finding) -> bool:
    is_note = finding.severity is Severity.NOTE
    return not is_note or bool(finding.overruled) or finding.rule == "maker-installer"


def _for_harness(plan: Plan, same: Sequence[Plan]) -> str:
    return "" if len({each.refusal for each in same}) == 1 else f" for {plan.harness}"


def _print_plan(plan: Plan) -> None:
    print_line(f"{plan.name} ({plan.kind})", bold=True)
    facts = {"source": plan.source, "folder": plan.folder, "url": plan.url}
    facts |= {"pin": str(plan.pin or "none"), "destination": str(plan.destination or "")}
    for label, value in facts.items():
        if value:
            print_line(f"{label}: {value}", indent=2)
    if plan.destination and not plan.config:
        _print_files(plan)
    print_line(
        f"verdict: {plan.verdict or 'not read'}", indent=2, fg=findings.COLOURS[plan.verdict]
    )
    findings.print_findings(plan.findings, plan.unread)
    for note in plan.notes:
        print_line(f"note: {note}", indent=2)
    findings.print_runs_here(plan.runs_here)
    _print_how_to_accept(plan)
    _print_registration(plan)
    print_line()


def _print_how_to_accept(plan: Plan) -> None:
    if plan.verdict is Verdict.REJECT:
        inner = id_within(plan.source, plan.folder or "")
        is_whole = inner == plan.source or not inner.startswith("file:")
        findings.print_how_to_accept(pinned_target(inner, plan.pin if is_whole else None))


def _print_registration(plan: Plan) -> None:
    if plan.secrets:
        print_line(f"secrets, by name: {', '.join(plan.secrets)}", indent=2)
    if plan.command:
        print_line("capscout runs no package manager. To add it, run:", indent=2)
        print_command("", plan.command, bold=True)
    if plan.config:
        place = plan.config_file or "the harness's settings"
        lead = f"{'Or' if plan.command else 'To add it,'} put this in {place}:"
        print_line("its entry:" if plan.destination else lead, indent=2)
        click.echo(re.sub(r"[^\n -~]", lambda odd: printable(odd[0]) or " ", plan.config))


def _print_files(plan: Plan) -> None:
    print_line(f"files: {len(plan.files):,}", indent=2)
    changes = plan.changes if plan.replaces else {}
    # What would be lost comes first, and then what can be run.
    paths = sorted(
        {*plan.files, *changes},
        key=lambda p: (p not in changes, p in plan.files and not plan.files[p].executable, p),
    )
    for path in paths[:_MAX_FILES]:
        runs = "executable" if path in plan.files and plan.files[path].executable else None
        marks = ", ".join(filter(None, [changes.get(path), runs]))
        print_line(path + (f" ({marks})" if marks else ""), indent=4)
    if len(paths) > _MAX_FILES:
        print_line(f"and {counted(len(paths) - _MAX_FILES, 'more file')}; see --json", indent=4)
    if plan.kept:
        print_line(f"kept as they are: {listed(plan.kept, 8)}", indent=2)


def print_updates(updates: Sequence[Update], *, with_commands: bool) -> None:
    """Print each update's diff and new findings, once for all harnesses that share it."""
    groups: dict[object, list[Update]] = {}
    for update in updates:
        groups.setdefault((update.name, update.diff, update.refusal), []).append(update)
    for same in groups.values():
        update = same[0]
        before = update.pin or f"installed by {update.installer}"
        print_line(f"{update.name}: {before} -> {update.latest}", bold=True)
        print_line(f"at {listed(str(each.destination) for each in same)}", indent=2)
        if update.moved_to:
            print_line(f"moved by its publisher to {update.moved_to}", indent=2)
        findings.print_diff(filter(None, update.diff.split("\n")))
        print_line(f"verdict: {update.verdict}", indent=2, fg=findings.COLOURS[update.verdict])
        print_line(f"new findings: {len(update.new_findings) or 'none'}", indent=2)
        findings.print_findings(update.new_findings, update.unread)
        if update.refusal:
            print_line(f"held back: {update.refusal}", indent=2, fg="red")
        for command in dict.fromkeys(each.install_cmd for each in same if with_commands):
            if command:
                print_command("to update, with a new approval: ", command)
        print_line()

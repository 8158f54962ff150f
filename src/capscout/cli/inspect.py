"""`capscout inspect`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import click

from capscout.cli import findings, options
from capscout.cli.output import print_json, print_line, progress, say
from capscout.core.errors import CapscoutError, UsageError
from capscout.core.risk.findings import Verdict
from capscout.core.values.identity import GitPlace
from capscout.harnesses.wiring.terms import pinned_target
from capscout.install.audit.sarif import Scanned, sarif_log
from capscout.scout import Scout
from capscout.scout.target import LIMITATIONS, VERSION, InspectedTarget


class _Failed(NamedTuple):
    target: str
    error: CapscoutError

    def to_dict(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "target": self.target,
            "error": str(self.error),
            "verdict": None,
            "findings": [],
            "unread": [],
            "pin": None,
            "runs_here": {"answer": "unknown", "reasons": ["its files were not read"]},
            "limitations": LIMITATIONS,
        }


@click.command("inspect")
@click.argument("targets", metavar="TARGET...", nargs=-1, required=True)
@options.json_option
@findings.sarif_option
@findings.fail_on_option
@options.accepted_option
@options.harness_option
@options.offline_option
def command(
    targets: tuple[str, ...],
    as_json: bool,
    as_sarif: bool,
    fail_on: str | None,
    accepted: str | None,
    harness: str | None,
    offline: bool,
) -> None:
    """Read and scan a skill, agent, server or plugin. Nothing is run.

    A TARGET is the name of an installed, synced or recently found thing, a path,
    owner/repo[/path][@ref], any git address with [//folder][#ref], or npm:name[@version].
    This is triage, not a sandbox or a proof of safety.
    """
    findings.check_formats(as_json, as_sarif)
    settings = options.load_settings(harness=harness, offline=offline, accepted=accepted)

    async def inspect_all(scout: Scout) -> list[InspectedTarget | _Failed]:
        return [await _inspect(scout, target, doing) for target in targets]

    with progress() as doing:
        results = options.with_scout(settings, inspect_all)
    read = [result for result in results if isinstance(result, InspectedTarget)]
    errors = [result.error for result in results if isinstance(result, _Failed)]
    if as_json:
        documents = [result.to_dict() for result in results]
        print_json(documents if len(documents) > 1 else documents[0])
    elif as_sarif:
        print_json(sarif_log((_scanned(each, settings.cwd) for each in read), map(str, errors)))
    elif read:
        for result in read:
            _print(result)
        print_line(" ".join(LIMITATIONS), dim=True)
    for error in errors:
        say(f"capscout: {error}")
    if errors or findings.fails((result.verdict for result in read), fail_on):
        raise SystemExit(2 if any(isinstance(error, UsageError) for error in errors) else 1)


async def _inspect(
    scout: Scout, target: str, doing: Callable[[str], None]
) -> InspectedTarget | _Failed:
    doing(f"reading {GitPlace(target).shown}")
    try:
        return await scout.inspect(target)
    except CapscoutError as error:
        return _Failed(GitPlace(target).shown, error)


def _scanned(result: InspectedTarget, cwd: Path) -> Scanned:
    candidate = result.candidate
    if candidate.path:
        return Scanned(
            findings.sarif_base(Path(candidate.path), cwd), result.findings, result.unread
        )
    base = quote(candidate.id.replace(":", "/"), safe="/@", errors="backslashreplace")
    return Scanned(base, result.findings, result.unread)


def _print(result: InspectedTarget) -> None:
    candidate = result.candidate
    headline = f"{result.verdict or 'not read'}: {candidate.name} ({candidate.kind})"
    print_line(headline, bold=True, fg=findings.COLOURS[result.verdict])
    print_line(candidate.id + (f" at {result.pin}" if result.pin else ""), indent=2)
    findings.print_findings(result.findings, result.unread)
    for note in result.notes:
        print_line(f"note: {note}", indent=2)
    findings.print_runs_here(result.runs_here)
    if result.verdict is Verdict.REJECT:
        findings.print_how_to_accept(pinned_target(candidate.id, result.pin))
    print_line()

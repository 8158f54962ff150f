"""The `inspect` and `show` commands, which read one candidate without installing it."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

import click

from capscout.cli import findings, options
from capscout.cli.output import print_json, print_line, progress, say
from capscout.core.errors import CapscoutError, UsageError
from capscout.core.risk.findings import Verdict
from capscout.core.values.identity import GitLocation
from capscout.core.values.jsonable import to_jsonable
from capscout.core.values.text import listed
from capscout.files.formats.skill import skill_files
from capscout.harnesses.targets import pinned_target
from capscout.inspection.results import InspectedFiles
from capscout.inspection.sarif import SarifTarget, base_uri, sarif_log
from capscout.install.bundle import DEADLINE, fetch_bundle
from capscout.scout.inspect import LIMITATIONS, VERSION, InspectedTarget
from capscout.scout.resolver import parse_target, resolve_for_install
from capscout.scout.scout import Scout


@click.command("inspect")
@click.argument("targets", metavar="TARGET...", nargs=-1, required=True)
@options.json_option
@findings.sarif_option
@findings.fail_on_option
@options.accepted_option
@options.harness_option
@options.offline_option
def inspect_command(
    targets: tuple[str, ...], as_json: bool, as_sarif: bool, fail_on: str | None, **overrides: Any
) -> None:
    """Scan a skill, agent, server or plugin for risks.

    A TARGET is a path, owner/repo[/path][@ref], any git address with [//folder][#ref],
    npm:name[@version], or the name of something installed, synced or recently found.
    Nothing is run. This is triage, not a sandbox or a proof of safety.
    """
    findings.check_formats(as_json, as_sarif)
    settings = options.load_settings(**overrides)
    read, errors, documents = list[InspectedTarget](), list[CapscoutError](), list[object]()

    async def inspect_all(scout: Scout) -> None:
        for target in targets:
            shown = GitLocation(target).shown  # This leaves out any password.
            show_progress(f"reading {shown}")
            try:
                read.append(await scout.inspect(target))
                documents.append(read[-1].to_dict())
            except CapscoutError as error:
                errors.append(error)
                documents.append(_failure_as_json(shown, error))

    with progress() as show_progress:
        options.with_scout(settings, inspect_all)
    if as_json:
        print_json(documents if len(documents) > 1 else documents[0])
    elif as_sarif:
        print_json(sarif_log((_for_sarif(each, settings.cwd) for each in read), map(str, errors)))
    elif read:
        for result in read:
            _print_inspection(result)
        print_line(" ".join(LIMITATIONS), dim=True)
    for error in errors:
        say(f"capscout: {error}")
    if errors or findings.fails((result.verdict for result in read), fail_on):
        raise SystemExit(2 if any(isinstance(error, UsageError) for error in errors) else 1)


def _failure_as_json(target: str, error: CapscoutError) -> dict[str, Any]:
    return {
        "version": VERSION,
        "target": target,
        "error": str(error),
        "verdict": None,
        "findings": [],
        "unread": [],
        "pin": None,
        "runs_here": {"answer": "unknown", "reasons": ["its files were not read"]},
        "limitations": LIMITATIONS,
    }


def _for_sarif(result: InspectedTarget, cwd: Path) -> SarifTarget:
    candidate = result.candidate
    remote = quote(candidate.id.replace(":", "/"), safe="/@", errors="backslashreplace")
    base = base_uri(Path(candidate.path), cwd) if candidate.path else remote
    return SarifTarget(base, result.findings, result.unread)


def _print_inspection(result: InspectedTarget) -> None:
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


@click.command("show")
@click.argument("name")
@click.argument("paths", metavar="[FILE]...", nargs=-1)
@click.option("--skill", metavar="NAME", help="Which skill, where a target holds several.")
@options.json_option
@options.offline_option
def show_command(
    name: str, paths: tuple[str, ...], skill: str | None, as_json: bool, offline: bool
) -> None:
    """Print a skill's instructions, or other files of it.

    NAME is an installed name, or anything that `install` takes. Nothing is run or installed.
    """
    with progress() as show_progress:
        show_progress("reading it")
        settings = options.load_settings(offline=offline)
        inspected = options.with_scout(settings, lambda scout: _read(scout, name, skill))
    inspection, files = inspected.inspection, inspected.fetched.files
    if unknown := [path for path in paths if path not in files]:
        raise UsageError(f"it has no {listed(unknown)}; its files are {listed(files, 40)}")
    readme = [path for path in files if path.lower() == "readme.md" or len(files) == 1]
    shown = paths or skill_files(files)[:1] or readme
    texts = {path: _text_of(files[path]) for path in shown}
    candidate = inspection.candidate
    if as_json:
        fields = {key: getattr(candidate, key) for key in ("id", "name", "kind", "pin")}
        fields |= {"verdict": inspection.verdict, "files": list(files), "texts": texts}
        print_json({"version": 1, **to_jsonable(fields)})
        return
    print_line(f"{candidate.name} ({candidate.kind})", bold=True)
    print_line(candidate.id + (f" at {candidate.pin}" if candidate.pin else ""), indent=2)
    colour = findings.COLOURS[inspection.verdict]
    print_line(f"verdict: {inspection.verdict or 'not read'}", indent=2, fg=colour)
    findings.print_findings(inspection.findings, inspection.unread)
    print_line(f"files: {listed(files, 40) or 'none'}", indent=2)
    for path, text in texts.items():
        print_line()
        print_line(f"{path}:", bold=True)
        # The margin keeps a line of the file from passing for one of capscout's.
        for line in (text or "(not text)").replace("\r\n", "\n").removesuffix("\n").split("\n"):
            escaped = (c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in line)
            click.echo(f"  | {''.join(escaped)}".rstrip())


async def _read(scout: Scout, name: str, skill: str | None) -> InspectedFiles:
    inspector = await scout.runtime.inspector(None, DEADLINE)
    if name.isprintable() and "/" not in name and (path := await scout.runtime.installed_at(name)):
        return await inspector.read(parse_target(path, scout.settings.cwd))
    bundle = await fetch_bundle(await resolve_for_install(name, scout.settings), scout)
    [folder] = bundle.choose([skill] if skill else [])
    return await bundle.inspect_folder(folder, inspector)


def _text_of(content: bytes) -> str | None:
    return None if b"\0" in content else content.decode("utf-8-sig", "backslashreplace")

"""The `inspect` and `show` commands, which read one candidate without installing it."""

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
from capscout.core.values.jsonable import to_jsonable
from capscout.core.values.text import listed
from capscout.files.formats.skill import skill_files
from capscout.harnesses.targets import pinned_target
from capscout.inspection.reading import Reading
from capscout.install.audit.sarif import Scanned, sarif_log
from capscout.install.extracting import Bundle, read_whole
from capscout.install.planning import DEADLINE
from capscout.install.subject import subject_named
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
def inspect_command(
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
            _print_inspection(result)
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
@click.option("--skill", metavar="NAME", help="Which one, where a target holds several.")
@options.json_option
@options.offline_option
def show_command(
    name: str, paths: tuple[str, ...], skill: str | None, as_json: bool, offline: bool
) -> None:
    """Print a skill's instructions, or the named files of it, whether it is installed or not.

    NAME is an installed name, or anything that `install` takes. Nothing is run or installed.
    """
    with progress() as doing:
        doing("reading it")
        settings = options.load_settings(offline=offline)
        reading = options.with_scout(settings, lambda scout: _read(scout, name, skill))
    inspection, files = reading.inspection, reading.fetched.files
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
        # The margin keeps a stranger's line from passing for one of capscout's.
        for line in (text or "(not text)").replace("\r\n", "\n").removesuffix("\n").split("\n"):
            escaped = (c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in line)
            click.echo(f"  | {''.join(escaped)}".rstrip())


async def _read(scout: Scout, name: str, skill: str | None) -> Reading:
    runtime = scout.runtime
    installed = await runtime.installed_at(name) if name.isprintable() and "/" not in name else None
    subject = await subject_named(installed or name, scout)
    inspector = await runtime.inspector(None, DEADLINE)
    if installed:
        return await inspector.read(subject.candidate)
    bundle = Bundle(subject, await read_whole(subject, inspector))
    [folder] = bundle.choose([skill] if skill else [], every=False)
    return await bundle.read_folder(folder, inspector)


def _text_of(content: bytes) -> str | None:
    return None if b"\0" in content else content.decode("utf-8-sig", "backslashreplace")

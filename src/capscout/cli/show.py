"""`capscout show`."""

import click

from capscout.cli import findings, options
from capscout.cli.output import print_json, print_line, progress
from capscout.core.errors import UsageError
from capscout.core.values.jsonable import to_jsonable
from capscout.core.values.text import listed
from capscout.files.formats.skill import skill_files
from capscout.inspection.reading import Reading
from capscout.install.extracting import Bundle, read_whole
from capscout.install.planning import DEADLINE
from capscout.install.subject import subject_named
from capscout.scout import Scout, parts_of


@click.command("show")
@click.argument("name")
@click.argument("paths", metavar="[FILE]...", nargs=-1)
@click.option("--skill", metavar="NAME", help="Which one, where a target holds several.")
@options.json_option
@options.offline_option
def command(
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
    parts = parts_of(scout)
    installed = await parts.installed_at(name) if name.isprintable() and "/" not in name else None
    subject = await subject_named(installed or name, scout)
    inspector = await parts.inspector(None, DEADLINE)
    if installed:
        return await inspector.read(subject.candidate)
    bundle = Bundle(subject, await read_whole(subject, inspector))
    [folder] = bundle.choose([skill] if skill else [], every=False)
    return await bundle.read_folder(folder, inspector)


def _text_of(content: bytes) -> str | None:
    return None if b"\0" in content else content.decode("utf-8-sig", "backslashreplace")

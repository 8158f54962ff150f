"""The `duplicates` command, which lists installed tools and skills that do the same job."""

from pathlib import Path

import click
from attrs import evolve

from capscout.cli import options
from capscout.cli.output import print_json, print_table, say, say_errors
from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import FormatError, SourceError, UsageError
from capscout.core.values.jsonable import to_jsonable
from capscout.core.values.text import shorten
from capscout.duplicates import find_duplicates
from capscout.files.formats.skill import read_skill
from capscout.files.safe_io import read_bytes
from capscout.harnesses.installed.walk import is_skill_file
from capscout.scout.api import run_sync
from capscout.scout.scout import Scout
from capscout.sources import Toolbox


@click.command("duplicates")
@click.argument("proposed", nargs=-1)
@options.json_option
@options.kind_option
@options.root_option
def duplicates_command(
    proposed: tuple[str, ...], as_json: bool, kinds: tuple[str, ...], roots: tuple[str, ...]
) -> None:
    """List installed tools and skills that do the same job.

    With PROPOSED (a skill, a file of tool specs, or a description in words), list the
    installed ones that PROPOSED would duplicate.
    """
    wanted = set(map(Kind, kinds)) or {Kind.SKILL, Kind.TOOL}
    settings = options.load_settings(roots=roots, offline=True)
    found = options.with_scout(settings, Scout.installed)
    installed = [candidate for candidate in found.candidates if candidate.kind in wanted]
    errors = list(found.errors)
    if proposed:
        pairs = [
            pair
            for new in _proposals(" ".join(proposed), errors)
            for pair in find_duplicates([c for c in installed if not _is_itself(c, new)], new)
        ]
    else:
        pairs = find_duplicates(installed)
    if as_json:
        rows = [
            {"first": _to_json(p.first), "second": _to_json(p.second), "similarity": p.similarity}
            for p in pairs
        ]
        print_json({"duplicates": rows, "source_errors": to_jsonable(errors)})
        return
    if pairs:
        print_table(
            ("similarity", "first", "second", "the second's path"),
            (
                (f"{p.similarity:.2f}", *(shorten(c.name, 48) for c in (p.first, p.second)), place)
                for p in pairs
                for place in [p.second.path or p.second.id]
            ),
            wrap=True,
        )
    else:
        say("No duplicates.")
    say_errors(errors)


def _proposals(text: str, errors: list[SourceError]) -> list[Candidate]:
    if not text.strip():
        raise UsageError("the proposal is empty; give a path or a description")
    path = Path(text)
    if len(text) > 255 or not path.exists():
        if " " not in text and ("/" in text or path.suffix):
            raise UsageError(f"{text}: no such file or folder")
        return [Candidate(id="proposed", name=shorten(text, 60), description=text)]
    if path.is_file() and path.suffix.lower() != ".md":
        found = run_sync(Toolbox(folders=[path]).list_all())
        if found.errors and not found.candidates:
            raise FormatError(f"{text}: {found.errors[0].error}")
        errors += found.errors
        return list(found.candidates)
    files = [path] if path.is_file() else [f for f in path.iterdir() if is_skill_file(str(f))]
    if not files:
        raise UsageError(f"{text} holds no SKILL.md")
    folder = files[0].resolve().parent
    try:
        skill = read_skill(read_bytes(files[0]), id=f"file:{folder}", folder_name=folder.name)
    except FormatError as error:
        raise FormatError(f"{files[0]}: {error}") from None
    return [evolve(skill, path=folder)]


def _is_itself(candidate: Candidate, new: Candidate) -> bool:
    return (candidate.path, candidate.name) == (new.path, new.name)


def _to_json(candidate: Candidate) -> dict[str, str | None]:
    return {key: getattr(candidate, key) for key in ("id", "name", "kind", "path")}

"""The `catalogue` commands, which list, record and export reviews of candidates."""

import json
from pathlib import Path
from typing import BinaryIO

import click

from capscout.catalogue.catalogue import Catalogue
from capscout.catalogue.entry import CatalogueEntry, read_entry
from capscout.catalogue.hearings import MAX_ENTRY_BYTES
from capscout.catalogue.rendering import day, export_catalogue, facts
from capscout.catalogue.tables import entry_table, version_of
from capscout.catalogue.transfer import Imported, import_catalogue
from capscout.cli.options import json_option, yes_option
from capscout.cli.output import confirm, print_json, print_line, print_table, say, should_ask
from capscout.core.candidate import Answer, Keep
from capscout.core.errors import FormatError
from capscout.core.values.jsonable import to_jsonable
from capscout.core.values.text import counted
from capscout.files.formats.documents import read_json
from capscout.files.row_file import VERSION, Row
from capscout.settings import Settings

_entry_id = click.argument("entry_id", metavar="ID")


@click.group("catalogue")
def catalogue_command() -> None:
    """Browse and record reviews of candidates."""


@catalogue_command.command("list")
@click.option(
    "--keep", type=click.Choice([*map(str, Keep)]), help="Show only entries with this verdict."
)
@click.option(
    "--runs-here",
    type=click.Choice([*map(str, Answer)]),
    help="Show only entries with this answer.",
)
@json_option
def list_entries(keep: str | None, runs_here: str | None, as_json: bool) -> None:
    """Show the entries, newest first."""
    contents = Catalogue().list()
    entries = [e for e in contents.items if keep in (None, e.keep) and runs_here in (None, e.runs)]
    if as_json:
        print_json({"entries": [e.to_dict() for e in entries], "problems": contents.problems})
    elif entries:
        headers = ["id", "worth keeping", "runs here", "rating", "entered", "adopted", "verdict"]
        print_table(headers, map(_cells, entries))
    else:
        say("No entries.")
    for problem in contents.problems:
        say(f"warning: {problem}")


@catalogue_command.command()
@_entry_id
@json_option
def show(entry_id: str, as_json: bool) -> None:
    """Show one entry, with its review."""
    entry = Catalogue().show(entry_id)
    for problem in entry.problems:
        say(f"warning: ignored {problem}")
    if as_json:
        print_json(entry.to_dict())
        return
    print_line(entry.name, bold=True)
    for label, value in [*([("Link", entry.link)] if entry.link else []), *facts(entry)]:
        print_line(f"{label}: {value}", indent=2)


@catalogue_command.command()
@click.argument("file", type=click.File("rb"), default="-")
@json_option
def record(file: BinaryIO, as_json: bool) -> None:
    """Store a review, given as JSON in FILE or on standard input."""
    content = file.read(MAX_ENTRY_BYTES + 1)
    try:
        if len(content) > MAX_ENTRY_BYTES:
            raise FormatError(f"an entry has at most {MAX_ENTRY_BYTES:,} bytes")
        given = read_json(content)
        entry = Catalogue().record(given)
    except FormatError as error:
        raise FormatError(f"{getattr(file, 'name', '<stdin>')}: {error}") from None
    if given.get("adopted", entry.adopted) != entry.adopted:
        say('warning: "adopted" was ignored; a person decides, with `capscout catalogue adopt`')
    if as_json:
        print_json(entry.to_dict())
    else:
        answers = f"worth keeping: {entry.keep}; runs here: {entry.runs_here}"
        print_line(f"Recorded {entry.id}: {answers}; {entry.rating_text}")


@catalogue_command.command()
@_entry_id
@click.option("--undo", is_flag=True, help="Take the decision back.")
@json_option
def adopt(entry_id: str, undo: bool, as_json: bool) -> None:
    """Record that you approve a reviewed candidate.

    This prints its install command, and installs nothing.
    """
    entry = Catalogue().adopt(entry_id, adopted=not undo)
    if as_json:
        print_json(entry.to_dict())
    elif undo:
        print_line(f"{entry.name} is no longer adopted.")
    elif entry.install_cmd:
        print_line(f"Adopted {entry.name}. Nothing was installed; to install it, run:")
        print_line(entry.install_cmd, indent=2)
    else:
        why = "its hearing refused it" if entry.keep is Keep.NO else "nothing says where it is"
        print_line(f"Adopted {entry.name}. There is no install command, as {why}.")


@catalogue_command.command()
@_entry_id
@yes_option
@json_option
def forget(entry_id: str, yes: bool, as_json: bool) -> None:
    """Remove an entry and its reviews.

    On a terminal, it asks first. An installed copy is not removed.
    """
    catalogue, version = Catalogue(), None
    if should_ask(yes, as_json):
        version = version_of(seen := catalogue.row(entry_id))
        confirm(f"Forget {_loss(seen)}?")
    row = catalogue.forget(entry_id, version=version)
    if as_json:
        print_json(row)
    else:
        print_line(f"Forgot {row.get('id')}.")


@catalogue_command.command()
@click.argument("file", type=click.Path(dir_okay=False), required=False)
@json_option
def export(file: str | None, as_json: bool) -> None:
    """Write a dated Markdown record to FILE or standard output.

    The JSON also has the entries, whole, and `import` reads it. With --json, a FILE named *.json
    gets that in place of the record.
    """
    markdown = export_catalogue()
    file = None if file == "-" else file
    document: dict[str, object] = {"markdown": markdown, "path": file}
    if as_json:
        document |= {"version": VERSION, "entries": entry_table(Settings.load()).rows()}
    if file:
        is_json = as_json and file.lower().endswith(".json")
        Path(file).write_text(json.dumps(document) if is_json else markdown, encoding="utf-8")
    if as_json:
        print_json(document)
    elif file:
        say(f"Wrote {file}.")
    else:
        click.echo(markdown, nl=False)


@catalogue_command.command("import")
@click.argument("folder", required=False)
@json_option
def import_files(folder: str | None, as_json: bool) -> None:
    """Merge in an export, or another catalogue's files.

    FOLDER (by default DSH_HOME) holds skill-catalogue.json and skill-scout-queue.json, as the
    plugin dsh-skill-scout writes them. It may also be a file from `export --json`.
    """
    print_imported(import_catalogue(folder), as_json)


def print_imported(imported: Imported, as_json: bool) -> None:
    if as_json:
        print_json(to_jsonable(imported))
    else:
        print_line(f"From {imported.folder}")
        for name, t in {"entries": imported.entries, "tasks": imported.tasks}.items():
            print_line(f"{name}: {t.added} added, {t.updated} updated, {t.unchanged} unchanged")
    for problem in imported.problems:
        say(f"warning: {problem}")


def _loss(row: Row) -> str:
    """Describe what forgetting the row would erase."""
    try:
        entry = read_entry(row)
    except FormatError:
        return f"{row.get('id')!s:.80}, which cannot be read, and any hearings in it"
    adoption = ", and its adoption" if entry.adopted else ""
    return f"{entry.id:.80} and erase its {counted(entry.hearings, 'hearing')}{adoption}"


def _cells(entry: CatalogueEntry) -> list[str]:
    adopted = "yes" if entry.adopted else "no"
    if entry.adopted and not entry.adoption_stands:
        adopted = "another pin"
    judged = [entry.keep, entry.runs_here, entry.rating_text]
    return [entry.id, *judged, day(entry.entered_at), adopted, entry.hearing.verdict]

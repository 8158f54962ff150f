"""The `store` commands for a PostgreSQL store, and `board`, which serves the web page."""

import asyncio
import re
from contextlib import suppress
from pathlib import Path

import click

from capscout.catalogue import transfer
from capscout.catalogue.tables import entry_table, task_table
from capscout.cli.catalogue import print_imported
from capscout.cli.options import json_option
from capscout.cli.output import print_json, print_line, say
from capscout.core.values.jsonable import to_jsonable
from capscout.core.values.text import counted
from capscout.settings import Settings


def _refuse_address(_context: object, _parameter: object, folder: Path | None) -> Path | None:
    if folder and re.match(r"(?i)postgres(ql)?:", str(folder)):
        raise click.BadParameter("give a folder here, and the store's address in CAPSCOUT_STORE")
    return folder


_folder = click.argument(
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    required=False,
    callback=_refuse_address,
)


@click.group("store")
def store_command() -> None:
    """Manage a team's queue and catalogue in PostgreSQL.

    Its address is CAPSCOUT_STORE, or the setting `store`.
    """


@store_command.command()
@json_option
def status(as_json: bool) -> None:
    """Say where the queue and the catalogue are, and how much they hold."""
    settings = Settings.load()
    table = entry_table(settings)
    entries, tasks = len(table.rows()), len(task_table(settings).rows())
    place = table.place if settings.store_address else str(settings.data_dir)
    if as_json:
        print_json({"place": place, "entries": entries, "tasks": tasks})
    else:
        print_line(f"{_amount(entries, tasks)} in {place}")


@store_command.command()
@_folder
@json_option
def push(folder: Path | None, as_json: bool) -> None:
    """Merge local queue and catalogue files into the store.

    FOLDER, by default the data folder, holds skill-catalogue.json and skill-scout-queue.json.
    """
    settings = Settings.load()
    print_imported(transfer.push(folder or settings.data_dir, settings), as_json)


@store_command.command()
@_folder
@json_option
def pull(folder: Path | None, as_json: bool) -> None:
    """Write the store out as local queue and catalogue files.

    FOLDER is the data folder by default.
    """
    settings = Settings.load()
    pulled = transfer.pull(folder or settings.data_dir, settings)
    if as_json:
        print_json(to_jsonable(pulled))
        return
    print_line(f"Wrote {_amount(pulled.entries, pulled.tasks)} to {pulled.folder}")
    for path in pulled.kept:
        print_line(f"The file that was there is kept as {path}")


def _amount(entries: int, tasks: int) -> str:
    return f"{counted(entries, 'entry', 'entries')} and {counted(tasks, 'task')}"


@click.command("board")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The port to listen on; 0 picks a free one. By default it is the same each time.",
)
def board_command(port: int | None) -> None:
    """Serve the queue and the catalogue as a local web page."""
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(Settings.load(), port))


async def _serve(settings: Settings, port: int | None) -> None:
    from capscout.catalogue.board.server import serving

    async with serving(settings, port) as address:
        print_line(address)
        say("The board is at that address. Press Ctrl+C to stop.")
        await asyncio.Event().wait()

"""`capscout board`."""

import asyncio
from contextlib import suppress

import click

from capscout.cli.output import print_line, say
from capscout.settings import Settings


@click.command("board")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The port to listen on; 0 picks a free one. By default it is the same each time.",
)
def command(port: int | None) -> None:
    """Serve the queue and the catalogue as a local web page."""
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(Settings.load(), port))


async def _serve(settings: Settings, port: int | None) -> None:
    from capscout.catalogue.board.server import serving

    async with serving(settings, port) as address:
        print_line(address)
        say("The board is at that address. Press Ctrl+C to stop.")
        await asyncio.Event().wait()

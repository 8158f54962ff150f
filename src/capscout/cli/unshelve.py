"""`capscout unshelve`."""

import click

from capscout.cli import options
from capscout.cli.output import print_line, say
from capscout.install import InstallError
from capscout.install.lock import settled
from capscout.install.shelf.in_place import unshelve_in_place
from capscout.install.shelf.moving import unshelve
from capscout.scout.overview import installed


@click.command("unshelve")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every skill that capscout has shelved.")
def command(names: tuple[str, ...], everything: bool) -> None:
    """Put shelved skills back as they were, with their links."""
    if bool(names) == everything:
        raise click.UsageError("give either the names of skills or --all")
    settings = options.load_settings(offline=True)
    settled(settings)
    skills = options.with_scout(settings, installed).candidates if names else ()
    moved = unshelve(names or None, skills, settings)
    for path in moved.paths:
        print_line(f"Back at {path}")
    restored = unshelve_in_place(names or None, settings)
    for row in restored:
        print_line(f"Took back the names-only listing of {row.name} in {row.file}")
    for note in moved.notes:
        say(f"note: {note}")
    if moved.failures:
        raise InstallError("; ".join(moved.failures))
    if not (moved.paths or moved.notes or restored):
        print_line("Nothing is on the shelf.")

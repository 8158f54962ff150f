"""The `shelve` and `unshelve` commands."""

import click

from capscout.agent.setup.detection import is_set_up_anywhere
from capscout.cli import options
from capscout.cli.output import print_line, say
from capscout.install import InstallError
from capscout.install.lock import recover_installs
from capscout.install.shelf.in_place import shelve_in_place, unshelve_in_place
from capscout.install.shelf.shelve import shelve
from capscout.install.shelf.unshelve import unshelve
from capscout.scout.scout import Scout
from capscout.settings import Settings


@click.command("shelve")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option(
    "--in-place", is_flag=True, help="Move nothing; have Claude Code list only the skill's name."
)
def shelve_command(names: tuple[str, ...], in_place: bool) -> None:
    """Take skills out of the model's context.

    capscout still offers the skills. Without --in-place they move to its data folder, which then
    holds the only copy.
    """
    settings = options.load_settings(offline=True)
    recover_installs(settings)
    skills = options.with_scout(settings, Scout.installed).candidates
    if in_place:
        for line in shelve_in_place(names, skills, settings):
            print_line(line)
        return
    moved = shelve(names, skills, settings)
    for line in [f"Shelved at {path}" for path in moved.paths] or ["Already on the shelf."]:
        print_line(line)
    for note in moved.notes:
        say(f"note: {note}")
    if not all(path.is_symlink() for path in moved.paths):
        say(
            f"note: the shelf holds the only copy. Back up {settings.data_dir}, and run"
            " `capscout unshelve --all` before you delete it"
        )
    warn_unless_offered(settings)


def warn_unless_offered(settings: Settings) -> None:
    if not is_set_up_anywhere(settings):
        say(
            "warning: no hook or MCP server of capscout is in your settings, so no agent will be"
            " offered the shelf; run `capscout setup HARNESS --apply`"
        )


@click.command("unshelve")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every skill that capscout has shelved.")
def unshelve_command(names: tuple[str, ...], everything: bool) -> None:
    """Put shelved skills back, and restore their symlinks."""
    if bool(names) == everything:
        raise click.UsageError("give either the names of skills or --all")
    settings = options.load_settings(offline=True)
    recover_installs(settings)
    skills = options.with_scout(settings, Scout.installed).candidates if names else ()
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

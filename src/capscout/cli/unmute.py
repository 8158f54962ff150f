"""`capscout unmute`."""

import click

from capscout.cli import options
from capscout.cli.output import print_line
from capscout.core.preferences import recorded_names, usage_name
from capscout.core.values.text import listed
from capscout.scout.overview import installed
from capscout.scout.usage.muted import is_muted, muted_names, set_muted


@click.command("unmute")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def command(names: tuple[str, ...]) -> None:
    """Let the hook name again what `capscout mute` silenced."""
    settings = options.load_settings(offline=True)
    things, muted = options.with_scout(settings, installed).candidates, muted_names(settings)
    for name in names:
        # It may have been muted under another of its names, such as its folder's.
        named = [thing for thing in things if is_muted(thing, [usage_name(name)])]
        spellings = {usage_name(name), *(each for t in named for each in recorded_names(t))}
        if spellings & muted:
            set_muted(settings, spellings, muted=False)
            print_line(f"The hook may name {name} again.")
        else:
            print_line(f"{name} is not muted. Muted: {listed(sorted(muted), 20) or 'nothing'}.")

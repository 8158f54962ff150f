"""`capscout mute`."""

import click

from capscout.cli import options
from capscout.cli.output import print_line
from capscout.core.errors import UsageError
from capscout.core.preferences import usage_name
from capscout.core.values.text import listed
from capscout.scout.overview import installed
from capscout.scout.usage.muted import is_muted, set_muted


@click.command("mute")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def command(names: tuple[str, ...]) -> None:
    """Stop the hook from naming a skill, agent or MCP server. It stays installed."""
    settings = options.load_settings(offline=True)
    things = options.with_scout(settings, installed).candidates
    if unknown := [n for n in names if not any(is_muted(t, [usage_name(n)]) for t in things)]:
        raise UsageError(f"nothing installed is named {listed(unknown)}; see `capscout list`")
    set_muted(settings, names, muted=True)
    print_line(f"The hook will not name {listed(names)}; `capscout unmute` undoes this.")

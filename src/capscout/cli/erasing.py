"""Asks for confirmation at a terminal before something is erased. A script is never asked."""

import click

from capscout.cli.output import is_interactive, say
from capscout.core.values.text import printable

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask, even on a terminal.")


def should_ask(yes: bool, as_json: bool) -> bool:
    return not (yes or as_json) and is_interactive()


def confirm(question: str) -> None:
    if not click.confirm(printable(question), default=False):
        say("Nothing was erased.")
        raise SystemExit(1)

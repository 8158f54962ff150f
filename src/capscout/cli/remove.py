"""`capscout remove`."""

import click

from capscout.cli import options
from capscout.cli.output import print_json, print_line, say
from capscout.core.values.jsonable import to_jsonable
from capscout.core.values.text import listed
from capscout.harnesses import Scope
from capscout.install.removing import remove


@click.command("remove")
@click.argument("name")
@click.option("--harness", metavar="NAME", help="Only what was installed for this harness.")
@options.scope_option
@options.json_option
def command(name: str, harness: str | None, scope: Scope | None, as_json: bool) -> None:
    """Remove the files that capscout wrote for NAME. Files edited or added since are kept."""
    removals = remove(name, options.load_settings(), harness=harness, scope=scope)
    if needed_by := sorted({skill for each in removals for skill in each.needed_by}):
        say(f"warning: {removals[0].name} is still needed by {listed(needed_by, 12)}")
    if as_json:
        print_json({**to_jsonable(removals[0]), "copies": to_jsonable(removals[1:])})
        return
    for each in removals:
        print_line(f"Removed {listed(each.removed, 4) or 'nothing'} at {each.destination}")
        if each.kept:
            print_line(
                f"Kept, since capscout did not write them as they are: {listed(each.kept, 12)}"
            )

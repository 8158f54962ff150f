"""`capscout outcome`."""

import click

from capscout.cli import options
from capscout.cli.output import print_json, print_line, say
from capscout.core.errors import UsageError
from capscout.core.values.identity import scheme_of
from capscout.core.values.jsonable import to_jsonable
from capscout.core.values.text import listed
from capscout.scout.history.outcomes import record_outcome
from capscout.scout.overview import installed
from capscout.settings import Settings


@click.command("outcome")
@click.argument("candidate", metavar="ID")
@click.option("--task", required=True, metavar="TEXT", help="The task that it was chosen for.")
@click.option("--worked", is_flag=True, help="It did the task.")
@click.option("--failed", is_flag=True, help="It did not.")
@options.json_option
@options.root_option
def command(
    candidate: str, task: str, worked: bool, failed: bool, as_json: bool, roots: tuple[str, ...]
) -> None:
    """Record whether a choice worked, to inform later searches.

    ID is a candidate's id, or the name of something installed.
    """
    if worked == failed:
        raise UsageError("give one of --worked and --failed")
    settings = options.load_settings(roots=roots, offline=True)
    outcome = record_outcome(_id_of(candidate, settings), task, worked=worked, settings=settings)
    if as_json:
        print_json(to_jsonable(outcome))
    else:
        print_line(f"recorded: {outcome.id} {'worked' if worked else 'failed'}")


def _id_of(given: str, settings: Settings) -> str:
    if scheme_of(given):
        return given
    here = options.with_scout(settings, installed).candidates
    ids = [c.id for c in here if c.id == given] or [c.id for c in here if c.name == given]
    if len(set(ids)) > 1:
        raise UsageError(f"several things are named {given}; choose from {listed(ids)}")
    if not ids:
        say(f"warning: nothing installed is named {given}; taking it as a program's own tool")
    return ids[0] if ids else given

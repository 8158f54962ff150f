"""`capscout accept`."""

from datetime import UTC, datetime

import click

from capscout.cli import options
from capscout.cli.audit import look
from capscout.cli.output import print_line
from capscout.core.errors import UsageError
from capscout.core.risk.findings import ScanResult
from capscout.inspection.accepted import Overruling, accept, acceptable, accepted_file
from capscout.inspection.reading import with_entry
from capscout.install.audit.tool_lists import update_offers
from capscout.install.extracting import read_whole
from capscout.install.planning import DEADLINE
from capscout.install.subject import subject_named
from capscout.scout import Scout, parts_of
from capscout.scout.overview import installed


@click.command("accept")
@click.argument("target")
@click.option(
    "--reason", required=True, metavar="TEXT", help="Why it is harmless. It is stored and shown."
)
@click.option("--rule", "rules", multiple=True, metavar="ID", help="Only this rule. Repeatable.")
@click.option("--until", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="Valid until.")
@click.option("--online", is_flag=True, help="Include the findings of `audit --online`.")
@options.accepted_option
@options.offline_option
def command(
    target: str,
    reason: str,
    rules: tuple[str, ...],
    until: datetime | None,
    online: bool,
    accepted: str | None,
    offline: bool,
) -> None:
    """Accept TARGET's findings as harmless. Only a person may.

    TARGET is an installed name, or anything that `install` takes. The acceptance ends when its
    files change.
    """
    if not reason.strip() or reason == "WHY":
        raise UsageError("--reason needs your own words on why the findings are harmless")
    if until and until.date() < datetime.now(UTC).date():
        raise UsageError(f"{until.date()} has passed")
    settings = options.load_settings(offline=offline, accepted=accepted)
    names = {each.name for each in options.with_scout(settings, installed).candidates}
    if target in names:
        labels = dict(look(settings, online=online).acceptable.get(target, {}))
    else:
        labels = options.with_scout(settings, lambda scout: _of_target(target, scout))
    labels = {
        k: line for k, line in labels.items() if not rules or line.rpartition(" ")[2] in rules
    }
    if not labels:
        raise UsageError("it has no such finding that could be overruled")
    word = Overruling(reason.strip(), until.date() if until else None)
    accept(labels, word, settings)
    for line in dict.fromkeys(labels.values()):
        print_line(f"overruled: {line}")
    print_line(f"{word}; kept in {accepted_file(settings)}")
    if names:
        update_offers(settings)
        look(settings)


async def _of_target(target: str, scout: Scout) -> dict[str, str]:
    inspector = await parts_of(scout).inspector(None, DEADLINE)
    whole = await read_whole(await subject_named(target, scout), inspector)
    thing, result = whole.inspection.candidate, whole.inspection
    files = with_entry(whole.fetched, thing.distribution.plugin_entry).files
    return acceptable(thing.name, ScanResult(result.findings, result.unread), files)

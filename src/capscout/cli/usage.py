"""`capscout usage`."""

import click

from capscout.cli import options
from capscout.cli.output import print_json, print_line, print_table, progress, say, say_errors
from capscout.core.values.jsonable import to_jsonable
from capscout.core.values.text import counted, shorten
from capscout.harnesses import harness_named
from capscout.scout.overview import installed
from capscout.scout.usage.summary import ThingUsage, Usage, as_moment, read_usage


@click.command("usage")
@options.json_option
@options.root_option
def command(as_json: bool, roots: tuple[str, ...]) -> None:
    """Show how often each skill, agent and MCP server is used, and what it costs in context.

    It reads the harnesses' transcripts, and keeps only names, counts and dates.
    """
    settings = options.load_settings(roots=roots, offline=True)
    found = options.with_scout(settings, installed)
    with progress() as doing:
        doing("reading the transcripts")
        usage = read_usage(found.candidates, settings)
    if as_json:
        on_record = {
            harness: {"conversations": each.conversations, "since": as_moment(each.since)}
            for harness, each in usage.on_record.items()
        }
        parts = {"installed": usage.installed, "on_record": on_record}
        parts |= {"skipped": usage.skipped._asdict(), "source_errors": found.errors}
        print_json({"version": 1, **to_jsonable(parts)})
        return
    if usage.installed:
        headers = ("name", "kind", "uses", "last used", "characters", "offered", "taken", "hook")
        print_table(headers, map(_row, usage.installed))
        print_line()
    else:
        print_line("No skill, agent or MCP server is installed here.")
    _print_summary(usage)
    say_errors(found.errors)


def _row(row: ThingUsage) -> tuple[object, ...]:
    paused = row.paused_until and f"paused until {row.paused_until.astimezone():%Y-%m-%d}"
    return (
        shorten(row.name, 48),
        row.kind,
        "no record" if row.uses is None else f"{row.uses:,}",
        row.last_used and f"{row.last_used.astimezone():%Y-%m-%d}",
        "unknown" if row.context_characters is None else f"{row.context_characters:,}",
        row.offered,
        row.taken,
        "muted" if row.muted else paused,
    )


def _print_summary(usage: Usage) -> None:
    for harness, each in usage.on_record.items():
        conversations = counted(each.conversations, "conversation")
        since = f"{as_moment(each.since):%Y-%m-%d}"
        print_line(f"{harness_named(harness).title}: {conversations} on record, since {since}.")
    if not usage.on_record:
        print_line("No transcript was found, so nothing is known of what goes unused.")
    if offered := sum(row.offered for row in usage.installed):
        taken = sum(row.taken for row in usage.installed)
        print_line(f"The hook made {counted(offered, 'offer')}, and the agent took {taken:,}.")
    if any(row.context_characters is None for row in usage.installed):
        say("note: `capscout sync --probe` finds out what an MCP server's tools cost")
    if usage.skipped.lines:
        say(f"note: skipped {counted(usage.skipped.lines, 'half-written or damaged line')}")
    if usage.skipped.files:
        files = counted(usage.skipped.files, "transcript")
        say(f"note: skipped {files} of an unknown format, or unreadable")

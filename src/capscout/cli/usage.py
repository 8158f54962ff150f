"""The commands about how installed candidates get used: usage, mute, unmute and outcome."""

import click

from capscout.cli import options
from capscout.cli.output import print_json, print_line, print_table, progress, say, say_errors
from capscout.core.errors import UsageError
from capscout.core.preferences import recorded_names, usage_name
from capscout.core.values.identity import scheme_of
from capscout.core.values.jsonable import to_jsonable
from capscout.core.values.text import counted, listed, shorten
from capscout.harnesses import harness_named
from capscout.scout.history import record_outcome
from capscout.scout.scout import Scout
from capscout.scout.usage.offers import is_muted, muted_names, set_muted
from capscout.scout.usage.summary import CandidateUsage, Usage, as_moment, read_usage
from capscout.settings import Settings


@click.command("usage")
@options.json_option
@options.root_option
def usage_command(as_json: bool, roots: tuple[str, ...]) -> None:
    """Show how often each skill, agent and server is used.

    It also shows what each costs in the model's context. It reads the harnesses' transcripts, and
    keeps only names, counts and dates.
    """
    settings = options.load_settings(roots=roots, offline=True)
    found = options.with_scout(settings, Scout.installed)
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


def _row(row: CandidateUsage) -> tuple[object, ...]:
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


@click.command("mute")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def mute_command(names: tuple[str, ...]) -> None:
    """Stop the hook from suggesting a skill, agent or server. It stays installed."""
    settings = options.load_settings(offline=True)
    candidates = options.with_scout(settings, Scout.installed).candidates
    if unknown := [n for n in names if not any(is_muted(t, [usage_name(n)]) for t in candidates)]:
        raise UsageError(f"nothing installed is named {listed(unknown)}; see `capscout list`")
    set_muted(settings, names, muted=True)
    print_line(f"The hook will not name {listed(names)}; `capscout unmute` undoes this.")


@click.command("unmute")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def unmute_command(names: tuple[str, ...]) -> None:
    """Let the hook suggest a muted skill, agent or server again."""
    settings = options.load_settings(offline=True)
    candidates, muted = (
        options.with_scout(settings, Scout.installed).candidates,
        muted_names(settings),
    )
    for name in names:
        # It may have been muted under another of its names, such as its folder's.
        named = [candidate for candidate in candidates if is_muted(candidate, [usage_name(name)])]
        spellings = {usage_name(name), *(each for t in named for each in recorded_names(t))}
        if spellings & muted:
            set_muted(settings, spellings, muted=False)
            print_line(f"The hook may name {name} again.")
        else:
            print_line(f"{name} is not muted. Muted: {listed(sorted(muted), 20) or 'nothing'}.")


@click.command("outcome")
@click.argument("candidate", metavar="ID")
@click.option("--task", required=True, metavar="TEXT", help="The task that it was chosen for.")
@click.option("--worked", is_flag=True, help="It did the task.")
@click.option("--failed", is_flag=True, help="It did not.")
@options.json_option
@options.root_option
def outcome_command(
    candidate: str, task: str, worked: bool, failed: bool, as_json: bool, roots: tuple[str, ...]
) -> None:
    """Record whether a recommendation worked, for later searches.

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
    installed = options.with_scout(settings, Scout.installed).candidates
    ids = [c.id for c in installed if c.id == given] or [c.id for c in installed if c.name == given]
    if len(set(ids)) > 1:
        raise UsageError(f"several things are named {given}; choose from {listed(ids)}")
    if not ids:
        say(f"warning: nothing installed is named {given}; taking it as a program's own tool")
    return ids[0] if ids else given

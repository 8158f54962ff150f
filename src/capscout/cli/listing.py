"""The `list` and `sources` commands, which show what is installed and where capscout looks."""

import click

from capscout.cli import options
from capscout.cli.output import print_json, print_table, say, say_errors
from capscout.core.candidate import Candidate, Kind
from capscout.core.report import candidate_to_dict
from capscout.core.values.jsonable import to_jsonable
from capscout.core.values.text import counted, shorten


@click.command("list")
@options.json_option
@options.kind_option
@options.source_option
@options.root_option
@options.harness_option
@click.option("--for", "loader", metavar="HARNESS", help="Only what this harness loads.")
def list_command(
    as_json: bool,
    kinds: tuple[str, ...],
    sources: tuple[str, ...],
    roots: tuple[str, ...],
    harness: str | None,
    loader: str | None,
) -> None:
    """List the installed skills, agents, servers and plugins."""
    wanted = set(map(Kind, kinds or Kind))
    settings = options.load_settings(roots=roots, harness=loader or harness, offline=True)
    found = options.with_scout(settings, lambda scout: scout.runtime.installed(sources or None))
    candidates = [candidate for candidate in found.candidates if candidate.kind in wanted]
    if loader:
        candidates = [c for c in candidates if settings.harness in c.installation.loaded_by]
    if as_json:
        print_json(
            {
                "candidates": [candidate_to_dict(candidate) for candidate in candidates],
                "source_errors": to_jsonable(found.errors),
            }
        )
        return
    if candidates:
        print_table(("name", "kind", "for", "from", "description"), map(_row, candidates))
        say(counted(len(candidates), "candidate"))
    elif "repos" in sources:
        say("No collection is on this machine yet; `capscout sync` copies them.")
    else:
        say("Nothing was found. `capscout sources` shows where it looked; --root adds a folder.")
    say_errors(found.errors)


def _row(candidate: Candidate) -> tuple[str, ...]:
    installed = candidate.installation
    loaders = shorten(",".join(installed.loaded_by or candidate.available_in), 28) or "any"
    loaders = "off" if candidate.off else "shadowed" if installed.shadowed_by else loaders
    origin = installed.origin or installed.plugin
    origin = candidate.id if "repos" in candidate.sources else origin
    where = " ".join(filter(None, [installed.scope, origin])).replace("plugin plugin:", "")
    kind = "command" if installed.is_command else candidate.kind
    return (
        shorten(candidate.name, 64),
        kind,
        loaders,
        shorten(where, 56),
        candidate.description[:300],
    )


@click.command("sources")
@options.json_option
@options.offline_option
@options.root_option
@options.harness_option
def sources_command(
    as_json: bool, offline: bool, roots: tuple[str, ...], harness: str | None
) -> None:
    """Show each source and how it is set up. Makes no request."""
    settings = options.load_settings(roots=roots, harness=harness, offline=offline)
    states, errors = options.with_scout(settings, lambda scout: scout.runtime.source_states())
    if as_json:
        sources = [state._asdict() for state in states]
        print_json({"sources": sources, "source_errors": to_jsonable(errors)})
    else:
        print_table(("source", "stage", "tier", "state", "note"), states, wrap=True)
        say(f"settings: {settings.file}")

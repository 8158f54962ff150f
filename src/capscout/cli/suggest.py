"""The `suggest` command, which lists the skills that fit the current project."""

from collections.abc import Sequence

import click

from capscout.cli import options
from capscout.cli.output import (
    print_command,
    print_json,
    print_line,
    print_table,
    progress,
    say,
    say_errors,
)
from capscout.core.values.text import listed, shorten
from capscout.harnesses import detect_harness
from capscout.scout.stack.suggesting import Suggestion

_MAX_CAVEATS = 3


@click.command("suggest")
@options.json_option
@options.offline_option
@click.option("--limit", default=10, metavar="N", help="The most in each of the two lists.  [10]")
@click.option("--deadline", default=60.0, metavar="SECONDS", help="For the whole search.  [60]")
@options.source_option
@options.root_option
@options.harness_option
@options.policy_option
def suggest_command(
    as_json: bool,
    offline: bool,
    limit: int,
    deadline: float,
    sources: tuple[str, ...],
    roots: tuple[str, ...],
    harness: str | None,
    policies: tuple[str, ...],
) -> None:
    """List the skills that fit this project.

    It lists those that you have, and those that are worth adding. It reads the project's file
    names and manifests. Only the names of well-known public technologies are
    sent to outside services.
    """
    settings = options.load_settings(
        roots=roots, harness=harness, offline=offline, policies=policies
    )
    with progress() as doing:
        doing("searching, and inspecting what fits")
        found = options.with_scout(
            settings,
            lambda scout: scout.suggest(sources=sources or None, limit=limit, deadline=deadline),
        )
    if detect_harness(settings.env):
        found = found.for_a_model()
    if as_json:
        print_json(found.to_dict())
        return
    if found.stack:
        print_line(f"This project uses {listed(found.stack, 16)}.")
        _print_list("Installed, and fits", found.installed, "Nothing installed is made for these.")
        nothing = "Nothing to add was found" + ("." if found.complete else " in what was searched.")
        _print_list("Worth adding", found.to_add, nothing)
    for each in found.to_add:
        for caveat in each.entry.caveats[:_MAX_CAVEATS] if each.entry.verdict != "pass" else ():
            print_line(
                f"{each.entry.candidate.name}: {shorten(caveat, 200)}", indent=2, fg="yellow"
            )
    if found.install_cmd:
        print_line()
        print_command("once a person approves: ", found.install_cmd, bold=True)
        print_line("Inspection is triage, not a sandbox or a proof of safety.", indent=2, dim=True)
    for note in found.notes:
        say(f"note: {note}")
    say_errors(found.source_errors)


def _print_list(title: str, suggestions: Sequence[Suggestion], otherwise: str) -> None:
    print_line()
    print_line(title if suggestions else otherwise, bold=bool(suggestions))
    if suggestions:
        print_table(("name", "kind", "score", "evidence", "description"), map(_row, suggestions))


def _row(suggestion: Suggestion) -> tuple[str, ...]:
    entry, candidate = suggestion.entry, suggestion.entry.candidate
    verdict = f"[{entry.verdict}] " if entry.verdict else ""
    evidence = shorten(suggestion.evidence, 48)
    description = verdict + candidate.description[:240]
    return shorten(candidate.name, 44), candidate.kind, f"{entry.score:.2f}", evidence, description

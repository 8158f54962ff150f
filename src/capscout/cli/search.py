"""The `search` command, which says what to use for a task."""

from typing import Any

import click

from capscout.cli import options
from capscout.cli.options import save_or_warn
from capscout.cli.output import print_json, say_errors
from capscout.core.errors import FormatError, UsageError
from capscout.core.report import Report, for_a_model
from capscout.harnesses import detect_harness


@click.command("search")
@click.argument("task", nargs=-1)
@options.json_option
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "tool", "agents", "dsh"], case_sensitive=False),
    help="The output format: 'tool' gives a tool call, 'agents' the agent to delegate to, and 'dsh'"
    " the JSON of DeepSeek Harness.",
)
@click.option("--explain", is_flag=True, help="Break down each score, and show each query.")
@options.offline_option
@click.option("--exhaustive", is_flag=True, help="Search online even after an exact local match.")
@options.kind_option
@click.option("--limit", default=10, metavar="N", help="How many candidates to list.  [10]")
@options.source_option
@options.root_option
@options.harness_option
@options.policy_option
@click.option(
    "--requires",
    multiple=True,
    metavar="CAPABILITY",
    help="Keep only candidates that declare this capability. Repeatable.",
)
@click.option(
    "--exclude", multiple=True, metavar="ID", help="Leave out this id or name. Repeatable."
)
@click.option("--exclude-foundational", is_flag=True, help="Leave out general-purpose agents.")
@click.option("--inspect", default=3, metavar="N", help="Outside candidates to scan.  [3]")
@click.option("--deadline", default=15.0, metavar="SECONDS", help="The search's time limit.  [15]")
@click.option(
    "--matcher",
    metavar="NAME",
    help="Compare by words (lexical, the default) or also by meaning (semantic).",
)
@click.option(
    "--arguments", metavar="JSON", help="With --format tool: argument values that you already know."
)
@click.option(
    "--tool-version",
    metavar="RANGE",
    help="With --format tool: the versions to accept, such as ^1.2.",
)
@click.option("--project/--no-project", default=None, help="Prefer what fits this project.  [on]")
@click.option("--no-save", is_flag=True, help="Do not save the report in the data folder.")
def search_command(
    task: tuple[str, ...],
    as_json: bool,
    form: str | None,
    explain: bool,
    offline: bool,
    kinds: tuple[str, ...],
    sources: tuple[str, ...],
    roots: tuple[str, ...],
    harness: str | None,
    policies: tuple[str, ...],
    arguments: str | None,
    tool_version: str | None,
    no_save: bool,
    **passed_on: Any,
) -> None:
    """Say what to use for TASK, or that nothing fits.

    It searches the harness's built-in tools, what is installed and the catalogue. If none of those
    fits exactly, it searches GitHub, npm and the registries. It installs nothing.
    """
    form = form if form not in (None, "text") else "json" if as_json else "text"
    if form != "tool" and (arguments or tool_version):
        raise UsageError("--arguments and --tool-version go with --format tool")
    given = _read_arguments(arguments)
    if not kinds and form in ("tool", "agents"):
        from capscout.views import KINDS_OF_VIEW

        kinds = KINDS_OF_VIEW[form]
    settings = options.load_settings(
        roots=roots, harness=harness, offline=offline, policies=policies
    )
    report = options.with_scout(
        settings,
        lambda scout: scout.discover(
            " ".join(task),
            sources=sources or None,
            kinds=kinds,
            **passed_on,
        ),
    )
    if detect_harness(settings.env):  # an agent ran the command
        report = for_a_model(report)
    if not no_save:
        save_or_warn(report, settings)
    if form == "text":
        from capscout.cli.report_text import print_report

        print_report(report, settings, explain=explain)
    else:
        print_json(_view(report, form, given, tool_version))
    if form not in ("json", "dsh"):
        say_errors(report.source_errors)


def _view(
    report: Report, form: str | None, arguments: dict[str, Any], version: str | None
) -> object:
    if form == "json":
        return report.to_dict()
    from capscout.views import agent_choice, dsh, tool_call

    if form == "tool":
        return tool_call(report, arguments, version=version)
    return agent_choice(report) if form == "agents" else dsh(report)


def _read_arguments(text: str | None) -> dict[str, Any]:
    if not text:
        return {}
    from capscout.files.formats.documents import read_json

    try:
        arguments = read_json(text.encode(errors="replace"))
    except FormatError as error:
        raise UsageError(f"--arguments: {error}") from None
    if not isinstance(arguments, dict):
        raise UsageError('--arguments must be a JSON object, such as {"page": 2}')
    return arguments

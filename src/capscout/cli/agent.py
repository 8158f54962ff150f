"""The `doctor`, `hook` and `mcp` commands, which check and serve a coding agent."""

import asyncio
from collections import Counter

import click

from capscout.agent.doctor import Check, examine
from capscout.agent.hook import TIMEOUT_SECONDS, answer
from capscout.cli import options
from capscout.cli.output import print_command, print_json, print_line
from capscout.core.values.jsonable import to_jsonable
from capscout.scout.api import run_sync
from capscout.tools.mcp_client import require_sdk

_MOST_ALIKE = 3


@click.command("doctor")
@click.option("--harness", metavar="NAME", help="Only this one.")
@click.option(
    "--context",
    type=click.IntRange(1),
    metavar="TOKENS",
    help="The model's context, if not the usual one.",
)
@options.json_option
def doctor_command(harness: str | None, context: int | None, as_json: bool) -> None:
    """Check each harness: capscout's wiring, what its skills cost, and what does not load.

    It starts capscout's own hook and server, as your settings have them, and nothing else.
    """
    found = run_sync(examine(options.load_settings(harness=harness, offline=True), context))
    if as_json:
        return print_json({"version": 1, "checks": to_jsonable(found)})
    if not any(found.values()):
        print_line("No harness was found here; name one with --harness.")
    shown: set[Check] = set()  # harnesses that read the same folders have the same doubles
    for title, checks in found.items():
        new = [
            each
            for each in checks
            if each not in shown or each.topic in ("hook", "server", "setup")
        ]
        shown.update(new)
        if new:
            print_line(title, bold=True)
            _print_checks(new)
    return None


def _print_checks(checks: list[Check]) -> None:
    counts, mends = Counter[str](), set[str]()
    for check in checks:
        counts[check.topic] += 1
        if counts[check.topic] <= _MOST_ALIKE:
            mark, colour = ("ok", "green") if check.ok else ("!!", "yellow")
            print_line(f"{mark} {check.topic}: {check.says}", indent=2, fg=colour)
            if check.mend and check.mend not in mends:
                mends.add(check.mend)
                print_command("   mend: ", check.mend)
    if more := [f"{n - _MOST_ALIKE} {topic}" for topic, n in counts.items() if n > _MOST_ALIKE]:
        print_line(f"--json has more: {', '.join(more)}", indent=2, dim=True)


@click.command("hook", context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
@click.option("--harness", metavar="NAME", help="The harness that runs it, if not Claude Code.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    expose_value=False,
    help=f"How long a prompt may wait for it; {TIMEOUT_SECONDS:g} by default.",
)
def hook_command(harness: str | None) -> None:
    """Answer a harness's hook event, read from standard input.

    For a prompt, it names the installed skills, agents and servers that fit.
    """
    answer(harness)


@click.command("mcp")
@options.root_option
@options.harness_option
@options.offline_option
def mcp_command(roots: tuple[str, ...], harness: str | None, offline: bool) -> None:
    """Serve discover and inspect to an agent, as an MCP server on standard input and output."""
    require_sdk()
    from capscout.agent.mcp.server import make_server
    from capscout.agent.mcp.stdio import serve

    settings = options.load_settings(roots=roots, harness=harness, offline=offline)
    asyncio.run(serve(make_server(settings)))

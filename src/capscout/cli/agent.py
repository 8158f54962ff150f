"""The `doctor`, `hook` and `mcp` commands, which check and serve a coding agent."""

import asyncio
from collections import Counter

import click

from capscout.agent.doctor import Check
from capscout.agent.doctor.examine import examine
from capscout.agent.hook import TIMEOUT_SECONDS, answer
from capscout.cli import options
from capscout.cli.output import print_command, print_json, print_line
from capscout.core.values.jsonable import to_jsonable
from capscout.scout.api import run_sync
from capscout.tools.mcp_client import require_sdk

_MAX_PER_TOPIC = 3


@click.command("doctor")
@click.option("--harness", metavar="NAME", help="Check only this harness.")
@click.option(
    "--context",
    type=click.IntRange(1),
    metavar="TOKENS",
    help="The size of the model's context, if it is not the harness's usual one.",
)
@options.json_option
def doctor_command(harness: str | None, context: int | None, as_json: bool) -> None:
    """Check capscout's setup and your skills in each harness.

    It reports whether the hook and the MCP server work, what the skills cost in context, and which
    files do not load, each with a fix. It starts capscout's own hook and server, and nothing else.
    """
    found = run_sync(examine(options.load_settings(harness=harness, offline=True), context))
    if as_json:
        return print_json({"version": 1, "checks": to_jsonable(found)})
    if not any(found.values()):
        print_line("No harness was found here; name one with --harness.")
    shown: set[Check] = set()  # Harnesses that read the same folders have the same faults.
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
        if counts[check.topic] <= _MAX_PER_TOPIC:
            mark, colour = ("ok", "green") if check.ok else ("!!", "yellow")
            print_line(f"{mark} {check.topic}: {check.says}", indent=2, fg=colour)
            if check.mend and check.mend not in mends:
                mends.add(check.mend)
                print_command("   mend: ", check.mend)
    if more := [
        f"{n - _MAX_PER_TOPIC} {topic}" for topic, n in counts.items() if n > _MAX_PER_TOPIC
    ]:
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
    """Name the installed skills that fit a harness's prompt.

    A harness runs this with an event on standard input, and adds its output to the context.
    """
    answer(harness)


@click.command("mcp")
@options.root_option
@options.harness_option
@options.offline_option
def mcp_command(roots: tuple[str, ...], harness: str | None, offline: bool) -> None:
    """Run capscout's MCP server on standard input and output."""
    require_sdk()
    from capscout.agent.mcp.server import make_server, serve

    settings = options.load_settings(roots=roots, harness=harness, offline=offline)
    asyncio.run(serve(make_server(settings)))

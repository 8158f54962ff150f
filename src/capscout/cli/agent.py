"""Defines the `doctor`, `hook` and `mcp` commands, which integrate with a coding agent."""

import asyncio
from collections import Counter

import click

from capscout.agent.doctor import Check
from capscout.agent.doctor.examine import examine
from capscout.agent.hook import TIMEOUT_SECONDS, answer
from capscout.cli import options
from capscout.cli.output import print_command, print_json, print_line
from capscout.scout.api import run_sync
from capscout.tools.mcp_client import require_sdk

_MAX_PER_TOPIC = 3


@click.command("doctor")
@click.option("--harness", metavar="NAME", help="Check only this coding agent.")
@click.option(
    "--context",
    type=click.IntRange(1),
    metavar="TOKENS",
    help="The size of the model's context window, if not the default.",
)
@options.json_option
def doctor_command(harness: str | None, context: int | None, as_json: bool) -> None:
    """Check capscout's setup and your skills in each coding agent.

    It reports whether the prompt hook and the MCP server work, how much context the skills use, and
    which files fail to load, each with a fix. It starts only capscout's own hook and server.
    """
    found = run_sync(examine(options.load_settings(harness=harness, offline=True), context))
    if as_json:
        results = {name: [each.to_dict() for each in checks] for name, checks in found.items()}
        return print_json({"version": 1, "checks": results})
    if not any(found.values()):
        print_line("No harness was found here; name one with --harness.")
    shown: set[Check] = set()  # Harnesses that share folders would repeat the same problems.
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
    counts, fixes = Counter[str](), set[str]()
    for check in checks:
        counts[check.topic] += 1
        if counts[check.topic] <= _MAX_PER_TOPIC:
            mark, colour = ("ok", "green") if check.ok else ("!!", "yellow")
            print_line(f"{mark} {check.topic}: {check.message}", indent=2, fg=colour)
            if check.fix and check.fix not in fixes:
                fixes.add(check.fix)
                print_command("   fix: ", check.fix)
    if more := [
        f"{n - _MAX_PER_TOPIC} {topic}" for topic, n in counts.items() if n > _MAX_PER_TOPIC
    ]:
        print_line(f"--json has more: {', '.join(more)}", indent=2, dim=True)


@click.command("hook", context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
@click.option("--harness", metavar="NAME", help="The calling agent, if not Claude Code.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    expose_value=False,
    help=f"The longest that a prompt is delayed; {TIMEOUT_SECONDS:g} by default.",
)
def hook_command(harness: str | None) -> None:
    """Suggest installed skills for a prompt (run by a coding agent).

    The agent sends an event on standard input, and adds the output to the model's context.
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

"""`capscout hook`, as the help lists it. The program itself answers without loading click."""

import click

from capscout.agent.hook import TIMEOUT_SECONDS, answer


@click.command("hook", context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
@click.option("--harness", metavar="NAME", help="The harness that runs it, if not Claude Code.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    expose_value=False,
    help=f"How long a prompt may wait for it; {TIMEOUT_SECONDS:g} by default.",
)
def command(harness: str | None) -> None:
    """Answer a harness's hook event, read from standard input.

    For a prompt, it names the installed skills, agents and servers that fit.
    """
    answer(harness)

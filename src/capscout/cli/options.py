"""Options that several commands share, and helpers that run a command with them."""

from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

import click
from attrs import evolve

from capscout.cli.output import say
from capscout.core.errors import CapscoutError
from capscout.core.report import Report
from capscout.harnesses import harness_named
from capscout.scout.api import run_sync
from capscout.scout.history import save_report
from capscout.scout.scout import Scout
from capscout.settings import Settings

T = TypeVar("T")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask, even on a terminal.")
offline_option = click.option("--offline", is_flag=True, help="Make no network request.")
harness_option = click.option(
    "--harness",
    metavar="NAME",
    help="The coding agent, such as claude-code. By default it is detected.",
)
root_option = click.option(
    "--root",
    "roots",
    multiple=True,
    metavar="DIR",
    help="Another folder of skills or agents. Repeatable.",
)
source_option = click.option(
    "--source", "sources", multiple=True, metavar="NAME", help="Only this source. Repeatable."
)
kind_option = click.option(
    "--kind",
    "--type",
    "kinds",
    multiple=True,
    metavar="KIND",
    help="Only this kind, such as skill, tool, agent, mcp or plugin. Repeatable.",
)
scope_option = click.option(
    "--scope",
    type=click.Choice(["project", "user"], case_sensitive=False),
    help="Use this project's folders, or your home folder's.",
)
policy_option = click.option(
    "--policy",
    "policies",
    multiple=True,
    metavar="FILE",
    help="A policy file, in addition to the policy in the settings. Repeatable.",
)
accepted_option = click.option(
    "--accepted", metavar="FILE", help="The file of accepted findings, instead of the default one."
)


def load_settings(
    *,
    roots: Iterable[str] = (),
    harness: str | None = None,
    offline: bool = False,
    policies: Iterable[str] = (),
    accepted: str | None = None,
) -> Settings:
    """Load the user's settings, and override them with the command line's options."""
    settings = Settings.load()
    named = harness or settings.harness
    return evolve(
        settings,
        roots=(*settings.roots, *roots),
        harness=harness_named(named).name if named else None,
        offline=offline or settings.offline,
        policy_files=(*settings.policy_files, *policies),
        accepted_file=accepted or settings.accepted_file,
    )


def with_scout(settings: Settings, work: Callable[[Scout], Awaitable[T]]) -> T:
    """Run `work` with a new Scout, and return its result."""

    async def run() -> T:
        async with Scout(settings) as scout:
            return await work(scout)

    return run_sync(run())


def save_or_warn(report: Report, settings: Settings) -> None:
    try:
        save_report(report, settings=settings)
    except CapscoutError as error:
        say(f"warning: the report was not saved: {error}")

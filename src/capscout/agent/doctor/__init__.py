"""What is wrong with each harness's skills and wiring, and the command that mends it."""

import asyncio
import os

from attrs import evolve

from capscout.agent.doctor.check import Check
from capscout.agent.doctor.habits import Habits, check_idle_servers
from capscout.agent.doctor.skills import (
    check_budget,
    check_doubles,
    check_files,
    check_refusals,
    check_skipped,
)
from capscout.agent.doctor.wiring import check_wiring, unoffered_shelf
from capscout.core.source import SourceResult
from capscout.files.threads import run_blocking
from capscout.harnesses import HARNESSES, Harness, harness_named
from capscout.harnesses.harness import scope_of, user_path
from capscout.scout import Scout
from capscout.settings import Settings

__all__ = ["Check", "examine"]


async def examine(settings: Settings, context: int | None = None) -> dict[str, list[Check]]:
    """Return the checks of each harness in use, and under "files" those that concern them all.

    Args:
        context: the model's context in tokens, where it is not the harness's usual one.
    """

    async def seen_by(harness: str | None) -> SourceResult:
        async with Scout(evolve(settings, harness=harness)) as scout:
            return await scout.installed()

    async def checks(harness: Harness) -> list[Check]:
        things = (await seen_by(harness.name)).candidates
        loaded = [each for each in things if harness.name in each.installation.loaded_by]
        return [
            *await check_wiring(harness, settings),
            *check_budget(harness, loaded, settings, context, habits),
            *check_idle_servers(harness, loaded, habits),
            *check_doubles(harness, things, loaded, habits),
            *check_skipped(harness, things),
        ]

    everything = await seen_by(settings.harness)
    chosen = _in_use(everything, settings)
    habits = await run_blocking(Habits.read, everything.candidates, settings)
    results = await asyncio.gather(*map(checks, chosen))
    by_harness = {harness.name: found for harness, found in zip(chosen, results, strict=True)}
    of_all = [*check_files(everything), *check_refusals(everything.candidates, settings)]
    return by_harness | {"files": of_all if chosen else [*of_all, *unoffered_shelf(settings)]}


def _in_use(everything: SourceResult, settings: Settings) -> list[Harness]:
    """Return the harness in the settings, or else those with a folder here."""
    if settings.harness:
        return [harness_named(settings.harness)]
    in_project = {
        name
        for each in everything.candidates
        if each.installation.scope == "project"
        for name in each.available_in[:1]
    }
    return [each for each in HARNESSES if each.name in in_project or _has_a_home(each, settings)]


def _has_a_home(harness: Harness, settings: Settings) -> bool:
    own = (p for p in harness.skills if scope_of(p) == "user" and "agents/skills" not in p)
    return any(os.path.isdir(os.path.dirname(user_path(place, settings))) for place in own)

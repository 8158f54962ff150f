"""Runs all the checks of `capscout doctor` for each harness (coding agent) in use.

The checks defined here report installed files that are overridden, duplicated, blocked or
malformed. Some fixes advise shelving a skill, which takes it out of the model's context but keeps
it searchable.
"""

import asyncio
import os
import shlex
from collections.abc import Iterator, Sequence

from attrs import evolve

from capscout.agent.doctor import Check
from capscout.agent.doctor.context import (
    UsageHistory,
    can_be_moved,
    check_budget,
    check_idle_servers,
)
from capscout.agent.doctor.integration import check_integration, check_shelf
from capscout.core.candidate import Candidate, Kind
from capscout.core.refusal import Cause
from capscout.core.source import SourceResult
from capscout.duplicates import sure_duplicates
from capscout.files.threads import run_blocking
from capscout.harnesses import HARNESSES, Harness, harness_named
from capscout.harnesses.harness import Obstacle
from capscout.harnesses.paths import scope_of, user_path
from capscout.inspection.gate import Gate
from capscout.scout.scout import Scout
from capscout.settings import Settings

# A file with one of these defects may fail to load in any harness.
_MAY_NOT_LOAD = (
    Obstacle.NO_FRONT_MATTER,
    Obstacle.COMMENT_ABOVE,
    Obstacle.INVALID_YAML,
    Obstacle.NO_DESCRIPTION,
)


async def examine(settings: Settings, context: int | None = None) -> dict[str, list[Check]]:
    """Return the results by harness name. The "files" key has those common to all harnesses.

    `context` overrides the default size of the model's context window, in tokens.
    """

    async def installed_for(harness: str | None) -> SourceResult:
        async with Scout(evolve(settings, harness=harness)) as scout:
            return await scout.installed()

    async def checks(harness: Harness) -> list[Check]:
        installed = (await installed_for(harness.name)).candidates
        loaded = [each for each in installed if harness.name in each.installation.loaded_by]
        return [
            *await check_integration(harness, settings),
            *check_budget(harness, loaded, settings, context, history),
            *check_idle_servers(harness, loaded, history),
            *_check_duplicates(harness, installed, loaded, history),
            *_check_skipped(harness, installed),
        ]

    everything = await installed_for(settings.harness)
    harnesses = _harnesses_in_use(everything.candidates, settings)
    history = await run_blocking(UsageHistory, everything.candidates, settings)
    results = await asyncio.gather(*map(checks, harnesses))
    common = [*_check_files(everything), *_check_blocked(everything.candidates, settings)]
    if not harnesses:
        common += check_shelf(settings, "any agent")
    return {row.name: found for row, found in zip(harnesses, results, strict=True)} | {
        "files": common
    }


def _harnesses_in_use(installed: Sequence[Candidate], settings: Settings) -> list[Harness]:
    """Return the harness that the settings name, or else each with a project or user folder."""
    if settings.harness:
        return [harness_named(settings.harness)]
    names = {n for c in installed if c.installation.scope == "project" for n in c.available_in[:1]}
    for harness in HARNESSES:
        own = (p for p in harness.skills if scope_of(p) == "user" and "agents/skills" not in p)
        if any(os.path.isdir(os.path.dirname(user_path(template, settings))) for template in own):
            names.add(harness.name)
    return [harness for harness in HARNESSES if harness.name in names]


def _check_duplicates(
    harness: Harness,
    installed: Sequence[Candidate],
    loaded: Sequence[Candidate],
    history: UsageHistory,
) -> Iterator[Check]:
    """Report files overridden by another of the same name, and near-certain duplicates."""

    def keep_one(first: Candidate, second: Candidate) -> str:
        movable = list(filter(can_be_moved, (first, second)))
        is_ambiguous = len(movable) == 2 and first.name == second.name
        idle = [each for each in movable if not history.is_recently_used(each)]
        if idle and harness.listing.has_descriptions and not is_ambiguous:
            return shlex.join(["capscout", "shelve", idle[0].name])
        return shlex.join(["diff", "-r", str(first.path), str(second.path)]) + "  # and keep one"

    by_file = {each.installation.file: each for each in loaded if each.installation.file}
    for loser in installed:
        winner = by_file.get(loser.installation.shadowed_by or "")
        if winner and harness.name in loser.available_in:
            message = f"{winner.path} is loaded in place of {loser.path}"
            yield Check("shadowed", False, message, keep_one(winner, loser))
    for pair in sure_duplicates(each for each in loaded if each.kind in (Kind.SKILL, Kind.AGENT)):
        a, b = pair.first, pair.second
        names = f"{a.path} and {b.path}" if a.name == b.name else f"{a.name} and {b.name}"
        yield Check("duplicate", False, f"{names} do the same job", keep_one(a, b))


def _check_skipped(harness: Harness, installed: Sequence[Candidate]) -> Iterator[Check]:
    """Report the skills in the harness's folders that it does not load."""
    for skill in installed:
        why, file = skill.installation.skipped_by.get(harness.name), skill.installation.file
        if why and why != Obstacle.PATHS:
            is_fixable_by_editing = why not in (Obstacle.CATEGORY, Obstacle.FILE_NAME)
            fix = f"$EDITOR {shlex.quote(file)}" if is_fixable_by_editing else None
            yield Check("broken", False, f"{harness.title} does not load {file}: {why}", fix)


def _check_blocked(installed: Sequence[Candidate], settings: Settings) -> Iterator[Check]:
    """Report installed items that an audit, a review or a policy stops the hook suggesting."""
    gate = Gate(settings)
    for candidate in installed:
        refusal, message = gate.refusal(candidate), f"the hook never suggests {candidate.name}"
        if refusal and refusal.cause is Cause.REJECTION:
            fix = "capscout audit  # then remove it, or accept the finding"
            yield Check("silenced", False, f"{message}; an audit blocked it: {refusal.why}", fix)
        elif refusal and refusal.cause is not Cause.DISABLED:
            yield Check("silenced", False, f"{message}; {refusal.why}")


def _check_files(installed: SourceResult) -> Iterator[Check]:
    """Report the files that cannot be read, or that a harness may misread."""
    problems = [(error.path or error.source, error.error) for error in installed.errors]
    problems += [
        (each.installation.file, obstacle.value)
        for each in installed.candidates
        for obstacle in _MAY_NOT_LOAD
        if obstacle.name in each.installation.obstacles
    ]
    for path, cause in problems:
        program = "rm" if os.path.islink(path) and not os.path.exists(path) else "$EDITOR"
        yield Check("broken", False, f"{path}: {cause}", f"{program} {shlex.quote(path)}")

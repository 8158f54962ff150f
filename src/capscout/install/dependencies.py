"""Adds the skills that a planned skill needs to its plan, from the same source and pin.

A skill needs another if it names it in its front matter, or has a path into its sibling folder.
"""

import os
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.locations import Distribution, FetchOptions
from capscout.core.values.identity import GitHubFolder, GitLocation, id_within
from capscout.core.values.text import listed
from capscout.files.formats.needed_skills import NeededSkill, skills_mentioned_by, skills_needed_by
from capscout.install.bundle import Bundle
from capscout.install.destinations import PLAIN_NAME
from capscout.install.errors import InstallError, NotInSource
from capscout.install.plan import Plan, with_warning
from capscout.install.planner import Planner, PlanOptions

_MAX_GUESSES = 10  # For one skill. Each costs a request, and may only be a path in a code sample.


class PlannedSkill(NamedTuple):
    """A plan, with what it was made from."""

    plan: Plan
    bundle: Bundle
    options: PlanOptions


async def with_dependencies(planner: Planner, requested: Sequence[PlannedSkill]) -> list[Plan]:
    """Return the plans, followed by one for every skill that they need and that is missing."""
    queue, plans = list(requested), []
    planned = {each.plan.destination for each in requested}
    needed_by: dict[Path | None, list[str]] = defaultdict(list)
    fetched: dict[str, Bundle | None] = {}
    for plan, bundle, options in queue:  # The queue grows in this loop.
        missing = {} if plan.refusal else _missing(plan, planner)
        guesses = [needed for needed in missing if not needed.is_certain]
        not_skills, not_found = [], []
        for needed, destination in missing.items():
            needed_by[destination].append(plan.name)
            if destination in planned:
                continue
            source, folder = bundle, _find_in_bundle(needed, plan, bundle)
            if not plan.folder and needed not in guesses[_MAX_GUESSES:]:
                sibling = await _fetch_sibling(needed, plan, bundle, planner, fetched)
                if sibling and (needed.is_link or "" in sibling.skills):
                    source, folder = sibling, ""
            if folder is not None and folder in source.skills:
                own = options._replace(scope=plan.scope, name=needed.name)
                [dependency] = await planner.plan(source, folder, [own])
                queue.append(PlannedSkill(dependency, source, options))
                planned.add(destination)
            elif folder is not None:
                not_skills.append(f"../{needed.name}")
            elif not (needed.is_link or needed.is_certain):
                not_found.append(needed.name)
        if not_skills:
            result = "which is not a skill, and so is not installed"
            plan = with_warning(plan, f"it refers to {listed(not_skills)}, {result}")
        if not_found:
            guess = "no skill in its source, so perhaps a program or a package"
            plan = with_warning(plan, f"it requires {listed(not_found)}: {guess}")
        plans.append(plan)
    for number in range(len(requested), len(plans)):
        plans[number] = evolve(plans[number], needed_by=tuple(needed_by[plans[number].destination]))
    names = {plan.name for plan in plans}
    return [_warn_of_further_reading(plan, names) for plan in plans]


def warn_of_missing(planner: Planner, plans: Sequence[Plan]) -> list[Plan]:
    """Return the plans, each with a warning of the skills that it needs and will not have."""
    planned, warned = {plan.destination for plan in plans}, []
    for plan in plans:
        missing = _missing(plan, planner).items()
        if names := [
            each.name for each, path in missing if each.is_certain and path not in planned
        ]:
            plan = with_warning(plan, f"it needs skills that are not installed: {listed(names)}")
        warned.append(plan)
    return warned


def _warn_of_further_reading(plan: Plan, planned_names: set[str]) -> Plan:
    mentioned = skills_mentioned_by(plan.payload.content) if plan.payload else []
    names = [name for name in mentioned if name not in planned_names]
    if plan.refusal or not names:
        return plan
    result = "as further reading, which this plan leaves out"
    return with_warning(plan, f"it links to {listed(names)} {result}")


def _missing(plan: Plan, planner: Planner) -> dict[NeededSkill, Path]:
    """Map each needed skill that is not installed to the path where it belongs."""
    if plan.payload is None or plan.kind != Kind.SKILL:
        return {}
    lock, entry = planner.lock(plan.scope), plan.payload.target.entry
    paths = {
        needed: lock.place(evolve(entry, name=needed.name)).path
        for needed in skills_needed_by(plan.payload.content)
        if PLAIN_NAME.fullmatch(needed.name) and needed.name != plan.name
    }
    return {needed: path for needed, path in paths.items() if not os.path.lexists(path)}


def _find_in_bundle(needed: NeededSkill, plan: Plan, bundle: Bundle) -> str | None:
    """Return the path of the needed skill, or of whatever a link leads to, in the same bundle."""
    if not plan.folder:
        return None
    sibling = posixpath.join(posixpath.dirname(plan.folder), needed.name)
    if sibling in bundle.skills:
        return sibling
    if needed.is_link:
        exists = any(f"{path}/".startswith(f"{sibling}/") for path in bundle.whole.fetched.files)
        return sibling if exists else None
    named = bundle.folders_named(needed.name)
    return named[0] if len(named) == 1 else None


async def _fetch_sibling(
    needed: NeededSkill,
    plan: Plan,
    bundle: Bundle,
    planner: Planner,
    fetched: dict[str, Bundle | None],
) -> Bundle | None:
    """Fetch the folder beside the target, for a target that was a single skill's own folder."""
    target = bundle.requested
    sibling = _sibling_id(target.id, needed.name)
    if sibling and sibling not in fetched:
        candidate = Candidate(
            id=sibling,
            name=needed.name,
            distribution=Distribution(ref=target.distribution.ref),
            fetch_options=FetchOptions(address=target.fetch_options.address),
            pin=None if sibling.startswith("file:") else plan.pin,
        )
        try:
            found_by = bundle.source.name if bundle.source else None
            fetched[sibling] = await planner.fetch(candidate, None, found_by)
        except InstallError as error:
            if needed.is_certain and not isinstance(error, NotInSource):
                raise InstallError(f"{plan.name} needs {needed.name}: {error}") from None
            fetched[sibling] = None
    return fetched[sibling] if sibling else None


def _sibling_id(source: str, name: str) -> str | None:
    """Return the id of the folder beside `source`. On this machine it must hold a skill."""
    if source.startswith("file:"):
        sibling = Path(source.removeprefix("file:")).parent / name
        return f"file:{sibling}" if (sibling / "SKILL.md").is_file() else None
    place = (
        GitHubFolder.parse(source) if source.startswith("github:") else GitLocation.parse(source)
    )
    if not (place and place.path):
        return None
    return id_within(place._replace(path=posixpath.dirname(place.path)).id, name)

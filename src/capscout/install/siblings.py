"""Plan the skills that a skill needs, from the same source and pin, and say which are missing."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import FormatError
from capscout.core.locations import Distribution, FetchOptions
from capscout.core.values.identity import GitHubFolder, GitPlace, id_within
from capscout.core.values.text import listed, printable
from capscout.files.files import read_bytes
from capscout.files.formats.needed_skills import NeededSkill, skills_mentioned_by, skills_needed_by
from capscout.install.destinations import NAME
from capscout.install.errors import InstallError
from capscout.install.extracting import Bundle, NotFound
from capscout.install.lock import Lock
from capscout.install.plan import Plan

if TYPE_CHECKING:
    from capscout.install.planning import Options, Planner

_MOST_GUESSES = 10  # For one skill. Each costs a request, and may be a path in a code sample.


class Planned(NamedTuple):
    """A plan, with what it was made from."""

    plan: Plan
    bundle: Bundle
    options: "Options"


async def with_dependencies(planner: "Planner", asked: Sequence[Planned]) -> list[Plan]:
    """Return the plans, followed by those for every skill that they need and that is missing."""
    queue, needed_by = list(asked), defaultdict[Path, list[str]](list)
    places = {each.plan.destination for each in asked}
    unshipped, unknown = defaultdict[int, list[str]](list), defaultdict[int, list[str]](list)
    siblings: dict[str, Bundle | None] = {}
    for number, (plan, bundle, options) in enumerate(queue):  # The queue grows in this loop.
        missing = [] if plan.refusal else list(_missing(plan, planner.lock(plan.scope)))
        guesses = [dependency for dependency, _ in missing if not dependency.is_certain]
        for dependency, place in missing:
            needed_by[place].append(plan.name)
            if place in places:
                continue
            found = _in_bundle(plan, bundle, dependency)
            if not found and dependency not in guesses[_MOST_GUESSES:]:
                found = await _beside_bundle(planner, plan, bundle, dependency, siblings)
            if found and found[1] in found[0].skills:
                own = options._replace(scope=plan.scope, name=dependency.name)
                [needed] = await planner.plan(*found, [own])
                queue.append(Planned(needed, found[0], options))
                places.add(place)
            elif found:
                unshipped[number].append(f"../{dependency.name}")
            elif not (dependency.is_link or dependency.is_certain):
                unknown[number].append(dependency.name)
    plans = [each.plan for each in queue]
    plans = [_with_notes(plan, unknown[number], plans) for number, plan in enumerate(plans)]
    for number, paths in unshipped.items():
        lost = f"it refers to {listed(paths)}, which is not a skill, and so is not installed"
        plans[number] = plans[number].with_warning(printable(lost))
    for number, plan in list(enumerate(plans))[len(asked) :]:
        plans[number] = evolve(plan, needed_by=tuple(needed_by[plan.destination or Path()]))
    return plans


def _with_notes(plan: Plan, unknown: Sequence[str], plans: Sequence[Plan]) -> Plan:
    """Return the plan with a warning of what the skill names, but may well do without."""
    if unknown:
        doubt = f"it requires {listed(unknown)}: no skill in its source, so perhaps a program"
        plan = plan.with_warning(printable(f"{doubt} or a package"))
    mentioned = skills_mentioned_by(plan.content) if plan.entry and not plan.refusal else []
    if names := [name for name in mentioned if all(name != other.name for other in plans)]:
        left = f"it links to {listed(names)} as further reading, which this plan leaves out"
        plan = plan.with_warning(printable(left))
    return plan


def warn_of_missing(planner: "Planner", plans: Sequence[Plan]) -> list[Plan]:
    """Return the plans, each with a warning of the skills that it needs and will not have."""
    places, warned = {plan.destination for plan in plans}, []
    for plan in plans:
        missing = _missing(plan, planner.lock(plan.scope))
        names = [each.name for each, place in missing if each.is_certain and place not in places]
        warning = printable(f"it needs skills that are not installed: {listed(names)}")
        warned.append(plan.with_warning(warning) if names else plan)
    return warned


def dependents_of(place: Path, lock: Lock) -> list[str]:
    """Return the names of the installed skills, of any installer, that need the one at `place`."""
    neighbours = {*place.parent.iterdir()} if place.parent.is_dir() else set()
    harness = (own := lock.at(place)) and own.harness
    neighbours.update(at for at, entry in lock.entries.items() if entry.harness == harness)
    names = set()
    for folder in neighbours - {place}:
        entry, files = lock.at(folder), {}
        for path in entry.files if entry else ["SKILL.md"]:
            with suppress(OSError, FormatError):
                files[path] = read_bytes(folder / path)
        if any(each.name == place.name for each in skills_needed_by(files)):
            names.add(folder.name)
    return sorted(names)


def _missing(plan: Plan, lock: Lock) -> Iterator[tuple[NeededSkill, Path]]:
    """Yield each dependency that is not installed, with the place where it belongs."""
    if plan.entry is None or plan.kind != Kind.SKILL:
        return
    for dependency in skills_needed_by(plan.content):
        if NAME.fullmatch(dependency.name) and dependency.name != plan.name:
            place = lock.destination(evolve(plan.entry, name=dependency.name))
            if not os.path.lexists(place):
                yield dependency, place


def _in_bundle(plan: Plan, bundle: Bundle, dependency: NeededSkill) -> tuple[Bundle, str] | None:
    folder = plan.entry.folder if plan.entry else ""
    sibling = posixpath.join(posixpath.dirname(folder), dependency.name)
    if folder and (sibling in bundle.skills or (dependency.is_link and bundle.holds(sibling))):
        return bundle, sibling
    named = [] if dependency.is_link or not folder else bundle.folders_named(dependency.name)
    return (bundle, named[0]) if len(named) == 1 else None


async def _beside_bundle(
    planner: "Planner",
    plan: Plan,
    bundle: Bundle,
    dependency: NeededSkill,
    cache: dict[str, Bundle | None],
) -> tuple[Bundle, str] | None:
    """Read the sibling folder, where the target was the skill's own folder."""
    candidate = bundle.subject.candidate
    sibling = None if plan.entry and plan.entry.folder else _sibling_id(candidate.id, dependency)
    if sibling is None:
        return None
    if sibling not in cache:
        pin = None if sibling.startswith("file:") else plan.pin
        wanted = Candidate(
            id=sibling,
            name=dependency.name,
            distribution=Distribution(ref=candidate.distribution.ref),
            fetch_options=FetchOptions(address=candidate.fetch_options.address),
            pin=pin,
        )
        try:
            cache[sibling] = await planner.read(evolve(bundle.subject, candidate=wanted), None)
        except InstallError as error:
            if dependency.is_certain and not isinstance(error, NotFound):
                raise InstallError(f"{plan.name} needs {dependency.name}: {error}") from None
            cache[sibling] = None
    found = cache[sibling]
    return (found, "") if found and (dependency.is_link or "" in found.skills) else None


def _sibling_id(source: str, dependency: NeededSkill) -> str | None:
    """Return the id of the folder beside `source`. On this machine it must hold a skill."""
    if source.startswith("file:"):
        sibling = Path(source.removeprefix("file:")).parent / dependency.name
        return f"file:{sibling}" if (sibling / "SKILL.md").is_file() else None
    place = GitHubFolder.parse(source) if source.startswith("github:") else GitPlace.parse(source)
    if not (place and place.path):
        return None
    return id_within(place._replace(path=posixpath.dirname(place.path)).id, dependency.name)

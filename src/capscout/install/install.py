"""Builds the plans that install one or more targets for one or more harnesses (coding agents).

A target is what the user typed: a path, a repository's address, a package or a name.
"""

import os
from collections.abc import Iterable, Sequence

from attrs import evolve

from capscout.core.candidate import Kind, strings
from capscout.core.errors import UsageError
from capscout.core.values.text import listed
from capscout.files.safe_io import resolve_parents
from capscout.files.threads import run_blocking
from capscout.harnesses import Scope
from capscout.harnesses.installed.shelf import Shelved, free_folder
from capscout.install.bundle import Bundle
from capscout.install.conflicts import OnEdit
from capscout.install.dependencies import PlannedSkill, warn_of_missing, with_dependencies
from capscout.install.destinations import SCOPES
from capscout.install.plan import Plan, PlanSet, with_refusal
from capscout.install.planner import PlanOptions, Progress, open_planner
from capscout.scout.resolver import Target, resolve_for_install
from capscout.scout.scout import Scout


async def make_plan(
    target: Target,
    *,
    harness: str | None = None,
    scope: Scope | None = None,
    skill: str | None = None,
    replace: bool = False,
    scout: Scout | None = None,
) -> Plan:
    """Fetch and scan what `capscout.inspect` takes, or an id from a saved report or the catalogue.

    `skill` picks one of several. `replace` allows a plan that overwrites files that capscout did
    not write. Raises InstallError if the target cannot be read. If it may not be installed, the
    plan has a `refusal`. Unlike `make_plans`, this leaves out the skills that it needs.
    """
    one = await make_plans(
        [target],
        harnesses=harness or (),
        skills=skill or (),
        scope=scope,
        replace=replace,
        dependencies=False,
        scout=scout,
    )
    return one.plans[0]


async def make_plans(
    targets: Iterable[Target],
    *,
    harnesses: Iterable[str] = (),
    skills: Iterable[str] = (),
    all_skills: bool = False,
    scope: Scope | None = None,
    replace: bool = False,
    shelf: bool = False,
    write: bool = False,
    dependencies: bool = True,
    scout: Scout | None = None,
    progress: Progress = lambda doing: None,
) -> PlanSet:
    """Make a plan, as `make_plan` does, for each target, skill and harness.

    `shelf` puts skills on the shelf, and `write` puts MCP servers in the harness's file.
    `dependencies` adds the skills that these need, from the same source and pin.
    """
    if scope not in (None, *SCOPES):
        raise UsageError(f"unknown scope {scope!r}; choose from {', '.join(SCOPES)}")
    if shelf and scope == "project":
        raise UsageError("the shelf is the user's; leave out --scope project")
    on_edit = OnEdit.REPLACE if replace else OnEdit.REFUSE
    async with open_planner(scout, progress) as planner:
        names = dict.fromkeys(map(planner.scout.runtime.harness, strings(harnesses) or [None]))
        options = [PlanOptions(name, scope, on_edit, write) for name in names]
        if shelf:
            options = [options[0]._replace(scope="user")]
        bundles, planned = [], []
        for target in [targets] if isinstance(targets, str | os.PathLike) else targets:
            candidate = await resolve_for_install(target, planner.settings)
            bundles.append(await planner.fetch(candidate, options[0].harness))
        for bundle, wanted in zip(
            bundles, _skills_by_bundle(strings(skills), bundles), strict=True
        ):
            for folder in bundle.choose(wanted, all_skills):
                pairs = zip(await planner.plan(bundle, folder, options), options, strict=True)
                planned += [PlannedSkill(plan, bundle, each) for plan, each in pairs]
        plans = [each.plan for each in planned]
        if dependencies:
            plans = await with_dependencies(planner, planned)
        plans = await run_blocking(warn_of_missing, planner, plans)
    return PlanSet(plans=_one_per_destination(map(_to_shelf, plans) if shelf else plans))


def _skills_by_bundle(names: Sequence[str], bundles: Sequence[Bundle]) -> Sequence[Sequence[str]]:
    """Return, for each target, the requested skill names that the target holds."""
    if len(bundles) == 1:
        return [names]
    shares = [[name for name in names if bundle.folders_named(name)] for bundle in bundles]
    if unknown := [name for name in names if not any(name in share for share in shares)]:
        raise UsageError(f"no target holds a skill named {listed(unknown)}")
    return shares


def _to_shelf(plan: Plan) -> Plan:
    if not plan.payload or plan.kind != Kind.SKILL:
        return with_refusal(plan, "only a skill can go on the shelf")
    target, settings = plan.payload.target, plan.payload.settings
    if target.path.parent != target.directory:
        return plan  # The skill is on the shelf already.
    if os.path.lexists(target.path):
        way_out = f"`capscout shelve {plan.name}` moves it"
        return with_refusal(plan, f"it is already at {target.path}; {way_out}")
    folder = Shelved(folder=free_folder(plan.name, settings)).place(settings)
    return evolve(plan, destination=folder, payload=evolve(plan.payload, to_shelf=True))


def _one_per_destination(plans: Iterable[Plan]) -> tuple[Plan, ...]:
    """Merge the plans of harnesses that share a folder, and refuse two sources for one path."""
    first_at: dict[tuple[str, str], Plan] = {}
    kept = []
    for plan in plans:
        first = plan
        if plan.destination:
            first = first_at.setdefault((resolve_parents(plan.destination), plan.name), plan)
        if first is plan:
            kept.append(plan)
        elif first.files != plan.files:
            clash = f"another {plan.name}, from {first.source}, goes to the same place"
            kept.append(with_refusal(plan, clash))
    return tuple(kept)

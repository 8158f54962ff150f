"""The commands that change what is installed: install, update, outdated, restore and remove."""

import shlex
from collections.abc import Awaitable, Callable, Sequence
from functools import wraps
from typing import Any, TypeVar

import click

from capscout.cli import approval, options
from capscout.cli.output import is_interactive, print_command, print_json, print_line, progress, say
from capscout.cli.plan_text import print_plans, print_updates
from capscout.cli.shelf import warn_unless_offered
from capscout.core.values.jsonable import to_jsonable
from capscout.core.values.text import listed
from capscout.harnesses import Scope
from capscout.install import Plan, PlanSet, make_plans, make_restore_plan, make_update_plan
from capscout.install.errors import SeveralSkills
from capscout.install.remove import remove
from capscout.install.update import outdated
from capscout.settings import Settings

T = TypeVar("T")


def _plan_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of every command that makes a plan, and pass the command its settings."""

    @options.scope_option
    @click.option("--replace", is_flag=True, help="Also overwrite files that you edited or wrote.")
    @options.policy_option
    @options.accepted_option
    @approval.approve_option
    @options.json_option
    @options.offline_option
    @wraps(command)
    def run(policies: tuple[str, ...], accepted: str | None, offline: bool, **others: Any) -> None:
        settings = options.load_settings(offline=offline, policies=policies, accepted=accepted)
        command(settings, **others)

    return run


def _with_progress(settings: Settings, make: Callable[..., Awaitable[T]], **arguments: Any) -> T:
    with progress() as show:
        return options.with_scout(settings, lambda s: make(scout=s, progress=show, **arguments))


@click.command("install")
@click.argument("targets", metavar="TARGET...", nargs=-1, required=True)
@click.option(
    "--harness", "harnesses", multiple=True, metavar="NAME", help="Install for this coding agent."
)
@click.option("--skill", "skills", multiple=True, metavar="NAME", help="Install this skill.")
@click.option("--all", "all_skills", is_flag=True, help="Install every skill in each TARGET.")
@click.option("--shelf", is_flag=True, help="Keep skills searchable, but not loaded.")
@click.option("--write", is_flag=True, help="Write an MCP server into the harness's config.")
@click.option(
    "--dependencies/--no-dependencies", default=True, help="Also install required skills."
)
@_plan_options
def install_command(settings: Settings, approve: str | None, as_json: bool, **wanted: Any) -> None:
    """Show an install plan, and apply it once approved.

    A TARGET is anything that `inspect` takes, or an id or a name from the catalogue. For an MCP
    server or a plugin, it prints the coding agent's install command. Without a terminal, or with
    --json, it changes nothing and exits 1 unless --approve gives the plan's digest. The digest
    identifies the files, not who agreed. --harness and --skill can be repeated.
    """
    counts = [len(wanted[key]) for key in ("targets", "harnesses", "skills")]
    is_single = max(counts) == 1 and not wanted["all_skills"]

    def make() -> Plan | PlanSet:
        whole = _with_progress(settings, make_plans, **wanted)
        return whole.plans[0] if is_single and len(whole.plans) == 1 else whole

    plan = None
    while plan is None:
        try:
            plan = make()
        except SeveralSkills as several:
            skills = wanted["skills"]
            has_chosen = (skills and len(wanted["targets"]) == 1) or several.skills.keys() & skills
            if as_json or has_chosen or not is_interactive():
                raise
            wanted["skills"] += _choose(several)
    if not as_json:
        plans = [plan] if isinstance(plan, Plan) else plan.plans
        print_plans(plans)
        _print_how_to_leave_out(plans, wanted)
    approval.carry_out(plan, approve, as_json, plan_again=make)
    if wanted["shelf"]:
        warn_unless_offered(settings)


def _choose(several: SeveralSkills) -> tuple[str, ...]:
    """Ask which of a source's skills to install, and return their folders."""
    print_line(f"{several.source} holds:", bold=True)
    choices: dict[str, str] = {}
    for number, (folder, name) in enumerate(several.skills.items(), 1):
        print_line(f"{number}. {name} ({folder})", indent=2)
        choices |= {str(number): folder, name.lower(): folder}

    def parse(answer: str) -> tuple[str, ...]:
        words = answer.replace(",", " ").lower().split()
        if words == ["all"]:
            return tuple(several.skills)
        if not words or set(words) - choices.keys():
            raise click.BadParameter("give numbers or names from the list, or all")
        return tuple(choices[word] for word in words)

    return tuple(click.prompt("Which? (numbers, names or all)", value_proc=parse))


def _print_how_to_leave_out(plans: Sequence[Plan], wanted: dict[str, Any]) -> None:
    refused = {(plan.source, plan.folder) for plan in plans if plan.refusal}
    rest = [plan for plan in plans if (plan.source, plan.folder) not in refused]
    if refused and rest:
        words = [plan.source for plan in rest]
        words += [f"--skill={plan.folder}" for plan in rest if plan.folder]
        words += [f"--harness={plan.harness}" for plan in rest if plan.harness]
        words += [f"--{name}" for name in ("shelf", "write", "replace") if wanted[name]]
        if not wanted["dependencies"] or any(plan.refusal and plan.needed_by for plan in plans):
            words.append("--no-dependencies")
        if wanted["scope"]:
            words.append(f"--scope={wanted['scope']}")
        command = shlex.join(["capscout", "install", *dict.fromkeys(words)])
        print_command("to leave out what is refused: ", command, bold=True)
        print_line()
    if any(plan.needed_by for plan in plans):
        print_line("--no-dependencies leaves out the skills that are only needed.", dim=True)


@click.command("update")
@click.argument("names", metavar="[NAME...]", nargs=-1)
@_plan_options
def update_command(settings: Settings, approve: str | None, as_json: bool, **wanted: Any) -> None:
    """Update what is installed, after one approval.

    With no NAME, it updates all that capscout installed. Your edits are kept. Name a skill of
    `npx skills` or `gh skill` to take it over.
    """
    plan = _with_progress(settings, make_update_plan, **wanted)
    for error in plan.errors:
        say(f"capscout: not checked: {error}")
    if not as_json:
        print_updates(plan.updates, with_commands=False)
        for each in plan.plans:
            if each.kept:
                print_line(f"Your edits stay in {each.destination}: {listed(each.kept, 8)}")
            for warning in each.warnings:
                print_line(f"{each.name}: {warning}")
        if not (plan.updates or plan.errors):
            print_line("Everything is up to date.")
    approval.carry_out(plan, approve, as_json)
    if plan.errors or any(update.refusal for update in plan.updates):
        raise SystemExit(1)


@click.command("outdated")
@options.scope_option
@options.json_option
@options.offline_option
def outdated_command(scope: Scope | None, as_json: bool, offline: bool) -> None:
    """Show newer versions, with their diffs and findings."""
    found = _with_progress(options.load_settings(offline=offline), outdated, scope=scope)
    if as_json:
        print_json({"version": 1, "updates": to_jsonable(found.updates), "errors": found.errors})
    elif found.updates:
        print_updates(found.updates, with_commands=True)
        print_line("`capscout update` plans all of those that capscout installed.", dim=True)
    elif not found.errors:
        print_line("Nothing that a lock file lists has a newer version.")
    for error in found.errors:
        say(f"capscout: not checked: {error}")
    if found.errors:
        raise SystemExit(1)


@click.command("restore")
@_plan_options
def restore_command(
    settings: Settings, scope: Scope | None, replace: bool, approve: str | None, as_json: bool
) -> None:
    """Install what the lock file lists, byte for byte."""
    plan = _with_progress(settings, make_restore_plan, scope=scope or "project", replace=replace)
    for error in plan.errors:
        say(f"capscout: cannot be restored: {error}")
    if not as_json:
        print_plans(plan.plans)
        if plan.present:
            print_line(f"Already as approved: {listed(dict.fromkeys(plan.present), 12)}")
    approval.carry_out(plan, approve, as_json)
    if plan.errors:
        raise SystemExit(1)


@click.command("remove")
@click.argument("name")
@click.option("--harness", metavar="NAME", help="Remove only this coding agent's copy.")
@options.scope_option
@options.json_option
def remove_command(name: str, harness: str | None, scope: Scope | None, as_json: bool) -> None:
    """Remove the files that capscout installed for NAME.

    Files that you have edited or added since are kept.
    """
    removals = remove(name, options.load_settings(), harness=harness, scope=scope)
    if needed_by := sorted({skill for each in removals for skill in each.needed_by}):
        say(f"warning: {removals[0].name} is still needed by {listed(needed_by, 12)}")
    if as_json:
        print_json({**to_jsonable(removals[0]), "copies": to_jsonable(removals[1:])})
        return
    for each in removals:
        print_line(f"Removed {listed(each.removed, 4) or 'nothing'} at {each.destination}")
        if each.kept:
            print_line(f"Kept, because you wrote or edited them: {listed(each.kept, 12)}")

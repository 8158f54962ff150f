"""The commands that change what is installed: install, update, outdated, restore and remove."""

import shlex
from functools import partial
from typing import Any

import click

from capscout.cli import approval, options
from capscout.cli.output import is_interactive, print_command, print_json, print_line, progress, say
from capscout.cli.plan_text import print_plans, print_updates
from capscout.cli.shelf import warn_unless_offered
from capscout.core.values.jsonable import to_jsonable
from capscout.core.values.text import listed
from capscout.harnesses import Scope
from capscout.install import Plan, PlanSet, make_plans, make_restore_plan, make_update_plan
from capscout.install.extracting import SeveralSkills
from capscout.install.removing import remove
from capscout.install.updating import outdated


@click.command("install")
@click.argument("targets", metavar="TARGET...", nargs=-1, required=True)
@click.option("--harness", "harnesses", multiple=True, metavar="NAME", help="For whom. Repeatable.")
@options.scope_option
@click.option(
    "--skill", "skills", multiple=True, metavar="NAME", help="One of several. Repeatable."
)
@click.option("--all", "all_skills", is_flag=True, help="Every skill in each TARGET.")
@click.option("--shelf", is_flag=True, help="Onto the shelf, where it costs no context.")
@click.option("--write", is_flag=True, help="Put an MCP server in the harness's file, and lock it.")
@click.option(
    "--dependencies/--no-dependencies", default=True, help="Also the skills that these need."
)
@approval.replace_option
@options.policy_option
@options.accepted_option
@approval.approve_option
@options.json_option
@options.offline_option
def install_command(
    targets: tuple[str, ...],
    harnesses: tuple[str, ...],
    scope: Scope | None,
    skills: tuple[str, ...],
    policies: tuple[str, ...],
    accepted: str | None,
    approve: str | None,
    as_json: bool,
    offline: bool,
    **switches: Any,
) -> None:
    """Show one plan, and install all of it once a person approves.

    A TARGET is what `inspect` takes, or an id or a name from the catalogue. For an MCP
    server or a plugin it prints the harness's own command. Without a terminal, or with --json, it
    changes nothing and exits 1 unless --approve gives the plan's digest. The digest proves the
    bytes, not who agreed.
    """
    settings = options.load_settings(offline=offline, policies=policies, accepted=accepted)
    is_single = not switches["all_skills"] and max(map(len, (targets, harnesses, skills))) == 1

    def planned() -> Plan | PlanSet:
        with progress() as doing:
            make = partial(make_plans, targets, harnesses=harnesses, skills=skills, scope=scope)
            whole = options.with_scout(
                settings, lambda scout: make(scout=scout, progress=doing, **switches)
            )
        return whole.plans[0] if is_single and len(whole.plans) == 1 else whole

    while True:
        try:
            plan = planned()
            break
        except SeveralSkills as several:
            if (
                as_json
                or not is_interactive()
                or (skills and len(targets) == 1)
                or {*skills} & {*several.skills}
            ):
                raise
            skills += _choose(several)
    if not as_json:
        print_plans([plan] if isinstance(plan, Plan) else plan.plans)
        if isinstance(plan, PlanSet):
            _say_how_to_leave_out(plan, switches, scope)
            if any(each.needed_by for each in plan.plans):
                print_line(
                    "--no-dependencies leaves out the skills that are only needed.", dim=True
                )
    approval.carry_out(plan, approve, as_json, plan_again=planned)
    if switches["shelf"]:
        warn_unless_offered(settings)


def _choose(several: SeveralSkills) -> tuple[str, ...]:
    folders = list(several.skills)
    print_line(f"{several.source} holds:", bold=True)
    for number, folder in enumerate(folders, 1):
        print_line(f"{number}. {several.skills[folder]} ({folder})", indent=2)

    def chosen(answer: str) -> tuple[str, ...]:
        words = answer.replace(",", " ").lower().split()
        by_word = {str(number): folder for number, folder in enumerate(folders, 1)}
        by_word |= {name.lower(): folder for folder, name in several.skills.items()}
        if words != ["all"] and not (words and by_word.keys() >= set(words)):
            raise click.BadParameter("give numbers or names from the list, or all")
        return tuple(folders if words == ["all"] else map(by_word.__getitem__, words))

    picked: tuple[str, ...] = click.prompt("Which? (numbers, names or all)", value_proc=chosen)
    return picked


def _say_how_to_leave_out(whole: PlanSet, switches: dict[str, bool], scope: Scope | None) -> None:
    parts = [(plan.source, plan.to_dict()["folder"] or "", plan) for plan in whole.plans]
    refused = {(source, folder) for source, folder, plan in parts if plan.refusal}
    rest = [part for part in parts if part[:2] not in refused]
    is_needed = any(plan.refusal and plan.needed_by for plan in whole.plans)
    if refused and rest:
        words = [source for source, _, _ in rest]
        words += [f"--skill={folder}" for _, folder, _ in rest if folder]
        words += [f"--harness={plan.harness}" for *_, plan in rest if plan.harness]
        words += [f"--{name}" for name in ("shelf", "write", "replace") if switches[name]]
        words += ["--no-dependencies"] if is_needed or not switches["dependencies"] else []
        words += [f"--scope={scope}"] if scope else []
        command = shlex.join(["capscout", "install", *dict.fromkeys(words)])
        print_command("to leave out what is refused: ", command, bold=True)
        print_line()


@click.command("update")
@click.argument("names", metavar="[NAME...]", nargs=-1)
@options.scope_option
@click.option("--replace", is_flag=True, help="Plan to overwrite edited files too.")
@options.policy_option
@options.accepted_option
@approval.approve_option
@options.json_option
@options.offline_option
def update_command(
    names: tuple[str, ...],
    scope: Scope | None,
    replace: bool,
    policies: tuple[str, ...],
    accepted: str | None,
    approve: str | None,
    as_json: bool,
    offline: bool,
) -> None:
    """Update all that capscout installed, or each NAME, after one approval.

    Your edits are kept. Name a skill of `npx skills` or `gh skill` to take it over.
    """
    settings = options.load_settings(offline=offline, policies=policies, accepted=accepted)
    with progress() as doing:
        plan = options.with_scout(
            settings,
            lambda scout: make_update_plan(
                names, scope=scope, replace=replace, scout=scout, progress=doing
            ),
        )
    for error in plan.errors:
        say(f"capscout: not checked: {error}")
    if not as_json:
        print_updates(plan.updates, with_commands=False)
        for each in (each for each in plan.plans if each.kept):
            print_line(f"Your edits stay in {each.destination}: {listed(each.kept, 8)}")
        for each in plan.plans:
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
    """Show newer versions of what is installed, with their diffs and new findings."""
    settings = options.load_settings(offline=offline)
    with progress() as doing:
        found = options.with_scout(settings, lambda scout: outdated(scout, scope, doing))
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
@options.scope_option
@options.policy_option
@options.accepted_option
@approval.replace_option
@approval.approve_option
@options.json_option
@options.offline_option
def restore_command(
    scope: Scope | None,
    policies: tuple[str, ...],
    accepted: str | None,
    replace: bool,
    approve: str | None,
    as_json: bool,
    offline: bool,
) -> None:
    """Rebuild what the project's lock file lists, byte for byte, after one approval."""
    with progress() as doing:
        plan = options.with_scout(
            options.load_settings(offline=offline, policies=policies, accepted=accepted),
            lambda scout: make_restore_plan(
                scope=scope or "project", replace=replace, scout=scout, progress=doing
            ),
        )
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
@click.option("--harness", metavar="NAME", help="Only what was installed for this harness.")
@options.scope_option
@options.json_option
def remove_command(name: str, harness: str | None, scope: Scope | None, as_json: bool) -> None:
    """Remove the files that capscout wrote for NAME. Files edited or added since are kept."""
    removals = remove(name, options.load_settings(), harness=harness, scope=scope)
    if needed_by := sorted({skill for each in removals for skill in each.needed_by}):
        say(f"warning: {removals[0].name} is still needed by {listed(needed_by, 12)}")
    if as_json:
        print_json({**to_jsonable(removals[0]), "copies": to_jsonable(removals[1:])})
        return
    for each in removals:
        print_line(f"Removed {listed(each.removed, 4) or 'nothing'} at {each.destination}")
        if each.kept:
            print_line(
                f"Kept, since capscout did not write them as they are: {listed(each.kept, 12)}"
            )

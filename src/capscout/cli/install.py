"""`capscout install`."""

import shlex
from functools import partial
from typing import Any

import click

from capscout.cli import approval, options
from capscout.cli.output import is_interactive, print_command, print_line, progress
from capscout.cli.plan_text import print_plans
from capscout.cli.shelve import warn_unless_offered
from capscout.harnesses import Scope
from capscout.install import Plan, PlanSet, make_plans
from capscout.install.extracting import SeveralSkills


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
def command(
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

"""`capscout update`."""

import click

from capscout.cli import approval, options
from capscout.cli.output import print_line, progress, say
from capscout.cli.plan_text import print_updates
from capscout.core.values.text import listed
from capscout.harnesses import Scope
from capscout.install import make_update_plan


@click.command("update")
@click.argument("names", metavar="[NAME...]", nargs=-1)
@options.scope_option
@click.option("--replace", is_flag=True, help="Plan to overwrite edited files too.")
@options.policy_option
@options.accepted_option
@approval.approve_option
@options.json_option
@options.offline_option
def command(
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

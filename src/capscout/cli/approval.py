"""Asks a person to approve a plan, and applies exactly that plan."""

from collections.abc import Callable

import click

from capscout.cli.output import is_interactive, print_json, print_line, say
from capscout.install import InstallError, Plan, PlanSet, RestorePlan, apply_plan
from capscout.install.plan import DIGEST_PROVES
from capscout.scout.inspect import LIMITATIONS

AnyPlan = Plan | PlanSet | RestorePlan

approve_option = click.option(
    "--approve", metavar="DIGEST", help="Carry out the plan with this digest, and no other."
)


def carry_out(
    plan: AnyPlan,
    approve: str | None,
    as_json: bool,
    plan_again: Callable[[], AnyPlan] | None = None,
) -> None:
    """Apply the plan once it is approved, or raise InstallError. JSON is printed either way.

    `plan_again` detects a change in the source while the person was deciding.
    """
    written, plans = None, [plan] if isinstance(plan, Plan) else plan.plans
    refused, writes = [each for each in plans if each.refusal], any(each.files for each in plans)
    if plans and not as_json:
        print_line(LIMITATIONS[0], dim=True)
        if writes and not refused:
            print_line(f"digest: {plan.digest}")
            print_line(DIGEST_PROVES, dim=True)
    try:
        if refused:
            rest = "; nothing else was either" if plans[1:] else ""
            raise InstallError(f"{refused[0].name} was not installed: {refused[0].refusal}{rest}")
        if approve is None and writes:
            approve = ask(plan.digest, as_json)
            plan = plan_again() if plan_again else plan
        written = apply_plan(plan, approved=plan.digest if approve is None else approve)
    finally:
        if as_json:
            print_json({**plan.to_dict(), "installed": bool(written)})
    if not as_json and written:
        what = written[0] if len(written) == 1 else f"all {len(written)}"
        print_line(f"Installed {what}", bold=True, fg="green")


def ask(digest: str, as_json: bool, *, undone: str = "installed") -> str:
    """Ask at the terminal and return the digest. With no terminal, say how to approve it."""
    if as_json or not is_interactive():
        raise InstallError(
            f"nothing was {undone}: a person must approve the plan. Once one has, run this again"
            f" with --approve {digest}"
        )
    if not click.confirm("Carry out this plan?", default=False):
        say(f"Nothing was {undone}.")
        raise SystemExit(1)
    return digest

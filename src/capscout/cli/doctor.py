"""`capscout doctor`."""

from collections import Counter

import click

from capscout.agent.doctor import Check, examine
from capscout.cli import options
from capscout.cli.output import print_command, print_json, print_line
from capscout.core.values.jsonable import to_jsonable
from capscout.scout.one_off import run_sync

_MOST_ALIKE = 3


@click.command("doctor")
@click.option("--harness", metavar="NAME", help="Only this one.")
@click.option(
    "--context",
    type=click.IntRange(1),
    metavar="TOKENS",
    help="The model's context, if not the usual one.",
)
@options.json_option
def command(harness: str | None, context: int | None, as_json: bool) -> None:
    """Check each harness: capscout's wiring, what its skills cost, and what does not load.

    It starts capscout's own hook and server, as your settings have them, and nothing else.
    """
    found = run_sync(examine(options.load_settings(harness=harness, offline=True), context))
    if as_json:
        return print_json({"version": 1, "checks": to_jsonable(found)})
    if not any(found.values()):
        print_line("No harness was found here; name one with --harness.")
    shown: set[Check] = set()  # harnesses that read the same folders have the same doubles
    for title, checks in found.items():
        new = [
            each
            for each in checks
            if each not in shown or each.topic in ("hook", "server", "setup")
        ]
        shown.update(new)
        if new:
            print_line(title, bold=True)
            _print(new)
    return None


def _print(checks: list[Check]) -> None:
    counts, mends = Counter[str](), set[str]()
    for check in checks:
        counts[check.topic] += 1
        if counts[check.topic] <= _MOST_ALIKE:
            mark, colour = ("ok", "green") if check.ok else ("!!", "yellow")
            print_line(f"{mark} {check.topic}: {check.says}", indent=2, fg=colour)
            if check.mend and check.mend not in mends:
                mends.add(check.mend)
                print_command("   mend: ", check.mend)
    if more := [f"{n - _MOST_ALIKE} {topic}" for topic, n in counts.items() if n > _MOST_ALIKE]:
        print_line(f"--json has more: {', '.join(more)}", indent=2, dim=True)

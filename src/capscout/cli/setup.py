"""The `setup` command, which adds capscout's hook, MCP server and skills to a harness."""

import json
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import Any

import click
import tomlkit

from capscout.agent.setup.addition import ASKING, HOOK, SERVER, SHELF, Addition, Step
from capscout.agent.setup.additions import SKILLS, additions, manual_steps, server_steps
from capscout.agent.setup.applying import apply_settings, plan_settings
from capscout.agent.setup.skills import install_command, installed_skills, plan_skills
from capscout.cli import approval, options
from capscout.cli.output import print_line, say
from capscout.core.errors import UsageError
from capscout.core.values.text import counted
from capscout.harnesses import Harness, harness_named
from capscout.harnesses.shelved import read_in_place, read_shelf
from capscout.install import InstallError
from capscout.install.lock import settled
from capscout.settings import Settings

_SKILLS = "The skills"


@click.command("setup")
@click.argument("harness")
@click.option("--apply", is_flag=True, help="Show the change to your settings, ask, and make it.")
@click.option("--undo", is_flag=True, help="Take out what --apply put in.")
@approval.approve_option
def setup_command(harness: str, apply: bool, undo: bool, approve: str | None) -> None:
    """Wire the hook, the MCP server and the skills into HARNESS.

    Without --apply it only shows how.
    """
    named, settings = harness_named(harness), options.load_settings(offline=True)
    if apply or undo:
        return _change(named, settings, undo, approve)
    if approve:
        raise UsageError("--approve goes with --apply or --undo")
    wanted = [each for each in additions(named, settings) if each.part != SERVER]
    steps = [*server_steps(named), *_merges(wanted, "Merge this into"), _skills(named)]
    _print(dict.fromkeys([*steps, *manual_steps(named, settings)]))
    print_line("A plan's digest proves which bytes get installed, not who agreed to them.")
    print_line("The rule above is what makes the agent ask. It matches the command's usual")
    print_line("spelling, so it stops a hasty agent and not a hostile one.")
    return print_line(
        f"`capscout setup {named.name} --apply` makes these changes for you.", bold=True
    )


def _change(harness: Harness, settings: Settings, undo: bool, approve: str | None) -> None:
    settled(settings)
    shown = plan_settings(harness, settings, undo=undo)
    gone = list(installed_skills(harness, settings)) if undo else []
    plans = [] if undo else options.with_scout(settings, partial(plan_skills, harness, settings))
    skills = [plan for plan in plans if plan.changes and not plan.refusal]
    refusals = [plan.refusal for plan in plans if plan.refusal]
    for remark in (*shown.left, *refusals):
        say(f"left alone: {remark}")
    if refusals:
        say(f"To overwrite them: {install_command(harness)} --replace")
    if shown.edits or skills or gone:
        steps = [*_merges(shown.removed, "Take this out of"), *_merges(shown.added, "Add this to")]
        steps += [Step(_SKILLS, f"Install {plan.destination}") for plan in skills]
        _print([*steps, *(Step(_SKILLS, f"Remove {place}") for place in gone)])
        digest = shown.digest(skills, gone)
        if approve is None:
            approve = approval.ask(digest, False, undone="changed")
        if approve.strip() != digest:
            raise InstallError("the approved digest is not this change's, so nothing was changed")
        apply_settings(harness, settings, shown, skills, gone, undo=undo)
        _print_success(harness, settings, undo)
    else:
        print_line("Nothing to change.")
    if undo and (shelved := len(read_shelf(settings)) + len(read_in_place(settings))):
        print_line(f"Still shelved, with no hook in {harness.title}: {counted(shelved, 'skill')}.")
        print_line("`capscout unshelve --all` puts them back.", bold=True)


def _print_success(harness: Harness, settings: Settings, undo: bool) -> None:
    checking = f"Restart {harness.title}; `capscout doctor` checks it, and --undo takes it out."
    print_line("Undone." if undo else f"Done. {checking}", bold=True, fg="green")
    if not undo:
        _print(list(manual_steps(harness, settings)))


def _print(steps: Collection[Step]) -> None:
    present = {step.part for step in steps}
    parts = [part for part in (SERVER, HOOK, _SKILLS, ASKING, SHELF) if part in present]
    for number, part in enumerate(parts, 1):
        needs = ", which needs capscout's mcp extra" if part == SERVER else ""
        print_line(f"{number}. {part}{needs}", bold=True)
        for _, instruction, text in (step for step in steps if step.part == part):
            print_line(instruction)
            click.echo(f"\n{text.strip()}\n\n" if text else "", nl=False)
        click.echo("" if text else "\n", nl=False)


def _merges(changes: Iterable[Addition], verb: str) -> Iterator[Step]:
    """Yield one block of settings for each part and file."""
    blocks: dict[tuple[str, str], Any] = {}
    for each in changes:
        table = blocks.setdefault((each.part, each.file), {} if each.keys else each.value)
        for key in each.keys[:-1]:
            table = table.setdefault(key, {})
        if each.is_item:
            table.setdefault(each.keys[-1], []).append(each.value)
        elif each.keys:
            table[each.keys[-1]] = each.value
    for (part, file), block in blocks.items():
        written = tomlkit.dumps if file.endswith(".toml") else partial(json.dumps, indent=2)
        yield Step(part, f"{verb} {file}:", block if isinstance(block, str) else written(block))


def _skills(harness: Harness) -> Step:
    if not harness.skills:
        files = "\n".join(f"{folder}/SKILL.md" for folder in SKILLS)
        return Step(_SKILLS, "Give these files to the agent as instructions:", files)
    return Step(_SKILLS, "Run:", install_command(harness))

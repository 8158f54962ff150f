"""Defines the `setup` command, which adds capscout to a harness (a coding agent)."""

import json
import shlex
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import Any

import click
import tomlkit

from capscout.agent.setup.addition import APPROVAL, HOOK, SERVER, SHELF, Addition, Instruction
from capscout.agent.setup.applying import SetupPlan, apply_setup, plan_setup
from capscout.agent.setup.contents import SKILLS, additions, manual_steps, server_instructions
from capscout.cli import approval, options
from capscout.cli.output import print_line, say
from capscout.core.errors import UsageError
from capscout.core.values.text import counted
from capscout.harnesses import Harness, harness_named
from capscout.harnesses.installed.shelf import read_in_place, read_shelf
from capscout.install import InstallError
from capscout.settings import Settings

_SKILLS = "The skills"


@click.command("setup")
@click.argument("harness")
@click.option("--apply", is_flag=True, help="Show the changes, ask, and then make them.")
@click.option("--undo", is_flag=True, help="Remove what --apply added.")
@approval.approve_option
def setup_command(harness: str, apply: bool, undo: bool, approve: str | None) -> None:
    """Add capscout's hook, MCP server and skills to a coding agent.

    HARNESS is the agent's name, such as claude-code, codex, gemini-cli, github-copilot or opencode.
    Without --apply or --undo, this only prints what to add by hand.
    """
    row, settings = harness_named(harness), options.load_settings(offline=True)
    if not (apply or undo):
        if approve:
            raise UsageError("--approve goes with --apply or --undo")
        _print_manual_setup(row, settings)
        return
    plan = options.with_scout(settings, partial(plan_setup, harness=row, undo=undo))
    for remark in (*plan.settings_plan.left, *plan.refusals):
        say(f"left alone: {remark}")
    if plan.refusals:
        say(f"To overwrite them: {_install_command(row)} --replace")
    if plan.settings_plan.edits or plan.installs or plan.removals:
        _approve_and_apply(plan, approve, settings)
    else:
        print_line("Nothing to change.")
    if undo and (shelved := len(read_shelf(settings)) + len(read_in_place(settings))):
        print_line(f"Still shelved, with no hook in {row.title}: {counted(shelved, 'skill')}.")
        print_line("`capscout unshelve --all` puts them back.", bold=True)


def _print_manual_setup(harness: Harness, settings: Settings) -> None:
    skills = Instruction(_SKILLS, "Run:", _install_command(harness))
    if not harness.skills:
        files = "\n".join(f"{folder}/SKILL.md" for folder in SKILLS)
        skills = Instruction(_SKILLS, "Give these files to the agent as instructions:", files)
    wanted = [each for each in additions(harness, settings) if each.part != SERVER]
    steps = [*server_instructions(harness), *_blocks(wanted, "Merge this into"), skills]
    _print(dict.fromkeys([*steps, *manual_steps(harness, settings)]))
    print_line("A plan's digest identifies the files to install, not who agreed to them.")
    print_line("The rule above makes the agent ask you. It matches only the usual spelling of")
    print_line("a command, so it stops a careless agent but not a malicious one.")
    print_line(f"`capscout setup {harness.name} --apply` makes these changes for you.", bold=True)


def _approve_and_apply(plan: SetupPlan, approve: str | None, settings: Settings) -> None:
    _print(
        [
            *_blocks(plan.settings_plan.removed, "Take this out of"),
            *_blocks(plan.settings_plan.added, "Add this to"),
            *(Instruction(_SKILLS, f"Install {each.destination}") for each in plan.installs),
            *(Instruction(_SKILLS, f"Remove {path}") for path in plan.removals),
        ]
    )
    if approve is None:
        approve = approval.ask(plan.digest, False, undone="changed")
    if approve.strip() != plan.digest:
        raise InstallError("the approved digest does not match this change, so nothing was changed")
    apply_setup(plan, settings)
    if plan.undo:
        print_line("Undone.", bold=True, fg="green")
    else:
        advice = "`capscout doctor` checks the setup, and --undo removes it."
        print_line(f"Done. Restart {plan.harness.title}; {advice}", bold=True, fg="green")
        _print(list(manual_steps(plan.harness, settings)))


def _print(instructions: Collection[Instruction]) -> None:
    """Print the instructions under a numbered heading for each part of the setup."""
    present = {each.part for each in instructions}
    parts = [part for part in (SERVER, HOOK, _SKILLS, APPROVAL, SHELF) if part in present]
    for number, part in enumerate(parts, 1):
        needs = ", which needs capscout's mcp extra" if part == SERVER else ""
        print_line(f"{number}. {part}{needs}", bold=True)
        for _, step, block in (each for each in instructions if each.part == part):
            print_line(step)
            if block:
                click.echo(f"\n{block.strip()}\n")
        if not block:
            click.echo()


def _blocks(changes: Iterable[Addition], verb: str) -> Iterator[Instruction]:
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
        dump = tomlkit.dumps if file.endswith(".toml") else partial(json.dumps, indent=2)
        yield Instruction(part, f"{verb} {file}:", block if isinstance(block, str) else dump(block))


def _install_command(harness: Harness) -> str:
    return f"capscout install {shlex.join(map(str, SKILLS))} --harness {harness.name} --scope user"

"""`capscout setup`."""

import json
import shlex
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import click
import tomlkit

from capscout.cli import approval, options
from capscout.cli.output import print_line, say
from capscout.core.errors import UsageError
from capscout.harnesses import Harness, harness_named
from capscout.install import InstallError, Plan, make_plans
from capscout.settings import Settings
from capscout.setup.additions import (
    ASKING,
    HOOK,
    SERVER,
    SHELF,
    SKILLS,
    Addition,
    additions,
    by_hand,
    own_server,
)
from capscout.setup.applying import installed_skills, rewire, rewiring
from capscout.wiring.servers import add_server

_SKILLS = "The skills"
Step = tuple[str, str, str]  # its part, what to do, and a text for that


@click.command("setup")
@click.argument("harness")
@click.option("--apply", is_flag=True, help="Show the change to your settings, ask, and make it.")
@click.option("--undo", is_flag=True, help="Take out what --apply put in.")
@approval.approve_option
def command(harness: str, apply: bool, undo: bool, approve: str | None) -> None:
    """Wire the hook, the MCP server and the skills into HARNESS.

    Without --apply it only shows how.
    """
    named, settings = harness_named(harness), options.load_settings(offline=True)
    if apply or undo:
        return _change(named, settings, undo, approve)
    if approve:
        raise UsageError("--approve goes with --apply or --undo")
    wanted = [each for each in additions(named, settings) if each.part != SERVER]
    _print([*_server(named), *_merges(wanted, "Merge this into"), *_skills(named), *by_hand(named)])
    print_line("A plan's digest proves which bytes get installed, not who agreed to them.")
    print_line("The rule above is what makes the agent ask. It matches the command's usual")
    print_line("spelling, so it stops a hasty agent and not a hostile one.")
    return print_line(
        f"`capscout setup {named.name} --apply` makes these changes for you.", bold=True
    )


def _change(harness: Harness, settings: Settings, undo: bool, approve: str | None) -> None:
    shown = rewiring(harness, settings, undo=undo)
    gone = installed_skills(harness, settings) if undo else []
    plans: tuple[Plan, ...] = ()
    if harness.skill_folder("user", settings) and not undo:
        plans = options.with_scout(
            settings,
            lambda scout: make_plans(SKILLS, harnesses=harness.name, scope="user", scout=scout),
        ).plans
    skills = [plan for plan in plans if plan.changes and not plan.refusal]
    for remark in (*shown.left, *(plan.refusal for plan in plans if plan.refusal)):
        say(f"left alone: {remark}")
    if not (shown.files or skills or gone):
        return print_line("Nothing to change.")
    steps = [*_merges(shown.removed, "Take this out of"), *_merges(shown.added, "Add this to")]
    steps += [(_SKILLS, f"Install {plan.destination}", "") for plan in skills]
    _print([*steps, *((_SKILLS, f"Remove {place}", "") for place in gone)])
    digest = shown.digest(skills, gone)
    if (
        approval.ask(digest, False, undone="changed") if approve is None else approve.strip()
    ) != digest:
        raise InstallError("the approved digest is not this change's, so nothing was changed")
    rewire(harness, settings, shown, skills, gone, undo=undo)
    if undo:
        return print_line("Undone. What is on the shelf stays there.", bold=True, fg="green")
    print_line(
        f"Done. Restart {harness.title}; `capscout doctor` checks it, and --undo takes it out.",
        bold=True,
        fg="green",
    )
    rest = [*([] if harness.mcp_files else _server(harness)), *by_hand(harness)]
    return _print(rest)


def _print(steps: list[Step]) -> None:
    parts = [
        part for part in (SERVER, HOOK, _SKILLS, ASKING, SHELF) if any(s[0] == part for s in steps)
    ]
    for number, part in enumerate(parts, 1):
        print_line(
            f"{number}. {part}" + (", which needs the mcp extra" * (part == SERVER)), bold=True
        )
        for _, title, text in (step for step in steps if step[0] == part):
            print_line(title)
            click.echo(f"\n{text.strip()}\n\n" if text else "", nl=False)
        click.echo("" if text else "\n", nl=False)


def _merges(changes: Iterable[Addition], verb: str) -> Iterator[Step]:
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
        yield part, f"{verb} {file}:", block if isinstance(block, str) else written(block)


def _server(harness: Harness) -> Iterator[Step]:
    command = add_server("capscout", own_server(harness), harness.name, "user").command
    if harness.mcp_files and (not command or harness.name == "github-copilot"):
        file = harness.mcp_files[0]
        config = add_server("capscout", own_server(harness), harness.name, file.scope).config
        yield SERVER, f"Merge this into {file.place}:", config or ""
    if command:
        yield (
            SERVER,
            "For Copilot CLI, run:" if harness.name == "github-copilot" else "Run:",
            command,
        )


def _skills(harness: Harness) -> Iterator[Step]:
    if not harness.skills:
        files = "\n".join(f"{folder}/SKILL.md" for folder in SKILLS)
        yield _SKILLS, "Give these files to the agent as instructions:", files
    else:
        words = [
            "capscout",
            "install",
            *map(str, SKILLS),
            "--harness",
            harness.name,
            "--scope",
            "user",
        ]
        yield _SKILLS, "Run:", shlex.join(words)

"""Writes the permission rules of a setup, in each harness's form.

They make the harness ask before a guarded capscout command, and let the model read the shelf.
No rule that is added here may override one of the user's denials.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import tomlkit

from capscout.agent.approval import guarded_commands
from capscout.agent.setup.addition import ASKING, SHELF, Addition, Instruction
from capscout.harnesses import Harness
from capscout.harnesses.config_files import ConfigFiles, as_items, as_table, as_tables
from capscout.harnesses.paths import scope_of, shelf_folder, user_path
from capscout.settings import Settings

_COMMANDS = guarded_commands()
_GLOBS = [f"{command}*" for command in guarded_commands("*")]
# A rule that matches only a command's start must ask whatever the options are.
_PREFIXES = [command.partition(" --")[0] for command in _COMMANDS]

# In Gemini CLI's user tier, the matching rule with the highest priority decides.
_SHELL_TOOL = "run_shell_command"
_USUAL_PRIORITY = 900
_PRIORITY_OF_EXCLUDED_TOOLS = 400
_DEEPEST_IN_A_SKILL = 4


def permission_additions(harness: Harness, settings: Settings) -> Iterator[Addition]:
    """Yield the rules for a harness whose rules are in a file that setup can write."""
    if not (harness.ask_rules and harness.ask_rules.place):
        return
    configs = ConfigFiles(settings)
    file, shelf = user_path(harness.ask_rules.place, settings), Path(shelf_folder(settings))
    match harness.ask_rules.form:
        case "permission-lists":  # A denial outranks both of these lists.
            for command, glob in zip(_COMMANDS, _GLOBS, strict=True):
                for rule in (glob if "--" in command else f"{command}:*", f"*{glob}"):
                    yield Addition(
                        ASKING, file, ("permissions", "ask"), f"Bash({rule})", is_item=True
                    )
            reading = f"Read(/{shelf.as_posix()}/**)"
            yield Addition(SHELF, file, ("permissions", "allow"), reading, is_item=True)
        case "prefix-rules":  # The strictest rule decides, and the sandbox may read anywhere.
            rule = 'prefix_rule(pattern = {}, decision = "prompt")\n'
            starts: list[list[object]] = [[], [["python", "python3"], "-m"]]
            patterns = ([*start, *prefix.split()] for start in starts for prefix in _PREFIXES)
            text = "".join(rule.format(json.dumps(pattern)) for pattern in patterns)
            yield Addition(ASKING, file, (), text)
        case "policy":
            yield Addition(ASKING, file, (), _gemini_policy(harness, file, shelf, configs))
        case "patterns":
            yield from _opencode_rules(harness, file, shelf, configs)
        case "instructions":
            keys = ("autoRun", "block_instructions")
            for command in _COMMANDS:
                yield Addition(ASKING, file, keys, f"Ask me before `{command}`.", is_item=True)


def permission_instructions(harness: Harness) -> Iterator[Instruction]:
    """Yield what the user must do by hand."""
    match harness.ask_rules and harness.ask_rules.form:
        case "instructions":  # They guide Auto-review, and do not bind it.
            advice = "has no list of commands that always ask: keep these off its allowlist."
            yield Instruction(ASKING, f"{harness.title} {advice}")
        case "auto-approve":
            rules = {"chat.tools.terminal.autoApprove": dict.fromkeys(_PREFIXES, False)}
            advice = "In Copilot CLI, the hook asks you. In VS Code, merge this:"
            yield Instruction(ASKING, advice, json.dumps(rules, indent=2))
        case "deny-list":
            text = json.dumps({"windsurf.cascadeCommandsDenyList": _PREFIXES}, indent=2)
            advice = "Merge this into your settings. If it then does not ask, list `capscout`:"
            yield Instruction(ASKING, advice, text)
        case None:
            advice = "Keep command approval on, and keep these off every list of allowed commands:"
            yield Instruction(ASKING, advice, "\n".join(_PREFIXES))


def shelf_suffix(settings: Settings) -> str:
    """Return the end of the shelf's path, which its usual spellings have in common."""
    return "/" + "/".join(Path(shelf_folder(settings)).parts[-2:])


def _gemini_policy(harness: Harness, file: str, shelf: Path, configs: ConfigFiles) -> str:
    """Return Gemini CLI's policy file. Its expressions are matched against JSON-quoted text."""
    plain = "|".join(guarded_commands(".*"))
    asking = rf""".*(?:{plain}|capscout(?:\\"|') (?:{plain.replace("capscout ", "")}))"""
    folder = re.sub(r"[.*+?^$(){}|\[\]\\]", r"\\\g<0>", shelf.as_posix())
    # No part of the path starts with a dot. Gemini CLI refuses look-aheads and repeated groups.
    part, quote = r"/[\w-][\w.@+-]*", r"""(?:\\"|'|)"""
    reading = f'cat {quote}{folder}{part}{f"(?:{part}|)" * _DEEPEST_IN_A_SKILL}{quote}"'
    below_denials = (denial - 1 for denial in _denial_priorities(harness, file, configs))
    priority = max(0, min([_USUAL_PRIORITY, *below_denials]))
    rules = [
        {"toolName": _SHELL_TOOL, "commandRegex": regex, "decision": decision, "priority": priority}
        for regex, decision in ((asking, "ask_user"), (reading, "allow"))
    ]
    return tomlkit.dumps({"rule": rules})


def _denial_priorities(harness: Harness, own_file: str, configs: ConfigFiles) -> Iterator[int]:
    """Yield the priority of each of the user's denials that could match one of our commands."""
    excluded = configs.values(harness.settings_files, "tools", "exclude")
    if any(re.match(f"{_SHELL_TOOL}|Shell", str(e)) for v, _ in excluded for e in as_items(v)):
        yield _PRIORITY_OF_EXCLUDED_TOOLS
    for path in sorted(Path(own_file).parent.glob("*.toml")):
        for rule in as_tables(configs.read(str(path)).get("rule")):
            prefixes = [str(each) for each in as_items(rule.get("commandPrefix", ""))]
            if (
                rule.get("decision") == "deny"
                and isinstance(rule.get("priority"), int)
                and any(tool in ("*", _SHELL_TOOL) for tool in as_items(rule.get("toolName", "*")))
                and any(re.match(r"$|cat\b|.*capscout", prefix) for prefix in prefixes)
            ):
                yield rule["priority"]


def _opencode_rules(
    harness: Harness, usual: str, shelf: Path, configs: ConfigFiles
) -> Iterator[Addition]:
    """Yield OpenCode's rules, for the file that it loads first, so that they override no other."""
    own = [user_path(p, configs.settings) for p in harness.settings_files if scope_of(p) == "user"]
    file = next(filter(os.path.exists, reversed(own)), usual)
    wanted = _wanted_opencode_rules(shelf, configs.settings)
    # The older `tools` setting denies a tool only while `permission` does not name it.
    off = {
        "edit" if tool in ("write", "patch") else tool
        for path in own
        for tool, is_on in as_table(configs.read(path).get("tools")).items()
        if is_on is False
    }
    users_rules = [
        (key, pattern, action)
        for key, rules in _long_form(configs.read(file).get("permission")).items()
        for pattern, action in _long_form(rules).items()
        if (key, pattern, action) not in (each[1:] for each in wanted)
    ]
    for part, tool, pattern, action in wanted:
        denials = _live_denials(users_rules, tool, pattern)
        is_denied = any(key != tool or fnmatchcase(pattern, rule) for key, rule in denials)
        if not (is_denied or any(fnmatchcase(tool, each) for each in off)):
            before = denials[0][1] if denials else None
            keys = ("permission", tool, pattern)
            yield Addition(part, file, keys, action, before=before, wildcard="*")


def _wanted_opencode_rules(shelf: Path, settings: Settings) -> list[tuple[str, str, str, str]]:
    """Return the part of the setup, the tool, the pattern and the action of each rule."""
    # A file is named relative to the project's root, which may lie beside or above the shelf.
    above = settings.home if shelf.is_relative_to(settings.home) else shelf.anchor
    tail = shelf_suffix(settings)
    roots = dict.fromkeys(shelf.relative_to(root).as_posix() for root in (above, shelf.anchor))
    edits = [f"{folder}/*" for folder in (*roots, f"..{tail}", f"../*{tail}")]
    return [
        *((ASKING, "bash", f"{start}{glob}", "ask") for glob in _GLOBS for start in ("", "*")),
        *((ASKING, "bash", f"*{g.replace(' ', '? ', 1)}", "ask") for g in _GLOBS),  # A quoted path.
        (SHELF, "bash", f"*{tail}*", "ask"),  # The next rule would let the shell delete the shelf.
        (SHELF, "external_directory", f"{shelf.as_posix()}/**", "allow"),
        *((SHELF, "edit", pattern, "deny") for pattern in edits),
    ]


def _live_denials(
    rules: Iterable[tuple[str, str, Any]], tool: str, pattern: str
) -> list[tuple[str, str]]:
    """Return the key and pattern of each of the user's denials that may overlap one of our rules.

    The last matching rule decides, so a rule that covers the whole pattern ends all before it.
    """
    denials: list[tuple[str, str]] = []
    for key, rule, action in rules:
        if fnmatchcase(tool, key):
            denials = [] if fnmatchcase(pattern, rule) else denials
            denials += [(key, rule)] if action == "deny" else []
    return denials


def _long_form(value: object) -> Mapping[str, Any]:
    return {"*": value} if isinstance(value, str) else as_table(value)

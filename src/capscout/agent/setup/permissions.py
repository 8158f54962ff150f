"""Builds the permission rules that `capscout setup` adds, in each coding agent's own format.

The rules make the agent ask before a command such as `capscout install`. They also let the model
read the shelf, the folder of skills that are kept out of its context. No rule added here may
override one of the user's deny rules.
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
from capscout.agent.setup.addition import APPROVAL, SHELF, Addition, Instruction
from capscout.harnesses import Harness
from capscout.harnesses.config_files import ConfigFiles, as_items, as_table, as_tables
from capscout.harnesses.paths import scope_of, shelf_folder, user_path
from capscout.settings import Settings

_COMMANDS = guarded_commands()
_GLOBS = [f"{command}*" for command in guarded_commands("*")]
# Prefix rules cannot match an option, so they cover the whole subcommand.
_PREFIXES = [command.partition(" --")[0] for command in _COMMANDS]

# In Gemini CLI's user tier, the matching rule with the highest priority decides.
_SHELL_TOOL = "run_shell_command"
_DEFAULT_PRIORITY = 900
_PRIORITY_OF_EXCLUDED_TOOLS = 400
_MAX_SKILL_DEPTH = 4


def permission_additions(harness: Harness, settings: Settings) -> Iterator[Addition]:
    """Yield the rules for a harness whose rules are in a file that setup can write."""
    if not (harness.ask_rules and harness.ask_rules.place):
        return
    configs = ConfigFiles(settings)
    file, shelf = user_path(harness.ask_rules.place, settings), Path(shelf_folder(settings))
    match harness.ask_rules.form:
        case "permission-lists":  # The user's deny rules override both of these lists.
            for command, glob in zip(_COMMANDS, _GLOBS, strict=True):
                for rule in (glob if "--" in command else f"{command}:*", f"*{glob}"):
                    yield Addition(
                        APPROVAL, file, ("permissions", "ask"), f"Bash({rule})", is_item=True
                    )
            read_rule = f"Read(/{shelf.as_posix()}/**)"
            yield Addition(SHELF, file, ("permissions", "allow"), read_rule, is_item=True)
        case "prefix-rules":  # The strictest rule decides, and the sandbox may read anywhere.
            rule = 'prefix_rule(pattern = {}, decision = "prompt")\n'
            starts: list[list[object]] = [[], [["python", "python3"], "-m"]]
            patterns = ([*start, *prefix.split()] for start in starts for prefix in _PREFIXES)
            text = "".join(rule.format(json.dumps(pattern)) for pattern in patterns)
            yield Addition(APPROVAL, file, (), text)
        case "policy":
            yield Addition(APPROVAL, file, (), _gemini_policy(harness, file, shelf, configs))
        case "patterns":
            yield from _opencode_rules(harness, file, shelf, configs)
        case "instructions":
            keys = ("autoRun", "block_instructions")
            for command in _COMMANDS:
                yield Addition(APPROVAL, file, keys, f"Ask me before `{command}`.", is_item=True)


def permission_instructions(harness: Harness) -> Iterator[Instruction]:
    """Yield what the user must do by hand."""
    match harness.ask_rules and harness.ask_rules.form:
        case "instructions":  # Cursor's Auto-review treats these as advice and may ignore them.
            advice = "has no list of commands that always ask: keep these off its allowlist."
            yield Instruction(APPROVAL, f"{harness.title} {advice}")
        case "auto-approve":
            rules = {"chat.tools.terminal.autoApprove": dict.fromkeys(_PREFIXES, False)}
            advice = "In Copilot CLI, the hook asks you. In VS Code, merge this:"
            yield Instruction(APPROVAL, advice, json.dumps(rules, indent=2))
        case "deny-list":
            text = json.dumps({"windsurf.cascadeCommandsDenyList": _PREFIXES}, indent=2)
            advice = "Merge this into your settings. If it then does not ask, list `capscout`:"
            yield Instruction(APPROVAL, advice, text)
        case None:
            advice = "Keep command approval on, and keep these off every list of allowed commands:"
            yield Instruction(APPROVAL, advice, "\n".join(_PREFIXES))


def shelf_suffix(settings: Settings) -> str:
    """Return the last two parts of the shelf's path, which its `~` and absolute forms share."""
    return "/" + "/".join(Path(shelf_folder(settings)).parts[-2:])


def _gemini_policy(harness: Harness, file: str, shelf: Path, configs: ConfigFiles) -> str:
    """Return Gemini CLI's policy file. Its expressions are matched against JSON-quoted text."""
    plain = "|".join(guarded_commands(".*"))
    approval_regex = rf""".*(?:{plain}|capscout(?:\\"|') (?:{plain.replace("capscout ", "")}))"""
    folder = re.sub(r"[.*+?^$(){}|\[\]\\]", r"\\\g<0>", shelf.as_posix())
    # No part of the path starts with a dot. Gemini CLI refuses look-aheads and repeated groups.
    part, quote = r"/[\w-][\w.@+-]*", r"""(?:\\"|'|)"""
    read_rule = f'cat {quote}{folder}{part}{f"(?:{part}|)" * _MAX_SKILL_DEPTH}{quote}"'
    below_denials = (denial - 1 for denial in _denial_priorities(harness, file, configs))
    priority = max(0, min([_DEFAULT_PRIORITY, *below_denials]))
    rules = [
        {"toolName": _SHELL_TOOL, "commandRegex": regex, "decision": decision, "priority": priority}
        for regex, decision in ((approval_regex, "ask_user"), (read_rule, "allow"))
    ]
    return tomlkit.dumps({"rule": rules})


def _denial_priorities(harness: Harness, own_file: str, configs: ConfigFiles) -> Iterator[int]:
    """Yield the priority of each of the user's deny rules that could match one of our commands."""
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
    harness: Harness, default_file: str, shelf: Path, configs: ConfigFiles
) -> Iterator[Addition]:
    """Yield OpenCode's rules. They go in the file it loads first, so they override no others."""
    own = [user_path(p, configs.settings) for p in harness.settings_files if scope_of(p) == "user"]
    file = next(filter(os.path.exists, reversed(own)), default_file)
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
        denials = _effective_denials(users_rules, tool, pattern)
        is_denied = any(key != tool or fnmatchcase(pattern, rule) for key, rule in denials)
        if not (is_denied or any(fnmatchcase(tool, each) for each in off)):
            before = denials[0][1] if denials else None
            keys = ("permission", tool, pattern)
            yield Addition(part, file, keys, action, before=before, wildcard="*")


def _wanted_opencode_rules(shelf: Path, settings: Settings) -> list[tuple[str, str, str, str]]:
    """Return each rule as (part of the setup, tool, pattern, action)."""
    # Edit rules match paths relative to the project's root, which may be beside or above the shelf.
    above = settings.home if shelf.is_relative_to(settings.home) else shelf.anchor
    tail = shelf_suffix(settings)
    roots = dict.fromkeys(shelf.relative_to(root).as_posix() for root in (above, shelf.anchor))
    edits = [f"{folder}/*" for folder in (*roots, f"..{tail}", f"../*{tail}")]
    return [
        *((APPROVAL, "bash", f"{start}{glob}", "ask") for glob in _GLOBS for start in ("", "*")),
        # These match capscout's path when it is quoted.
        *((APPROVAL, "bash", f"*{g.replace(' ', '? ', 1)}", "ask") for g in _GLOBS),
        # Otherwise the next rule would let the shell delete it.
        (SHELF, "bash", f"*{tail}*", "ask"),
        (SHELF, "external_directory", f"{shelf.as_posix()}/**", "allow"),
        *((SHELF, "edit", pattern, "deny") for pattern in edits),
    ]


def _effective_denials(
    rules: Iterable[tuple[str, str, Any]], tool: str, pattern: str
) -> list[tuple[str, str]]:
    """Return the key and pattern of each of the user's deny rules that may overlap our rule.

    The last matching rule wins, so a rule that covers all of `pattern` cancels the ones before it.
    """
    denials: list[tuple[str, str]] = []
    for key, rule, action in rules:
        if fnmatchcase(tool, key):
            denials = [] if fnmatchcase(pattern, rule) else denials
            denials += [(key, rule)] if action == "deny" else []
    return denials


def _long_form(value: object) -> Mapping[str, Any]:
    return {"*": value} if isinstance(value, str) else as_table(value)

"""The ask-first rules, and the permission to read the shelf, in each harness's form.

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

from capscout.agent.setup.addition import ASKING, SHELF, Addition, Step, shelf_mark
from capscout.harnesses import Harness
from capscout.harnesses.approval import GUARDED
from capscout.harnesses.config_files import ConfigFiles, as_items, as_table
from capscout.harnesses.harness import scope_of
from capscout.harnesses.places import shelf_folder
from capscout.settings import Settings


def _spelled(words: tuple[str, ...], gap: str) -> str:
    """Spell a guarded command with `gap` for the options that may stand before its own."""
    return "capscout " + " ".join(words).replace(" --", f" {gap}--")


_COMMANDS = [_spelled(words, "") for words in GUARDED]
_GLOBS = [f"{_spelled(words, '*')}*" for words in GUARDED]
# A rule that matches only a command's start must ask whatever the options are.
_PREFIXES = [command.partition(" --")[0] for command in _COMMANDS]

# In Gemini CLI's user tier, the matching rule with the highest priority decides.
_SHELL_TOOL = "run_shell_command"
_USUAL_PRIORITY = 900
_PRIORITY_OF_EXCLUDED_TOOLS = 400
_DEEPEST_IN_A_SKILL = 4


def permission_additions(harness: Harness, settings: Settings) -> Iterator[Addition]:
    if not (harness.ask_rules and harness.ask_rules.place):
        return
    files = ConfigFiles(settings)
    file, shelf = files.path(harness.ask_rules.place), Path(shelf_folder(settings))
    match harness.ask_rules.form:
        case "permission-lists":  # A denial outranks both of these lists.
            for command, glob in zip(_COMMANDS, _GLOBS, strict=True):
                for rule in (glob if "--" in command else f"{command}:*", f"*{glob}"):
                    yield Addition(ASKING, file, ("permissions", "ask"), f"Bash({rule})", True)
            reading = f"Read(/{shelf.as_posix()}/**)"
            yield Addition(SHELF, file, ("permissions", "allow"), reading, True)
        case "prefix-rules":  # The strictest rule decides, and the sandbox may read anywhere.
            rule = 'prefix_rule(pattern = {}, decision = "prompt")\n'
            starts: list[list[object]] = [[], [["python", "python3"], "-m"]]
            patterns = ([*start, *prefix.split()] for start in starts for prefix in _PREFIXES)
            text = "".join(rule.format(json.dumps(pattern)) for pattern in patterns)
            yield Addition(ASKING, file, (), text)
        case "policy":
            yield Addition(ASKING, file, (), _policy(harness, file, shelf, files))
        case "patterns":
            yield from _patterns(harness, file, shelf, files)
        case "instructions":
            keys = ("autoRun", "block_instructions")
            for command in _COMMANDS:
                yield Addition(ASKING, file, keys, f"Ask me before `{command}`.", True)


def permission_steps(harness: Harness) -> Iterator[Step]:
    """Yield what the user must do by hand."""
    match harness.ask_rules and harness.ask_rules.form:
        case "instructions":  # They guide Auto-review, and do not bind it.
            advice = "has no list of commands that always ask: keep these off its allowlist."
            yield Step(ASKING, f"{harness.title} {advice}")
        case "auto-approve":
            rules = {"chat.tools.terminal.autoApprove": dict.fromkeys(_PREFIXES, False)}
            advice = "In Copilot CLI, the hook asks you. In VS Code, merge this:"
            yield Step(ASKING, advice, json.dumps(rules, indent=2))
        case "deny-list":
            text = json.dumps({"windsurf.cascadeCommandsDenyList": _PREFIXES}, indent=2)
            advice = "Merge this into your settings. If it then does not ask, list `capscout`:"
            yield Step(ASKING, advice, text)
        case None:
            advice = "Keep command approval on, and keep these off every list of allowed commands:"
            yield Step(ASKING, advice, "\n".join(_PREFIXES))


def _policy(harness: Harness, file: str, shelf: Path, files: ConfigFiles) -> str:
    """Return Gemini CLI's policy file. Its expressions are matched against JSON-quoted text."""
    plain = "|".join(_spelled(words, ".*") for words in GUARDED)
    asking = rf""".*(?:{plain}|capscout(?:\\"|') (?:{plain.replace("capscout ", "")}))"""
    folder = re.sub(r"[.*+?^$(){}|\[\]\\]", r"\\\g<0>", shelf.as_posix())
    # No part of the path starts with a dot. Gemini CLI refuses look-aheads and repeated groups.
    part, quote = r"/[\w-][\w.@+-]*", r"""(?:\\"|'|)"""
    reading = f'cat {quote}{folder}{part}{f"(?:{part}|)" * _DEEPEST_IN_A_SKILL}{quote}"'
    priority = max(0, min([_USUAL_PRIORITY, *(p - 1 for p in _denials(harness, file, files))]))
    rules = [
        {"toolName": _SHELL_TOOL, "commandRegex": regex, "decision": decision, "priority": priority}
        for regex, decision in ((asking, "ask_user"), (reading, "allow"))
    ]
    return tomlkit.dumps({"rule": rules})


def _denials(harness: Harness, own_file: str, files: ConfigFiles) -> Iterator[int]:
    """Yield the priority of each of the user's denials that could match one of our commands."""
    excluded = files.setting(harness.name, "tools", "exclude")
    if any(re.match(f"{_SHELL_TOOL}|Shell", str(e)) for v, _ in excluded for e in as_items(v)):
        yield _PRIORITY_OF_EXCLUDED_TOOLS
    for path in sorted(Path(own_file).parent.glob("*.toml")):
        for rule in map(as_table, as_items(files.read(str(path)).get("rule"))):
            prefixes = [str(each) for each in as_items(rule.get("commandPrefix", ""))]
            if (
                rule.get("decision") == "deny"
                and isinstance(rule.get("priority"), int)
                and any(tool in ("*", _SHELL_TOOL) for tool in as_items(rule.get("toolName", "*")))
                and any(re.match(r"$|cat\b|.*capscout", prefix) for prefix in prefixes)
            ):
                yield rule["priority"]


def _patterns(harness: Harness, usual: str, shelf: Path, files: ConfigFiles) -> Iterator[Addition]:
    """Yield OpenCode's rules, for the file that it loads first, so that they override no other."""
    own = [files.path(place) for place in harness.settings_files if scope_of(place) == "user"]
    file = next(filter(os.path.exists, reversed(own)), usual)
    # A file is named relative to the project's root, which may lie beside or above the shelf.
    above = files.settings.home if shelf.is_relative_to(files.settings.home) else shelf.anchor
    tail = shelf_mark(shelf)
    roots = dict.fromkeys(shelf.relative_to(root).as_posix() for root in (above, shelf.anchor))
    edits = [f"{folder}/*" for folder in (*roots, f"..{tail}", f"../*{tail}")]
    wanted = [
        *((ASKING, "bash", f"{start}{glob}", "ask") for glob in _GLOBS for start in ("", "*")),
        *((ASKING, "bash", f"*{g.replace(' ', '? ', 1)}", "ask") for g in _GLOBS),  # A quoted path.
        (SHELF, "bash", f"*{tail}*", "ask"),  # The next rule would let the shell delete the shelf.
        (SHELF, "external_directory", f"{shelf.as_posix()}/**", "allow"),
        *((SHELF, "edit", pattern, "deny") for pattern in edits),
    ]
    # The older `tools` setting denies a tool only while `permission` does not name it.
    off = {
        "edit" if tool in ("write", "patch") else tool
        for path in own
        for tool, is_on in as_table(files.read(path).get("tools")).items()
        if is_on is False
    }
    users_rules = [
        (key, pattern, action)
        for key, rules in _long_form(files.read(file).get("permission")).items()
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

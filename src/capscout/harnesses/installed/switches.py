"""Reads whether a coding agent's settings disable or restrict a skill or a subagent."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from capscout.core.candidate import Candidate, Kind
from capscout.harnesses.config_files import ConfigFiles, as_items, as_table
from capscout.harnesses.installed.walk import name_on_disk
from capscout.harnesses.paths import existing_paths, user_path
from capscout.harnesses.table import harness_named


class SwitchState(NamedTuple):
    state: str  # One of off, user-invocable-only, name-only and on.
    file: str  # The settings file that sets the state.


def switch_for(
    harness: str, candidate: Candidate, file: str, plugin: str | None, configs: ConfigFiles
) -> SwitchState | None:
    """Return the state that a harness's settings give a skill or an agent, if they give one."""
    row = harness_named(harness)
    full_name = f"{plugin}:{candidate.name}" if plugin else candidate.name
    for switch in row.skill_switches if candidate.kind is Kind.SKILL else row.agent_switches:
        for value, path in configs.values(row.settings_files, *switch.keys):
            match switch.form:
                case "states":
                    names = () if plugin else typed_names(harness, file, configs)
                    state = next(filter(None, map(as_table(value).get, names)), None)
                case "names":
                    state = "off" if candidate.name in as_items(value) else None
                case "rules":
                    state = _state_by_rules(as_items(value), full_name, file, configs)
                case "permissions":
                    state = _state_by_patterns(value, full_name)
                case "denials":
                    state = _state_by_denials(as_items(value), candidate.kind, full_name)
            if state:
                return SwitchState(str(state), path)
    return None


def typed_names(harness: str, file: str, configs: ConfigFiles) -> list[str]:
    """Return a file's slash-command names, which are the keys in a setting of the "states" form.

    They come from the path in the harness's folder, even if that is a link, and never from the
    front matter. A command in a subfolder is `subfolder:name`.
    """
    return _typed_names_by_file(harness, configs).get(_identity(file)) or [name_on_disk(file)]


@lru_cache(maxsize=4)
def _typed_names_by_file(harness: str, configs: ConfigFiles) -> dict[object, list[str]]:
    row = harness_named(harness)
    names: dict[object, list[str]] = {}
    for template, folder in existing_paths((*row.skills, *row.commands), configs.settings):
        if template in row.commands:
            for path in Path(folder).rglob("*.md"):
                name = ":".join(path.relative_to(folder).with_suffix("").parts)
                names.setdefault(_identity(path), []).append(name)
        elif os.path.isdir(folder) and os.access(folder, os.R_OK):
            for name in os.listdir(folder):
                names.setdefault(_identity(f"{folder}/{name}/SKILL.md"), []).append(name)
    return names


def _identity(file: str | Path) -> object:
    """Return a key that is the same for every path to one file. This is cheaper than `realpath`."""
    try:
        status = os.stat(file)
    except OSError:
        return file
    return status.st_dev, status.st_ino


def _state_by_rules(rules: Sequence[Any], name: str, file: str, configs: ConfigFiles) -> str | None:
    for rule in map(as_table, reversed(rules)):
        path = rule.get("path")
        if isinstance(path, str) and path.isprintable():
            path = os.path.realpath(user_path(path, configs.settings))
        if rule.get("name") == name or path in (file, os.path.dirname(file)):
            return "off" if rule.get("enabled") is False else "on"
    return None


def _state_by_patterns(value: Any, name: str) -> str | None:
    rules = {"*": value} if isinstance(value, str) else as_table(value)
    for pattern, action in reversed(rules.items()):
        if fnmatchcase(name, pattern):
            return "off" if action == "deny" else "on"
    return None


def _state_by_denials(rules: Sequence[Any], kind: Kind, name: str) -> str | None:
    """Return the state under deny rules. A person can still type a denied skill's command."""
    tools = ("Skill",) if kind is Kind.SKILL else ("Agent", "Task")
    subjects = ("", "(*)", f"({name})", f"({name} *)", f"({name}:*)")
    if not any(tool + subject in rules for tool in tools for subject in subjects):
        return None
    return "user-invocable-only" if kind is Kind.SKILL else "off"

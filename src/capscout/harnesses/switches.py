"""The skills and agents that each harness's settings switch off, or keep for a person."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from capscout.core.candidate import Candidate, Kind
from capscout.harnesses.config_files import ConfigFiles, as_items, as_table
from capscout.harnesses.known import harness_named


class SwitchState(NamedTuple):
    state: str  # off, user-invocable-only, name-only or on
    file: str


def switch_for(
    harness: str, thing: Candidate, file: str, plugin: str | None, files: ConfigFiles
) -> SwitchState | None:
    """Return what a harness's settings say of a skill or an agent, if they say anything."""
    row = harness_named(harness)
    called = f"{plugin}:{thing.name}" if plugin else thing.name
    for switch in row.skill_switches if thing.kind is Kind.SKILL else row.agent_switches:
        for value, path in files.setting(harness, *switch.keys):
            match switch.form:
                case "states":
                    names = () if plugin else (thing.name, os.path.basename(os.path.dirname(file)))
                    state = next(filter(None, map(as_table(value).get, names)), None)
                case "names":
                    state = "off" if thing.name in as_items(value) else None
                case "rules":
                    state = _state_by_rules(as_items(value), called, file, files)
                case "permissions":
                    state = _state_by_patterns(value, called)
                case "denials":
                    state = _state_by_denials(as_items(value), thing.kind, called)
            if state:
                return SwitchState(str(state), path)
    return None


def _state_by_rules(rules: Sequence[Any], name: str, file: str, files: ConfigFiles) -> str | None:
    for rule in map(as_table, reversed(rules)):
        path = rule.get("path")
        if isinstance(path, str) and path.isprintable():
            path = os.path.realpath(files.path(path))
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
    """A denied skill is out of the model's reach, but a person can still type its command."""
    if kind is Kind.SKILL:
        denials = (f"Skill({name})", f"Skill({name} *)", f"Skill({name}:*)")
        return "user-invocable-only" if any(each in rules for each in denials) else None
    return "off" if f"Agent({name})" in rules or f"Task({name})" in rules else None

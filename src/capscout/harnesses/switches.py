"""The skills and agents that each harness's settings switch off, or keep for a person."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from capscout.core.candidate import Candidate, Kind
from capscout.harnesses.config_files import ConfigFiles, as_items, as_table
from capscout.harnesses.harness import scope_of
from capscout.harnesses.known import harness_named
from capscout.harnesses.origins import name_on_disk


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
                    names = () if plugin else typed_names(harness, file, files)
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


def typed_names(harness: str, file: str, files: ConfigFiles) -> list[str]:
    """Return the names that a person types after a slash, by which a "states" switch goes.

    They come from the path in the harness's folder, even if that is a link, and never from the
    front matter. A command in a subfolder is `subfolder:name`.
    """
    return _typed_names_by_file(harness, files).get(_identity(file)) or [name_on_disk(file)]


@lru_cache(maxsize=4)
def _typed_names_by_file(harness: str, files: ConfigFiles) -> dict[object, list[str]]:
    row, named = harness_named(harness), []
    for folder in _folders(row.skills, files):
        named += [(name, os.path.join(folder, name, "SKILL.md")) for name in os.listdir(folder)]
    for folder in _folders(row.commands, files):
        for path in Path(folder).rglob("*.md"):
            named.append((":".join(path.relative_to(folder).with_suffix("").parts), str(path)))
    names: dict[object, list[str]] = {}
    for name, file in named:
        names.setdefault(_identity(file), []).append(name)
    return names


def _folders(places: Sequence[str], files: ConfigFiles) -> list[str]:
    paths = [files.path(place) for place in places if scope_of(place) == "user"]
    own = [place for place in places if scope_of(place) == "project"]
    paths += [os.path.join(project, place) for project in files.projects for place in own]
    return [path for path in paths if os.path.isdir(path) and os.access(path, os.R_OK)]


def _identity(file: str) -> object:
    """Return a value that is the same for every path to one file, at the cost of one call."""
    try:
        status = os.stat(file)
    except OSError:
        return file
    return status.st_dev, status.st_ino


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
    tools = ("Skill",) if kind is Kind.SKILL else ("Agent", "Task")
    subjects = ("", "(*)", f"({name})", f"({name} *)", f"({name}:*)")
    if not any(tool + subject in rules for tool in tools for subject in subjects):
        return None
    return "user-invocable-only" if kind is Kind.SKILL else "off"

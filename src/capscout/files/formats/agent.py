"""Parses an agent from a Markdown or TOML definition, an autonoetic manifest or an A2A card."""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import FormatError
from capscout.files.formats.documents import read_json
from capscout.files.formats.front_matter import (
    MarkdownFile,
    items_of,
    normalised_keys,
    read_markdown,
    read_toml_as_markdown,
    text_of,
)
from capscout.files.formats.skill import autonoetic_agent, build_candidate, tool_names

_CARD_KEYS = ("url", "supportedinterfaces", "protocolversion", "capabilities", "defaultinputmodes")
_INSTRUCTIONS = "developer_instructions"  # the key of the body in Codex's TOML files
_NOT_AGENTS = ("readme", "changelog", "contributing", "license", "agents", "claude", "gemini")


def read_agent(data: bytes, *, id: str, file_name: str) -> Candidate:
    """Parse an agent's file. Raises FormatError, and puts lesser problems in `notes`."""
    if file_name.lower().endswith(".json"):
        return read_card(data, id=id)
    is_toml = file_name.endswith(".toml")
    markdown = read_toml_as_markdown(data, _INSTRUCTIONS) if is_toml else read_markdown(data)
    return _agent_of(markdown, id=id, name=_stem(file_name))


def find_agent(data: bytes, *, id: str, path: str, expected: bool) -> Candidate | None:
    """Parse the file if it is an agent, and otherwise return None.

    Outside a folder where agents are `expected`, the content must show that it is one.
    """
    file_name = PurePath(path).name.lower()
    if file_name.endswith(".json"):
        is_likely = expected or (b'"skills"' in data and b'"name"' in data)
        is_card = is_card_name(file_name) or (is_likely and _is_a_card(data))
        return read_card(data, id=id) if is_card else None
    if file_name.endswith(".toml"):
        return read_agent(data, id=id, file_name=file_name)
    if file_name == "skill.md":
        name = PurePath(path).parent.name
        if expected:
            return _agent_of(read_markdown(data), id=id, name=name)
        if b"autonoetic" in data:
            return autonoetic_agent(read_markdown(data), id=id, default_name=name)
        return None
    markdown = read_markdown(data)
    if markdown.fields is None and _stem(file_name) in _NOT_AGENTS:
        return None
    keys = (markdown.fields or {}).keys()
    if expected or ("description" in keys and keys & {"name", "tools", "mode"}):
        return _agent_of(markdown, id=id, name=_stem(PurePath(path).name))
    return None


def is_card_name(file_name: str) -> bool:
    return bool(re.search(r"(?i)(?:^|\.)(?:agent|(?:agent[-_]?)?card)\.json$", file_name))


def _is_a_card(data: bytes) -> bool:
    """Return whether JSON is an A2A card. A package's `skills` are paths, and not objects."""
    card = normalised_keys(read_json(data))
    skills = card.get("skills", [])
    described = isinstance(skills, list) and all(isinstance(skill, dict) for skill in skills)
    return described and "name" in card and not card.keys().isdisjoint(_CARD_KEYS)


def _stem(file_name: str) -> str:
    return (file_name.rpartition(".")[0] or file_name).removesuffix(".agent")


def _agent_of(markdown: MarkdownFile, *, id: str, name: str) -> Candidate:
    return autonoetic_agent(markdown, id=id, default_name=name) or build_candidate(
        markdown,
        id=id,
        kind=Kind.AGENT,
        default_name=name,
        capabilities=_tools(markdown.fields or {}),
    )


def _tools(fields: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the tools that an agent may use, where `*` is all and `!Name` takes one away."""
    tools = fields.get("tools")
    # A rule with brackets forbids some uses of a tool, not the tool.
    rules = items_of(fields.get("disallowedtools"), spaced=True)
    denied = [rule for rule in rules if "(" not in rule]
    if isinstance(tools, dict):  # OpenCode allows every tool that is not set to false.
        denied += [str(name) for name, enabled in tools.items() if enabled is False]
        tools = None
    allowed = ("*",) if tools is None else tool_names(items_of(tools, spaced=True))
    return (*(name for name in allowed if name not in denied), *(f"!{name}" for name in denied))


def read_card(data: bytes, *, id: str) -> Candidate:
    """Parse an A2A card. Its capabilities are its skills' ids and names, and its features."""
    card = normalised_keys(read_json(data))
    name = text_of(card.get("name"))
    if not name:
        raise FormatError("not an agent card: it has no name")
    listed = card.get("skills")
    skills = [normalised_keys(skill) for skill in listed] if isinstance(listed, list) else []
    features = card.get("capabilities")
    switches = features.items() if isinstance(features, dict) else ()
    named = (text_of(skill.get(key)) for skill in skills for key in ("id", "name"))
    return Candidate(
        id=id,
        kind=Kind.AGENT,
        name=name,
        description=text_of(card.get("description")),
        body="\n".join(
            text_of([skill.get(key) for key in ("name", "description", "examples")])
            for skill in skills
        ),
        tags=items_of([[skill.get("name"), skill.get("tags")] for skill in skills]),
        version=text_of(card.get("version")) or None,
        capabilities=dict.fromkeys(
            [*filter(None, named), *(feature for feature, on in switches if on is True)]
        ),
    )

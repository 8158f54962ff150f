"""Parses a SKILL.md or a slash command into a candidate. Agents share most of their fields."""

from collections.abc import Iterable, Mapping
from typing import Any

from attrs import evolve

from capscout.core.candidate import Candidate, Kind, Needs, with_installation
from capscout.core.errors import FormatError
from capscout.core.locations import Installation
from capscout.core.relevance.text.fields import WHEN_TO_USE
from capscout.files.formats.front_matter import (
    MarkdownFile,
    first_paragraph,
    items_of,
    normalised_keys,
    read_markdown,
    read_toml_as_markdown,
    text_of,
)
from capscout.files.formats.provenance import provenance_in

_SYSTEMS = {"darwin": "macos", "mac": "macos", "osx": "macos", "win32": "windows", "win": "windows"}
# Older skills have OpenClaw's metadata under its earlier names.
_OPENCLAW_KEYS = ("openclaw", "clawdbot", "clawdis")
_TAG_KEYS = ("tags", "keywords", "triggers")
_NEEDS_KEYS = ("platforms", "hooks", "compatibility")
# The Agent Skills specification's limit, which some harnesses enforce.
_MAX_DESCRIPTION_LENGTH = 1024


def skill_files(paths: Iterable[str]) -> list[str]:
    """Return the SKILL.md paths, except those inside another skill, which are examples."""
    found = {
        tuple(path.split("/")[:-1]): path
        for path in sorted(paths, reverse=True)
        if path.rpartition("/")[2].lower() == "skill.md" and "node_modules/" not in path
    }
    return sorted(
        path
        for folder, path in found.items()
        if not any(folder[:depth] in found for depth in range(len(folder)))
    )


def read_skill(data: bytes, *, id: str, folder_name: str) -> Candidate:
    """Parse a SKILL.md, which is an agent if it is an autonoetic manifest.

    Raises FormatError. Lesser problems become `notes`, and their codes `installation.obstacles`.
    """
    markdown = read_markdown(data)
    if agent := autonoetic_agent(markdown, id=id, default_name=folder_name):
        return agent
    fields, problems = markdown.fields or {}, dict(markdown.problems)
    if markdown.fields is not None and not text_of(fields.get("name")):
        problems["NO_NAME"] = "it has no name, so it takes its folder's"
    if len(text_of(fields.get("description"))) > _MAX_DESCRIPTION_LENGTH:
        problems["LONG_DESCRIPTION"] = (
            f"its description is over {_MAX_DESCRIPTION_LENGTH:,} characters"
        )
    if fields.get("paths"):
        problems["PATHS"] = ""  # A `paths` field delays loading, but needs no note.
    markdown = markdown._replace(problems=problems)
    skill = build_candidate(markdown, id=id, kind=Kind.SKILL, default_name=folder_name)
    if claim := provenance_in(fields):
        return with_installation(
            skill, origin=claim.origin, origin_is_claimed=True, provenance=claim
        )
    return skill


def read_command(data: bytes, *, id: str, file_name: str) -> Candidate:
    """Parse a slash command, which is named after its file and needs no front matter."""
    name, _, suffix = file_name.rpartition(".")
    is_toml = suffix.lower() == "toml"
    markdown = read_toml_as_markdown(data, "prompt") if is_toml else read_markdown(data)
    nameless = markdown._replace(fields={**(markdown.fields or {}), "name": None})
    command = build_candidate(nameless, id=id, kind=Kind.SKILL, default_name=name)
    installation = Installation(is_command=True, obstacles=tuple(markdown.problems))
    return evolve(command, notes=tuple(markdown.problems.values()), installation=installation)


def autonoetic_agent(markdown: MarkdownFile, *, id: str, default_name: str) -> Candidate | None:
    """Return the agent if the file is an autonoetic manifest, and otherwise None."""
    fields = markdown.fields or {}
    manifest = normalised_keys(normalised_keys(fields.get("metadata")).get("autonoetic"))
    if not manifest and normalised_keys(fields.get("runtime")).get("engine") == "autonoetic":
        manifest = dict(fields)
    if not manifest:
        return None
    agent = normalised_keys(manifest.get("agent"))
    named = {
        "name": agent.get("id") or fields.get("name") or agent.get("name"),
        "description": fields.get("description") or agent.get("description"),
        "version": fields.get("version") if "metadata" in fields else None,
    }
    declared = manifest.get("capabilities")
    types = [
        normalised_keys(capability).get("type") if isinstance(capability, dict) else capability
        for capability in (declared if isinstance(declared, list) else ())
    ]
    return build_candidate(
        markdown._replace(fields={**fields, **named}),
        id=id,
        kind=Kind.AGENT,
        default_name=default_name,
        capabilities=items_of(types),
    )


def build_candidate(
    markdown: MarkdownFile,
    *,
    id: str,
    kind: Kind,
    default_name: str,
    capabilities: Iterable[str] | None = None,
) -> Candidate:
    """Build a candidate from the front matter that skills and agents have in common."""
    fields = markdown.fields or {}
    metadata = normalised_keys(fields.get("metadata"))
    name = " ".join(text_of(fields.get("name")).split())
    description = text_of(fields.get("description"))
    if not (name or description or markdown.body):
        raise FormatError("the file is empty")
    if not (name or default_name):
        raise FormatError("it has no name; add `name:` to its front matter")

    problems = dict(markdown.problems)
    if markdown.fields is None:
        problems["NO_FRONT_MATTER"] = "it has no front matter, so its first paragraph describes it"
    elif not description:
        problems["NO_DESCRIPTION"] = "it has no description, so its first paragraph describes it"
    hermes = normalised_keys(metadata.get("hermes"))
    tables = (fields, metadata, hermes)
    tags = [table[key] for table in tables for key in _TAG_KEYS if key in table]
    scope = " ".join(text_of(fields.get("whentouse")).split())
    return Candidate(
        id=id,
        kind=kind,
        name=name or default_name,
        description=description or first_paragraph(markdown.body),
        body="\n\n".join(filter(None, [scope and WHEN_TO_USE + scope, markdown.body])),
        tags=items_of(tags),
        license=text_of(fields.get("license") or metadata.get("license")) or None,
        version=text_of(fields.get("version") or metadata.get("version")) or None,
        capabilities=capabilities,
        needs=_needs(fields, metadata),
        person_only=text_of(fields.get("disablemodelinvocation")).lower() in ("true", "yes"),
        notes=filter(None, problems.values()),
        installation=Installation(obstacles=tuple(problems)),
    )


def _needs(fields: Mapping[str, Any], metadata: Mapping[str, Any]) -> Needs | None:
    """Return the platforms, programs, variables and tools that the front matter requires."""
    if not metadata and fields.keys().isdisjoint(_NEEDS_KEYS):
        return None
    openclaw = normalised_keys(
        next((metadata[key] for key in _OPENCLAW_KEYS if key in metadata), None)
    )
    requires = normalised_keys(openclaw.get("requires") or metadata.get("requires"))
    hermes = normalised_keys(metadata.get("hermes"))
    systems = items_of([fields.get("platforms"), openclaw.get("os")], spaced=True)
    tools = items_of(hermes.get("requirestools"), spaced=True)
    needs = Needs(
        systems=dict.fromkeys(_SYSTEMS.get(name.lower(), name.lower()) for name in systems),
        programs=items_of(requires.get("bins"), spaced=True),
        variables=items_of(requires.get("env"), spaced=True),
        tools=tool_names(tools),
        hooks=bool(fields.get("hooks") or metadata.get("hooks")),
        remark=text_of(fields.get("compatibility")) or None,
    )
    return None if needs == Needs() else needs


def tool_names(rules: Iterable[str]) -> tuple[str, ...]:
    """Return the tools that permission rules name, such as `Bash` for `Bash(git add:*)`."""
    return tuple(dict.fromkeys(filter(None, (rule.partition("(")[0] for rule in rules))))

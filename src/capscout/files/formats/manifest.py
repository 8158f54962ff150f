"""Builds a candidate from the front-matter fields that skills and agents share."""

from collections.abc import Iterable, Mapping
from typing import Any

from capscout.core.candidate import Candidate, Kind, Needs
from capscout.core.errors import FormatError
from capscout.core.relevance.text.fields import WHEN_TO_USE
from capscout.files.formats.front_matter import Page, first_paragraph, items_of, table_of, text_of

_SYSTEMS = {"darwin": "macos", "mac": "macos", "osx": "macos", "win32": "windows", "win": "windows"}
# Older skills have OpenClaw's metadata under its earlier names.
_OPENCLAW_KEYS = ("openclaw", "clawdbot", "clawdis")
_TAG_KEYS = ("tags", "keywords", "triggers")
_NEEDS_KEYS = ("platforms", "hooks", "compatibility")


def describe(
    page: Page,
    *,
    id: str,
    kind: Kind,
    default_name: str,
    capabilities: Iterable[str] | None = None,
    notes: Iterable[str] = (),
) -> Candidate:
    fields = page.fields or {}
    metadata = table_of(fields.get("metadata"))
    name = " ".join(text_of(fields.get("name")).split())
    description = text_of(fields.get("description"))
    if not (name or description or page.body):
        raise FormatError("the file is empty")
    if not (name or default_name):
        raise FormatError("it has no name; add `name:` to its front matter")

    warnings = [*page.notes, *notes]
    if page.fields is None:
        warnings.append("it has no front matter, so its first paragraph describes it")
    elif not description:
        warnings.append("it has no description, so its first paragraph describes it")
    hermes = table_of(metadata.get("hermes"))
    tables = (fields, metadata, hermes)
    tags = [table[key] for table in tables for key in _TAG_KEYS if key in table]
    scope = " ".join(text_of(fields.get("whentouse")).split())
    return Candidate(
        id=id,
        kind=kind,
        name=name or default_name,
        description=description or first_paragraph(page.body),
        body="\n\n".join(filter(None, [scope and WHEN_TO_USE + scope, page.body])),
        tags=items_of(tags),
        license=text_of(fields.get("license") or metadata.get("license")) or None,
        version=text_of(fields.get("version") or metadata.get("version")) or None,
        capabilities=capabilities,
        needs=_needs(fields, metadata),
        person_only=text_of(fields.get("disablemodelinvocation")).lower() in ("true", "yes"),
        notes=warnings,
    )


def _needs(fields: Mapping[str, Any], metadata: Mapping[str, Any]) -> Needs | None:
    """Return the platforms, programs, variables and tools that the front matter requires."""
    if not metadata and fields.keys().isdisjoint(_NEEDS_KEYS):
        return None
    openclaw = table_of(next((metadata[key] for key in _OPENCLAW_KEYS if key in metadata), None))
    requires = table_of(openclaw.get("requires") or metadata.get("requires"))
    hermes = table_of(metadata.get("hermes"))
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

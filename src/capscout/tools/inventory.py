"""Gives each of a toolbox's tools a unique name, and looks tools up by name, group or object."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from attrs import evolve

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, SourceError, UsageError
from capscout.files.formats.versions import choose_version
from capscout.index import Listing
from capscout.settings import Settings
from capscout.tools.tool import SCHEMAS_BY_VERSION, Tool

_MAX_NAME = 64  # characters, for OpenAI and Anthropic


class WithheldTool(NamedTuple):
    """A tool that an MCP server listed, with the reason to give if it is not on offer."""

    name: str
    why: str


class Inventory:
    """All of a toolbox's tools at one moment. Tools that share a name get their group's prefix."""

    def __init__(self, items: Iterable[Tool | WithheldTool | SourceError]) -> None:
        items = list(items)
        self.errors = [item for item in items if isinstance(item, SourceError)]
        self.withheld = dict(item for item in items if isinstance(item, WithheldTool))
        tools = [item for item in items if isinstance(item, Tool)]
        uses = Counter(tool.candidate.name for tool in tools)
        uses_in_group = Counter((tool.candidate.name, tool.group) for tool in tools)
        self.versions: dict[str, list[Tool]] = {}
        for tool in tools:
            name = tool.candidate.name
            if tool.server and uses[name] > 1:
                tool = tool.with_fields(name=f"mcp__{tool.server.name}__{name}")
            elif tool.group and uses[name] > uses_in_group[name, tool.group]:
                tool = tool.with_fields(id=tool.qualified_name, name=tool.qualified_name)
            self.versions.setdefault(tool.candidate.name, []).append(tool)
        self.latest = {name: self._latest(versions) for name, versions in self.versions.items()}
        self.listing = Listing(tool.candidate for tool in self.latest.values())

    @cached_property
    def provider_names(self) -> dict[str, str]:
        """Maps each name to a unique one that OpenAI and Anthropic accept."""
        names = {name: re.sub(r"[^A-Za-z0-9_-]", "_", name) for name in self.latest}
        uses = Counter(names.values())
        for name, plain in names.items():
            if len(plain) > _MAX_NAME or (plain != name and uses[plain] > 1):
                suffix = f"_{zlib.crc32(name.encode(errors='replace')):08x}"
                names[name] = plain[: _MAX_NAME - len(suffix)] + suffix
        return names

    def names_of(self, tool: Tool) -> set[str]:
        """Return the names by which a model or a user may refer to the tool."""
        name, qualified = tool.candidate.name, tool.qualified_name
        return {name, self.provider_names[name], tool.short_name, qualified, f"mcp__{qualified}"}

    def with_name(self, name: str) -> list[str]:
        """Return the tools that have this name or alias. Several groups may share a short name."""
        return [name] if name in self.latest else self._by_alias.get(name, [])

    def find(self, wanted: object) -> list[str]:
        """Return the names of the tools that an object, a tool's name or a group's name means."""
        if not isinstance(wanted, str):
            # A bound method is a new object each time, and so is a prefixed toolset's definition.
            equal = (name for name, tool in self.latest.items() if tool.given == wanted)
            return self._by_group_or_id.get(id(wanted)) or list(equal)
        if wanted in self.latest:
            return [wanted]
        return self._by_group_or_id.get(wanted) or self.with_name(wanted)

    def refusals(self, settings: Settings | None, names: Iterable[str] = ()) -> dict[str, str]:
        """Return why a policy or an audit refuses each of these tools, or each of all of them."""
        if settings is None:
            return {}
        from capscout.inspection.gate import Gate

        gate = Gate(settings)
        verdicts = ((name, gate.refusal(self._installed[name])) for name in names or self.latest)
        return {name: refusal.why for name, refusal in verdicts if refusal}

    def check_allowed(self, name: str, settings: Settings | None) -> None:
        if why := self.refusals(settings, [name]).get(name):
            raise UsageError(f"{name} may not be used: {why}")

    @cached_property
    def _installed(self) -> dict[str, Candidate]:
        return {name: evolve(tool.candidate, installed=True) for name, tool in self.latest.items()}

    @cached_property
    def _by_alias(self) -> dict[str, list[str]]:
        aliases = defaultdict(list)
        for name, tool in self.latest.items():
            for alias in self.names_of(tool):
                aliases[alias].append(name)
        return aliases | {alias: [name] for name, alias in self.provider_names.items()}

    @cached_property
    def _by_group_or_id(self) -> dict[str | int | None, list[str]]:
        found = defaultdict(list)
        for name, tool in self.latest.items():
            for key in {tool.group, *(id(each.given) for each in self.versions[name])}:
                found[key].append(name)
        return found

    def _latest(self, tools: Sequence[Tool]) -> Tool:
        """Return the latest version, with the others' schemas for a caller who gives a range."""
        if len(tools) == 1:
            return tools[0]
        versions: dict[str | None, Tool] = {}
        for tool in tools:
            this = tool.candidate
            first = versions.setdefault(this.version, tool).candidate
            if (first.description, first.input_schema) != (this.description, this.input_schema):
                place = first.path or "code"
                text = f"{this.name} is also defined in {place}; give each its own version"
                self.errors.append(SourceError(kind=ErrorKind.RECORD, error=text, path=this.path))
        latest = versions[choose_version(filter(None, versions))]
        schemas = {number: t.candidate.input_schema for number, t in versions.items() if number}
        return latest.with_fields(extra={SCHEMAS_BY_VERSION: schemas}) if schemas else latest

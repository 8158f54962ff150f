"""Gather a toolbox's tools from code, files and probed servers, and give each a unique name."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from attrs import evolve

from capscout.core.candidate import Candidate
from capscout.core.errors import CapscoutError, ErrorKind, FormatError, SourceError, UsageError
from capscout.files.files import cause_of, read_bytes
from capscout.files.formats.documents import read_json, read_yaml
from capscout.files.formats.versions import choose_version
from capscout.files.row_file import probe_file
from capscout.files.threads import checkpoint
from capscout.index import Listing
from capscout.settings import Settings
from capscout.tools.forms import accepted_names
from capscout.tools.spec import read_tool, specs_in

if TYPE_CHECKING:
    from capscout.harnesses.servers.configured import ConfiguredServer

_READERS = {".json": read_json, ".jsonc": read_json, ".yaml": read_yaml, ".yml": read_yaml}
# Names that carry their group: `mcp__server__tool` and `group__tool`, then `group.tool`.
_PREFIXED = re.compile(r"(?:mcp__)?(?P<group>[^_].*?)__(?P<name>[^_].*)")
_DOTTED = re.compile(r"(?P<group>[\w-]+)[./:].+")


class Tool(NamedTuple):
    candidate: Candidate
    function: Callable[..., Any] | None = None
    server: "ConfiguredServer | None" = None
    given: Any = None  # the very object that was added, or the spec that was read
    spec: Mapping[str, Any] = MappingProxyType({})
    group: str | None = None
    short_name: str = ""  # its name within its group
    output_schema: Mapping[str, Any] | None = None
    is_portable: bool = True  # False for a hosted tool whose spec only its framework can write

    @property
    def qualified_name(self) -> str:
        return f"{self.group}__{self.short_name}" if self.group else self.short_name


class Withheld(NamedTuple):
    """A tool that a server listed, with the reason to give if it is not on offer."""

    name: str
    why: str


def tool_from(
    given: Any, name: str | None = None, version: str | None = None, group: str | None = None
) -> Tool:
    """Read a callable, a spec or a framework's tool object."""
    from capscout.tools.frameworks import Described, described

    function = None
    if not (known := described(given)) and callable(given):
        from capscout.tools.signature import output_schema_of, spec_of

        function, known = given, Described(spec_of(given), output_schema=output_schema_of(given))
    known = known or Described(given)
    candidate = read_tool(known.spec, version=version)
    name = name or candidate.name
    prefixed, dotted = _PREFIXED.fullmatch(name), _DOTTED.fullmatch(name)
    group = group or known.group or (prefixed["group"] if prefixed else None)
    tags = [*filter(None, [group]), *known.tags]
    output = known.output_schema or known.spec.get("outputSchema", known.spec.get("output_schema"))
    return Tool(
        evolve(candidate, id=name, name=name, tags=tags),
        function,
        given=given,
        spec=known.spec,
        group=group or (dotted["group"] if dotted else None),
        short_name=prefixed["name"] if prefixed and prefixed["group"] == group else name,
        output_schema=output if isinstance(output, Mapping) else None,
        is_portable=known.is_portable,
    )


class Inventory:
    """All of a toolbox's tools at one moment. Tools that share a name get their group's prefix."""

    def __init__(self, items: Iterable[Tool | Withheld | SourceError]) -> None:
        items = list(items)
        self.errors = [item for item in items if isinstance(item, SourceError)]
        self.has_unread_files = any(error.kind is ErrorKind.FILE for error in self.errors)
        self.withheld = dict(item for item in items if isinstance(item, Withheld))
        tools = [item for item in items if isinstance(item, Tool)]
        uses = Counter(tool.candidate.name for tool in tools)
        in_group = Counter((tool.candidate.name, tool.group) for tool in tools)
        self.by_name: dict[str, list[Tool]] = {}  # several, where a tool has versions
        for tool in tools:
            if tool.server and uses[tool.candidate.name] > 1:
                name = f"mcp__{tool.server.name}__{tool.candidate.name}"
                tool = tool._replace(candidate=evolve(tool.candidate, name=name))
            elif (
                tool.group and uses[tool.candidate.name] > in_group[tool.candidate.name, tool.group]
            ):
                name = tool.qualified_name
                tool = tool._replace(candidate=evolve(tool.candidate, id=name, name=name))
            self.by_name.setdefault(tool.candidate.name, []).append(tool)
        self.latest = {name: self._latest(named) for name, named in self.by_name.items()}
        self.listing = Listing(tool.candidate for tool in self.latest.values())

    @cached_property
    def accepted(self) -> Mapping[str, str]:
        """Each tool's name in a provider's spec."""
        return accepted_names(self.by_name)

    def find(self, wanted: object) -> list[str]:
        """Return the names of the tools that an object, a tool's name or a group's name means."""
        if isinstance(wanted, str):
            if wanted in self.by_name:
                return [wanted]
            return self._by_group.get(wanted) or self.called(wanted)
        # A bound method is a new object each time, and so is a prefixed toolset's definition.
        return self._by_object.get(id(wanted)) or [
            name for name, tool in self.latest.items() if tool.given == wanted
        ]

    def called(self, name: str) -> list[str]:
        """Return the tools that go by this name. Only a name that groups share gives several."""
        return [name] if name in self.by_name else self._by_alias.get(name, [])

    def refusals(self, settings: Settings | None, names: Iterable[str] = ()) -> dict[str, str]:
        """Return why policy or an audit refuses each of these tools, or each of all of them."""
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
            for alias in {tool.short_name, tool.qualified_name, f"mcp__{tool.qualified_name}"}:
                aliases[alias].append(name)
        return aliases | {accepted: [name] for name, accepted in self.accepted.items()}

    @cached_property
    def _by_group(self) -> dict[str | None, list[str]]:
        groups = defaultdict(list)
        for name, tool in self.latest.items():
            groups[tool.group].append(name)
        return groups

    @cached_property
    def _by_object(self) -> dict[int, list[str]]:
        objects = defaultdict(list)
        for name, tools in self.by_name.items():
            for tool in tools:
                objects[id(tool.given)].append(name)
        return objects

    def _latest(self, namesakes: Sequence[Tool]) -> Tool:
        """Return the latest version, with the others' schemas for a caller who gives a range."""
        versions: dict[str | None, Tool] = {}
        for tool in namesakes:
            this = tool.candidate
            first = versions.setdefault(this.version, tool).candidate
            if (first.description, first.input_schema) != (this.description, this.input_schema):
                place = first.path or "code"
                text = f"{this.name} is also defined in {place}; give each its own version"
                self.errors.append(_error(ErrorKind.RECORD, text, this.path))
        latest = versions[choose_version(filter(None, versions))]
        schemas = {number: t.candidate.input_schema for number, t in versions.items() if number}
        if len(schemas) < 2:
            return latest
        return latest._replace(candidate=evolve(latest.candidate, extra={"versions": schemas}))


def spec_files(folders: Iterable[Path]) -> Iterator[str | SourceError]:
    for folder in folders:
        if not folder.is_dir():
            yield str(folder)  # one file, or nothing: reading it will tell
            continue
        failures: list[OSError] = []
        for parent, inner, names in os.walk(folder, onerror=failures.append):
            checkpoint()
            inner[:] = sorted(name for name in inner if name[0] != "." and name != "node_modules")
            for name in sorted(names):
                if name[0] != "." and os.path.splitext(name)[1].lower() in _READERS:
                    yield os.path.join(parent, name)
        yield from (_error(ErrorKind.FILE, cause_of(error), error.filename) for error in failures)


def tools_in_file(path: str) -> Iterator[Tool | SourceError]:
    checkpoint()
    try:
        read = _READERS.get(os.path.splitext(path)[1].lower(), read_json)
        specs = specs_in(read(content := read_bytes(path)))
        # As a YAML number, version 1.10 would be 1.1.
        as_typed = specs_in(read_yaml(content, numbers=False)) if read is read_yaml else specs
    except (OSError, FormatError) as error:
        yield _error(ErrorKind.FILE, cause_of(error), path)
        return
    for place, (spec, typed) in enumerate(zip(specs, as_typed, strict=True), 1):
        try:
            version = typed.get("version") if isinstance(typed, dict) else None
            tool = tool_from(spec, version=version)
            yield tool._replace(candidate=evolve(tool.candidate, path=path))
        except FormatError as error:
            yield _error(ErrorKind.RECORD, f"tool {place}: {error}", path)


def probed_tools(settings: Settings) -> Iterator[Tool | Withheld | SourceError]:
    """Yield the tools of the configured servers that are unchanged since a person approved them."""
    from capscout.harnesses.servers.configured import configured_servers
    from capscout.tools.probed import read_probes

    path = str(probe_file(settings.data_dir).path)
    try:
        probes = read_probes(settings)
    except CapscoutError as error:
        yield _error(ErrorKind.FILE, str(error).removeprefix(f"{path}: "), path)
        return
    yield from (_error(ErrorKind.RECORD, problem, path) for problem in probes.problems)
    servers = {server.id: server for server in configured_servers(settings).servers}
    for probe in probes.items:
        if (server := servers.get(probe.server)) is None:
            continue
        if not probe.approves(server.written):
            text = f"{server.name} has changed since it was approved; run `capscout sync --probe`"
            yield _error(ErrorKind.RECORD, text, server.path)
            yield from (Withheld(str(spec.get("name")), text) for spec in probe.latest.tools)
            continue
        why = "it was rejected, or has changed since it was approved; see `capscout audit`"
        if probe.withdrawn:
            why = f"approval of {server.name} was withdrawn; run `capscout sync --probe`"
        yield from (Withheld(str(spec.get("name")), why) for spec in probe.latest.tools)
        for spec in probe.tools:
            try:
                tool = tool_from(spec, group=server.name)
            except FormatError as error:
                yield _error(ErrorKind.RECORD, f"{server.name}: {error}", path)
                continue
            placed = evolve(
                tool.candidate,
                id=f"{server.id}/{tool.candidate.name}",
                path=server.path,
                available_in=server.harnesses,
                extra={"server": server.name},
            )
            yield tool._replace(candidate=placed, server=server)


def _error(kind: ErrorKind, text: str, path: str | None) -> SourceError:
    return SourceError(kind=kind, error=text, path=path)

"""Reads a function, a framework's tool object or a provider's spec into one `Tool` value.

Specs may be in the form of OpenAI, Anthropic, Bedrock, Gemini or MCP.
"""

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import FormatError
from capscout.files.formats.versions import exact_version
from capscout.tools.frameworks import ToolDescription, describe
from capscout.tools.schema import name_words, standard_schema

if TYPE_CHECKING:
    from capscout.harnesses.servers.configured import ConfiguredServer

SCHEMAS_BY_VERSION = "toolbox_schemas"  # a key in `Candidate.extra`, for a tool with versions
SCHEMA_KEYS = (
    *("input_schema", "inputSchema", "parameters"),
    *("parameters_json_schema", "parametersJsonSchema"),
)
# A provider's own tools come with no description, so the start of their `type` picks one.
_HOSTED = {
    ("web_search", "google_search"): "Search the web for current information and the latest news.",
    ("web_fetch", "url_context"): "Fetch and read the web page or PDF at a URL.",
    ("file_search",): "Search the uploaded files and documents for an answer.",
    ("code_",): "Run Python code to calculate, analyse data and plot charts.",
    ("image_generation",): "Generate, draw or edit an image or picture.",
    ("computer",): "Control a computer's screen, mouse and keyboard.",
    ("browser",): "Control a web browser: open a page, click and type.",
    ("bash", "shell", "local_shell"): "Run a shell command in a terminal.",
    ("text_editor", "apply_patch"): "View, create, edit and delete text files.",
    ("memory",): "Remember and recall information between conversations.",
}
# Gemini's hosted tools are objects with one of these keys, which may be in camelCase.
_GEMINI_KEYS = (
    *("google_search", "url_context", "code_execution"),
    *("file_search", "computer_use", "google_maps"),
)
_DATED = re.compile(r"_\d{8}$")  # Anthropic dates its own types, as in web_search_20250305
# Names that carry their group: `mcp__server__tool` and `group__tool`, then `group.tool`.
_PREFIXED = re.compile(r"(?:mcp__)?(?P<group>[^_].*?)__(?P<name>[^_].*)")
_DOTTED = re.compile(r"(?P<group>[\w-]+)[./:].+")


class Tool(NamedTuple):
    candidate: Candidate
    given: Any  # the object that was added, or the spec that was read from a file or a server
    spec: Mapping[str, Any]
    has_spec: bool  # False for a hosted tool whose real spec only its framework can write
    group: str | None
    short_name: str  # its name within its group
    output_schema: Mapping[str, Any] | None
    function: Callable[..., Any] | None
    server: "ConfiguredServer | None" = None

    @property
    def qualified_name(self) -> str:
        return f"{self.group}__{self.short_name}" if self.group else self.short_name

    def with_fields(self, **fields: Any) -> "Tool":
        """Return the tool with these fields of its candidate replaced."""
        return self._replace(candidate=evolve(self.candidate, **fields))


def read_tool(
    given: Any, *, name: str | None = None, version: str | None = None, group: str | None = None
) -> Tool:
    """Read a tool in any accepted form. Raises FormatError."""
    about, function = describe(given), None
    if about is None and callable(given):
        from capscout.tools.signature import describe_function

        about, function = describe_function(given), given
    about = about or ToolDescription(given)
    candidate = _candidate(about, version)
    name = name or candidate.name
    prefixed, dotted = _PREFIXED.fullmatch(name), _DOTTED.fullmatch(name)
    group = group or about.group or (prefixed["group"] if prefixed else None)
    output = about.output_schema or about.spec.get("outputSchema", about.spec.get("output_schema"))
    return Tool(
        evolve(candidate, id=name, name=name, tags=[*filter(None, [group]), *about.tags]),
        given=given,
        spec=about.spec,
        has_spec=about.has_spec,
        group=group or (dotted["group"] if dotted else None),
        short_name=prefixed["name"] if prefixed and prefixed["group"] == group else name,
        output_schema=output if isinstance(output, Mapping) else None,
        function=function,
    )


def definition_of(spec: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the part with the name and schema, which Chat Completions and Bedrock nest."""
    if isinstance(inner := spec.get("toolSpec"), Mapping):
        schema = inner.get("inputSchema")
        return (
            {**inner, "inputSchema": schema.get("json")} if isinstance(schema, Mapping) else inner
        )
    nested = (spec.get(key) for key in ("function", "custom"))
    return next((each for each in nested if isinstance(each, Mapping)), spec)


def host_of(spec: Mapping[str, Any]) -> str | None:
    """Return the API that hosts this tool, or None for a tool that the program defines."""
    kind = spec.get("type")
    if len(spec) == 1 and _snake_case(*spec) in _GEMINI_KEYS:
        return "gemini"
    if not isinstance(kind, str) or kind in ("function", "custom"):
        return None
    if _DATED.search(kind) or kind == "mcp_toolset" or kind.startswith("tool_search_tool"):
        return "anthropic"
    return None if "name" in definition_of(spec) else "openai-responses"


def takes_free_text(spec: Mapping[str, Any]) -> bool:
    """Return whether this is an OpenAI custom tool. Anthropic's `custom` ones have a schema."""
    return spec.get("type") == "custom" and definition_of(spec).keys().isdisjoint(SCHEMA_KEYS)


def _candidate(about: ToolDescription, version: str | None) -> Candidate:
    """Validate the spec, and return its name, description, schema and version."""
    if not isinstance(spec := about.spec, Mapping):
        raise FormatError(f"a tool is an object, not {spec!r:.40}")
    is_hosted = host_of(spec) or not about.has_spec
    spec = {**spec, **(_hosted_definition(spec) if is_hosted else definition_of(spec))}
    name, description = spec.get("name"), spec.get("description") or spec.get("title") or ""
    if not isinstance(name, str) or not name.strip():
        raise FormatError("a tool needs a name")
    schema = next((spec[key] for key in SCHEMA_KEYS if spec.get(key) is not None), None)
    if not isinstance(description, str) or not isinstance(schema, Mapping | None):
        raise FormatError(f"{name}: its description must be text, and its schema an object")
    if takes_free_text(spec):
        schema = {"properties": {"input": {"type": "string"}}, "required": ["input"]}
    try:
        return Candidate(
            id=name.strip(),
            name=name.strip(),
            kind=Kind.TOOL,
            description=description.strip(),
            input_schema=standard_schema(schema),
            version=full_version(spec.get("version") if version is None else version),
        )
    except FormatError as error:
        raise FormatError(f"{name}: {error}") from None


def _hosted_definition(spec: Mapping[str, Any]) -> dict[str, Any]:
    """Return a name and a description for a tool that a provider runs."""
    kind = spec["type"] if "type" in spec else next(iter(spec))
    name = spec.get("name") or spec.get("server_label") or spec.get("mcp_server_name")
    usual = (text for starts, text in _HOSTED.items() if _snake_case(kind).startswith(starts))
    description = spec.get("description") or spec.get("server_description") or next(usual, "")
    return {"name": name or _DATED.sub("", kind), "description": description}


def _snake_case(key: object) -> str:
    return "_".join(name_words(str(key)))


def full_version(given: object) -> str | None:
    """Turn `2`, `"1.4"` or `"v1.4.0"` into semver's three parts."""
    if given is None:
        return None
    if isinstance(given, float):  # 1.10 has already become 1.1
        raise FormatError(f"put its version {given} in quotes, or give all three parts")
    text = str(given).strip().lower().removeprefix("v")
    version = exact_version(text + ".0" * (2 - text.count(".")))
    if version is None:
        raise FormatError(f"its version {given!r:.40} is not one such as 1.2.0")
    return str(version)

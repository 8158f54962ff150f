"""Read tool specs in the forms of OpenAI, Anthropic, Bedrock, Gemini and MCP."""

import re
from collections.abc import Mapping
from typing import Any

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import FormatError
from capscout.files.formats.versions import exact_version
from capscout.tools.schema import standard_schema

SCHEMA_KEYS = (
    *("input_schema", "inputSchema", "parameters"),
    *("parameters_json_schema", "parametersJsonSchema"),
)
# A provider's own tools come with no description, so they are matched on these, by `type`.
_HOSTED = {
    "web_search": "Search the web for current information, facts and the latest news.",
    "web_fetch": "Fetch and read the web page or PDF at a URL.",
    "file_search": "Search the uploaded files and documents for an answer.",
    "code_interpreter": "Run Python code to calculate, analyse data and plot charts.",
    "code_execution": "Run Python code to calculate, analyse data and plot charts.",
    "image_generation": "Generate, draw or edit an image or picture.",
    "computer": "Control a computer's screen, mouse and keyboard.",
    "browser": "Control a web browser: open a page, click and type.",
    "bash": "Run a shell command in a terminal.",
    "shell": "Run a shell command in a terminal.",
    "local_shell": "Run a shell command in a terminal.",
    "text_editor": "View, create and edit text files.",
    "apply_patch": "Create, edit and delete files with a patch.",
    "memory": "Remember and recall information between conversations.",
}
_GEMINIS = {
    **dict.fromkeys(("google_search", "googleSearch"), "web_search"),
    **dict.fromkeys(("url_context", "urlContext"), "web_fetch"),
    **dict.fromkeys(("code_execution", "codeExecution"), "code_execution"),
    **dict.fromkeys(("file_search", "fileSearch"), "file_search"),
    **dict.fromkeys(("computer_use", "computerUse"), "computer"),
    **dict.fromkeys(("google_maps", "googleMaps"), ""),
}
_DATED = re.compile(r"_\d{8}$")  # Anthropic dates its own types, as in web_search_20250305


def specs_in(document: Any) -> list[Any]:
    """Return the specs in one spec, a list, a request's `tools` or an MCP `tools/list` answer."""
    for key in ("result", "tools", "functions"):
        if isinstance(document, Mapping) and isinstance(document.get(key), Mapping | list):
            document = document[key]
    if isinstance(document, list):
        return document
    if isinstance(document, Mapping) and document.keys() & {"name", "function"}:
        return [document]
    raise FormatError('expected a tool, a list of tools, or {"tools": [...]}')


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
    if len(spec) == 1 and next(iter(spec)) in _GEMINIS:
        return "gemini"
    if not isinstance(kind, str) or kind in ("function", "custom"):
        return None
    if _DATED.search(kind) or kind == "mcp_toolset" or kind.startswith("tool_search_tool"):
        return "anthropic"
    return None if "name" in definition_of(spec) else "openai-responses"


def takes_free_text(spec: Mapping[str, Any]) -> bool:
    """Return whether this is an OpenAI custom tool. Anthropic's `custom` ones have a schema."""
    return spec.get("type") == "custom" and definition_of(spec).keys().isdisjoint(SCHEMA_KEYS)


def read_tool(spec: Any, *, version: str | None = None) -> Candidate:
    if not isinstance(spec, Mapping):
        raise FormatError(f"a tool is an object, not {spec!r:.40}")
    spec = {**spec, **(_hosted_definition(spec) if host_of(spec) else definition_of(spec))}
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


def hosted_description(kind: str) -> str:
    return next((text for prefix, text in _HOSTED.items() if kind.startswith(prefix)), "")


def _hosted_definition(spec: Mapping[str, Any]) -> dict[str, Any]:
    if "type" not in spec:
        [key] = spec
        return {"name": key, "description": hosted_description(_GEMINIS[key])}
    name = spec.get("name") or spec.get("server_label") or spec.get("mcp_server_name")
    description = spec.get("description") or spec.get("server_description")
    return {
        "name": name or _DATED.sub("", spec["type"]),
        "description": description or hosted_description(spec["type"]),
    }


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

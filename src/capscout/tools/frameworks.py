"""Reads the tool objects of agent frameworks and SDKs, by their shape and with no import."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, NamedTuple, get_args, get_origin

from capscout.core.errors import FormatError

_LIBRARIES = ("agents", "fastmcp", "langchain", "langchain_core", "langgraph", "mcp", "pydantic_ai")
_INJECTED = re.compile(
    r"RunContext|RunContextWrapper|ToolContext|ToolRuntime|RunnableConfig|Injected[A-Z]\w+"
)
_DYNAMIC_TOOLSETS = ("FilteredToolset", "PreparedToolset")
_TOOL_LISTS = ("tools", "function_declarations", "functionDeclarations")


class ToolDescription(NamedTuple):
    """What a function or a framework's tool object says about itself."""

    spec: Mapping[str, Any]
    group: str | None = None
    tags: tuple[str, ...] = ()
    output_schema: Mapping[str, Any] | None = None
    has_spec: bool = True  # False for a hosted tool whose real spec only its framework can write


def each_tool(given: Any, group: str | None = None) -> Iterator[tuple[Any, str | None]]:
    """Yield each tool in a list, a toolset or a namespace, with the group that it gives them."""
    if isinstance(given, Mapping):
        inner = next((given[key] for key in _TOOL_LISTS if isinstance(given.get(key), list)), None)
        namespace = given.get("name") if given.get("type") == "namespace" else None
        if "cachePoint" in given:  # a marker among Bedrock's tools
            return
        if inner is None or ("name" in given and not namespace):
            yield given, group
        else:
            yield from each_tool(inner, namespace or group)
    elif hasattr(given, "get_tools") and hasattr(given, "call_tool"):
        yield from _in_toolset(given, group)
    elif not (callable(given) or hasattr(given, "name")) and hasattr(given, "tools"):
        yield from each_tool(given.tools, group)  # the answer to MCP's `tools/list`
    # A pydantic model, as some frameworks' tools are, iterates over its fields.
    elif isinstance(given, Iterable) and not (
        isinstance(given, str | bytes) or callable(given) or hasattr(given, "model_dump")
    ):
        for member in sorted(given, key=str) if isinstance(given, set | frozenset) else given:
            yield from each_tool(member, group)
    else:
        yield given, group


def _in_toolset(toolset: Any, group: str | None) -> Iterator[tuple[Any, str | None]]:
    """Yield a pydantic-ai toolset's tools under the names that its agent gives them."""
    group = toolset.id or group
    if hasattr(toolset, "wrapped") and type(toolset).__name__ not in _DYNAMIC_TOOLSETS:
        prefix = getattr(toolset, "prefix", None)
        renamed = {old: new for new, old in getattr(toolset, "name_map", {}).items()}
        for tool, inner in _in_toolset(toolset.wrapped, group):
            name = f"{prefix}_{tool.name}" if prefix else renamed.get(tool.name)
            definition = getattr(tool, "tool_def", tool)
            yield dataclasses.replace(definition, name=name) if name else tool, prefix or inner
    elif hasattr(toolset, "toolsets"):
        for member in toolset.toolsets:
            yield from _in_toolset(member, group)
    elif isinstance(getattr(toolset, "tools", None), Mapping):
        yield from each_tool(toolset.tools.values(), group)
    elif hasattr(toolset, "tool_defs"):
        yield from each_tool(toolset.tool_defs, group)
    else:
        raise FormatError(
            f"{type(toolset).__name__} lists its tools only during a run; give the agent "
            "capscout.tools.adapters.pydantic_ai.SelectTools instead"
        )


def describe(tool: Any) -> ToolDescription | None:
    """Return what a framework's or an SDK's tool object says, or None for anything else."""
    if hasattr(tool, "tool_call_schema"):
        return _from_langchain(tool)
    if hasattr(tool, "params_json_schema"):  # the OpenAI Agents SDK
        namespace = str(getattr(tool, "qualified_name", "")).removesuffix(tool.name).rstrip(".")
        return ToolDescription(
            _spec(tool, tool.params_json_schema, tool.strict_json_schema), namespace
        )
    own = getattr(tool, "tool_def", tool)
    if hasattr(own, "parameters_json_schema") and hasattr(own, "toolset_id"):  # pydantic-ai
        spec = _spec(own, own.parameters_json_schema, own.strict)
        group = None if own.toolset_id == "<agent>" else own.toolset_id
        return ToolDescription(spec, group, output_schema=own.return_schema)
    if callable(tool):
        return None
    if isinstance(config := getattr(tool, "tool_config", None), Mapping):  # the Agents SDK again
        return ToolDescription(config)
    if _library_of(type(tool)) in ("agents", "pydantic_ai"):
        name = str(getattr(tool, "name", None) or getattr(tool, "kind", ""))
        return ToolDescription({"type": name, "name": name}, has_spec=False)
    if hasattr(tool, "model_dump"):  # the types of mcp, and of the providers' SDKs
        return ToolDescription(tool.model_dump(mode="json", by_alias=True, exclude_none=True))
    return None


def _library_of(cls: type) -> str:
    return cls.__module__.partition(".")[0]


def is_injected(hint: Any) -> bool:
    """Return whether the framework supplies a parameter of this type, as it does a run context."""
    if isinstance(hint, str):  # imported only for type checkers
        return any(map(_INJECTED.fullmatch, re.findall(r"\w+", hint)))
    origin = get_origin(hint) or hint
    cls = origin if isinstance(origin, type) else type(origin)
    if origin is not Annotated and any(
        _library_of(base) in _LIBRARIES
        and (base.__name__ == "Context" or _INJECTED.fullmatch(base.__name__))
        for base in cls.__mro__
    ):
        return True
    return any(is_injected(part) for part in get_args(hint) if not isinstance(part, str))


def _from_langchain(tool: Any) -> ToolDescription:
    schema = tool.tool_call_schema  # which lacks the injected arguments
    if not isinstance(schema, Mapping):
        schema = getattr(schema, "model_json_schema", None) or schema.schema
        # These two repeat the tool's own name and description.
        schema = {k: v for k, v in schema().items() if k not in ("title", "description")}
    elif isinstance(tool.args_schema, Mapping):
        schema = tool.args_schema
    return ToolDescription(_spec(tool, schema, None), tags=tuple(tool.tags or ()))


def _spec(tool: Any, schema: Mapping[str, Any], strict: bool | None) -> dict[str, Any]:
    spec = {"name": tool.name, "description": tool.description or "", "parameters": schema}
    return spec if strict is None else spec | {"strict": strict}

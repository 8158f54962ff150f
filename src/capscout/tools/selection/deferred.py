"""Implements client-side tool search for Anthropic's and OpenAI's deferred tool loading."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from capscout.core.errors import UsageError
from capscout.tools.selection.messages import SEARCH_TOOL, read_call
from capscout.tools.selection.result import ChosenTool, Selection
from capscout.tools.selection.selector import ToolSelector
from capscout.tools.tool import host_of

DeferredForm = Literal["anthropic", "openai-responses"]

_FORM_OF_CALL = {"tool_use": "anthropic", "tool_search_call": "openai-responses"}


def deferred_specs(selector: ToolSelector, form: DeferredForm) -> list[dict[str, Any]]:
    """Return a request's `tools`. The first item of `selector.always` must be the search tool.

    Anthropic needs every spec, and OpenAI only those that are loaded from the start.
    """
    if form not in _FORM_OF_CALL.values():
        raise UsageError(f"{form!r} has no deferred loading; choose anthropic or openai-responses")
    others = selector.optional_tools()
    search, *loaded = Selection([*selector.always, *filter(_is_hosted, others)]).specs(form)
    loaded = [_without("defer_loading", spec) for spec in loaded]
    if form == "anthropic":
        return [search, *loaded, *_deferred(form, others)]
    described = {key: search[key] for key in ("description", "parameters")}
    return [{"type": "tool_search", "execution": "client", **described}, *loaded]


def answer_search(selector: ToolSelector, tool_call: Any) -> dict[str, Any]:
    """Run the model's search, and return the result in the provider's format."""
    kind = (
        tool_call.get("type")
        if isinstance(tool_call, Mapping)
        else getattr(tool_call, "type", None)
    )
    if kind not in _FORM_OF_CALL or (call := read_call(tool_call)).name != SEARCH_TOOL:
        raise UsageError(f"expected a tool_use block for {SEARCH_TOOL}, or a tool_search_call")
    specs = _deferred(_FORM_OF_CALL[kind], selector.search(call.query or ""))
    if kind == "tool_use":
        content = [{"type": "tool_reference", "tool_name": spec["name"]} for spec in specs]
        nothing = [{"type": "text", "text": "No tool matches. Try other words."}]
        return {"type": "tool_result", "tool_use_id": call.id, "content": content or nothing}
    output = {"type": "tool_search_output", "execution": "client", "status": "completed"}
    return {**output, "call_id": call.id, "tools": specs}


def _is_hosted(chosen: ChosenTool) -> bool:
    """Return whether a provider runs the tool. No search can load such a tool."""
    return not chosen.tool.has_spec or bool(host_of(chosen.tool.spec))


def _deferred(form: str, tools: Iterable[ChosenTool]) -> list[dict[str, Any]]:
    # A deferred tool is not in the cached prefix, so it cannot hold a cache breakpoint.
    specs = filter(None, (each.spec(form) for each in tools if not _is_hosted(each)))
    return [_without("cache_control", spec) | {"defer_loading": True} for spec in specs]


def _without(key: str, spec: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in spec.items() if name != key}

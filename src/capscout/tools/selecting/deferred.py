"""Write the requests and answers of Anthropic's and OpenAI's deferred tool loading."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from capscout.core.errors import UsageError
from capscout.tools.selecting.messages import SEARCH_TOOL, Call, read_call
from capscout.tools.selecting.selection import Chosen, Selection
from capscout.tools.spec import host_of

DeferredForm = Literal["anthropic", "openai-responses"]

_FORM_OF_CALL = {"tool_use": "anthropic", "tool_search_call": "openai-responses"}


def is_deferrable(chosen: Chosen) -> bool:
    """Return whether a search can load it. A provider's hosted tools are always sent."""
    return chosen.tool.is_portable and not host_of(chosen.tool.spec)


def request_tools(
    form: str, search: Chosen, loaded: Sequence[Chosen], deferred: Iterable[Chosen]
) -> list[dict[str, Any]]:
    """Return a request's `tools`. Anthropic needs every spec, and OpenAI only the loaded ones."""
    if form not in _FORM_OF_CALL.values():
        raise UsageError(f"{form!r} has no deferred loading; choose anthropic or openai-responses")
    first, *others = Selection([search, *loaded]).specs(form)  # type: ignore[arg-type]
    others = [{k: v for k, v in spec.items() if k != "defer_loading"} for spec in others]
    if form == "anthropic":
        return [first, *others, *_deferred_specs(form, deferred)]
    described = {key: first[key] for key in ("description", "parameters")}
    return [{"type": "tool_search", "execution": "client", **described}, *others]


def read_search(given: Any) -> tuple[str, Call]:
    """Return the form and the content of a model's call of the search."""
    kind = given.get("type") if isinstance(given, Mapping) else getattr(given, "type", None)
    if kind not in _FORM_OF_CALL or (call := read_call(given)).name != SEARCH_TOOL:
        raise UsageError(f"expected a tool_use block for {SEARCH_TOOL}, or a tool_search_call")
    return _FORM_OF_CALL[kind], call


def search_result(form: str, call: Call, found: Sequence[Chosen]) -> dict[str, Any]:
    """Return the block or item that loads the tools found."""
    if form == "anthropic":
        content = [{"type": "tool_reference", "tool_name": each.name} for each in found]
        nothing = [{"type": "text", "text": "No tool matches. Try other words."}]
        return {"type": "tool_result", "tool_use_id": call.id, "content": content or nothing}
    return {
        "type": "tool_search_output",
        "execution": "client",
        "call_id": call.id,
        "status": "completed",
        "tools": _deferred_specs(form, found),
    }


def _deferred_specs(form: str, tools: Iterable[Chosen]) -> list[dict[str, Any]]:
    # A deferred tool is not in the cached prefix, so it cannot hold a cache breakpoint.
    specs = (spec for each in tools if (spec := each.spec(form)))
    return [
        {k: v for k, v in spec.items() if k != "cache_control"} | {"defer_loading": True}
        for spec in specs
    ]

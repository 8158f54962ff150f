"""Provides tool selection for an agent of the OpenAI Agents SDK, by wrapping its model."""

from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing
from functools import cached_property
from typing import Any, Unpack

from agents import (
    Agent,
    FunctionTool,
    Model,
    ModelBehaviorError,
    ModelProvider,
    MultiProvider,
    function_tool,
)
from cachetools import LRUCache

from capscout.core.errors import UsageError
from capscout.files.threads import run_blocking
from capscout.tools.adapters.tool_filter import NAME_IS_TAKEN, SelectOptions, ToolFilter
from capscout.tools.selection.messages import SEARCH_TOOL, Event, read_events

_CONVERSATIONS = 256  # of those whose history the provider keeps
_PARAMETERS = ("system_instructions", "input", "model_settings", "tools")  # the leading ones


def select_tools(
    agent: Agent[Any], *, provider: ModelProvider | None = None, **options: Unpack[SelectOptions]
) -> Agent[Any]:
    """Return a copy of the agent that shows its model a few tools, and one to search for more.

    The options are those of `Toolbox.select`. Function tools are chosen among, those of MCP servers
    included. Hosted tools and handoffs are always sent.

    The copy has a model object of its own, so a `RunConfig`'s `model_provider` does not apply to
    it. If the agent names its model, and you use another provider, pass that as `provider`.
    """
    tool_filter = ToolFilter(**options)
    search = [function_tool(tool_filter.search_tool)] if tool_filter.search_tool else []
    if search and any(tool.name == SEARCH_TOOL for tool in agent.tools):
        raise UsageError(NAME_IS_TAKEN)
    return agent.clone(
        model=_SelectingModel(agent.model, provider, tool_filter),
        model_settings=agent.model_settings,
        tools=[*agent.tools, *search],
    )


class _SelectingModel:
    """Passes everything on to the real model, with fewer tools."""

    def __init__(
        self, model: Model | str | None, provider: ModelProvider | None, tool_filter: ToolFilter
    ) -> None:
        self._given, self._provider, self._filter = model, provider, tool_filter
        self._histories: LRUCache[str, list[Event]] = LRUCache(_CONVERSATIONS)

    @cached_property
    def _model(self) -> Model:
        if isinstance(self._given, Model):
            return self._given
        return (self._provider or MultiProvider()).get_model(self._given)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "_model":
            raise AttributeError(name)
        return getattr(self._model, name)

    async def get_response(self, *args: Any, **kwargs: Any) -> Any:
        args, kwargs, history, hidden = await self._filtered(args, kwargs)
        response = await self._model.get_response(*args, **kwargs)
        await self._check_calls(response.output, hidden)
        self._remember(kwargs.get("conversation_id") or response.response_id, history, response)
        return response

    async def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        args, kwargs, history, hidden = await self._filtered(args, kwargs)
        async with aclosing(self._model.stream_response(*args, **kwargs)) as events:
            async for event in events:
                if event.type == "response.output_item.done":
                    await self._check_calls([event.item], hidden)
                elif response := getattr(event, "response", None):
                    await self._check_calls(response.output or (), hidden)
                if event.type == "response.completed":
                    key = kwargs.get("conversation_id") or event.response.id
                    self._remember(key, history, event.response)
                yield event

    async def _filtered(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any], list[Event], list[FunctionTool]]:
        """Return the filtered arguments, the conversation so far, and the tools left out."""
        request = dict(zip(_PARAMETERS, args, strict=False)) | kwargs
        # Where the provider keeps the history, a request has only what is new.
        key = request.get("conversation_id") or request.get("previous_response_id") or ""
        history = [*self._histories.get(key, ()), *read_events(request["input"])]
        forced = str(request["model_settings"].tool_choice)
        apply = self._filter.apply
        tools = await run_blocking(apply, request["tools"], history, _is_optional, forced)
        hidden = [tool for tool in request["tools"] if not any(tool is each for each in tools)]
        if "tools" in kwargs:
            return args, kwargs | {"tools": tools}, history, hidden
        at = _PARAMETERS.index("tools")
        return (*args[:at], tools, *args[at + 1 :]), kwargs, history, hidden

    async def _check_calls(self, items: Iterable[Any], hidden: list[FunctionTool]) -> None:
        """Stop the run at a call of a refused tool, as the SDK does at a call of an unknown one."""
        for call in (item for item in items if item.type == "function_call"):
            name = ".".join(filter(None, [getattr(call, "namespace", None), call.name]))
            for tool in (tool for tool in hidden if name == tool.qualified_name):
                if why := await run_blocking(self._filter.refusal, tool):
                    raise ModelBehaviorError(why)

    def _remember(self, key: str | None, history: list[Event], response: Any) -> None:
        if key:
            self._histories[key] = [*history, *read_events(response.output)]


# A subclass would answer for the real model wherever the SDK's base class has a default.
Model.register(_SelectingModel)


def _is_optional(tool: Any) -> bool:
    return isinstance(tool, FunctionTool) and not tool.defer_loading

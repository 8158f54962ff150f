"""Provides tool selection as middleware for a LangChain agent."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Unpack

from langchain.agents.middleware import AgentMiddleware, ModelRequest
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, tool

from capscout.files.threads import run_blocking
from capscout.tools.adapters.tool_filter import SelectOptions, ToolFilter


class SelectTools(AgentMiddleware):  # type: ignore[misc]
    """Shows the model a few of the agent's tools on each turn, and a tool to search for more.

    Use it as `create_agent(model, tools, middleware=[SelectTools()])`. The options are those of
    `Toolbox.select`. Dict tools, such as provider-hosted ones, are always sent. A call of a tool
    that is excluded, or that the policy forbids, gets an error and does not run.
    """

    def __init__(self, **options: Unpack[SelectOptions]) -> None:
        super().__init__()
        self._filter = ToolFilter(**options)
        search = self._filter.search_tool
        self.tools = [tool(search, parse_docstring=True)] if search else []

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], Any]) -> Any:
        return handler(self._filtered(request))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[Any]]
    ) -> Any:
        return await handler(await run_blocking(self._filtered, request))

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        return self._refusal(request) or handler(request)

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        return await run_blocking(self._refusal, request) or await handler(request)

    def _refusal(self, request: Any) -> ToolMessage | None:
        if why := request.tool and self._filter.refusal(request.tool):
            call = request.tool_call
            return ToolMessage(why, name=call["name"], tool_call_id=call["id"], status="error")
        return None

    def _filtered(self, request: ModelRequest) -> ModelRequest:
        forced = request.tool_choice
        if isinstance(forced, Mapping):
            forced = forced.get("function", forced).get("name")
        tools = self._filter.apply(
            request.tools, request.messages, lambda each: isinstance(each, BaseTool), str(forced)
        )
        return request.override(tools=tools)

"""Provides tool selection as a capability of a pydantic-ai agent."""

from typing import Any, Unpack

from pydantic_ai import AbstractToolset, CombinedToolset, FunctionToolset, RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.tools import ToolDefinition

from capscout.files.threads import run_blocking
from capscout.tools.adapters.tool_filter import SelectOptions, ToolFilter
from capscout.tools.selection.messages import SEARCH_TOOL


class SelectTools(AbstractCapability[Any]):  # type: ignore[misc]
    """Shows the model a few of the agent's tools on each turn, and a tool to search for more.

    `Agent(model, tools=tools, capabilities=[SelectTools()])`. The options are those of
    `Toolbox.select`. It chooses among the tools of every toolset, those of MCP servers included.
    """

    def __init__(self, **options: Unpack[SelectOptions]) -> None:
        super().__init__()
        self._filter = ToolFilter(**options)

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        if search := self._filter.search_tool:
            toolset = CombinedToolset([toolset, FunctionToolset([search])])
        return toolset.prepared(self._filtered)

    async def _filtered(
        self, context: RunContext[Any], tools: list[ToolDefinition]
    ) -> list[ToolDefinition]:
        if any(each.defer_loading for each in tools):  # pydantic-ai then adds a search of that name
            tools = [each for each in tools if each.name != SEARCH_TOOL]
        return await run_blocking(self._filter.apply, tools, context.messages, _is_optional)


def _is_optional(tool: ToolDefinition) -> bool:
    """Return False for what pydantic-ai manages itself: deferred tools, and tools of its own."""
    return not (tool.defer_loading or tool.tool_kind)

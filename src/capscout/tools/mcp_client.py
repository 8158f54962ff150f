"""Lists and calls a configured MCP server's tools. Callers must have a person's approval."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from capscout.core.errors import ErrorKind, SourceFailure, UsageError
from capscout.core.values.text import shorten
from capscout.harnesses.servers.launch import Launch
from capscout.tools.probed import ToolList

if TYPE_CHECKING:
    from mcp import Client

MAX_TOOLS = 5000
_MAX_PAGES = 500
_SHORTEST_SECRET = 6
_SHOWN = {"name", "title", "description", "input_schema", "output_schema", "annotations"}


def require_sdk() -> None:
    if find_spec("mcp") is None:
        raise UsageError("this needs the MCP SDK; in capscout's clone, run: pip install '.[mcp]'")


async def describe_server(launch: Launch, timeout: float) -> ToolList:
    """Return the server's instructions, and all of each tool that a model may be shown."""
    tools: list[dict[str, Any]] = []
    cursor = None
    async with _connected(launch, timeout) as client:
        instructions = client.instructions or ""
        for _ in range(_MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += (
                tool.model_dump(mode="json", by_alias=True, exclude_none=True, include=_SHOWN)
                for tool in page.tools
            )
            if (cursor := page.next_cursor) is None or len(tools) > MAX_TOOLS:
                break
    if cursor is not None or len(tools) > MAX_TOOLS:
        raise SourceFailure(f"it lists more than {MAX_TOOLS:,} tools or {_MAX_PAGES} pages")
    return ToolList(tools, instructions)


async def call_tool(launch: Launch, name: str, arguments: Mapping[str, Any], timeout: float) -> Any:
    """Return the tool's structured result, or else `{"content": [...]}`."""
    async with _connected(launch, timeout) as client:
        result = await client.call_tool(name, dict(arguments))
    blocks = [b.model_dump(mode="json", by_alias=True, exclude_none=True) for b in result.content]
    if result.is_error:
        raise SourceFailure(_masked(" ".join(block.get("text", "") for block in blocks), launch))
    return {"content": blocks} if result.structured_content is None else result.structured_content


@asynccontextmanager
async def _connected(launch: Launch, timeout: float) -> AsyncIterator["Client"]:
    """Start or connect to the server. Any failure becomes a SourceFailure without secrets."""
    require_sdk()
    from mcp import Client

    try:
        async with asyncio.timeout(timeout), AsyncExitStack() as stack:
            yield await stack.enter_async_context(Client(await _transport(launch, stack)))
    except TimeoutError:
        raise SourceFailure(f"no answer within {timeout:g} s", kind=ErrorKind.TIMEOUT) from None
    except Exception as error:
        cause: BaseException = error
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        raise SourceFailure(_masked(str(cause) or type(cause).__name__, launch)) from None


async def _transport(launch: Launch, stack: AsyncExitStack) -> Any:
    if launch.command:
        from mcp import StdioServerParameters, stdio_client

        server = StdioServerParameters(
            command=launch.command, args=list(launch.args), env=dict(launch.env), cwd=launch.cwd
        )
        # What a server logs may hold its secrets, and control characters.
        return stdio_client(server, errlog=stack.enter_context(open(os.devnull, "w")))
    if launch.transport == "sse":
        from mcp.client.sse import sse_client

        return sse_client(launch.url or "", headers=dict(launch.headers))
    if launch.transport == "http":
        import httpx2
        from mcp.client.streamable_http import streamable_http_client

        http = httpx2.AsyncClient(headers=dict(launch.headers), timeout=None)
        return streamable_http_client(
            launch.url or "", http_client=await stack.enter_async_context(http)
        )
    raise SourceFailure(f"the MCP SDK has no {launch.transport} transport")


def _masked(text: str, launch: Launch) -> str:
    """Return a server's message without the secrets that it was started with."""
    values = (*launch.env.values(), *launch.headers.values(), *launch.args, launch.url or "")
    for secret in (word for value in values for word in value.split()):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "***")
    return shorten(text, 500)

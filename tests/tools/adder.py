"""A real MCP server for the tests. It leaves a mark when it starts."""

import os
import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

Path(sys.argv[1]).touch()
server = MCPServer("adder")


@server.tool()
def add_numbers(a: int, b: int = 1) -> dict[str, int]:
    """Add two numbers."""
    if a < 0:
        raise ToolError(f"refused with {os.environ['ADDER_KEY']}")
    return {"sum": a + b}


server.run()

"""A real MCP server that lists the tools and instructions in a JSON file."""

import json
import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer

told = json.loads(Path(sys.argv[1]).read_text())
server = MCPServer("listing", instructions=told.pop("instructions", None))
for name, description in told.items():
    server.add_tool(lambda: "", name=name, description=description)
server.run()

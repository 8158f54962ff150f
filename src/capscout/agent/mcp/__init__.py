"""The MCP server, through which an agent can search, inspect and keep records without a shell."""

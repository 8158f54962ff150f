"""What runs inside a coding agent: the hook, its setup, the doctor and the MCP server."""

"""The MCP server, which lets a coding agent use capscout without a shell."""

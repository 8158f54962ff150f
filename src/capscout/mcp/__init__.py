"""capscout's MCP server."""

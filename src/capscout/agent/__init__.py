"""Integrates capscout with harnesses (coding agents such as Claude Code).

`hook` suggests installed skills for each prompt, and `mcp` is an MCP server with capscout's tools.
`setup` adds both to a harness's settings, and `doctor` checks that they work.
"""

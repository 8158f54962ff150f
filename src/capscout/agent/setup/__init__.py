"""Adds capscout's own hook, MCP server, permissions and skills to a harness, and removes them.

`contents` and `permissions` say what a harness needs, as `Addition`s. `editing` plans the edits of
the user's files, and `applying` makes them. `detection` finds a setup that is already there.
"""

"""Implements `capscout setup`, which adds capscout to a harness (coding agent) or removes it.

A setup consists of the prompt hook, the MCP server, permission rules and capscout's own skills.
`contents` and `permissions` list the settings to add, as `Addition`s. `editing` plans the file
edits, and `applying` makes them. `detection` finds an existing setup.
"""

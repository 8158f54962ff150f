"""Describes the harnesses (coding agents such as Claude Code) and reads their files.

`table` has one row for each harness. Five search sources list what is installed on this machine:
`builtins`, `skills`, `agents`, `plugins` and `servers`. `registration` generates the command or the
settings that add an MCP server or a plugin to a harness.
"""

from capscout.harnesses.harness import Harness, McpFile
from capscout.harnesses.paths import Scope
from capscout.harnesses.table import HARNESSES, detect_harness, harness_named

__all__ = ["HARNESSES", "Harness", "McpFile", "Scope", "detect_harness", "harness_named"]

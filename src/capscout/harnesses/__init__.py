"""Describes the harnesses, which are the programs that run agents, and reads their files.

`table` has one row for each harness. Five sources list what is on this machine: `builtins`,
`skills`, `agents`, `plugins` and `servers`. `registration` writes the command or the settings that
add a server or a plugin to a harness.
"""

from capscout.harnesses.harness import Harness, McpFile
from capscout.harnesses.paths import Scope
from capscout.harnesses.table import HARNESSES, detect_harness, harness_named

__all__ = ["HARNESSES", "Harness", "McpFile", "Scope", "detect_harness", "harness_named"]

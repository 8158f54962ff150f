# ruff: noqa  # FORWARD
# fmt: off
from capscout.harnesses.builtins import BUILT_IN_TOOLS as BUILT_IN_TOOLS  # noqa: F401  # FORWARD
from capscout.harnesses.builtins import tool_names as tool_names  # noqa: F401  # FORWARD
__all__ = ["BUILT_IN_TOOLS", "tool_names"]  # FORWARD

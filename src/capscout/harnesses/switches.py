# ruff: noqa  # FORWARD
# fmt: off
from capscout.harnesses.installed.switches import switch_for as switch_for  # noqa: F401  # FORWARD
from capscout.harnesses.installed.switches import typed_names as typed_names  # noqa: F401  # FORWARD
__all__ = ["switch_for", "typed_names"]  # FORWARD

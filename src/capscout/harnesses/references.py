# ruff: noqa  # FORWARD
# fmt: off
from capscout.harnesses.skills import read_references as read_references  # noqa: F401  # FORWARD
__all__ = ["read_references"]  # FORWARD

# ruff: noqa  # FORWARD
# fmt: off
from capscout.harnesses.plugins import installed_plugins as installed_plugins  # noqa: F401  # FORWARD
__all__ = ["installed_plugins"]  # FORWARD

# ruff: noqa  # FORWARD
# fmt: off
from capscout.agent.setup.detection import is_set_up_anywhere as is_wired_anywhere  # noqa: F401  # FORWARD
__all__ = ["is_wired_anywhere"]  # FORWARD

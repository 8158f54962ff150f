# ruff: noqa  # FORWARD
# fmt: off
from capscout.harnesses.skills import listing_cost as listing_cost  # noqa: F401  # FORWARD
__all__ = ["listing_cost"]  # FORWARD

# ruff: noqa  # FORWARD
# fmt: off
from capscout.harnesses.registration import registration_for as wiring_of  # noqa: F401  # FORWARD
__all__ = ["wiring_of"]  # FORWARD

# ruff: noqa  # FORWARD
# fmt: off
from capscout.harnesses.table import HARNESSES as HARNESSES  # noqa: F401  # FORWARD
from capscout.harnesses.table import SHARED_SKILLS as SHARED_SKILLS  # noqa: F401  # FORWARD
from capscout.harnesses.table import harness_named as harness_named  # noqa: F401  # FORWARD
from capscout.harnesses.table import harness_in_use as harness_in_use  # noqa: F401  # FORWARD
from capscout.harnesses.table import detect_harness as detect_harness  # noqa: F401  # FORWARD
__all__ = ["HARNESSES", "SHARED_SKILLS", "detect_harness", "harness_in_use", "harness_named"]  # FORWARD

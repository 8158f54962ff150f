# ruff: noqa  # FORWARD
# fmt: off
from capscout.harnesses.installed.walk import is_skill_file as is_skill_file  # noqa: F401  # FORWARD
from capscout.harnesses.installed.walk import IGNORED_FOLDERS as PASSED_OVER  # noqa: F401  # FORWARD
__all__ = ["PASSED_OVER", "is_skill_file"]  # FORWARD

# ruff: noqa  # FORWARD
# fmt: off
from capscout.harnesses.installed.origins import OURS as OURS  # noqa: F401  # FORWARD
from capscout.harnesses.installed.origins import LOCK_NAME as LOCK_NAME  # noqa: F401  # FORWARD
from capscout.harnesses.installed.origins import directory_name as directory_name  # noqa: F401  # FORWARD
from capscout.harnesses.installed.origins import is_same_directory as is_same_directory  # noqa: F401  # FORWARD
__all__ = ["LOCK_NAME", "OURS", "directory_name", "is_same_directory"]  # FORWARD

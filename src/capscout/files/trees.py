# ruff: noqa
# fmt: off
from capscout.files.folders import delete_tree as discard  # FORWARD
from capscout.files.folders import is_folder as is_folder  # FORWARD
from capscout.files.folders import walk_tree as within  # FORWARD
__all__ = ["discard", "is_folder", "within"]  # FORWARD

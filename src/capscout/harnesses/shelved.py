# ruff: noqa  # FORWARD
# fmt: off
from capscout.harnesses.installed.shelf import Relink as Relink  # noqa: F401  # FORWARD
from capscout.harnesses.installed.shelf import Shelved as Shelved  # noqa: F401  # FORWARD
from capscout.harnesses.installed.shelf import NameOnly as NameOnly  # noqa: F401  # FORWARD
from capscout.harnesses.installed.shelf import shelf_file as shelf_file  # noqa: F401  # FORWARD
from capscout.harnesses.installed.shelf import in_place_file as in_place_file  # noqa: F401  # FORWARD
from capscout.harnesses.installed.shelf import read_shelf as read_shelf  # noqa: F401  # FORWARD
from capscout.harnesses.installed.shelf import read_in_place as read_in_place  # noqa: F401  # FORWARD
from capscout.harnesses.installed.shelf import shelf_bytes as shelf_bytes  # noqa: F401  # FORWARD
from capscout.harnesses.installed.shelf import free_folder as free_folder  # noqa: F401  # FORWARD
from capscout.harnesses.installed.shelf import profile_folders as profile_folders  # noqa: F401  # FORWARD
__all__ = ["NameOnly", "Relink", "Shelved", "free_folder", "in_place_file", "profile_folders", "read_in_place", "read_shelf", "shelf_bytes", "shelf_file"]  # FORWARD

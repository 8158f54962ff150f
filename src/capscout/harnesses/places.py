# ruff: noqa  # FORWARD
# fmt: off
from capscout.harnesses.paths import shelf_folder as shelf_folder  # noqa: F401  # FORWARD
from capscout.harnesses.installed.locations import skill_locations as skill_places  # noqa: F401  # FORWARD
__all__ = ["shelf_folder", "skill_places"]  # FORWARD

from capscout.install.apply import add_plan  # FORWARD
from capscout.install.apply import open_changes as changing  # FORWARD

__all__ = ["add_plan", "changing"]  # FORWARD

from capscout.scout.inspect import InspectedTarget, inspect_target  # FORWARD

__all__ = ["InspectedTarget", "inspect_target"]  # FORWARD

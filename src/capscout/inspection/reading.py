from capscout.inspection.results import InspectedFiles as Reading  # FORWARD

__all__ = ["Reading"]  # FORWARD

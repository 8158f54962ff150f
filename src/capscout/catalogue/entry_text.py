from capscout.catalogue.rendering import (
    day,  # FORWARD
    facts,  # FORWARD
)

__all__ = ["day", "facts"]  # FORWARD

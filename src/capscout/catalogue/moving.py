from capscout.catalogue.transfer import (
    pull,  # FORWARD
    push,  # FORWARD
)

__all__ = ["pull", "push"]  # FORWARD

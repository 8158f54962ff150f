from capscout.catalogue.tables import version_of  # FORWARD

__all__ = ["version_of"]  # FORWARD

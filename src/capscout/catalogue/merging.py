from capscout.catalogue.transfer import Imported  # FORWARD

__all__ = ["Imported"]  # FORWARD

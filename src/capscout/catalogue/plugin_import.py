from capscout.catalogue.transfer import import_catalogue  # FORWARD

__all__ = ["import_catalogue"]  # FORWARD

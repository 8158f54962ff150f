from capscout.catalogue.rendering import export_catalogue  # FORWARD

__all__ = ["export_catalogue"]  # FORWARD

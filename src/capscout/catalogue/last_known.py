from capscout.catalogue.reader import CatalogueReader as LastKnown  # FORWARD
from capscout.catalogue.reader import CatalogueSnapshot as Known  # FORWARD

__all__ = ["Known", "LastKnown"]  # FORWARD

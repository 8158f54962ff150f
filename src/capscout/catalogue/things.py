from capscout.catalogue.ids import candidate_id_of, row_named  # FORWARD

__all__ = ["candidate_id_of", "row_named"]  # FORWARD

from capscout.core.risk.documents.passage import filled_lines as filled_lines  # FORWARD

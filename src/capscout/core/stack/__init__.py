"""What a project is made of, and how a candidate stands to that."""

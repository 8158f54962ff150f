"""Reading the project's stack from disk, and suggesting what fits it."""

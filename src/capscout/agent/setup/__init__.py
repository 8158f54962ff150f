"""Wiring capscout itself into a harness, and taking it out again."""

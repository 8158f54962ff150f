"""Turns the answers of a search's sources into a report: merging, ranking and deciding."""

"""Stores what searches leave behind: saved reports, and whether each choice worked."""

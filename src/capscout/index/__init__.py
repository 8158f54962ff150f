"""Cuts a long list of candidates to the few that are worth judging for a task."""

from capscout.index.listing import Listing, StoredListing

__all__ = ["Listing", "StoredListing"]

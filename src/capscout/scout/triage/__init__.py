"""Searches for a queued task, and selects the few candidates that deserve a hearing."""

"""Searches for a queued task, and selects the few candidates that deserve a hearing."""

from capscout.triage.scouting import Scouted, scout_task

__all__ = ["Scouted", "scout_task"]

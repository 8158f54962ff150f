"""From a queued task to the few finds that deserve a hearing."""

from capscout.triage.scouting import Scouted, scout_task

__all__ = ["Scouted", "scout_task"]

"""The public names for scouting a queued task."""

from capscout.scout.triage.scouting import Scouted, scout_task

__all__ = ["Scouted", "scout_task"]

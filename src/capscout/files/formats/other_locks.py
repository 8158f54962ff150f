# ruff: noqa
# fmt: off
from capscout.files.formats.provenance import PROJECT_LOCK as PROJECT_LOCK  # FORWARD
from capscout.files.formats.provenance import read_skills_lock as read_other_lock  # FORWARD
from capscout.files.formats.provenance import user_locks as user_locks  # FORWARD
__all__ = ["PROJECT_LOCK", "read_other_lock", "user_locks"]  # FORWARD

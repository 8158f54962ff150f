"""Counts how often skills, subagents and MCP servers are used, from coding agents' transcripts.

A transcript is a conversation log; none of its text is stored. Every search imports this module, so
it imports the database code only if there is something to read.
"""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from threading import Lock

from cachetools import LRUCache, cached

from capscout.files.row_file import StoreError
from capscout.files.safe_io import file_stamp
from capscout.harnesses.paths import user_path
from capscout.harnesses.table import HARNESSES
from capscout.settings import Settings

_FRESH_SECONDS = 600


def usage_file(settings: Settings) -> Path:
    return settings.data_dir / "usage.db"


def transcript_folder(template: str, settings: Settings) -> tuple[str, str]:
    """Split a path template for transcripts into a folder and a glob pattern below it."""
    folder, pattern = re.split(r"/(?=[^/]*\*)", template, maxsplit=1)
    return user_path(folder, settings), pattern


def recent_use_counts(settings: Settings) -> dict[str, int]:
    """Return the use counts by `usage_key`. Raises StoreError if the usage database is damaged.

    If the database is over ten minutes old, it first gets a quick update from recent transcripts.
    """
    file = usage_file(settings)
    templates = (template for harness in HARNESSES for template in harness.transcripts)
    folders = (transcript_folder(template, settings)[0] for template in templates)
    if (is_new := not os.path.exists(file)) and not any(map(os.path.isdir, folders)):
        return {}
    from capscout.scout.usage.store import open_store

    if is_new or abs(time.time() - file.stat().st_mtime) > _FRESH_SECONDS:
        # If a sandbox forbids writing or the database is busy, a later run will update it.
        with suppress(StoreError, OSError), open_store(settings, wait_seconds=0.2) as store:
            file.touch()
            store.catch_up(settings, is_quick=True)
    return _use_counts(settings, stamp) if (stamp := file_stamp(file)) else {}


@cached(LRUCache(4), key=lambda settings, stamp: (settings.data_dir, stamp), lock=Lock())
def _use_counts(settings: Settings, stamp: str) -> dict[str, int]:
    from capscout.scout.usage.store import open_store

    with open_store(settings, wait_seconds=1) as store:
        return {key: total.uses for key, total in store.totals().items()}

"""Counts uses of skills, agents and servers in the harnesses' transcripts, keeping no text.

Every search imports this module, so it imports the store only if there is something to read.
"""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from capscout.files.row_file import StoreError
from capscout.harnesses.paths import user_path
from capscout.harnesses.table import HARNESSES
from capscout.settings import Settings

_FRESH_SECONDS = 600


def usage_file(settings: Settings) -> Path:
    return settings.data_dir / "usage.db"


def transcript_folder(place: str, settings: Settings) -> tuple[str, str]:
    """Split a harness's place for transcripts into a folder and a glob pattern below it."""
    folder, pattern = re.split(r"/(?=[^/]*\*)", place, maxsplit=1)
    return user_path(folder, settings), pattern


def recent_use_counts(settings: Settings) -> dict[str, int]:
    """Return the uses under each `usage_key`. Raises StoreError if the record is damaged.

    At most once in ten minutes, a little of what is new in the transcripts is read first.
    """
    file = usage_file(settings)
    places = (place for harness in HARNESSES for place in harness.transcripts)
    folders = (transcript_folder(place, settings)[0] for place in places)
    if (is_new := not os.path.exists(file)) and not any(map(os.path.isdir, folders)):
        return {}
    from capscout.scout.usage.store import open_store

    if is_new or abs(time.time() - file.stat().st_mtime) > _FRESH_SECONDS:
        # A sandbox may forbid writing, and the counts can wait for another process.
        with suppress(StoreError, OSError), open_store(settings, wait_seconds=0.2) as store:
            file.touch()
            store.catch_up(settings, is_quick=True)
    if not os.path.exists(file):
        return {}
    with open_store(settings, wait_seconds=1) as store:
        return {key: total.uses for key, total in store.totals().items()}

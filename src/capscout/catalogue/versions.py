"""Optimistic concurrency: a write names the version of the row that the person saw."""

import hashlib
import json
import re

from capscout.files.row_file import Row, StoreError


def version_of(row: Row) -> str:
    """Return a digest of the row. It is not stored, so another program's edits change it too."""
    text = json.dumps(row, sort_keys=True)
    text = re.sub(r"(?<=\d)\.0(?=[,}\]])", "", text)  # JavaScript writes 8.0 back as 8.
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def check_version(row: Row, expected: str | None) -> None:
    """Raise StoreError if a version is expected and the row no longer has it."""
    if expected not in (None, version_of(row)):
        name = row.get("name") or "the task"
        raise StoreError(f"{name!s:.80} has changed since it was shown; look at it again")

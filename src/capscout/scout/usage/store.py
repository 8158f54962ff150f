"""The usage database, `usage.db`, which counts uses of skills, subagents and MCP servers.

It is updated from the transcripts (conversation logs) of each harness (coding agent), and outlasts
them. It stores times, and hashes of names, ids and paths, but no prompts or arguments.
"""

import math
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

from attrs import astuple

from capscout.core.errors import FormatError
from capscout.core.preferences import usage_key
from capscout.files.formats.documents import read_json
from capscout.files.formats.records import count, table
from capscout.files.private import make_private_folder
from capscout.files.row_file import StoreError
from capscout.files.safe_io import read_bytes
from capscout.harnesses.table import harness_named
from capscout.scout.usage import usage_file
from capscout.scout.usage.transcripts import (
    Bookmark,
    TranscriptUpdate,
    digest,
    find_transcripts,
    read_new,
)
from capscout.settings import Settings

VERSION = 1
# These limit the quick update that the hook and searches run.
QUICK_BYTES = 8 * 1024 * 1024
QUICK_DAYS = 3
_BATCH_BYTES = 64 * 1024 * 1024
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS bookmarks (
    transcript PRIMARY KEY, stamp, position, tail, bad_lines, is_cut_short, is_known_format);
CREATE TABLE IF NOT EXISTS conversations (id, harness, started, PRIMARY KEY (id, harness));
CREATE TABLE IF NOT EXISTS uses (id PRIMARY KEY, harness, conversation, key, at);
CREATE INDEX IF NOT EXISTS uses_by_conversation ON uses (conversation, key);
CREATE TABLE IF NOT EXISTS totals (harness, key, uses, last, PRIMARY KEY (harness, key));
CREATE TRIGGER IF NOT EXISTS count_use AFTER INSERT ON uses BEGIN
    INSERT INTO totals VALUES (new.harness, new.key, 1, new.at)
    ON CONFLICT (harness, key) DO UPDATE SET uses = uses + 1, last = max(last, new.at);
END;
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Total(NamedTuple):
    uses: int
    last: float


class Coverage(NamedTuple):
    """How much of one harness's history is in the database."""

    conversations: int
    since: float


class Skipped(NamedTuple):
    lines: int = 0  # Truncated, malformed, or longer than `MAX_LINE_BYTES`.
    files: int = 0  # Unreadable, or in an unknown format.


class UsageStore:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def totals(self) -> dict[str, Total]:
        """Return the totals by `usage_key`, summed over all harnesses."""
        query = "SELECT key, sum(uses), max(last) FROM totals GROUP BY key"
        return {key: Total(*rest) for key, *rest in self._rows(query)}

    def coverage(self) -> dict[str, Coverage]:
        query = "SELECT harness, count(*), min(started) FROM conversations GROUP BY harness"
        return {harness: Coverage(*rest) for harness, *rest in self._rows(query)}

    def last_use_in(self, conversation: str, keys: Sequence[str]) -> float | None:
        query = "SELECT max(at) FROM uses WHERE conversation = ? AND key = ?"
        times = (self._rows(query, conversation, key)[0][0] for key in keys)
        return max(filter(None, times), default=None)

    def has_read(self, conversation: str) -> bool:
        return bool(self._rows("SELECT 1 FROM conversations WHERE id = ?", conversation))

    def catch_up(self, settings: Settings, *, is_quick: bool) -> Skipped:
        """Store the transcripts' new uses. `is_quick` applies `QUICK_BYTES` and `QUICK_DAYS`."""
        oldest = time.time() - QUICK_DAYS * 24 * 3600 if is_quick else -math.inf
        left = QUICK_BYTES if is_quick else math.inf
        lines = files = unsaved_bytes = 0
        unsaved: list[TranscriptUpdate] = []
        for transcript in find_transcripts(settings):
            if transcript.modified < oldest or left <= 0:
                break
            rows = self._rows(
                "SELECT * FROM bookmarks WHERE transcript = ?", digest(transcript.path)
            )
            bookmark = Bookmark(*rows[0][1:]) if rows else Bookmark()
            if bookmark.stamp != transcript.stamp:
                try:
                    unsaved.append(read_new(transcript, bookmark, left))
                except OSError:
                    files += 1
                    continue
                left -= unsaved[-1].bytes_read
                unsaved_bytes += unsaved[-1].bytes_read
            if bookmark.is_known_format:
                lines += bookmark.bad_lines + bookmark.is_cut_short
            else:
                files += 1
            if unsaved_bytes > _BATCH_BYTES:
                self._save(unsaved)
                unsaved, unsaved_bytes = [], 0
        self._save(unsaved)
        if not is_quick:
            self._import_claude_code_counts(settings)
        return Skipped(lines, files)

    def _save(self, updates: Sequence[TranscriptUpdate]) -> None:
        """Save the updates in one short transaction. Uses that are already stored are ignored."""
        with self._database as database:
            for update in updates:
                path, harness = update.transcript.path, update.transcript.harness
                database.execute(
                    "REPLACE INTO bookmarks VALUES (?, ?, ?, ?, ?, ?, ?)",
                    (digest(path), *astuple(update.bookmark)),
                )
                database.executemany(
                    "INSERT OR IGNORE INTO uses VALUES (?, ?, ?, ?, ?)", update.uses
                )
                database.executemany(
                    "INSERT OR IGNORE INTO conversations VALUES (?, ?, ?)",
                    [(id, harness, started) for id, started in update.conversations.items()],
                )

    def _import_claude_code_counts(self, settings: Settings) -> None:
        """Import Claude Code's own use counts, which cover transcripts it has deleted."""
        files = (each for each in harness_named("claude-code").mcp_files if each.scope == "user")
        with suppress(OSError, FormatError), self._database as database:
            state = read_json(read_bytes(next(files).path(settings), 8 * QUICK_BYTES))
            for name, tally in table(table(state).get("skillUsage")).items():
                uses, last = (count(table(tally).get(key)) for key in ("usageCount", "lastUsedAt"))
                if uses and last and max(uses, last) < 1000 * time.time() * 2:
                    database.execute(
                        "INSERT INTO totals VALUES ('claude-code', ?, ?, ?)"
                        " ON CONFLICT (harness, key) DO UPDATE"
                        " SET uses = max(uses, excluded.uses), last = max(last, excluded.last)",
                        (usage_key("skill", name), uses, last / 1000),
                    )

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self._database.execute(query, values).fetchall()


@contextmanager
def open_store(settings: Settings, *, wait_seconds: float = 30) -> Iterator[UsageStore]:
    """Open the usage database, creating it if needed. Raises StoreError if it cannot be used."""
    path = usage_file(settings)
    try:
        make_private_folder(path.parent)
        os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
        with closing(sqlite3.connect(path, timeout=wait_seconds)) as database:
            [version] = database.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise StoreError(
                    f"{path}: version {version} is newer than this capscout reads ({VERSION})."
                    " It was left untouched; upgrade capscout"
                )
            if version == 0:
                database.executescript(_SCHEMA)
            yield UsageStore(database)
    except (OSError, sqlite3.OperationalError) as error:
        raise StoreError(f"{path}: cannot be used: {error}") from None
    except sqlite3.Error as error:
        raise StoreError(
            f"{path}: damaged ({error}); move it away, then run `capscout usage` to rebuild it"
        ) from None

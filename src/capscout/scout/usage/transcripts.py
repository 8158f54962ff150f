"""Finds the transcripts (conversation logs) of each harness (coding agent), and reads new uses.

Each transcript has a `Bookmark`, so that reading resumes where it last stopped.
"""

import glob
import hashlib
import json
import os
import re
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from attrs import define, field

from capscout.core.preferences import usage_key
from capscout.files.formats.records import Record, moment, table, text
from capscout.files.threads import checkpoint
from capscout.harnesses.table import harness_named
from capscout.scout.usage import transcript_folder
from capscout.scout.usage.records import FORMATS, uses_in
from capscout.settings import Settings

MAX_LINE_BYTES = 8 * 1024 * 1024
_HEAD_BYTES = 256 * 1024
_CHECKED_BYTES = 256
# Call ids this long are globally unique, so they deduplicate calls copied into forked
# conversations.
_UNIQUE_ID_LENGTH = 20
# OpenCode fills in a call's arguments later, so this many of the last rows are read again.
_UNFINISHED_ROWS = 100
_PARTS = """
SELECT rowid, id, CAST(session_id AS TEXT), CAST(time_created AS REAL), CAST(data AS TEXT) FROM part
WHERE rowid > ? AND session_id NOTNULL AND time_created NOTNULL AND data NOTNULL ORDER BY rowid
"""
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_CONVERSATION = re.compile(rb'"session(?:Id|_id)":\s*"([^"\\]+)"')
_WORKING_FOLDER = re.compile(rb'"cwd":\s*("(?:[^"\\]|\\.)+")')
_TIMESTAMP = re.compile(rb'"(?:timestamp|startTime)":\s*"([^"]+)"')


class Transcript(NamedTuple):
    harness: str
    path: str
    size: int
    modified: float

    @property
    def is_database(self) -> bool:
        return self.path.endswith(".db")

    @property
    def stamp(self) -> str:
        return f"{self.size} {self.modified}"


class UseRecord(NamedTuple):
    id: str
    harness: str
    conversation: str
    key: str  # The `usage_key` of what was used.
    at: float


@define
class Bookmark:
    """How far a transcript has been read."""

    stamp: str = ""  # `Transcript.stamp` as of the last complete read.
    position: int = 0  # A byte offset in a file, or a row id in a database.
    tail: str = ""  # A hash of what precedes `position`, to detect a rewritten transcript.
    bad_lines: int = 0
    is_cut_short: bool = False  # Whether the last line is incomplete.
    is_known_format: bool = False


@define
class TranscriptUpdate:
    """What was new in one transcript."""

    transcript: Transcript
    bookmark: Bookmark
    uses: list[UseRecord] = field(factory=list)
    conversations: dict[str, float] = field(factory=dict)  # Maps each id to its start time.
    bytes_read: int = 0


def digest(value: str | bytes) -> str:
    content = value.encode(errors="replace") if isinstance(value, str) else value
    return hashlib.sha256(content).hexdigest()[:20]


def find_transcripts(settings: Settings) -> list[Transcript]:
    """Return every harness's transcripts, the newest first."""
    found: list[Transcript] = []
    for harness in FORMATS:
        for position in harness_named(harness).transcripts:
            root, pattern = transcript_folder(position, settings)
            for name in glob.iglob(pattern, root_dir=root, recursive=True):
                with suppress(OSError):  # It was deleted just now, or is a dead link.
                    found += _transcript(harness, os.path.join(root, name))
    return sorted(found, key=lambda transcript: -transcript.modified)


def read_new(transcript: Transcript, bookmark: Bookmark, max_bytes: float) -> TranscriptUpdate:
    """Resume at the bookmark and advance it. Raises OSError if the file cannot be opened."""
    update = TranscriptUpdate(transcript, bookmark)
    if transcript.is_database:
        _read_database(update, max_bytes)
    else:
        with open(transcript.path, "rb") as file:
            _read_lines(update, file, max_bytes)
    return update


def working_folders(transcript: Transcript) -> list[str]:
    """Return the folders in which a transcript's latest conversations took place."""
    with suppress(OSError, ValueError, sqlite3.Error):
        if transcript.is_database:
            with _opened(transcript) as database:
                query = "SELECT directory FROM session ORDER BY time_updated DESC LIMIT 200"
                return [str(folder) for (folder,) in database.execute(query)]
        if transcript.harness == "gemini-cli":
            return [(Path(transcript.path).parents[1] / ".project_root").read_text().strip()]
        with open(transcript.path, "rb") as file:
            if found := _WORKING_FOLDER.search(file.read(_HEAD_BYTES)):
                return [json.loads(found[1])]
    return []


def _transcript(harness: str, path: str) -> Iterator[Transcript]:
    status = os.stat(path)
    size, modified = status.st_size, status.st_mtime
    if path.endswith(".db") and os.path.exists(log := f"{path}-wal") and os.path.getsize(log):
        size, modified = size + os.path.getsize(log), max(modified, os.path.getmtime(log))
    if stat.S_ISREG(status.st_mode) and size:
        yield Transcript(harness, path, size, modified)


def _read_lines(update: TranscriptUpdate, file: BinaryIO, max_bytes: float) -> None:
    transcript, bookmark = update.transcript, update.bookmark
    form, head = FORMATS[transcript.harness], file.read(_HEAD_BYTES)
    conversation = _conversation_of(transcript, head)
    if bookmark.position and _tail_hash(file, bookmark.position) != bookmark.tail:
        bookmark.position = bookmark.bad_lines = 0
    file.seek(bookmark.position)
    bookmark.stamp, bookmark.is_cut_short = "", False
    while line := file.readline(MAX_LINE_BYTES):
        length = len(line)
        while not line.endswith(b"\n") and (rest := file.readline(MAX_LINE_BYTES)):
            # Discard an oversized line. Keeping only its last byte makes it count as malformed.
            length, line = length + len(rest), rest[-1:]
        is_object = _is_an_object(line)
        if not line.endswith(b"\n") and (not is_object or _parsed(line) is None):
            bookmark.is_cut_short = True  # It is read again once it has grown.
            break
        if not is_object:
            bookmark.bad_lines += bool(line.strip()) or length > len(line)
        else:
            bookmark.is_known_format = bookmark.is_known_format or form.signature in line
            if any(marker in line for marker in form.markers):
                _collect_uses(update, line, conversation, str(bookmark.position))
        bookmark.position += length
        update.bytes_read += length
        if update.bytes_read > max_bytes:
            break
    bookmark.tail = _tail_hash(file, bookmark.position)
    if update.bytes_read <= max_bytes:
        bookmark.stamp = transcript.stamp
        if bookmark.is_known_format:
            started = _TIMESTAMP.search(head)
            timestamp = started and started[1].decode(errors="replace")
            update.conversations[conversation] = _time_of(timestamp, transcript)


def _read_database(update: TranscriptUpdate, max_bytes: float) -> None:
    """Read OpenCode's table of message parts, in the order in which the rows were added."""
    bookmark = update.bookmark
    bookmark.stamp, bookmark.is_known_format = "", False
    with suppress(sqlite3.Error), _opened(update.transcript) as database:
        database.text_factory = bytes
        last = database.execute(
            "SELECT id FROM part WHERE rowid = ?", [bookmark.position]
        ).fetchone()
        if not last or digest(str(last[0])) != bookmark.tail:
            bookmark.position = bookmark.bad_lines = 0
        rows = database.execute(_PARTS, [bookmark.position - _UNFINISHED_ROWS])
        for number, part, session, created, data in rows:
            conversation, bad_lines = digest(session), bookmark.bad_lines
            at = _plausible(created / 1000, update.transcript)
            update.conversations.setdefault(conversation, at)
            if b'"tool"' in data:
                _collect_uses(update, data, conversation, str(part), at)
            if number <= bookmark.position:
                bookmark.bad_lines = bad_lines  # It was counted before.
                continue
            bookmark.position, bookmark.tail = number, digest(str(part))
            update.bytes_read += len(data)
            if update.bytes_read > max_bytes:
                break
        else:
            bookmark.stamp = update.transcript.stamp
        bookmark.is_known_format = True


def _collect_uses(
    update: TranscriptUpdate, line: bytes, conversation: str, position: str, at: float | None = None
) -> None:
    """Add one record's uses to `update`. `position` is the record's offset or row id."""
    checkpoint()
    transcript, record = update.transcript, _parsed(line)
    if record is None:
        update.bookmark.bad_lines += 1
        return
    for call in FORMATS[transcript.harness].calls(record):
        call_id = text(call.id) or ""
        if len(call_id) < _UNIQUE_ID_LENGTH:
            # Gemini CLI logs a message again as its tool calls progress.
            within = record.get("id") if call_id and "toolCalls" in record else None
            call_id = f"{conversation} {call_id} {within or position}"
        for kind, name in uses_in(call):
            when = at or _time_of(record.get("timestamp"), transcript)
            key = usage_key(kind, name)
            use = UseRecord(digest(f"{call_id} {key}"), transcript.harness, conversation, key, when)
            update.uses.append(use)


def _conversation_of(transcript: Transcript, head: bytes) -> str:
    """Return a digest of the id by which the harness names this conversation to its hooks."""
    if stated := _CONVERSATION.search(head):
        return digest(stated[1])
    path = Path(transcript.path)
    name = path.parent.name if path.stem == "events" else path.stem
    return digest(next(iter(_UUID.findall(name)), name))


def _opened(transcript: Transcript) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{Path(transcript.path).as_uri()}?mode=ro", 1, uri=True))


def _tail_hash(file: BinaryIO, position: int) -> str:
    file.seek(max(0, position - _CHECKED_BYTES))
    return digest(file.read(min(position, _CHECKED_BYTES)))


def _is_an_object(line: bytes) -> bool:
    """Return whether a line looks like a whole JSON object, without the cost of parsing it."""
    return line.startswith((b"{", b"\xef\xbb\xbf{")) and line[-4:].rstrip().endswith(b"}")


def _parsed(line: bytes) -> Record | None:
    with suppress(ValueError, RecursionError):
        return table(json.loads(line))
    return None


def _time_of(timestamp: object, transcript: Transcript) -> float:
    when = moment(timestamp)
    return _plausible(when.timestamp() if when else 0, transcript)


def _plausible(seconds: float, transcript: Transcript) -> float:
    """Return the time, or the file's modification time if it is missing or out of range."""
    return seconds if 0 < seconds < 2**32 else transcript.modified

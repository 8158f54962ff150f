"""Reads and edits the JSON files in which capscout stores its data, such as the catalogue.

Each file is an object with a `version` and one list of rows. Processes may share it. A file that
is damaged, or is from a newer release, is never overwritten.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from capscout.core.errors import CapscoutError, FormatError
from capscout.files.private import make_private_folder
from capscout.files.safe_io import (
    cause_of,
    delete_abandoned_writes,
    file_stamp,
    read_bytes,
    write_atomically,
)

VERSION = 1
LOCK_SECONDS = 30

Row = dict[str, Any]

# NaN is not JSON. dsh-skill-scout would treat a file that has one as empty, and overwrite it.
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


class StoreError(CapscoutError):
    """A stored file cannot be read, or cannot be changed as asked."""


def timestamp(moment: datetime | None = None) -> str:
    """Return the moment, or the present one, in the ISO format that JavaScript writes."""
    in_utc = moment.astimezone(UTC) if moment else datetime.now(UTC)
    return in_utc.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")


def _strict_json(content: bytes) -> Any:
    """Parse JSON without allowing comments, because an edit would lose them."""
    return json.loads(content, parse_constant=_refuse_constant)


class RowFile(NamedTuple):
    path: Path
    key: str  # the key of the list of rows
    dated: bool = False  # whether the file has an `updated` timestamp
    parse: Callable[[bytes], Any] = _strict_json
    max_bytes: int = 256 * 1024 * 1024
    newest: int = VERSION  # Every version up to this one is read.

    def etag(self) -> str | None:
        return file_stamp(self.path)

    def rows(self) -> list[Any]:
        """Return the rows. This needs no lock, because the file is only ever replaced whole."""
        rows: list[Any] = self._read()[self.key]
        return rows

    @contextmanager
    def editing(self) -> Iterator[list[Any]]:
        """Lock the file and yield its rows to change in place. They are saved as the block ends."""
        from filelock import FileLock, Timeout

        try:
            path = self.path.resolve()
            make_private_folder(path.parent)
            with FileLock(f"{path}.lock").acquire(LOCK_SECONDS, poll_interval=0.005):
                document = self._read()
                yield document[self.key]
                if self.dated:
                    document["updated"] = timestamp()
                write_atomically(path, self._serialised(document), durable=True)
                delete_abandoned_writes(path.parent)
        except Timeout:
            raise StoreError(
                f"{self.path}: another process has held its lock for {LOCK_SECONDS} s; try again"
            ) from None
        except OSError as error:
            raise StoreError(f"{self.path}: cannot be written: {cause_of(error)}") from None

    def _read(self) -> Row:
        try:
            content = read_bytes(self.path, self.max_bytes)
        except FileNotFoundError:
            return {"version": VERSION, self.key: []}
        except (OSError, FormatError) as error:
            raise StoreError(f"{self.path}: cannot be read: {cause_of(error)}") from None
        try:
            document = self.parse(content)
        except FormatError as error:
            raise self._damaged(str(error)) from None
        except UnicodeDecodeError:
            raise self._damaged("not UTF-8 text") from None
        except RecursionError:
            raise self._damaged("nested too deeply") from None
        except ValueError as error:
            raise self._damaged(f"not valid JSON: {error}") from None
        if not isinstance(document, dict):
            raise self._damaged("not a JSON object")
        version = document.setdefault("version", VERSION)
        if isinstance(version, int | float) and version > self.newest:
            raise StoreError(
                f"{self.path}: version {version} is newer than this capscout reads "
                f"({self.newest}). It was left untouched; upgrade capscout"
            )
        if version not in range(1, self.newest + 1):
            raise self._damaged(f"its version is {version!r:.40}, not {VERSION}")
        if not isinstance(document.get(self.key), list):
            raise self._damaged(f'it has no "{self.key}" list')
        return document

    def _damaged(self, cause: str) -> StoreError:
        return StoreError(
            f"{self.path}: damaged ({cause}). It was left untouched; repair it or move it away"
        )

    def _serialised(self, document: Row) -> bytes:
        """Write one row a line, which diffs well. Python's fast encoder cannot indent."""
        try:
            head = _encode({key: value for key, value in document.items() if key != self.key})
            rows = ",\n".join(map(_encode, document[self.key]))
        except (ValueError, RecursionError) as error:
            raise self._damaged(f"it holds what JSON cannot: {error}") from None
        # Half of a surrogate pair, as JavaScript's slice() leaves, goes back to being an escape.
        content = f'{head[:-1]}, "{self.key}": [\n{rows}\n]}}\n'.encode(errors="backslashreplace")
        if len(content) > (most := self.max_bytes):
            raise StoreError(f"{self.path}: would pass {most:,} bytes; remove some {self.key}")
        return content


def objects(rows: list[Any]) -> list[Row]:
    """Return the rows that are JSON objects. A file edited by hand may hold other values."""
    return [row for row in rows if isinstance(row, dict)]


def queue_file(folder: Path) -> RowFile:
    return RowFile(folder / "skill-scout-queue.json", "tasks")


def catalogue_file(folder: Path) -> RowFile:
    return RowFile(folder / "skill-catalogue.json", "entries", dated=True)


def probe_file(folder: Path) -> RowFile:
    return RowFile(folder / "mcp-tools.json", "servers")


def rejections_file(folder: Path) -> RowFile:
    return RowFile(folder / "rejected.json", "rejected")

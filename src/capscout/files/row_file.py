"""A versioned JSON file that holds one list of rows, shared between processes."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NoReturn

from attrs import frozen

from capscout.core.errors import CapscoutError, FormatError
from capscout.files.files import (
    cause_of,
    delete_old_files,
    edition_of,
    read_bytes,
    write_atomically,
)
from capscout.files.private import make_private_folder

VERSION = 1
LOCK_SECONDS = 30
_LEFTOVER_SECONDS = 600
_LEFT_BY_A_KILLED_WRITER = f".{'[0-9a-f]' * 16}.tmp"

Row = dict[str, Any]

# NaN is no JSON: dsh-skill-scout would take a file that has one for empty, and overwrite it.
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


class StoreError(CapscoutError):
    """A stored file cannot be read, or cannot be changed as asked."""


def timestamp(moment: datetime | None = None) -> str:
    """This moment, or now, as JavaScript writes it."""
    in_utc = moment.astimezone(UTC) if moment else datetime.now(UTC)
    return in_utc.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _strict_json(content: bytes) -> Any:
    """No comments, which a write would lose."""

    def no_constant(name: str) -> NoReturn:
        raise ValueError(f"{name} is not a number")

    try:
        return json.loads(content, parse_constant=no_constant)
    except UnicodeDecodeError:
        raise FormatError("not UTF-8 text") from None
    except RecursionError:
        raise FormatError("nested too deeply") from None
    except ValueError as error:
        raise FormatError(f"not valid JSON: {error}") from None


@frozen
class RowFile:
    path: Path
    key: str  # of the list
    dated: bool = False  # whether it says when it was last `updated`
    parse: Callable[[bytes], Any] = _strict_json
    max_bytes: int = 256 * 1024 * 1024
    newest: int = VERSION  # every version up to this one is read

    def edition(self) -> str | None:
        return edition_of(self.path)

    def rows(self) -> list[Any]:
        """Needs no lock, since the file is only ever replaced whole."""
        rows: list[Any] = self._read()[self.key]
        return rows

    @contextmanager
    def editing(self) -> Iterator[list[Any]]:
        """The rows, to change in place. They are on disk when the block has ended."""
        from filelock import FileLock, Timeout

        try:
            path = self.path.resolve()
            make_private_folder(path.parent)
            with FileLock(f"{path}.lock").acquire(LOCK_SECONDS, poll_interval=0.005):
                document = self._read()
                yield document[self.key]
                if self.dated:
                    document["updated"] = timestamp()
                write_atomically(path, self._written(document), durable=True)
                delete_old_files(path.parent, _LEFTOVER_SECONDS, _LEFT_BY_A_KILLED_WRITER)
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

    def _written(self, document: Row) -> bytes:
        """One row a line: it diffs well, and Python's fast encoder cannot indent."""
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
    """A file edited by hand can hold anything in a row's place."""
    return [row for row in rows if isinstance(row, dict)]


def queue_file(folder: Path) -> RowFile:
    return RowFile(folder / "skill-scout-queue.json", "tasks")


def catalogue_file(folder: Path) -> RowFile:
    return RowFile(folder / "skill-catalogue.json", "entries", dated=True)


def probe_file(folder: Path) -> RowFile:
    return RowFile(folder / "mcp-tools.json", "servers")


def rejections_file(folder: Path) -> RowFile:
    return RowFile(folder / "rejected.json", "rejected")

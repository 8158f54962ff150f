"""Vectors on disk, by the digest of their text. Any failure here only costs time."""

import sqlite3
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from capscout.files.private import make_private_folder

_VERSION = 1
_BUSY_SECONDS = 0.5
_KEYS_A_QUERY = 500
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_TABLE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, crc INTEGER)"


class VectorFile:
    def __init__(self, cache_dir: Path, model: str) -> None:
        self._path = cache_dir / "vectors" / f"v{_VERSION}-{model}.sqlite"

    def read(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        batches = (keys[at : at + _KEYS_A_QUERY] for at in range(0, len(keys), _KEYS_A_QUERY))
        rows = self._run(
            (f"SELECT * FROM vectors WHERE key IN ({','.join('?' * len(batch))})", batch)
            for batch in batches
        )
        return {
            key: vector
            for key, vector, crc in rows
            if isinstance(vector, bytes) and zlib.crc32(key + vector) == crc
        }

    def write(self, vectors: Mapping[bytes, bytes]) -> None:
        self._run(
            ("REPLACE INTO vectors VALUES (?, ?, ?)", (key, vector, zlib.crc32(key + vector)))
            for key, vector in vectors.items()
        )

    def _run(self, statements: Iterable[tuple[str, Sequence[object]]]) -> list[Any]:
        try:
            make_private_folder(self._path.parent)
            with closing(sqlite3.connect(self._path, timeout=_BUSY_SECONDS)) as database, database:
                database.execute("PRAGMA synchronous = OFF")  # each row has its own check
                database.execute(_TABLE)
                return [row for statement in statements for row in database.execute(*statement)]
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorcode", None) in _DAMAGED:
                with suppress(OSError):
                    self._path.unlink()
            return []

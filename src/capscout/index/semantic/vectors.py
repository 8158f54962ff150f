"""Get the vectors of texts: from memory, else from an SQLite file, else from the model."""

import hashlib
import math
import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from capscout.files.cache import DiskCache
from capscout.files.threads import checkpoint
from capscout.index.semantic.encoder import MAX_TOKENS, Encoder

Progress = Callable[[int, int], None]

# A vector has one signed byte for each dimension. Floats multiply and add those exactly, in any
# order, so a similarity is the same wherever its vector stands in a matrix.
_SCALE = 400
_CANDIDATE_TOKENS = 128
_THREADS = min(8, os.cpu_count() or 1)
_BATCH = 4 * _THREADS
_TABLE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, crc INTEGER)"


class Vectors:
    """A cache of one model's vectors, which many threads may use at once."""

    def __init__(self, encoder: Encoder, cache_dir: Path | None) -> None:
        self.encoder = encoder
        self._disk = DiskCache(cache_dir, "vectors", version=1)
        self._memory: LRUCache[bytes, bytes] = LRUCache(200_000)
        self._memory_lock = threading.Lock()
        self._encoding = threading.Lock()  # Concurrent searches share the work through this.

    def of_task(self, text: str) -> bytes:
        """Return a task's vector. It is never stored on disk, since a task may be private."""
        key = _key(f"task {text}")
        return (self._recall([key]) or self._remember({key: self._encode(text, MAX_TOKENS)}))[key]

    def of_candidates(
        self,
        texts: Sequence[str],
        deadline: float,
        *,
        most_missing: float = math.inf,
        progress: Progress = lambda done, total: None,
    ) -> list[bytes] | None:
        """Return each text's vector, or None if too many are missing or the time runs out."""
        keys = [_key(f"{_CANDIDATE_TOKENS} {text}") for text in texts]
        text_of, found = dict(zip(keys, texts, strict=True)), self._recall(keys)
        if unseen := [key for key in text_of if key not in found]:
            rows = self._execute(("SELECT * FROM vectors WHERE key = ?", [key]) for key in unseen)
            found |= self._remember(
                {k: v for k, v, crc in rows if isinstance(v, bytes) and zlib.crc32(k + v) == crc}
            )
        missing = [key for key in unseen if key not in found]
        if len(missing) > most_missing:
            return None

        def encode(key: bytes) -> bytes:
            is_late = time.monotonic() >= deadline
            return b"" if is_late else self._encode(text_of[key], _CANDIDATE_TOKENS)

        with ThreadPoolExecutor(_THREADS) as pool:
            for start in range(0, len(missing), _BATCH):
                progress(len(texts) - len(missing) + start, len(texts))
                checkpoint()
                with self._encoding:
                    found |= self._recall(missing[start : start + _BATCH])
                    batch = [key for key in missing[start : start + _BATCH] if key not in found]
                    made = {k: v for k, v in zip(batch, pool.map(encode, batch), strict=True) if v}
                    found |= self._remember(made)
                insert = "REPLACE INTO vectors VALUES (?, ?, ?)"
                self._execute((insert, [k, v, zlib.crc32(k + v)]) for k, v in made.items())
                if len(made) < len(batch):
                    return None
        progress(len(texts), len(texts))
        return [found[key] for key in keys]

    def _encode(self, text: str, most_tokens: int) -> bytes:
        scaled = np.rint(self.encoder.encode(text, most_tokens) * _SCALE)
        return bytes(scaled.clip(-127, 127).astype(np.int8).tobytes())

    def _recall(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        with self._memory_lock:
            return {key: self._memory[key] for key in keys if key in self._memory}

    def _remember(self, vectors: dict[bytes, bytes]) -> dict[bytes, bytes]:
        with self._memory_lock:
            self._memory.update(vectors)
        return vectors

    def _execute(self, statements: Iterable[tuple[str, Sequence[object]]]) -> list[Any]:
        """Return the rows of these statements. A failure only costs time, so it returns none."""
        if not (path := self._disk.writable_path(self.encoder.fingerprint)):
            return []
        try:
            with closing(sqlite3.connect(path, timeout=0.5)) as database, database:
                database.execute("PRAGMA synchronous = OFF")  # Each row has its own checksum.
                database.execute(_TABLE)
                return [row for statement in statements for row in database.execute(*statement)]
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", 0) in (
                sqlite3.SQLITE_CORRUPT,
                sqlite3.SQLITE_NOTADB,
            ):
                with suppress(OSError):
                    path.unlink()
            return []


def matrix(vectors: Sequence[bytes]) -> NDArray[np.float32]:
    return np.frombuffer(b"".join(vectors), np.int8).reshape(len(vectors), -1).astype(np.float32)


def cosines(rows: NDArray[np.float32], vector: bytes) -> NDArray[np.float64]:
    return np.asarray(rows @ matrix([vector])[0], np.float64) / _SCALE**2


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest()

"""Texts' vectors: from memory, else from disk, else made while there is time."""

import hashlib
import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from capscout.files.threads import checkpoint
from capscout.index.semantic.encoder import MOST_TOKENS, Encoder
from capscout.index.semantic.vector_file import VectorFile

Progress = Callable[[int, int], None]

# Vectors are kept as one signed byte a dimension. Floats then multiply and add them exactly,
# in any order, so a similarity is the same wherever its vector stands in a matrix.
_STEPS = 400
_CANDIDATE_TOKENS = 128
_IN_MEMORY = 200_000
_THREADS = min(8, os.cpu_count() or 1)
_BATCH = 4 * _THREADS


class Vectors:
    """Safe on many threads at once."""

    def __init__(self, encoder: Encoder, cache_dir: Path | None) -> None:
        self._encoder = encoder
        self.is_multilingual = encoder.is_multilingual
        self._file = VectorFile(cache_dir, encoder.fingerprint) if cache_dir else None
        self._memory: LRUCache[bytes, bytes] = LRUCache(_IN_MEMORY)
        self._memory_lock = threading.Lock()
        self._making = threading.Lock()  # so that searches side by side share the work

    def of_task(self, text: str) -> bytes:
        """Never stored: a task may be private."""
        key = _key(f"task {text}")
        found = self._remembered([key]) or self._remember({key: self._make(text, MOST_TOKENS)})
        return found[key]

    def of_candidates(
        self,
        texts: Sequence[str],
        deadline: float,
        *,
        most_made: float = math.inf,
        progress: Progress = lambda done, total: None,
    ) -> list[bytes] | None:
        """None if too many are missing or the time runs out; those made by then are kept."""
        keys = [_key(f"{_CANDIDATE_TOKENS} {text}") for text in texts]
        text_of = dict(zip(keys, texts, strict=True))
        found = self._remembered(keys)
        if self._file and len(found) < len(text_of):
            found |= self._remember(self._file.read([key for key in text_of if key not in found]))
        missing = [key for key in text_of if key not in found]
        if len(missing) > most_made:
            return None
        progress(len(texts) - len(missing), len(texts))

        def make(key: bytes) -> bytes:
            return (
                self._make(text_of[key], _CANDIDATE_TOKENS) if time.monotonic() < deadline else b""
            )

        with ThreadPoolExecutor(_THREADS) as pool:
            for start in range(0, len(missing), _BATCH):
                checkpoint()
                batch = missing[start : start + _BATCH]
                with self._making:
                    found |= self._remembered(batch)
                    todo = [key for key in batch if key not in found]
                    made = {k: v for k, v in zip(todo, pool.map(make, todo), strict=True) if v}
                    found |= self._remember(made)
                if self._file and made:
                    self._file.write(made)
                if len(made) < len(todo):
                    return None
                progress(len(texts) - len(missing) + start + len(batch), len(texts))
        return [found[key] for key in keys]

    def _make(self, text: str, tokens: int) -> bytes:
        steps = np.rint(self._encoder.encode(text, tokens) * _STEPS)
        return bytes(steps.clip(-127, 127).astype(np.int8).tobytes())

    def _remembered(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        with self._memory_lock:
            return {key: self._memory[key] for key in keys if key in self._memory}

    def _remember(self, vectors: dict[bytes, bytes]) -> dict[bytes, bytes]:
        with self._memory_lock:
            self._memory.update(vectors)
        return vectors


def matrix(vectors: Sequence[bytes]) -> NDArray[np.float32]:
    return np.frombuffer(b"".join(vectors), np.int8).reshape(len(vectors), -1).astype(np.float32)


def similarities(rows: NDArray[np.float32], vector: bytes) -> NDArray[np.float64]:
    return np.asarray(rows @ matrix([vector])[0], np.float64) / _STEPS**2


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest()

"""A listing that changes item by item, indexed on disk."""

import math
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from capscout.core.source import Query, SourceResult
from capscout.files.threads import run_blocking
from capscout.index.job import Job, Load, Progress, Stamps

if TYPE_CHECKING:
    from capscout.index.snapshot_cache import SnapshotCache


class StoredListing:
    """`name` tells listings apart within `cache_dir`; with no folder, it lives in memory.

    Safe for many tasks, loops, threads and processes, even with different stamps.
    """

    def __init__(self, cache_dir: Path | None, name: str) -> None:
        self._cache_dir = cache_dir
        self._name = name
        self._opened: SnapshotCache | None = None
        self._lock = threading.Lock()

    async def shortlist(
        self, query: Query, stamps: Stamps, load: Load, *, edition: str | None = None
    ) -> SourceResult:
        """The shortlist over the items that `stamps` has as keys, with every item's errors.

        An item is loaded again only when its stamp has changed. `load` runs on a worker
        thread, and gives an item's candidates, its errors, or both. If it raises OSError, which
        may pass, that is the item's error and it is tried again each time.

        `edition` is one stamp for the whole listing. While it stays the same the items' stamps
        are not looked at, so pass a function that makes them (it runs on a worker thread).
        """
        if not stamps:
            return SourceResult()
        job = Job(stamps, load, edition, query.deadline)
        return await run_blocking(
            lambda: self._snapshots().using(job, lambda s: s.shortlist(query))
        )

    async def prepare(
        self,
        stamps: Stamps,
        load: Load,
        *,
        edition: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Index ahead of time, with no deadline, so that the next shortlist is a warm one.

        `progress(done, total)` counts items, on the worker thread.
        """
        job = Job(stamps, load, edition, math.inf, progress)
        await run_blocking(lambda: self._snapshots().using(job, lambda _: None))

    def _snapshots(self) -> "SnapshotCache":
        # Every source's module imports this one at start-up, even if it has nothing to list.
        from capscout.index.snapshot_cache import SnapshotCache

        with self._lock:
            self._opened = self._opened or SnapshotCache(self._cache_dir, self._name)
            return self._opened

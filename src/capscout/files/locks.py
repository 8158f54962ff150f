"""Keeping other capscout processes out of a folder."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from capscout.files.row_file import LOCK_SECONDS, StoreError
from capscout.files.threads import checkpoint

if sys.platform == "win32":
    from filelock import FileLock
else:
    import fcntl


@contextmanager
def locked(folder: str, timeout: float = LOCK_SECONDS) -> Iterator[None]:
    """Lock the folder itself, where `filelock` would leave a file in the user's project."""
    os.makedirs(folder, exist_ok=True)
    if sys.platform == "win32":
        with FileLock(os.path.join(folder, ".capscout-lock"), timeout=timeout):
            yield
    else:
        handle, deadline = os.open(folder, os.O_RDONLY), time.monotonic() + timeout
        try:
            while not _try_lock(handle):
                if time.monotonic() > deadline:
                    raise StoreError(f"another capscout is changing {folder}; try again")
                checkpoint()
                time.sleep(0.01)
            yield
        finally:
            os.close(handle)


def _try_lock(handle: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False

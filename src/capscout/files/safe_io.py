"""Reads an untrusted file within a size limit, and writes a file completely or not at all."""

import os
import stat
import time
from contextlib import suppress
from pathlib import Path

from capscout.core.errors import FormatError

MAX_FILE_BYTES = 5 * 1024 * 1024
_ABANDONED_SECONDS = 600


def read_bytes(path: str | Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """Return the file's bytes. Raises OSError, or FormatError if it is too big or not regular."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise FormatError("not a regular file")
    if status.st_size > limit:
        raise FormatError(f"{status.st_size:,} bytes is over the limit of {limit:,}")
    with open(path, "rb") as file:
        return file.read()


def write_atomically(path: Path, content: bytes, *, durable: bool = False) -> None:
    """Replace the file in one step. With `durable`, the write also outlasts a power cut."""
    path = path.resolve()  # A link, such as one into a dotfiles folder, stays a link.
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with open(staged, "xb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if path.exists():
            staged.chmod(stat.S_IMODE(path.stat().st_mode))
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)
    if durable and os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def delete_abandoned_writes(folder: Path) -> None:
    """Delete the temporary files that killed `write_atomically` calls have left in a folder."""
    for path in folder.glob(f".{'[0-9a-f]' * 16}.tmp"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                path.unlink()


def resolve_parents(path: Path) -> str:
    """Return the path with every link resolved, except a link at the path itself."""
    return os.path.join(os.path.realpath(path.parent), path.name)


def file_stamp(path: str | Path) -> str | None:
    """Return a stamp that changes whenever the file does, or None if there is no file."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    except OSError as error:
        return cause_of(error)
    return f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"


def cause_of(error: Exception) -> str:
    """Return why a file could not be used, without the path that an OSError repeats."""
    return (error.strerror if isinstance(error, OSError) else None) or str(error)

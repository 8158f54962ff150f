"""The installer's error, and the translation of disk errors into it."""

from collections.abc import Iterator
from contextlib import contextmanager

from capscout.core.errors import CapscoutError, FormatError
from capscout.files.files import cause_of
from capscout.files.row_file import StoreError


class InstallError(CapscoutError):
    """An operation was refused or has failed, and nothing was changed."""


@contextmanager
def editing_file(file: str) -> Iterator[None]:
    """Turn a fault in the file's format into an InstallError that names the file."""
    try:
        yield
    except FormatError as error:
        raise InstallError(f"{file}: {error}; nothing was changed") from None


@contextmanager
def on_disk() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        raise InstallError(str(error)) from None
    except OSError as error:
        place = f"{error.filename!s:.300}: " if error.filename else ""
        raise InstallError(f"{place}{cause_of(error)}") from None

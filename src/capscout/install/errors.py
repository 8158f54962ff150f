"""The installer's errors, and context managers that turn file errors into them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from capscout.core.errors import CapscoutError, FormatError, UsageError
from capscout.core.values.text import counted, listed
from capscout.files.row_file import StoreError
from capscout.files.safe_io import cause_of


class InstallError(CapscoutError):
    """An operation was refused or has failed, and nothing was changed."""


class NotInSource(InstallError):
    """The source does not have the folder, or the skill, that was asked for."""


class SeveralSkills(UsageError):
    """A person has to choose among a source's skills, whose names `skills` gives by folder."""

    def __init__(self, source: str, skills: Mapping[str, str]) -> None:
        holds = f"{counted(len(skills), 'skill')}: {listed(skills, 12)}"
        super().__init__(f"{source} holds {holds}; choose with --skill, or take --all")
        self.source, self.skills = source, skills


@contextmanager
def format_errors(file: object) -> Iterator[None]:
    """Turn a FormatError into an InstallError that names the file."""
    try:
        yield
    except FormatError as error:
        raise InstallError(f"{file}: {error}; nothing was changed") from None


@contextmanager
def disk_errors() -> Iterator[None]:
    """Turn a failure to read or write into an InstallError."""
    try:
        yield
    except StoreError as error:
        raise InstallError(str(error)) from None
    except OSError as error:
        path = f"{error.filename!s:.300}: " if error.filename else ""
        raise InstallError(f"{path}{cause_of(error)}") from None

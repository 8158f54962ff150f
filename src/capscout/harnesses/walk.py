"""Finding the files of skills and agents in a place, without opening any.

This runs at every search, so a skill costs one system call and paths stay strings.
"""

import errno
import os
import stat
from typing import NamedTuple

from capscout.core.errors import ErrorKind, SourceError
from capscout.files.files import cause_of
from capscout.files.threads import checkpoint
from capscout.harnesses.places import Place

MAX_FOLDER_DEPTH = 32
AGENT_SUFFIXES = (".md", ".json")

_SKILL_FILE = "SKILL.md"
PASSED_OVER = frozenset(
    (".git", ".hg", ".svn", "node_modules", "__pycache__", "__MACOSX", ".venv", "site-packages")
) | {".hub", ".archive", ".trash"}  # where harnesses put what is quarantined or retired
_LINK_FAULTS = {
    errno.ENOENT: "a link to something that is gone; remove the link or restore its target",
    errno.ELOOP: "a link that leads back to itself; remove it",
}


class Walked(NamedTuple):
    stamps: dict[str, str]  # by each file's real path; a stamp changes when its file does
    errors: list[SourceError]
    top_level: set[str]  # The files that lie in no category folder.


def is_skill_file(path: str) -> bool:
    return f"{os.sep}{path[-9:]}".lower().endswith(f"{os.sep}skill.md")


def walk(place: Place, suffixes: tuple[str, ...] = ()) -> Walked:
    """Every SKILL.md, and every file with one of `suffixes` that lies in no skill."""
    walker = _Walker(suffixes)
    # A stray SKILL.md among a harness's skills must not hide all of them.
    may_be_a_skill = place.scope in ("root", "plugin")
    try:
        if not os.path.lexists(place.path):
            walker.refuse(place.path, "no such file or folder")
        elif stat.S_ISDIR(os.stat(place.path).st_mode):
            walker.folder(os.path.realpath(place.path), 0, may_be_a_skill=may_be_a_skill)
        elif walker.wants(os.path.basename(place.path)):
            walker.file(os.path.realpath(place.path), 0)
        elif place.scope == "root" and not place.path.lower().endswith(AGENT_SUFFIXES):
            walker.refuse(place.path, "not a folder, a SKILL.md or an agent's file")
    except OSError as error:
        walker.fail(place.path, error)
    return Walked(walker.stamps, walker.errors, walker.top_level)


class _Walker:
    def __init__(self, suffixes: tuple[str, ...]) -> None:
        self.stamps: dict[str, str] = {}
        self.errors: list[SourceError] = []
        self.top_level: set[str] = set()
        self._suffixes = suffixes
        self._listed: set[str] = set()

    def wants(self, name: str) -> bool:
        # macOS leaves a binary `._name` beside each file on other systems' disks.
        wanted = name.lower() == "skill.md" or name.lower().endswith(self._suffixes)
        return wanted and not name.startswith(".")

    def folder(self, path: str, depth: int, *, may_be_a_skill: bool = True) -> None:
        """`path` is a real path, so that the paths below it are real unless they are links."""
        if may_be_a_skill:
            try:
                return self.file(f"{path}{os.sep}{_SKILL_FILE}", depth)
            except OSError:
                pass  # The listing below tells another letter case from a fault.
        if path in self._listed:
            return None
        self._listed.add(path)
        checkpoint()
        with os.scandir(path) as listing:
            entries = {entry.name: entry for entry in listing}
        names = sorted(entries.keys() - PASSED_OVER)
        if may_be_a_skill:
            names = [name for name in names if name.lower() == "skill.md"][:1] or names
        for name in names:
            try:
                self._entry(entries[name], path, depth + 1)
            except OSError as error:
                self.fail(entries[name].path, error)
        return None

    def _entry(self, entry: os.DirEntry[str], parent: str, depth: int) -> None:
        path = entry.path
        if entry.is_symlink():
            entry.stat()  # raises for a dead link
            if entry.is_dir():
                path = os.path.realpath(path)
                if f"{parent}{os.sep}".startswith(os.path.join(path, "")):
                    return  # It leads back up.
        if not entry.is_dir() or entry.name == _SKILL_FILE:
            if self.wants(entry.name):
                self.file(entry.path, depth - 1)
        elif depth > MAX_FOLDER_DEPTH:
            self.refuse(entry.path, f"more than {MAX_FOLDER_DEPTH} folders deep; not searched")
        else:
            self.folder(path, depth)

    def file(self, path: str, depth: int) -> None:
        """Stamp a file whose folder is `depth` folders below the place."""
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            status, target = os.stat(path), os.path.realpath(path)
            # The link stands if only its own name says what the file is.
            if is_skill_file(target) == is_skill_file(path) and self.wants(
                os.path.basename(target)
            ):
                path = target
        self.stamps[path] = f"{status.st_mtime_ns}-{status.st_ctime_ns}-{status.st_size}"
        if depth <= 1:
            self.top_level.add(path)

    def fail(self, path: str, error: OSError) -> None:
        fault = _LINK_FAULTS.get(error.errno or 0) if os.path.islink(path) else None
        self.refuse(path, fault or cause_of(error))

    def refuse(self, path: str, cause: str) -> None:
        self.errors.append(SourceError(kind=ErrorKind.FILE, error=cause, path=path))

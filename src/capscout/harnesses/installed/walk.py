"""Finds the skill and subagent files below a folder, without opening any of them.

This runs on every search, so it makes one system call per skill and avoids `pathlib`.
"""

import errno
import os
import stat

from capscout.core.errors import ErrorKind, SourceError
from capscout.files.safe_io import cause_of
from capscout.files.threads import checkpoint
from capscout.harnesses.installed.locations import Location

MAX_FOLDER_DEPTH = 32
AGENT_SUFFIXES = (".md", ".json")
IGNORED_FOLDERS = frozenset(
    (".git", ".hg", ".svn", "node_modules", "__pycache__", "__MACOSX", ".venv", "site-packages")
) | {".hub", ".archive", ".trash"}  # Harnesses keep quarantined and retired skills in these.

_LINK_ERRORS = {
    errno.ENOENT: "a link to something that is gone; remove the link or restore its target",
    errno.ELOOP: "a link that leads back to itself; remove it",
}


def is_skill_file(path: str) -> bool:
    return f"{os.sep}{path[-9:]}".lower().endswith(f"{os.sep}skill.md")


def name_on_disk(file: str) -> str:
    """Return the name of a skill's folder, or of any other file without its suffixes."""
    folder, name = os.path.split(file)
    return os.path.basename(folder) if is_skill_file(name) else name.partition(".")[0]


class FolderWalk:
    """Finds every SKILL.md in a location, and each file outside a skill with one of `suffixes`.

    `stamps` maps each file's real path to a string that changes whenever the file does. Each stamp
    starts with `tag`, which the caller uses to remember how the file should be parsed.
    """

    def __init__(self, location: Location, suffixes: tuple[str, ...] = (), tag: str = "") -> None:
        self.location = location
        self.stamps: dict[str, str] = {}
        self.top_level: set[str] = set()  # The files that are not grouped in a further subfolder.
        self.errors: list[SourceError] = []
        self._suffixes, self._tag = suffixes, tag
        self._visited: set[str] = set()
        path = location.path
        try:
            if not os.path.lexists(path):
                self._add_error(path, "no such file or folder")
            elif stat.S_ISDIR(os.stat(path).st_mode):
                # A stray SKILL.md among a harness's skills must not hide all of them.
                may_be_a_skill = location.scope in ("root", "plugin")
                self._add_folder(os.path.realpath(path), 0, may_be_a_skill=may_be_a_skill)
            elif self._is_wanted(os.path.basename(path)):
                self._add_file(os.path.realpath(path), 0)
            elif location.scope == "root" and not path.lower().endswith(AGENT_SUFFIXES):
                self._add_error(path, "not a folder, a SKILL.md or an agent's file")
        except OSError as error:
            self._add_error(path, _cause(path, error))

    def _is_wanted(self, name: str) -> bool:
        # macOS leaves a binary `._name` beside each file on other systems' disks.
        is_match = name.lower() == "skill.md" or name.lower().endswith(self._suffixes)
        return is_match and not name.startswith(".")

    def _add_folder(self, path: str, depth: int, *, may_be_a_skill: bool = True) -> None:
        """Search a folder. `path` has no symlinks, so only linked entries need resolving."""
        if may_be_a_skill:
            try:
                self._add_file(f"{path}{os.sep}SKILL.md", depth)
                return
            except OSError:
                pass  # The scan below finds a name in another letter case, or reports the error.
        if path in self._visited:
            return
        self._visited.add(path)
        checkpoint()
        with os.scandir(path) as listing:
            entries = {entry.name: entry for entry in listing}
        names = sorted(entries.keys() - IGNORED_FOLDERS)
        if may_be_a_skill:
            names = [name for name in names if name.lower() == "skill.md"][:1] or names
        for entry in map(entries.__getitem__, names):
            try:
                self._add_entry(entry, path, depth + 1)
            except OSError as error:
                self._add_error(entry.path, _cause(entry.path, error))

    def _add_entry(self, entry: os.DirEntry[str], parent: str, depth: int) -> None:
        path = entry.path
        if entry.is_symlink() and stat.S_ISDIR(entry.stat().st_mode):  # A dead link raises here.
            path = os.path.realpath(path)
            if f"{parent}{os.sep}".startswith(os.path.join(path, "")):
                return  # The link leads to a parent folder.
        if not entry.is_dir() or entry.name == "SKILL.md":
            if self._is_wanted(entry.name):
                self._add_file(entry.path, depth - 1)
        elif depth > MAX_FOLDER_DEPTH:
            self._add_error(entry.path, f"more than {MAX_FOLDER_DEPTH} folders deep; not searched")
        else:
            self._add_folder(path, depth)

    def _add_file(self, path: str, depth: int) -> None:
        """Record a file whose folder is `depth` levels below the location."""
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            status, target = os.stat(path), os.path.realpath(path)
            # A link keeps its own path if its target's name does not say what the file is.
            is_same_kind = is_skill_file(target) == is_skill_file(path)
            if is_same_kind and self._is_wanted(os.path.basename(target)):
                path = target
        self.stamps[path] = f"{self._tag}{status.st_mtime_ns}-{status.st_ctime_ns}-{status.st_size}"
        if depth <= 1:
            self.top_level.add(path)

    def _add_error(self, path: str, cause: str) -> None:
        self.errors.append(SourceError(kind=ErrorKind.FILE, error=cause, path=path))


def _cause(path: str, error: OSError) -> str:
    link_error = _LINK_ERRORS.get(error.errno or 0) if os.path.islink(path) else None
    return link_error or cause_of(error)

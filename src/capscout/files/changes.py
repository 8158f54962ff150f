"""The kinds of change that `transaction.commit` can make at a path.

A change is an `Edit`, a `Move`, a `Patch`, a function that creates the path, or None to delete it.
"""

import os
import shutil
import stat
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from attrs import field, frozen

from capscout.files.folders import copy_owner, copy_tree, is_folder
from capscout.files.row_file import StoreError

# A function that creates a file, link or folder at the given path, or None to delete the path.
Replacement = Callable[[Path], object] | None


@frozen
class Edit:
    """Rewrites a file that other programs write too, such as a coding agent's settings.

    `rewrite` maps the file's bytes to its new bytes, where None stands for no file. It is called
    again if another program writes first. The file keeps its mode, owner and hard links, a link
    to it stays a link, and a read-only file is refused.
    """

    rewrite: Callable[[bytes | None], bytes | None]


@frozen
class Move:
    """Renames `source` to a path that does not exist. Across file systems, it copies and deletes.

    `links` gives new targets to symbolic links inside `source`, by their relative paths.
    """

    source: Path
    links: Mapping[str, str] = field(factory=dict)


@frozen
class Patch:
    """Writes and removes paths inside a folder, and leaves all else in it alone.

    Missing folders are created, and those that the patch empties are removed. No link is followed.
    `unchanged` may list the folder's other files. If `files` and `unchanged` cover the whole
    folder, the folder is replaced atomically, so that a killed process cannot leave it mixed.
    """

    files: Mapping[str, Replacement]
    unchanged: Collection[str] | None = None

    def expand(self, folder: Path) -> dict[Path, Replacement]:
        """Return the minimal replacements, so that one rename adds or removes a whole folder."""
        written = {folder / name: make for name, make in self.files.items() if make}
        removed = {folder / name for name, make in self.files.items() if not make}
        needed = {parent for path in written for parent in path.parents}
        parents = {parent for path in removed for parent in _paths_down_to(folder, path)[:-1]}
        for parent in sorted(parents - needed, reverse=True):
            if is_folder(parent) and removed.issuperset(parent.iterdir()):
                removed.add(parent)
        trees: dict[Path, dict[Path, Callable[[Path], object]]] = {}
        for path, make in written.items():
            root = _root_of_change(folder, path, removed)
            if is_folder(root) and root not in removed and any(root.iterdir()):
                raise StoreError(f"{root} is a folder, so no file can be written there")
            trees.setdefault(root, {})[path.relative_to(root)] = make
        roots = sorted({_root_of_change(folder, path, removed) for path in removed} - trees.keys())
        made: dict[Path, Replacement] = {
            root: partial(_make_tree, tree) for root, tree in trees.items()
        }
        # Removals go first: a name may differ from a new one only in its letter case.
        steps: dict[Path, Replacement] = dict.fromkeys(roots) | made
        if len(steps) > 1 and self.unchanged is not None and self._covers_folder(folder):
            return {folder: partial(self._make_patched_copy, folder)}
        return steps

    def _covers_folder(self, folder: Path) -> bool:
        files = {folder / name for name in (*self.files, *(self.unchanged or ()))}
        folders = {parent for path in files for parent in _paths_down_to(folder, path)[:-1]}
        listed = files | folders
        return all(listed.issuperset(each.iterdir()) for each in folders if is_folder(each))

    def _make_patched_copy(self, folder: Path, new: Path) -> None:
        files = {Path(name): partial(_link_or_copy, folder / name) for name in self.unchanged or ()}
        written = {Path(name): make for name, make in self.files.items() if make}
        _make_tree({**files, **written}, new)
        subfolders = {parent for path in (*files, *written) for parent in path.parents}
        for name in sorted(subfolders, reverse=True):
            if os.path.realpath(folder / name) == str(folder / name) and is_folder(folder / name):
                with suppress(PermissionError):
                    copy_owner(folder / name, new / name)
                shutil.copystat(folder / name, new / name)


Change = Replacement | Edit | Move | Patch


def file_maker(
    content: bytes, *, executable: bool | None = None, like: Path | None = None, mode: int = 0o777
) -> Callable[[Path], None]:
    """Return a function that creates a file, with its permissions masked by `mode`.

    If `like` is a regular file, the new one takes its mode and owner; otherwise the umask applies.
    """

    def make(path: Path) -> None:
        initial = mode & (0o777 if executable else 0o666)
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, initial)) as file:
            if like and like.is_file() and not like.is_symlink():
                with suppress(PermissionError):
                    copy_owner(like, path)
                shutil.copystat(like, path)  # with its extended attributes
                path.chmod(mode & _with_execute_bits(stat.S_IMODE(like.stat().st_mode), executable))
                os.utime(path)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())

    return make


def check_writable(path: Path) -> None:
    """Raise StoreError for a read-only file, even if we could overwrite it."""
    if path.exists() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise StoreError(f"{path} is read-only, so it was left as it is")


def _with_execute_bits(mode: int, executable: bool | None) -> int:
    if executable is None or executable == bool(mode & stat.S_IXUSR):
        return mode
    return mode | (mode & 0o444) >> 2 if executable else mode & ~0o111


def _paths_down_to(folder: Path, path: Path) -> list[Path]:
    """Return every path from `folder` down to `path`, both included."""
    return [*reversed(path.parents), path][len(folder.parents) :]


def _root_of_change(folder: Path, path: Path, removed: set[Path]) -> Path:
    """Return the highest folder above `path` that is missing or removed, or else `path`."""
    for parent in _paths_down_to(folder, path)[:-1]:
        if parent in removed or not os.path.lexists(parent):
            return parent
        if not is_folder(parent):
            raise StoreError(f"{parent} is a link or a file, so nothing is changed below it")
    return path


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # Some file systems have no hard links.
        copy_tree(source, target)


def _make_tree(files: Mapping[Path, Callable[[Path], object]], root: Path) -> None:
    for name, make in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        make(root / name)

"""Hashes the files at an install's destination, and compares sets of them. No link is followed."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from attrs import evolve, field, frozen

from capscout.files.folders import is_folder, walk_tree
from capscout.files.formats.filetree import MAX_FILE_BYTES, line_end_variants, safe_relative_path

# Running or browsing a skill creates these, so they are not the user's edits.
_GENERATED = frozenset({"__pycache__", ".DS_Store"})


@frozen(kw_only=True)
class FileState:
    sha256: str  # Or "link", "folder" or "special", for what is not a regular file.
    executable: bool = field(default=False, eq=os.name == "posix")  # Windows has no such bit.
    # The hash with LF line ends, only for a file that mixes them with CRLF.
    normalized: str | None = field(default=None, eq=False)


FileStates = Mapping[str, FileState]


def state_of(content: bytes, executable: bool = False) -> FileState:
    variants = line_end_variants(content)
    normalized = _sha256(variants[0]) if variants and content not in variants else None
    return FileState(sha256=_sha256(content), executable=executable, normalized=normalized)


def state_at(path: Path, expected: FileState | None = None) -> FileState:
    """Return the file's state, with the expected hash if it differs only in its line ends."""
    if path.is_symlink():
        return FileState(sha256="link")
    if not path.is_file():
        return FileState(sha256="folder" if path.is_dir() else "special")
    status = path.stat()
    with open(path, "rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    state = FileState(sha256=digest, executable=bool(status.st_mode & 0o100))
    if expected and digest != expected.sha256 and status.st_size <= 2 * MAX_FILE_BYTES:
        variants = set(map(_sha256, line_end_variants(path.read_bytes())))
        if variants & {expected.sha256, expected.normalized}:
            return evolve(expected, executable=state.executable)
    return state


def read_states(folder: Path, expected: FileStates) -> tuple[dict[str, FileState], list[str]]:
    """Return the states of the expected files that exist, and the paths of everything else.

    An unexpected folder is listed once and not entered. If `folder` is really a file or a link,
    it is returned under its own name.
    """
    if not is_folder(folder):
        names = [folder.name] if os.path.lexists(folder) else []
        return {name: state_at(folder, expected.get(name)) for name in names}, []
    known = {parent for name in expected for parent in folders_above(name)}
    states, others, prefixes = {}, [], [""]
    for prefix in prefixes:
        for path in sorted((folder / prefix).iterdir()):
            name = prefix + path.name
            if name in expected and not _is_filled_folder(path):
                states[name] = state_at(path, expected[name])
            elif name in known and is_folder(path):
                prefixes.append(f"{name}/")
            else:
                others.append(name)
    return states, others


def states_below(folder: Path, names: Iterable[str]) -> dict[str, FileState]:
    """Return every file, link and empty folder at or below these paths inside `folder`."""
    tops = [folder / name for name in names]
    paths = [*tops, *(path for top in filter(is_folder, tops) for path in walk_tree(top))]
    leaves = (path for path in paths if not _is_filled_folder(path))
    return {path.relative_to(folder).as_posix(): state_at(path) for path in leaves}


def differences(before: Mapping[str, object], after: Mapping[str, object]) -> dict[str, str]:
    """Return `added`, `removed` or `changed` for each path that differs."""
    found = {path: "changed" for path in before.keys() & after if before[path] != after[path]}
    found |= dict.fromkeys(after.keys() - before, "added")
    found |= dict.fromkeys(before.keys() - after, "removed")
    return dict(sorted(found.items()))


def is_safe_path(path: str) -> bool:
    """Return whether the path may be written. Git obeys a `.git` folder wherever it meets one."""
    parts = [part.rstrip(". ") for part in path.lower().split("/")]
    return safe_relative_path(path) == path != "" and path.isprintable() and ".git" not in parts


def is_generated(path: str) -> bool:
    return not _GENERATED.isdisjoint(path.split("/"))


def folders_above(path: str) -> list[str]:
    return [str(parent) for parent in PurePosixPath(path).parents[:-1]]


def _is_filled_folder(path: Path) -> bool:
    return is_folder(path) and any(path.iterdir())


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()

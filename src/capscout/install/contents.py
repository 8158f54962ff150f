"""Hash the files at a destination, and compare sets of files. No link is ever followed."""

import hashlib
import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from attrs import evolve, field, frozen

from capscout.files.formats.filetree import MAX_FILE_BYTES, inner_path, line_end_variants
from capscout.files.trees import is_folder, within

# Running or browsing a skill creates these, so they are not the user's edits.
_LITTER = frozenset({"__pycache__", ".DS_Store"})


@frozen(kw_only=True)
class FileState:
    sha256: str  # Or "link", "folder" or "special", for what is not a regular file.
    executable: bool = False
    # The hash with LF line ends, only for a file that mixes them with CRLF.
    normalized: str | None = field(default=None, eq=False)

    def to_dict(self) -> dict[str, object]:
        return {"sha256": self.sha256, "executable": self.executable}


Contents = Mapping[str, FileState]


class Survey(NamedTuple):
    """What a folder holds: the state of the files asked about, and the names of all else."""

    files: dict[str, FileState]
    others: list[str]  # An unknown folder is listed once, and is not entered.


def state_of(content: bytes, executable: bool) -> FileState:
    variants = line_end_variants(content)
    is_mixed = bool(variants) and content not in variants
    return FileState(
        sha256=_sha256(content),
        executable=executable,
        normalized=_sha256(variants[0]) if is_mixed else None,
    )


def is_plain(path: str) -> bool:
    """Whether the path is safe to write. Git obeys a `.git` folder wherever it meets one."""
    parts = [part.rstrip(". ") for part in path.lower().split("/")]
    return inner_path(path) == path != "" and path.isprintable() and ".git" not in parts


def is_litter(path: str) -> bool:
    return not _LITTER.isdisjoint(path.split("/"))


def folders_above(name: str) -> list[str]:
    return [str(parent) for parent in PurePosixPath(name).parents[:-1]]


def survey(place: Path, expected: Contents) -> Survey:
    """Look for the expected files in a folder. A file or link at `place` goes by its own name.

    A file that differs from the expected one only in its line ends gets the expected hash.
    """
    if not is_folder(place):
        own = [place.name] if os.path.lexists(place) else []
        return Survey({name: state_at(place, expected.get(name)) for name in own}, [])
    known = {folder for name in expected for folder in folders_above(name)}
    found, prefixes = Survey({}, []), [""]
    for prefix in prefixes:
        for path in sorted((place / prefix).iterdir()):
            name = prefix + path.name
            if name in expected and not _is_filled_folder(path):
                found.files[name] = state_at(path, expected[name])
            elif name in known and is_folder(path):
                prefixes.append(f"{name}/")
            else:
                found.others.append(name)
    return found


def states_below(place: Path, names: Collection[str]) -> dict[str, FileState]:
    """Return every file, link and empty folder at or below these paths inside `place`."""

    def every(path: Path) -> Iterator[Path]:
        return within(path) if _is_filled_folder(path) else iter([path])

    paths = (path for name in names for path in every(place / name) if not _is_filled_folder(path))
    return {path.relative_to(place).as_posix(): state_at(path) for path in paths}


def changes(before: Contents, after: Contents) -> dict[str, str]:
    """Return `added`, `removed` or `changed` for each path that differs."""
    return {
        path: "added" if path not in before else "removed" if path not in after else "changed"
        for path in sorted({*before, *after})
        if path not in before or path not in after or not _same(before[path], after[path])
    }


def state_at(path: Path, expected: FileState | None = None) -> FileState:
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


def _is_filled_folder(path: Path) -> bool:
    return is_folder(path) and any(path.iterdir())


def _same(one: FileState, other: FileState) -> bool:
    return one == other if os.name == "posix" else one.sha256 == other.sha256  # no run bits there


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()

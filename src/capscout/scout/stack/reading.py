"""Read a project's stack from its file names and manifests. Nothing is run.

The result is cached until a manifest or one of the upper folders changes, or for a day.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from capscout.core.errors import ErrorKind, FormatError, SourceError
from capscout.core.stack.project import Evidence, Stack, other_packages, stack_of
from capscout.core.stack.technologies import technologies
from capscout.disk.files import cause_of, edition_of, read_bytes, write_atomically
from capscout.disk.private import make_private_folder
from capscout.formats.declared import manifest_reader
from capscout.harnesses.harness import project_folders
from capscout.settings import Settings
from capscout.threads import checkpoint

# The shallowest are read first, and they are enough to tell a stack.
MOST_FOLDERS = 2000
MOST_FILES = 20_000
MOST_MANIFESTS = 200
_MAX_MANIFEST_BYTES = 1024 * 1024
_WATCHED_FOLDERS = 100
_CACHE_VERSION = 1
_CACHE_SECONDS = 24 * 3600
_HIDDEN_BUT_READ = frozenset({".github", ".circleci"})
# These hold other people's code, build output, or samples of other stacks.
_SKIPPED_FOLDERS = frozenset(
    {"node_modules", "bower_components", "vendor", "third_party", "site-packages", "pods", "deps"}
    | {"__pycache__", "target", "dist", "build", "obj", "coverage", "wwwroot", "static", "public"}
    | {"examples", "samples", "fixtures", "__fixtures__", "testdata"}
)
# A folder with one of these is a skill, a virtual environment or another repository.
_FOREIGN_MARKS = frozenset({"SKILL.md", "pyvenv.cfg", "conda-meta", ".git"})


class Project(NamedTuple):
    stack: Stack
    packages: Mapping[str, str] = {}
    faults: tuple[tuple[str, str], ...] = ()  # These are the unreadable manifests, with the cause.

    @property
    def errors(self) -> list[SourceError]:
        return [
            SourceError(source="project", kind=ErrorKind.FILE, error=cause, path=path)
            for path, cause in self.faults
        ]


def read_project(settings: Settings) -> Project:
    """Return what the project around the working folder is made of. The home folder is none."""
    if settings.home.is_relative_to(settings.cwd):
        return Project({})
    digest = hashlib.sha256(os.fsencode(settings.cwd)).hexdigest()[:24]
    file = settings.cache_dir / "stacks" / f"{digest}.json" if settings.cache_dir else None
    if file and (cached := _cached(file)):
        return cached
    project, stamps = _read(settings)
    if file and project.stack:
        document = {"version": _CACHE_VERSION, "stamps": stamps, **project._asdict()}
        with suppress(OSError):  # A read-only cache only costs time.
            make_private_folder(file.parent)
            write_atomically(file, json.dumps(document).encode())
    return project


def _cached(file: Path) -> Project | None:
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        document = json.loads(file.read_bytes())
        if (
            document["version"] == _CACHE_VERSION
            and time.time() - file.stat().st_mtime < _CACHE_SECONDS
            and all(edition_of(path) == stamp for path, stamp in document["stamps"].items())
            and document["stack"].keys() <= technologies().keys()
        ):
            stack = {name: Evidence(*each) for name, each in document["stack"].items()}
            faults = tuple((path, cause) for path, cause in document["faults"])
            return Project(stack, dict(document["packages"]), faults)
    return None


def _read(settings: Settings) -> tuple[Project, dict[str, str | None]]:
    """Return the project, and a stamp for each path whose change would outdate it."""
    folders = project_folders(settings)
    package = next(filter(_has_a_manifest, _upwards(settings, folders)), folders[-1])
    root = min(package, folders[-1], key=len)
    stamps: dict[str, str | None] = {}
    paths: list[str] = []
    for folder, names in _walk(root, package):
        if len(stamps) < _WATCHED_FOLDERS:
            stamps[os.path.join(root, folder)] = edition_of(os.path.join(root, folder))
        paths += [folder + name for name in names[: MOST_FILES - len(paths)]]
    dependencies, faults = {}, []
    readers = [(path, reader) for path in paths if (reader := manifest_reader(path))]
    for path, reader in readers[:MOST_MANIFESTS]:
        checkpoint()
        whole = os.path.join(root, path)
        stamps[whole], dependencies[path] = edition_of(whole), list[str]()
        try:
            dependencies[path] += reader(read_bytes(whole, _MAX_MANIFEST_BYTES))
        except (OSError, FormatError) as error:
            faults.append((whole, f"its dependencies were not read: {cause_of(error)}"))
    stack = stack_of(paths, dependencies, _relative(package, root).rstrip("/"))
    return Project(stack, other_packages(dependencies), tuple(faults)), stamps


def _upwards(settings: Settings, folders: list[str]) -> list[str]:
    """Return the folders up to the repository's root or, outside one, up to the home folder."""
    if os.path.lexists(os.path.join(folders[-1], ".git")):
        return folders
    above = (settings.cwd, *settings.cwd.parents[:-2])
    return [str(folder) for folder in above if not settings.home.is_relative_to(folder)]


def _has_a_manifest(folder: str) -> bool:
    with suppress(OSError):
        return any(map(manifest_reader, os.listdir(folder)))
    return False


def _relative(folder: str, root: str) -> str:
    return "" if folder == root else f"{Path(folder).relative_to(root).as_posix()}/"


def _walk(root: str, package: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each folder's path from the root, with a final slash, and its files' names.

    The package in which the user works is always among them. Links to folders are not followed.
    """
    starts = list(dict.fromkeys([_relative(package, root), ""]))
    queue = list(starts)
    for folder in queue:
        checkpoint()
        try:
            with os.scandir(os.path.join(root, folder)) as listing:
                entries = {each.name: each.is_dir(follow_symlinks=False) for each in listing}
        except OSError:
            continue
        if folder not in starts and not _FOREIGN_MARKS.isdisjoint(entries):
            continue
        names = sorted(entries)
        yield folder, [name for name in names if not entries[name]]
        inner = [f"{folder}{name}/" for name in names if entries[name] and _is_read(name, folder)]
        queue += [each for each in inner if each not in starts][: MOST_FOLDERS - len(queue)]


def _is_read(folder_name: str, parent: str) -> bool:
    if "/src/main/" in f"/{parent}":  # These are a JVM package's names, such as com/acme/samples.
        return True
    if folder_name.startswith("."):
        return folder_name in _HIDDEN_BUT_READ
    return folder_name.lower() not in _SKIPPED_FOLDERS

"""Lists a project's files and reads the dependencies in its manifests, such as package.json."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from capscout.core.errors import FormatError
from capscout.files.formats.dependency_names import manifest_reader
from capscout.files.safe_io import cause_of, file_stamp, read_bytes
from capscout.files.threads import checkpoint
from capscout.harnesses.paths import project_folders
from capscout.settings import Settings

# The shallowest folders are read first, so these limits are enough to identify the stack.
MAX_FOLDERS = 2000
MAX_FILES = 20_000
MAX_MANIFESTS = 200
_MAX_MANIFEST_BYTES = 1024 * 1024
# In a project with more folders than this, only the root folder is checked for changes.
_MAX_WATCHED_FOLDERS = 200
_HIDDEN_BUT_READ = frozenset({".github", ".circleci"})
# These hold other people's code, build output, or samples of other stacks.
_SKIPPED_FOLDERS = frozenset(
    {"node_modules", "bower_components", "vendor", "third_party", "site-packages", "pods", "deps"}
    | {"__pycache__", "target", "dist", "build", "obj", "coverage", "wwwroot", "static", "public"}
    | {"examples", "samples", "fixtures", "__fixtures__", "testdata"}
)
# A folder with one of these is a skill, a virtual environment or another repository.
_NOT_PROJECT_MARKERS = frozenset({"SKILL.md", "pyvenv.cfg", "conda-meta", ".git"})


class ProjectFiles(NamedTuple):
    paths: list[str]  # Relative to the root, shallowest first.
    dependencies: dict[str, list[str]]  # The keys are the manifests' paths.
    working_folder: str  # The nearest folder with a manifest, or "" for the root.
    faults: list[tuple[str, str]]  # (path, message) for each unreadable manifest.
    stamps: dict[str, str | None]  # Fingerprints by path. If one changes, this result is stale.


def project_files(settings: Settings) -> ProjectFiles:
    folders = project_folders(settings)
    package = next(filter(_has_a_manifest, _folders_upwards(settings, folders)), folders[-1])
    root = min(package, folders[-1], key=len)
    files = ProjectFiles([], {}, _relative(package, root).rstrip("/"), [], {})
    walked = dict(_walk(root, package))
    for folder, names in walked.items():
        files.paths.extend(folder + name for name in names[: MAX_FILES - len(files.paths)])
        if len(walked) <= _MAX_WATCHED_FOLDERS or not folder:
            files.stamps[os.path.join(root, folder)] = file_stamp(os.path.join(root, folder))
    readers = ((path, reader) for path in files.paths if (reader := manifest_reader(path)))
    for path, reader in islice(readers, MAX_MANIFESTS):
        checkpoint()
        full_path = os.path.join(root, path)
        files.stamps[full_path], files.dependencies[path] = file_stamp(full_path), []
        try:
            files.dependencies[path] += reader(read_bytes(full_path, _MAX_MANIFEST_BYTES))
        except (OSError, FormatError) as error:
            files.faults.append((full_path, f"its dependencies were not read: {cause_of(error)}"))
    return files


def _folders_upwards(settings: Settings, folders: list[str]) -> list[str]:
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
    """Yield each folder's path from the root, with a trailing slash, and its files' names.

    `package`, the folder in which the user works, is always included. Symlinks are not followed.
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
        if folder not in starts and not _NOT_PROJECT_MARKERS.isdisjoint(entries):
            continue
        names = sorted(entries)
        yield folder, [name for name in names if not entries[name]]
        inner = [
            f"{folder}{name}/" for name in names if entries[name] and _should_enter(name, folder)
        ]
        queue += [each for each in inner if each not in starts][: MAX_FOLDERS - len(queue)]


def _should_enter(folder_name: str, parent: str) -> bool:
    if "/src/main/" in f"/{parent}":  # These are JVM package names, such as com/acme/samples.
        return True
    if folder_name.startswith("."):
        return folder_name in _HIDDEN_BUT_READ
    return folder_name.lower() not in _SKIPPED_FOLDERS

"""Detects a project's stack (its languages and frameworks) from its file names and manifests.

Nothing is run. The result is cached for a day, or until a manifest or a scanned folder changes.
"""

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from capscout.core.errors import ErrorKind, SourceError
from capscout.core.stack.project import Evidence, Stack, other_packages, stack_of
from capscout.core.stack.technologies import technologies
from capscout.files.cache import DiskCache
from capscout.files.safe_io import file_stamp
from capscout.settings import Settings

_CACHE_VERSION = 1
_CACHE_SECONDS = 24 * 3600


class Project(NamedTuple):
    stack: Stack
    packages: Mapping[str, str] = {}  # Its other dependencies, which are not known technologies.
    faults: Sequence[tuple[str, str]] = ()  # (path, message) for each unreadable manifest.

    @property
    def errors(self) -> list[SourceError]:
        return [
            SourceError(source="project", kind=ErrorKind.FILE, error=cause, path=path)
            for path, cause in self.faults
        ]


def read_project(settings: Settings) -> Project:
    """Return the stack of the project that contains the working folder. Home is not a project."""
    if settings.home.is_relative_to(settings.cwd):
        return Project({})
    cache, key = DiskCache(settings.cache_dir, "stacks", _CACHE_VERSION), str(settings.cwd)
    if (saved := cache.load(key)) and _is_current(saved):
        stack = {name: Evidence(*each) for name, each in saved["stack"].items()}
        return Project(stack, saved["packages"], saved["faults"])
    from capscout.scout.stack.files import project_files  # A cached answer needs no parser.

    files = project_files(settings)
    stack = stack_of(files.paths, files.dependencies, files.working_folder)
    project = Project(stack, other_packages(files.dependencies), files.faults)
    if stack:
        cache.save(key, {"at": time.time(), "stamps": files.stamps, **project._asdict()})
    return project


def _is_current(saved: Mapping[str, Any]) -> bool:
    return (
        time.time() - saved["at"] < _CACHE_SECONDS
        and all(file_stamp(path) == stamp for path, stamp in saved["stamps"].items())
        and saved["stack"].keys() <= technologies().keys()
    )

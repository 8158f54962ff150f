"""Read a project's stack from its file names and manifests. Nothing is run.

The result is cached until a manifest or a watched folder changes, or for a day.
"""

import hashlib
import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from capscout.core.errors import ErrorKind, SourceError
from capscout.core.stack.project import Evidence, Stack, other_packages, stack_of
from capscout.core.stack.technologies import technologies
from capscout.files.files import edition_of, write_atomically
from capscout.files.private import make_private_folder
from capscout.settings import Settings

_CACHE_VERSION = 1
_CACHE_SECONDS = 24 * 3600


class Project(NamedTuple):
    stack: Stack
    packages: Mapping[str, str] = {}
    faults: tuple[tuple[str, str], ...] = ()  # the unreadable manifests, with the cause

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
    from capscout.scout.stack.files import project_files  # A cached answer needs no parser.

    files = project_files(settings)
    stack = stack_of(files.paths, files.dependencies, files.working_folder)
    project = Project(stack, other_packages(files.dependencies), tuple(files.faults))
    if file and project.stack:
        document = {"version": _CACHE_VERSION, "stamps": files.stamps, **project._asdict()}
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

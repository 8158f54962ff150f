"""Remember which folders and repositories on this machine the user has installed from.

A cloned project's lock file could otherwise make an update print, or copy, a private folder.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from capscout.core.values.identity import GitPlace
from capscout.files.row_file import RowFile
from capscout.install.destinations import project_root
from capscout.install.errors import on_disk
from capscout.install.lock import Locked
from capscout.settings import Settings
from capscout.sources.git import host_of


def is_unvouched(entry: Locked, settings: Settings) -> bool:
    """Whether its source is a path outside the project that the user has never installed from."""
    path = _outside_path(entry, settings)
    with on_disk():
        return path is not None and path not in _record(settings).rows()


def remember_sources(entries: Iterable[Locked], settings: Settings) -> None:
    """Record the sources of entries that a person has approved."""
    paths = {path for entry in entries if (path := _outside_path(entry, settings))}
    if paths and not paths.issubset(map(str, _record(settings).rows())):
        with _record(settings).editing() as rows:
            rows[:] = sorted(paths.union(map(str, rows)))


def _outside_path(entry: Locked, settings: Settings) -> str | None:
    """Return the real path of the entry's files, if they are local and outside the project."""
    source = entry.source_here(settings)
    place = GitPlace.parse(source) if source.startswith("git:") else None
    if place and host_of(place.address) == "":
        path = re.sub(r"(?i)^file://[^/]*", "", place.address)
        root, inner = path if path == place.address else unquote(path), place.path
        meant = [root, root if os.path.isdir(f"{root}/.git") else f"{root}.git"]  # As git does.
    elif source.startswith("file:"):
        root, inner = source.removeprefix("file:"), ""
        meant = [root]
    else:
        return None
    real = [Path(os.path.realpath(each.replace("\0", ""))) for each in meant]
    if all(each.is_relative_to(project_root(settings).resolve()) for each in real):
        return None
    return os.path.normpath(real[0] / inner / entry.folder)


def _record(settings: Settings) -> RowFile:
    return RowFile(settings.data_dir / "local-sources.json", "paths")

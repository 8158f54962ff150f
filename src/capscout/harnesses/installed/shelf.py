"""Reads the list of shelved skills, and works out the status of each in a given harness.

The shelf is a folder that no harness (coding agent) loads. A skill there uses none of the model's
context, but capscout still suggests it. `capscout.install` moves the files and writes the list.
"""

import json
import os
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from attrs import evolve, field, frozen

from capscout.core.candidate import Candidate, with_installation
from capscout.core.errors import FormatError
from capscout.core.values.jsonable import from_jsonable, to_jsonable
from capscout.files.row_file import RowFile, StoreError
from capscout.harnesses.config_files import ConfigFiles
from capscout.harnesses.installed.locations import Location
from capscout.harnesses.installed.switches import switch_for
from capscout.harnesses.installed.walk import FolderWalk, is_skill_file, name_on_disk
from capscout.harnesses.paths import shelf_folder
from capscout.harnesses.table import HARNESSES
from capscout.settings import Settings

T = TypeVar("T")

_VERSION_WITH_RELINKS = 2


@frozen
class Relink:
    """A symbolic link that was rewritten because it, or its target, moved to the shelf."""

    path: str
    original: str
    current: str


@frozen(kw_only=True)
class Shelved:
    """One folder on the shelf, with what is needed to put it back."""

    folder: str  # The folder's name on the shelf.
    # Where it was moved from. None if it was outside the harnesses' folders: it then stays where it
    # is, and the shelf links to it.
    origin: str | None = None
    # The symlinks to the folder that were removed, as {path: target}.
    links: dict[str, str] = field(factory=dict, hash=False)
    relinks: tuple[Relink, ...] = ()

    @property
    def former_paths(self) -> list[str]:
        """Return the paths at which harnesses found the skill before it was shelved."""
        return [*filter(None, [self.origin]), *self.links]

    def is_from_another_profile(self, own_folders: Sequence[str]) -> bool:
        """Return whether it was shelved only from existing folders outside `own_folders`."""
        return bool(self.former_paths) and all(
            not path.startswith(tuple(own_folders)) and os.path.isdir(os.path.dirname(path))
            for path in self.former_paths
        )

    def place(self, settings: Settings) -> Path:
        return Path(shelf_folder(settings), self.folder)


@frozen(kw_only=True)
class NameOnly:
    """A skill shelved in place: a setting makes the harness list its name without a description.

    The fields say which setting was changed, and how to restore it.
    """

    name: str
    file: str
    keys: tuple[str, ...]
    previous: str | None
    made_table: bool
    made_file: bool

    def is_one_of(self, names: Sequence[str]) -> bool:
        return self.name in names or self.keys[-1] in names


def shelf_file(settings: Settings) -> RowFile:
    return RowFile(settings.data_dir / "shelf.json", "shelved", newest=_VERSION_WITH_RELINKS)


def in_place_file(settings: Settings) -> RowFile:
    return RowFile(settings.data_dir / "shelf-in-place.json", "name_only")


def read_shelf(settings: Settings) -> list[Shelved]:
    """Return the records whose folders are still on the shelf, oldest first."""
    rows = _read(shelf_file(settings), list[Shelved])
    return [row for row in rows if os.path.lexists(row.place(settings))]


def read_in_place(settings: Settings) -> list[NameOnly]:
    return _read(in_place_file(settings), list[NameOnly])


def _read(file: RowFile, rows: type[T]) -> T:
    try:
        return from_jsonable(file.rows(), rows)
    except FormatError as error:
        raise StoreError(f"{file.path}: damaged ({error})") from None


def shelf_bytes(rows: Iterable[Shelved]) -> bytes:
    """Return the contents of `shelf.json`, in format version 1 unless a link has been rewritten."""
    records = [
        {key: value for key, value in to_jsonable(row).items() if value or key != "relinks"}
        for row in rows
    ]
    version = _VERSION_WITH_RELINKS if any("relinks" in record for record in records) else 1
    return f"{json.dumps({'version': version, 'shelved': records}, indent=2)}\n".encode()


def free_folder(name: str, settings: Settings, taken: Iterable[str] = ()) -> str:
    """Return `name`, or else `name.2` and so on, whichever is not yet used on the shelf."""
    there = os.listdir(shelf_folder(settings)) if os.path.isdir(shelf_folder(settings)) else []
    used = {each.lower() for each in (*there, *taken)}
    names = (name, *(f"{name}.{number}" for number in range(2, len(used) + 3)))
    return next(each for each in names if each.lower() not in used)


def profile_folders(locations: Iterable[Location], harness: str | None) -> list[str]:
    """Return the real paths, with a trailing separator, of the active profiles' skill folders.

    A variable such as CLAUDE_CONFIG_DIR selects a profile. The default folder then counts as
    another profile's, unless `harness` loads it anyway.
    """
    templates = (template for each in HARNESSES for template in each.skills)
    replaced = {
        re.sub(r"\$\{\w+:-(.*)\}", r"\1", template) for template in templates if template[0] == "$"
    }
    return [
        _folder_prefix(each.path)
        for each in locations
        if each.scope == "user" and (each.template not in replaced or harness in each.harnesses)
    ]


class ShelfView:
    """Works out whether a shelved skill is disabled in one harness, or replaced by a newer copy."""

    def __init__(self, configs: ConfigFiles, harness: str | None, walks: list[FolderWalk]) -> None:
        self._configs, self._harness = configs, harness
        self._shelf = _folder_prefix(shelf_folder(configs.settings))
        try:
            self._rows = {row.folder: row for row in read_shelf(configs.settings)}
        except StoreError as error:
            configs.add_error(str(shelf_file(configs.settings).path), str(error))
            self._rows = {}
        self._newest = {path: row for row in self._rows.values() for path in row.former_paths}
        walks = [walk for walk in walks if walk.location.scope == "user"]
        self._profile_folders = profile_folders((walk.location for walk in walks), harness)
        self._loaders = [(_folder_prefix(w.location.path), w.location.harnesses) for w in walks]
        self._unshelved_by_name = {
            name_on_disk(file): file
            for walk in walks
            if harness in (None, *walk.location.harnesses)
            for file in filter(is_skill_file, walk.stamps)
        }

    def apply(self, skill: Candidate, file: str) -> Candidate:
        """Return a shelved skill with its disabled state and any newer copy filled in."""
        folder = os.path.dirname(file).removeprefix(self._shelf)
        row = self._rows.get(folder) or self._rows_by_file.get(file) or Shelved(folder=folder)
        former = [p if is_skill_file(p) else os.path.join(p, "SKILL.md") for p in row.former_paths]
        for harness in self._deciding_harnesses(former):
            for path in (*former, file):
                switch = switch_for(harness, skill, path, None, self._configs)
                if switch and switch.state == "off":
                    skill = evolve(skill, off=f"switched off in {switch.file}")
                elif switch and switch.state == "user-invocable-only":
                    skill = evolve(skill, person_only=True)
        if row.is_from_another_profile(self._profile_folders):
            skill = evolve(skill, off=f"shelved from another profile, at {row.former_paths[0]}")
        if newer := self._newer_copy(skill, row):
            note = f"it was installed again after it was shelved, at {newer}"
            skill = evolve(skill, notes=(*skill.notes, note))
        return with_installation(skill, shelved_from=row.origin, shadowed_by=newer)

    def _deciding_harnesses(self, former_files: Sequence[str]) -> list[str]:
        """Return the harnesses whose settings can disable a shelved skill.

        If the current harness used to load the skill, only its own settings count. Otherwise those
        of the harnesses that used to load it count too.
        """
        loaders = [
            harness
            for folder, harnesses in self._loaders
            if any(file.startswith(folder) for file in former_files)
            for harness in harnesses
        ]
        if self._harness in loaders:
            return [self._harness]
        return list(dict.fromkeys(filter(None, [self._harness, *loaders])))

    def _newer_copy(self, skill: Candidate, row: Shelved) -> str | None:
        for name in (skill.name, *map(os.path.basename, row.former_paths)):
            if name in self._unshelved_by_name:
                return self._unshelved_by_name[name]
        newest = (self._newest[path] for path in row.former_paths)
        return next((self._file_of(other) for other in newest if other is not row), None)

    def _file_of(self, row: Shelved) -> str:
        return os.path.realpath(os.path.join(self._shelf, row.folder, "SKILL.md"))

    @cached_property
    def _rows_by_file(self) -> dict[str, Shelved]:
        """Map each row's real SKILL.md path to the row, to find skills that the shelf links to."""
        return {self._file_of(row): row for row in self._rows.values()}


def _folder_prefix(folder: str) -> str:
    return os.path.join(os.path.realpath(folder), "")

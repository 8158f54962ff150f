"""The record of the skills on the shelf, and how a harness sees a skill that is there."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from attrs import evolve, field, frozen

from capscout.core.candidate import Candidate, with_installation
from capscout.core.errors import FormatError
from capscout.core.values.jsonable import from_jsonable, to_jsonable
from capscout.files.row_file import RowFile, StoreError
from capscout.harnesses.config_files import ConfigFiles
from capscout.harnesses.known import HARNESSES
from capscout.harnesses.places import Place, shelf_folder
from capscout.harnesses.switches import switch_for
from capscout.harnesses.walk import is_skill_file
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

    folder: str  # This is its name on the shelf.
    # A folder outside the harnesses' has no origin. It stays put, and the shelf links to it.
    origin: str | None = None
    # These links led to the folder and were removed. Each path maps to the link's text.
    links: dict[str, str] = field(factory=dict, hash=False)
    relinks: tuple[Relink, ...] = ()

    @property
    def former_paths(self) -> list[str]:
        """Return the paths at which harnesses found the skill before it was shelved."""
        return [*filter(None, [self.origin]), *self.links]

    def is_from_another_profile(self, own_folders: Sequence[str]) -> bool:
        """Return whether it was shelved only from folders that exist, but are not among these."""
        return bool(self.former_paths) and all(
            not path.startswith(tuple(own_folders)) and os.path.isdir(os.path.dirname(path))
            for path in self.former_paths
        )

    def place(self, settings: Settings) -> Path:
        return Path(shelf_folder(settings), self.folder)


@frozen(kw_only=True)
class NameOnly:
    """A skill that is shelved in place, with what its harness's settings said before."""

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
    """Return the record's file. It stays at version 1 while no link has been rewritten."""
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


def profile_folders(places: Iterable[Place], harness: str | None) -> list[str]:
    """Return the real paths, with a final separator, of the skill folders of the profiles in use.

    A variable such as CLAUDE_CONFIG_DIR chooses a profile. The folder that it replaces is then
    another profile's, unless `harness` loads it anyway.
    """
    own = (place for each in HARNESSES for place in each.skills)
    replaced = {re.sub(r"\$\{\w+:-(.*)\}", r"\1", place) for place in own if place[0] == "$"}
    return [
        os.path.join(os.path.realpath(place.path), "")
        for place in places
        if place.scope == "user" and (place.spelling not in replaced or harness in place.harnesses)
    ]


class ShelfView:
    """The shelved skills as one harness sees them: switches still hold, and newer copies win.

    `reached` has each place that was searched for skills, with the files found in it.
    """

    def __init__(
        self,
        files: ConfigFiles,
        harness: str | None,
        reached: Sequence[tuple[Place, Mapping[str, str]]],
    ) -> None:
        self._files = files
        self._harness = harness
        self._reached = reached

    def apply(self, skill: Candidate, file: str) -> Candidate:
        """Return a shelved skill with the user's switches, and any copy that replaces it."""
        row = self._row_of(file)
        former = [
            path if is_skill_file(path) else os.path.join(path, "SKILL.md")
            for path in (row.former_paths if row else ())
        ]
        for harness in self._deciding_harnesses(former):
            for path in (*former, file):
                switch = switch_for(harness, skill, path, None, self._files)
                if switch and switch.state == "off":
                    skill = evolve(skill, off=f"switched off in {switch.file}")
                elif switch and switch.state == "user-invocable-only":
                    skill = evolve(skill, person_only=True)
        if row and row.is_from_another_profile(self._profile_folders):
            skill = evolve(skill, off=f"shelved from another profile, at {row.former_paths[0]}")
        if row and row.origin:
            skill = with_installation(skill, shelved_from=row.origin)
        if newer := self._newer_copy(skill, row):
            notes = (*skill.notes, f"it was installed again after it was shelved, at {newer}")
            return with_installation(evolve(skill, notes=notes), shadowed_by=newer)
        return skill

    def _deciding_harnesses(self, former_files: Sequence[str]) -> list[str]:
        """Return the harnesses whose switches apply.

        A harness that used to load the skill decides alone. Any other gets it only through the
        shelf, so the switches of those that used to load it apply there too.
        """
        loaders = [
            harness
            for folder, harnesses in self._user_folders
            if any(file.startswith(folder) for file in former_files)
            for harness in harnesses
        ]
        if self._harness in loaders:
            return [self._harness]
        return list(dict.fromkeys(filter(None, [self._harness, *loaders])))

    def _newer_copy(self, skill: Candidate, row: Shelved | None) -> str | None:
        paths = row.former_paths if row else []
        for name in (skill.name, *map(os.path.basename, paths)):
            if name in self._loaded_by_name:
                return self._loaded_by_name[name]
        for path in paths:
            if self._newest_by_path[path] is not row:
                return self._file_of(self._newest_by_path[path])
        return None

    def _row_of(self, file: str) -> Shelved | None:
        folder = os.path.dirname(file).removeprefix(self._shelf)
        return self._rows.get(folder) or self._rows_by_file.get(file)

    def _file_of(self, row: Shelved) -> str:
        return os.path.realpath(os.path.join(self._shelf, row.folder, "SKILL.md"))

    @cached_property
    def _shelf(self) -> str:
        return os.path.join(os.path.realpath(shelf_folder(self._files.settings)), "")

    @cached_property
    def _rows(self) -> dict[str, Shelved]:
        try:
            return {row.folder: row for row in read_shelf(self._files.settings)}
        except StoreError as error:
            self._files.refuse(str(shelf_file(self._files.settings).path), str(error))
            return {}

    @cached_property
    def _rows_by_file(self) -> dict[str, Shelved]:
        """Map real files to their rows, for the skills that the shelf reaches through a link."""
        return {self._file_of(row): row for row in self._rows.values()}

    @cached_property
    def _newest_by_path(self) -> dict[str, Shelved]:
        return {path: row for row in self._rows.values() for path in row.former_paths}

    @cached_property
    def _profile_folders(self) -> list[str]:
        return profile_folders((place for place, _ in self._reached), self._harness)

    @cached_property
    def _user_folders(self) -> list[tuple[str, tuple[str, ...]]]:
        return [
            (os.path.join(os.path.realpath(place.path), ""), place.harnesses)
            for place, _ in self._reached
            if place.scope == "user"
        ]

    @cached_property
    def _loaded_by_name(self) -> dict[str, str]:
        """Map folder names to the skills that the harness finds in the user's own folders."""
        return {
            os.path.basename(os.path.dirname(file)): file
            for place, files in self._reached
            if place.scope == "user" and self._harness in (None, *place.harnesses)
            for file in files
            if is_skill_file(file)
        }

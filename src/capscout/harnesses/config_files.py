"""The harnesses' own settings files, each read once. One that cannot be read is empty."""

import os
from collections.abc import Iterator
from typing import Any

from capscout.core.errors import ErrorKind, FormatError, SourceError
from capscout.files.files import cause_of, read_bytes
from capscout.files.formats.documents import read_json, read_toml
from capscout.harnesses.harness import project_folders, scope_of, user_path
from capscout.harnesses.known import harness_named
from capscout.settings import Settings

Table = dict[str, Any]


class ConfigFiles:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.projects = project_folders(settings)
        self.errors: list[SourceError] = []
        self._tables: dict[str, Table] = {}
        self._resolved: dict[tuple[str, ...], list[str]] = {}

    def path(self, place: str) -> str:
        return user_path(place, self.settings)

    def read(self, path: str) -> Table:
        if path not in self._tables:
            self._tables[path] = {}
            try:
                if os.path.lexists(path) and (data := read_bytes(path)).strip():
                    parse = read_toml if path.endswith(".toml") else read_json
                    self._tables[path] = as_table(parse(data))
            except (OSError, FormatError) as error:
                self.refuse(path, cause_of(error))
        return self._tables[path]

    def setting(self, harness: str, *keys: str) -> Iterator[tuple[Any, str]]:
        """Yield each value of a setting with its file, the one that takes effect first."""
        return self.values(harness_named(harness).settings_files, *keys)

    def values(self, places: tuple[str, ...], *keys: str) -> Iterator[tuple[Any, str]]:
        """Yield the value that each of these files has at the keys, with the file."""
        for path in self._paths(places):
            value: Any = self.read(path)
            for key in keys:
                value = as_table(value).get(key)
            if value is not None:
                yield value, path

    def _paths(self, places: tuple[str, ...]) -> list[str]:
        if places not in self._resolved:
            self._resolved[places] = [
                os.path.join(folder, place)
                for folder in self.projects
                for place in places
                if scope_of(place) == "project"
            ] + [self.path(place) for place in places if scope_of(place) == "user"]
        return self._resolved[places]

    def refuse(self, path: str, cause: str) -> None:
        self.errors.append(SourceError(kind=ErrorKind.FILE, error=cause, path=path))


def as_table(value: object) -> Table:
    return value if isinstance(value, dict) else {}


def as_items(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]

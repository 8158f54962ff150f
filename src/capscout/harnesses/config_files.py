"""Reads the JSON and TOML settings files of harnesses (coding agents), and looks up settings."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from capscout.core.errors import ErrorKind, FormatError, SourceError
from capscout.files.formats.documents import read_json, read_toml
from capscout.files.safe_io import MAX_FILE_BYTES, cause_of, read_bytes
from capscout.harnesses.harness import Harness
from capscout.harnesses.paths import existing_paths, user_path
from capscout.settings import Settings


class ConfigFiles:
    """Reads each file once. An unreadable file counts as empty, and is reported in `errors`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.errors: list[SourceError] = []
        self._documents: dict[str, dict[str, Any]] = {}
        self._paths: dict[tuple[str, ...], list[str]] = {}

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> dict[str, Any]:
        if path not in self._documents:
            self._documents[path] = {}
            try:
                if os.path.lexists(path) and (data := read_bytes(path, limit)).strip():
                    document = read_toml(data) if path.endswith(".toml") else read_json(data)
                    if not isinstance(document, dict):
                        raise FormatError("not a JSON object")
                    self._documents[path] = document
            except (OSError, FormatError) as error:
                self.add_error(path, cause_of(error))
        return self._documents[path]

    def read_template(self, template: str) -> dict[str, Any]:
        return self.read(user_path(template, self.settings))

    def setting(self, harness: Harness, *keys: str) -> tuple[Any, str]:
        """Return a setting's effective value and the file that sets it, or (None, "") if unset."""
        return next(self.values(harness.settings_files, *keys), (None, ""))

    def values(self, templates: tuple[str, ...], *keys: str) -> Iterator[tuple[Any, str]]:
        """Yield (value, path) for each of these files that has a value at `keys`."""
        if templates not in self._paths:
            self._paths[templates] = [path for _, path in existing_paths(templates, self.settings)]
        for path in self._paths[templates]:
            if (value := look_up(self.read(path), keys)) is not None:
                yield value, path

    def add_error(self, path: str, cause: str) -> None:
        self.errors.append(SourceError(kind=ErrorKind.FILE, error=cause, path=path))


def look_up(value: Any, keys: Sequence[str]) -> Any:
    """Return the value at this key path in nested dicts, or None."""
    for key in keys:
        value = as_table(value).get(key)
    return value


def as_table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_items(value: object) -> list[Any]:
    """Return a list as it is, a single value as a list of one, and None as an empty list."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def as_tables(value: object) -> list[dict[str, Any]]:
    return list(map(as_table, as_items(value)))

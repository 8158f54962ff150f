"""Reads and writes `capscout.lock`, which records what was approved and installed.

Each project has one, which is untrusted because it may have come with a clone. The user's own is
shared by all of a harness's profiles, such as those that CLAUDE_CONFIG_DIR chooses between.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from capscout.core.errors import CapscoutError, FormatError
from capscout.core.values.jsonable import from_jsonable, to_jsonable
from capscout.core.values.text import printable
from capscout.files.formats.documents import read_json
from capscout.files.row_file import RowFile
from capscout.files.safe_io import resolve_parents
from capscout.files.transaction import recover_interrupted
from capscout.harnesses import Scope
from capscout.harnesses.installed.origins import MAX_LOCK_BYTES, is_same_directory
from capscout.harnesses.installed.shelf import read_shelf
from capscout.install.destinations import (
    folder_for,
    harness_or_any,
    lock_path,
    project_root,
    server_file,
)
from capscout.install.errors import disk_errors
from capscout.install.lock_entry import LockEntry, PlacedEntry
from capscout.settings import Settings

_KEY = "installed"
# A file gets the lowest version that can hold its entries.
_WITH_SERVERS, _WITH_DIRECTORIES = 2, 3
_WRITTEN_IF_SET = ("license", "found_there", "server", "directory", "normalized", "origin")


class Lock:
    """One scope's lock file, as it was when this object was created."""

    def __init__(self, scope: Scope, settings: Settings) -> None:
        self.path = lock_path(scope, settings)
        self.other_profiles: list[LockEntry] = []
        # Old entries that name no profile and have no files here. A restore may claim them.
        self.missing_without_profile: list[PlacedEntry] = []
        self.invalid: dict[str, Any] = {}  # The invalid rows, by their error messages.
        self._scope: Scope = scope
        self._settings = settings
        self._by_path: dict[tuple[Path, str], PlacedEntry] = {}
        file = RowFile(
            self.path, _KEY, parse=_parse, max_bytes=MAX_LOCK_BYTES, newest=_WITH_DIRECTORIES
        )
        with disk_errors():
            rows, shelf = file.rows(), read_shelf(settings) if scope == "user" else ()
        self._shelved = {row.origin: row.place(settings) for row in reversed(shelf)}
        for number, row in enumerate(rows, 1):
            try:
                self._add(from_jsonable(row, LockEntry))
            except CapscoutError as error:
                self.invalid[printable(f"{self.path}: entry {number}: {error}")] = row
        self.installed = list(self._by_path.values())  # The current profile's entries.
        self._by_key = {placed.key: placed.entry for placed in reversed(self.installed)}

    def place(self, entry: LockEntry) -> PlacedEntry:
        """Return the entry with its destination. Raises InstallError if the harness has none."""
        scope = self._scope
        if entry.server is not None:
            path, file = server_file(entry.harness, scope, self._settings)
            return PlacedEntry(entry, scope, path, path, server_keys=(file.key, entry.name))
        folder = folder_for(entry.kind, entry.harness, scope, self._settings)
        suffix = harness_or_any(entry.harness).agent_suffix if entry.is_one_file else ""
        path = folder / f"{entry.name}{suffix}"
        return PlacedEntry(entry, scope, folder, self._shelved.get(resolve_parents(path), path))

    def at(self, key: str) -> LockEntry | None:
        """Return the entry whose destination has this `PlacedEntry.key`."""
        return self._by_key.get(key)

    def bytes_with(self, changed: Mapping[str, LockEntry | None]) -> bytes:
        """Return the file's new content, with these entries set, or removed, by their keys."""
        entries = [*self.other_profiles, *filter(None, changed.values())]
        for placed in self.installed:
            if placed.key not in changed or self._may_be_another_profiles(placed):
                entries.append(placed.entry)
        entries.sort(key=lambda e: (e.name, e.kind, e.harness or "", e.directory or ""))
        version = _WITH_SERVERS if any(each.server for each in entries) else 1
        version = _WITH_DIRECTORIES if any(each.directory for each in entries) else version
        rows = [*map(_row_of, entries), *self.invalid.values()]
        return f"{json.dumps({'version': version, _KEY: rows}, indent=2)}\n".encode()

    def _add(self, entry: LockEntry) -> None:
        entry.validate()
        placed = self.place(entry)
        directory = entry.directory if self._scope == "user" else None
        if not is_same_directory(directory, placed.directory, self._settings):
            self.other_profiles.append(entry)
        elif self._names_no_profile(entry) and not placed.read(entry.files)[0]:
            self.other_profiles.append(entry)
            self.missing_without_profile.append(placed)
        elif (earlier := self._by_path.setdefault((placed.path, entry.name), placed)) is not placed:
            if bool(earlier.entry.directory) == bool(entry.directory):
                raise FormatError(f"{entry.name} is listed twice")
            # Of two entries for one path, the entry that names this profile wins.
            ours, other = (placed, earlier) if entry.directory else (earlier, placed)
            self._by_path[placed.path, entry.name] = ours
            self.other_profiles.append(other.entry)

    def _names_no_profile(self, entry: LockEntry) -> bool:
        """Return whether it is from before version 3, and for a harness that has profiles."""
        harness = harness_or_any(entry.harness)
        places = (*harness.skills, *harness.agents, *(file.place for file in harness.mcp_files))
        has_profiles = any(place.startswith("$") for place in places)
        return self._scope == "user" and not entry.directory and has_profiles

    def _may_be_another_profiles(self, placed: PlacedEntry) -> bool:
        """Return whether the entry names no profile, and no unchanged file ties it to this one."""
        if not self._names_no_profile(placed.entry):
            return False
        present, _ = placed.read(placed.entry.files)
        return present.items().isdisjoint(placed.entry.files.items())


def recover_installs(settings: Settings) -> None:
    """Undo or finish the writes of a killed command. Call it before reading a lock file."""
    with disk_errors():
        recover_interrupted(settings.data_dir)
        recover_interrupted(project_root(settings))


def _row_of(entry: LockEntry) -> dict[str, Any]:
    def without_unset(record: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in record.items() if value or key not in _WRITTEN_IF_SET}

    row = without_unset(to_jsonable(entry))
    row["address"] = row["address"] and without_unset(row["address"])
    row["files"] = {path: without_unset(state) for path, state in row["files"].items()}
    return row


def _parse(data: bytes) -> Any:
    if b"\\udc" in data:  # This escapes a path that is not UTF-8, which `read_json` would alter.
        with suppress(ValueError, RecursionError):
            return json.loads(data)
    return read_json(data)

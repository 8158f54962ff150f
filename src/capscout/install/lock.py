"""The lock file, which records what was approved and written. A project's may be a stranger's."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from attrs import field, frozen

from capscout.core.candidate import Kind, Pin
from capscout.core.errors import CapscoutError, FormatError
from capscout.core.values.identity import identity_of
from capscout.core.values.jsonable import from_jsonable, to_jsonable
from capscout.core.values.text import printable
from capscout.files.files import real_place
from capscout.files.formats.documents import read_json
from capscout.files.row_file import RowFile
from capscout.files.transaction import settle
from capscout.harnesses import Scope
from capscout.harnesses.installed.origins import is_same_directory
from capscout.harnesses.installed.shelf import read_shelf
from capscout.install.contents import (
    Contents,
    FileState,
    Survey,
    changes,
    is_litter,
    is_plain,
    state_of,
    states_below,
    survey,
)
from capscout.install.destinations import (
    NAME,
    folder_for,
    harness_or_any,
    lock_path,
    project_root,
    server_file,
)
from capscout.install.errors import on_disk
from capscout.install.servers import ServerPlace, entry_bytes
from capscout.settings import Settings

_KEY = "installed"
# A file has the lowest version that can hold its entries.
_WITH_SERVERS, _WITH_DIRECTORIES = 2, 3
_MAX_BYTES = 32 * 1024 * 1024
_WRITTEN_IF_SET = ("license", "found_there", "server", "directory", "normalized")


@frozen(kw_only=True)
class Address:
    """Where a site serves a skill, which the skill's id does not say. It is never sent a token."""

    type: str
    url: str
    files: tuple[str, ...] = ()


@frozen(kw_only=True)
class Locked:
    """A locked skill, agent or server. Its destination follows from its harness and its name."""

    name: str
    kind: Kind
    harness: str | None
    source: str  # This is a candidate's id.
    folder: str = ""  # The skill's folder inside the source.
    address: Address | None = None
    found_by: str | None = None  # The source's name, where only that source can fetch it.
    ref: str | None = None  # The branch or range in which to look for newer versions.
    pin: Pin | None  # Only a hosted server has none.
    license: str | None = field(default=None, eq=False)
    installed_at: datetime | None = field(default=None, eq=False)
    files: dict[str, FileState] = field(hash=False)
    found_there: tuple[str, ...] = ()  # Files that capscout did not write, and never deletes.
    server: dict[str, Any] | None = field(default=None, hash=False)
    # The harness's folder at install time, in the user's lock file only. It tells profiles such as
    # those of CLAUDE_CONFIG_DIR apart. It is compared, and never written to.
    directory: str | None = field(default=None, eq=False)

    @property
    def is_one_file(self) -> bool:
        return self.kind == Kind.AGENT and not any(p.lower() == "skill.md" for p in self.files)

    def home(self, scope: Scope, settings: Settings) -> Path:
        """Return where its harness looks for it. For a server, that is its file and its name."""
        if self.server is not None:
            return self.server_place(scope, settings).file / self.name
        suffix = harness_or_any(self.harness).agent_suffix if self.is_one_file else ""
        return folder_for(self.kind, self.harness, scope, settings) / f"{self.name}{suffix}"

    def server_place(self, scope: Scope, settings: Settings) -> ServerPlace:
        path, file = server_file(self.harness, scope, settings)
        return ServerPlace(path, file.key, self.name)

    def survey(self, place: Path, expected: Contents, scope: Scope, settings: Settings) -> Survey:
        """Return what is at its destination, `place`, now."""
        with on_disk():
            if self.server is not None:
                return Survey(self.server_place(scope, settings).contents(), [])
            return survey(place, expected)

    def edits(self, place: Path, scope: Scope, settings: Settings) -> dict[str, str]:
        """Return the files at its destination that were added, removed or changed since."""
        files, others = self.survey(place, self.files, scope, settings)
        with on_disk():
            added = states_below(place, [name for name in others if not is_litter(name)])
        files |= {name: state for name, state in added.items() if state.sha256 != "folder"}
        return {p: how for p, how in changes(self.files, files).items() if not is_litter(p)}

    def source_here(self, settings: Settings) -> str:
        """Return its source, with any path from the project's root made absolute."""
        scheme, _, path = self.source.partition(":")
        if scheme == "file" or (scheme == "git" and path.startswith("./")):
            return f"{scheme}:{os.path.join(project_root(settings), path.removeprefix('./'))}"
        return self.source

    def is_from(self, other: "Locked") -> bool:
        ours, theirs = (
            re.sub("/+", "/", f"{identity_of(each.source)}/{each.folder}/")
            for each in (self, other)
        )
        return ours == theirs

    def check(self) -> None:
        """Raise FormatError unless capscout could have written this entry."""
        if not NAME.fullmatch(self.name):
            raise FormatError(f"{self.name!r:.80} is not a plain name")
        if self.kind == Kind.MCP and self.server is not None:
            if self.files != {self.name: state_of(entry_bytes(self.server), False)}:
                raise FormatError("its server is not the one that its hash is of")
            return
        if self.kind not in (Kind.SKILL, Kind.AGENT) or self.server is not None or not self.pin:
            raise FormatError(f"it is no whole {self.kind} that capscout could have installed")
        suffix = harness_or_any(self.harness).agent_suffix
        if not self.files or (self.is_one_file and list(self.files) != [self.name + suffix]):
            raise FormatError("it does not list its files")
        for path, state in self.files.items():
            if not is_plain(path):
                raise FormatError(f"{path!r:.80} is not a plain path inside its folder")
            if not re.fullmatch(r"[0-9a-f]{64}", state.sha256):
                raise FormatError(f"the hash of {path!r:.80} is not 64 hex digits")


class Lock:
    """One scope's lock file, as it was read. An operation reads it once."""

    def __init__(self, scope: Scope, settings: Settings) -> None:
        self.path = lock_path(scope, settings)
        self.entries: dict[Path, Locked] = {}  # The current profile's, by destination.
        self.other_profiles: list[Locked] = []
        # Those of `other_profiles` that name no profile, by where they would go in this one.
        self.unclaimed: dict[Path, Locked] = {}
        self.faults: dict[str, Any] = {}  # Rows that cannot be used, by the reason.
        self._scope: Scope = scope
        self._settings = settings
        file = RowFile(
            self.path, _KEY, parse=_parse, max_bytes=_MAX_BYTES, newest=_WITH_DIRECTORIES
        )
        with on_disk():
            rows, shelf = file.rows(), read_shelf(settings) if scope == "user" else ()
        self._shelved = {row.origin: row.place(settings) for row in reversed(shelf)}
        for number, row in enumerate(rows, 1):
            try:
                self._add(from_jsonable(row, Locked))
            except CapscoutError as error:
                self.faults[printable(f"{self.path}: entry {number}: {error}")] = row
        self._by_real_place = {real_place(at): e for at, e in reversed(self.entries.items())}

    def destination(self, entry: Locked) -> Path:
        """Return the entry's home, or its place on the shelf if it is shelved."""
        home = entry.home(self._scope, self._settings)
        return self._shelved.get(real_place(home), home)

    def at(self, destination: Path) -> Locked | None:
        """Return the entry for this place, which two harnesses can share by a link."""
        return self._by_real_place.get(real_place(destination))

    def text_with(self, changed: Mapping[Path, Locked | None]) -> bytes:
        """Return the file's new bytes, with these entries, or none, at these destinations."""
        new = {real_place(place): entry for place, entry in changed.items()}
        entries = [*self.other_profiles, *filter(None, new.values())]
        for place, entry in self.entries.items():
            if real_place(place) not in new or self._may_be_another_profiles(entry, place):
                entries.append(entry)
        entries.sort(key=lambda e: (e.name, e.kind, e.harness or "", e.directory or ""))
        version = _WITH_SERVERS if any(each.server for each in entries) else 1
        version = _WITH_DIRECTORIES if any(each.directory for each in entries) else version
        rows = [*map(_row_of, entries), *self.faults.values()]
        return f"{json.dumps({'version': version, _KEY: rows}, indent=2)}\n".encode()

    def _add(self, entry: Locked) -> None:
        entry.check()
        destination, home = self.destination(entry), entry.home(self._scope, self._settings)
        earlier = self.entries.get(destination)
        directory = entry.directory if self._scope == "user" else None
        if not is_same_directory(directory, home.parent, self._settings):
            self.other_profiles.append(entry)
        elif self._names_no_profile(entry) and not self._files_at(destination, entry):
            self.other_profiles.append(entry)
            self.unclaimed[destination] = entry
        elif earlier is None:
            self.entries[destination] = entry
        elif bool(earlier.directory) == bool(entry.directory):
            raise FormatError(f"{entry.name} is listed twice")
        else:
            unmarked, self.entries[destination] = sorted(
                (earlier, entry), key=lambda each: bool(each.directory)
            )
            self.other_profiles.append(unmarked)

    def _names_no_profile(self, entry: Locked) -> bool:
        """Whether it is from a user's lock of version 1 or 2, for a harness that has profiles."""
        harness = harness_or_any(entry.harness)
        places = (*harness.skills, *harness.agents, *(file.place for file in harness.mcp_files))
        has_profiles = any(place.startswith("$") for place in places)
        return self._scope == "user" and not entry.directory and has_profiles

    def _may_be_another_profiles(self, entry: Locked, place: Path) -> bool:
        """Whether no file here proves that such an entry is for this profile, not a namesake."""
        if not self._names_no_profile(entry):
            return False
        found = self._files_at(place, entry)
        return not any(found.get(path) == state for path, state in entry.files.items())

    def _files_at(self, place: Path, entry: Locked) -> Contents:
        return entry.survey(place, entry.files, self._scope, self._settings).files


def settled(settings: Settings) -> None:
    """Recover from any killed command. Every command that reads a lock file starts with this."""
    with on_disk():
        settle(settings.data_dir)
        settle(project_root(settings))


def read_lock(scope: Scope, settings: Settings) -> Lock:
    return Lock(scope, settings)


def _row_of(entry: Locked) -> dict[str, Any]:
    def without_unset(record: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in record.items() if value or key not in _WRITTEN_IF_SET}

    row = without_unset(to_jsonable(entry))
    return row | {"files": {path: without_unset(state) for path, state in row["files"].items()}}


def _parse(data: bytes) -> Any:
    if b"\\udc" in data:  # a path's bytes that are not UTF-8, which `read_json` would replace
        with suppress(ValueError, RecursionError):
            return json.loads(data)
    return read_json(data)

"""One entry of a lock file, and the files that it stands for on this machine."""

import json
import os
import re
from datetime import datetime
from pathlib import Path
from typing import Any

from attrs import evolve, field, frozen

from capscout.core.candidate import Kind, Pin
from capscout.core.errors import FormatError
from capscout.core.locations import SiteDownload
from capscout.core.values.identity import identity_of
from capscout.files.formats.editing import remove_value, set_value, value_at
from capscout.files.safe_io import read_bytes, resolve_parents
from capscout.harnesses import Scope
from capscout.harnesses.servers.configured import MAX_STATE_BYTES
from capscout.install.destinations import PLAIN_NAME, harness_or_any, project_root
from capscout.install.errors import disk_errors, format_errors
from capscout.install.file_states import (
    FileState,
    FileStates,
    differences,
    is_generated,
    is_safe_path,
    read_states,
    state_of,
    states_below,
)
from capscout.settings import Settings


def _untrusted(address: SiteDownload | None) -> SiteDownload | None:
    """Drop the site that vouched for an address, so that a lock file cannot claim to be one."""
    return address and evolve(address, origin=None)


@frozen(kw_only=True)
class LockEntry:
    """An approved skill, agent or server. A server counts as one file, named after the server."""

    name: str
    kind: Kind
    harness: str | None
    source: str  # A candidate's id.
    folder: str = ""  # The skill's folder inside the source.
    address: SiteDownload | None = field(default=None, converter=_untrusted)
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

    def absolute_source(self, settings: Settings) -> str:
        """Return its source, with any path from the project's root made absolute."""
        scheme, _, path = self.source.partition(":")
        if scheme == "file" or (scheme == "git" and path.startswith("./")):
            return f"{scheme}:{os.path.join(project_root(settings), path.removeprefix('./'))}"
        return self.source

    def has_same_source(self, other: "LockEntry") -> bool:
        paths = (f"{identity_of(each.source)}/{each.folder}/" for each in (self, other))
        return len({re.sub("/+", "/", path) for path in paths}) == 1

    def validate(self) -> None:
        """Raise FormatError unless capscout could have written this entry."""
        if not PLAIN_NAME.fullmatch(self.name):
            raise FormatError(f"{self.name!r:.80} is not a plain name")
        if self.kind == Kind.MCP and self.server is not None:
            if self.files != {self.name: state_of(server_bytes(self.server))}:
                raise FormatError("its server does not match its hash")
            return
        if self.kind not in (Kind.SKILL, Kind.AGENT) or self.server is not None or not self.pin:
            raise FormatError(
                f"it is not a complete {self.kind} that capscout could have installed"
            )
        suffix = harness_or_any(self.harness).agent_suffix
        if not self.files or (self.is_one_file and list(self.files) != [self.name + suffix]):
            raise FormatError("it does not list its files")
        for path, state in self.files.items():
            if not is_safe_path(path):
                raise FormatError(f"{path!r:.80} is not a plain path inside its folder")
            if not re.fullmatch(r"[0-9a-f]{64}", state.sha256):
                raise FormatError(f"the hash of {path!r:.80} is not 64 hex digits")


@frozen
class PlacedEntry:
    """A lock entry together with its destination on this machine."""

    entry: LockEntry
    scope: Scope
    directory: Path  # The harness's folder for this kind, or its config file for servers.
    path: Path  # A skill's folder, which may be on the shelf; an agent's file; or that config file.
    server_keys: tuple[str, ...] = ()  # Where a server's entry is in the config file.

    @property
    def key(self) -> str:
        """A name for the destination that stays the same when it is reached through a link."""
        return resolve_parents(self.path / self.entry.name if self.server_keys else self.path)

    def read(self, expected: FileStates) -> tuple[dict[str, FileState], list[str]]:
        """Return the states of the expected files that are there now, and all other paths."""
        with disk_errors(), format_errors(self.path):
            if not self.server_keys:
                return read_states(self.path, expected)
            config = read_bytes(self.path, MAX_STATE_BYTES) if self.path.exists() else b""
            server = value_at(config, self.server_keys, toml=self.path.suffix == ".toml")
        return {} if server is None else {self.entry.name: state_of(server_bytes(server))}, []

    def edits(self) -> dict[str, str]:
        """Return the files that were added, removed or changed since they were approved."""
        present, others = self.read(self.entry.files)
        with disk_errors():
            added = states_below(self.path, [name for name in others if not is_generated(name)])
        present |= {name: state for name, state in added.items() if state.sha256 != "folder"}
        found = differences(self.entry.files, present)
        return {path: how for path, how in found.items() if not is_generated(path)}

    def with_server(self, server: dict[str, Any] | None, config: bytes | None) -> bytes:
        """Return the config file's bytes with this server's entry set, or removed if it is None."""
        is_toml = self.path.suffix == ".toml"
        with format_errors(self.path):
            if server is None:
                return remove_value(config or b"", self.server_keys, toml=is_toml)
            return set_value(config or b"", self.server_keys, server, toml=is_toml)


def server_bytes(server: object) -> bytes:
    """Return a server's entry in the one form in which it is hashed and shown."""
    return json.dumps(server, sort_keys=True, indent=2, default=str).encode()

"""Read and edit an MCP server's entry in a harness's file. It is locked like a single file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from capscout.core.errors import FormatError
from capscout.files.files import read_bytes
from capscout.files.formats.editing import remove_value, set_value, value_at
from capscout.harnesses.registration.servers import Registration
from capscout.harnesses.servers.configured import MAX_STATE_BYTES
from capscout.harnesses.servers.launch import read_launch
from capscout.install.contents import FileState, state_of
from capscout.install.errors import InstallError


def entry_bytes(entry: object) -> bytes:
    return json.dumps(entry, sort_keys=True, indent=2, default=str).encode()


def repinned(locked: Mapping[str, Any], wiring: Registration) -> dict[str, Any]:
    """Return the locked entry at the new pin. It must start the package that was just read."""
    if not wiring.entry:
        raise InstallError("its source is no longer a server")
    if wiring.entry[1].keys().isdisjoint(("command", "args")):
        if address_of(locked) != address_of(wiring.entry[1]) or "command" in locked:
            raise InstallError("its locked entry is not that of a hosted server; install it again")
        return dict(locked)
    fresh, old = (read_launch(dict(each)) for each in (wiring.entry[1], locked))
    count = 2 if fresh.command == "npx" else 3  # the words that name the package
    if (old.command, old.args[:1]) != (fresh.command, fresh.args[:1]) or old.url:
        raise InstallError("its locked entry starts something else; install it again")
    words = [*fresh.args[:count], *old.args[count:]]
    started = {"args": words} if "args" in locked else {"command": [fresh.command, *words]}
    return {**locked, **started}


def address_of(entry: Mapping[str, Any]) -> str | None:
    return None if "command" in entry else read_launch(dict(entry)).url


class ServerPlace(NamedTuple):
    file: Path
    key: str
    name: str

    def read(self) -> bytes:
        try:
            return read_bytes(self.file, MAX_STATE_BYTES) if self.file.exists() else b""
        except FormatError as error:
            raise InstallError(f"{self.file}: {error}") from None

    def contents(self) -> dict[str, FileState]:
        try:
            entry = value_at(self.read(), (self.key, self.name), toml=self._is_toml)
        except FormatError as error:
            raise InstallError(f"{self.file}: {error}") from None
        return {} if entry is None else {self.name: state_of(entry_bytes(entry), False)}

    def edited(self, data: bytes, entry: Mapping[str, Any] | None) -> bytes:
        keys = (self.key, self.name)
        try:
            if entry is None:
                return remove_value(data, keys, toml=self._is_toml)
            return set_value(data, keys, dict(entry), toml=self._is_toml)
        except FormatError as error:
            raise InstallError(f"{self.file}: {error}") from None

    @property
    def _is_toml(self) -> bool:
        return self.file.suffix == ".toml"

"""Defines one reversible edit that `capscout setup` makes to a coding agent's settings file.

The methods work on a file's bytes, where None means that the file does not exist. The fields of
`Addition` and `UndoRecord` are saved in `setup.json`, so renaming one changes that format.
"""

import os
from typing import Any, NamedTuple, Self

from attrs import evolve, field, frozen

from capscout.files.formats.editing import remove_value, set_value, value_at

# The parts of a setup. These strings are shown as headings, and saved in `setup.json`.
SERVER = "The MCP server"
HOOK = "The hook"
APPROVAL = "A person's approval"  # Rules that make the agent ask before it runs an install.
SHELF = "The shelf"  # Rules that let the model read the skills kept out of its context.


class Instruction(NamedTuple):
    """One step that is shown to the user, with the block of text to paste or run."""

    part: str
    step: str
    block: str | None = None


@frozen
class Addition:
    """One edit: it sets `value` at the path `keys` or, if `is_item`, appends it to the list there.

    If `keys` is empty, `value` is the text of the whole file.
    """

    part: str
    file: str
    keys: tuple[str, ...]
    value: Any
    is_item: bool = False
    before: str | None = field(default=None, eq=False)  # The new key must come before this one.
    # OpenCode accepts the string "x" as shorthand for the table `{wildcard: "x"}`.
    wildcard: str | None = field(default=None, eq=False)

    @property
    def is_toml(self) -> bool:
        return self.file.endswith(".toml")

    @property
    def key_path(self) -> str:
        return ".".join(self.keys) or "text"

    def resolved(self) -> Self:
        """Return a copy with symlinks in `file` resolved, since profiles may share a file."""
        return evolve(self, file=os.path.realpath(self.file))

    def current_value(self, data: bytes | None) -> Any:
        """Return the value that the file now has at `keys`, or None."""
        if self.keys:
            return value_at(data or b"", self.keys, toml=self.is_toml)
        return None if data is None else data.decode(errors="replace")

    def is_in(self, data: bytes | None) -> bool:
        current = self.current_value(data)
        return self.value in (current if self.is_item and isinstance(current, list) else [current])

    def is_misplaced(self, data: bytes | None) -> bool:
        """Return whether this addition's key wrongly comes after `before` in the file."""
        table = value_at(data, self.keys[:-1]) if data and self.before else None
        pair = [self.before, *self.keys[-1:]]
        return isinstance(table, dict) and [key for key in table if key in pair] == pair

    def added_to(self, data: bytes | None) -> bytes | None:
        """Return the file with this addition. An existing value is never overwritten."""
        keys: tuple[str | int, ...] = self.keys
        current = self.current_value(data)
        if self.is_item and not (isinstance(current, list) and self.value in current):
            keys = (*keys, len(current) if isinstance(current, list) else 0)
        elif current is not None:
            return data
        if not keys:
            return str(self.value).encode()
        data = data or b""
        if depth := self.shorthand_depth(data):
            data = set_value(data, keys[:depth], {self.wildcard: value_at(data, keys[:depth])})
        return set_value(data, keys, self.value, toml=self.is_toml, before=self.before)

    def shorthand_depth(self, data: bytes) -> int:
        """Return the depth along `keys` at which the file has a shorthand string, or 0 if none."""
        depths = range(1, len(self.keys)) if self.wildcard else ()
        return next((n for n in depths if isinstance(value_at(data, self.keys[:n]), str)), 0)


@frozen
class UndoRecord:
    """An addition that setup made, with what is needed to undo it exactly."""

    harness: str
    addition: Addition
    found: int  # How many of `addition.keys` already existed, or -1 if the file did not.
    shorthand_depth: int = 0
    new_folders: tuple[str, ...] = ()  # Setup created these, and undo deletes them if empty.

    @classmethod
    def before_adding(cls, harness: str, addition: Addition, data: bytes | None) -> Self:
        if data is None:
            return cls(harness, addition, -1)
        keys, found = addition.keys, 0
        while (
            found < len(keys)
            and value_at(data, keys[: found + 1], toml=addition.is_toml) is not None
        ):
            found += 1
        return cls(harness, addition, found, addition.shorthand_depth(data))

    def removed_from(self, data: bytes | None) -> bytes | None:
        """Return the file without the addition. A value that the user has edited is kept."""
        addition, keys, toml = self.addition, self.addition.keys, self.addition.is_toml
        if data is None or not keys:
            return None if addition.is_in(data) else data
        if addition.is_in(data):
            index = [addition.current_value(data).index(addition.value)] if addition.is_item else []
            data = remove_value(data, (*keys, *index), toml=toml)
        for depth in range(len(keys), max(0, self.found), -1):
            if value_at(data, keys[:depth], toml=toml) in ({}, []):
                data = remove_value(data, keys[:depth], toml=toml)
        if self.shorthand_depth:
            table = value_at(data, keys[: self.shorthand_depth])
            if isinstance(table, dict) and list(table) == [addition.wildcard]:
                data = set_value(data, keys[: self.shorthand_depth], table[addition.wildcard])
        return None if self.found < 0 and data.strip() in (b"", b"{}") else data

"""Reads a team's policy, and checks candidates against it by id, licence and lock file."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple, Self

from attrs import frozen

from capscout.core.errors import FormatError, SettingsError
from capscout.core.values.identity import identity_of, location_of
from capscout.core.values.text import listed, printable, shorten
from capscout.files.formats.documents import READERS_BY_SUFFIX, read_toml
from capscout.files.formats.licence import spdx_of
from capscout.files.safe_io import cause_of, read_bytes
from capscout.inspection.gate.subject import Subject
from capscout.settings import Settings

_KEYS = ("allow", "deny", "licences", "require_lock")
_NAMES_HOST_OR_FOLDER = re.compile(r"(?:git:|file:/)[^*?\[/]+/")
_INNERMOST_BRACKETS = re.compile(r"\(([^()]*)\)")


@frozen
class Breach:
    rule: str  # The policy's key.
    why: str


class Policy(NamedTuple):
    """One policy. A key that is not given is None, while an empty `allow` allows nothing."""

    name: str  # Where it was read from, for messages.
    allow: Sequence[str] | None = None
    deny: Sequence[str] = ()
    licences: Sequence[str] | None = None
    require_lock: bool = False

    @classmethod
    def of(cls, table: Mapping[str, Any], name: str) -> Self:
        """Validate a policy's table. Raises SettingsError, so that no typo can allow everything."""
        try:
            return cls(name, **{key: _read_value(key, value) for key, value in table.items()})
        except FormatError as error:
            raise SettingsError(f"{name}: {error}") from None

    def breaches(self, subject: Subject) -> Iterator[Breach]:
        if denial := self.denial([*subject.ids, *subject.aliases]):
            yield denial
        if self.allow is not None and not any(_matches(p, subject.ids) for p in self.allow):
            yield Breach("allow", f"{self.name} does not allow {subject.ids[0]}")
        if self.licences is not None and not _is_licence_allowed(subject.licence, self.licences):
            stated = shorten(printable(subject.licence or ""), 80)
            licence = stated if spdx_of(stated) else f"unknown ({stated or 'none is stated'})"
            allowed = listed(self.licences) or "none"
            yield Breach("licences", f"its licence is {licence}, and {self.name} allows {allowed}")
        if self.require_lock and subject.is_unlocked:
            yield Breach("require_lock", f"it is not in capscout.lock, as {self.name} requires")

    def denial(self, ids: Sequence[str]) -> Breach | None:
        """Return a breach for the first `deny` pattern that matches one of these ids."""
        for pattern in self.deny:
            if _matches(pattern, ids) or _matches_location(pattern, ids):
                return Breach("deny", f"{self.name} denies {pattern}")
        return None


def read_policies(settings: Settings) -> list[Policy]:
    """Return each policy by itself, so that one file cannot lift another's ban."""
    in_settings = [Policy.of(settings.policy, "the settings' [policy]")] if settings.policy else []
    return [*in_settings, *map(_read_file, settings.policy_files)]


def _read_file(path: Path) -> Policy:
    parse: Callable[[bytes], Any] = READERS_BY_SUFFIX.get(path.suffix.lower(), read_toml)
    try:
        table = parse(read_bytes(path))
    except (OSError, FormatError) as error:
        raise SettingsError(f"{path}: {cause_of(error)}") from None
    if isinstance(table, dict) and table.keys() == {"policy"}:
        table = table["policy"]
    if not (table and isinstance(table, dict)):
        raise SettingsError(f"{path}: a policy needs one of {', '.join(_KEYS)}")
    return Policy.of(table, path.name)


def _read_value(key: str, value: object) -> Any:
    if key not in _KEYS:
        meant = get_close_matches(str(key), _KEYS, 1) or [", ".join(_KEYS)]
        raise FormatError(f"unknown key {key!r}; write {meant[0]}")
    if key == "require_lock":
        if not isinstance(value, bool):
            raise FormatError("require_lock must be true or false")
        return value
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(each, str) for each in items):
        raise FormatError(f"{key} must be a list of strings")
    return [_read_licence(x) if key == "licences" else _read_pattern(x, key) for x in items]


def _read_licence(text: str) -> str:
    name = spdx_of(text)
    if not name or " " in name.partition(" WITH ")[0]:
        raise FormatError(f"{text!r} is not the SPDX name of a licence")
    return name


def _read_pattern(text: str, key: str) -> str:
    if ":" not in text and not text.startswith("*"):
        as_tool = f", or tool:{text} for a tool" if key == "deny" and "/" not in text else ""
        raise FormatError(f"{text!r} in {key} matches no id; write such as github:{text}{as_tool}")
    return f"file:{Path(text[5:]).expanduser()}" if text.startswith("file:~/") else text.strip()


def _matches(pattern: str, ids: Sequence[str]) -> bool:
    forms = [*ids, *map(identity_of, ids)]
    return _covers(pattern, forms) or _covers(identity_of(pattern), forms)


def _matches_location(pattern: str, ids: Sequence[str]) -> bool:
    """Match by host and path alone, unless the pattern is about a protocol, like `git:http://*`."""
    location = location_of(pattern)
    is_about_a_place = bool(_NAMES_HOST_OR_FOLDER.match(location))
    return is_about_a_place and _covers(location, [*map(location_of, ids)])


def _covers(pattern: str, ids: Sequence[str]) -> bool:
    """Return whether the pattern matches an id, or a repository or folder that holds one."""
    pattern = pattern.lower().rstrip("/")
    return any(fnmatchcase(id_.lower(), p) for id_ in ids for p in (pattern, f"{pattern}/*"))


def _is_licence_allowed(stated: str | None, licences: Sequence[str]) -> bool:
    """Evaluate an SPDX expression. An OR needs one side to be allowed, and an AND needs both."""
    allowed = {name.removesuffix("-only") for name in licences} | {"<yes>"}

    def holds(flat: str) -> bool:
        choices = ({n.removesuffix("-only") for n in c.split(" AND ")} for c in flat.split(" OR "))
        return any(names <= allowed for names in choices)

    expression = spdx_of(stated) or ""
    while "(" in expression:
        expression = _INNERMOST_BRACKETS.sub(lambda m: "<yes>" if holds(m[1]) else "-", expression)
    return holds(expression)

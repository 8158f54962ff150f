"""What a team forbids: by id, by licence, or for not being in the project's lock file."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple, Self

from attrs import frozen

from capscout.core.errors import FormatError, SettingsError
from capscout.core.values.identity import identity_of, location_of
from capscout.core.values.text import listed, printable, shorten
from capscout.files.files import cause_of, read_bytes
from capscout.files.formats.documents import read_json, read_toml, read_yaml
from capscout.files.formats.licence import spdx_of
from capscout.settings import Settings

_KEYS = ("allow", "deny", "licences", "require_lock")
_READERS: Mapping[str, Callable[[bytes], Any]] = {
    ".json": read_json,
    ".jsonc": read_json,
    ".yaml": read_yaml,
    ".yml": read_yaml,
}
_NAMES_A_PLACE = re.compile(r"(?:git:|file:/)[^*?\[/]+/")
_INNERMOST = re.compile(r"\(([^()]*)\)")


@frozen
class Breach:
    rule: str  # one of the keys
    why: str


class Policy(NamedTuple):
    """None is a key that is not given. An empty `allow` allows nothing."""

    place: str
    allow: Sequence[str] | None = None
    deny: Sequence[str] = ()
    licences: Sequence[str] | None = None
    require_lock: bool = False

    @classmethod
    def of(cls, table: Mapping[str, Any], place: str) -> Self:
        values: dict[str, Any] = {}
        for key, value in table.items():
            if key not in _KEYS:
                meant = get_close_matches(str(key), _KEYS, 1) or [", ".join(_KEYS)]
                raise SettingsError(f"{place}: unknown key {key!r}; write {meant[0]}")
            if key == "require_lock" and not isinstance(value, bool):
                raise SettingsError(f"{place}: require_lock must be true or false")
            values[key] = value if key == "require_lock" else _checked(key, value, place)
        return cls(place, **values)

    def breaches(self, thing: "Judged") -> Iterator[Breach]:
        every = [*thing.ids, *thing.aliases]
        denied = (p for p in self.deny if _matches(p, every) or _is_located_at(p, every))
        if pattern := next(denied, None):
            yield Breach("deny", f"{self.place} denies {pattern}")
        if self.allow is not None and not any(_matches(p, thing.ids) for p in self.allow):
            yield Breach("allow", f"{self.place} does not allow {thing.ids[0]}")
        if self.licences is not None and not _is_on(self.licences, thing.licence):
            stated = shorten(printable(thing.licence or ""), 80)
            its = stated if spdx_of(stated) else f"unknown ({stated or 'none is stated'})"
            allowed = listed(self.licences) or "none"
            yield Breach("licences", f"its licence is {its}, and {self.place} allows {allowed}")
        if self.require_lock and thing.is_unlocked:
            yield Breach("require_lock", f"it is not in capscout.lock, as {self.place} requires")


class Judged(NamedTuple):
    """What a policy needs to know of a candidate."""

    ids: Sequence[str]
    licence: str | None
    aliases: Sequence[str] = ()  # ids that may be its own; they can get it denied, never allowed
    is_unlocked: bool = False  # it is in the project, and not in the lock file


def policies_of(settings: Settings) -> list[Policy]:
    """Each forbids by itself, so that one file cannot lift another's ban."""
    own = [Policy.of(settings.policy, "the settings' [policy]")] if settings.policy else []
    return [*own, *map(_read, settings.policy_files)]


def breaches(policies: Iterable[Policy], thing: Judged) -> list[Breach]:
    return [breach for policy in policies for breach in policy.breaches(thing)]


def _read(path: Path) -> Policy:
    try:
        read: Callable[[bytes], Any] = _READERS.get(path.suffix.lower(), read_toml)
        table = read(read_bytes(path))
    except (OSError, FormatError) as error:
        raise SettingsError(f"{path}: {cause_of(error)}") from None
    if isinstance(table, dict) and table.keys() == {"policy"}:
        table = table["policy"]
    if not (table and isinstance(table, dict)):
        raise SettingsError(f"{path}: a policy needs one of {', '.join(_KEYS)}")
    return Policy.of(table, path.name)


def _checked(key: str, value: Any, place: str) -> list[str]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(each, str) for each in items):
        raise SettingsError(f"{place}: {key} must be a list of strings")
    for item in items:
        if key == "licences" and " " in (spdx_of(item) or " ").partition(" WITH ")[0]:
            raise SettingsError(f"{place}: {item!r} is not the SPDX name of a licence")
        if key != "licences" and ":" not in item and not item.startswith("*"):
            raise SettingsError(
                f"{place}: {item!r} in {key} matches no id; write such as github:{item}"
                + ("" if "/" in item or key != "deny" else f", or tool:{item} for a tool")
            )
    return (
        [spdx_of(item) or "" for item in items] if key == "licences" else [*map(_expanded, items)]
    )


def _expanded(pattern: str) -> str:
    return f"file:{Path(pattern[5:]).expanduser()}" if pattern.startswith("file:~/") else pattern


def _matches(pattern: str, ids: Sequence[str]) -> bool:
    patterns = {pattern.strip(), identity_of(pattern.strip())}
    return any(_covers(each, [*ids, *map(identity_of, ids)]) for each in patterns)


def _is_located_at(pattern: str, ids: Sequence[str]) -> bool:
    """Match by host and path alone. A pattern such as `git:http://*` is about the protocol."""
    location = location_of(pattern.strip())
    return bool(_NAMES_A_PLACE.match(location)) and _covers(location, map(location_of, ids))


def _covers(pattern: str, ids: Iterable[str]) -> bool:
    """A pattern for a repository or a folder also covers all that lies in it."""
    pattern = pattern.lower().rstrip("/")
    return any(
        fnmatchcase(each, pattern) or fnmatchcase(each, f"{pattern}/*")
        for each in map(str.lower, ids)
    )


def _is_on(licences: Sequence[str], stated: str | None) -> bool:
    """For an expression: one side of an OR, and both sides of an AND."""
    allowed = {name.removesuffix("-only") for name in licences} | {"<yes>"}

    def holds(flat: str) -> bool:
        choices = ({n.removesuffix("-only") for n in c.split(" AND ")} for c in flat.split(" OR "))
        return any(names <= allowed for names in choices)

    expression = spdx_of(stated) or ""
    while "(" in expression:
        expression = _INNERMOST.sub(lambda inner: "<yes>" if holds(inner[1]) else "-", expression)
    return holds(expression)

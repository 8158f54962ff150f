"""capscout's settings, which are built in code or read from the user's TOML file."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from attrs import Factory, evolve, field, frozen
from attrs.converters import optional

from capscout.core.candidate import strings
from capscout.core.errors import FormatError, SettingsError
from capscout.core.search.request import FOUNDATIONAL_AGENTS
from capscout.files.formats.documents import read_toml
from capscout.files.private import protect_existing_folder
from capscout.files.safe_io import cause_of, read_bytes

if TYPE_CHECKING:
    from platformdirs import PlatformDirs

T = TypeVar("T")
PathLike = str | os.PathLike[str]

_FILE_KEYS: Mapping[str, type] = {
    "roots": list,
    "harness": str,
    "offline": bool,
    "matcher": str,
    "model": str,
    "foundational": list,
    "sources": dict,
    "policy": dict,
    "store": str,
}
_PLUGIN_HOMES = {"CLAUDE_CONFIG_DIR": ".claude", "CODEX_HOME": ".codex"}
_TYPE_NAMES: Mapping[type, str] = {
    list: "a list of strings",
    str: "a string",
    bool: "true or false",
    int: "a whole number",
    dict: "a table",
}


def _path(path: PathLike) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def _paths(paths: Iterable[PathLike] | PathLike) -> tuple[Path, ...]:
    return tuple(map(_path, [paths] if isinstance(paths, str | os.PathLike) else paths))


def _name(name: str) -> str:
    return str(name).strip().lower()


def _platform_folders() -> "PlatformDirs":
    from platformdirs import PlatformDirs

    return PlatformDirs("capscout", appauthor=False)


def _data_dir(settings: "Settings") -> Path:
    return Path(settings.env.get("CAPSCOUT_HOME") or _platform_folders().user_data_path)


def _cache_dir(settings: "Settings") -> Path:
    return Path(settings.env.get("CAPSCOUT_CACHE") or _platform_folders().user_cache_path)


def _checked(value: Any, expected: type, place: str) -> Any:
    """Return the value if it has the expected type. One string is accepted as a list."""
    if expected is list and isinstance(value, str | os.PathLike):
        value = [value]
    if expected is list and isinstance(value, list | tuple):
        if all(isinstance(item, str | os.PathLike) for item in value):
            return [os.fspath(item) for item in value]
    elif isinstance(value, expected):
        return value
    raise SettingsError(f"{place} must be {_TYPE_NAMES.get(expected, expected.__name__)}")


@frozen(eq=False, repr=False)
class SourceSettings:
    """One `[sources.NAME]` table. A value of the wrong type is a SettingsError."""

    place: str  # This names the file and the table in error messages.
    table: Mapping[str, Any]
    base: Path  # Relative paths start here.

    def get(self, key: str, expected: type[T]) -> T | None:
        if self.table.get(key) is None:
            return None
        value: T = _checked(self.table[key], expected, f"{self.place} {key}")
        return value

    def strings(self, key: str, default: Iterable[str] = ()) -> tuple[str, ...]:
        values = self.get(key, list)
        return tuple(default if values is None else values)

    def paths(self, key: str) -> tuple[Path, ...]:
        """Return the paths under `key`. A relative one starts at the settings file's folder."""
        return _paths(self.base / os.path.expanduser(path) for path in self.strings(key))

    def url(self, default: str = "", key: str = "url") -> str:
        """Return the service's base URL, without a trailing slash."""
        url = self.get(key, str) or default
        if url and not url.lower().startswith(("http://", "https://")):
            raise SettingsError(f"{self.place} {key} must start with http:// or https://")
        return url.rstrip("/")


@frozen(kw_only=True)
class Settings:
    """All settings. `Settings(...)` reads no file, and `Settings.load()` reads the user's."""

    roots: tuple[Path, ...] = field(default=(), converter=_paths)
    harness: str | None = None
    offline: bool = False
    matcher: str = field(default="lexical", converter=_name)
    model: Path | None = field(default=None, converter=optional(_path))
    foundational: tuple[str, ...] = field(default=FOUNDATIONAL_AGENTS, converter=strings)
    sources: Mapping[str, Mapping[str, Any]] = field(factory=dict, hash=False, repr=False)
    policy: Mapping[str, Any] = field(factory=dict, hash=False)  # the keys of a policy file
    policy_files: tuple[Path, ...] = field(default=(), converter=_paths)  # These add to `policy`.
    # With None, accepted findings are in accepted.json in the data folder.
    accepted_file: Path | None = field(default=None, converter=optional(_path))
    env: Mapping[str, str] = field(factory=lambda: dict(os.environ), hash=False, repr=False)
    store: str | None = field(default=None, repr=False)  # The URL may hold a password.
    home: Path = field(factory=Path.home, converter=_path)
    cwd: Path = field(factory=Path.cwd, converter=_path)
    data_dir: Path = field(default=Factory(_data_dir, takes_self=True), converter=_path)
    # None keeps every cache in memory.
    cache_dir: Path | None = field(
        default=Factory(_cache_dir, takes_self=True), converter=optional(_path)
    )
    file: Path | None = field(default=None, converter=optional(_path))  # the settings file

    def __attrs_post_init__(self) -> None:
        for folder in filter(None, (self.data_dir, self.cache_dir)):
            protect_existing_folder(folder, never=(self.home, self.cwd))

    @classmethod
    def load(cls, file: PathLike | None = None) -> Self:
        """Read `file`, or else `CAPSCOUT_CONFIG`, or else the file in the platform's config folder.

        Nothing is read from the working folder, because a cloned repository is untrusted.
        """
        named = file or os.environ.get("CAPSCOUT_CONFIG")
        path = _path(named or _platform_folders().user_config_path / "config.toml")
        values = _read_file(path) if file or os.path.lexists(path) else {}
        roots = [path.parent / os.path.expanduser(root) for root in values.pop("roots", ())]
        if model := values.get("model"):
            values["model"] = path.parent / os.path.expanduser(model)
        return cls(file=path, roots=roots, **values)._with_migrated_data()

    def _with_migrated_data(self) -> Self:
        """Merge in the data that an earlier release kept in a harness's plugin folder."""
        if not self._uses_platform_folder:
            return self
        folders = [self._plugin_dir] if self._plugin_dir else []
        # A terminal has no CLAUDE_PLUGIN_DATA, but must find those skills and records too.
        for variable, default in _PLUGIN_HOMES.items():
            data = Path(self.env.get(variable) or self.home / default, "plugins", "data")
            if os.path.isdir(data):
                folders += data.glob("*capscout*")
                folders += (shelf.parent for shelf in data.glob("*/shelf.json"))
        for folder in dict.fromkeys(folders):
            from capscout.files.migration import merge_once

            # In a read-only sandbox, a plugin's data is read where it is.
            if not merge_once(folder, self.data_dir) and folder == self._plugin_dir:
                return evolve(self, data_dir=folder)
        return self

    @property
    def _uses_platform_folder(self) -> bool:
        return (
            not self.env.get("CAPSCOUT_HOME")
            and self.data_dir == _platform_folders().user_data_path
        )

    @property
    def _plugin_dir(self) -> Path | None:
        """The folder that a harness gives its plugin, unless the user has named a data folder."""
        named = self.env.get("CLAUDE_PLUGIN_DATA")
        return _path(named) if named and self._uses_platform_folder else None

    @property
    def reports_dir(self) -> Path:
        """The folder of saved reports, which alone may be in a plugin's own folder."""
        return (self._plugin_dir or self.data_dir) / "discovers"

    @property
    def network_forbidden(self) -> bool:
        switch = self.env.get("CAPSCOUT_OFFLINE", "").strip().lower()
        return self.offline or switch not in ("", "0", "false", "no", "off")

    @property
    def store_address(self) -> str | None:
        """The address of the database for the queue and the catalogue, or None for files."""
        return self.env.get("CAPSCOUT_STORE") or self.store

    def source(self, name: str) -> SourceSettings:
        place = f"{self.file or 'settings'}: [sources.{name}]"
        table = _checked(self.sources.get(name, {}), Mapping, place)
        return SourceSettings(place, table, self.file.parent if self.file else self.cwd)


def _read_file(path: Path) -> dict[str, Any]:
    try:
        values = read_toml(read_bytes(path))
    except (OSError, FormatError) as error:
        raise SettingsError(f"{path}: {cause_of(error)}") from None
    for key, value in values.items():
        if key not in _FILE_KEYS:
            raise SettingsError(f"{path}: unknown key {key!r}; choose from {', '.join(_FILE_KEYS)}")
        values[key] = _checked(value, _FILE_KEYS[key], f"{path}: {key}")
    for name, table in values.get("sources", {}).items():
        _checked(table, dict, f"{path}: sources.{name}")
    return values

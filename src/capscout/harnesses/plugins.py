"""The `plugins` search source, which lists the plugins of each harness (coding agent).

The skills, commands, agents and servers inside a plugin are listed by the other sources, which get
their paths from `InstalledPlugin`.
"""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeGuard

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.hooks import hookimpl
from capscout.core.locations import Installation
from capscout.core.source import Query, SourceResult
from capscout.core.values.text import counted
from capscout.files.safe_io import cause_of
from capscout.harnesses.config_files import ConfigFiles, as_items, as_table, as_tables, look_up
from capscout.harnesses.harness import Harness
from capscout.harnesses.installed.locations import Location
from capscout.harnesses.installed.source import skills_are_left_out
from capscout.harnesses.local_source import LocalSource
from capscout.harnesses.paths import project_folders, user_path
from capscout.harnesses.table import HARNESSES
from capscout.settings import Settings


class InstalledPlugin(NamedTuple):
    harness: Harness
    id: str  # Its name, followed by `@marketplace` if it has one.
    folder: str
    manifest_file: str
    manifest: Mapping[str, Any]
    entry: Mapping[str, Any] = {}  # Its entry in its marketplace.
    off: str | None = None  # Why it is disabled, or None if it is enabled.

    @property
    def name(self) -> str:
        return self.id.partition("@")[0]

    def skill_locations(self) -> list[Location]:
        """Return `skills/` and the skill paths in the manifest and the marketplace entry.

        Plugins at a marketplace's root share one `skills/`, so there only the listed paths count.
        """
        listed = self._paths(self.entry.get("skills"))
        declared = self._paths(self.manifest.get("skills"))
        if self.entry.get("source", ".") in (".", "./") and any(map(os.path.lexists, listed)):
            return self._locations(listed + declared)
        paths = self._existing("skills") + listed + declared
        return self._locations(paths or self._existing("SKILL.md"))

    def locations(self, key: str) -> list[Location]:
        """Return the locations of its "agents" or "commands". Listed paths replace the default."""
        listed = self._paths(self.entry.get(key)) + self._paths(self.manifest.get(key))
        return self._locations(listed or self._existing(key))

    def mcp_configs(self) -> list[str | dict[str, Any]]:
        """Return the paths of its MCP config files, and the tables of servers that are inline."""
        declared = as_items(self.manifest.get("mcpServers")) + as_items(
            self.entry.get("mcpServers")
        )
        files = [path for path in self._paths(declared) if path.endswith(".json")]
        inline = [table for table in declared if isinstance(table, dict)]
        return [*dict.fromkeys([*self._existing(".mcp.json"), *files]), *inline]

    def candidate(self) -> Candidate:
        def text(key: str) -> str | None:
            value = self.manifest.get(key) or self.entry.get(key)
            return value if value and isinstance(value, str) else None

        return Candidate(
            id=f"file:{self.folder}",
            kind=Kind.PLUGIN,
            name=self.name or "unnamed",
            description=text("description"),
            version=text("version"),
            license=text("license"),
            path=self.folder,
            installed=True,
            available_in=self.harness.name,
            off=self.off,
            installation=Installation(
                scope="plugin",
                loaded_by=() if self.off else (self.harness.name,),
                origin=f"plugin:{self.id}" if "@" in self.id else None,
            ),
        )

    def _paths(self, listed: object) -> list[str]:
        """Return the listed paths that are inside its folder, since a harness loads no others."""
        paths = (
            os.path.normpath(os.path.join(self.folder, path))
            for path in as_items(listed)
            if isinstance(path, str) and "\0" not in path
        )
        return [path for path in paths if f"{path}{os.sep}".startswith(f"{self.folder}{os.sep}")]

    def _existing(self, name: str) -> list[str]:
        return list(filter(os.path.lexists, self._paths(name)))

    def _locations(self, paths: list[str]) -> list[Location]:
        return [
            Location(path, "plugin", (self.harness.name,), plugin=self.name, off=self.off)
            for path in dict.fromkeys(paths)
        ]


def installed_plugins(configs: ConfigFiles) -> Iterator[InstalledPlugin]:
    """Yield the plugins that are installed for the user, or for this project."""
    readers = {"list": _from_list, "cache": _from_cache, "folders": _from_folders}
    for harness in HARNESSES:
        if store := harness.plugins:
            yield from readers[store.form](
                harness, user_path(store.place, configs.settings), configs
            )


def _from_list(harness: Harness, store: str, configs: ConfigFiles) -> Iterator[InstalledPlugin]:
    """Read Claude Code's plugin list. Format 1 has one install per plugin; format 2 has several."""
    listing = os.path.join(store, "installed_plugins.json")
    for id, installs in sorted(as_table(configs.read(listing).get("plugins")).items()):
        here = [each for each in as_tables(installs) if _applies_here(each, configs)]
        if not here:
            continue
        enabled, file = configs.setting(harness, "enabledPlugins", id)
        folder = max(here, key=lambda install: "projectPath" in install).get("installPath")
        folder = os.path.normpath(os.path.join(store, folder)) if _is_path(folder) else ""
        if not os.path.isdir(folder):
            if enabled is not False:
                cause = f"the plugin {id} has no folder; install it again"
                configs.add_error(folder or listing, cause)
            continue
        manifest_file = os.path.join(folder, ".claude-plugin", "plugin.json")
        manifest, entry = configs.read(manifest_file), _marketplace_entry(id, store, configs)
        off = f"switched off in {file}" if enabled is False else None
        if enabled is None and entry.get("defaultEnabled", manifest.get("defaultEnabled")) is False:
            off = f"off until `claude plugin enable {id}`"
        yield InstalledPlugin(harness, id, folder, manifest_file, manifest, entry=entry, off=off)


def _applies_here(install: Mapping[str, Any], configs: ConfigFiles) -> bool:
    project = install.get("projectPath")
    if install.get("scope") not in ("project", "local") or not _is_path(project):
        return True
    return os.path.realpath(project) in map(os.path.realpath, project_folders(configs.settings))


def _marketplace_entry(id: str, store: str, configs: ConfigFiles) -> Mapping[str, Any]:
    name, _, marketplace = id.partition("@")
    known = configs.read(os.path.join(store, "known_marketplaces.json"))
    path = look_up(known, (marketplace, "installLocation"))
    if not _is_path(path):
        path = os.path.join(store, "marketplaces", marketplace)
    if not os.path.isfile(path):
        path = os.path.join(path, ".claude-plugin", "marketplace.json")
    entries = as_tables(configs.read(path).get("plugins"))
    return next((entry for entry in entries if entry.get("name") == name), {})


def _from_cache(harness: Harness, store: str, configs: ConfigFiles) -> Iterator[InstalledPlugin]:
    """Read Codex's cache. Of a plugin's versions, Codex runs `local`, or else the highest."""

    def order(version: os.DirEntry[str]) -> tuple[bool, list[int]]:
        return version.name == "local", list(map(int, re.findall(r"\d+", version.name)))

    for marketplace in _subfolders(store, configs):
        for plugin in _subfolders(marketplace.path, configs):
            if versions := _subfolders(plugin.path, configs):
                folder, id = max(versions, key=order).path, f"{plugin.name}@{marketplace.name}"
                paths = [f"{folder}/.{maker}-plugin/plugin.json" for maker in ("codex", "claude")]
                path = next(filter(os.path.lexists, paths), paths[0])
                enabled, file = configs.setting(harness, "plugins", id, "enabled")
                off = f"switched off in {file}" if enabled is False else None
                yield InstalledPlugin(harness, id, folder, path, configs.read(path), off=off)


def _from_folders(harness: Harness, store: str, configs: ConfigFiles) -> Iterator[InstalledPlugin]:
    """Read Gemini CLI's extensions. Each is a folder that has the files or says where they are."""
    switches = os.path.join(store, "extension-enablement.json")
    for each in _subfolders(store, configs):
        install = configs.read(os.path.join(each.path, ".gemini-extension-install.json"))
        linked = install.get("source") if install.get("type") == "link" else None
        folder = os.path.normpath(linked) if _is_path(linked) else each.path
        path = os.path.join(folder, "gemini-extension.json")
        if manifest := configs.read(path):
            name = str(manifest.get("name") or each.name)
            rules = as_items(look_up(configs.read(switches), (name, "overrides")))
            off = (
                f"switched off in {switches}"
                if _is_disabled_by_rules(rules, configs.settings)
                else None
            )
            yield InstalledPlugin(harness, name, folder, path, manifest, off=off)


def _is_disabled_by_rules(rules: list[Any], settings: Settings) -> bool:
    """Return whether the last rule for the working folder starts with `!`. `*` is a wildcard."""
    here = f"/{settings.cwd.as_posix().strip('/')}/"
    for rule in map(str, reversed(rules)):
        folder = rule.removeprefix("!")
        if here == folder or (folder.endswith("*") and here.startswith(folder[:-1])):
            return rule.startswith("!")
    return False


def _subfolders(path: str, configs: ConfigFiles) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(path) as entries:
            found = [each for each in entries if each.name[0] != "." and each.is_dir()]
    except OSError as error:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            configs.add_error(path, cause_of(error))
        return []
    return sorted(found, key=lambda each: each.name)


def _is_path(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and value.isprintable() and bool(value)


class InstalledPlugins(LocalSource):
    name = "plugins"
    offers = (Kind.PLUGIN,)

    def search_sync(self, query: Query) -> SourceResult:
        return self.read_all(query.kinds)

    async def status(self) -> SourceResult:
        return SourceResult(note=counted(len((await self.list_all()).candidates), "plugin"))

    def read_all(self, kinds: frozenset[Kind] | None = None) -> SourceResult:
        configs = ConfigFiles(self._settings)
        candidates = [plugin.candidate() for plugin in installed_plugins(configs)]
        errors = configs.errors if skills_are_left_out(kinds) else []
        return SourceResult(candidates, errors=[evolve(e, source=self.name) for e in errors])


@hookimpl
def capscout_sources(settings: Settings) -> list[InstalledPlugins]:
    return [InstalledPlugins(settings)]

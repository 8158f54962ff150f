"""The plugins that each harness has installed, and whether each is on."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeGuard

from capscout.files.files import cause_of
from capscout.harnesses.config_files import ConfigFiles, as_items, as_table
from capscout.harnesses.known import HARNESSES
from capscout.harnesses.plugins.plugin import Plugin


def installed_plugins(files: ConfigFiles) -> list[Plugin]:
    """Return the plugins that are installed for the user, or for this project."""
    readers = {"list": _from_list, "cache": _from_cache, "folders": _from_folders}
    return [
        plugin
        for harness in HARNESSES
        if (store := harness.plugins)
        for plugin in readers[store.form](harness.name, files.path(store.place), files)
    ]


def _from_list(harness: str, store: str, files: ConfigFiles) -> Iterator[Plugin]:
    listing = os.path.join(store, "installed_plugins.json")
    for key, installs in sorted(as_table(files.read(listing).get("plugins")).items()):
        # Version 1 of the file has one install for each plugin, version 2 a list of them.
        here = [each for each in map(as_table, as_items(installs)) if _applies(each, files)]
        if not here:
            continue
        switch, file = next(files.setting(harness, "enabledPlugins", key), (None, None))
        folder = max(here, key=lambda install: "projectPath" in install).get("installPath")
        folder = os.path.normpath(os.path.join(store, folder)) if _is_path(folder) else ""
        if not os.path.isdir(folder):
            if switch is not False:
                files.refuse(folder or listing, f"the plugin {key} has no folder; install it again")
            continue
        name, _, marketplace = key.partition("@")
        manifest_file = os.path.join(folder, ".claude-plugin", "plugin.json")
        manifest, entry = files.read(manifest_file), _entry(name, marketplace, store, files)
        off = f"switched off in {file}" if switch is False else None
        if switch is None and entry.get("defaultEnabled", manifest.get("defaultEnabled")) is False:
            off = f"off until `claude plugin enable {key}`"
        yield Plugin(harness, name, marketplace, folder, manifest_file, manifest, entry, off)


def _applies(install: Mapping[str, Any], files: ConfigFiles) -> bool:
    project = install.get("projectPath")
    if install.get("scope") not in ("project", "local") or not _is_path(project):
        return True
    return os.path.realpath(project) in map(os.path.realpath, files.projects)


def _entry(name: str, marketplace: str, store: str, files: ConfigFiles) -> Mapping[str, Any]:
    known = files.read(os.path.join(store, "known_marketplaces.json"))
    place = as_table(known.get(marketplace)).get("installLocation")
    if not _is_path(place):
        place = os.path.join(store, "marketplaces", marketplace)
    if not os.path.isfile(place):
        place = os.path.join(place, ".claude-plugin", "marketplace.json")
    entries = map(as_table, as_items(files.read(place).get("plugins")))
    return next((entry for entry in entries if entry.get("name") == name), {})


def _from_cache(harness: str, store: str, files: ConfigFiles) -> Iterator[Plugin]:
    """Of the cached versions of a plugin, the harness runs `local`, or else the highest."""

    def order(version: os.DirEntry[str]) -> tuple[bool, list[int]]:
        return version.name == "local", list(map(int, re.findall(r"\d+", version.name)))

    for marketplace in _folders(store, files):
        for plugin in _folders(marketplace.path, files):
            if not (versions := _folders(plugin.path, files)):
                continue
            folder, key = max(versions, key=order).path, f"{plugin.name}@{marketplace.name}"
            paths = [f"{folder}/.{maker}-plugin/plugin.json" for maker in ("codex", "claude")]
            path = next(filter(os.path.lexists, paths), paths[0])
            switch, file = next(files.setting(harness, "plugins", key, "enabled"), (True, None))
            off = f"switched off in {file}" if switch is False else None
            names = plugin.name, marketplace.name
            yield Plugin(harness, *names, folder, path, files.read(path), off=off)


def _from_folders(harness: str, store: str, files: ConfigFiles) -> Iterator[Plugin]:
    switches = os.path.join(store, "extension-enablement.json")
    for each in _folders(store, files):
        install = files.read(os.path.join(each.path, ".gemini-extension-install.json"))
        linked = install.get("source") if install.get("type") == "link" else None
        folder = os.path.normpath(linked) if _is_path(linked) else each.path
        path = os.path.join(folder, "gemini-extension.json")
        if manifest := files.read(path):
            name = str(manifest.get("name") or each.name)
            rules = as_items(as_table(files.read(switches).get(name)).get("overrides"))
            off = f"switched off in {switches}" if _is_ruled_off(rules, files) else None
            yield Plugin(harness, name, "", folder, path, manifest, off=off)


def _is_ruled_off(rules: list[Any], files: ConfigFiles) -> bool:
    """The last rule for the working folder counts. `!` switches off, and `*` takes in the rest."""
    here = f"/{files.settings.cwd.as_posix().strip('/')}/"
    for rule in map(str, reversed(rules)):
        place = rule.removeprefix("!")
        if here == place or (place.endswith("*") and here.startswith(place[:-1])):
            return rule.startswith("!")
    return False


def _folders(path: str, files: ConfigFiles) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(path) as entries:
            found = [each for each in entries if each.name[0] != "." and each.is_dir()]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        files.refuse(path, cause_of(error))
        return []
    return sorted(found, key=lambda each: each.name)


def _is_path(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and value.isprintable() and bool(value)

"""Everything that is installed, by whatever tool, and how to get the files of each."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from attrs import evolve, field, frozen

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import ErrorKind
from capscout.core.source import SourceResult
from capscout.harnesses import Scope
from capscout.harnesses.config_files import ConfigFiles
from capscout.harnesses.paths import project_folders
from capscout.harnesses.plugins import installed_plugins
from capscout.harnesses.servers.configured import ConfiguredServer, configured_servers
from capscout.install.destinations import SCOPES
from capscout.install.errors import InstallError
from capscout.install.lock import Locked, read_lock
from capscout.settings import Settings


@frozen
class Item:
    candidate: Candidate
    path: Path
    scope: Scope
    locked: Locked | None = None  # and then `path` is its destination
    server: ConfiguredServer | None = None
    entry: Mapping[str, Any] = field(factory=dict, hash=False)  # a plugin's, in its marketplace


def inventory(found: SourceResult, settings: Settings) -> tuple[list[Item], list[str]]:
    """From what the local sources list. Also gives what could not be looked at."""
    errors, items = [], {_key(item.path, item.server): item for item in _listed(found, settings)}
    root = os.path.realpath(project_folders(settings)[-1])
    for error in found.errors:
        path = Path(error.path or "")
        if error.kind is ErrorKind.FILE and path.suffix.lower() == ".md" and path.is_file():
            # A harness may load what capscout cannot parse, so it is scanned all the same.
            place, is_ours = _place_of(path), path.is_relative_to(root)
            kind = Kind.SKILL if place.is_dir() else Kind.AGENT
            broken = Candidate(id=f"file:{place}", name=place.stem, kind=kind, notes=error.error)
            items.setdefault(_key(place), Item(broken, place, "project" if is_ours else "user"))
        else:
            errors.append(": ".join(filter(None, [error.path or error.source, error.error])))
    for scope in SCOPES:
        try:
            lock = read_lock(scope, settings)
        except InstallError as error:
            errors.append(str(error))
            continue
        errors += lock.faults
        for place, entry in lock.entries.items():
            gone = Item(
                Candidate(id=f"file:{place}", name=entry.name, kind=entry.kind), place, scope
            )
            item, path = items.get(_key(place), gone), place.parent if entry.server else place
            items[_key(place)] = evolve(item, path=path, scope=scope, locked=entry)
    # A plugin's folder holds its skills, whose findings are theirs.
    return sorted(items.values(), key=lambda item: item.candidate.kind == Kind.PLUGIN), errors


def _key(path: Path, server: ConfiguredServer | None = None) -> str:
    if server:
        return os.path.join(os.path.realpath(path), server.id.partition(f"{path}#")[2])
    return os.path.realpath(path)


def _listed(found: SourceResult, settings: Settings) -> Iterator[Item]:
    configured = configured_servers(settings)
    servers = {server.id: server for server in (*configured.servers, *configured.switched_off)}
    entries = {plugin.folder: plugin.entry for plugin in installed_plugins(ConfigFiles(settings))}
    for thing in found.candidates:
        # A probed tool is audited with its server.
        is_served = thing.kind is Kind.TOOL and thing.id.startswith("mcp-config:")
        if thing.path and thing.kind is not Kind.BUILTIN and not is_served:
            is_ours = thing.installation.scope in ("project", "nested")
            place, entry = _place_of(Path(thing.path)), entries.get(thing.path, {})
            yield Item(
                thing, place, "project" if is_ours else "user", None, servers.get(thing.id), entry
            )


def _place_of(path: Path) -> Path:
    return path.parent if path.name.lower() == "skill.md" else path

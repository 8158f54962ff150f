"""Lists everything that an audit must scan: what the harnesses have, and what the locks list."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import ErrorKind
from capscout.core.locations import Installation, Provenance
from capscout.core.source import SourceResult
from capscout.harnesses import Scope
from capscout.harnesses.config_files import ConfigFiles
from capscout.harnesses.plugins import installed_plugins
from capscout.harnesses.servers.configured import ConfiguredServer, configured_servers
from capscout.install.destinations import SCOPES, project_root
from capscout.install.errors import InstallError
from capscout.install.lock import Lock
from capscout.install.lock_entry import PlacedEntry
from capscout.settings import Settings


class InstalledItem(NamedTuple):
    candidate: Candidate
    path: Path  # Its folder or file, or a server's config file.
    scope: Scope
    locked: PlacedEntry | None = None
    server: ConfiguredServer | None = None
    marketplace_entry: Mapping[str, Any] | None = None  # Only a plugin has one.


def inventory(found: SourceResult, settings: Settings) -> tuple[list[InstalledItem], list[str]]:
    """Return the items, given what the local sources found, and what could not be looked at."""
    items, errors, root = dict(_listed(found, settings)), [], project_root(settings).resolve()
    for error in found.errors:
        file = Path(error.path or "")
        if error.kind is ErrorKind.FILE and file.suffix.lower() == ".md" and file.is_file():
            # A harness may load a file that capscout cannot parse, so it is scanned all the same.
            path = _folder_or_file(file)
            kind = Kind.SKILL if path.is_dir() else Kind.AGENT
            scope: Scope = "project" if file.is_relative_to(root) else "user"
            candidate = evolve(_stand_in(path, path.stem, kind, scope), notes=error.error)
            items.setdefault(os.path.realpath(path), InstalledItem(candidate, path, scope))
        else:
            errors.append(": ".join(filter(None, [error.path or error.source, error.error])))
    for scope in SCOPES:
        try:
            lock = Lock(scope, settings)
        except InstallError as error:
            errors.append(str(error))
            continue
        errors += lock.invalid
        for placed in lock.installed:
            key, entry = os.path.realpath(placed.key), placed.entry
            if key not in items:
                missing = _stand_in(Path(placed.key), entry.name, entry.kind, scope)
                items[key] = InstalledItem(missing, placed.path, scope)
            candidate = items[key].candidate
            if not candidate.sources:  # Only the lock entry describes a stand-in.
                source = Provenance("capscout", entry.source, entry.folder)
                where = Installation(scope=scope, origin=source.origin, provenance=source)
                candidate = evolve(candidate, license=entry.license, installation=where)
            items[key] = items[key]._replace(
                candidate=candidate, path=placed.path, scope=scope, locked=placed
            )
    # Plugins come last, so that a finding in one of their skills is reported for that skill.
    return sorted(items.values(), key=lambda item: item.candidate.kind == Kind.PLUGIN), errors


def _listed(found: SourceResult, settings: Settings) -> Iterator[tuple[str, InstalledItem]]:
    """Yield each item after its real path. For a server, that ends in the server's name."""
    configured = configured_servers(settings)
    servers = {server.id: server for server in (*configured.servers, *configured.switched_off)}
    entries = {plugin.folder: plugin.entry for plugin in installed_plugins(ConfigFiles(settings))}
    for each in found.candidates:
        # A server's tools are audited with the server.
        if not each.path or each.kind is Kind.BUILTIN or each.installation.served_by:
            continue
        path, server = _folder_or_file(Path(each.path)), servers.get(each.id)
        scope: Scope = "project" if each.installation.scope in ("project", "nested") else "user"
        key = Path(os.path.realpath(path), each.id.partition(f"{path}#")[2] if server else "")
        yield str(key), InstalledItem(each, path, scope, None, server, entries.get(each.path))


def _stand_in(path: Path, name: str, kind: Kind, scope: Scope) -> Candidate:
    """Return a candidate for something that is missing or cannot be parsed."""
    where = Installation(scope=scope)
    return Candidate(id=f"file:{path}", name=name, kind=kind, installed=True, installation=where)


def _folder_or_file(path: Path) -> Path:
    return path.parent if path.name.lower() == "skill.md" else path

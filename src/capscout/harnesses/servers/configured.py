"""The MCP servers in every harness's config files. Nothing here starts one."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any, Literal, NamedTuple, get_args

from attrs import evolve, frozen

from capscout.core.errors import ErrorKind, FormatError, SourceError
from capscout.files.files import MAX_FILE_BYTES, cause_of, read_bytes
from capscout.files.formats.documents import read_json, read_toml
from capscout.files.threads import checkpoint
from capscout.harnesses import HARNESSES, McpFile, harness_named
from capscout.harnesses.config_files import ConfigFiles, as_items
from capscout.harnesses.harness import project_folders, user_path
from capscout.harnesses.plugins.plugin import Plugin
from capscout.harnesses.plugins.stores import installed_plugins
from capscout.harnesses.servers.launch import (
    Launch,
    is_switched_off,
    names_switched_off,
    read_launch,
    servers_in,
)
from capscout.settings import Settings

# `~/.claude.json` also holds history, and grows far past the limit for other files.
MAX_STATE_BYTES = 64 * 1024 * 1024
_PLUGINS_FOLDER = ("CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT", "extensionPath")

# A `project` server comes from a repository, so from a stranger. A `local` one is the user's own,
# for this project.
ServerScope = Literal["local", "project", "user", "plugin"]


@frozen(kw_only=True)
class ConfiguredServer:
    id: str  # its candidate's
    name: str
    scope: ServerScope
    harnesses: tuple[str, ...]
    path: str  # of the config file
    launch: Launch  # with its variables expanded, and so with its secrets
    written: Launch  # as the file has it, which may be with secrets too
    variables: tuple[str, ...] = ()  # those that it takes from the environment
    description: str = ""
    plugin: str | None = None
    off: str | None = None


@frozen
class ConfiguredServers:
    servers: Sequence[ConfiguredServer]  # the nearest scope first
    errors: Sequence[SourceError]
    switched_off: Sequence[ConfiguredServer]


class _Table(NamedTuple):
    """The servers of one scope in one file."""

    entries: Mapping[str, Any]
    path: str
    harness: str
    scope: ServerScope
    project: str
    plugin: Plugin | None = None


def configured_servers(settings: Settings) -> ConfiguredServers:
    """Blocking. One server that several harnesses set up alike is listed once."""
    configs = _Configs(settings)
    errors, switched_off = configs.errors, []
    found: dict[str, ConfiguredServer] = {}
    for table in sorted(configs.tables, key=lambda table: get_args(ServerScope).index(table.scope)):
        for name, entry in table.entries.items():
            checkpoint()
            try:
                server = _server(name, entry, table, settings)
                if is_switched_off(entry) or (table.harness, name) in configs.switched_off:
                    switched_off.append(
                        evolve(server, off="switched off in the harness's settings")
                    )
                elif table.plugin and table.plugin.off:
                    switched_off.append(evolve(server, off=table.plugin.off))
                else:
                    found.setdefault(server.id, server)
            except FormatError as error:
                if is_switched_off(entry):
                    continue  # a bare switch, for a server that another file sets up
                cause = f"the server {name!r}: {error}"
                errors.append(SourceError(kind=ErrorKind.RECORD, error=cause, path=table.path))
    return ConfiguredServers(_merged(found.values()), errors, switched_off)


def _server(name: str, entry: Any, table: _Table, settings: Settings) -> ConfiguredServer:
    plugin, written = table.plugin, read_launch(entry)
    given = {
        **dict.fromkeys(("workspaceFolder", "CLAUDE_PROJECT_DIR"), table.project),
        "workspaceFolderBasename": os.path.basename(table.project),
        "userHome": str(settings.home),
        **(dict.fromkeys(_PLUGINS_FOLDER, plugin.folder) if plugin else {}),
    }
    bare = harness_named(table.harness).mcp.bare_references
    launch = written.expanded({**settings.env, **given}, bare=bare)
    description = entry.get("description") or (plugin and plugin.manifest.get("description"))
    return ConfiguredServer(
        id=f"mcp-config:{table.path}#{'local/' if table.scope == 'local' else ''}{name}",
        name=name.strip() or "unnamed",
        scope=table.scope,
        harnesses=(table.harness,),
        path=table.path,
        launch=evolve(launch, cwd=os.path.normpath(os.path.join(table.project, launch.cwd or ""))),
        written=written,
        variables=tuple(each for each in written.variables() if each not in given),
        description=description if isinstance(description, str) else "",
        plugin=plugin.name if plugin else None,
    )


def _merged(servers: Iterable[ConfiguredServer]) -> list[ConfiguredServer]:
    merged: dict[tuple[str, Launch], ConfiguredServer] = {}
    for server in servers:
        key = (server.name, server.launch)
        first = merged.get(key, server)
        harnesses = tuple(dict.fromkeys(first.harnesses + server.harnesses))
        merged[key] = evolve(first, harnesses=harnesses)
    return list(merged.values())


class _Configs:
    def __init__(self, settings: Settings) -> None:
        self.tables: list[_Table] = []
        self.errors: list[SourceError] = []
        self.switched_off: set[tuple[str, str]] = set()  # each a harness and a server's name
        self._projects = project_folders(settings)
        files = [(harness.name, file) for harness in HARNESSES for file in harness.mcp_files]
        own = {user_path(f.place, settings): (name, f) for name, f in files if f.scope == "user"}
        for folder, (harness, file) in product(self._projects, files):
            path = os.path.normpath(os.path.join(folder, file.place))
            # In the home folder, what looks like a project's file is the user's own.
            if file.scope == "project" and path not in own and os.path.lexists(path):
                with self._reading(path):
                    self._add(
                        _document(path), file.key, _Table({}, path, harness, "project", folder)
                    )
        for path, (harness, file) in own.items():
            if os.path.lexists(path):
                self._read_users(_Table({}, path, harness, "user", self._projects[-1]), file)
        configs = ConfigFiles(settings)
        for row in HARNESSES:
            switch = row.server_switch
            for names, _ in configs.setting(row.name, *switch.keys) if switch else ():
                self.switched_off.update((row.name, str(name)) for name in as_items(names))
        for plugin in installed_plugins(configs):
            self._read_plugins(plugin)

    def _read_users(self, table: _Table, file: McpFile) -> None:
        with self._reading(table.path):
            document = _document(
                table.path, MAX_STATE_BYTES if file.projects_key else MAX_FILE_BYTES
            )
            projects = document.get(file.projects_key or "")
            for folder in self._projects:
                spellings = (folder, os.path.realpath(folder), folder.replace(os.sep, "/"))
                for key in dict.fromkeys(spellings):
                    if isinstance(projects, dict) and isinstance(projects.get(key), dict):
                        local = table._replace(scope="local", project=folder)
                        self._add(projects[key], file.key, local)
            self._add(document, file.key, table)

    def _read_plugins(self, plugin: Plugin) -> None:
        for config in plugin.mcp_configs():
            path = config if isinstance(config, str) else plugin.manifest_file
            with self._reading(path):
                document = _document(config) if isinstance(config, str) else config
                # A plugin may leave out the key around its servers.
                wrapped = {"mcpServers": document.get("mcpServers", document)}
                table = _Table({}, path, plugin.harness, "plugin", self._projects[-1], plugin)
                self._add(wrapped, "mcpServers", table)

    def _add(self, document: Mapping[str, Any], key: str, table: _Table) -> None:
        self.switched_off.update((table.harness, name) for name in names_switched_off(document))
        self.tables.append(table._replace(entries=servers_in(document, key)))

    @contextmanager
    def _reading(self, path: str) -> Iterator[None]:
        checkpoint()
        try:
            yield
        except (OSError, FormatError) as error:
            self.errors.append(SourceError(kind=ErrorKind.FILE, error=cause_of(error), path=path))


def _document(path: str, limit: int = MAX_FILE_BYTES) -> dict[str, Any]:
    data = read_bytes(path, limit)
    read = read_toml if path.endswith(".toml") else read_json
    document = read(data) if data.strip() else {}
    if not isinstance(document, dict):
        raise FormatError("not a JSON object")
    return document

"""Reads the MCP servers from the config files of every harness (coding agent). None is started."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, get_args

from attrs import evolve

from capscout.core.errors import ErrorKind, FormatError, SourceError
from capscout.files.safe_io import MAX_FILE_BYTES
from capscout.files.threads import checkpoint
from capscout.harnesses.config_files import ConfigFiles, as_items, as_table, look_up
from capscout.harnesses.harness import Harness
from capscout.harnesses.paths import existing_paths, project_folders
from capscout.harnesses.plugins import InstalledPlugin, installed_plugins
from capscout.harnesses.servers.launch import Launch, read_launch
from capscout.harnesses.table import HARNESSES
from capscout.settings import Settings

# `~/.claude.json` also holds history, and grows far past the limit for other files.
MAX_STATE_BYTES = 64 * 1024 * 1024
_PLUGIN_FOLDER_VARIABLES = ("CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT", "extensionPath")

# The scopes, from highest to lowest precedence. A `local` server is the user's own, for this
# project only. A `project` server comes from a repository, so it is untrusted.
ServerScope = Literal["local", "project", "user", "plugin"]


class ConfiguredServer(NamedTuple):
    id: str
    name: str
    scope: ServerScope
    harnesses: tuple[str, ...]
    path: str  # The config file.
    launch: Launch  # Variables are expanded here, so it may contain secrets.
    written: Launch  # Unexpanded, as in the file. This too may contain secrets.
    variables: tuple[str, ...] = ()  # The environment variables that it needs.
    description: str = ""
    plugin: str | None = None
    off: str | None = None  # Why it is disabled, or None if it is enabled.


class ConfiguredServers(NamedTuple):
    servers: Sequence[ConfiguredServer]  # In the order of `ServerScope`.
    errors: Sequence[SourceError]
    switched_off: Sequence[ConfiguredServer]


class _Section(NamedTuple):
    """A config file, or a table in one, that has the servers of one scope under `key`."""

    table: Mapping[str, Any]
    key: str
    path: str
    harness: Harness
    scope: ServerScope
    project: str
    plugin: InstalledPlugin | None = None


def configured_servers(settings: Settings) -> ConfiguredServers:
    """Read every config file. A server that is identical in several harnesses is listed once."""
    configs = ConfigFiles(settings)
    sections = [*_harness_sections(configs), *_plugin_sections(configs)]
    switches = ConfigFiles(settings)  # The `skills` source reports errors in these files.
    sections.sort(key=lambda section: get_args(ServerScope).index(section.scope))
    enabled: dict[tuple[str, Launch], ConfiguredServer] = {}
    ids, switched_off = set(), []
    for section in sections:
        for server in _servers_in(section, _disabled_names(section, sections, switches), configs):
            if server.off:
                switched_off.append(server)
            elif server.id not in ids:
                ids.add(server.id)
                first = enabled.get((server.name, server.launch), server)
                harnesses = tuple(dict.fromkeys(first.harnesses + server.harnesses))
                enabled[server.name, server.launch] = first._replace(harnesses=harnesses)
    return ConfiguredServers(list(enabled.values()), configs.errors, switched_off)


def _harness_sections(configs: ConfigFiles) -> Iterator[_Section]:
    projects = project_folders(configs.settings)
    files = {file.place: (harness, file) for harness in HARNESSES for file in harness.mcp_files}
    for template, path in existing_paths(files, configs.settings):
        harness, file = files[template]
        document = configs.read(path, MAX_STATE_BYTES if file.projects_key else MAX_FILE_BYTES)
        project = projects[-1] if file.scope == "user" else os.path.normpath(path[: -len(template)])
        section = _Section(document, file.key, path, harness, scope=file.scope, project=project)
        yield section
        by_project = as_table(document.get(file.projects_key or ""))
        for folder in projects:
            spellings = (folder, os.path.realpath(folder), folder.replace(os.sep, "/"))
            for key in filter(by_project.get, dict.fromkeys(spellings)):
                table = as_table(by_project[key])
                yield section._replace(table=table, scope="local", project=folder)


def _plugin_sections(configs: ConfigFiles) -> Iterator[_Section]:
    project = project_folders(configs.settings)[-1]
    # The `skills` source reports errors in the plugin lists.
    for plugin in installed_plugins(ConfigFiles(configs.settings)):
        for config in plugin.mcp_configs():
            path = config if isinstance(config, str) else plugin.manifest_file
            if not os.path.lexists(path) and isinstance(config, str):
                configs.add_error(path, "no such file")
            document = configs.read(path) if isinstance(config, str) else config
            # A plugin may leave out the key around its servers.
            table = {"mcpServers": document.get("mcpServers", document)}
            yield _Section(
                table,
                "mcpServers",
                path,
                plugin.harness,
                scope="plugin",
                project=project,
                plugin=plugin,
            )


def _disabled_names(section: _Section, sections: list[_Section], configs: ConfigFiles) -> set[str]:
    """Return the names of the servers that the harness's settings disable for this section."""
    harness, lists = section.harness, []
    for_projects = harness.disabled_project_servers if section.scope == "project" else ()
    for keys in (setting.split(".") for setting in harness.disabled_servers + for_projects):
        lists += [look_up(each.table, keys) for each in sections if each.harness is harness]
        lists += [names for names, _ in configs.values(harness.settings_files, *keys)]
    return {str(name) for names in lists for name in as_items(names)}


def _servers_in(
    section: _Section, disabled: set[str], configs: ConfigFiles
) -> Iterator[ConfiguredServer]:
    """Yield a section's servers, and add any errors to `configs.errors`."""
    key, entries = section.key, section.table.get(section.key) or {}
    if not isinstance(entries, dict):
        configs.add_error(section.path, f"its `{key}` is not a table of servers")
        return
    for other, value in () if entries else section.table.items():
        if value and other.lower().replace("_", "") in ("mcpservers", "servers"):
            cause = f"its servers are under `{other}`; this file needs `{key}`"
            configs.add_error(section.path, cause)
    for name, entry in entries.items():
        checkpoint()
        is_off = as_table(entry).get("enabled") is False or as_table(entry).get("disabled") is True
        try:
            server = _server(name, entry, section, configs.settings)
        except FormatError as error:
            if not is_off:  # An entry may exist only to disable a server from another file.
                cause = f"the server {name!r}: {error}"
                record_error = SourceError(kind=ErrorKind.RECORD, error=cause, path=section.path)
                configs.errors.append(record_error)
            continue
        if is_off or name in disabled:
            server = server._replace(off="switched off in the harness's settings")
        yield server


def _server(name: str, entry: Any, section: _Section, settings: Settings) -> ConfiguredServer:
    plugin, project, written = section.plugin, section.project, read_launch(entry)
    predefined = {
        "workspaceFolder": project,
        "CLAUDE_PROJECT_DIR": project,
        "workspaceFolderBasename": os.path.basename(project),
        "userHome": str(settings.home),
        **(dict.fromkeys(_PLUGIN_FOLDER_VARIABLES, plugin.folder) if plugin else {}),
    }
    bare = section.harness.mcp.bare_references
    launch = written.expanded({**settings.env, **predefined}, bare=bare)
    description = entry.get("description") or (plugin and plugin.manifest.get("description"))
    return ConfiguredServer(
        id=f"mcp-config:{section.path}#{'local/' if section.scope == 'local' else ''}{name}",
        name=name.strip() or "unnamed",
        scope=section.scope,
        harnesses=(section.harness.name,),
        path=section.path,
        launch=evolve(launch, cwd=os.path.normpath(os.path.join(project, launch.cwd or ""))),
        written=written,
        variables=tuple(each for each in written.variables() if each not in predefined),
        description=description if isinstance(description, str) else "",
        plugin=plugin.name if plugin else None,
        off=plugin.off if plugin else None,
    )

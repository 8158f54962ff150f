"""Find the packages that MCP servers' commands download and start."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from capscout.core.errors import FormatError
from capscout.files.formats.dependencies import NPM, PYPI, Dependency, Package
from capscout.files.formats.documents import read_json
from capscout.files.formats.records import table
from capscout.files.formats.versions import exact_version
from capscout.harnesses.servers.launch import Launch, read_launch
from capscout.harnesses.servers.program import program_of, shell_commands

_CONFIG_FILES = ("mcp.json", "plugin.json", "gemini-extension.json")
_NAMES_A_REGISTRY = re.compile(r"(?i)^(?:--|npm_config_|uv_|pip_)[\w-]*(?:registry|index)")


def started_packages(launch: Launch, path: str) -> list[Dependency]:
    """Return the npm and Python packages that a server starts. `path` is its config file's."""
    found = []
    for command in shell_commands(launch):
        program = program_of(command)
        ecosystem = NPM if program.is_npm else PYPI if program.command in ("uvx", "pipx") else None
        if ecosystem and program.runs:
            words = [*(command.command or "").split(), *command.args]
            has_own_index = any(map(_NAMES_A_REGISTRY.search, (*words, *launch.env)))
            package = Package(ecosystem, program.runs, _version(ecosystem, program.runs, words))
            found.append(Dependency(package, path, has_own_index=has_own_index))
    return found


def bundled_packages(files: Mapping[str, bytes]) -> Iterator[Dependency]:
    """Yield the packages of the servers that a candidate's own files set up."""
    for path in (path for path in files if path.lower().endswith(_CONFIG_FILES)):
        servers: Mapping[str, object] = {}
        with suppress(FormatError):  # no harness would start what it cannot parse
            document = table(read_json(files[path]))
            servers = table(document.get("mcpServers") or document.get("servers") or document)
        for entry in servers.values():
            with suppress(FormatError):
                yield from started_packages(read_launch(entry), path)


def _version(ecosystem: str, name: str, words: list[str]) -> str:
    """Return the exact version that the command asks for, or "" for a tag or a range."""
    pinned = re.compile(rf"{re.escape(name)}(?:\[[\w,-]*\])?(?:@|==)v?(\d+\.\d[\w.+!-]*)")
    version = next((found[1] for found in map(pinned.fullmatch, words) if found), "")
    return version if ecosystem == PYPI or exact_version(version) else ""

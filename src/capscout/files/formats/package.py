"""Reads a package's name, licence, dependencies and commands from its manifests."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from attrs import frozen

from capscout.core.candidate import Kind, Needs
from capscout.core.errors import FormatError
from capscout.core.values.text import shorten
from capscout.files.formats.dependency_names import (
    go_modules,
    pyproject_requirements,
    python_names,
    requirements_names,
)
from capscout.files.formats.documents import read_json, read_toml
from capscout.files.formats.licence import licence_in
from capscout.files.formats.records import Record, table, texts

PLUGIN_MANIFEST = ".claude-plugin/plugin.json"

_COMPILED = (".node", ".so", ".dll", ".dylib", ".pyd", ".exe")
_BUILD_FILES = frozenset({"binding.gyp", "Cargo.toml", "go.mod"})
_ADDON_BUILDERS = frozenset(
    {"node-gyp", "node-gyp-build", "node-addon-api", "node-pre-gyp", "@mapbox/node-pre-gyp"}
    | {"prebuild-install", "cmake-js", "nan", "bindings"}
)
_MCP_LIBRARIES = ("mcp", "fastmcp", "rmcp")
_KINDS_BY_KEY = {"dsh": Kind.PLUGIN, "mcpName": Kind.MCP}
SYSTEMS = {"linux": "linux", "darwin": "macos", "win32": "windows"}


@frozen(kw_only=True)
class Package:
    """The metadata from one manifest, or merged from several."""

    name: str = ""
    description: str = ""
    license: str = ""
    kind: Kind | None = None
    dependencies: tuple[str, ...] | None = ()  # None if a manifest could not be read
    native: bool = False
    needs: Needs = Needs()  # noqa: RUF009
    npm_program: bool = False  # whether package.json has a `bin` that `npx` can start
    python_program: str = ""  # the first console script in pyproject.toml
    registry_name: str = ""  # the package's name in the MCP registry
    for_dsh: bool = False  # whether it is a plugin for the coding agent named `dsh`
    faults: tuple[str, ...] = ()  # one error message per unreadable manifest


def read_package(files: Mapping[str, bytes], *, unread: Iterable[str] = ()) -> Package:
    """Merge the manifests in the top folder and in `scripts/`.

    For each field, the first manifest that sets it wins. `unread` names the package's files whose
    content is not in `files`, such as large binaries.
    """
    parts, faults = [], []
    for path, read in _MANIFESTS.items():
        try:
            parts += [read(files[path])] if path in files else []
        except FormatError as error:
            faults.append(f"{path} could not be read: {error}")
    names = sorted({name for part in parts for name in part.dependencies or ()})
    is_server = "server.json" in files or any(
        name in _MCP_LIBRARIES or "modelcontextprotocol/" in name for name in names
    )

    def first(field: str) -> Any:
        stated = (getattr(part, field) for part in parts)
        unstated = getattr(Package(), field)
        return next((value for value in stated if value != unstated), unstated)

    return Package(
        **{field: first(field) for field in ("name", "description", "needs", "registry_name")},
        **{field: first(field) for field in ("npm_program", "python_program", "for_dsh")},
        license=first("license") or licence_in(files),
        kind=first("kind") or (Kind.MCP if is_server else None),
        dependencies=None if faults else tuple(names),
        native=first("native")
        or not _ADDON_BUILDERS.isdisjoint(names)
        or any(path.endswith(_COMPILED) or path in _BUILD_FILES for path in (*files, *unread)),
        faults=tuple(faults),
    )


def _described_by(manifest: Record, **fields: Any) -> Package:
    """Return a package with these fields, and the manifest's name, description and licence."""
    return Package(
        name=_text(manifest.get("name")),
        description=_text(manifest.get("description")),
        license=_licence(manifest.get("license") or manifest.get("licenses")),
        **fields,
    )


def _npm(data: bytes) -> Package:
    manifest = _json_object(data)
    node = _text(table(manifest.get("engines")).get("node"))
    return _described_by(
        manifest,
        kind=next((kind for key, kind in _KINDS_BY_KEY.items() if key in manifest), None),
        dependencies=(
            *table(manifest.get("dependencies")),
            *table(manifest.get("optionalDependencies")),
        ),
        native=manifest.get("gypfile") is True,
        needs=Needs(
            systems=_systems(manifest.get("os")), runtimes=[f"node {node}"] if node else []
        ),
        npm_program=bool(manifest.get("bin")),
        registry_name=_text(manifest.get("mcpName")),
        for_dsh="dsh" in manifest,
    )


def _systems(stated: object) -> list[str]:
    """Return the systems that npm's `os` field allows. A `!` before a name forbids that one."""
    names = texts(stated if isinstance(stated, list) else [stated])
    if allowed := [name for name in names if name != "any" and not name.startswith("!")]:
        return [SYSTEMS.get(name, name) for name in allowed]
    left = [system for name, system in SYSTEMS.items() if f"!{name}" not in names]
    return left if len(left) < len(SYSTEMS) else []


def _pyproject(data: bytes) -> Package:
    manifest = read_toml(data)
    stated = {**table(table(manifest.get("tool")).get("poetry")), **table(manifest.get("project"))}
    return _described_by(
        stated,
        dependencies=tuple(python_names(pyproject_requirements(manifest, optional=False))),
        python_program=next(iter(table(stated.get("scripts"))), ""),
    )


def _requirements(data: bytes) -> Package:
    return Package(dependencies=tuple(requirements_names(data)))


def _cargo(data: bytes) -> Package:
    manifest = read_toml(data)
    return Package(
        license=_licence(table(manifest.get("package")).get("license")),
        dependencies=tuple(table(manifest.get("dependencies"))),
    )


def _licence(value: object) -> str:
    if isinstance(value, list):
        return " OR ".join(filter(None, map(_licence, value)))
    stated = _text((value.get("type") or value.get("text")) if isinstance(value, dict) else value)
    return "" if stated.upper() == "UNLICENSED" else shorten(stated, 80)


def _json_object(data: bytes) -> Record:
    if not isinstance(document := read_json(data), dict):
        raise FormatError("it is not a JSON object")
    return document


def _text(value: object) -> str:
    return " ".join(value.split()) if isinstance(value, str) else ""


_MANIFESTS: Mapping[str, Callable[[bytes], Package]] = {
    PLUGIN_MANIFEST: lambda data: _described_by(_json_object(data), kind=Kind.PLUGIN),
    "package.json": _npm,
    "pyproject.toml": _pyproject,
    "requirements.txt": _requirements,
    "Cargo.toml": _cargo,
    "go.mod": lambda data: Package(dependencies=tuple(go_modules(data))),
    "scripts/package.json": lambda data: Package(dependencies=_npm(data).dependencies),
    "scripts/requirements.txt": _requirements,
}

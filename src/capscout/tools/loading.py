"""Loads the tools that are not added in code: those in spec files, and those of MCP servers."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from capscout.core.errors import CapscoutError, ErrorKind, FormatError, SourceError
from capscout.core.locations import Installation
from capscout.files.formats.documents import READERS_BY_SUFFIX, read_json, read_yaml
from capscout.files.row_file import probe_file
from capscout.files.safe_io import cause_of, read_bytes
from capscout.files.threads import checkpoint
from capscout.settings import Settings
from capscout.tools.inventory import WithheldTool
from capscout.tools.tool import Tool, read_tool


def spec_files(folders: Iterable[Path]) -> Iterator[str | SourceError]:
    """Yield the path of each JSON and YAML file in the folders, and an error for each failure."""
    for folder in folders:
        if not folder.is_dir():
            yield str(folder)  # a single file, or a missing path, which reading it will report
            continue
        failures: list[OSError] = []
        for parent, inner, names in os.walk(folder, onerror=failures.append):
            checkpoint()
            inner[:] = sorted(name for name in inner if name[0] != "." and name != "node_modules")
            for name in sorted(names):
                if name[0] != "." and os.path.splitext(name)[1].lower() in READERS_BY_SUFFIX:
                    yield os.path.join(parent, name)
        yield from (_error(ErrorKind.FILE, cause_of(error), error.filename) for error in failures)


def tools_in_file(path: str) -> Iterator[Tool | SourceError]:
    """Yield a file's tools, and an error for each spec that cannot be read."""
    checkpoint()
    try:
        read = READERS_BY_SUFFIX.get(os.path.splitext(path)[1].lower(), read_json)
        specs = _specs_in(read(content := read_bytes(path)))
        # As a YAML number, version 1.10 would be 1.1.
        as_typed = _specs_in(read_yaml(content, numbers=False)) if read is read_yaml else specs
    except (OSError, FormatError) as error:
        yield _error(ErrorKind.FILE, cause_of(error), path)
        return
    for place, (spec, typed) in enumerate(zip(specs, as_typed, strict=True), 1):
        try:
            version = typed.get("version") if isinstance(typed, dict) else None
            yield read_tool(spec, version=version).with_fields(path=path)
        except FormatError as error:
            yield _error(ErrorKind.RECORD, f"tool {place}: {error}", path)


def probed_tools(settings: Settings) -> Iterator[Tool | WithheldTool | SourceError]:
    """Yield the tools of the configured servers that are unchanged since a person approved them."""
    from capscout.harnesses.servers.configured import configured_servers
    from capscout.tools.probed import read_probes

    path = str(probe_file(settings.data_dir).path)
    try:
        probes = read_probes(settings)
    except CapscoutError as error:
        yield _error(ErrorKind.FILE, str(error).removeprefix(f"{path}: "), path)
        return
    yield from (_error(ErrorKind.RECORD, problem, path) for problem in probes.problems)
    servers = {server.id: server for server in configured_servers(settings).servers}
    for probe in probes.items:
        if (server := servers.get(probe.server)) is None:
            continue
        is_approved = probe.approves(server.written)
        if not is_approved:
            why = f"{server.name} has changed since it was approved; run `capscout sync --probe`"
            yield _error(ErrorKind.RECORD, why, server.path)
        elif probe.withdrawn:
            why = f"approval of {server.name} was withdrawn; run `capscout sync --probe`"
        else:
            why = "it was rejected, or has changed since it was approved; see `capscout audit`"
        yield from (WithheldTool(str(spec.get("name")), why) for spec in probe.latest.tools)
        for spec in probe.tools if is_approved else ():
            try:
                tool = read_tool(spec, group=server.name)
            except FormatError as error:
                yield _error(ErrorKind.RECORD, f"{server.name}: {error}", path)
                continue
            yield tool._replace(server=server).with_fields(
                id=f"{server.id}/{tool.candidate.name}",
                path=server.path,
                available_in=server.harnesses,
                installation=Installation(served_by=server.id),
                extra={"server": server.name},
            )


def _specs_in(document: Any) -> list[Any]:
    """Return the specs in one spec, a list, a request's `tools` or an MCP `tools/list` answer."""
    for key in ("result", "tools", "functions"):
        if isinstance(document, dict) and isinstance(document.get(key), dict | list):
            document = document[key]
    if isinstance(document, list):
        return document
    if isinstance(document, dict) and document.keys() & {"name", "function"}:
        return [document]
    raise FormatError('expected a tool, a list of tools, or {"tools": [...]}')


def _error(kind: ErrorKind, text: str, path: str | None) -> SourceError:
    return SourceError(kind=kind, error=text, path=path)

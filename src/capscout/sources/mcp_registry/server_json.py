"""Parses the MCP registry's pages, and the `server.json` in each of their entries."""

import re
from datetime import datetime
from typing import Any, NamedTuple

from attrs import frozen

from capscout.core.candidate import Candidate, Kind, McpRole, Needs
from capscout.core.errors import FormatError
from capscout.core.locations import Distribution
from capscout.core.values.identity import GitHubFolder
from capscout.core.values.jsonable import from_jsonable
from capscout.files.formats.links import first_web_address, npm_name
from capscout.files.formats.links import subfolder as folder_in
from capscout.files.formats.records import Record, read_each, records_in, require_some, table

_OFFICIAL = "io.modelcontextprotocol.registry/official"
_NAME = re.compile(r"[A-Za-z0-9][\w.-]*/[\w.-]+", re.ASCII)
# Many servers have a generic name, and only the namespace identifies them: `com.stripe/mcp`.
_GENERIC = re.compile(r"(?:(?:remote|mcp|server|api)[-_]?)+", re.IGNORECASE)


@frozen(kw_only=True)
class _EnvironmentVariable:
    name: str
    isRequired: bool = False
    value: Any = None
    default: Any = None


@frozen(kw_only=True)
class _ServerPackage:
    registryType: str
    identifier: str
    version: str | None = None
    environmentVariables: list[_EnvironmentVariable] | None = None


@frozen(kw_only=True)
class _ServerRemote:
    url: str
    type: str | None = None


@frozen(kw_only=True)
class _ServerRepository:
    url: str | None = None
    subfolder: str | None = None


@frozen(kw_only=True)
class _ServerJson:
    name: str
    title: str | None = None
    description: str | None = None
    version: str | None = None
    websiteUrl: str | None = None
    repository: _ServerRepository | None = None
    packages: list[_ServerPackage] | None = None
    remotes: list[_ServerRemote] | None = None


@frozen(kw_only=True)
class _ServerStatus:
    status: str = "active"
    isLatest: bool = True
    publishedAt: datetime | None = None
    updatedAt: datetime | None = None


class ServerVersion(NamedTuple):
    name: str
    version: str
    is_latest: bool
    changed_at: datetime | None
    candidate: Candidate | None  # None if the version was deleted
    record: Any


class RegistryPage(NamedTuple):
    entries: list[ServerVersion]
    problems: list[str]
    cursor: str | None


def read_registry_page(document: Any) -> RegistryPage:
    entries, problems = read_each(records_in(document, "servers"), read_entry)
    require_some(entries, problems)
    return RegistryPage(entries, problems, next_cursor(document))


def next_cursor(page: Record) -> str | None:
    return from_jsonable(table(page.get("metadata")).get("nextCursor") or "", str) or None


def read_entry(record: Record) -> ServerVersion:
    document = table(record.get("server"))
    name, version = document.get("name"), document.get("version")
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise FormatError(f"{name!r:.80} is not a server's `namespace/name`")
    state = from_jsonable(table(table(record.get("_meta")).get(_OFFICIAL)), _ServerStatus)
    changed_at = state.updatedAt or state.publishedAt
    candidate = None  # A deletion is honoured even if the rest of its record is invalid.
    if state.status != "deleted":
        candidate = read_server(
            document,
            id=f"mcp:{name}",
            updated_at=state.publishedAt or state.updatedAt,
            deprecated=state.status == "deprecated",
        )
    return ServerVersion(name, ascii(version), state.isLatest, changed_at, candidate, record)


def read_server(
    document: Record, *, id: str, updated_at: datetime | None = None, deprecated: bool | None = None
) -> Candidate:
    """Return the candidate for a `server.json`. A server with no package is a hosted endpoint."""
    server = from_jsonable(document, _ServerJson)
    packages, remotes = server.packages or [], server.remotes or []
    remotes.sort(key=lambda remote: remote.type == "sse")
    npm = next((package for package in packages if package.registryType == "npm"), None)
    package = npm or next(iter(packages), None)
    variables = [
        variable.name
        for variable in (package and package.environmentVariables) or ()
        if variable.isRequired and not (variable.default or variable.value)
    ]
    return Candidate(
        id=id,
        kind=Kind.MCP,
        mcp_role=McpRole.SERVER,
        name=_short_name(server.name),
        description=server.description,
        tags=filter(None, [server.title]),
        url=_home_page(server),
        version=(npm and npm.version) or server.version,
        npm_name=npm_name(npm.identifier) if npm else None,
        endpoint=None if packages else first_web_address(remote.url for remote in remotes),
        needs=Needs(variables=variables) if variables else None,
        updated_at=updated_at,
        deprecated=deprecated,
        distribution=Distribution(
            packages=tuple(document.get("packages") or ()),
            remotes=tuple(document.get("remotes") or ()),
        ),
    )


def _short_name(name: str) -> str:
    """Return the name without its namespace, since `io.github` would match any GitHub task."""
    namespace, _, short = name.rpartition("/")
    if namespace and _GENERIC.fullmatch(short):
        labels = namespace.removeprefix("io.github").split(".")
        return "-".join([*labels[1:2], short])
    return short


def _home_page(server: _ServerJson) -> str | None:
    repository = server.repository or _ServerRepository()
    if folder := GitHubFolder.from_url(repository.url):
        subfolder = repository.subfolder
        return (folder_in(folder._replace(path=""), subfolder) if subfolder else folder).url
    # A website on GitHub does not mean that the code is there, so it must not be inspected.
    website = None if GitHubFolder.from_url(server.websiteUrl) else server.websiteUrl
    return first_web_address([repository.url, website])

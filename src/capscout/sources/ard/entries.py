"""Parses the entries of Agentic Resource Discovery (ARD) catalogs and registries.

A catalog is a static list, and a registry is a search API. An entry points to a skill, an MCP
server, an agent, or another catalog or registry. A card describes one server or agent.
"""

import re
from collections import deque
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from attrs import evolve, frozen

from capscout.core.candidate import Candidate, Kind, McpRole, with_ref
from capscout.core.errors import FormatError
from capscout.core.locations import Distribution, SiteDownload
from capscout.core.source import SourceResult
from capscout.core.values.jsonable import from_jsonable
from capscout.core.values.text import counted, listed
from capscout.files.formats.documents import read_json
from capscout.files.formats.front_matter import items_of, text_of
from capscout.files.formats.links import first_web_address, github_folder, npm_name, web_address
from capscout.files.formats.records import (
    Record,
    read_each,
    record_errors,
    records_in,
    require_some,
    table,
)
from capscout.sources.mcp_registry.server_json import read_server
from capscout.sources.well_known import site_of

_CATALOG, _REGISTRY = "application/ai-catalog", "application/ai-registry"
# The key is a media type, without its `+suffix` and parameters.
_KINDS = {
    "application/ai-skill": Kind.SKILL,
    "application/agent-skills": Kind.SKILL,
    "application/mcp-server-card": Kind.MCP,
    "application/mcp-server": Kind.MCP,
    "application/a2a-agent-card": Kind.AGENT,
    "application/agent-card": Kind.AGENT,
}
_ARCHIVE = re.compile(r"(?:\+g?zip|\.zip|\.tgz|\.tar\.gz)$")
_PACKAGE = re.compile(r"(?:npm:|pkg:npm/)(@?[^@]+)(?:@.*)?")


@frozen(kw_only=True)
class _ArdEntry:
    identifier: str
    displayName: str | None = None
    type: str = ""
    url: str | None = None
    data: Any = None
    description: str | None = None
    tags: Any = None
    capabilities: Any = None
    representativeQueries: Any = None
    version: Any = None
    updatedAt: datetime | None = None


class ArdLink(NamedTuple):
    """The address of a catalog, which is a file, or of a registry, which is searched."""

    url: str
    is_registry: bool


@frozen
class ArdResult(SourceResult):
    links: tuple[ArdLink, ...] = ()  # links to other catalogs and registries


def registry_link(url: str) -> ArdLink:
    """Return the link to a registry's search route, given either that or its base URL."""
    parts = urlsplit(url)
    path = parts.path.rstrip("/").removesuffix("/search") + "/search"
    return ArdLink(parts._replace(path=path).geturl(), is_registry=True)


def read_catalog(data: bytes, url: str, origin: str) -> ArdResult:
    return read_entries(records_in(read_json(data), "entries"), url, origin)


def read_entries(records: list[Any], url: str, origin: str) -> ArdResult:
    """Parse the records found at `url`. `origin` is the configured URL that led there."""
    candidates, links, other_types, problems = [], [], [], []
    pending = deque([records])

    def read(record: Record) -> None:
        entry = from_jsonable(record, _ArdEntry)
        if entry.url is not None and entry.data is not None:
            raise FormatError(f"{entry.identifier:.80} has both `url` and `data`")
        media = re.split("[+;]", entry.type.lower())[0].strip()
        if media == "text/markdown" and "agent-skills" in entry.type:
            media = "application/agent-skills"
        if media == _CATALOG and entry.url is None:
            pending.append(records_in(entry.data, "entries"))
        elif media == _CATALOG and entry.url:
            links.append(ArdLink(web_address(entry.url, url), is_registry=False))
        elif media == _REGISTRY and entry.url:
            links.append(registry_link(web_address(entry.url, url)))
        elif media in _KINDS or not media:
            candidates.append(_candidate(entry, _KINDS.get(media, Kind.AGENT), url, origin))
        else:
            other_types.append(media)

    while pending:
        problems += read_each(pending.popleft(), read)[1]
    require_some([*candidates, *links, *other_types], problems)
    others, types = counted(len(other_types), "entry", "entries"), sorted(set(other_types))
    note = f"left out {others} of type {listed(types, 3)}" if types else None
    return ArdResult(candidates, errors=record_errors(problems), note=note, links=tuple(links))


def _candidate(entry: _ArdEntry, kind: Kind, base: str, origin: str) -> Candidate:
    candidate = Candidate(
        # The identifier is untrusted, so the prefix stops it from posing as another scheme's id.
        id=f"ard:{entry.identifier}",
        kind=kind,
        mcp_role=McpRole.SERVER if kind is Kind.MCP else None,
        name=entry.displayName or re.split("[:/]", entry.identifier.rstrip(":/"))[-1],
        description=entry.description,
        body=text_of(entry.representativeQueries),
        tags=items_of([entry.tags, entry.capabilities]),
        version=text_of(entry.version) or None,
        updated_at=entry.updatedAt,
    )
    if entry.url is None and entry.data is None:
        return evolve(candidate, notes=["its registry does not say where it is"])
    if entry.url is None:
        return with_card(candidate, entry.data)
    if package := _PACKAGE.fullmatch(entry.url):
        name = npm_name(unquote(package[1]))
        return evolve(candidate, id=f"npm:{name}", npm_name=name)
    url = web_address(entry.url, base)
    is_archive = any(map(_ARCHIVE.search, (entry.type.lower(), urlsplit(url).path.lower())))
    if not is_archive and not url.endswith(".json") and (folder := github_folder(url)):
        return with_ref(evolve(candidate, id=folder.id, url=folder.url), folder.ref)
    if kind is Kind.AGENT:  # An A2A agent is reached through its card.
        return evolve(candidate, url=url, endpoint=url)
    if kind is Kind.MCP:
        # Omit a GitHub URL, or the inspector would mistake it for the server's source code.
        return evolve(candidate, url=None if github_folder(url) else url, extra={"card": url})
    site_path = re.sub(r"(?i)/skill\.md$", "", _ARCHIVE.sub("", site_of(url)))
    if urlsplit(url).query:  # One path may serve many skills, selected by the query.
        site_path += "/" + entry.identifier.rpartition(":")[2]
    form = "archive" if is_archive else "skill-md"
    served = Distribution(download=SiteDownload(form, url, origin=origin))
    return evolve(candidate, id=f"well-known:{site_path}", url=url, distribution=served)


def with_card(candidate: Candidate, document: Any) -> Candidate:
    """Return the candidate with the tools, endpoint and packages that its card lists."""
    card = table(document)
    offered = [card.get("tools"), card.get("skills")]
    texts = [
        text_of([item.get("name"), item.get("description")])
        for items in offered
        if isinstance(items, list)
        for item in items
        if isinstance(item, dict)
    ]
    candidate = evolve(
        candidate,
        description=candidate.description or text_of(card.get("description")),
        body="\n".join(filter(None, [candidate.body, *texts])),
        endpoint=first_web_address([card.get("url")]),
    )
    if candidate.kind is not Kind.MCP or not (card.get("packages") or card.get("remotes")):
        return candidate
    server = read_server({"name": candidate.name, **card}, id=candidate.id)
    copied = ("version", "npm_name", "endpoint", "needs", "extra", "distribution")
    return evolve(
        candidate,
        id=f"npm:{server.npm_name}" if server.npm_name else candidate.id,
        url=server.url or candidate.url,
        **{field: getattr(server, field) for field in copied},
    )

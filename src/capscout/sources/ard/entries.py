"""Parses the entries of an ARD catalog, or of an ARD registry's response."""

import re
from collections import deque
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from attrs import evolve, frozen

from capscout.core.candidate import Candidate, Kind, McpRole, with_ref
from capscout.core.errors import FormatError
from capscout.core.locations import Distribution, SiteDownload
from capscout.core.values.jsonable import from_jsonable
from capscout.files.formats.documents import read_json
from capscout.files.formats.front_matter import items_of, text_of
from capscout.files.formats.links import first_web_address, github_folder, npm_name, web_address
from capscout.files.formats.records import Record, read_each, records_in, require_some, table
from capscout.sources.mcp_registry.server_json import read_server
from capscout.sources.well_known.skill_index import site_of

_CATALOG, _REGISTRY = "application/ai-catalog", "application/ai-registry"
# By media type, without its `+suffix` and parameters.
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
class _Entry:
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


class Link(NamedTuple):
    url: str
    is_registry: bool


class Entries(NamedTuple):
    candidates: list[Candidate]
    links: list[Link]  # further catalogs and registries
    others: list[str]  # the media type of each entry that is nothing to use, such as a data set
    faults: list[str]


class RegistryPage(NamedTuple):
    results: list[Any]
    referrals: list[Any]
    token: str | None  # of the next page


def first_links(url: str) -> list[Link]:
    """Return the links to try for a configured URL: a catalog, a registry or a site."""
    path = urlsplit(url).path
    if path.endswith("/search"):
        return [Link(url, is_registry=True)]
    if path.lower().endswith(".json"):
        return [Link(url, is_registry=False)]
    names = ("ard.json", "ai-catalog.json")  # the second is from before version 0.91
    return [*(Link(f"{url}/.well-known/{name}", False) for name in names), _registry_at(url)]


def _registry_at(url: str) -> Link:
    """Return the link to a registry's search route, given either that or its base URL."""
    parts = urlsplit(url)
    path = parts.path.rstrip("/").removesuffix("/search") + "/search"
    return Link(parts._replace(path=path).geturl(), is_registry=True)


def read_catalog(data: bytes, url: str, origin: str) -> Entries:
    return read_entries(records_in(read_json(data), "entries"), url, origin)


def read_registry_page(document: Any, most: int) -> RegistryPage:
    results = records_in(document, "results")
    referrals = document.get("referrals") and records_in(document, "referrals")
    token = document.get("pageToken")
    return RegistryPage(
        results[:most],
        (referrals or [])[:most],
        token if token and isinstance(token, str) else None,
    )


def read_entries(records: list[Any], url: str, origin: str) -> Entries:
    """Parse the records found at `url`. `origin` is the configured URL that led there."""
    found = Entries([], [], [], [])
    bundles = deque([records])

    def read(record: Record) -> None:
        entry = from_jsonable(record, _Entry)
        if entry.url is not None and entry.data is not None:
            raise FormatError(f"{entry.identifier:.80} has both `url` and `data`")
        media = re.split("[+;]", entry.type.lower())[0].strip()
        if media == "text/markdown" and "agent-skills" in entry.type:
            media = "application/agent-skills"
        if media == _CATALOG and entry.url is None:
            bundles.append(records_in(entry.data, "entries"))
        elif media == _CATALOG and entry.url:
            found.links.append(Link(web_address(entry.url, url), is_registry=False))
        elif media == _REGISTRY and entry.url:
            found.links.append(_registry_at(web_address(entry.url, url)))
        elif media in _KINDS or not media:
            found.candidates.append(_candidate(entry, _KINDS.get(media, Kind.AGENT), url, origin))
        else:
            found.others.append(media)

    while bundles:
        found.faults.extend(read_each(bundles.popleft(), read)[1])
    require_some([*found.candidates, *found.links, *found.others], found.faults)
    return found


def _candidate(entry: _Entry, kind: Kind, base: str, origin: str) -> Candidate:
    listed = Candidate(
        # An identifier is its publisher's claim, so it may not pass for an id of another scheme.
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
        return evolve(listed, notes=["its registry does not say where it is"])
    if entry.url is None:
        return with_card(listed, entry.data)
    if package := _PACKAGE.fullmatch(entry.url):
        name = npm_name(unquote(package[1]))
        return evolve(listed, id=f"npm:{name}", npm_name=name)
    url = web_address(entry.url, base)
    is_archive = any(map(_ARCHIVE.search, (entry.type.lower(), urlsplit(url).path.lower())))
    if not is_archive and not url.endswith(".json") and (folder := github_folder(url)):
        return with_ref(evolve(listed, id=folder.id, url=folder.url), folder.ref)
    if kind is Kind.AGENT:  # an A2A agent is reached through its card
        return evolve(listed, url=url, endpoint=url)
    if kind is Kind.MCP:
        # On GitHub, the card's address would be taken for the place of the server's code.
        return evolve(listed, url=None if github_folder(url) else url, extra={"card": url})
    place = re.sub(r"(?i)/skill\.md$", "", _ARCHIVE.sub("", site_of(url)))
    if urlsplit(url).query:  # the path alone may serve many skills
        place += "/" + entry.identifier.rpartition(":")[2]
    form = "archive" if is_archive else "skill-md"
    served = Distribution(download=SiteDownload(form, url, origin=origin))
    return evolve(listed, id=f"well-known:{place}", url=url, distribution=served)


def with_card(listed: Candidate, document: Any) -> Candidate:
    """Add what the candidate's card says: its tools, and where it runs or is installed from."""
    card = table(document)
    offered = [card.get("tools"), card.get("skills")]
    texts = [
        text_of([item.get("name"), item.get("description")])
        for items in offered
        if isinstance(items, list)
        for item in items
        if isinstance(item, dict)
    ]
    listed = evolve(
        listed,
        description=listed.description or text_of(card.get("description")),
        body="\n".join(filter(None, [listed.body, *texts])),
        endpoint=first_web_address([card.get("url")]),
    )
    if listed.kind is not Kind.MCP or not (card.get("packages") or card.get("remotes")):
        return listed
    server = read_server({"name": listed.name, **card}, id=listed.id)
    copied = ("version", "npm_name", "endpoint", "needs", "extra", "distribution")
    return evolve(
        listed,
        id=f"npm:{server.npm_name}" if server.npm_name else listed.id,
        url=server.url or listed.url,
        **{field: getattr(server, field) for field in copied},
    )

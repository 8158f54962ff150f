"""Searches an npm registry for packages that are made for agents."""

import asyncio
import re

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.values.identity import GitHubFolder
from capscout.files.formats.front_matter import first_paragraph
from capscout.files.formats.links import npm_name
from capscout.files.formats.records import Record, count, moment, required, table, text, texts
from capscout.sources.live_search import PAGE, LiveSearch, claimed_kind
from capscout.sources.npm.client import Npm, repository_of

_LONGEST_TEXT = 64  # npm refuses more, with ERR_TEXT_LENGTH
_MOST_DESCRIBED = 5
_KEYWORDS = {Kind.PLUGIN: "claude-code", Kind.MCP: "mcp", Kind.SKILL: "agent-skills"}
_FOR_AGENTS = re.compile(r"(?<![a-z])(?:claude|mcp|skills?|model.?context.?protocol)(?![a-z])")


async def find_packages(npm: Npm, search: LiveSearch) -> list[Candidate]:
    async def send(text: str) -> list[object]:
        hits = await npm.search(text, PAGE)
        return hits if text.startswith("keywords:") else list(filter(_is_for_agents, hits))

    async def described(hit: Candidate) -> Candidate:
        document = await search.attempt(npm.package(hit.name))
        return evolve(hit, description=description_in(document or {}))

    kinds = search.query.kinds or _KEYWORDS
    # Packages of every kind carry the plugins' keyword.
    keywords = [word for kind, word in _KEYWORDS.items() if kind in kinds or kind is Kind.PLUGIN]
    # One keyword at a time: with several, npm gives only the packages that have them all.
    words = " ".join(search.topics[:3])
    texts = [
        f"keywords:{keyword} {words} "[: _LONGEST_TEXT + 1].rpartition(" ")[0]
        for keyword in keywords
    ]
    # Verdaccio knows no `keywords:`, so the loose texts do without, and their hits are sifted here.
    texts += [text for text in search.texts() if text in search.topics and len(text) > 1]
    hits = await search.ask(texts, send, _read_hit, lambda hit: hit, len(keywords))
    bare = [hit for hit in hits if not hit.description]
    bare = (await search.closest(bare, lambda hit: hit.name))[:_MOST_DESCRIBED]
    return [*await asyncio.gather(*map(described, bare)), *(h for h in hits if h not in bare)]


def _is_for_agents(hit: object) -> bool:
    """Return whether a hit is for agents. One with no name passes, to be counted as bad."""
    package = table(table(hit).get("package"))
    name = text(package.get("name"))
    return not name or bool(_FOR_AGENTS.search(" ".join([name, *_keywords(package)]).lower()))


def _read_hit(hit: Record) -> Candidate:
    package = table(hit.get("package"))
    weekly = count(table(hit.get("downloads")).get("weekly"))
    return evolve(package_candidate(package), downloads=weekly)


def package_candidate(package: Record) -> Candidate:
    """Return the candidate for a hit's `package`, in npm's shape or in Verdaccio's."""
    name = npm_name(required(package, "name"))
    description, keywords = text(package.get("description")) or "", _keywords(package)
    folder = _folder_of(package)
    return Candidate(
        id=f"npm:{name}",
        name=name,
        npm_name=name,
        description=description,
        kind=claimed_kind(name, description, " ".join(keywords)),
        tags=keywords,
        url=folder.url if folder else None,
        version=text(package.get("version") or table(package.get("dist-tags")).get("latest")),
        updated_at=moment(package.get("date") or table(package.get("time")).get("modified")),
        license=text(package.get("license")),
    )


def latest_in(document: Record) -> Record:
    """Return the manifest of the version tagged `latest`, with its date."""
    version = text(table(document.get("dist-tags")).get("latest")) or ""
    date = table(document.get("time")).get(version)
    return {**table(table(document.get("versions")).get(version)), "date": date}


def description_in(document: Record) -> str:
    stated = text(latest_in(document).get("description") or document.get("description"))
    return stated or first_paragraph(text(document.get("readme")) or "")


def _keywords(package: Record) -> tuple[str, ...]:
    keywords = package.get("keywords")
    return texts(keywords.split(",") if isinstance(keywords, str) else keywords)


def _folder_of(package: Record) -> GitHubFolder | None:
    """Return the package's GitHub folder. A hit shows the subfolder only in its home page."""
    links = table(package.get("links"))
    folder = repository_of(package) or repository_of(links)
    home = GitHubFolder.from_url(text(links.get("homepage")))
    if folder and home and not folder.path and home.full_name == folder.full_name:
        folder = home
    return folder and folder._replace(ref=None)

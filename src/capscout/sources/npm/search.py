"""The `npm` source, which searches the user's registry for plugins, skills and MCP servers."""

import asyncio
import re
from functools import partial
from urllib.parse import urlsplit

from attrs import evolve, frozen

from capscout.core.candidate import Candidate, Kind
from capscout.core.source import Query, SourceResult
from capscout.core.values.identity import GitHubFolder
from capscout.files.formats.front_matter import first_paragraph
from capscout.files.formats.links import npm_name
from capscout.files.formats.records import Record, count, moment, required, table, text, texts
from capscout.files.threads import run_blocking
from capscout.settings import Settings
from capscout.sources.live_search import LiveSearch, claimed_kind
from capscout.sources.npm.client import NO_REGISTRY, Npm, Registries

_MAX_QUERY_LENGTH = 64  # npm refuses more, with ERR_TEXT_LENGTH.
_MAX_DESCRIPTION_LOOKUPS = 5
_KEYWORDS = {Kind.PLUGIN: "claude-code", Kind.MCP: "mcp", Kind.SKILL: "agent-skills"}
_FOR_AGENTS = re.compile(r"(?<![a-z])(?:claude|mcp|skills?|model.?context.?protocol)(?![a-z])")


@frozen
class NpmSource:
    settings: Settings

    async def status(self) -> SourceResult:
        if not (url := (await run_blocking(Registries, self.settings)).url_for()):
            return SourceResult(skipped=NO_REGISTRY)
        return SourceResult(note=f"searches the registry at {urlsplit(url).hostname}")

    async def search(self, query: Query) -> SourceResult:
        npm = Npm(self.settings, query.http)
        if not await npm.registry():
            return SourceResult(skipped=NO_REGISTRY)
        return await LiveSearch(query, "the npm registry").run(partial(_find_packages, npm))


async def _find_packages(npm: Npm, search: LiveSearch) -> list[Candidate]:
    async def send(words: str) -> list[object]:
        hits = await npm.search(words)
        return hits if words.startswith("keywords:") else list(filter(_is_for_agents, hits))

    async def with_description(hit: Candidate) -> Candidate:
        document = await search.details(npm.package(hit.name))
        return evolve(hit, description=_description(document or {}))

    kinds = search.query.kinds or _KEYWORDS
    # Always include the plugin keyword, since skills and servers carry it too.
    keywords = [word for kind, word in _KEYWORDS.items() if kind in kinds or kind is Kind.PLUGIN]
    # Each query has one keyword, because with several npm returns only packages that have all.
    queries = [f"keywords:{keyword} {' '.join(search.topics[:3])} " for keyword in keywords]
    queries = [query[: _MAX_QUERY_LENGTH + 1].rpartition(" ")[0] for query in queries]
    # Verdaccio, a self-hosted registry, lacks `keywords:`. So the last queries omit it, and their
    # hits are filtered locally.
    queries += [topic for topic in search.topics if len(topic) > 1]
    hits = await search.send_queries(
        queries, send, _read_hit, describe=lambda hit: hit, at_least=len(keywords)
    )
    undescribed = [hit for hit in hits if not hit.description]
    best = (await search.best_first(undescribed, lambda hit: hit.name))[:_MAX_DESCRIPTION_LOOKUPS]
    described = await asyncio.gather(*map(with_description, best))
    return [*described, *(hit for hit in hits if hit not in best)]


def _is_for_agents(hit: object) -> bool:
    """Return whether a hit mentions coding agents. Keep a nameless one, to report it as invalid."""
    package = table(table(hit).get("package"))
    name = text(package.get("name"))
    return not name or bool(_FOR_AGENTS.search(" ".join([name, *_keywords(package)]).lower()))


def _read_hit(hit: Record) -> Candidate:
    weekly = count(table(hit.get("downloads")).get("weekly"))
    return evolve(_read_package(table(hit.get("package"))), downloads=weekly)


def latest_candidate(name: str, document: Record) -> Candidate:
    """Return the candidate for the latest version in a package document."""
    return _read_package({**_latest(document), "name": name, "description": _description(document)})


def _read_package(package: Record) -> Candidate:
    """Return the candidate for a hit's `package`, in npm's format or in Verdaccio's."""
    name = npm_name(required(package, "name"))
    description, keywords = text(package.get("description")) or "", _keywords(package)
    folder = _github_folder(package)
    return Candidate(
        id=f"npm:{name}",
        name=name,
        npm_name=name,
        description=description,
        kind=claimed_kind(name, description, " ".join(keywords)),
        tags=keywords,
        url=folder._replace(ref=None).url if folder else None,
        version=text(package.get("version") or table(package.get("dist-tags")).get("latest")),
        updated_at=moment(package.get("date") or table(package.get("time")).get("modified")),
        license=text(package.get("license")),
    )


def _latest(document: Record) -> Record:
    """Return the manifest of the version tagged `latest`, with its date."""
    version = text(table(document.get("dist-tags")).get("latest")) or ""
    date = table(document.get("time")).get(version)
    return {**table(table(document.get("versions")).get(version)), "date": date}


def _description(document: Record) -> str:
    stated = text(_latest(document).get("description") or document.get("description"))
    return stated or first_paragraph(text(document.get("readme")) or "")


def _keywords(package: Record) -> tuple[str, ...]:
    keywords = package.get("keywords")
    return texts(keywords.split(",") if isinstance(keywords, str) else keywords)


def _github_folder(package: Record) -> GitHubFolder | None:
    """Return the package's GitHub folder.

    A search hit gives the subfolder only in its home page.
    """
    links = table(package.get("links"))
    folder = repository_of(package) or repository_of(links)
    home = GitHubFolder.from_url(text(links.get("homepage")))
    if folder and home and not folder.path and home.full_name == folder.full_name:
        return home
    return folder


def repository_of(manifest: Record) -> GitHubFolder | None:
    """Return the GitHub folder that a `package.json` names, in any of npm's spellings."""
    field = manifest.get("repository")
    address = text(field) or text(table(field).get("url")) or ""
    folder = GitHubFolder.from_url(address) or GitHubFolder.parse(address.partition("#")[0])
    if folder and (directory := text(table(field).get("directory"))):
        return GitHubFolder.parse(f"{folder.full_name}/{directory}")
    return folder

"""Resolves web hits to the repositories and packages that they name. No page is ever opened."""

import asyncio
import posixpath
import re
from typing import NamedTuple
from urllib.parse import unquote

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.protocols.http import Http
from capscout.core.values.identity import GitHubFolder
from capscout.core.values.text import counted, printable, shorten
from capscout.files.formats.front_matter import first_paragraph
from capscout.files.formats.links import NPM_NAME
from capscout.files.formats.records import Record, read_each, required, text
from capscout.settings import Settings
from capscout.sources.github.client import GitHub
from capscout.sources.github.replies import Repository
from capscout.sources.github.skills import (
    MAX_SKILL_BYTES,
    SkillFinder,
    whole_repository,
    with_facts,
)
from capscout.sources.live_search import LiveSearch
from capscout.sources.npm.client import Npm
from capscout.sources.npm.search import description_in, latest_in, package_candidate
from capscout.sources.web.engines import Engine

_MOST_RESOLVED = 10
_MOST_REVIEWS = 3
_SNIPPET_LENGTH = 5000
_WANTED = {Kind.MCP: "mcp server", Kind.PLUGIN: "claude plugin"}
_GITHUB_LINK = re.compile(r"(?<![\w./-])(?:https?://)?(?:www\.)?github\.com/[\w./%-]*[\w-]")
_PACKAGE_PAGE = re.compile(
    rf"https?://(?:www\.)?npm[\w.]*/package/({NPM_NAME.pattern})(?:[/?#]|$)", re.ASCII
)


class _Hit(NamedTuple):
    url: str
    title: str
    snippet: str

    @property
    def lead(self) -> GitHubFolder | str | None:
        """The repository or the package name that the hit is the page of, or links to."""
        if package := _PACKAGE_PAGE.match(unquote(self.url)):
            return package[1]
        links = [self.url, *_GITHUB_LINK.findall(self.snippet[:_SNIPPET_LENGTH])]
        return next(filter(None, map(GitHubFolder.from_url, links)), None)


def _read_hit(record: Record) -> _Hit:
    snippet = record.get("snippet") or record.get("content") or record.get("description")
    return _Hit(required(record, "url"), text(record.get("title")) or "", text(snippet) or "")


async def find_on_web(engine: Engine, settings: Settings, search: LiveSearch) -> list[Candidate]:
    http, words, kinds = search.query.http, search.words, search.query.kinds or frozenset()
    wanted = _WANTED.get(min(kinds), "agent skill") if len(kinds) == 1 else "agent skill"
    texts = [f"{' '.join(words[:most])} {wanted} github" for most in (5, 2)]
    leads = await search.ask(texts, lambda q: engine.ask(q, http), lambda r: _read_hit(r).lead)
    leads = list(dict.fromkeys(leads))[:_MOST_RESOLVED]
    github, npm = GitHub(settings, http), Npm(settings, http)
    resolving = (
        _package(npm, search, lead) if isinstance(lead, str) else _repository(github, search, lead)
        for lead in leads
    )
    found = list(filter(None, await asyncio.gather(*resolving)))
    if lost := len(leads) - len(found):
        search.notes.append(f"{counted(lost, 'hit')} led to no repository or package")
    return found


async def _package(npm: Npm, search: LiveSearch, name: str) -> Candidate | None:
    if not await search.attempt(npm.registry(name)):
        search.notes.append("no npm registry is set, so packages could not be looked up")
        return None
    if not (document := await search.attempt(npm.package(name))):
        return None
    latest = {**latest_in(document), "name": name, "description": description_in(document)}
    return package_candidate(latest)


async def _repository(github: GitHub, search: LiveSearch, folder: GitHubFolder) -> Candidate | None:
    finder = SkillFinder(github, search)
    root = GitHubFolder(folder.owner, folder.repo)
    path = posixpath.dirname(folder.path) if folder.path.lower().endswith(".md") else folder.path
    skill, facts = await asyncio.gather(
        finder.guess(root, posixpath.join(path, "SKILL.md")), finder.facts(root)
    )
    if skill:
        return with_facts(skill, facts)
    if facts and facts.description and not path:
        return whole_repository(facts)
    # With the budget spent, a README on the raw host still shows that the place exists.
    file = posixpath.join(path, "README.md")
    if readme := await search.attempt(github.guess(root, file, MAX_SKILL_BYTES)):
        description = first_paragraph(readme.decode("utf-8-sig", errors="replace"))
        facts = facts or Repository(folder=root)
        place = evolve(facts, folder=facts.folder._replace(path=path), description=description)
        return whole_repository(place)
    return whole_repository(facts) if facts else None


async def reviews_of(name: str, engine: Engine, http: Http) -> list[str]:
    words = re.findall(r"[^\W_]{1,32}", name.lower())[:8]
    if not words:
        return []
    records = await engine.ask(f'"{" ".join(words)}" review security', http)
    hits, _ = read_each(records, _read_hit)
    lines = (f"{shorten(hit.snippet or hit.title, 200)} ({shorten(hit.url, 200)})" for hit in hits)
    return [printable(line) for line in lines][:_MOST_REVIEWS]

"""Finds plugins for DeepSeek Harness (dsh), a coding agent, in a GitHub topic and three lists.

The lists are maintained by its community, and each has its own format.
"""

import io
import re
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import Any

from attrs import evolve, frozen

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import FormatError
from capscout.core.locations import Distribution
from capscout.core.protocols.http import Response
from capscout.core.source import Query, SourceResult
from capscout.core.values.identity import GitHubFolder
from capscout.core.values.jsonable import from_jsonable
from capscout.core.values.text import counted
from capscout.files.formats.documents import read_json, read_text
from capscout.files.formats.front_matter import text_of
from capscout.files.formats.links import npm_name
from capscout.files.formats.records import Record, read_candidates, records_in
from capscout.files.threads import checkpoint
from capscout.settings import Settings
from capscout.sources import listings
from capscout.sources.github.client import GitHub
from capscout.sources.github.replies import GitHubFile
from capscout.sources.github.search import find_repositories
from capscout.sources.github.skills import repository_candidate
from capscout.sources.live_search import LiveSearch

_HARNESS = "dsh"
_TOPIC = "topic:dsh-plugin"
_ASSIGNMENT = re.compile(rb"(?:^|[\r\n])[^/\r\n]{0,9}window\.__DSH_DATA__\s*+=")
_HEADING = re.compile(r"(#{1,6})\s++(.*)")
_BULLET = re.compile(r"\s*+[-*+]\s++\**+\[([^\]]*+)\]\(([^\s)]*+)[^)]*+\)\**+(.*)")
_STARS = re.compile(r"`?⭐\ufe0f? ?(\d[\d,]{0,11})(?![\d.kK])`?")
# Maps a word prefix in a heading to the kind of the entries below it. The first match wins.
_KINDS = {
    "skill": Kind.SKILL,
    "mcp": Kind.MCP,
    "profile": Kind.PROFILE,
    "patch": Kind.PROFILE,
    "orchestrat": Kind.ORCHESTRATOR,
    "aggregator": Kind.ORCHESTRATOR,
    "agent": Kind.AGENT,
    "ui": Kind.UI,
    "client": Kind.UI,
    "visual": Kind.UI,
    "harness": Kind.RUNTIME,
    "runtime": Kind.RUNTIME,
    "loop": Kind.WORKFLOW,
    "workflow": Kind.WORKFLOW,
}


@frozen(kw_only=True)
class _ListedPlugin:
    name: str | None = None
    url: str | None = None
    fullName: str | None = None
    description: Any = None  # a string, or a mapping from language to string
    category: Any = None
    type: str | None = None
    stars: int | None = None
    pushedAt: datetime | None = None
    license: str | None = None
    npm: str | None = None
    npmName: str | None = None


def read_data_script(data: bytes) -> SourceResult:
    """Parse the object that a script assigns to `window.__DSH_DATA__`, without running it."""
    assignment = _ASSIGNMENT.search(data)
    if not assignment:
        raise FormatError("not a list of plugins: it assigns nothing to window.__DSH_DATA__")
    document = read_json(data[assignment.end() :].rstrip().removesuffix(b";"))
    return read_candidates(records_in(document, "plugins"), _read_plugin)


def read_plugin_list(data: bytes) -> SourceResult:
    document = read_json(data)
    if not isinstance(document, list):
        document = records_in(document, "plugins")
    return read_candidates(document, _read_plugin)


def _read_plugin(record: Record) -> Candidate:
    plugin = from_jsonable(record, _ListedPlugin)
    folder = GitHubFolder.from_url(plugin.url) or GitHubFolder.parse(plugin.fullName or "")
    package = plugin.npm or plugin.npmName
    package = npm_name(package) if package else None
    if not (folder or package):
        raise FormatError("it names no GitHub repository or npm package")
    description, category = plugin.description, plugin.category
    if isinstance(description, dict):
        description = " ".join(text_of(description[language]) for language in sorted(description))
    if isinstance(category, dict):
        category = category.get("title") or category.get("id")
    return _plugin_candidate(
        folder or str(package),
        plugin.name,
        kind=_kind_named_by(plugin.type or ""),
        description=description,
        category=category,
        stars=plugin.stars,
        updated_at=plugin.pushedAt,
        license=plugin.license,
        npm_name=package,
    )


def read_harness_list(data: bytes) -> SourceResult:
    """Parse a Markdown page of linked bullets, whose headings give their kinds."""
    candidates, skipped, heading, fenced = [], 0, "", False
    for line in io.StringIO(read_text(data), newline=None):
        checkpoint()
        if line.lstrip().startswith("```"):
            fenced = not fenced
        if fenced:
            continue
        if (title := _HEADING.match(line)) and len(title[1]) == 2:
            heading = title[2].strip("*`# \t")
        elif line.lstrip().startswith(("- ", "* ", "+ ")):
            bullet = _BULLET.match(line)
            if bullet and (folder := GitHubFolder.from_url(bullet[2])):
                candidates.append(_read_bullet(folder, bullet[1], bullet[3], heading))
            elif not (bullet and bullet[2].startswith("#")):  # Ignore the table of contents.
                skipped += 1
    if not candidates and not heading:
        raise FormatError("not a list of plugins: it has no headings and no links to GitHub")
    note = f"left out {counted(skipped, 'bullet')} with no repository" if skipped else None
    return SourceResult(candidates, note=note)


def _read_bullet(folder: GitHubFolder, label: str, rest: str, heading: str) -> Candidate:
    stars = _STARS.search(rest)
    return _plugin_candidate(
        folder,
        # A subfolder is often called just `plugin`, and then the label has the name.
        label.rpartition("/")[2].strip() if folder.path else None,
        kind=_kind_named_by(heading),
        category=heading or None,
        description=_STARS.sub("", rest).strip().lstrip("—–-: "),
        stars=int(stars[1].replace(",", "")) if stars else None,
    )


def _plugin_candidate(where: GitHubFolder | str, name: str | None, **fields: Any) -> Candidate:
    """Return the candidate for a plugin in a GitHub folder, or in the npm package of this name."""
    if isinstance(where, str):
        return Candidate(id=f"npm:{where}", name=name or where, available_in=_HARNESS, **fields)
    return Candidate(
        id=where.id,
        name=name or where.path.rpartition("/")[2] or where.repo,
        url=where.url,
        available_in=_HARNESS,
        distribution=Distribution(ref=where.ref),
        **fields,
    )


@lru_cache
def _kind_named_by(text: str) -> Kind:
    words = re.findall(r"[a-z]+", text.lower())
    named = (kind for start, kind in _KINDS.items() if any(w.startswith(start) for w in words))
    return next(named, Kind.PLUGIN)


@frozen
class DshTopicSource:
    settings: Settings

    async def status(self) -> SourceResult:
        return SourceResult(note=f"searches GitHub's repositories with {_TOPIC}")

    async def search(self, query: Query) -> SourceResult:
        return await LiveSearch(query, "GitHub").run(self._find)

    async def _find(self, search: LiveSearch) -> list[Candidate]:
        github = GitHub(self.settings, search.query.http, self.settings.source("dsh-topic"))
        # GitHub allows five operators, so at most six words can be alternatives.
        strict, loose = " ".join(search.words[:3]), " OR ".join(search.words[:6])
        texts = [f"{words} {_TOPIC} is:public archived:false" for words in (strict, loose)]
        found = map(repository_candidate, await find_repositories(github, search, texts))
        return [evolve(each, kind=Kind.PLUGIN, available_in=_HARNESS) for each in found]


class _DshListSource(listings.ListingSource):
    file: str  # the list's default path within a repository or a site
    parse: Callable[[bytes], SourceResult]

    async def search_location(self, query: Query, location: str) -> SourceResult:
        download: GitHubFile | Response
        if folder := listings.parse_github_location(location):
            is_file = folder.path.lower().endswith(listings.LISTING_ENDINGS)
            path = folder.path if is_file else f"{folder.path}/{self.file}".lstrip("/")
            download = await GitHub(self.settings, query.http).cached_file(folder, path)
        else:
            download = await listings.get_listing(query.http, location, self.file)
        found = await self.shortlist(query, location, download.body, self.parse)
        return listings.joined([found], download.note)


class DshPluginsSource(_DshListSource):
    name = "dsh-plugins"
    defaults = ("kejixiaoliang/awesome-dsh-plugins",)
    file, parse = "web/data.js", staticmethod(read_data_script)


class DshHarnessListSource(_DshListSource):
    name = "dsh-harness-list"
    defaults = ("Dominic789654/awesome-deepseek-harness",)
    file, parse = "README.md", staticmethod(read_harness_list)


class DshRegistrySource(_DshListSource):
    name = "dsh-registry"
    defaults = ("https://awesome-dsh-plugin.com",)
    file, parse = "plugins.json", staticmethod(read_plugin_list)

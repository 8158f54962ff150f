"""The `web` source, which searches through SearXNG, Brave or a function that the caller supplies.

Result pages are never opened. A hit counts only if it links to an existing GitHub repository or npm
package, which then supplies the candidate's details.
"""

import asyncio
import inspect
import posixpath
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import unquote

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import ErrorKind, SettingsError, SourceFailure
from capscout.core.protocols.http import Http, HttpFailure, Token
from capscout.core.source import Query, SourceResult, Stage
from capscout.core.values.identity import GitHubFolder
from capscout.core.values.text import counted, printable, shorten
from capscout.files.formats.documents import lossy_text
from capscout.files.formats.front_matter import first_paragraph
from capscout.files.formats.links import NPM_NAME
from capscout.files.formats.records import Record, read_each, records_in, required, text
from capscout.files.threads import run_blocking
from capscout.settings import Settings
from capscout.sources import services
from capscout.sources.github import skills
from capscout.sources.github.client import GitHub
from capscout.sources.github.replies import Repository
from capscout.sources.live_search import LiveSearch, get_json
from capscout.sources.npm.client import Npm
from capscout.sources.npm.search import latest_candidate

[_ROW] = services.web.sources
_NO_ENGINE = "no search engine is set; set [sources.web] url to a SearXNG, or set BRAVE_API_KEY"
_BRAVE_URL = "https://api.search.brave.com"
_MAX_HITS = 50
_MAX_LOOKUPS = 10
_MAX_REVIEWS = 3
_MAX_SNIPPET_LENGTH = 5000
_HIT_FIELDS = ("url", "title", "snippet", "description", "content")
_KIND_WORDS = {Kind.MCP: "mcp server", Kind.PLUGIN: "claude plugin"}
_GITHUB_LINK = re.compile(r"(?<![\w./-])(?:https?://)?(?:www\.)?github\.com/[\w./%-]*[\w-]")
_PACKAGE_PAGE = re.compile(
    rf"https?://(?:www\.)?npm[\w.]*/package/({NPM_NAME.pattern})(?:[/?#]|$)", re.ASCII
)


class _SearchEngine(NamedTuple):
    name: str
    search: Callable[[Http, str], Awaitable[list[Any]]]  # Each record that it returns has a `url`.


class WebSource:
    """Searches the web with the function `search`, or else with the engine in `settings`.

    The function, plain or async, takes a query and returns hits: URLs, or mappings or objects with
    a `url` and perhaps a `title` and a `snippet`.
    """

    name, offers, stage, tier = _ROW.name, _ROW.offers, Stage.REMOTE, _ROW.tier

    def __init__(
        self, search: Callable[[str], object] | None = None, *, settings: Settings | None = None
    ) -> None:
        self._function = search
        self._settings = settings or Settings()

    async def status(self) -> SourceResult:
        if not (engine := self._engine()):
            return SourceResult(skipped=_NO_ENGINE)
        return SourceResult(note=f"asks {engine.name}")

    async def search(self, query: Query) -> SourceResult:
        if not (engine := self._engine()):
            return SourceResult(skipped=_NO_ENGINE)
        return await LiveSearch(query, engine.name).run(partial(self._find, engine))

    async def reviews(self, name: str, http: Http) -> list[str]:
        """Return a few printable snippets from a web search for reviews of the named candidate."""
        engine, words = self._engine(), re.findall(r"[^\W_]{1,32}", name.lower())[:8]
        if not (engine and words):
            return []
        records = await engine.search(http, f'"{" ".join(words)}" review security')
        return read_each(records, _review_line)[0][:_MAX_REVIEWS]

    def _engine(self) -> _SearchEngine | None:
        """Return the search engine to use, or None if none is configured.

        A configured `url` is assumed to be SearXNG's, so that Brave's key is not sent there by
        mistake.
        """
        if self._function:
            return _SearchEngine("the host program's search", partial(_call, self._function))
        config, env = self._settings.source(self.name), self._settings.env
        provider = (config.get("provider", str) or "").lower()
        if provider not in ("", "searxng", "brave"):
            raise SettingsError(f'{config.place} provider must be "searxng" or "brave"')
        if provider != "brave" and (url := config.url(env.get("SEARXNG_URL", ""))):
            return _SearchEngine("SearXNG", partial(_ask_searxng, url))
        if provider != "searxng" and (key := env.get("BRAVE_API_KEY", "").strip()):
            token = Token(key, config.url(_BRAVE_URL), header="X-Subscription-Token", prefix="")
            return _SearchEngine("Brave", partial(_ask_brave, token))
        return None

    async def _find(self, engine: _SearchEngine, search: LiveSearch) -> list[Candidate]:
        http, kinds = search.query.http, search.query.kinds or frozenset()
        kind = _KIND_WORDS.get(min(kinds), "agent skill") if len(kinds) == 1 else "agent skill"
        texts = [f"{' '.join(search.words[:length])} {kind} github" for length in (5, 2)]
        hits = await search.send_queries(texts, partial(engine.search, http), _target)
        targets = hits[:_MAX_LOOKUPS]
        github, npm = GitHub(self._settings, http), Npm(self._settings, http)

        async def look_up(target: GitHubFolder | str) -> Candidate | None:
            if isinstance(target, str):
                return await _look_up_package(npm, search, target)
            return await _look_up_repository(github, search, target)

        found = list(filter(None, await asyncio.gather(*map(look_up, targets))))
        if missing := len(targets) - len(found):
            search.notes.append(f"{counted(missing, 'hit')} led to no repository or package")
        return found


async def _ask_searxng(url: str, http: Http, words: str) -> list[Any]:
    try:
        page = await get_json(http, f"{url}/search", params={"q": words, "format": "json"})
    except HttpFailure as failure:
        if failure.status != 403:
            raise
        advice = "add `json` to `search.formats` in SearXNG's settings.yml"
        raise SourceFailure(f"{failure}; {advice}", kind=failure.kind) from None
    results = records_in(page, "results")[:_MAX_HITS]
    if not results and page.get("unresponsive_engines"):
        message = "SearXNG found nothing, but some of its engines did not answer"
        raise SourceFailure(message, kind=ErrorKind.NETWORK)
    return results


async def _ask_brave(token: Token, http: Http, words: str) -> list[Any]:
    url = f"{token.url}/res/v1/web/search"
    params = {"q": words, "count": "20", "text_decorations": "false"}  # Brave allows at most 20.
    headers = {"Accept": "application/json"}
    page = await get_json(http, url, params=params, headers=headers, token=token)
    is_empty = page.get("type") == "search" and page.get("web") is None
    return [] if is_empty else records_in(page.get("web"), "results")[:_MAX_HITS]


async def _call(function: Callable[[str], object], _: Http, words: str) -> list[Any]:
    hits = await run_blocking(function, words)
    if inspect.isawaitable(hits):
        hits = await hits
    if not isinstance(hits, Iterable) or isinstance(hits, str | Mapping):
        message = f"the search function returned {type(hits).__name__}, not a list of hits"
        raise SourceFailure(message, kind=ErrorKind.INVALID)
    return await run_blocking(list, map(_as_record, islice(hits, _MAX_HITS)))


def _as_record(hit: object) -> dict[str, object]:
    if isinstance(hit, str):
        return {"url": hit}
    if isinstance(hit, Mapping):
        return dict(hit)
    return {name: getattr(hit, name, None) for name in _HIT_FIELDS}


def _snippet(hit: Record) -> str:
    snippet = hit.get("snippet") or hit.get("content") or hit.get("description")
    return (text(snippet) or "")[:_MAX_SNIPPET_LENGTH]


def _review_line(hit: Record) -> str:
    summary = _snippet(hit) or text(hit.get("title")) or ""
    return printable(f"{shorten(summary, 200)} ({shorten(required(hit, 'url'), 200)})")


def _target(hit: Record) -> GitHubFolder | str | None:
    """Return the GitHub folder or npm package name that a hit's URL or snippet links to."""
    url = required(hit, "url")
    if package := _PACKAGE_PAGE.match(unquote(url)):
        return package[1]
    links = [url, *_GITHUB_LINK.findall(_snippet(hit))]
    return next(filter(None, map(GitHubFolder.from_url, links)), None)


async def _look_up_package(npm: Npm, search: LiveSearch, name: str) -> Candidate | None:
    if not await search.details(npm.registry(name)):
        search.notes.append("no npm registry is set, so packages could not be looked up")
        return None
    document = await search.details(npm.package(name))
    return latest_candidate(name, document) if document else None


async def _look_up_repository(
    github: GitHub, search: LiveSearch, folder: GitHubFolder
) -> Candidate | None:
    finder, root = skills.SkillFinder(github, search), GitHubFolder(folder.owner, folder.repo)
    path = posixpath.dirname(folder.path) if folder.path.lower().endswith(".md") else folder.path
    skill, repository = await asyncio.gather(
        finder.read(root, posixpath.join(path, "SKILL.md"), guess=True), finder.repository(root)
    )
    if skill:
        return skills.with_facts(skill, repository)
    if path or not (repository and repository.description):
        # Fetching a README uses no API call, and shows that the folder exists.
        file = posixpath.join(path, "README.md")
        if readme := await search.details(github.guess_file(root, file, skills.MAX_SKILL_BYTES)):
            description = first_paragraph(lossy_text(readme))
            repository = repository or Repository(root)
            folder = repository.folder._replace(path=path)
            repository = evolve(repository, folder=folder, description=description)
    return skills.repository_candidate(repository) if repository else None

"""The `github` source, which searches GitHub for skills, MCP servers and plugins.

With a token it uses code search, which covers the text of skills. Without one it can search only
repositories' names, descriptions and topics.
"""

import asyncio
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from attrs import evolve, frozen

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import ErrorKind, SourceError
from capscout.core.source import Query, SourceResult
from capscout.core.values.identity import GitHubFolder
from capscout.core.values.text import listed
from capscout.files.formats.links import folder_named
from capscout.files.formats.records import Record, required, table
from capscout.files.threads import run_blocking
from capscout.settings import Settings
from capscout.sources.github import skills
from capscout.sources.github.client import GitHub, find_token
from capscout.sources.github.replies import Repository, is_skill_file, read_repository
from capscout.sources.github.skills import SkillFinder, repository_candidate, with_facts
from capscout.sources.live_search import PAGE_SIZE, LiveSearch

_MAX_REPOSITORIES = 15
_MAX_SKILLS_PER_REPOSITORY = 12
_MAX_ALTERNATIVES = 4  # GitHub allows five operators in a query.


@frozen
class GitHubSource:
    settings: Settings

    async def status(self) -> SourceResult:
        if await run_blocking(find_token, self.settings):
            return SourceResult(note="has a token, so it searches the text of skills")
        return SourceResult(
            note="has no token, so it searches only repositories' names and descriptions; "
            "set GITHUB_TOKEN or run `gh auth login`"
        )

    async def search(self, query: Query) -> SourceResult:
        return await LiveSearch(query, "GitHub").run(self._find)

    async def _find(self, search: LiveSearch) -> list[Candidate]:
        github, kinds = GitHub(self.settings, search.query.http), search.query.kinds
        if kinds is not None and Kind.SKILL not in kinds:
            wanted = [kind for kind in (Kind.MCP, Kind.PLUGIN) if kind in kinds]
            return await _find_servers_and_plugins(github, search, wanted)
        github.budget.live_searches.add(search.service)
        find = _find_skills_by_code if await github.token() else _find_skills_by_repository
        return await find(github, search)


async def _send(github: GitHub, search: LiveSearch, what: str, text: str) -> list[Any]:
    items, timed_out = await github.search(what, text, PAGE_SIZE)
    if timed_out:
        error = "GitHub's search timed out, so it may have missed some"
        search.errors.append(SourceError(kind=ErrorKind.TIMEOUT, error=error))
    return items


async def find_repositories(
    github: GitHub, search: LiveSearch, texts: Iterable[str]
) -> list[Repository]:
    send = partial(_send, github, search, "repositories")
    return await search.send_queries(texts, send, read_repository, describe=_summary)


def _summary(repository: Repository) -> str:
    return f"{repository.folder.repo} {repository.description}"


def _any_of(topics: list[str]) -> str:
    return " OR ".join(" ".join(topics).split()[:_MAX_ALTERNATIVES])


def _repository_queries(search: LiveSearch, kind: str) -> list[str]:
    """Return three short queries, since only a name, a description and topics are searched."""
    texts = [*search.queries()[:2], _any_of(search.topics[1:] or search.topics)]
    return [f"{text} {kind}" for text in texts]


async def _find_servers_and_plugins(
    github: GitHub, search: LiveSearch, kinds: Sequence[Kind]
) -> list[Candidate]:
    only_plugins = kinds == [Kind.PLUGIN]
    texts = _repository_queries(search, "claude plugin" if only_plugins else " OR ".join(kinds))
    found = map(repository_candidate, await find_repositories(github, search, texts))
    # A plugin's description often mentions the skills or the server in it.
    return [evolve(each, kind=Kind.PLUGIN) if only_plugins else each for each in found]


class _CodeHit(NamedTuple):
    repository: GitHubFolder
    file: str
    private: bool


def _read_code_hit(record: Record) -> _CodeHit | None:
    about, file = table(record.get("repository")), required(record, "path")
    repository = folder_named(required(about, "full_name"))
    folder_named(f"{repository.full_name}/{file}")  # raises if the path leaves the repository
    # `filename:` also finds names such as my-skill.md.
    return _CodeHit(repository, file, about.get("private") is True) if is_skill_file(file) else None


async def _find_skills_by_code(github: GitHub, search: LiveSearch) -> list[Candidate]:
    finder, limit = SkillFinder(github, search), search.query.limit
    found: dict[_CodeHit, Candidate] = {}

    async def send(text: str) -> list[Any]:
        items = await _send(github, search, "code", text)
        if len(items) > limit:  # Each hit costs a request, so only the best paths are read.
            items = await search.best_first(items, lambda item: str(table(item).get("path"))[:300])
        return items[:limit]

    async def describe(hit: _CodeHit) -> Candidate:
        skill, repository = await asyncio.gather(
            finder.read(hit.repository, hit.file, private=hit.private),
            finder.repository(hit.repository),
        )
        found[hit] = with_facts(
            skill or skills.placeholder_skill(hit.repository, hit.file), repository
        )
        return found[hit]

    # Search paths first, since a word in a skill's path is better evidence than one in its text.
    any_word = _any_of(search.topics)
    forms = (f"{any_word} in:path", " ".join(search.topics[:2]), any_word)
    texts = [f"{form} filename:SKILL.md" for form in forms]
    hits = await search.send_queries(texts, send, _read_code_hit, describe=describe)
    return [found[hit] for hit in hits]


async def _find_skills_by_repository(github: GitHub, search: LiveSearch) -> list[Candidate]:
    finder = SkillFinder(github, search)

    async def read_best(repository: GitHubFolder, files: list[str]) -> list[Candidate | None]:
        limit = _MAX_SKILLS_PER_REPOSITORY
        if len(files) > limit:
            files = await search.best_first(files, partial(skills.folder_name, repository))
            search.notes.append(
                f"read {limit} of the {len(files):,} skills in {repository.full_name}"
            )
        return await asyncio.gather(*(finder.read(repository, file) for file in files[:limit]))

    async def candidates_in(hit: Repository, root_skill: Candidate | None) -> list[Candidate]:
        whole, tree = repository_candidate(hit), trees.get(hit.folder)
        if hit.folder in trees and not tree:
            return [evolve(whole, notes=["its skills could not be listed"])]
        files = tree.skill_paths() if tree else []
        if not (files or root_skill):
            return [whole] if whole.kind is Kind.MCP else []
        found = await read_best(hit.folder, files) if files else [root_skill]
        return [with_facts(skill, hit) for skill in found if skill]

    search.blind_spot = "with no token, only repositories' names and descriptions were searched"
    hits = await find_repositories(github, search, _repository_queries(search, "skill"))
    hits = await search.best_first(hits, _summary)
    best, rest = hits[:_MAX_REPOSITORIES], hits[_MAX_REPOSITORIES:]
    root_skills = await asyncio.gather(
        *(finder.read(h.folder, "SKILL.md", guess=True) for h in best)
    )
    to_list = [hit for hit, skill in zip(best, root_skills, strict=True) if not skill]
    trees = await finder.trees(hit.folder for hit in to_list)
    found = list(chain.from_iterable(await asyncio.gather(*map(candidates_in, best, root_skills))))
    if skipped := [hit for hit in to_list if hit.folder not in trees] + rest:
        names = listed((hit.folder.full_name for hit in skipped), most=4)
        search.notes.append(f"did not look into {names}; set GITHUB_TOKEN to search skills' text")
        await finder.report_skipped(list(map(_summary, skipped)), found)
    return found

"""The `skills-sh` source, which searches the directory at skills.sh.

A hit there has only a name and a repository, so its SKILL.md is then looked for on GitHub.
"""

import asyncio
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from attrs import evolve, frozen

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, SourceError
from capscout.core.source import Query, SourceResult
from capscout.core.values.identity import GitHubFolder
from capscout.core.values.text import counted, listed
from capscout.files.formats.records import Record, count, records_in, required
from capscout.files.threads import run_blocking
from capscout.settings import Settings
from capscout.sources.github.client import GitHub
from capscout.sources.github.replies import TreeListing
from capscout.sources.github.skills import SkillFinder, folder_name, with_facts
from capscout.sources.live_search import PAGE_SIZE, LiveSearch, get_json

_URL = "https://skills.sh"
_MAX_LOOKUPS = 20
# Most skills are at these paths. Each group is tried in turn on GitHub's raw file host, which uses
# no API calls.
_USUAL_PATHS = (
    ("skills/{}/SKILL.md",),
    ("SKILL.md", "{}/SKILL.md", ".claude/skills/{}/SKILL.md", ".agents/skills/{}/SKILL.md"),
)


class _NamedSkill(NamedTuple):
    name: str
    repository: GitHubFolder
    installs: int | None

    def __str__(self) -> str:
        return f"{self.name} ({self.repository.full_name})"


@frozen
class SkillsShSource:
    settings: Settings

    async def status(self) -> SourceResult:
        self.settings.source("skills-sh").url()  # This raises if the setting is broken.
        return SourceResult(note="needs no token; its hits are read on GitHub")

    async def search(self, query: Query) -> SourceResult:
        return await LiveSearch(query, "skills.sh").run(self._find)

    async def _find(self, search: LiveSearch) -> list[Candidate]:
        github = GitHub(self.settings, search.query.http)
        github.budget.live_searches.add(search.service)
        search.blind_spot = "only names were searched"
        hits = await _search_names(self.settings.source("skills-sh").url(_URL), search)
        finder, token = SkillFinder(github, search), await github.token()
        best = hits[:_MAX_LOOKUPS]
        # Install counts can replace stars, so without a token, skip the calls for repository
        # details.
        folders = list(dict.fromkeys(hit.repository for hit in best)) if token else []
        (found, listed_repositories), details = await asyncio.gather(
            _locate(finder, best, guess=not token), asyncio.gather(*map(finder.repository, folders))
        )
        remaining = [hit for hit in hits if hit not in found]
        if missing := [
            hit for hit in remaining if hit in best and hit.repository in listed_repositories
        ]:
            names = listed(map(str, missing), most=4)
            error = f"read no SKILL.md for {counted(len(missing), 'hit')}: {names}"
            search.errors.append(SourceError(kind=ErrorKind.RECORD, error=error))
        if skipped := [hit for hit in remaining if hit not in missing]:
            advice = "" if token else "; set GITHUB_TOKEN to look further"
            search.notes.append(f"did not look for {listed(map(str, skipped), most=4)}{advice}")
            if not token:
                await finder.report_skipped([hit.name for hit in skipped], list(found.values()))
        repositories = dict(zip(folders, details, strict=True))
        return [
            evolve(with_facts(skill, repositories.get(hit.repository)), downloads=hit.installs)
            for hit, skill in found.items()
        ]


async def _search_names(url: str, search: LiveSearch) -> list[_NamedSkill]:
    async def send(text: str) -> list[Any]:
        params = {"q": text, "limit": str(PAGE_SIZE)}
        page = await get_json(search.query.http, f"{url}/api/search", params=params)
        return records_in(page, "skills")[:PAGE_SIZE]

    def read(record: Record) -> _NamedSkill | None:
        name, source = _slug(required(record, "name")), required(record, "source")
        if not (folder := GitHubFolder.parse(source)):
            search.notes.append("left out skills that are not on GitHub")
            return None
        return _NamedSkill(name, folder._replace(path=""), count(record.get("installs")))

    texts = search.queries(singular=True)
    hits = await search.send_queries(texts, send, read, describe=lambda hit: hit.name)
    return await search.best_first(hits, lambda hit: hit.name)


async def _locate(
    finder: SkillFinder, hits: list[_NamedSkill], *, guess: bool
) -> tuple[dict[_NamedSkill, Candidate], set[GitHubFolder]]:
    """Return the skills that were found, and the repositories whose trees were requested."""
    found: dict[_NamedSkill, Candidate] = {}

    async def try_files(hit: _NamedSkill, files: Iterable[str], *, guess: bool = False) -> None:
        if hit not in found:
            reads = [finder.read(hit.repository, file, guess=guess) for file in files]
            for skill in filter(None, await asyncio.gather(*reads)):
                if hit.name in (_slug(skill.name), _slug(skill.id.rpartition("/")[2])):
                    found.setdefault(hit, skill)

    async def try_tree(hit: _NamedSkill, tree: TreeListing | None) -> None:
        words = set(hit.name.split("-"))

        def distance(file: str) -> tuple[int, int]:
            folder_words = set(_slug(folder_name(hit.repository, file)).split("-"))
            return -len(words & folder_words), len(folder_words - words)

        if tree and hit not in found:  # A skill's name may differ from its folder's.
            files = await run_blocking(lambda: sorted(tree.skill_paths(), key=distance))
            await try_files(hit, files[:1])
            await try_files(hit, files[1:_MAX_LOOKUPS])

    for patterns in _USUAL_PATHS if guess else ():
        paths = {hit: [pattern.format(hit.name) for pattern in patterns] for hit in hits}
        await asyncio.gather(*(try_files(hit, paths[hit], guess=True) for hit in hits))
    trees = await finder.trees(hit.repository for hit in hits if hit not in found)
    await asyncio.gather(*(try_tree(hit, trees.get(hit.repository)) for hit in hits))
    return {hit: found[hit] for hit in hits if hit in found}, set(trees)


def _slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.lower()).strip("-")

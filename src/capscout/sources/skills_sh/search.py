"""Searches skills.sh.

Its hits have only a name and a repository, so each is looked up on GitHub.
"""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import Any, NamedTuple

from attrs import evolve

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, SourceError
from capscout.core.values.identity import GitHubFolder
from capscout.core.values.text import counted, listed
from capscout.files.formats.records import Record, count, records_in, required
from capscout.files.threads import run_blocking
from capscout.sources.github.client import GitHub
from capscout.sources.github.replies import Tree
from capscout.sources.github.skills import SkillFinder, folder_name, slug, with_facts
from capscout.sources.live_search import PAGE, LiveSearch

_MOST_DESCRIBED = 20
# Where most skills are, tried on the raw host a round at a time before a tree costs a call.
_USUAL_PLACES = (
    ("skills/{}/SKILL.md",),
    ("SKILL.md", "{}/SKILL.md", ".claude/skills/{}/SKILL.md", ".agents/skills/{}/SKILL.md"),
)


class _Hit(NamedTuple):
    name: str
    folder: GitHubFolder
    installs: int | None

    def __str__(self) -> str:
        return f"{self.name} ({self.folder.full_name})"


async def find_skills(url: str, github: GitHub, search: LiveSearch) -> list[Candidate]:
    async def send(text: str) -> list[Any]:
        params: dict[str, str | int] = {"q": text, "limit": PAGE}
        answer = await search.query.http.get(f"{url}/api/search", params=params)
        return records_in(await run_blocking(answer.json), "skills")[:PAGE]

    def read(record: Record) -> _Hit | None:
        name, source = slug(required(record, "name")), required(record, "source")
        if not (folder := GitHubFolder.parse(source)):
            search.notes.append("left out skills that are not on GitHub")
            return None
        return _Hit(name, folder._replace(path=""), count(record.get("installs")))

    github.budget.join(search.service)
    search.blind_spot = "only names were searched"
    hits = await search.ask(search.texts(by_starts=True), send, read, lambda hit: hit.name)
    hits = await search.closest(hits, lambda hit: hit.name)
    finder, token = SkillFinder(github, search), await github.token()
    best = hits[:_MOST_DESCRIBED]
    # Installs stand in for stars, so without a token the facts are not worth a call.
    folders = list(dict.fromkeys(hit.folder for hit in best)) if token else []
    (found, asked), repositories = await asyncio.gather(
        _locate(finder, best, guess=not token), asyncio.gather(*map(finder.facts, folders))
    )
    facts = dict(zip(folders, repositories, strict=True))
    left = [hit for hit in hits if hit not in found]
    if lost := [str(hit) for hit in left if hit in best and hit.folder in asked]:
        error = f"read no SKILL.md for {counted(len(lost), 'hit')}: {listed(lost, most=4)}"
        search.errors.append(SourceError(kind=ErrorKind.RECORD, error=error))
    if unseen := [hit for hit in left if str(hit) not in lost]:
        advice = "" if token else "; set GITHUB_TOKEN to look further"
        search.notes.append(f"did not look for {listed(map(str, unseen), most=4)}{advice}")
        if not token:
            await search.pass_over((hit.name for hit in unseen), list(found.values()))
    return [
        evolve(with_facts(skill, facts.get(hit.folder)), downloads=hit.installs)
        for hit, skill in found.items()
    ]


async def _locate(
    finder: SkillFinder, hits: list[_Hit], guess: bool
) -> tuple[dict[_Hit, Candidate], set[GitHubFolder]]:
    """Return the skills that were found, and the repositories whose trees were requested."""
    found: dict[_Hit, Candidate] = {}

    async def look(hit: _Hit, reads: Iterable[Awaitable[Candidate | None]]) -> None:
        for skill in filter(None, await asyncio.gather(*reads)):
            if hit.name in (slug(skill.name), slug(skill.id.rpartition("/")[2])):
                found.setdefault(hit, skill)

    async def look_at(hit: _Hit, places: Iterable[str]) -> None:
        await look(hit, (finder.guess(hit.folder, place.format(hit.name)) for place in places))

    async def look_in(hit: _Hit, tree: Tree) -> None:
        words = set(hit.name.split("-"))

        def distance(file: str) -> tuple[int, int]:
            held = set(slug(folder_name(hit.folder, file)).split("-"))
            return -len(words & held), len(held - words)

        # A skill's name need not be its folder's; then only the file itself tells.
        files = await run_blocking(lambda: sorted(tree.skill_files, key=distance))
        for some in (files[:1], files[1:_MOST_DESCRIBED]):
            if hit not in found:
                await look(hit, (finder.read(hit.folder, file) for file in some))

    def left() -> list[_Hit]:
        return [hit for hit in hits if hit not in found]

    for places in _USUAL_PLACES if guess else ():
        await asyncio.gather(*(look_at(hit, places) for hit in left()))
    trees = await finder.trees(hit.folder for hit in left())
    await asyncio.gather(*(look_in(hit, tree) for hit in left() if (tree := trees.get(hit.folder))))
    return {hit: found[hit] for hit in hits if hit in found}, set(trees)

"""Skills on GitHub: by code search with a token, by repository search without."""

import asyncio
from collections.abc import Iterable
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import ErrorKind, SourceError
from capscout.core.values.identity import GitHubFolder
from capscout.core.values.text import listed
from capscout.files.formats.links import folder_named
from capscout.files.formats.records import Record, required, table
from capscout.sources.github.client import GitHub
from capscout.sources.github.replies import Repository
from capscout.sources.github.skills import SkillFinder, bare_skill, whole_repository, with_facts
from capscout.sources.live_search import PAGE, LiveSearch

_MOST_REPOSITORIES = 15
_MOST_QUERIES = 3
_ANY_OF = 4  # GitHub allows five operators
_WORDS = {Kind.MCP: "mcp", Kind.PLUGIN: "plugin"}


class _CodeHit(NamedTuple):
    folder: GitHubFolder
    file: str
    private: bool


async def find_skills(github: GitHub, search: LiveSearch) -> list[Candidate]:
    kinds = search.query.kinds
    if kinds is not None and Kind.SKILL not in kinds:
        return await _whole_repositories(github, search, [k for k in _WORDS if k in kinds])
    github.budget.join(search.service)
    find = _by_code if await github.token() else _by_repository
    return await find(github, search, SkillFinder(github, search))


async def _send(github: GitHub, search: LiveSearch, what: str, text: str) -> list[Any]:
    hits = await github.search(what, text, PAGE)
    if hits.timed_out:
        error = "GitHub's search timed out, so it may have missed some"
        search.errors.append(SourceError(kind=ErrorKind.TIMEOUT, error=error))
    return hits.items


async def find_repositories(
    github: GitHub, search: LiveSearch, texts: Iterable[str]
) -> list[Repository]:
    send = partial(_send, github, search, "repositories")
    return await search.ask([*dict.fromkeys(texts)][:_MOST_QUERIES], send, Repository.read, _sketch)


def _any_of(search: LiveSearch, first: int) -> str:
    words = [word for topic in search.topics[first:] or search.topics for word in topic.split()]
    return " OR ".join(words[:_ANY_OF])


def _texts(search: LiveSearch, what: str) -> list[str]:
    # Only a name, a description and topics are searched, which hold few words.
    return [f"{words} {what}" for words in (*search.texts()[:2], _any_of(search, 1))]


async def _whole_repositories(
    github: GitHub, search: LiveSearch, kinds: list[Kind]
) -> list[Candidate]:
    what = (
        "claude plugin" if kinds == [Kind.PLUGIN] else " OR ".join(_WORDS[kind] for kind in kinds)
    )
    found = map(whole_repository, await find_repositories(github, search, _texts(search, what)))
    # A plugin's description often speaks of the skills or the server in it.
    return [evolve(each, kind=Kind.PLUGIN) if kinds == [Kind.PLUGIN] else each for each in found]


async def _by_code(github: GitHub, search: LiveSearch, finder: SkillFinder) -> list[Candidate]:
    found: dict[_CodeHit, Candidate] = {}

    async def described(hit: _CodeHit) -> Candidate:
        skill, facts = await asyncio.gather(
            finder.read(hit.folder, hit.file, private=hit.private), finder.facts(hit.folder)
        )
        found[hit] = with_facts(skill or bare_skill(hit.folder, hit.file), facts)
        return found[hit]

    # A skill's text holds most words, and its path only the telling ones.
    ways = (f"{_any_of(search, 0)} in:path", " ".join(search.topics[:2]), _any_of(search, 0))
    texts = [f"{words} filename:SKILL.md" for words in ways]

    async def send(text: str) -> list[Any]:
        """Each hit costs a request to read, so of a long answer those with the best paths stay."""
        items = await _send(github, search, "code", text)
        if len(items) > search.query.limit:
            items = await search.closest(items, lambda item: str(table(item).get("path"))[:300])
        return items[: search.query.limit]

    hits = await search.ask(texts, send, _code_hit, described)
    return [found[hit] for hit in hits]


def _code_hit(record: Record) -> _CodeHit | None:
    repository, file = table(record.get("repository")), required(record, "path")
    folder = folder_named(required(repository, "full_name"))
    folder_named(f"{folder.full_name}/{file}")
    # `filename:` also finds names such as my-skill.md.
    is_skill = file.rpartition("/")[2].lower() == "skill.md"
    return _CodeHit(folder, file, repository.get("private") is True) if is_skill else None


async def _by_repository(
    github: GitHub, search: LiveSearch, finder: SkillFinder
) -> list[Candidate]:
    async def found_in(hit: Repository, at_root: Candidate | None) -> list[Candidate]:
        skills, whole = [at_root] if at_root else [], whole_repository(hit)
        if (tree := trees.get(hit.folder)) and tree.skill_files:
            skills = await finder.read_closest(hit.folder, tree.skill_files)
        elif hit.folder in trees and not tree:
            return [evolve(whole, notes=["its skills could not be listed"])]
        elif not skills and whole.kind is Kind.MCP:
            return [whole]
        return [with_facts(skill, hit) for skill in skills]

    search.blind_spot = "with no token, only repositories' names and descriptions were searched"
    hits = await find_repositories(github, search, _texts(search, "skill"))
    hits = await search.closest(hits, _sketch)
    best = hits[:_MOST_REPOSITORIES]
    guessed = await asyncio.gather(*(finder.guess(hit.folder, "SKILL.md") for hit in best))
    unknown = [hit for hit, skill in zip(best, guessed, strict=True) if not skill]
    trees = await finder.trees(hit.folder for hit in unknown)
    found = list(chain.from_iterable(await asyncio.gather(*map(found_in, best, guessed))))
    if unseen := [hit for hit in unknown if hit.folder not in trees] + hits[_MOST_REPOSITORIES:]:
        names = listed((hit.folder.full_name for hit in unseen), most=4)
        search.notes.append(f"did not look into {names}; set GITHUB_TOKEN to search skills' text")
        await search.pass_over(map(_sketch, unseen), found)
    return found


def _sketch(hit: Repository) -> str:
    return f"{hit.folder.repo} {hit.description}"

"""Finds and downloads the skills in GitHub repositories that a keyword search has returned."""

import asyncio
import posixpath
from collections.abc import Iterable, Sequence
from contextlib import suppress

from attrs import evolve

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, FormatError, SourceFailure
from capscout.core.relevance.fit import Fit, Match
from capscout.core.search.assessment import MATCH_ORDER
from capscout.core.values.identity import GitHubFolder
from capscout.files.formats.skill import read_skill
from capscout.files.threads import run_blocking
from capscout.sources.github.budget import BudgetExhausted
from capscout.sources.github.client import GitHub
from capscout.sources.github.replies import Repository, TreeListing
from capscout.sources.live_search import LiveSearch, claimed_kind

MAX_SKILL_BYTES = 1024 * 1024
_MAX_TREES_WITH_TOKEN = 20


def folder_name(repository: GitHubFolder, file: str) -> str:
    return posixpath.basename(posixpath.dirname(file)) or repository.repo


def placeholder_skill(repository: GitHubFolder, file: str) -> Candidate:
    """Return a placeholder candidate, built from the path of a SKILL.md that is not downloaded."""
    folder = GitHubFolder(repository.owner, repository.repo, posixpath.dirname(file))
    return Candidate(id=folder.id, name=folder_name(repository, file), url=folder.url)


def repository_candidate(repository: Repository) -> Candidate:
    folder = repository.folder
    return Candidate(
        id=folder.id,
        name=posixpath.basename(folder.path) or folder.repo,
        description=repository.description,
        kind=claimed_kind(folder.repo, repository.description, " ".join(repository.topics)),
        tags=repository.topics,
        url=folder.url,
        **repository.facts,
    )


def with_facts(skill: Candidate, repository: Repository | None) -> Candidate:
    """Add the repository's stars, date and licence. A skill's own licence takes precedence."""
    if repository is None:
        return skill
    facts = repository.facts
    return evolve(skill, **{**facts, "license": skill.license or facts.get("license")})


class SkillFinder:
    """Looks up hits on GitHub. No method raises: a failure is recorded in the search instead."""

    def __init__(self, github: GitHub, search: LiveSearch) -> None:
        self._github = github
        self._search = search

    async def read(
        self, repository: GitHubFolder, file: str, *, private: bool = False, guess: bool = False
    ) -> Candidate | None:
        """Read a SKILL.md. If its path is only a `guess`, failing to get it is not an error."""
        unread, github = placeholder_skill(repository, file), self._github

        async def request() -> Candidate | None:
            try:
                if guess:
                    body = await github.guess_file(repository, file, MAX_SKILL_BYTES)
                else:
                    body = await github.file(repository, file, MAX_SKILL_BYTES, private=private)
                skill = await run_blocking(read_skill, body, id=unread.id, folder_name=unread.name)
            except FormatError as error:
                raise FormatError(f"{unread.id}: {error}") from None
            except SourceFailure as failure:
                if guess:
                    return None
                if failure.kind in (ErrorKind.NOT_FOUND, ErrorKind.INVALID):
                    raise FormatError(f"{unread.id}: {failure}") from None
                raise
            return evolve(skill, url=unread.url)

        key = ("github skill", guess, repository.full_name, repository.ref, file)
        return await self._search.details(self._search.query.http.once(key, request))

    async def trees(
        self, repositories: Iterable[GitHubFolder]
    ) -> dict[GitHubFolder, TreeListing | None]:
        """Return as many trees as this search's share of calls allows, with None for a failure."""
        github, search = self._github, self._search
        token = await github.token()
        max_trees = _MAX_TREES_WITH_TOKEN if token else github.budget.share_of(search.service)
        chosen = list(dict.fromkeys(repositories))[:max_trees]
        found = await asyncio.gather(*(search.details(github.tree(each)) for each in chosen))
        trees = dict(zip(chosen, found, strict=True))
        for repository, tree in trees.items():
            if tree and tree.truncated:
                search.notes.append(f"{repository.full_name} is too big for GitHub to list whole")
        return trees

    async def repository(self, folder: GitHubFolder) -> Repository | None:
        """Return a repository's details, if a call is left for them."""

        async def request() -> Repository | None:
            with suppress(BudgetExhausted):
                return await self._github.repository(folder)
            return None

        return await self._search.details(request())

    async def report_skipped(self, skipped: Sequence[str], found: Sequence[Candidate]) -> None:
        """Record an error if a hit skipped to save calls looks better than all the others."""
        judge = self._search.judge
        if _best_match(await judge(skipped)) < _best_match(await judge(found)):
            self._search.detail_failures.append(BudgetExhausted())


def _best_match(fits: Sequence[Fit]) -> int:
    return min((MATCH_ORDER[fit.match] for fit in fits), default=MATCH_ORDER[Match.NONE])

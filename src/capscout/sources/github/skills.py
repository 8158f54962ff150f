"""From a hit that names a repository to the skills in it, mostly by way of the raw host."""

import asyncio
import posixpath
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress

from attrs import evolve

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, FormatError, SourceFailure
from capscout.core.values.identity import GitHubFolder
from capscout.files.formats.skill import read_skill
from capscout.files.threads import run_blocking
from capscout.sources.github.access import BudgetSpent
from capscout.sources.github.client import GitHub
from capscout.sources.github.replies import Repository, Tree
from capscout.sources.live_search import LiveSearch, claimed_kind

MAX_SKILL_BYTES = 1024 * 1024
_READ_PER_REPOSITORY = 12
_TREES_WITH_A_TOKEN = 20


def slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.lower()).strip("-")


def folder_name(folder: GitHubFolder, file: str) -> str:
    return posixpath.basename(posixpath.dirname(file)) or folder.repo


def bare_skill(folder: GitHubFolder, file: str) -> Candidate:
    """All that the path of a SKILL.md tells."""
    home = GitHubFolder(folder.owner, folder.repo, posixpath.dirname(file))
    return Candidate(id=home.id, name=folder_name(folder, file), url=home.url)


def whole_repository(repository: Repository) -> Candidate:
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
    """A skill's own licence stands above its repository's."""
    if repository is None:
        return skill
    return evolve(evolve(skill, **repository.facts), license=skill.license or repository.license)


class SkillFinder:
    """Nothing here raises: a failure goes on the search's account, and finds nothing."""

    def __init__(self, github: GitHub, search: LiveSearch) -> None:
        self._github = github
        self._search = search

    async def read(
        self, folder: GitHubFolder, file: str, *, private: bool = False
    ) -> Candidate | None:
        """A file that GitHub has named."""

        async def get() -> bytes:
            try:
                return await self._github.file(folder, file, MAX_SKILL_BYTES, private=private)
            except SourceFailure as failure:
                if failure.kind in (ErrorKind.NOT_FOUND, ErrorKind.INVALID):
                    raise FormatError(str(failure)) from None
                raise

        return await self._skill("read", folder, file, get)

    async def guess(self, folder: GitHubFolder, file: str) -> Candidate | None:
        """A miss is no failure, whatever its cause: the repository's tree has the last word."""

        async def get() -> bytes | None:
            with suppress(SourceFailure):
                return await self._github.guess(folder, file, MAX_SKILL_BYTES)
            return None

        return await self._skill("guess", folder, file, get)

    async def _skill(
        self, how: str, folder: GitHubFolder, file: str, get: Callable[[], Awaitable[bytes | None]]
    ) -> Candidate | None:
        bare = bare_skill(folder, file)

        async def read() -> Candidate | None:
            try:
                if (body := await get()) is None:
                    return None
                skill = await run_blocking(read_skill, body, id=bare.id, folder_name=bare.name)
            except FormatError as error:
                raise FormatError(f"{bare.id}: {error}") from None
            return evolve(skill, url=bare.url)

        key = ("github skill", how, folder.full_name, folder.ref, file)
        return await self._search.attempt(self._search.query.http.once(key, read))

    async def read_closest(self, folder: GitHubFolder, files: Sequence[str]) -> list[Candidate]:
        if len(files) > _READ_PER_REPOSITORY:
            files = await self._search.closest(files, lambda file: folder_name(folder, file))
            self._search.notes.append(
                f"read {_READ_PER_REPOSITORY} of the {len(files):,} skills in {folder.full_name}"
            )
        skills = await asyncio.gather(*(self.read(folder, f) for f in files[:_READ_PER_REPOSITORY]))
        return list(filter(None, skills))

    async def trees(self, folders: Iterable[GitHubFolder]) -> dict[GitHubFolder, Tree | None]:
        """Of as many as this search's share of calls allows; None for one that failed."""
        github, search = self._github, self._search
        token = await github.token()
        most = _TREES_WITH_A_TOKEN if token else github.budget.share_of(search.service)
        asked = list(dict.fromkeys(folders))[:most]
        trees = await asyncio.gather(*(search.attempt(github.tree(folder)) for folder in asked))
        search.notes += [
            f"{folder.full_name} is too big for GitHub to list whole"
            for folder, tree in zip(asked, trees, strict=True)
            if tree and tree.truncated
        ]
        return dict(zip(asked, trees, strict=True))

    async def facts(self, folder: GitHubFolder) -> Repository | None:
        async def if_a_call_is_left() -> Repository | None:
            with suppress(BudgetSpent):
                return await self._github.repository(folder)
            return None

        return await self._search.attempt(if_a_call_is_left())

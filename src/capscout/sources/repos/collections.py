"""Search one repository of skills: in a copy if there is one, else through GitHub's API."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence

from attrs import evolve

from capscout.core.errors import SettingsError, SourceFailure
from capscout.core.protocols.http import Http
from capscout.core.source import Query, SourceResult
from capscout.core.values.identity import GitHubFolder, GitPlace
from capscout.core.values.text import counted
from capscout.files.threads import run_blocking
from capscout.settings import Settings
from capscout.sources import published
from capscout.sources.git.copies import Copies
from capscout.sources.git.searched import github_address, latest_copy
from capscout.sources.git.trust import host_of
from capscout.sources.github import listings
from capscout.sources.github.client import GitHub
from capscout.sources.github.replies import Repository
from capscout.sources.github.skills import with_facts
from capscout.sources.repos.copied import CopiedSkills
from capscout.sources.repos.repo_skills import RepoSkills

# Without a token, what everyone reads by default must not use up the calls of every search.
_FRUGAL_SECONDS = 86_400
_FACTS_SECONDS = 3.0
_SYNC_SECONDS = 600  # for one repository


class Collections:
    def __init__(self, settings: Settings, source: str) -> None:
        self._settings, self._source = settings, source
        self._by_api: dict[GitHubFolder, RepoSkills] = {}
        self._copied: dict[str, CopiedSkills] = {}

    def is_copied(self, named: str) -> bool:
        """Whether the repository has been copied, or is on this machine anyway."""
        try:
            place = self._place(named)
        except SettingsError:
            return False
        return host_of(place.address) == "" or bool(self._copies(place, math.inf).held(place.ref))

    async def search(self, query: Query, named: str, is_official: bool) -> SourceResult:
        place, folder = self._place(named), listings.folder_of(named)
        if not folder:
            copy, note = await latest_copy(place, self._settings, query)
            return evolve(await self._skills(named).shortlist(query, copy), note=note)
        copies = self._copies(place, query.deadline)
        if held := await run_blocking(copies.held, place.ref):
            note = f"{folder.full_name} as of {copies.fetched_on(place.ref)}"
            return evolve(await self._skills(named).shortlist(query, held), note=note)
        return await self._through_the_api(query, folder, is_official)

    def list_all(self, named: str) -> SourceResult:
        """Return the skills of a copied or local repository, without a request. It blocks."""
        place = self._place(named)
        copies = self._copies(place, time.monotonic() + _SYNC_SECONDS)
        try:
            is_local = host_of(place.address) == ""
            copy = copies.fresh(place.ref) if is_local else copies.held(place.ref)
            return self._skills(named).list_all(copy) if copy else SourceResult()
        except SourceFailure as failure:
            return SourceResult(errors=[failure.as_error(published.shown(named))])

    async def sync(
        self, places: Sequence[str], http: Http, progress: Callable[[int, int | None], None]
    ) -> str:
        skills, failures = 0, []
        for done, named in enumerate(places):
            progress(done, len(places))
            try:
                place = self._place(named)
                copies = self._copies(place, min(http.deadline, time.monotonic() + _SYNC_SECONDS))
                copy = await run_blocking(copies.fresh, place.ref)
                skills += await self._skills(named).prepare(copy)
            except (SourceFailure, SettingsError) as failure:
                failures.append(f"{published.shown(named)}: {failure}")
        progress(len(places), len(places))
        copied = counted(len(places) - len(failures), "repository", "repositories")
        line = f"{counted(skills, 'skill')} in {copied}"
        if failures:
            raise SourceFailure(f"{line}; not copied: {'; '.join(failures)}")
        return line

    def _place(self, named: str) -> GitPlace:
        if folder := listings.folder_of(named):
            return GitPlace(github_address(folder, self._settings), folder.path, folder.ref)
        if place := listings.git_place(named, on_the_web=True):
            return place
        raise SettingsError(f"{published.shown(named)!r} is not owner/repo or a git address")

    def _copies(self, place: GitPlace, deadline: float) -> Copies:
        return Copies(place.address, self._settings, deadline)

    def _skills(self, named: str) -> CopiedSkills:
        if named not in self._copied:
            place, folder = self._place(named), listings.folder_of(named)
            root = (folder or place)._replace(path="").id
            self._copied[named] = CopiedSkills(root, place.path, place.ref, self._settings)
        return self._copied[named]

    async def _through_the_api(
        self, query: Query, folder: GitHubFolder, is_official: bool
    ) -> SourceResult:
        github = listings.github_of(self._settings, self._source, query.http)
        if folder not in self._by_api:
            self._by_api[folder] = RepoSkills(self._settings.cache_dir, github.url, folder)
        token = await github.token()
        frugal = is_official and not token
        found = await self._by_api[folder].shortlist(
            query, github, _FRUGAL_SECONDS if frugal else 0
        )
        if frugal or not found.candidates or (github.budget.searches and not token):
            return found
        repository = await _repository(query, github, folder)
        return evolve(found, candidates=[with_facts(c, repository) for c in found.candidates])


async def _repository(query: Query, github: GitHub, folder: GitHubFolder) -> Repository | None:
    """Return its stars and dates if they come quickly. An inspection asks again."""
    try:
        async with asyncio.timeout(min(_FACTS_SECONDS, (query.deadline - time.monotonic()) / 5)):
            return await github.repository(folder, cached=True)
    except (SourceFailure, TimeoutError):
        return None

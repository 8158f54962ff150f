"""The `repos` source, which searches every skill in the official and configured repositories.

A repository is read from a local git copy. A GitHub repository that `capscout sync` has not copied
is read through the API instead: one call lists its tree, and changed files are downloaded from
GitHub's raw file host.
"""

import asyncio
import hashlib
import math
import posixpath
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial

from attrs import evolve

from capscout.core.candidate import Pin, PinKind, with_ref
from capscout.core.errors import ErrorKind, FormatError, SettingsError, SourceError, SourceFailure
from capscout.core.protocols.http import FRESH_SECONDS, Http
from capscout.core.source import Query, SourceResult
from capscout.core.values.identity import GitHubFolder, GitLocation, id_within
from capscout.core.values.text import counted
from capscout.files.cache import DiskCache
from capscout.files.formats.skill import read_skill, skill_files
from capscout.files.threads import run_blocking
from capscout.index import StoredListing
from capscout.settings import Settings
from capscout.sources import listings
from capscout.sources.git import host_of, latest_copy
from capscout.sources.git_copies import GitCopies, GitCopy
from capscout.sources.github.client import GitHub, clone_location
from capscout.sources.github.skills import MAX_SKILL_BYTES, with_facts
from capscout.sources.mirrors import without_mirrors
from capscout.sources.trees import TreeEntry

OFFICIAL = ("anthropics/skills", "openai/plugins")
# These would use too many GitHub API calls, so they are searched only after a sync.
_SYNCED_ONLY = (
    "anthropics/knowledge-work-plugins",
    "aws/agent-toolkit-for-aws",
    "cloudflare/skills",
    "getsentry/skills",
    "huggingface/skills",
    "vercel-labs/agent-skills",
)
MAX_DOWNLOADS = 200  # per search; the next search downloads the rest
# Without a token, cache the official repositories' trees for a day to save API calls.
_OFFICIAL_MAX_AGE_SECONDS = 86_400
_FACTS_SECONDS = 3.0
_COPY_SECONDS = 600
_READ_AHEAD = 100


class ReposSource(listings.RepositoryListingSource):
    name = "repos"
    defaults = OFFICIAL

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._repositories: dict[str, _SkillRepository] = {}

    def user_locations(self) -> list[str]:
        api_url = listings.own_api_url(self.source_settings)
        return [location for location in super().user_locations() if location != api_url]

    def locations(self) -> list[str]:
        return [*super().locations(), *filter(self._is_copied, self._synced_only())]

    def _synced_only(self) -> list[str]:
        locations = super().locations()
        is_wanted = self.uses_github_com() and set(OFFICIAL) <= set(locations)
        return [location for location in _SYNCED_ONLY if is_wanted and location not in locations]

    def _repository(self, location: str) -> "_SkillRepository":
        if location not in self._repositories:
            self._repositories[location] = _SkillRepository(location, self.settings)
        return self._repositories[location]

    def _is_copied(self, location: str) -> bool:
        """Return whether the repository can be searched without a request."""
        with suppress(SettingsError):
            repository = self._repository(location)
            return repository.is_local or bool(repository.copies(math.inf).cached())
        return False

    async def search_repository(self, query: Query, location: str) -> SourceResult:
        repository = self._repository(location)
        if not (folder := repository.on_github):
            copy, note = await latest_copy(repository.location, self.settings, query.http)
            return evolve(await repository.search_copy(query, copy), note=note)
        copies = repository.copies(query.deadline)
        if synced := await run_blocking(copies.cached):
            note = f"{folder.full_name} as of {copies.fetched_on()}"
            return evolve(await repository.search_copy(query, synced), note=note)
        return await self._search_api(query, location, folder)

    async def _search_api(self, query: Query, location: str, folder: GitHubFolder) -> SourceResult:
        """Search through GitHub's API, and add the repository's stars if a call can be spared."""
        own_api = self.source_settings if listings.own_api_url(self.source_settings) else None
        github = GitHub(self.settings, query.http, own_api)
        token = await github.token()
        saves_calls = self.is_official(location) and not token
        max_age = _OFFICIAL_MAX_AGE_SECONDS if saves_calls else FRESH_SECONDS
        found = await self._repository(location).search_api(query, github, folder, max_age)
        if saves_calls or not found.candidates or (github.budget.live_searches and not token):
            return found
        seconds = min(_FACTS_SECONDS, (query.deadline - time.monotonic()) / 5)
        with suppress(SourceFailure, TimeoutError):  # An inspection asks for the stars again.
            async with asyncio.timeout(seconds):
                repository = await github.repository(folder, FRESH_SECONDS)
            return evolve(found, candidates=[with_facts(c, repository) for c in found.candidates])
        return found

    async def search_offline(self, query: Query) -> SourceResult | None:
        copied = list(filter(self._is_copied, self.locations()))
        return await self.search_locations(query, copied) if copied else None

    async def list_all(self) -> SourceResult:
        """Return the skills of every repository that is copied or local, without a request."""

        def list_one(location: str) -> SourceResult:
            try:
                return self._repository(location).list_all()
            except SourceFailure as failure:
                return SourceResult(errors=[failure.as_error(listings.printable_url(location))])

        copied = filter(self._is_copied, self.locations())
        return await run_blocking(lambda: listings.joined(list(map(list_one, copied))))

    async def sync(self, http: Http, progress: Callable[[int, int | None], None]) -> str:
        locations = [*super().locations(), *self._synced_only()]
        skills, failures = 0, []
        for done, location in enumerate(locations):
            progress(done, len(locations))
            try:
                skills += await self._repository(location).sync(http.deadline)
            except (SourceFailure, SettingsError) as failure:
                failures.append(f"{listings.printable_url(location)}: {failure}")
        progress(len(locations), len(locations))
        copied = counted(len(locations) - len(failures), "repository", "repositories")
        summary = f"{counted(skills, 'skill')} in {copied}"
        if failures:
            raise SourceFailure(f"{summary}; not copied: {'; '.join(failures)}")
        return summary


class _SkillRepository:
    """The skills in one folder of a repository. One index serves its git copy and GitHub's API."""

    def __init__(self, configured: str, settings: Settings) -> None:
        self.on_github = folder = listings.parse_github_location(configured)
        location: GitLocation | None
        if folder:
            location = clone_location(folder, settings)
        else:
            location = listings.parse_git_location(configured, any_url=True)
        if not location:
            shown = listings.printable_url(configured)
            raise SettingsError(f"{shown!r} is not owner/repo or a git address")
        self.location: GitLocation = location
        self.is_local = host_of(location.address) == ""
        self._settings = settings
        self._root_id = (folder or location)._replace(path="").id
        name = f"repos {self._root_id} {location.path} {location.ref}"
        self._index = StoredListing(settings.cache_dir, name)
        self._downloads = DiskCache(settings.cache_dir, "repos", version=2)  # by blob sha

    def copies(self, deadline: float) -> GitCopies:
        deadline = min(deadline, time.monotonic() + _COPY_SECONDS)
        return GitCopies(self.location, self._settings, deadline)

    async def sync(self, deadline: float) -> int:
        """Copy and index the repository, and return the number of its skills."""
        copy = await run_blocking(self.copies(deadline).fetch)
        files = _CopiedFiles(copy, self.location.path)
        await self._index.prepare(files.shas, partial(self._load, files.read), etag=copy.commit)
        return len(await run_blocking(files.shas))

    async def search_copy(self, query: Query, copy: GitCopy) -> SourceResult:
        files = _CopiedFiles(copy, self.location.path)
        load = partial(self._load, files.read)
        found = await self._index.shortlist(query, files.shas, load, etag=copy.commit)
        return await run_blocking(_pinned, found, copy)

    def list_all(self) -> SourceResult:
        copies = self.copies(math.inf)
        if not (copy := copies.fetch() if self.is_local else copies.cached()):
            return SourceResult()
        files = _CopiedFiles(copy, self.location.path)
        return _pinned(listings.joined([self._load(files.read, p) for p in files.shas()]), copy)

    async def search_api(
        self, query: Query, github: GitHub, folder: GitHubFolder, max_age: float
    ) -> SourceResult:
        tree = await github.tree(folder, max_age)
        paths = [path for path in tree.skill_paths() if "node_modules" not in path.split("/")]
        entries = _skill_entries(tree.entries, _within(folder.path, paths))
        read = self._downloads.read
        cached = await run_blocking(lambda: {path: read(entries[path].sha) for path in entries})
        contents = {path: content for path, content in cached.items() if content is not None}
        missing = [path for path in entries if path not in contents]
        errors = await self._download(query, github, folder, missing, contents)
        shas = await run_blocking(lambda: {path: _blob_sha(contents[path]) for path in contents})
        found = await self._index.shortlist(query, shas, partial(self._load, contents.__getitem__))
        return listings.joined(
            [found, SourceResult(errors=errors, note=tree.note)],
            f"GitHub lists only a part of {folder.full_name}" if tree.truncated else None,
            None if entries else f"{folder.id.removeprefix('github:')} has no SKILL.md",
        )

    async def _download(
        self,
        query: Query,
        github: GitHub,
        folder: GitHubFolder,
        paths: Sequence[str],
        contents: dict[str, bytes],
    ) -> list[SourceError]:
        """Download files into `contents`, using at most half of the remaining time.

        Paths that contain the task's keywords go first.
        """
        failures: dict[str, SourceFailure] = {}

        async def download(path: str) -> None:
            try:
                content = await github.file(folder, path, MAX_SKILL_BYTES)
                if content.lstrip()[:9].lower().startswith((b"<!doctype", b"<html")):
                    raise SourceFailure("an HTML page came in place of the file")
            except SourceFailure as failure:
                failures[path] = failure
            else:
                contents[path] = content
                # For some minutes after a push, the content may be older than the tree's sha.
                await run_blocking(self._downloads.write, _blob_sha(content), content)

        words = [word.lower() for word in query.keywords]
        ranked = sorted(paths, key=lambda path: -len([w for w in words if w in path.lower()]))
        with suppress(TimeoutError):
            async with asyncio.timeout((query.deadline - time.monotonic()) / 2):
                await asyncio.gather(*map(download, ranked[:MAX_DOWNLOADS]))
        permanent = (ErrorKind.NOT_FOUND, ErrorKind.INVALID)
        bad = [path for path in paths if path in failures and failures[path].kind in permanent]
        errors = [self._file_error(path, failures[path]) for path in bad]
        if pending := [path for path in paths if path not in contents and path not in bad]:
            causes = (failures[path] for path in pending if path in failures)
            out_of_time = SourceFailure("the next search will continue", kind=ErrorKind.TIMEOUT)
            cause, skills = next(causes, out_of_time), counted(len(pending), "skill")
            message = f"{skills} of {folder.full_name} not read yet: {cause}"
            errors.append(evolve(cause.as_error(), error=message))
        return errors

    def _load(self, read: Callable[[str], bytes], path: str) -> SourceResult:
        """Parse the SKILL.md at `path` for the index, and return the skill or its error."""
        skill_id = id_within(self._root_id, posixpath.dirname(path))
        name = posixpath.basename(skill_id.removesuffix(".git"))
        try:
            skill = read_skill(read(path), id=skill_id, folder_name=name)
        except FormatError as error:
            return SourceResult(errors=[self._file_error(path, error)])
        if self.on_github:
            skill = evolve(skill, url=self.on_github._replace(path=posixpath.dirname(path)).url)
        return SourceResult([with_ref(skill, self.location.ref)])

    def _file_error(self, path: str, cause: Exception) -> SourceError:
        where = id_within(self._root_id, path).removeprefix("github:")
        return SourceError(kind=ErrorKind.FILE, error=str(cause), path=where)


class _CopiedFiles:
    """The SKILL.md files in a folder of a git copy, which are listed on first use."""

    def __init__(self, copy: GitCopy, folder: str) -> None:
        self._copy, self._folder = copy, folder
        self._contents: dict[str, bytes] = {}

    @cached_property
    def _entries(self) -> Mapping[str, TreeEntry]:
        files = [entry for entry in self._copy.entries() if entry.is_file]
        return _skill_entries(files, skill_files(_within(self._folder, (e.path for e in files))))

    def shas(self) -> dict[str, str]:
        return {path: entry.sha for path, entry in self._entries.items()}

    def read(self, path: str) -> bytes:
        """Return a file's content. Files are requested in path order, so read ahead in batches."""
        if self._entries[path].size > MAX_SKILL_BYTES:
            raise FormatError(f"over the limit of {MAX_SKILL_BYTES:,} bytes")
        if path not in self._contents:
            small = (entry for entry in self._entries.values() if entry.size <= MAX_SKILL_BYTES)
            batch = [entry for entry in small if entry.path >= path][:_READ_AHEAD]
            contents = self._copy.blobs(batch)
            self._contents = {e.path: content for e, content in zip(batch, contents, strict=True)}
        return self._contents[path]


def _within(folder: str, paths: Iterable[str]) -> list[str]:
    return [path for path in paths if not folder or path.startswith(f"{folder}/")]


def _skill_entries(entries: Iterable[TreeEntry], paths: Iterable[str]) -> dict[str, TreeEntry]:
    """Return the entries at these paths in sorted order, without the mirrors among them."""
    by_path = {entry.path: entry for entry in entries}
    originals = without_mirrors({path: by_path[path].sha for path in sorted(paths)})
    return {path: by_path[path] for path in originals}


def _blob_sha(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


def _pinned(found: SourceResult, copy: GitCopy) -> SourceResult:
    pin, date = Pin(PinKind.COMMIT, copy.commit), copy.date() if found.candidates else None
    return evolve(found, candidates=[evolve(c, pin=pin, updated_at=date) for c in found.candidates])

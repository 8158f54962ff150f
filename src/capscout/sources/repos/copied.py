"""The skills in a copy of a whole repository, bodies and all."""

from collections.abc import Mapping
from functools import cached_property

from attrs import evolve

from capscout.core.candidate import Candidate, Pin, PinKind
from capscout.core.errors import ErrorKind, FormatError, SourceError
from capscout.core.locations import Distribution
from capscout.core.source import Query, SourceResult
from capscout.core.values.identity import GitHubFolder, id_within
from capscout.files.formats.skill import read_skill, skill_files
from capscout.files.threads import run_blocking
from capscout.index import StoredListing
from capscout.settings import Settings
from capscout.sources import published
from capscout.sources.git.copies import Copy
from capscout.sources.git.tree import TreeEntry
from capscout.sources.github.skills import MAX_SKILL_BYTES
from capscout.sources.repos.mirrors import without_mirrors

_READ_AT_ONCE = 100


class CopiedSkills:
    """Searches the folder `within` of the repository whose root has the id `repository`."""

    def __init__(self, repository: str, within: str, ref: str | None, settings: Settings) -> None:
        self._index = StoredListing(settings.cache_dir, f"copy {repository} {within} {ref}")
        self._repository, self._within, self._ref = repository, within, ref

    async def shortlist(self, query: Query, copy: Copy) -> SourceResult:
        files = _Files(copy, self._repository, self._within)
        found = await self._index.shortlist(query, files.stamps, files.load, edition=copy.commit)
        return await run_blocking(self._pinned, found, copy)

    def list_all(self, copy: Copy) -> SourceResult:
        """Return every skill in the copy. It blocks."""
        files = _Files(copy, self._repository, self._within)
        loaded = map(files.load, files.stamps())
        results = [SourceResult([each]) if isinstance(each, Candidate) else each for each in loaded]
        return self._pinned(published.joined(results), copy)

    def _pinned(self, found: SourceResult, copy: Copy) -> SourceResult:
        date = copy.date() if found.candidates else None
        pin, at_ref = Pin(PinKind.COMMIT, copy.commit), Distribution(ref=self._ref or None)
        skills = (
            evolve(each, pin=pin, updated_at=date, distribution=at_ref) for each in found.candidates
        )
        return evolve(found, candidates=skills)

    async def prepare(self, copy: Copy) -> int:
        files = _Files(copy, self._repository, self._within)
        await self._index.prepare(files.stamps, files.load, edition=copy.commit)
        return len(await run_blocking(files.stamps))


class _Files:
    def __init__(self, copy: Copy, repository: str, within: str) -> None:
        self._copy, self._repository, self._within = copy, repository, f"{within}/".lstrip("/")
        self._ahead: dict[str, bytes] = {}

    @cached_property
    def _entries(self) -> Mapping[str, TreeEntry]:
        files = {p: e for p, e in self._copy.entries().items() if e.mode.startswith("100")}
        paths = skill_files(path for path in files if path.startswith(self._within))
        return {path: files[path] for path in without_mirrors({p: files[p].blob for p in paths})}

    def stamps(self) -> dict[str, str]:
        return {path: entry.blob for path, entry in self._entries.items()}

    def load(self, path: str) -> Candidate | SourceResult:
        """Return one skill. The index asks in the order of paths, so the next ones are read too."""
        name = id_within(self._repository, path.rpartition("/")[0])
        try:
            if self._entries[path].size > MAX_SKILL_BYTES:
                raise FormatError(f"over the limit of {MAX_SKILL_BYTES:,} bytes")
            if path not in self._ahead:
                paths = [
                    p for p, e in self._entries.items() if p >= path and e.size <= MAX_SKILL_BYTES
                ]
                some = paths[:_READ_AT_ONCE]
                self._ahead = dict(
                    zip(some, self._copy.blobs([self._entries[p] for p in some]), strict=True)
                )
            folder_name = name.removesuffix(".git").rpartition("/")[2]
            skill = read_skill(self._ahead[path], id=name, folder_name=folder_name)
        except FormatError as error:
            return SourceResult(
                errors=[SourceError(kind=ErrorKind.FILE, error=str(error), path=name)]
            )
        page = GitHubFolder.parse(name) if name.startswith("github:") else None
        return evolve(skill, url=page.url if page else None)

"""The base class of the `skills` and `agents` search sources, which read local files.

A search scans the folders, and parses only the files that have changed since they were indexed.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from functools import partial

from attrs import evolve

from capscout.core.candidate import Candidate, Kind, with_installation
from capscout.core.errors import ErrorKind, FormatError, SourceError
from capscout.core.source import Query, SourceResult
from capscout.core.values.text import counted, listed
from capscout.files.safe_io import cause_of
from capscout.files.threads import checkpoint, run_blocking
from capscout.harnesses.config_files import ConfigFiles
from capscout.harnesses.installed.loading import InstalledFiles
from capscout.harnesses.installed.walk import FolderWalk
from capscout.harnesses.local_source import LocalSource
from capscout.harnesses.table import harness_in_use
from capscout.index import StoredListing
from capscout.settings import Settings

ROOT_TAG = "root:"  # Marks files in a root, an extra folder that the user names.


class FileSource(LocalSource):
    kind: Kind

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._listing = StoredListing(settings.cache_dir, self.name)

    @abstractmethod
    def _walks(self, configs: ConfigFiles) -> Iterator[FolderWalk]:
        """Walk each location. For a file that is in several, the first decides how it is read."""

    @abstractmethod
    def _read(self, file: str, stamp: str) -> Candidate | None:
        """Parse a file, or return None if it is of another kind. Raises OSError or FormatError.

        `stamp` is the file's entry in `FolderWalk.stamps`, and starts with its walk's tag.
        """

    def search_sync(self, query: Query) -> SourceResult:
        if query.kinds is not None and self.kind not in query.kinds:
            return SourceResult()
        files = self._find_files(query.harness)
        found = self._listing.shortlist_sync(query, files.stamps, partial(self._parse, files))
        result = self._result(files, [found], query.kinds)
        # A file overridden by another of its name never runs, so it must not outrank that one.
        paths = {candidate.installation.file for candidate in result.candidates}
        live = [each for each in result.candidates if each.installation.shadowed_by not in paths]
        return evolve(result, candidates=live)

    def read_all(self, scope: str | None = None) -> SourceResult:
        """Read every file, or only those in the locations of one scope."""
        files = self._find_files(harness_in_use(self._settings))
        walks = [walk for walk in files.walks if scope in (None, walk.location.scope)]
        paths = sorted({path for walk in walks for path in walk.stamps})
        return self._result(files, [self._load(files, path) for path in paths], None)

    async def status(self) -> SourceResult:
        files = await run_blocking(self._find_files, None)
        paths = dict.fromkeys(walk.location.path for walk in files.walks)
        if not paths:
            return SourceResult(note=f"no {self.kind} folder is here; name one with --root")
        return SourceResult(note=f"{counted(len(paths), 'location')}: {listed(paths, 4)}")

    def _find_files(self, harness: str | None) -> InstalledFiles:
        configs = ConfigFiles(self._settings)
        return InstalledFiles(list(self._walks(configs)), configs, harness)

    def _load(self, files: InstalledFiles, file: str) -> SourceResult:
        try:
            return self._parse(files, file)
        except OSError as error:
            return _failure(error, file)

    def _parse(self, files: InstalledFiles, file: str) -> SourceResult:
        """Parse a file for the index. An OSError may be temporary, so it is raised, not stored."""
        checkpoint()
        try:
            candidate = self._read(file, files.stamps[file])
        except FormatError as error:
            return _failure(error, file)
        return SourceResult([with_installation(candidate, file=file)] if candidate else [])

    def _result(
        self, files: InstalledFiles, parsed: Iterable[SourceResult], kinds: frozenset[Kind] | None
    ) -> SourceResult:
        reports_shared = self.kind is Kind.SKILL or skills_are_left_out(kinds)
        walks = [walk for walk in files.walks if reports_shared or walk.location.scope != "root"]
        errors = [error for walk in walks for error in walk.errors]
        by_file: dict[str, Candidate] = {}
        for result in parsed:
            by_file |= {each.installation.file: each for each in result.candidates}
            errors += result.errors
        candidates = files.as_installed(by_file, lambda file: self._load(files, file).candidates)
        errors += files.configs.errors if reports_shared else []
        named = (evolve(error, source=self.name) for error in errors)
        return SourceResult(candidates, errors=dict.fromkeys(named))


def skills_are_left_out(kinds: frozenset[Kind] | None) -> bool:
    """Return whether a search leaves out the `skills` source.

    Several sources read the same folders and settings. So that errors there appear only once, the
    other sources report them only when `skills` is left out.
    """
    return kinds is not None and Kind.SKILL not in kinds


def _failure(error: Exception, file: str) -> SourceResult:
    return SourceResult(errors=[SourceError(kind=ErrorKind.FILE, error=cause_of(error), path=file)])

"""What the sources of installed skills and agents share: survey, then read what has changed."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import partial

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import ErrorKind, FormatError, SourceError
from capscout.core.source import Query, SourceResult, Stage
from capscout.core.values.text import counted, listed
from capscout.files.files import cause_of
from capscout.files.threads import checkpoint, run_blocking
from capscout.harnesses.known import harness_in_use
from capscout.harnesses.survey import Survey
from capscout.index import StoredListing
from capscout.settings import Settings


class InstalledFiles(ABC):
    name: str
    kind: Kind
    stage = Stage.LOCAL
    tier = 1

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._listing = StoredListing(settings.cache_dir, self.name)

    @abstractmethod
    def _fill(self, survey: Survey, kinds: frozenset[Kind] | None) -> None: ...

    @abstractmethod
    def _id_of(self, file: str) -> str: ...

    @abstractmethod
    def _read(self, file: str, stamp: str) -> Candidate | None:
        """None for a file that is some other thing. Raises OSError or FormatError."""

    async def search(self, query: Query) -> SourceResult:
        if query.kinds is not None and self.kind not in query.kinds:
            return SourceResult()
        survey = await run_blocking(self._survey, query.kinds, query.harness)
        found = await self._listing.shortlist(query, survey.stamps, partial(self._parse, survey))
        answer = await run_blocking(self._answer, survey, [found])
        # No harness would run a shadowed one, so it must not outrank the one that names it.
        files = {candidate.installation.file for candidate in answer.candidates}
        live = [each for each in answer.candidates if each.installation.shadowed_by not in files]
        return evolve(answer, candidates=live)

    async def list_all(self, scope: str | None = None) -> SourceResult:
        """Read every file, or only those in the places of one scope."""

        def read_all() -> SourceResult:
            survey = self._survey(None, harness_in_use(self._settings))
            return self._answer(survey, (self._load(survey, f) for f in survey.files_in(scope)))

        return await run_blocking(read_all)

    async def status(self) -> SourceResult:
        places = dict.fromkeys(p.path for p in (await run_blocking(self._survey)).places)
        if not places:
            return SourceResult(note=f"no {self.kind} folder is here; name one with --root")
        return SourceResult(note=f"{counted(len(places), 'place')}: {listed(places, 4)}")

    def _survey(self, kinds: frozenset[Kind] | None = None, harness: str | None = None) -> Survey:
        survey = Survey(self._settings, harness)
        self._fill(survey, kinds)
        return survey

    def _load(self, survey: Survey, file: str) -> SourceResult:
        try:
            return self._parse(survey, file)
        except OSError as error:
            return _fault(error, file)

    def _parse(self, survey: Survey, file: str) -> SourceResult:
        checkpoint()
        try:
            candidate = self._read(file, survey.stamps[file])
        except FormatError as error:
            return _fault(error, file)
        return SourceResult([candidate] if candidate else [])

    def _answer(self, survey: Survey, results: Iterable[SourceResult]) -> SourceResult:
        file_of = {self._id_of(file): file for file in survey.stamps}
        files, errors = {}, list(survey.errors)
        for result in results:
            files.update({file_of[candidate.id]: candidate for candidate in result.candidates})
            errors += result.errors
        candidates = survey.placed(files, lambda file: self._load(survey, file).candidates)
        errors += survey.files.errors if self.kind is Kind.SKILL else []
        named = (evolve(error, source=self.name) for error in errors)
        return SourceResult(candidates, errors=dict.fromkeys(named))


def _fault(error: Exception, file: str) -> SourceResult:
    return SourceResult(errors=[SourceError(kind=ErrorKind.FILE, error=cause_of(error), path=file)])

"""The catalogue's entries as candidates. Of two entries for one thing, the later one speaks."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from functools import cached_property

from attrs import evolve

from capscout.catalogue.entry import CatalogueEntry, read_entry
from capscout.catalogue.last_known import Known
from capscout.catalogue.things import thing_of
from capscout.core.candidate import Candidate, Keep
from capscout.core.errors import ErrorKind, SourceError, SourceFailure
from capscout.core.source import SourceResult
from capscout.core.values.identity import identity_of
from capscout.core.values.text import counted
from capscout.files.row_file import StoreError
from capscout.files.rows import Contents, from_rows

_PROBLEMS = "problems"


class Judged:
    """One reading of the rows, made at first need. A damaged file is a SourceFailure."""

    def __init__(self, known: Known) -> None:
        self._known = known

    def stamps(self) -> dict[str, str]:
        """With `load`, what a stored listing asks for."""
        stamps = {json.dumps(thing): _digest(entry.row) for thing, entry in self._latest.items()}
        return stamps | {_PROBLEMS: _digest(self._contents.problems)}

    def load(self, key: str) -> Candidate | SourceResult:
        if key == _PROBLEMS:
            return SourceResult(errors=self._errors())
        identity, name = json.loads(key)
        return self._latest[identity, name].to_candidate()

    def about(self, ids: Iterable[str]) -> Iterator[Candidate]:
        wanted = set(map(identity_of, ids))
        unjudged = sorted(wanted - {identity for identity, _ in self._latest})
        for (identity, name), entry in self._latest.items():
            if identity in wanted:
                yield entry.to_candidate()
            if name and entry.keep is Keep.NO:
                # Refused with no path: that is the folder of its name, anywhere in its repository.
                for found in unjudged:
                    if found.startswith(f"{identity}/") and found.endswith(f"/{name}"):
                        yield evolve(entry.to_candidate(), id=found)

    def everything(self) -> SourceResult:
        candidates = (entry.to_candidate() for entry in self._latest.values())
        return SourceResult(candidates, errors=self._errors())

    def summary(self) -> str:
        return f"{counted(len(self._contents.items), 'entry', 'entries')} in {self._known.place}"

    def _errors(self) -> list[SourceError]:
        path, problems = self._known.place, self._contents.problems
        return [SourceError(kind=ErrorKind.RECORD, error=line, path=path) for line in problems]

    @cached_property
    def _contents(self) -> Contents[CatalogueEntry]:
        try:
            return from_rows(self._known.rows(), read_entry)
        except StoreError as error:
            raise SourceFailure(str(error), kind=ErrorKind.INVALID) from None

    @cached_property
    def _latest(self) -> dict[tuple[str, str], CatalogueEntry]:
        latest: dict[tuple[str, str], CatalogueEntry] = {}
        for entry in self._contents.items:
            key = thing_of(entry.row)
            if latest.setdefault(key, entry).judged_before(entry):
                latest[key] = entry
        return latest


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]

"""Records whether chosen candidates worked, in `outcomes.json` in the data folder."""

from collections.abc import Sequence
from datetime import UTC, datetime

from capscout.core.errors import CapscoutError, ErrorKind, SourceError, UsageError
from capscout.core.search.outcomes import Outcome
from capscout.core.search.request import checked_task
from capscout.files.private import restrict_to_owner
from capscout.files.row_file import RowFile
from capscout.files.threads import run_blocking
from capscout.settings import Settings

Recorded = tuple[Sequence[Outcome], Sequence[SourceError]]


def _file(settings: Settings) -> RowFile:
    return RowFile(settings.data_dir / "outcomes.json", "outcomes")


def record_outcome(
    id: str, task: str, *, worked: bool, settings: Settings | None = None
) -> Outcome:
    """Record whether the candidate with this id did the task, for later searches to weigh."""
    from capscout.core.values.jsonable import to_jsonable

    if not isinstance(id, str) or not id.strip():
        raise UsageError("an outcome needs a candidate's id, as a search or a list shows it")
    outcome = Outcome(
        id=id.strip(), task=checked_task(task), worked=bool(worked), recorded_at=datetime.now(UTC)
    )
    file = _file(settings or Settings.load())
    with file.editing() as rows:
        rows.append(to_jsonable(outcome))
    restrict_to_owner(file.path)  # It holds the text of tasks.
    return outcome


class OutcomeFile:
    """Reads the recorded outcomes, again only when the file has changed."""

    def __init__(self, settings: Settings) -> None:
        self._file = _file(settings)
        self._last: tuple[str | None, Recorded] = (None, ((), ()))

    async def current(self) -> Recorded:
        """Return the outcomes, and an error for each row or file that cannot be read."""
        edition = self._file.edition()
        if edition != self._last[0]:
            self._last = (edition, await run_blocking(self._read))
        return self._last[1]

    def _read(self) -> Recorded:
        from capscout.core.values.jsonable import from_jsonable
        from capscout.files.rows import from_rows

        try:
            contents = from_rows(self._file.rows(), lambda row: from_jsonable(row, Outcome))
        except CapscoutError as error:
            return (), [self._error(ErrorKind.FILE, str(error))]
        return contents.items, [self._error(ErrorKind.RECORD, text) for text in contents.problems]

    def _error(self, kind: ErrorKind, text: str) -> SourceError:
        path = str(self._file.path)
        cause = text.removeprefix(f"{path}: ")
        return SourceError(source="outcomes", kind=kind, error=cause, path=path)

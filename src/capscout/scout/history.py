"""Stores what searches leave behind: saved reports, and whether each choice worked."""

import hashlib
import json
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from capscout.core.candidate import Candidate
from capscout.core.errors import CapscoutError, ErrorKind, FormatError, SourceError, UsageError
from capscout.core.preferences import Outcome
from capscout.core.report import Report
from capscout.core.search.request import checked_task
from capscout.core.values.identity import identity_of
from capscout.core.values.jsonable import from_jsonable, to_jsonable
from capscout.files.private import make_private_folder, restrict_to_owner
from capscout.files.row_file import RowFile
from capscout.files.safe_io import cause_of, read_bytes, write_atomically
from capscout.settings import Settings

_MAX_REPORT_BYTES = 64 * 1024 * 1024
_RECENT_SECONDS = 7 * 24 * 3600


def save_report(report: Report, *, settings: Settings | None = None) -> Path:
    """Save the report for its owner only, replacing any earlier one on the same task.

    Returns the file's path. Its name is a digest, because a task can contain a password.
    """
    digest = hashlib.sha256(report.query.encode(errors="surrogatepass")).hexdigest()[:16]
    path = (settings or Settings.load()).reports_dir / f"{digest}.json"
    try:
        make_private_folder(path.parent)
        write_atomically(path, json.dumps(report.to_dict()).encode() + b"\n")
        path.chmod(0o600)
        # Earlier releases put the task's first words before the digest.
        for superseded in path.parent.glob(f"*-{path.name}"):
            superseded.unlink(missing_ok=True)
    except OSError as error:
        raise CapscoutError(f"{path}: cannot be written: {cause_of(error)}") from None
    return path


def saved_candidate(candidate_id: str, settings: Settings) -> Candidate | None:
    """Return the candidate from the newest saved report that lists it.

    Raises FormatError if that report is damaged.
    """
    wanted = identity_of(candidate_id)
    listed = _listed_in_reports(json.dumps(wanted), settings)
    return next((each for each in listed if identity_of(each.id) == wanted), None)


def recently_listed(name: str, settings: Settings) -> list[Candidate]:
    """Return the candidates of this name in the last week's reports, newest first."""
    listed = _listed_in_reports(json.dumps(name), settings, time.time() - _RECENT_SECONDS)
    return [each for each in listed if each.name.lower() == name.lower()]


def _listed_in_reports(text: str, settings: Settings, since: float = 0) -> Iterator[Candidate]:
    """Yield the candidates of each saved report that contains `text`, newest report first."""
    folders = {settings.reports_dir, settings.data_dir / "discovers"}
    saved = {path: path.stat().st_mtime for folder in folders for path in folder.glob("*.json")}
    for path in sorted((p for p in saved if saved[p] >= since), key=lambda p: -saved[p]):
        try:
            content = read_bytes(path, _MAX_REPORT_BYTES)
            if text.lower().encode() not in content.lower():
                continue
            report = Report.from_dict(json.loads(content))
        except (OSError, ValueError, RecursionError) as error:
            raise FormatError(f"{path}: {cause_of(error)}; delete it and search again") from None
        yield from (entry.candidate for entry in report.ranked)


Recorded = tuple[Sequence[Outcome], Sequence[SourceError]]


def _file(settings: Settings) -> RowFile:
    return RowFile(settings.data_dir / "outcomes.json", "outcomes")


def record_outcome(
    id: str, task: str, *, worked: bool, settings: Settings | None = None
) -> Outcome:
    """Record whether the candidate with this id did the task, for later searches to weigh."""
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

    def current(self) -> Recorded:
        """Return the outcomes, and an error for each row or file that cannot be read."""
        etag = self._file.etag()
        if etag != self._last[0]:
            self._last = (etag, self._read())
        return self._last[1]

    def _read(self) -> Recorded:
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

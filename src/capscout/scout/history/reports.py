"""Saves reports as `discovers/DIGEST.json`, and finds candidates in them."""

import hashlib
import json
import time
from collections.abc import Iterator
from pathlib import Path

from capscout.core.candidate import Candidate
from capscout.core.errors import CapscoutError, FormatError
from capscout.core.report import Report
from capscout.core.values.identity import identity_of
from capscout.files.files import cause_of, read_bytes, write_atomically
from capscout.files.private import make_private_folder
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

"""What earlier scans rejected, remembered by content in `rejected.json`.

A row with `files` holds for any skill or agent that has those files, wherever it lies and whatever
was added beside them. A row also holds for its `digest`: a server's, or a pin of its `id`.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Self

from attrs import asdict, field, frozen

from capscout.core.candidate import Candidate, PinKind
from capscout.core.errors import CapscoutError
from capscout.core.refusal import rejected_for
from capscout.core.risk.findings import Finding, Severity
from capscout.core.values.identity import id_within, location_of
from capscout.disk.files import read_bytes
from capscout.disk.row_file import Row, objects, rejections_file
from capscout.harnesses.servers.configured import ConfiguredServer
from capscout.inspection.gate.ids import server_address
from capscout.settings import Settings

KNOWN_MALWARE, KNOWN_VULNERABILITY = "known-malware", "known-vulnerability"
_MAX_FILE_BYTES = 16 * 1024 * 1024  # no larger file is scanned


@frozen
class Scan:
    """What one scan read, and what it rejected."""

    id: str
    digest: str
    critical: Sequence[Finding]  # without those that a person accepted
    hashes: Mapping[str, str] = field(hash=False)  # of its files, by path

    @classmethod
    def of(
        cls, id: str, digest: str, findings: Iterable[Finding], files: Mapping[str, bytes]
    ) -> Self:
        critical = [each for each in findings if each.severity is Severity.CRITICAL]
        return cls(id, digest, critical, {path: _sha256(data) for path, data in files.items()})


class Rejections:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._hashes: dict[Path, str | None] = {}
        self.warnings: list[str] = []

    def reason(
        self, candidate: Candidate, folder: str, server: ConfiguredServer | None
    ) -> str | None:
        """Return why the candidate's present content was rejected, if it was."""
        if not self.rows:
            return None
        if server:
            digest = server_digest(server)
            rows = (
                row
                for row in self.rows
                if row.get("digest") == digest
                and (not _files_of(row) or self._holds_at(Path(server.path).parent, row))
            )
        elif candidate.installed and candidate.path:
            rows = (row for row in self.rows if self._holds_at(Path(candidate.path), row))
        else:
            key = location_of(id_within(candidate.id, folder)), str(candidate.pin)
            rows = (r for r in self.rows if (location_of(str(r.get("id"))), r.get("digest")) == key)
        return next((str(row.get("why")) for row in rows), None)

    def _holds_at(self, path: Path, row: Row) -> bool:
        if files := _files_of(row):
            is_folder = path.is_dir()
            return all(self._hash(path / n if is_folder else path) == files[n] for n in files)
        # Hashing a whole folder is slow, so it is done only for a namesake. The shelf may have
        # added a number to its name.
        if Path(str(row.get("id"))).stem != path.stem:
            return False
        from capscout.sources.folder.fetcher import read_path

        with suppress(CapscoutError):
            return str(read_path(path).pin) == row.get("digest")
        return False

    def _hash(self, file: Path) -> str | None:
        if file not in self._hashes:
            self._hashes[file] = None
            with suppress(OSError, ValueError, CapscoutError):
                self._hashes[file] = _sha256(read_bytes(file, _MAX_FILE_BYTES))
        return self._hashes[file]

    @cached_property
    def rows(self) -> list[Row]:
        try:
            return objects(rejections_file(self._settings.data_dir).rows())
        except CapscoutError as error:
            self.warnings.append(f"what earlier audits rejected is not known: {error}")
            return []


def remember(scans: Iterable[Scan], settings: Settings) -> None:
    """Store what these scans reject, in place of what was stored about the same content."""
    file, scans = rejections_file(settings.data_dir), list(scans)
    new = {repr(row): row for scan in scans for row in _rows_for(scan)}
    if new or file.path.exists():
        with file.editing() as rows:
            kept = [row for row in objects(rows) if not any(_covers(s, row) for s in scans)]
            rows[:] = [*kept, *new.values()]


def known_malware(scan: Scan, settings: Settings) -> list[Finding]:
    """Return the malware that OSV reported earlier in the content of this scan."""
    rows = (row for row in Rejections(settings).rows if "malware" in row and _covers(scan, row))
    with suppress(CapscoutError):
        from capscout.core.values.jsonable import from_jsonable

        return list(dict.fromkeys(from_jsonable(row["malware"], Finding) for row in rows))
    return []


def server_digest(server: ConfiguredServer) -> str:
    """Hash what the server starts or reaches. No hash is kept of a variable's or header's value."""
    written, address = server.written, server_address(server)
    parts = (written.command, written.args, sorted(written.env), *filter(None, [address]))
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _rows_for(scan: Scan) -> Iterable[Row]:
    """Return one row for each set of files that has a critical finding."""
    rows: dict[object, Row] = {}
    for finding in scan.critical:
        row: Row = {"id": scan.id, "digest": scan.digest, "why": rejected_for(finding)}
        paths = frozenset([finding.path, *(hop.path for hop in finding.flow)])
        if paths <= scan.hashes.keys():
            row["files"] = {path: scan.hashes[path] for path in sorted(paths)}
        # A scan that makes no request cannot find malware again, so it needs the whole finding.
        if finding.rule == KNOWN_MALWARE:
            rows[finding] = {**row, "malware": asdict(finding)}
        else:
            rows.setdefault(paths, row)
    return rows.values()


def _covers(scan: Scan, row: Row) -> bool:
    """Whether the scan has read the content that the row is about."""
    if not (files := _files_of(row)):
        # A commit or a version names the content only together with its source.
        names_content = not scan.digest.startswith((PinKind.COMMIT, PinKind.VERSION))
        is_same_source = location_of(str(row.get("id"))) == location_of(scan.id)
        return row.get("digest") == scan.digest and (names_content or is_same_source)
    if len(files) == len(scan.hashes) == 1:  # an agent's file may have been renamed
        return [*files.values()] == [*scan.hashes.values()]
    return all(scan.hashes.get(path) == files[path] for path in files)


def _files_of(row: Row) -> Mapping[str, object]:
    return files if isinstance(files := row.get("files"), dict) else {}


def _sha256(content: bytes) -> str:
    """A checkout may convert line ends, which changes no finding."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()

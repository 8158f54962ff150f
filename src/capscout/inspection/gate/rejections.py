"""Remembers what earlier scans rejected, so that searches and the hook stop offering it.

Each row of `rejected.json` is about content, and not about a path:
- `files` has the hashes of the files with a critical finding. The row holds for anything that has
  those files, wherever it is and whatever was added beside them.
- `lines` has the hashes of the offending lines. A candidate of the same name that still has those
  lines stays rejected after other edits.
- `digest` is the pin that was scanned, or the hash of a server's command.
"""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from attrs import asdict

from capscout.core.candidate import Candidate, PinKind
from capscout.core.errors import CapscoutError
from capscout.core.refusal import rejected_for
from capscout.core.risk.findings import Finding, Severity
from capscout.core.values.identity import id_within, location_of
from capscout.core.values.jsonable import from_jsonable
from capscout.files.row_file import Row, objects, rejections_file
from capscout.files.safe_io import read_bytes
from capscout.inspection.gate.subject import server_address
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.harnesses.servers.configured import ConfiguredServer

KNOWN_MALWARE, KNOWN_VULNERABILITY = "known-malware", "known-vulnerability"
_MAX_FILE_BYTES = 16 * 1024 * 1024  # No larger file is scanned.


class ScanRecord(NamedTuple):
    """What one scan read, and a row for each set of files that it rejected."""

    id: str
    digest: str
    hashes: Mapping[str, str]  # Of its files, by path.
    rows: list[Row]
    is_server: bool = False  # A server's new record replaces all of its earlier rows.

    @classmethod
    def of(
        cls, id: str, digest: str, findings: Iterable[Finding], files: Mapping[str, bytes]
    ) -> Self:
        hashes = {path: _sha256(content) for path, content in files.items()}
        rows: dict[object, Row] = {}
        for finding in (each for each in findings if each.severity is Severity.CRITICAL):
            row: Row = {"id": id, "digest": digest, "why": rejected_for(finding)}
            paths = frozenset([finding.path, *(hop.path for hop in finding.flow)])
            if paths <= hashes.keys():
                row["files"] = {path: hashes[path] for path in sorted(paths)}
                if paths not in rows and (lines := _line_hashes(finding, files)):
                    row["lines"] = lines
            elif finding.path == "instructions" or finding.path.startswith("tools/"):
                row["in_tool_list"] = True
            # An offline scan cannot find malware again, so it needs the whole finding.
            if finding.rule == KNOWN_MALWARE:
                rows[finding] = {**row, "malware": asdict(finding)}
            else:
                rows.setdefault(paths, row)
        return cls(id, digest, hashes, list(rows.values()))

    def covers(self, row: Row) -> bool:
        """Return whether this scan has read the content that the row is about."""
        if not (files := _files_of(row)):
            # A commit or a version identifies content only together with its source.
            is_content_hash = not self.digest.startswith((PinKind.COMMIT, PinKind.VERSION))
            is_same_source = location_of(str(row.get("id"))) == location_of(self.id)
            return row.get("digest") == self.digest and (is_content_hash or is_same_source)
        if len(files) == len(self.hashes) == 1:  # An agent's only file may have been renamed.
            return [*files.values()] == [*self.hashes.values()]
        return all(self.hashes.get(path) == files[path] for path in files)


def remember_rejections(scans: Iterable[ScanRecord], settings: Settings) -> None:
    """Store what these scans reject, in place of what was stored about the same content."""
    file, scans = rejections_file(settings.data_dir), list(scans)
    new = {repr(row): row for scan in scans for row in scan.rows}
    if not (new or file.path.exists()):
        return
    servers = {scan.id for scan in scans if scan.is_server}
    names = {_name_of(scan.id) for scan in scans}
    with file.editing() as rows:
        kept = [row for row in objects(rows) if str(row.get("id")) not in servers]
        kept = [row for row in kept if not any(scan.covers(row) for scan in scans)]
        for row in kept:
            if _name_of(row.get("id")) in names:  # The new scan knows whether they still do harm.
                row.pop("lines", None)
        rows[:] = [*kept, *new.values()]


def known_malware(
    id: str, digest: str, files: Mapping[str, bytes], settings: Settings
) -> list[Finding]:
    """Return the malware that OSV reported in this content at an earlier check."""
    if rows := [row for row in Rejections(settings).rows if "malware" in row]:
        scan = ScanRecord.of(id, digest, (), files)
        with suppress(CapscoutError):
            return [from_jsonable(row["malware"], Finding) for row in rows if scan.covers(row)]
    return []


def server_digest(server: "ConfiguredServer") -> str:
    """Hash what the server starts or reaches. No hash is kept of a variable's or header's value."""
    written, address = server.written, server_address(server)
    parts = (written.command, written.args, sorted(written.env), *filter(None, [address]))
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


class Rejections:
    """Looks candidates up in `rejected.json`, reading each file only once."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._read = cache(_content_of)
        self.warnings: list[str] = []

    @cached_property
    def rows(self) -> list[Row]:
        try:
            return objects(rejections_file(self._settings.data_dir).rows())
        except CapscoutError as error:
            self.warnings.append(f"what earlier audits rejected is not known: {error}")
            return []

    def reason(
        self, candidate: Candidate, folder: str, server: "ConfiguredServer | None"
    ) -> str | None:
        """Return why the candidate's present content was rejected, if it was."""
        if server:
            rows = (row for row in self.rows if self._holds_for_server(row, server))
        elif candidate.installed and candidate.path:
            rows = (row for row in self.rows if self._holds_at(row, Path(candidate.path)))
        else:
            key = location_of(id_within(candidate.id, folder)), str(candidate.pin)
            rows = (r for r in self.rows if (location_of(str(r.get("id"))), r.get("digest")) == key)
        return next((str(row.get("why")) for row in rows), None)

    def _holds_for_server(self, row: Row, server: "ConfiguredServer") -> bool:
        # A new argument changes the digest, but neither the server's script nor its tools.
        is_about_content = row.get("in_tool_list") or _files_of(row)
        is_about_program = is_about_content and row.get("id") == server.id
        if not (is_about_program or row.get("digest") == server_digest(server)):
            return False
        return self._has_files(row, Path(server.path).parent, is_same_name=True)

    def _holds_at(self, row: Row, path: Path) -> bool:
        is_same_name = _name_of(row.get("id")) == _name_of(path)
        if _files_of(row):
            return self._has_files(row, path, is_same_name=is_same_name)
        if is_same_name:  # Hashing a whole folder is too slow to do for every candidate.
            from capscout.sources.folder import read_path

            with suppress(CapscoutError):
                return str(read_path(path).pin) == row.get("digest")
        return False

    def _has_files(self, row: Row, path: Path, *, is_same_name: bool) -> bool:
        lines = row.get("lines") if is_same_name else None
        for name, sha256 in _files_of(row).items():
            content = self._read(path / name if path.is_dir() else path)
            if content is None:
                return False
            if _sha256(content) != sha256:
                offending = lines.get(name) if isinstance(lines, dict) else None
                if not isinstance(offending, list):
                    return False
                if {*map(str, offending)} - {_sha256(x.strip()) for x in content.split(b"\n")}:
                    return False
        return True


def _content_of(file: Path) -> bytes | None:
    with suppress(OSError, ValueError):
        return read_bytes(file, _MAX_FILE_BYTES)
    return None


def _line_hashes(finding: Finding, files: Mapping[str, bytes]) -> dict[str, list[str]]:
    """Return the hashes of the finding's lines by file, or none if one of them has no line."""
    places = {(hop.path, hop.line) for hop in finding.flow} | {(finding.path, finding.line or 0)}
    hashes: dict[str, list[str]] = {}
    for path, number in sorted(places):
        lines = files[path].split(b"\n")
        if not 0 < number <= len(lines):
            return {}
        hashes.setdefault(path, []).append(_sha256(lines[number - 1].strip()))
    return hashes


def _name_of(id_or_path: object) -> str:
    """Return the last name in an id or a path, without a suffix or the shelf's added number."""
    return Path(str(id_or_path).removeprefix("file:").rpartition("#")[2]).stem


def _files_of(row: Row) -> Mapping[str, object]:
    return files if isinstance(files := row.get("files"), dict) else {}


def _sha256(content: bytes) -> str:
    """Hash the content with LF line ends, because a checkout may convert them."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()

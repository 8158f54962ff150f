"""What earlier scans rejected, remembered by content in `rejected.json`.

A row with `files` holds for any skill or agent that has those files, wherever it lies and whatever
was added beside them. For a namesake it is enough to still have the offending `lines`. A row also
holds for its `digest`: that of a server's command, or a pin of its `id`.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import starmap
from pathlib import Path
from typing import Self

from attrs import asdict, field, frozen

from capscout.core.candidate import Candidate, PinKind
from capscout.core.errors import CapscoutError
from capscout.core.refusal import rejected_for
from capscout.core.risk.findings import Finding, Severity
from capscout.core.values.identity import id_within, location_of
from capscout.files.files import read_bytes
from capscout.files.row_file import Row, objects, rejections_file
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
    lines: Mapping[tuple[str, int], str] = field(hash=False)  # the hash of each offending line

    @classmethod
    def of(
        cls, id: str, digest: str, findings: Iterable[Finding], files: Mapping[str, bytes]
    ) -> Self:
        critical = [each for each in findings if each.severity is Severity.CRITICAL]
        places = {place for each in critical for place in _places(each) if place[0] in files}
        texts = {path: files[path].split(b"\n") for path, _ in places}
        lines = {
            (p, n): _sha256(texts[p][n - 1].strip()) for p, n in places if 0 < n <= len(texts[p])
        }
        return cls(id, digest, critical, {p: _sha256(data) for p, data in files.items()}, lines)


class Rejections:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._contents: dict[Path, bytes | None] = {}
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
                if (row.get("digest") == digest or _is_about_the_program(row, server.id))
                and (not _files_of(row) or self._has_files(Path(server.path).parent, row, True))
            )
        elif candidate.installed and candidate.path:
            rows = (row for row in self.rows if self._holds_at(Path(candidate.path), row))
        else:
            key = location_of(id_within(candidate.id, folder)), str(candidate.pin)
            rows = (r for r in self.rows if (location_of(str(r.get("id"))), r.get("digest")) == key)
        return next((str(row.get("why")) for row in rows), None)

    def _holds_at(self, path: Path, row: Row) -> bool:
        is_namesake = _name_of(row.get("id")) == _name_of(path)
        if _files_of(row):
            return self._has_files(path, row, is_namesake)
        if not is_namesake:  # hashing a whole folder is slow
            return False
        from capscout.sources.folder import read_path

        with suppress(CapscoutError):
            return str(read_path(path).pin) == row.get("digest")
        return False

    def _has_files(self, path: Path, row: Row, is_namesake: bool) -> bool:
        is_folder, lines = path.is_dir(), row.get("lines") if is_namesake else None

        def is_there(name: str, sha256: object) -> bool:
            if (content := self._read(path / name if is_folder else path)) is None:
                return False
            offending = lines.get(name) if isinstance(lines, dict) else None
            if _sha256(content) == sha256 or not isinstance(offending, list):
                return _sha256(content) == sha256
            present = {_sha256(line.strip()) for line in content.split(b"\n")}
            return present.issuperset(map(str, offending))

        return all(starmap(is_there, _files_of(row).items()))

    def _read(self, file: Path) -> bytes | None:
        if file not in self._contents:
            self._contents[file] = None
            with suppress(OSError, ValueError, CapscoutError):
                self._contents[file] = read_bytes(file, _MAX_FILE_BYTES)
        return self._contents[file]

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
            servers = {scan.id for scan in scans if scan.id.startswith("mcp-config:")}
            kept = [row for row in kept if str(row.get("id")) not in servers]
            # A later scan of a namesake knows better whether those lines still do harm.
            names = {_name_of(scan.id) for scan in scans}
            kept = [_without_lines(r) if _name_of(r.get("id")) in names else r for r in kept]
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
            if (places := _places(finding)) <= scan.lines.keys():
                row["lines"] = {p: [scan.lines[at] for at in places if at[0] == p] for p in paths}
        elif finding.path == "instructions" or finding.path.startswith("tools/"):
            row["in_tool_list"] = True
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


def _is_about_the_program(row: Row, server_id: str) -> bool:
    """Whether the row is about the server's script or tools, which no new argument changes."""
    return row.get("id") == server_id and bool(row.get("in_tool_list") or _files_of(row))


def _places(finding: Finding) -> set[tuple[str, int]]:
    return {(each.path, each.line) for each in finding.flow} | {(finding.path, finding.line or 0)}


def _without_lines(row: Row) -> Row:
    return {key: value for key, value in row.items() if key != "lines"}


def _name_of(place: object) -> str:
    """Return the last name in an id or a path, without a suffix or the shelf's added number."""
    return Path(str(place).removeprefix("file:").rpartition("#")[2]).stem


def _files_of(row: Row) -> Mapping[str, object]:
    return files if isinstance(files := row.get("files"), dict) else {}


def _sha256(content: bytes) -> str:
    """A checkout may convert line ends, which changes no finding."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()

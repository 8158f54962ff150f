"""Scans everything that is installed, by any tool, and compares it with what was approved.

`inventory` lists what there is. An MCP server is scanned by `servers` (its configuration),
`scripts` (its local code) and `tool_pins` (the tools that it last listed).
"""

import os
import time
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from attrs import evolve, field, frozen

from capscout.core.candidate import Answer, Candidate, Kind, Pin
from capscout.core.errors import CapscoutError
from capscout.core.protocols.inspection import Fetched, RunsHere
from capscout.core.risk.findings import Finding, ScanResult, Severity, Unread, Verdict
from capscout.core.values.jsonable import to_jsonable
from capscout.files.formats.filetree import file_finding
from capscout.files.threads import run_blocking
from capscout.harnesses import Scope
from capscout.harnesses.servers.configured import ConfiguredServer
from capscout.inspection.accepted import acceptable, overrule, read_accepted
from capscout.inspection.advisories import AdvisoryCheck, check_packages, server_packages
from capscout.inspection.gate import Gate
from capscout.inspection.gate.policy import Breach
from capscout.inspection.gate.rejections import (
    ScanRecord,
    known_malware,
    remember_rejections,
    server_digest,
)
from capscout.inspection.gate.subject import licence_of
from capscout.inspection.inspector import FileInspector
from capscout.inspection.results import scan_fetched, with_marketplace_entry
from capscout.install.audit.inventory import InstalledItem, inventory
from capscout.install.audit.scripts import read_scripts, scan_scripts
from capscout.install.audit.servers import scan_config
from capscout.install.audit.tool_pins import diff_tools, scan_probe
from capscout.install.bundle import DEADLINE
from capscout.install.destinations import project_root
from capscout.install.lock import recover_installs
from capscout.scout.inspect import LIMITATIONS
from capscout.scout.scout import Scout
from capscout.settings import Settings
from capscout.sources.folder import read_path
from capscout.tools.probed import Probe, read_probes

T = TypeVar("T", Finding, Unread)

_OSV_SECONDS, _OSV_SECONDS_AFTER_A_FAILURE = 120.0, 4.0
_OLD_PROBE = "its last probe kept no instructions or rejected tools; run `capscout sync --probe`"


@frozen(kw_only=True)
class AuditEntry:
    """The result for one installed skill, agent, plugin or server."""

    name: str
    kind: Kind
    path: Path
    scope: Scope
    source: str | None  # Where a lock file says that it came from.
    installer: str | None
    pin: Pin | None  # Only what capscout installed has one.
    license: str | None
    verdict: Verdict  # Accepted findings do not count towards it.
    findings: tuple[Finding, ...]
    unread: tuple[Unread, ...]
    accepted: int
    overruled: tuple[str, ...]  # Each accepted finding, with its reason.
    forbidden: tuple[Breach, ...]
    changed: Mapping[str, str] = field(hash=False)  # The files that differ from those approved.
    tool_diff: tuple[str, ...]  # How a server's tools differ from those approved.
    shadowed_by: str | None
    runs_here: RunsHere
    notes: tuple[str, ...]
    unchecked: tuple[str, ...]  # The packages or tools that were not checked, and why.


@frozen
class Audit:
    installed: list[AuditEntry] = field(factory=list)
    errors: list[str] = field(factory=list)  # What could not be audited.
    warnings: list[str] = field(factory=list)  # Problems that leave the result complete.
    # By each installed name, what `accepted.accept` needs to accept its findings.
    acceptable: dict[str, dict[str, str]] = field(factory=dict)

    @property
    def verdict(self) -> Verdict:
        verdicts = (each.verdict for each in self.installed)
        return max(verdicts, key=list(Verdict).index, default=Verdict.PASS)

    def to_dict(self) -> dict[str, Any]:
        return {
            "version": 1,
            "verdict": self.verdict,
            "forbidden": len([each for each in self.installed if each.forbidden]),
            "installed": to_jsonable(self.installed),
            "errors": self.errors,
            "limitations": [*LIMITATIONS],
        }


async def audit(
    settings: Settings,
    scope: Scope | None = None,
    *,
    only: Collection[str] | None = None,
    online: bool = False,
) -> Audit:
    """Audit what is installed in the scope, and remember what is rejected so that it isn't offered.

    `only` limits it to these candidate ids. It makes no request, unless `online` has it ask OSV.
    """
    with TemporaryDirectory() as empty:
        visible = _project_alone(settings, Path(empty)) if scope == "project" else settings
        await run_blocking(recover_installs, visible)
        async with Scout(visible) as scout, Scout(settings) as users:
            inspector = await scout.runtime.inspector(None, DEADLINE)
            auditor = await run_blocking(_Auditor, inspector, scope, users if online else None)
            items, errors = await run_blocking(inventory, await scout.installed(), visible)
            auditor.result.errors.extend(errors)
            for item in items:
                if scope in (None, item.scope) and (only is None or item.candidate.id in only):
                    await auditor.add(item)
    try:
        await run_blocking(remember_rejections, auditor.records, settings)
    except CapscoutError as error:
        auditor.result.warnings.append(f"searches will not know these verdicts: {error}")
    return auditor.result


def _project_alone(settings: Settings, empty: Path) -> Settings:
    """Return settings under which every machine sees the same. `empty` is the user's folders."""
    env = {key: value for key, value in settings.env.items() if key == "CAPSCOUT_PLUGINS"}
    alone = evolve(settings, harness=None, roots=(), sources={}, store=None, env=env)
    return evolve(alone, cwd=project_root(settings), home=empty, data_dir=empty)


@frozen
class _Scan:
    result: ScanResult
    files: Mapping[str, bytes]  # Everything that the findings are about.
    on_disk: Mapping[str, bytes]  # The same without a server's command and tools.
    digest: str
    probes: Sequence[Probe] = ()


class _Auditor:
    """Builds an `Audit`, one item at a time. It asks OSV only if it is given a scout for that."""

    def __init__(self, inspector: FileInspector, scope: Scope | None, online: Scout | None) -> None:
        self.result = Audit()
        self.records: list[ScanRecord] = []
        self._inspector, self._settings = inspector, inspector.settings
        self._is_project_alone = scope == "project"
        self._online, self._osv_seconds = online, _OSV_SECONDS
        self._gate = Gate(self._settings)
        self._accepted = read_accepted(self._settings, datetime.now(UTC).date())
        self._reported: set[object] = set()

    async def add(self, item: InstalledItem) -> None:
        try:
            scan = await run_blocking(self._scan, item)
            advisories = await self._check_packages(item, scan)
            self.result.installed.append(await run_blocking(self._entry, item, scan, advisories))
        except (CapscoutError, OSError) as error:
            self.result.errors.append(f"{item.candidate.name} was not read: {error}")

    def _scan(self, item: InstalledItem) -> _Scan:
        if item.server:
            return self._scan_server(item.server)
        exists = os.path.exists(item.path) and item.candidate.kind != Kind.MCP
        fetched = read_path(item.path) if exists else Fetched({})
        fetched = with_marketplace_entry(fetched, item.marketplace_entry)
        result = scan_fetched(fetched, self._inspector.rules)
        return _Scan(result, fetched.files, fetched.files, str(fetched.pin))

    def _scan_server(self, server: ConfiguredServer) -> _Scan:
        rules, project = self._inspector.rules, project_root(self._settings)
        scripts = read_scripts(server, project, only_in_project=self._is_project_alone)
        parts = [scan_config(server, rules), (scripts.files, scan_scripts(scripts, rules))]
        # A probe counts until the next one, so that no new argument can wipe a server's record.
        probes = [probe for probe in self._probes if probe.server == server.id]
        parts += [scan_probe(probe, self._probes, rules) for probe in probes]
        result = ScanResult(
            tuple(finding for _, each in parts for finding in each.findings),
            tuple(file for _, each in parts for file in each.unread),
        )
        files = {path: content for each, _ in parts for path, content in each.items()}
        return _Scan(result, files, scripts.files, server_digest(server), probes)

    async def _check_packages(self, item: InstalledItem, scan: _Scan) -> AdvisoryCheck:
        if self._online is None:
            return AdvisoryCheck()
        started = list(server_packages(item.server.written, item.path.name)) if item.server else []
        origin = item.candidate.installation.origin
        # Without an outside source, each package is judged by the registry that it comes from.
        source = None if started or (origin or "").startswith("file:") else origin
        http = self._online.runtime.http(time.monotonic() + self._osv_seconds)
        check = await check_packages(scan.on_disk, started, self._online.settings, http, source)
        if check.has_failed:
            self.result.errors.extend(f"{item.candidate.name} was {x}" for x in check.unchecked)
            self._osv_seconds = _OSV_SECONDS_AFTER_A_FAILURE
        return check

    def _entry(self, item: InstalledItem, scan: _Scan, advisories: AdvisoryCheck) -> AuditEntry:
        candidate, locked = item.candidate, item.locked
        changed = locked.edits() if locked else {}
        findings = [*scan.result.findings, *advisories.findings]
        if not advisories.is_complete:
            findings += known_malware(candidate.id, scan.digest, scan.on_disk, self._settings)
        findings += [
            _edit_finding(item.path.name if item.server else p, changed[p]) for p in changed
        ]
        files = {**{path: b"" for path in changed if changed[path] == "removed"}, **scan.files}
        whole = overrule(ScanResult(tuple(findings), scan.result.unread), files, self._accepted)
        record = ScanRecord.of(candidate.id, scan.digest, whole.findings, scan.on_disk)
        self.records.append(record._replace(is_server=item.server is not None))
        labels = acceptable(candidate.name, whole, files)
        self.result.acceptable.setdefault(candidate.name, {}).update(labels)
        result = ScanResult(
            self._unreported(item, whole.findings), self._unreported(item, whole.unread)
        )
        overruled = [
            *(f"{f.rule} in {f.path}: {f.overruled}" for f in whole.findings if f.overruled),
            *(f"unread {file.path}: {file.overruled}" for file in whole.unread if file.overruled),
        ]
        provenance = candidate.installation.provenance
        installer = provenance.installer if provenance else None
        return AuditEntry(
            name=candidate.name,
            kind=candidate.kind,
            path=item.path,
            scope=item.scope,
            source=locked.entry.source if locked else candidate.installation.origin,
            installer="capscout" if locked else installer,
            pin=locked.entry.pin if locked else None,
            license=licence_of(candidate),
            verdict=result.verdict,
            findings=result.findings,
            unread=result.unread,
            accepted=len(overruled),
            overruled=tuple(overruled),
            forbidden=tuple(self._gate.breaches(candidate)) if candidate.kind != Kind.TOOL else (),
            changed=changed,
            tool_diff=tuple(line for probe in scan.probes for line in diff_tools(probe)),
            shadowed_by=candidate.installation.shadowed_by,
            runs_here=self._runs_here(candidate),
            notes=candidate.notes,
            unchecked=(*advisories.unchecked, *(_OLD_PROBE for p in scan.probes if not p.approved)),
        )

    def _runs_here(self, candidate: Candidate) -> RunsHere:
        if self._is_project_alone:
            return RunsHere(Answer.UNKNOWN, ("this machine is no part of the project",))
        # Nothing is known of the needs of what is missing or cannot be parsed.
        return self._inspector.runs_here(evolve(candidate, installed=bool(candidate.sources)))

    @cached_property
    def _probes(self) -> Sequence[Probe]:
        try:
            probes = read_probes(self._settings)
        except CapscoutError as error:
            self.result.errors.append(f"no server's tools were audited: {error}")
            return ()
        self.result.errors.extend(
            f"a server's tools were not audited: {x}" for x in probes.problems
        )
        return probes.items

    def _unreported(self, item: InstalledItem, every: tuple[T, ...]) -> tuple[T, ...]:
        """Leave out what is accepted, or was reported for another item, like a plugin's skill."""
        kept = []
        for found in every:
            path = item.path / found.path if item.path.is_dir() or item.server else item.path
            what = (
                (found.rule, found.line, found.excerpt)
                if isinstance(found, Finding)
                else found.reason
            )
            key = (path, item.server and item.server.id, what)
            if not (found.overruled or key in self._reported):
                kept.append(found)
            self._reported.add(key)
        return tuple(kept)


def _edit_finding(path: str, change: str) -> Finding:
    excerpt, why = f"The file was {change}.", "This is not as it was approved."
    return file_finding("changed-since-approval", Severity.WARNING, path, excerpt, why)

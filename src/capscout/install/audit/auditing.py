"""Scanning all that is installed, and comparing what capscout wrote with what was approved."""

import os
import time
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from attrs import evolve, field, frozen

from capscout.core.candidate import Answer, Candidate, Kind, Pin
from capscout.core.errors import CapscoutError
from capscout.core.locations import Installation, Provenance
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Fetched, RunsHere
from capscout.core.risk.findings import Finding, ScanResult, Severity, Unread, Verdict
from capscout.core.values.jsonable import to_jsonable
from capscout.files.threads import run_blocking
from capscout.harnesses import Scope
from capscout.harnesses.servers.configured import ConfiguredServer
from capscout.http import HttpClient
from capscout.inspection.accepted import acceptable, overrule, read_accepted
from capscout.inspection.advisories import Advisories, check_installed
from capscout.inspection.advisories.servers import started_packages
from capscout.inspection.gate import Gate
from capscout.inspection.gate.records import licence_of
from capscout.inspection.gate.rejections import Scan, server_digest
from capscout.inspection.inspector import FileInspector
from capscout.inspection.policy import Breach
from capscout.inspection.reading import scan_fetched, with_entry
from capscout.install.audit.inventory import Item, inventory
from capscout.install.audit.scripts import read_scripts, scan_scripts
from capscout.install.audit.servers import scan_server
from capscout.install.audit.tool_lists import TOOL_CHANGED, scan_probe
from capscout.install.destinations import project_root
from capscout.install.lock import settled
from capscout.install.planning import DEADLINE
from capscout.scout import Scout
from capscout.scout.target import LIMITATIONS
from capscout.settings import Settings
from capscout.sources.folder import read_path
from capscout.tools.probed import Probe, read_probes

T = TypeVar("T", Finding, Unread)

VERSION = 1
_OSV_SECONDS, _OSV_SECONDS_AFTER_A_FAILURE = 120.0, 4.0
_NOT_JUDGED = RunsHere(Answer.UNKNOWN, ("this machine is no part of the project",))


@frozen(kw_only=True)
class Audited:
    name: str
    kind: Kind
    path: Path
    scope: Scope
    source: str | None  # where a lock file says that it came from
    installer: str | None
    pin: Pin | None  # only for what capscout installed
    license: str | None
    verdict: Verdict  # without what was accepted
    findings: tuple[Finding, ...]
    unread: tuple[Unread, ...]
    accepted: int
    overruled: tuple[str, ...]  # each with its reason
    forbidden: tuple[Breach, ...]
    changed: Mapping[str, str] = field(hash=False)  # since approval: added, removed or changed
    shadowed_by: str | None
    runs_here: RunsHere
    notes: tuple[str, ...]
    unchecked: tuple[str, ...]  # the packages or tools that were not checked, and why


@frozen
class Audit:
    installed: tuple[Audited, ...]
    errors: tuple[str, ...]
    # For accepting what is reported: a line on each by its fingerprint, under the thing's name.
    acceptable: Mapping[str, Mapping[str, str]] = field(hash=False, repr=False)
    scans: Sequence[Scan] = field(hash=False, repr=False)

    @property
    def verdict(self) -> Verdict:
        verdicts = (each.verdict for each in self.installed)
        return max(verdicts, key=list(Verdict).index, default=Verdict.PASS)

    @property
    def has_changed_tools(self) -> bool:
        """Whether a server lists tools that no person has approved."""
        return any(f.rule == TOOL_CHANGED for each in self.installed for f in each.findings)

    def to_dict(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "verdict": self.verdict,
            "forbidden": sum(bool(each.forbidden) for each in self.installed),
            "installed": to_jsonable(self.installed),
            "errors": list(self.errors),
            "limitations": [*LIMITATIONS],
        }


def project_alone(settings: Settings, empty: Path) -> Settings:
    """Without the user's folders, harness or accepted findings. `empty` takes their place."""
    kept = {key: value for key, value in settings.env.items() if key == "CAPSCOUT_PLUGINS"}
    alone = evolve(settings, harness=None, sources={}, store=None, env=kept)
    return evolve(alone, cwd=project_root(settings), home=empty, data_dir=empty)


async def audit(
    scout: Scout,
    scope: Scope | None = None,
    *,
    only: Collection[str] | None = None,
    online: Settings | None = None,
) -> Audit:
    """Audit what is installed in the scope, or `only` what has one of these ids.

    With `online`, the user's own settings, it asks OSV about packages. Otherwise it asks nobody.
    """
    await run_blocking(settled, scout.settings)
    found = await scout.installed()
    auditor = await run_blocking(_Auditor, await scout.runtime.inspector(None, DEADLINE), scope)
    items, errors = await run_blocking(inventory, found, scout.settings)
    items = [each for each in items if scope in (None, each.scope)]
    audited, seconds = [], _OSV_SECONDS
    async with HttpClient(
        scout.settings.cache_dir, not online or online.network_forbidden
    ) as client:
        for item in (each for each in items if only is None or each.candidate.id in only):
            try:
                scanned, advisories = await run_blocking(auditor.scanned, item), Advisories()
                if online:
                    http = client.until(time.monotonic() + seconds)
                    advisories = await _advisories(item, scanned, online, http)
                if advisories.has_failed:
                    errors += (f"{item.candidate.name} was {gap}" for gap in advisories.gaps)
                    seconds = _OSV_SECONDS_AFTER_A_FAILURE
                audited.append(await run_blocking(auditor.audited, item, scanned, advisories))
            except (CapscoutError, OSError) as error:
                errors.append(f"{item.candidate.name} was not read: {error}")
    return Audit(tuple(audited), (*errors, *auditor.errors), auditor.acceptable, auditor.scans)


class _Scanned(NamedTuple):
    result: ScanResult
    files: Mapping[str, bytes]  # all that the findings are about
    on_disk: Mapping[str, bytes]  # without a server's command and tools, which are no files
    digest: str


async def _advisories(item: Item, scanned: _Scanned, settings: Settings, http: Http) -> Advisories:
    started = started_packages(item.server.written, item.path.name) if item.server else []
    origin = _as_locked(item).installation.origin
    return await check_installed(origin, scanned.on_disk, started, settings, http)


class _Auditor:
    def __init__(self, inspector: FileInspector, scope: Scope | None) -> None:
        self._inspector, self._settings, self._scope = inspector, inspector.settings, scope
        self._gate = Gate(self._settings)
        self._accepted = read_accepted(self._settings, datetime.now(UTC).date())
        self._seen: set[object] = set()
        self.acceptable: dict[str, dict[str, str]] = {}
        self.scans: list[Scan] = []
        self.errors: list[str] = []

    def audited(self, item: Item, scanned: _Scanned, advisories: Advisories) -> Audited:
        thing, locked = item.candidate, item.locked
        changed = locked.edits(item.path, item.scope, self._settings) if locked else {}
        edits = [_as_finding(item.path.name if item.server else p, c) for p, c in changed.items()]
        files = {
            **{path: b"" for path, how in changed.items() if how == "removed"},
            **scanned.files,
        }
        content = Scan.of(thing.id, scanned.digest, (), scanned.on_disk)
        found = advisories.added_to(scanned.result, content, self._settings)
        whole = overrule(ScanResult((*found.findings, *edits), found.unread), files, self._accepted)
        self.scans.append(Scan.of(thing.id, scanned.digest, whole.findings, scanned.on_disk))
        self.acceptable.setdefault(thing.name, {}).update(acceptable(thing.name, whole, files))
        result = ScanResult(self._new(item, whole.findings), self._new(item, whole.unread))
        quiet = [
            *(f"{f.rule} in {f.path}: {f.overruled}" for f in whole.findings if f.overruled),
            *(f"unread {file.path}: {file.overruled}" for file in whole.unread if file.overruled),
        ]
        judged = _as_locked(item)
        shadowed = (
            note for note in thing.notes if item.server and note.startswith("it is shadowed")
        )
        return Audited(
            name=thing.name,
            kind=thing.kind,
            path=item.path,
            scope=item.scope,
            source=locked.source if locked else thing.installation.origin,
            installer="capscout" if locked else _installer_of(thing),
            pin=locked.pin if locked else None,
            license=licence_of(judged),
            verdict=result.verdict,
            findings=result.findings,
            unread=result.unread,
            accepted=len(quiet),
            overruled=tuple(quiet),
            forbidden=tuple(self._gate.breaches(judged)) if thing.kind != Kind.TOOL else (),
            changed=changed,
            shadowed_by=thing.installation.shadowed_by
            or next((note.removeprefix("it is shadowed by ") for note in shadowed), None),
            runs_here=_NOT_JUDGED if self._scope == "project" else self._inspector.runs_here(thing),
            notes=thing.notes,
            unchecked=(*advisories.gaps, *self._unchecked_tools(item)),
        )

    def scanned(self, item: Item) -> _Scanned:
        if item.server:
            return self._scanned_server(item.server)
        is_there = os.path.exists(item.path) and item.candidate.kind != Kind.MCP
        fetched = with_entry(read_path(item.path) if is_there else Fetched({}), item.entry)
        result = scan_fetched(fetched, self._inspector.rules)
        return _Scanned(result, fetched.files, fetched.files, str(fetched.pin))

    def _scanned_server(self, server: ConfiguredServer) -> _Scanned:
        """Scan its configuration, its script, and what it listed when it was last probed."""
        rules, project = self._inspector.rules, project_root(self._settings)
        scripts = read_scripts(server, project, only_in_project=self._scope == "project")
        parts = [scan_server(server, rules), (scripts, scan_scripts(scripts, rules))]
        for probe in self._probes:
            # It holds until the next probe, so that no new argument can wipe a server's record.
            if probe.server == server.id:
                parts.append(scan_probe(probe, self._probes, rules))
        result = ScanResult(
            tuple(finding for _, each in parts for finding in each.findings),
            tuple(file for _, each in parts for file in each.unread),
        )
        files = {path: content for each, _ in parts for path, content in each.files.items()}
        return _Scanned(result, files, scripts.files, server_digest(server))

    def _unchecked_tools(self, item: Item) -> list[str]:
        probes = self._probes if item.server else ()
        is_partial = any(p.server == item.candidate.id and not p.approved for p in probes)
        advice = (
            "its last probe kept no instructions or rejected tools; run `capscout sync --probe`"
        )
        return [advice] if is_partial else []

    @cached_property
    def _probes(self) -> Sequence[Probe]:
        try:
            probes = read_probes(self._settings)
        except CapscoutError as error:
            self.errors.append(f"no server's tools were audited: {error}")
            return ()
        self.errors += (f"a server's tools were not audited: {each}" for each in probes.problems)
        return probes.items

    def _new(self, item: Item, every: tuple[T, ...]) -> tuple[T, ...]:
        kept = []
        for found in every:
            place = item.path / found.path if item.path.is_dir() or item.server else item.path
            what = (
                (found.rule, found.line, found.excerpt)
                if isinstance(found, Finding)
                else found.reason
            )
            key = (place, item.server and item.server.id, what)
            kept += [] if found.overruled or key in self._seen else [found]
            self._seen.add(key)
        return tuple(kept)


def _installer_of(candidate: Candidate) -> str | None:
    provenance = candidate.installation.provenance
    return provenance.installer if provenance else None


def _as_locked(item: Item) -> Candidate:
    """Return its candidate. One that is missing or cannot be parsed has only its lock entry."""
    thing, locked = item.candidate, item.locked
    if thing.installed:
        return thing
    where = Installation(scope=item.scope)
    if locked:
        provenance = Provenance("capscout", locked.source, locked.folder)
        where = evolve(where, origin=provenance.origin, provenance=provenance)
    licence = locked.license if locked else None
    return evolve(thing, installed=True, license=licence, installation=where)


def _as_finding(path: str, change: str) -> Finding:
    return Finding(
        rule="changed-since-approval",
        severity=Severity.WARNING,
        path=path,
        line=None,
        excerpt=f"The file was {change}.",
        why="This is not as it was approved.",
    )

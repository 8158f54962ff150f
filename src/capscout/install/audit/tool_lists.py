"""Audit what probed servers tell a model, and compare it with what a person approved."""

import difflib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial

from attrs import evolve

from capscout.core.protocols.inspection import Fetched
from capscout.core.risk.findings import Finding, ScanResult, Severity
from capscout.core.risk.rule import Rule
from capscout.core.risk.servers import INSTRUCTIONS_PATH, scan_tools, tool_path
from capscout.core.values.text import printable, shorten
from capscout.inspection.accepted import overrule, read_accepted
from capscout.settings import Settings
from capscout.tools.probed import Probe, ToolList, edit_probe, read_probes

TOOL_CHANGED = "tool-changed"
_MOST_COMPARED_LINES = 2000  # comparing takes time by the square of the length


def scan_probe(
    probe: Probe, probes: Sequence[Probe], rules: Iterable[Rule] = ()
) -> tuple[Fetched, ScanResult]:
    """Return the server's instructions and tools as files, with their findings and changes."""
    latest, changed = probe.latest, changes(probe)
    others = (str(t.get("name")) for each in probes if each is not probe for t in each.latest.tools)
    scanned = scan_tools(
        latest.tools, instructions=latest.instructions, other_tools=others, rules=rules
    )
    findings = [_change_finding(path, how) for path, how in changed.items()]
    # A removed tool has no content, so what a person accepts is its name.
    files = {**{path: f"{probe.server} {path}" for path in changed}, **_as_files(latest)}
    encoded = {path: content.encode(errors="replace") for path, content in files.items()}
    return Fetched(encoded), ScanResult((*scanned.findings, *findings))


def changes(probe: Probe) -> dict[str, str]:
    """Return `added`, `removed` or `changed` for each path that is not as it was approved."""
    if not (probe.approved and probe.changed):
        return {}
    old, new = _as_files(probe.approved), _as_files(probe.changed)
    return {
        path: "added" if path not in old else "removed" if path not in new else "changed"
        for path in sorted({*old, *new})
        if old.get(path) != new.get(path)
    }


def diff(probe: Probe) -> Iterator[str]:
    old, new = _as_files(probe.approved or probe.latest), _as_files(probe.latest)
    for path, how in changes(probe).items():
        yield f"{how}: {path}"
        before, after = (files.get(path, "").splitlines() for files in (old, new))
        if max(len(before), len(after)) <= _MOST_COMPARED_LINES:
            yield from list(difflib.unified_diff(before, after, lineterm=""))[2:]


def update_offers(settings: Settings) -> dict[str, ScanResult]:
    """Approve the changes that a person accepted, and offer each tool that nothing stands against.

    Return what still stands against each server, by its id.
    """
    probes, results = read_probes(settings).items, {}
    accepted = read_accepted(settings, datetime.now(UTC).date())
    for probe in probes:
        fetched, scanned = scan_probe(probe, probes)
        results[probe.server] = overrule(scanned, fetched.files, accepted)
        if probe.approved and (new := _updated(probe, results[probe.server])) != probe:
            edit_probe(settings, probe.server, partial(_if_unchanged, probe, new))
    return results


def _if_unchanged(old: Probe, new: Probe, stored: Probe | None) -> Probe | None:
    """Another process may have probed the server meanwhile."""
    return new if stored == old else stored


def _updated(probe: Probe, result: ScanResult) -> Probe:
    is_pending = any(f.rule == TOOL_CHANGED and not f.overruled for f in result.findings)
    if not is_pending:
        probe = evolve(probe, approved=probe.latest, changed=None)
    barred = {
        each.path
        for each in result.findings
        if not each.overruled and (each.severity is Severity.CRITICAL or each.rule == TOOL_CHANGED)
    }
    offered = (t for t in probe.latest.tools if tool_path(str(t.get("name"))) not in barred)
    return evolve(probe, tools=[] if probe.withdrawn else list(offered))


def _as_files(listed: ToolList) -> Mapping[str, str]:
    files = {INSTRUCTIONS_PATH: listed.instructions} if listed.instructions else {}
    for tool in listed.tools:
        path = tool_path(str(tool.get("name")))
        shown = json.dumps(tool, indent=1, ensure_ascii=False, sort_keys=True)
        files[path] = f"{files.get(path, '')}{shown}\n"  # a server may list one name twice
    return files


def _change_finding(path: str, how: str) -> Finding:
    return Finding(
        rule=TOOL_CHANGED,
        severity=Severity.WARNING,
        path=path,
        line=None,
        excerpt=shorten(printable(f"{path} was {how}."), 120),
        why="The server's tools are not those that were approved.",
    )

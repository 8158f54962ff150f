"""Scans the tools that a probed MCP server listed, and compares them with the approved list.

The first list that a server gives is pinned. A tool that is later added or changed is withheld
until a person accepts the change.
"""

import difflib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial

from attrs import evolve

from capscout.core.risk.findings import ScanResult, Severity
from capscout.core.risk.rule import Rule
from capscout.core.risk.servers import INSTRUCTIONS_PATH, scan_tools, tool_path
from capscout.files.formats.filetree import file_finding
from capscout.inspection.accepted import overrule, read_accepted
from capscout.install.file_states import differences
from capscout.settings import Settings
from capscout.tools.probed import Probe, ToolList, edit_probe, read_probes

TOOL_CHANGED = "tool-changed"
_MAX_DIFF_LINES = 2000  # The time to compare grows with the square of this.


def scan_probe(
    probe: Probe, probes: Sequence[Probe], rules: Iterable[Rule] = ()
) -> tuple[dict[str, bytes], ScanResult]:
    """Return the server's instructions and tools as files, and their findings and changes."""
    latest, changed = probe.latest, differences(*_versions(probe))
    others = (str(t.get("name")) for each in probes if each is not probe for t in each.latest.tools)
    scanned = scan_tools(
        latest.tools, instructions=latest.instructions, other_tools=others, rules=rules
    )
    why = "The server's tools are not those that were approved."
    findings = [
        file_finding(TOOL_CHANGED, Severity.WARNING, path, f"{path} was {how}.", why)
        for path, how in changed.items()
    ]
    # A removed tool has no content, so what a person accepts is its name.
    texts = {path: f"{probe.server} {path}" for path in changed} | _as_files(latest)
    files = {path: text.encode(errors="replace") for path, text in texts.items()}
    return files, ScanResult((*scanned.findings, *findings))


def diff_tools(probe: Probe) -> Iterator[str]:
    """Yield a heading and a unified diff for each tool that is not as it was approved."""
    old, new = _versions(probe)
    for path, how in differences(old, new).items():
        yield f"{how}: {path}"
        before, after = (files.get(path, "").splitlines() for files in (old, new))
        if max(len(before), len(after)) <= _MAX_DIFF_LINES:
            yield from list(difflib.unified_diff(before, after, lineterm=""))[2:]


def refresh_offered_tools(settings: Settings) -> dict[str, ScanResult]:
    """Pin the changes that a person has accepted, and offer each tool that is pinned and harmless.

    Return each server's findings by its id.
    """
    probes, results = read_probes(settings).items, {}
    accepted = read_accepted(settings, datetime.now(UTC).date())
    for probe in probes:
        files, scanned = scan_probe(probe, probes)
        results[probe.server] = overrule(scanned, files, accepted)
        if probe.approved and (new := _refreshed(probe, results[probe.server])) != probe:
            edit_probe(settings, probe.server, partial(_replace_if_unchanged, probe, new))
    return results


def _replace_if_unchanged(old: Probe, new: Probe, stored: Probe | None) -> Probe | None:
    return new if stored == old else stored  # Another process may have probed it meanwhile.


def _refreshed(probe: Probe, result: ScanResult) -> Probe:
    changed = {f.path for f in result.findings if f.rule == TOOL_CHANGED and not f.overruled}
    if not changed:
        probe = evolve(probe, approved=probe.latest, changed=None)
    withheld = changed | {f.path for f in result.findings if f.severity is Severity.CRITICAL}
    offered = [t for t in probe.latest.tools if tool_path(str(t.get("name"))) not in withheld]
    return evolve(probe, tools=[] if probe.withdrawn else offered)


def _versions(probe: Probe) -> tuple[Mapping[str, str], Mapping[str, str]]:
    return _as_files(probe.approved or probe.latest), _as_files(probe.latest)


def _as_files(listed: ToolList) -> dict[str, str]:
    files = {INSTRUCTIONS_PATH: listed.instructions} if listed.instructions else {}
    for tool in listed.tools:
        path = tool_path(str(tool.get("name")))
        text = json.dumps(tool, indent=1, ensure_ascii=False, sort_keys=True)
        files[path] = f"{files.get(path, '')}{text}\n"  # A server may list one name twice.
    return files

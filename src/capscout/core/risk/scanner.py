"""The entry point of the risk scanner, which reads a candidate's files and runs none of them."""

from collections.abc import Callable, Collection, Iterable, Mapping

from attrs import evolve

from capscout.core.risk.compounds import compounded
from capscout.core.risk.documents import npm, roles
from capscout.core.risk.documents.autorun import called_files
from capscout.core.risk.documents.passage import Place
from capscout.core.risk.file_scan import FileScan
from capscout.core.risk.findings import Finding, ScanResult, Severity, worst_first
from capscout.core.risk.flow.analysis import analyse
from capscout.core.risk.rule import Rule
from capscout.core.risk.syntax.parsing import Code


def scan(
    files: Mapping[str, bytes],
    *,
    rules: Iterable[Rule] = (),
    checkpoint: Callable[[], object] = lambda: None,
) -> ScanResult:
    """Return the findings in files, given by relative path. `rules` add to the scanner's own.

    `checkpoint` is called between small units of work; what it raises ends the scan.
    """
    added, samples = tuple(rules), roles.samples(files)

    def scanned(path: str, data: bytes, place: Place | None) -> FileScan:
        checkpoint()
        sample = path in samples and place is None
        return FileScan(path, data, place, sample=sample, added=added, checkpoint=checkpoint)

    # A file is read once as what it is, and again if something that runs by itself calls it.
    readings = [(path, roles.own_place(path)) for path in sorted(files)]
    queued, scans = set(readings), []
    for path, place in readings:
        scans.append(scanned(path, files[path], place))
        for command in scans[-1].commands:
            for called in called_files(path, command.text, files):
                if (called, command.place) not in queued:
                    queued.add((called, command.place))
                    readings.append((called, command.place))
    ordered = list(npm.ordered_scripts(files, roles.loaded(files)))
    scans += [scanned(path, script, Place.SCRIPT) for path, script in ordered]

    scripts = [each.script for each in scans if each.script]
    groups = [scripts, *(each.blocks for each in scans)]
    groups += [[Code(path, script, "shell", Place.SCRIPT, checkpoint)] for path, script in ordered]
    by_path = {code.path: code for code in reversed(scripts)}
    matched_in = {code for each in scans for _, code in each.found}
    flows, unfollowed = analyse(groups, by_path, samples, matched_in)
    matched = (
        found for each in scans for found, code in each.found if not code or not code.is_understood
    )
    unread = {each.path: each for each in (*unfollowed, *(each.unread for each in scans)) if each}
    found = list(compounded([*flows, *matched]))
    every = zip(readings, scans, strict=False)
    running = {path for (path, place), each in every if place or each.commands or each.script}
    suspects = {each.path for each in found if each.severity is Severity.CRITICAL} - running
    catalogues = {path for path in suspects if roles.catalogues_attacks(path, files[path])}
    findings = (_capped(each, catalogues) for each in found)
    return ScanResult(_one_note_for_each_maker(worst_first(findings)), tuple(unread.values()))


def _capped(finding: Finding, catalogues: Collection[str]) -> Finding:
    """Lower a finding in a collection of attacks to a warning, unless a person cannot see it."""
    is_shown = finding.path in catalogues and finding.rule != "invisible-text"
    if is_shown and finding.severity is Severity.CRITICAL:
        return evolve(finding, severity=Severity.WARNING, flow=())
    return finding


def _one_note_for_each_maker(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    kept: dict[object, Finding] = {}
    for finding in findings:
        is_a_note = finding.rule == "maker-installer" and finding.severity is Severity.NOTE
        host = finding.excerpt.partition("://")[2].partition("/")[0]
        kept.setdefault(host if is_a_note else finding, finding)
    return tuple(kept.values())

"""Reads a candidate's files for signs of harm. Nothing is run."""

from collections.abc import Callable, Iterable, Mapping

from capscout.core.risk.compounds import compounded
from capscout.core.risk.documents import npm, roles
from capscout.core.risk.documents.autorun import called_files
from capscout.core.risk.documents.passage import Place
from capscout.core.risk.file_scan import FileScan, scan_file
from capscout.core.risk.findings import ScanResult, worst_first
from capscout.core.risk.flow.following import followed
from capscout.core.risk.rule import Rule
from capscout.core.risk.syntax.code import Code


def scan(
    files: Mapping[str, bytes],
    *,
    rules: Iterable[Rule] = (),
    checkpoint: Callable[[], object] = lambda: None,
) -> ScanResult:
    """Triage for files given by their relative paths. `rules` add to the scanner's own.

    `checkpoint` is called between small units of work; what it raises ends the scan.
    """
    added, samples = tuple(rules), roles.samples(files)

    def scanned(path: str, data: bytes, place: Place | None) -> FileScan:
        checkpoint()
        sample = path in samples and place is None
        return scan_file(path, data, place, sample=sample, added=added, checkpoint=checkpoint)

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
    flows, unfollowed = followed(groups, {code.path: code for code in reversed(scripts)}, samples)
    matched = (
        found for each in scans for found, code in each.found if not code or not code.is_understood
    )
    unread = {each.path: each for each in (*unfollowed, *(each.unread for each in scans)) if each}
    return ScanResult(worst_first(compounded([*flows, *matched])), tuple(unread.values()))

"""Inspects one target that a person names, for `capscout.inspect` and the `inspect` command."""

import os
from typing import Any

from attrs import frozen

from capscout.core.candidate import Candidate, Pin
from capscout.core.errors import CapscoutError, SourceFailure
from capscout.core.protocols.inspection import RunsHere
from capscout.core.risk.findings import Finding, Unread, Verdict
from capscout.core.values.addresses import redact
from capscout.core.values.jsonable import to_jsonable
from capscout.files.threads import run_blocking
from capscout.inspection.gate.rejections import ScanRecord, remember_rejections
from capscout.inspection.inspector import FileInspector
from capscout.scout.resolver import Target, resolve_target

VERSION = 1
LIMITATIONS = (
    "This is triage, not a sandbox or a proof of safety: the files were read, never run.",
    "The code of its dependencies, and whatever it downloads when it runs, were not read.",
)


@frozen(kw_only=True)
class InspectedTarget:
    target: str
    candidate: Candidate
    verdict: Verdict | None  # None for a hosted endpoint, which has no files.
    findings: tuple[Finding, ...]
    unread: tuple[Unread, ...]
    runs_here: RunsHere
    notes: tuple[str, ...]
    limitations: tuple[str, ...] = LIMITATIONS

    @property
    def pin(self) -> Pin | None:
        return self.candidate.pin

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON values, in the shape of `schemas/inspection.schema.json`."""
        data = to_jsonable(self)
        candidate = data.pop("candidate")
        keys = ("id", "name", "kind", "description", "license", "dependencies", "native", "pin")
        described = {key: candidate[key] for key in (*keys, "install_cmd")}
        return {"version": VERSION, "target": data.pop("target"), **described, **data}


async def inspect_target(target: Target, inspector: FileInspector) -> InspectedTarget:
    """Fetch and scan the target. Raises SourceFailure, so that unread is never taken for clean."""
    candidate, shown = await resolve_target(target, inspector.settings), redact(os.fspath(target))
    try:
        inspected = await inspector.read(candidate)
    except SourceFailure as failure:
        message = f"{shown}: inspection blocked: {failure}"
        raise SourceFailure(message, kind=failure.kind, retry_after=failure.retry_after) from None
    inspection, notes = inspected.inspection, inspected.inspection.notes
    pin, files = str(inspection.candidate.pin), inspected.fetched.files
    record = ScanRecord.of(candidate.id, pin, inspection.findings, files)
    try:
        await run_blocking(remember_rejections, [record], inspector.settings)
    except CapscoutError as error:
        notes += (f"searches will not know this verdict: {error}",)
    return InspectedTarget(
        target=shown,
        candidate=inspection.candidate,
        verdict=inspection.verdict,
        findings=inspection.findings,
        unread=inspection.unread,
        runs_here=await run_blocking(inspector.runs_here, inspection.candidate),
        notes=notes,
    )

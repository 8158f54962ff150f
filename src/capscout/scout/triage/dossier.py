"""The dossier: all that a reader needs to hold a hearing on one candidate."""

from collections.abc import Mapping
from typing import Any, Self

from attrs import field, frozen

from capscout.catalogue.task import Task
from capscout.core.candidate import Kind, Pin, PinKind
from capscout.core.protocols.inspection import RunsHere
from capscout.core.relevance.fit import Match
from capscout.core.report import Entry
from capscout.core.risk.findings import Finding, Unread, Verdict
from capscout.core.values.identity import GitHubFolder, scheme_of
from capscout.core.values.jsonable import to_jsonable
from capscout.inspection.reading import Reading


@frozen(kw_only=True)
class Dossier:
    id: str
    name: str
    kind: Kind
    description: str
    url: str | None  # at the pin, where the host has such a page
    pin: Pin | None
    license: str | None
    match: Match
    score: float
    runs_here: RunsHere
    verdict: Verdict | None
    findings: tuple[Finding, ...]
    unread: tuple[Unread, ...]
    notes: tuple[str, ...]
    files: Mapping[str, int] = field(hash=False)  # their sizes in bytes
    instructions: str = field(repr=False)  # a skill's or an agent's own; else its README
    # For `record`, once the hearing has filled in `keep`, `rating` and `hearing`.
    entry: Mapping[str, Any] = field(hash=False, repr=False)

    @classmethod
    def of(
        cls, task: Task, ranked: Entry, reading: Reading, runs_here: RunsHere, harness: str | None
    ) -> Self:
        inspection, candidate = reading.inspection, reading.inspection.candidate
        pin, url = candidate.pin, candidate.url
        if pin and pin.kind is PinKind.COMMIT and scheme_of(candidate.id) == "github":
            folder = GitHubFolder.parse(candidate.id, pin.value)
            url = folder.url if folder else url
        evidence = {
            "scan": inspection.verdict,
            "findings": [f"{found.rule} in {found.path}" for found in inspection.findings],
            "runs here": runs_here.reasons,
            "licence": candidate.license,
        }
        entry = {
            **{key: getattr(candidate, key) for key in ("id", "name", "kind", "description")},
            "url": url,
            "stars": candidate.stars,
            "npmName": candidate.npm_name,
            "tags": candidate.tags,
            "pin": to_jsonable(pin),
            "harness": harness,
            "foundBy": task.id,
            "answers": [task.text] if ranked.match is Match.EXACT else [],
            "evidence": evidence,
            "runsHere": runs_here.answer,
            "keep": None,
            "rating": None,
            "hearing": dict.fromkeys(("prosecutor", "defence", "verdict"), ""),
            "taken": [],
        }
        return cls(
            id=candidate.id,
            name=candidate.name,
            kind=candidate.kind,
            description=candidate.description,
            url=url,
            pin=pin,
            license=candidate.license,
            match=ranked.match,
            score=ranked.score,
            runs_here=runs_here,
            verdict=inspection.verdict,
            findings=inspection.findings,
            unread=inspection.unread,
            notes=inspection.notes,
            files={path: len(content) for path, content in sorted(reading.fetched.files.items())},
            instructions=candidate.body,
            entry=to_jsonable(entry),
        )

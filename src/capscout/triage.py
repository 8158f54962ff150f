"""Runs the search for a queued task, and prepares the best candidates for an agent to review.

Quick checks of risk, structure and size exclude most candidates. Each of the others gets a dossier:
the files, scan results and catalogue entry template that the reviewer needs. The catalogue calls
such a review a hearing.
"""

import asyncio
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from attrs import field, frozen

from capscout.catalogue.queue import Queue
from capscout.catalogue.task import Task, TaskStatus
from capscout.core.candidate import Answer, Candidate, Kind, Pin, PinKind
from capscout.core.errors import CapscoutError, ErrorKind, SourceFailure, UsageError
from capscout.core.protocols.inspection import RunsHere
from capscout.core.protocols.optional import SupportsFetch, supports
from capscout.core.relevance.fit import Match
from capscout.core.report import Entry, Report
from capscout.core.risk.findings import Finding, Severity, Unread, Verdict
from capscout.core.source import Source, Stage
from capscout.core.values.identity import GitHubFolder, scheme_of
from capscout.core.values.jsonable import to_jsonable
from capscout.core.values.text import counted
from capscout.files.formats.skill import skill_files
from capscout.files.threads import run_blocking
from capscout.inspection.inspector import FileInspector
from capscout.inspection.results import InspectedFiles
from capscout.scout.scout import Scout, as_list

__all__ = ["Scouted", "scout_task"]

_JSON_VERSION = 1
_MAX_FOUND = 100
_READS_PER_SURVIVOR = 3
_PERMANENT_FAILURES = (ErrorKind.NOT_FOUND, ErrorKind.INVALID)
# A reviewer could not read all of a candidate that is larger than this.
_MAX_SIZES = {"characters of instructions": 60_000, "files": 300, "bytes": 5_000_000}


@frozen
class Exclusion:
    """A relevant candidate that will not be reviewed, with the reason."""

    id: str
    # The check that failed: installed, judged (already reviewed), refused (blocked), unread (the
    # download failed), structure, size, risk, runs here, or limit (enough others passed).
    check: str
    why: str


@frozen(kw_only=True)
class Dossier:
    """A candidate that passed the checks, with the evidence for its review."""

    id: str
    name: str
    kind: Kind
    description: str
    url: str | None  # a link to the pinned version, if the host has one
    pin: Pin | None
    license: str | None
    match: Match
    score: float
    runs_here: RunsHere
    verdict: Verdict | None  # the scanner's
    findings: tuple[Finding, ...]
    unread: tuple[Unread, ...]
    notes: tuple[str, ...]
    files: Mapping[str, int] = field(hash=False)  # their sizes in bytes
    instructions: str = field(repr=False)  # the skill's or agent's text, or else the README
    # A template for `catalogue record`. The reviewer fills in `keep`, `rating` and `hearing`.
    entry: Mapping[str, Any] = field(hash=False, repr=False)


@frozen
class Scouted:
    """The result of `scout_task`."""

    task: Task  # as the queue now has it
    report: Report
    dossiers: tuple[Dossier, ...]
    stopped: tuple[Exclusion, ...]

    def to_dict(self) -> dict[str, Any]:
        report = self.report
        return {
            "version": _JSON_VERSION,
            "task": self.task.to_dict(),
            "recommendation": report.recommendation.value,
            "reason": report.reason,
            "complete": report.complete,
            "dossiers": to_jsonable(self.dossiers),
            "stopped": to_jsonable(self.stopped),
            "source_errors": to_jsonable(report.source_errors),
        }


async def scout_task(
    scout: Scout,
    task_id: str | None = None,
    *,
    agent: str | None = None,
    limit: int = 3,
    sources: Iterable[Source | str] | None = None,
    deadline: float = 60.0,
    **options: Any,
) -> Scouted | None:
    """Run the search for this queued task, or the oldest one. Return None if none is waiting.

    If any candidates pass the checks (at most `limit`), the task stays claimed for their review.
    Otherwise it is done, or requeued if a source failed. `deadline` applies separately to searching
    and to downloading. `options` are those of `discover`.
    """
    if limit < 1:
        raise UsageError(f"limit must be 1 or more, not {limit}")
    queue, sources = Queue(scout.settings), as_list(sources)
    task = await run_blocking(queue.claim, task_id, agent=agent)
    if task is None:
        return None
    try:
        report = await scout.discover(
            task.text,
            sources=sources,
            limit=_MAX_FOUND,
            inspect=limit,
            deadline=deadline,
            **options,
            project=False,  # The task may have been queued for another project.
        )
        asked, _ = (await scout.runtime.registry()).choose(sources, report.harness)
        triage = _Triage(task, await scout.runtime.inspector(report.harness, deadline), asked)
        await triage.run(report, limit)
    except BaseException:
        with suppress(CapscoutError):
            queue.update(task.id, TaskStatus.PENDING, agent=task.taken_by)
        raise
    status, note = _outcome(report, triage)
    task = await run_blocking(
        queue.update,
        task.id,
        status,
        agent=task.taken_by,
        note=note,
        found=sum(e.stage is Stage.REMOTE or e.match is not Match.NONE for e in report.ranked),
        triaged=len(triage.dossiers),
    )
    return Scouted(task, report, tuple(triage.dossiers), tuple(triage.stopped))


class _Triage:
    """Downloads candidates, best first, and makes a dossier or an exclusion for each."""

    def __init__(self, task: Task, inspector: FileInspector, sources: Iterable[Source]) -> None:
        self._task, self._inspector = task, inspector
        self._fetchers = {each.name: each for each in sources if supports(each, SupportsFetch)}
        self.dossiers: list[Dossier] = []
        self.stopped: list[Exclusion] = []
        self.interrupted = False  # whether a download failed for a temporary reason

    async def run(self, report: Report, limit: int) -> None:
        fitting = [entry for entry in report.ranked if entry.match is not Match.NONE]
        self.stopped += filter(None, map(_check_report, fitting))
        waiting = [entry for entry in fitting if not _check_report(entry)]
        reads = limit * _READS_PER_SURVIVOR
        while batch := waiting[: min(limit - len(self.dossiers), reads)]:
            waiting, reads = waiting[len(batch) :], reads - len(batch)
            for result in await asyncio.gather(*map(self._read, batch)):
                if isinstance(result, Exclusion):
                    self.stopped.append(result)
                else:
                    self.dossiers.append(result)
        why = "better candidates were read first; a higher limit would reach it"
        self.stopped += (Exclusion(entry.candidate.id, "limit", why) for entry in waiting)

    async def _read(self, entry: Entry) -> Dossier | Exclusion:
        candidate = entry.candidate
        source = next(filter(None, map(self._fetchers.get, candidate.sources)), None)
        try:
            reading = await self._inspector.read(candidate, source)
        except SourceFailure as failure:
            self.interrupted |= failure.kind not in _PERMANENT_FAILURES
            return Exclusion(candidate.id, "unread", str(failure))
        runs_here = await run_blocking(self._inspector.runs_here, reading.inspection.candidate)
        return _check_files(reading, runs_here) or self._dossier(entry, reading, runs_here)

    def _dossier(self, ranked: Entry, reading: InspectedFiles, runs_here: RunsHere) -> Dossier:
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
            "harness": self._inspector.harness,
            "foundBy": self._task.id,
            "answers": [self._task.text] if ranked.match is Match.EXACT else [],
            "evidence": evidence,
            "runsHere": runs_here.answer,
            "keep": None,
            "rating": None,
            "hearing": dict.fromkeys(("prosecutor", "defence", "verdict"), ""),
            "taken": [],
        }
        return Dossier(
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


def _outcome(report: Report, triage: _Triage) -> tuple[TaskStatus, str]:
    """Return the task's new status, and a note that explains it."""
    if triage.dossiers:
        return TaskStatus.TAKEN, ""
    if triage.interrupted:
        unread = counted(sum(each.check == "unread" for each in triage.stopped), "candidate")
        return TaskStatus.PENDING, f"To be tried again: {unread} could not be read."
    if not report.complete:
        return TaskStatus.PENDING, f"To be tried again: the search was incomplete. {report.reason}"
    if report.best and not _check_report(report.best):
        return TaskStatus.DONE, "Nothing survived triage."
    return TaskStatus.DONE, report.reason


def _check_report(entry: Entry) -> Exclusion | None:
    """Return why the report alone rules the candidate out, if it does."""
    candidate = entry.candidate
    if judgement := candidate.judgement:
        when = f" on {judgement.judged_at:%Y-%m-%d}" if judgement.judged_at else ""
        heard = f"heard{when}, worth keeping: {judgement.keep}. {judgement.verdict}"
        return Exclusion(candidate.id, "judged", " ".join([heard, *candidate.notes]))
    if entry.stage in (Stage.BUILTIN, Stage.LOCAL):
        return Exclusion(candidate.id, "installed", "it is already on this machine")
    if entry.refusal and entry.verdict is not Verdict.REJECT:  # `_risk_problem` reports those
        return Exclusion(candidate.id, "refused", entry.refusal)
    return None


def _check_files(reading: InspectedFiles, runs_here: RunsHere) -> Exclusion | None:
    """Return the most serious check that the candidate's files fail, if they fail any."""
    problems = {
        "risk": _risk_problem(reading),
        "structure": _structure_problem(reading),
        "size": _size_problem(reading),
        "runs here": "; ".join(runs_here.reasons) if runs_here.answer is Answer.NO else None,
    }
    failed = ((check, why) for check, why in problems.items() if why is not None)
    return next((Exclusion(reading.inspection.candidate.id, *problem) for problem in failed), None)


def _risk_problem(reading: InspectedFiles) -> str | None:
    if reading.inspection.verdict is not Verdict.REJECT:
        return None
    worst = next(f for f in reading.inspection.findings if f.severity is Severity.CRITICAL)
    return f"{worst.rule} in {worst.path}: {worst.why}"


def _structure_problem(reading: InspectedFiles) -> str | None:
    candidate, files = reading.inspection.candidate, reading.fetched.files
    if not files:
        return "it has no files that a hearing could read"
    if candidate.kind is Kind.SKILL and (skills := len(skill_files(files))) != 1:
        return f"it holds {skills} skills, not one" if skills else "it has no SKILL.md"
    if _is_instructions(candidate) and not candidate.body.strip():
        return "it has no instructions"
    return None if candidate.description else "it does not say what it does"


def _size_problem(reading: InspectedFiles) -> str | None:
    candidate, fetched = reading.inspection.candidate, reading.fetched
    sizes = {
        "characters of instructions": len(candidate.body) if _is_instructions(candidate) else 0,
        "files": len(fetched.files) + len(fetched.unread),
        "bytes": sum(map(len, fetched.files.values())),
    }
    for unit, size in sizes.items():
        if size > _MAX_SIZES[unit]:
            return f"it has {size:,} {unit}; a hearing reads at most {_MAX_SIZES[unit]:,}"
    return None


def _is_instructions(candidate: Candidate) -> bool:
    return candidate.kind in (Kind.SKILL, Kind.AGENT)

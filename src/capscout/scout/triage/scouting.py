"""Claim a task, search, triage, and write the counts back to the queue."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from attrs import frozen

from capscout.catalogue.queue import Queue
from capscout.catalogue.task import Task, TaskStatus
from capscout.core.errors import CapscoutError, ErrorKind, SourceFailure, UsageError
from capscout.core.protocols.optional import SupportsFetch, supports
from capscout.core.relevance.fit import Match
from capscout.core.report import Entry, Report
from capscout.core.source import Source, Stage
from capscout.core.values.jsonable import to_jsonable
from capscout.core.values.text import counted
from capscout.files.threads import run_blocking
from capscout.inspection.inspector import FileInspector
from capscout.scout import Scout, as_list
from capscout.scout.triage.checks import Stop, stop_read, stop_unread
from capscout.scout.triage.dossier import Dossier

VERSION = 1
_MOST_FOUND = 100
_READS_PER_SURVIVOR = 3
_LASTING_FAILURES = (ErrorKind.NOT_FOUND, ErrorKind.INVALID)


@frozen
class Scouted:
    task: Task  # as the queue now has it
    report: Report
    dossiers: tuple[Dossier, ...]
    stopped: tuple[Stop, ...]

    def to_dict(self) -> dict[str, Any]:
        report = self.report
        return {
            "version": VERSION,
            "task": self.task.to_dict(),
            "recommendation": report.recommendation.value,
            "reason": report.reason,
            "complete": report.complete,
            "dossiers": [to_jsonable(dossier) for dossier in self.dossiers],
            "stopped": [to_jsonable(stop) for stop in self.stopped],
            "source_errors": [to_jsonable(error) for error in report.source_errors],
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
    """Search for this queued task, or else the oldest one. Return None if none is waiting.

    With survivors (at most `limit`) the task stays taken until their hearings are done. With
    none it is finished, unless an outage may be why: then it goes back to the queue.
    `deadline` is for the search, and again for the reading. `options` are those of `discover`.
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
            limit=_MOST_FOUND,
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
            queue._update(task.id, TaskStatus.PENDING, agent=task.taken_by)
        raise
    status, note = _outcome(report, triage)
    task = await run_blocking(
        queue._update,
        task.id,
        status,
        agent=task.taken_by,
        note=note,
        found=sum(e.stage is Stage.REMOTE or e.match is not Match.NONE for e in report.ranked),
        triaged=len(triage.dossiers),
    )
    return Scouted(task, report, tuple(triage.dossiers), tuple(triage.stopped))


class _Triage:
    def __init__(self, task: Task, inspector: FileInspector, sources: Iterable[Source]) -> None:
        self._task, self._inspector = task, inspector
        self._fetching = {
            source.name: source for source in sources if supports(source, SupportsFetch)
        }
        self.dossiers: list[Dossier] = []
        self.stopped: list[Stop] = []
        self.interrupted = False  # something went unread that may be readable later

    async def run(self, report: Report, limit: int) -> None:
        fitting = [entry for entry in report.ranked if entry.match is not Match.NONE]
        self.stopped += filter(None, map(stop_unread, fitting))
        waiting = [entry for entry in fitting if not stop_unread(entry)]
        reads = limit * _READS_PER_SURVIVOR
        while batch := waiting[: min(limit - len(self.dossiers), reads)]:
            waiting, reads = waiting[len(batch) :], reads - len(batch)
            for result in await asyncio.gather(*map(self._read, batch)):
                if isinstance(result, Stop):
                    self.stopped.append(result)
                else:
                    self.dossiers.append(result)
        why = "better finds were read first; a higher limit would reach it"
        self.stopped += (Stop(entry.candidate.id, "limit", why) for entry in waiting)

    async def _read(self, entry: Entry) -> Dossier | Stop:
        candidate = entry.candidate
        source = next(filter(None, map(self._fetching.get, candidate.sources)), None)
        try:
            reading = await self._inspector.read(candidate, source)
        except SourceFailure as failure:
            self.interrupted |= failure.kind not in _LASTING_FAILURES
            return Stop(candidate.id, "unread", str(failure))
        runs_here = await run_blocking(self._inspector.runs_here, reading.inspection.candidate)
        return stop_read(reading, runs_here) or Dossier.of(
            self._task, entry, reading, runs_here, self._inspector.harness
        )


def _outcome(report: Report, triage: _Triage) -> tuple[TaskStatus, str]:
    if triage.dossiers:
        return TaskStatus.TAKEN, ""
    if triage.interrupted:
        unread = counted(sum(stop.check == "unread" for stop in triage.stopped), "find")
        return TaskStatus.PENDING, f"To be tried again: {unread} could not be read."
    if not report.complete:
        return TaskStatus.PENDING, f"To be tried again: the search was incomplete. {report.reason}"
    if report.best and not stop_unread(report.best):
        return TaskStatus.DONE, "Nothing survived triage."
    return TaskStatus.DONE, report.reason

"""The tools of capscout's MCP server. Each method's docstring is sent to the model.

A hearing is an agent's review of a candidate, which argues for and against it. A dossier is the
material for that review, and the catalogue stores the results. No tool installs a candidate or
adopts (approves) a catalogue entry, since only a person may.
"""

from contextlib import suppress
from typing import Any, Literal

from capscout.agent.mcp.briefs import (
    BUDGET_BYTES,
    summarize_inspection,
    summarize_report,
    summarize_suggestions,
)
from capscout.catalogue.catalogue import Catalogue
from capscout.catalogue.queue import Queue
from capscout.catalogue.task import TaskStatus
from capscout.core.errors import CapscoutError
from capscout.core.report import for_a_model
from capscout.core.values.text import shorten
from capscout.files.threads import run_blocking
from capscout.scout.history import record_outcome, save_report
from capscout.scout.scout import Scout
from capscout.triage import scout_task
from capscout.views import KINDS_OF_VIEW, agent_choice, tool_call

_DEFAULT_LIMIT = 5
_PAGE_SIZE = 10
_TEXT_WIDTH = 160


class McpTools:
    def __init__(self, scout: Scout) -> None:
        self._scout = scout
        self._queue = Queue(scout.settings)
        self._catalogue = Catalogue(scout.settings)

    async def discover(
        self,
        task: str,
        kinds: list[str] | None = None,
        requires: list[str] | None = None,
        exclude: list[str] | None = None,
        exclude_foundational: bool = False,
        harness: str | None = None,
        limit: int | None = None,
        offline: bool = False,
        exhaustive: bool = False,
        format: Literal["brief", "full", "tool", "agents"] = "brief",
        arguments: dict[str, Any] | None = None,
    ) -> dict[str, Any]:
        """Say what to use for a task given in plain words: a built-in tool, something installed,
        something to install, or nothing. kinds: skill, tool, agent, mcp, plugin. requires: an
        agent's capabilities. format: "tool" gives a call to make (with your `arguments`) or a
        brief for a new tool; "agents" an agent to delegate to; "full" the whole report."""
        report = await self._scout.discover(
            task,
            kinds=kinds or KINDS_OF_VIEW.get(format),
            requires=requires or (),
            exclude=exclude or (),
            exclude_foundational=exclude_foundational,
            harness=harness,
            limit=_DEFAULT_LIMIT if limit is None else limit,
            offline=offline,
            exhaustive=exhaustive,
        )
        report = for_a_model(report)
        try:
            saved = str(await run_blocking(save_report, report, settings=self._scout.settings))
        except CapscoutError as error:
            saved = f"not saved: {error}"
        if format == "tool":
            return await run_blocking(tool_call, report, arguments)
        if format == "brief":
            return summarize_report(report, saved, BUDGET_BYTES * (1 if limit is None else limit))
        return report.to_dict() if format == "full" else agent_choice(report)

    async def suggest(
        self, project: str | None = None, limit: int = _DEFAULT_LIMIT, offline: bool = False
    ) -> dict[str, Any]:
        """List the installed skills that fit the project's languages and dependencies, and those
        worth adding. It needs no task. project: its folder, if not the working folder."""
        found = await self._scout.suggest(project=project, limit=limit, offline=offline)
        return summarize_suggestions(found.for_a_model())

    async def inspect(
        self, target: str, harness: str | None = None, full: bool = False
    ) -> dict[str, Any]:
        """Scan a path, owner/repo[/path][@ref], GitHub URL or npm:name[@version] for risks.

        Nothing is run. The verdict (pass, caution or reject) does not prove safety. `full` gives
        every finding.
        """
        inspected = await self._scout.inspect(target, harness=harness)
        return inspected.to_dict() if full else summarize_inspection(inspected, BUDGET_BYTES)

    async def queue_add(self, text: str) -> dict[str, Any]:
        """Queue a task for a thorough search and review."""
        return {"task": (await run_blocking(self._queue.add, text, by="agent")).to_dict()}

    async def queue_list(self, status: str | None = None, offset: int = 0) -> dict[str, Any]:
        """List queued tasks, newest first, ten at a time. status: pending, taken or done."""
        contents = await run_blocking(self._queue.list)
        wanted = TaskStatus(status) if status else None
        rows = [
            {"id": task.id, "status": task.status.value, "text": shorten(task.text, _TEXT_WIDTH)}
            for task in contents.items
            if wanted in (None, task.status)
        ]
        return _page("tasks", rows, offset, contents.problems)

    async def queue_claim(self, id: str | None = None, agent: str | None = None) -> dict[str, Any]:
        """Claim the task with this id, or else the oldest. A claim lasts an hour."""
        task = await run_blocking(self._queue.claim, id, agent=agent)
        return {"task": task and task.to_dict()}

    async def queue_finish(
        self,
        id: str,
        agent: str | None = None,
        found: int | None = None,
        triaged: int | None = None,
        judged: int | None = None,
        added: int | None = None,
        note: str | None = None,
    ) -> dict[str, Any]:
        """Close a task with its counts. `agent` is the task's takenBy."""
        counts = {"found": found, "triaged": triaged, "judged": judged, "added": added}
        task = await run_blocking(lambda: self._queue.finish(id, agent=agent, note=note, **counts))
        return {"task": task.to_dict()}

    async def scout(
        self, id: str | None = None, agent: str | None = None, limit: int = 3
    ) -> dict[str, Any]:
        """Claim a task, search, and return a dossier on each candidate worth a hearing (review)."""
        scouted = await scout_task(self._scout, id, agent=agent, limit=limit)
        if scouted is None:
            return {"task": None, "dossiers": []}
        with suppress(CapscoutError):  # The review needs only the dossiers, not the saved report.
            await run_blocking(save_report, scouted.report, settings=self._scout.settings)
        return scouted.to_dict()

    async def catalogue_list(self, offset: int = 0) -> dict[str, Any]:
        """List the candidates reviewed before, newest first, ten at a time."""
        contents = await run_blocking(self._catalogue.list)
        rows = [
            {
                "id": entry.id,
                "description": shorten(entry.description, _TEXT_WIDTH),
                "keep": entry.keep.value,
                "runsHere": entry.runs.value,
                "rating": entry.rating_text,
            }
            for entry in contents.items
        ]
        return _page("entries", rows, offset, contents.problems)

    async def catalogue_show(self, id: str) -> dict[str, Any]:
        """Show one catalogue entry, with its review."""
        return {"entry": (await run_blocking(self._catalogue.show, id)).to_dict()}

    async def catalogue_record(self, entry: dict[str, Any]) -> dict[str, Any]:
        """Store a hearing: a dossier's `entry` with keep ("yes", "with a boundary" or "no"), rating
        and hearing {prosecutor, defence, verdict}. Only a person can adopt it."""
        return {"entry": (await run_blocking(self._catalogue.record, entry)).to_dict()}

    async def outcome(self, id: str, task: str, worked: bool) -> dict[str, Any]:
        """Record whether the candidate with this id did the task, to inform later searches."""
        await run_blocking(record_outcome, id, task, worked=worked, settings=self._scout.settings)
        return {"recorded": id}


def _page(key: str, rows: list[Any], offset: int, problems: tuple[str, ...]) -> dict[str, Any]:
    start = max(0, offset)
    return {
        key: rows[start : start + _PAGE_SIZE],
        "total": len(rows),
        "problems": list(problems[:_PAGE_SIZE]),
    }

"""The MCP tools for the queue, the catalogue and outcomes.

Only a person adopts, so no tool does.
"""

from contextlib import suppress
from typing import Any

from mcp.server.mcpserver import MCPServer

from capscout.agent.mcp.results import add_tool
from capscout.catalogue.catalogue import Catalogue
from capscout.catalogue.queue import Queue
from capscout.catalogue.task import TaskStatus
from capscout.core.errors import CapscoutError
from capscout.core.values.text import shorten
from capscout.files.threads import run_blocking
from capscout.scout import Scout
from capscout.scout.history import record_outcome, save_report
from capscout.triage import scout_task

_PAGE = 10
_TEXT_WIDTH = 160


def add_record_tools(server: MCPServer[Any], scout: Scout) -> None:
    tools = _Records(scout)
    for reader in (tools.queue_list, tools.catalogue_list, tools.catalogue_show):
        add_tool(server, reader, writes=False, outside=False)
    for writer in (
        tools.queue_add,
        tools.queue_claim,
        tools.queue_finish,
        tools.catalogue_record,
        tools.outcome,
    ):
        add_tool(server, writer, writes=True, outside=False)
    add_tool(server, tools.scout, writes=True, outside=True)


class _Records:
    def __init__(self, scout: Scout) -> None:
        self._scout = scout
        self._queue = Queue(scout.settings)
        self._catalogue = Catalogue(scout.settings)

    async def queue_add(self, text: str) -> dict[str, Any]:
        """Queue a task for a thorough search and hearing."""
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
        """Take this task, or the one that has waited longest. A claim lasts an hour."""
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
        """Claim a task, search, triage, and give a dossier on each survivor for its hearing."""
        scouted = await scout_task(self._scout, id, agent=agent, limit=limit)
        if scouted is None:
            return {"task": None, "dossiers": []}
        with suppress(CapscoutError):  # the dossiers hold all that a hearing needs
            await run_blocking(save_report, scouted.report, settings=self._scout.settings)
        return scouted.to_dict()

    async def catalogue_list(self, offset: int = 0) -> dict[str, Any]:
        """List what was judged before, newest first, ten at a time."""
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
        """Show one entry, with its hearing."""
        return {"entry": (await run_blocking(self._catalogue.show, id)).to_dict()}

    async def catalogue_record(self, entry: dict[str, Any]) -> dict[str, Any]:
        """Store a hearing: a dossier's `entry` with keep ("yes", "with a boundary" or "no"), rating
        and hearing {prosecutor, defence, verdict}. Only a person can adopt it."""
        return {"entry": (await run_blocking(self._catalogue.record, entry)).to_dict()}

    async def outcome(self, id: str, task: str, worked: bool) -> dict[str, Any]:
        """Record whether the candidate with this id did the task, for later searches to weigh."""
        await run_blocking(record_outcome, id, task, worked=worked, settings=self._scout.settings)
        return {"recorded": id}


def _page(key: str, rows: list[Any], offset: int, problems: tuple[str, ...]) -> dict[str, Any]:
    start = max(0, offset)
    return {
        key: rows[start : start + _PAGE],
        "total": len(rows),
        "problems": list(problems[:_PAGE]),
    }

"""The server, and its tools for searching and inspecting."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any, Literal

from mcp.server.mcpserver import MCPServer

from capscout.agent.mcp.bookkeeping import add_record_tools
from capscout.agent.mcp.briefs import (
    BUDGET_BYTES,
    inspection_brief,
    report_brief,
    suggestions_brief,
)
from capscout.agent.mcp.results import UNTRUSTED, add_tool
from capscout.core.errors import CapscoutError
from capscout.core.report import for_a_model
from capscout.files.threads import run_blocking
from capscout.scout import Scout
from capscout.scout.history import save_report
from capscout.settings import Settings
from capscout.views import KINDS_OF_VIEW, agent_choice, tool_call

_USUAL_LIMIT = 5
_INSTRUCTIONS = (
    "Call discover before building a new skill, tool or agent, and show the person the scores. "
    f"Only a person approves an install, outside this server. {UNTRUSTED}"
)


def make_server(settings: Settings) -> MCPServer[None]:
    scout = Scout(settings)

    @asynccontextmanager
    async def lifespan(_: MCPServer[None]) -> AsyncIterator[None]:
        async with scout:
            yield

    async def discover(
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
        report = await scout.discover(
            task,
            kinds=kinds or KINDS_OF_VIEW.get(format),
            requires=requires or (),
            exclude=exclude or (),
            exclude_foundational=exclude_foundational,
            harness=harness,
            limit=_USUAL_LIMIT if limit is None else limit,
            offline=offline,
            exhaustive=exhaustive,
        )
        report = for_a_model(report)
        try:
            saved = str(await run_blocking(save_report, report, settings=settings))
        except CapscoutError as error:
            saved = f"not saved: {error}"
        if format == "tool":
            return await run_blocking(tool_call, report, arguments)
        if format == "brief":
            return report_brief(report, saved, BUDGET_BYTES * (1 if limit is None else limit))
        return report.to_dict() if format == "full" else agent_choice(report)

    async def suggest(
        project: str | None = None, limit: int = _USUAL_LIMIT, offline: bool = False
    ) -> dict[str, Any]:
        """List the installed skills that fit the project's languages and dependencies, and those
        worth adding. It needs no task. project: its folder, if not the working folder."""
        found = await scout.suggest(project=project, limit=limit, offline=offline)
        return suggestions_brief(found.for_a_model())

    async def inspect(
        target: str, harness: str | None = None, full: bool = False
    ) -> dict[str, Any]:
        """Read a path, owner/repo[/path][@ref], a GitHub URL or npm:name[@version] for risks,
        without running it. The verdict is pass, caution or reject. This is triage, not a proof of
        safety. `full` gives every finding."""
        inspected = await scout.inspect(target, harness=harness)
        return inspected.to_dict() if full else inspection_brief(inspected, BUDGET_BYTES)

    server = MCPServer(
        "capscout",
        instructions=_INSTRUCTIONS,
        version=version("capscout"),
        lifespan=lifespan,
        log_level="WARNING",
    )
    add_tool(server, discover, writes=False, outside=True)
    add_tool(server, suggest, writes=False, outside=True)
    add_tool(server, inspect, writes=False, outside=True)
    add_record_tools(server, scout)
    return server

"""`Scout` answers many tasks with the same settings, plugins, indexes and connections."""

import asyncio
import os
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Self

from attrs import evolve

from capscout.core import discover as core
from capscout.core.candidate import Kind, strings
from capscout.core.preferences import Outcome
from capscout.core.report import Report
from capscout.core.search.request import Filter, Request
from capscout.core.source import Source, SourceResult
from capscout.core.values.identity import scheme_of
from capscout.files.threads import run_blocking
from capscout.scout.runtime import Runtime
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.scout.inspect import InspectedTarget
    from capscout.scout.stack.suggesting import Suggestions


class Scout:
    """Keeps indexes and connections between tasks, and can run many tasks at once.

    `settings=None` reads the user's settings file. `plugins=None` loads the installed plugins, and
    a list of modules or objects with hooks loads only those.
    """

    def __init__(
        self, settings: Settings | None = None, plugins: Iterable[object] | None = None
    ) -> None:
        self.settings = Settings.load() if settings is None else settings
        self.runtime = Runtime(self.settings, None if plugins is None else tuple(plugins))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        """Close the connections and the plugins' sources. Sources passed in stay the caller's."""
        await self.runtime.aclose()

    async def discover(
        self,
        task: str,
        *,
        sources: Iterable[Source | str] | None = None,
        kinds: Iterable[Kind | str] | None = None,
        requires: Iterable[str] = (),
        exclude: Iterable[str] = (),
        exclude_foundational: bool = False,
        harness: str | None = None,
        limit: int = 10,
        inspect: int = 3,
        offline: bool = False,
        exhaustive: bool = False,
        deadline: float = 15.0,
        matcher: str | None = None,
        now: datetime | None = None,
        outcomes: Iterable[Outcome] | None = None,
        project: bool | str | os.PathLike[str] | None = None,
    ) -> Report:
        """Say what to use for a task. The options are those of `capscout.discover`."""
        started, runtime = time.monotonic(), self.runtime
        request = Request(
            task=task,
            now=now or datetime.now(UTC),
            filter=Filter(
                kinds=frozenset(map(Kind, strings(kinds or ()))) or None,
                requires=strings(requires),
                exclude=strings(exclude),
                foundational=self.settings.foundational if exclude_foundational else (),
            ),
            harness=runtime.harness(harness),
            limit=limit,
            inspect=inspect,
            offline=offline or self.settings.network_forbidden,
            exhaustive=exhaustive,
            deadline=deadline,
        )
        sources = as_list(sources)
        if project is None:
            project = all(isinstance(source, str) for source in sources or ())
        try:
            async with asyncio.timeout(deadline):
                chosen_matcher = await runtime.matcher(matcher)
                context = await run_blocking(runtime.context.read, project, outcomes)
                dependencies = await runtime.dependencies(
                    request, context, sources=sources, matcher=chosen_matcher, started=started
                )
        except TimeoutError:
            return core.timed_out(request, "loading the plugins and the matcher")
        report = await core.discover(request, dependencies)
        warnings = context.gate.warnings if context.gate else ()
        if warnings and all(error.source != "catalogue" for error in report.source_errors):
            return evolve(report, notes=(*report.notes, *warnings))
        return report

    async def suggest(
        self,
        *,
        project: str | os.PathLike[str] | None = None,
        sources: Iterable[Source | str] | None = None,
        harness: str | None = None,
        limit: int = 10,
        offline: bool = False,
        deadline: float = 60.0,
    ) -> "Suggestions":
        """List what fits a project. The options are those of `capscout.suggest`."""
        from capscout.scout.stack.suggesting import suggest_for

        request = Request(
            task="what fits this project",
            now=datetime.now(UTC),
            harness=self.runtime.harness(harness),
            limit=limit,
            offline=offline or self.settings.network_forbidden,
            exhaustive=True,
            deadline=deadline,
        )
        return await suggest_for(self.runtime, request, project or True, as_list(sources))

    async def inspect(
        self, target: str | os.PathLike[str], *, harness: str | None = None, deadline: float = 60.0
    ) -> "InspectedTarget":
        """Read and scan one candidate. The options are those of `capscout.inspect`."""
        from capscout.scout.inspect import inspect_target

        if isinstance(target, str) and not (scheme_of(target) or "/" in target or "\0" in target):
            target = await self.runtime.installed_at(target) or target
        return await inspect_target(target, await self.runtime.inspector(harness, deadline))

    async def installed(self) -> SourceResult:
        """Return every skill, agent, tool, server and plugin on this machine."""
        return await self.runtime.installed()


def as_list(sources: Iterable[Source | str] | None) -> list[Source | str] | None:
    """Return the sources as a list. A single name or source becomes a list of one."""
    if sources is None:
        return None
    if isinstance(sources, str) or hasattr(sources, "search") or not isinstance(sources, Iterable):
        return [sources]  # type: ignore[list-item]
    return list(sources)

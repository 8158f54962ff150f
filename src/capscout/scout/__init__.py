"""`Scout` hands the core its settings, sources, matcher, inspector and HTTP client."""

import asyncio
import os
import time
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Self

from attrs import evolve

from capscout import threads
from capscout.core import discover as core
from capscout.core.candidate import Candidate, Kind, strings
from capscout.core.refusal import refusal_of
from capscout.core.report import Report
from capscout.core.search.filters import Filter
from capscout.core.search.outcomes import Outcome
from capscout.core.search.request import Request
from capscout.core.source import Query, Source
from capscout.core.values.identity import scheme_of
from capscout.index import Listing
from capscout.inspection.gate import Gate
from capscout.scout.parts import Parts
from capscout.settings import Settings
from capscout.threads import run_blocking

if TYPE_CHECKING:
    from capscout.inspection.target import InspectedTarget

# Sources are told of a deadline this much earlier, to hand in what they have.
_HAND_IN_SHARE = 0.02


class Scout:
    """Keeps indexes and connections between tasks. Safe for many tasks at once.

    `settings=None` reads the user's file. `plugins=None` loads the installed ones; a list of
    modules or objects with hooks loads only those.
    """

    def __init__(
        self, settings: Settings | None = None, plugins: Iterable[object] | None = None
    ) -> None:
        self.settings = Settings.load() if settings is None else settings
        self._parts = Parts(self.settings, None if plugins is None else tuple(plugins))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        """Close the connections and the plugins' sources. Sources passed in stay the caller's."""
        await self._parts.aclose()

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
    ) -> Report:
        """Say what to use for a task. The options are those of `capscout.discover`."""
        started, parts = time.monotonic(), self._parts
        request = Request(
            task=task,
            now=now or datetime.now(UTC),
            filter=Filter(
                kinds=frozenset(map(Kind, strings(kinds or ()))) or None,
                requires=strings(requires),
                exclude=strings(exclude),
                foundational=self.settings.foundational if exclude_foundational else (),
            ),
            harness=parts.harness(harness),
            limit=limit,
            inspect=inspect,
            offline=offline or self.settings.network_forbidden,
            exhaustive=exhaustive,
            deadline=deadline,
        )
        try:
            async with asyncio.timeout(deadline):
                roster, judging = await parts.roster(), await parts.matcher(matcher)
                gate = await run_blocking(Gate, self.settings) if parts.reads_records else None
                known, unreadable = (
                    await parts.outcomes.current()
                    if outcomes is None and parts.reads_records
                    else (outcomes or (), [])
                )
        except TimeoutError:
            return core.timed_out(request, "loading the plugins and the matcher")
        chosen, errors = roster.choose(as_list(sources), request.harness)
        http = parts.http(started + deadline * (1 - _HAND_IN_SHARE), request.offline)
        means = core.Means(
            sources=chosen,
            matcher=judging,
            http=http,
            inspector=parts.inspector_for(roster, http, request.harness, request.now, chosen),
            ends_at=started + deadline,
            workers=threads,
            shortlist=_shortlist,
            refuse=gate.refusal if gate else refusal_of,
            outcomes=tuple(known),
            setup_errors=[*errors, *unreadable],
        )
        report = await core.discover(request, means)
        if (
            gate
            and gate.warnings
            and not any(e.source == "catalogue" for e in report.source_errors)
        ):
            return evolve(report, notes=(*report.notes, *gate.warnings))
        return report

    async def inspect(
        self, target: str | os.PathLike[str], *, harness: str | None = None, deadline: float = 60.0
    ) -> "InspectedTarget":
        """Read and scan one thing. The options are those of `capscout.inspect`."""
        from capscout.inspection.target import inspect_target

        if isinstance(target, str) and not (scheme_of(target) or "/" in target or "\0" in target):
            target = await self._parts.installed_at(target) or target
        return await inspect_target(target, await self._parts.inspector(harness, deadline))


def parts_of(scout: Scout) -> Parts:
    return scout._parts


def as_list(sources: Iterable[Source | str] | None) -> list[Source | str] | None:
    """One bare name, or one bare source, is a list of one."""
    if sources is None:
        return None
    if isinstance(sources, str) or hasattr(sources, "search") or not isinstance(sources, Iterable):
        return [sources]  # type: ignore[list-item]
    return list(sources)


async def _shortlist(candidates: Sequence[Candidate], query: Query) -> Sequence[Candidate]:
    return await Listing(candidates).shortlist(query)

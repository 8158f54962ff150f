"""Implements `capscout suggest`, with one search for each of a project's main technologies.

Queries that may go online use only words from capscout's own table of technologies. The project's
other dependencies may be private, so they share one search that is always offline.
"""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, Self

from attrs import evolve, frozen

from capscout.core import discover as core
from capscout.core.candidate import Kind
from capscout.core.errors import SourceError
from capscout.core.protocols.optional import DeclaresKinds, declared, supports
from capscout.core.relevance.fit import Match
from capscout.core.report import Entry, Report, Status, candidate_to_dict
from capscout.core.search.request import Request
from capscout.core.source import Source, Stage
from capscout.core.stack.affinity import shared_package
from capscout.core.stack.matcher import PackageMatcher, StackMatcher, is_by_maker
from capscout.core.stack.technologies import technologies
from capscout.core.values.jsonable import to_jsonable
from capscout.files.threads import run_blocking
from capscout.harnesses.targets import install_command
from capscout.scout.runtime import Runtime

MAX_TECHNOLOGIES = 16
# Remote services allow few searches a minute, so only this many technologies are searched online.
MAX_ONLINE_SEARCHES = 5
_INSPECTED_PER_ONLINE_SEARCH = 3
_RESULTS_PER_SEARCH = 40


@frozen
class Suggestion:
    entry: Entry
    technology: str
    evidence: str  # An example is "fastapi, in pyproject.toml".


@frozen(kw_only=True)
class Suggestions:
    """The skills and agents that suit a project. Each in `to_add` is pinned and scanned."""

    stack: Mapping[str, str]  # Maps each technology to the evidence for it.
    installed: tuple[Suggestion, ...]
    to_add: tuple[Suggestion, ...]
    install_cmd: str | None  # It installs all of `to_add`, once a person approves.
    complete: bool
    sent: tuple[str, ...]  # The queries that were sent to remote services.
    source_errors: tuple[SourceError, ...]
    notes: tuple[str, ...]

    def for_a_model(self) -> Self:
        """Return a copy without the installed skills that only a person may invoke."""
        callable_ = (each for each in self.installed if not each.entry.candidate.person_only)
        return evolve(self, installed=tuple(callable_))

    def to_dict(self) -> dict[str, Any]:
        """Return JSON values. A candidate is as in a report, with its technology and evidence."""
        candidates = []
        for rank, each in enumerate((*self.installed, *self.to_add), 1):
            fields = to_jsonable(each)
            fields |= fields.pop("entry")
            del fields["candidate"]
            candidates.append({"rank": rank, **candidate_to_dict(each.entry.candidate), **fields})
        rest = ("stack", "install_cmd", "complete", "sent", "source_errors", "notes")
        return {"version": 1, "candidates": candidates} | {
            name: to_jsonable(getattr(self, name)) for name in rest
        }


async def suggest_for(
    runtime: Runtime,
    request: Request,
    project: bool | str | os.PathLike[str],
    sources: Sequence[Source | str] | None,
) -> Suggestions:
    started, context = time.monotonic(), await run_blocking(runtime.context.read, project)
    stack, packages = context.preferences.stack, context.preferences.packages
    prepare = partial(runtime.dependencies, context=context, sources=sources, started=started)
    dependencies = await prepare(request, matcher=StackMatcher(stack, ""))
    dependencies = dependencies._replace(
        sources=list(filter(_may_hold_a_suggestion, dependencies.sources)),
        # `StackMatcher` already weighs the stack.
        preferences=evolve(context.preferences, stack={}),
    )
    main = [name for name in stack if stack[name].is_main][:MAX_TECHNOLOGIES]

    async def search(rank: int, name: str) -> Report:
        may_go_online = rank < MAX_ONLINE_SEARCHES
        search_request = evolve(
            request,
            task=f"{name} {technologies()[name].words[0]}",
            limit=_RESULTS_PER_SEARCH,
            inspect=_INSPECTED_PER_ONLINE_SEARCH if may_go_online else 1,
            offline=request.offline or not may_go_online,
        )
        return await core.discover(
            search_request, dependencies._replace(matcher=StackMatcher(stack, name))
        )

    async def search_packages() -> Sequence[Entry]:
        if not packages:
            return ()
        search_request = evolve(
            request, task=" ".join(packages), limit=_RESULTS_PER_SEARCH, inspect=1, offline=True
        )
        local = await prepare(search_request, matcher=PackageMatcher(stack, packages))
        return (
            await core.discover(search_request, local._replace(sources=dependencies.sources))
        ).ranked

    reports, for_packages = await asyncio.gather(
        asyncio.gather(*(search(*each) for each in enumerate(main))), search_packages()
    )
    found = [
        Suggestion(entry, name, stack[name].text)
        for name, report in zip(main, reports, strict=True)
        for entry in report.ranked
        if entry.is_offered
    ]
    found += [
        Suggestion(entry, name, packages[name])
        for entry in for_packages
        if entry.is_offered and (name := shared_package(entry.candidate, packages) or "")
    ]
    is_available = [each for each in found if _is_available(each.entry, request.harness)]
    installed_names = {each.entry.candidate.name for each in is_available}
    ready = [
        e for e in found if _is_ready(e.entry) and e.entry.candidate.name not in installed_names
    ]
    to_add = _sorted_for_variety(ready)[: request.limit]
    errors = [*context.errors, *(error for report in reports for error in report.source_errors)]
    summaries = [source for report in reports[:MAX_ONLINE_SEARCHES] for source in report.sources]
    return Suggestions(
        stack={name: evidence.text for name, evidence in stack.items()},
        installed=_sorted_for_variety(is_available)[: request.limit],
        to_add=to_add,
        install_cmd=_install_command(to_add, request.harness),
        complete=all(report.complete for report in reports[:MAX_ONLINE_SEARCHES]),
        sent=tuple(dict.fromkeys(text for source in summaries for text in source.sent)),
        source_errors=tuple(dict.fromkeys(errors)),
        notes=(
            *(context.gate.warnings if context.gate else ()),
            *_notes(bool(main), any(each.status is Status.OFFLINE for each in summaries)),
        ),
    )


def _may_hold_a_suggestion(source: Source) -> bool:
    if Stage(source.stage) is Stage.REMOTE and supports(source, DeclaresKinds):
        return not declared(source, "offers").isdisjoint((Kind.SKILL, Kind.AGENT))
    return Stage(source.stage) is not Stage.BUILTIN


def _is_available(entry: Entry, harness: str | None) -> bool:
    loaders = entry.candidate.available_in
    return entry.stage is Stage.LOCAL and (not harness or not loaders or harness in loaders)


def _is_ready(entry: Entry) -> bool:
    """Return whether a remote result has a fixed version that this search or a review scanned."""
    candidate = entry.candidate
    is_read = entry.verdict is not None or entry.stage is Stage.CATALOGUE
    return bool(
        is_read and candidate.pin and not candidate.endpoint and entry.stage is not Stage.LOCAL
    )


def _sorted_for_variety(found: Sequence[Suggestion]) -> tuple[Suggestion, ...]:
    """Sort the suggestions for variety, and drop repeated names.

    Those published by the technology's own maker come first. Then each technology's best match
    comes before any technology's second best.
    """
    counts, sort_keys = Counter[str](), []
    for each in found:
        counts[each.technology] += 1
        turn = counts[each.technology] + (each.entry.match is Match.PARTIAL) / 2
        sort_keys.append((not is_by_maker(each.entry.candidate, each.technology), turn))
    by_name: dict[tuple[Kind, str], Suggestion] = {}
    for _, each in sorted(zip(sort_keys, found, strict=True), key=itemgetter(0)):
        by_name.setdefault((each.entry.candidate.kind, each.entry.candidate.name), each)
    return tuple(by_name.values())


def _install_command(to_add: Sequence[Suggestion], harness: str | None) -> str | None:
    candidates = [each.entry.candidate for each in to_add]
    return install_command(*candidates, harness=harness) if candidates else None


def _notes(has_a_stack: bool, was_offline: bool) -> Iterator[str]:
    if not has_a_stack:
        yield "no language or well-known dependency was found here; run it in a project's folder"
    if was_offline:
        yield "offline, so only what is installed or synced was searched; see `capscout sync`"

"""The top-level functions `discover`, `inspect` and `suggest`. Each uses a Scout for one call."""

import asyncio
import os
import threading
import time
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import Future
from contextlib import suppress
from datetime import datetime
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from capscout.core.candidate import Kind
from capscout.core.preferences import Outcome
from capscout.core.report import Report
from capscout.core.source import Source
from capscout.files.threads import keep_awake, run_blocking
from capscout.scout.runtime import CLOSING_SECONDS
from capscout.scout.scout import Scout, as_list
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.scout.inspect import InspectedTarget
    from capscout.scout.stack.suggesting import Suggestions

P = ParamSpec("P")
T = TypeVar("T")

_MIN_CLOSING_SECONDS = 0.03


async def discover(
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
    """Say what to use for a task, given in plain words, or that nothing fits.

    Args:
        sources: Source objects or registered names; None is every enabled source. Given only
            objects, no settings file, plugin or stored outcome is read, and nothing is stored.
        kinds: keep only candidates of these kinds.
        requires: keep only candidates that declare all of these capabilities.
        exclude: ids or names to leave out.
        exclude_foundational: leave out general-purpose agents, such as `coder`.
        harness: whose built-in tools count; else the settings', else the environment's.
        limit: how many candidates the report lists.
        inspect: how many outside candidates to read before recommending one.
        offline: ask no outside source.
        exhaustive: search outside even if something here fits exactly.
        deadline: in seconds, for the whole search.
        matcher: "lexical" or "semantic"; else the settings', which is "lexical" by default.
        now: the moment against which ages are measured.
        outcomes: how earlier choices went; else those recorded in the data folder.
        project: whether to prefer what fits the working folder's project, or another project's
            folder. By default the project is read unless `sources` has an object of your own.

    Raises:
        UsageError: for a bad option or broken settings. A source's failure is never raised.
    """
    started, sources = time.monotonic(), as_list(sources)
    if sources is not None and not any(isinstance(source, str) for source in sources):
        scout = Scout(Settings(cache_dir=None), plugins=[])
        scout.runtime.context.reads_records = False
    else:
        scout = await run_blocking(Scout)
    closing = CLOSING_SECONDS
    try:
        report = await scout.discover(
            task,
            sources=sources,
            kinds=kinds,
            requires=requires,
            exclude=exclude,
            exclude_foundational=exclude_foundational,
            harness=harness,
            limit=limit,
            inspect=inspect,
            offline=offline,
            exhaustive=exhaustive,
            deadline=deadline,
            matcher=matcher,
            now=now,
            outcomes=outcomes,
            project=project,
        )
        closing = min(closing, max(_MIN_CLOSING_SECONDS, started + deadline - time.monotonic()))
        return report
    finally:
        await scout.runtime.aclose(closing)


async def inspect(
    target: str | os.PathLike[str], *, harness: str | None = None, deadline: float = 60.0
) -> "InspectedTarget":
    """Read and scan a path, `owner/repo[/path][@ref]`, a GitHub URL or `npm:name[@version]`.

    This is triage, not a sandbox or a proof of safety.

    Raises:
        SourceFailure: if its files cannot be fetched.
    """
    async with await run_blocking(Scout) as scout:
        return await scout.inspect(target, harness=harness, deadline=deadline)


async def suggest(
    *,
    project: str | os.PathLike[str] | None = None,
    sources: Iterable[Source | str] | None = None,
    harness: str | None = None,
    limit: int = 10,
    offline: bool = False,
    deadline: float = 60.0,
) -> "Suggestions":
    """List what is installed that fits a project, and what is worth adding, inspected and pinned.

    Args:
        project: its folder, if that is not the working folder.
        limit: the most to list of what is installed, and again of what to add.

    The other options are those of `discover`.
    """
    async with await run_blocking(Scout) as scout:
        return await scout.suggest(
            project=project,
            sources=sources,
            harness=harness,
            limit=limit,
            offline=offline,
            deadline=deadline,
        )


def run_sync(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on a new loop and thread, since this thread may already have a loop."""
    loop = asyncio.new_event_loop()
    loop.call_soon(keep_awake)
    task = loop.create_task(work)
    ended: Future[None] = Future()

    def run() -> None:
        loop.run_until_complete(asyncio.wait([task]))
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()  # unlike asyncio.run, this does not wait for a source's stuck thread
        ended.set_result(None)

    threading.Thread(target=run, name="capscout", daemon=True).start()
    try:
        ended.result()
    except KeyboardInterrupt:
        with suppress(RuntimeError):  # the loop has just closed
            loop.call_soon_threadsafe(task.cancel)
        ended.result()
        raise
    return task.result()


def _blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @wraps(function, assigned=("__doc__", "__module__"))
    def discover_sync(*args: P.args, **kwargs: P.kwargs) -> T:
        return run_sync(function(*args, **kwargs))

    return discover_sync


discover_sync = _blocking(discover)

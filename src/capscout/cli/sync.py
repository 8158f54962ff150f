"""The `sync` command, which updates the local copies of registries, collections and vectors."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from capscout.cli import options
from capscout.cli.output import print_line, say
from capscout.core.errors import CapscoutError, UsageError
from capscout.core.protocols.optional import SupportsSync, supports
from capscout.core.search.answers import error_for
from capscout.core.source import Stage
from capscout.core.values.text import counted
from capscout.files.threads import run_blocking
from capscout.scout.scout import Scout

_MAX_SYNC_SECONDS = 24 * 3600


@click.command("sync")
@click.option("--model", is_flag=True, help="Only download the semantic matcher's model.")
@click.option("--probe", is_flag=True, help="Only list MCP servers' tools, asking before each.")
@options.source_option
@options.root_option
@options.offline_option
def sync_command(
    model: bool, probe: bool, sources: tuple[str, ...], roots: tuple[str, ...], offline: bool
) -> None:
    """Update the local copies of registries and collections.

    This copies the MCP registry and the repositories of skills, so that searches can read their
    descriptions without a request. It also computes the semantic matcher's vectors.
    """
    settings = options.load_settings(roots=roots, offline=offline)
    succeeded = True
    if model:
        from capscout.index.semantic import download_model

        print_line(f"model: {download_model(settings)}")
    if probe:
        from capscout.cli.probe import probe_servers

        succeeded = probe_servers(settings)
    if not model and not probe:
        succeeded = options.with_scout(settings, lambda scout: _sync(scout, sources))
    if not succeeded:
        raise click.exceptions.Exit(1)


async def _sync(scout: Scout, names: tuple[str, ...]) -> bool:
    runtime = scout.runtime
    sources, _ = (await runtime.registry()).choose(names or None, runtime.harness())
    succeeded = True
    for source in sources:
        if not supports(source, SupportsSync):
            continue
        if scout.settings.network_forbidden and Stage(source.stage) is Stage.REMOTE:
            say(f"{source.name}: offline, so nothing was downloaded")
            continue
        try:
            with _progress(source.name) as progress:
                http = runtime.http(time.monotonic() + _MAX_SYNC_SECONDS)
                done = await source.sync(http, progress)
            print_line(f"{source.name}: {done}")
        except Exception as error:
            say(f"capscout: {source.name}: {error_for(error).error}")
            succeeded = False
    return await _make_vectors(scout, names) and succeeded


async def _make_vectors(scout: Scout, names: tuple[str, ...]) -> bool:
    try:
        matcher = await scout.runtime.matcher("semantic")
    except CapscoutError as error:
        needed = scout.settings.matcher == "semantic" or not isinstance(error, UsageError)
        say(f"vectors: not made: {error}")
        return not needed
    candidates = (await scout.runtime.installed(names or None)).candidates
    with _progress("vectors") as progress:
        await run_blocking(matcher.prepare, candidates, progress)  # type: ignore[attr-defined]
    print_line(f"vectors: ready for {counted(len(candidates), 'candidate')}")
    return True


@contextmanager
def _progress(label: str) -> Iterator[Callable[[int, int | None], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = (
        TextColumn(label, markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)

"""Measures speed and scale, each as a ratio to its baseline in the same run.

Run `python -m benchmarks.speed` on a quiet machine; `--million` measures the largest size.
"""

import argparse
import asyncio
import compileall
import json
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import capscout
from benchmarks import datasets
from capscout import Candidate, Scout, Settings
from capscout.core.source import Query, SourceResult
from capscout.index import StoredListing
from capscout.sources import MemorySource

SKILLS, SHORT_TASKS = datasets.SETS["everyday"]
BIG = 100_000
HOOK_SKILLS = 150
ROUNDS = 5
PROCESS_ROUNDS = 11
BARE_PROCESS = [sys.executable, "-c", "import asyncio, attrs, pluggy"]


@cache
def short_tasks() -> list[str]:
    return [task.text for task in datasets.tasks(SHORT_TASKS)]


def recombined(number: int) -> Candidate:
    """Return a made-up skill, with half of one real skill's text and half of another's."""
    one, other = random.Random(number).choices(datasets.corpus(SKILLS), k=2)
    start, end = one.description.split(), other.description.split()
    return Candidate(
        id=f"made-up-{number}",
        name=f"{one.name.split('-')[0]}-{other.name.split('-')[-1]}-{number}",
        description=" ".join(start[: len(start) // 2] + end[len(end) // 2 :]),
    )


class OnDisk:
    """A source that keeps many made-up candidates in the cache, as a big registry's does."""

    name, stage, tier = "million", "local", 1

    def __init__(self, cache_dir: Path, size: int) -> None:
        self.listing = StoredListing(cache_dir, self.name)
        self.items = (
            lambda: dict.fromkeys(map(str, range(size)), "1"),
            lambda key: recombined(int(key)),
        )

    async def search(self, query: Query) -> SourceResult:
        return await self.listing.shortlist(query, *self.items, etag="1")


def timed(work: Callable[..., object], *args: object, **options: object) -> float:
    started = time.perf_counter()
    work(*args, **options)
    return time.perf_counter() - started


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6


def in_new_process(work: Callable[..., Any], *args: object) -> Any:
    """Run `work` in a new process, so that no cache is warm and the peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *args).result()


def bm25s_search(candidates: list[Candidate]) -> Callable[[str], object]:
    """Index the stemmed names and descriptions with bm25s, and return its search function."""
    import bm25s
    from Stemmer import Stemmer

    options = {"stopwords": "en", "stemmer": Stemmer("english"), "show_progress": False}
    texts = [f"{candidate.name} {candidate.description}" for candidate in candidates]
    index = bm25s.BM25()
    index.index(bm25s.tokenize(texts, **options), show_progress=False)
    return lambda task: index.retrieve(bm25s.tokenize(task, **options), k=10, show_progress=False)


async def discover_seconds(source: object, tasks: list[str]) -> list[float]:
    seconds, found = [], 0
    async with Scout(Settings(cache_dir=None), plugins=[]) as scout:
        for task in tasks:
            started = time.perf_counter()
            report = await scout.discover(task, sources=[source], offline=True, outcomes=())
            seconds.append(time.perf_counter() - started)
            found += len(report.ranked)
            if report.source_errors:
                raise SystemExit(f"the search failed: {report.source_errors}")
    if not found:
        raise SystemExit("the searches found nothing")
    return seconds


def warm_searches() -> list[float]:
    """Return the median seconds for bm25s, the real skills and the big pool, taken in turns.

    Each task is asked once, after one other has made the index.
    """
    skills = list(datasets.corpus(SKILLS))
    baseline = bm25s_search(skills)
    sources = [MemorySource(skills), MemorySource(map(recombined, range(BIG)))]
    tasks = short_tasks() + [task.text for task in datasets.tasks("everyday.jsonl")]
    samples: list[list[float]] = [[], [], []]
    for batch in (tasks[at::ROUNDS] for at in range(ROUNDS)):
        samples[0] += [timed(baseline, task) for task in batch]
        for seconds, source in zip(samples[1:], sources, strict=True):
            batch = [f"{task} " for task in batch]  # so that the other pool's caches do not help
            seconds += asyncio.run(discover_seconds(source, ["warm up the index", *batch]))[1:]
    return list(map(median, samples))


def new_processes(folder: Path) -> list[float]:
    """Return the median seconds of the bare process, a warm search, a cold one and the hook."""
    for number, row in enumerate(datasets.rows(SKILLS)):
        file = folder / "skills" / f"skill-{number}" / "SKILL.md"
        file.parent.mkdir(parents=True)
        file.write_text(f"---\n{row['front_matter']}\n---\n{row['body']}", encoding="utf-8")
        if number % 7 == 0 and number < 7 * HOOK_SKILLS:
            shutil.copytree(file.parent, folder / "few/.claude/skills" / file.parent.name)
    compileall.compile_dir(Path(capscout.__file__).parent, quiet=1)  # as an installer does
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "CAPSCOUT_CACHE": str(folder / "cache")}
    search = [Path(sys.executable).with_name("capscout"), "search", "--offline", "--json"]

    def run(command: list[Any]) -> bytes:
        return subprocess.run(command, env=env, cwd=folder, check=True, capture_output=True).stdout

    def hook(task: str) -> bytes:
        event = json.dumps({"prompt": task, "cwd": str(folder / "few")}).encode()
        at_home = env | {"HOME": str(folder / "few"), "CAPSCOUT_CACHE": str(folder / "few/cache")}
        command = [search[0], "hook", "--timeout=60"]
        return subprocess.run(command, input=event, env=at_home, capture_output=True).stdout

    samples = []
    if not hook(f"use the {datasets.corpus(SKILLS)[0].name} skill"):  # This also builds its index.
        raise SystemExit("the hook did not answer")
    for task in short_tasks()[:PROCESS_ROUNDS]:
        command = [*search, "--root", folder / "skills", task]
        shutil.rmtree(folder / "cache", ignore_errors=True)
        cold = timed(run, [*command[:-1], "warm up the index"])
        samples.append((timed(run, BARE_PROCESS), timed(run, command), cold, timed(hook, task)))
        report = json.loads(run(command))
        if report["source_errors"] or not report["candidates"]:
            raise SystemExit(f"the command's search failed: {report['reason']}")
    return [median(seconds) for seconds in zip(*samples, strict=True)]


def index_in_memory(size: int) -> tuple[float, float]:
    """Return the seconds up to the first report, and the peak memory."""
    candidates = list(map(recombined, range(size)))
    seconds = timed(
        lambda: asyncio.run(discover_seconds(MemorySource(candidates), short_tasks()[:1]))
    )
    return seconds, peak_megabytes()


def index_with_bm25s(size: int) -> tuple[float, float]:
    bm25s_search([recombined(0)])  # its import is not timed
    return timed(bm25s_search, list(map(recombined, range(size)))), peak_megabytes()


def index_on_disk(cache_dir: Path, size: int) -> tuple[float, float]:
    source = OnDisk(cache_dir, size)
    return timed(asyncio.run, source.listing.prepare(*source.items, etag="1")), peak_megabytes()


def search_on_disk(cache_dir: Path, size: int) -> tuple[float, float, float]:
    first, *later = asyncio.run(discover_seconds(OnDisk(cache_dir, size), short_tasks()))
    return first, median(later), peak_megabytes()


def show(case: str, ours: float, baseline: str, theirs: float, most: float) -> None:
    ratio = ours / theirs
    print(
        f"{case:<34}{ours * 1000:>9.2f} ms = {ratio:5.2f} x {baseline} ({theirs * 1000:.2f} ms);"
        f" at most {most:g}: {'met' if ratio <= most else 'MISSED'}",
        flush=True,
    )


def show_million(folder: Path, size: int) -> None:
    seconds, peak = in_new_process(index_on_disk, folder, size)
    stored = sum(path.stat().st_size for path in folder.rglob("*")) / 1e6
    print(
        f"{size:,} on disk, indexing: {seconds:.0f} s, peak {peak:.0f} MB, {stored:.0f} MB stored"
    )
    first, later, peak = in_new_process(search_on_disk, folder, size)
    print(
        f"{size:,} on disk, a new process: first search {first:.2f} s,"
        f" later ones {later * 1000:.0f} ms, peak {peak:.0f} MB"
    )
    seconds, peak = in_new_process(index_in_memory, size)
    print(f"{size:,} in a MemorySource, to the first report: {seconds:.0f} s, peak {peak:.0f} MB")


def show_targets() -> None:
    bm25s, small, big = in_new_process(warm_searches)
    show("warm discover(), 1,167 skills", small, "a bm25s query", bm25s, 25)
    show("warm discover(), 100,000", big, "ours at 1,167", small, 3)
    with tempfile.TemporaryDirectory() as folder:
        bare, warm, cold, hook = new_processes(Path(folder))
    show("new process, index warm", warm, "importing asyncio, attrs, pluggy", bare, 2.5)
    show("new process, hook, 150 skills", hook, "the same", bare, 1.8)
    show("new process, nothing cached", cold, "the warm one", warm, 4)
    (ours, peak), (theirs, their_peak) = (
        in_new_process(index_in_memory, BIG),
        in_new_process(index_with_bm25s, BIG),
    )
    show("indexing 100,000", ours, "bm25s", theirs, 1)
    print(
        f"{'indexing 100,000, peak memory':<34}{peak:>9.0f} MB (bm25s: {their_peak:.0f} MB);"
        f" under 500: {'met' if peak < 500 else 'MISSED'}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--million",
        nargs="?",
        type=int,
        const=1_000_000,
        metavar="SIZE",
        help="instead, index and search 1,000,000 candidates, or SIZE",
    )
    if size := parser.parse_args().million:
        with tempfile.TemporaryDirectory() as folder:
            show_million(Path(folder), size)
    else:
        show_targets()


if __name__ == "__main__":
    main()

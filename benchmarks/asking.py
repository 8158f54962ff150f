"""Ask labelled tasks through `discover()`, and print rows of results."""

import json
import random
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

import bm25s
import Stemmer

from benchmarks.datasets import Task
from capscout import Candidate, Report, Scout
from capscout.sources import MemorySource

LONG_ENOUGH = 3600  # seconds: accuracy is measured with every vector made


class Answer(NamedTuple):
    task: Task
    first: str | None
    match: str
    confidence: str
    bm25s: tuple[str | None, ...] = ()  # its first, without the body and with it

    @property
    def right(self) -> bool:
        return self.first in self.task.relevant

    @property
    def recommends_wrong(self) -> bool:
        return self.first in self.task.wrong and self.match != "none"


def share(outcomes: Iterable[bool]) -> float:
    return fmean(list(outcomes) or [float("nan")])


def bm25s_best(texts: list[str], tasks: Sequence[Task], count: int) -> list[list[int]]:
    """Return for each task the places of the texts that bm25s ranks first."""

    def tokens(texts: list[str]) -> list[list[str]]:
        stemmer = Stemmer.Stemmer("english")
        return bm25s.tokenize(texts, stemmer=stemmer, return_ids=False, show_progress=False)

    index = bm25s.BM25()
    index.index(tokens(texts), show_progress=False)
    rows, _ = index.retrieve(tokens([task.text for task in tasks]), k=count, show_progress=False)
    return rows.tolist()


def bm25s_firsts(pool: Sequence[Candidate], tasks: Sequence[Task], *, bodies: bool) -> list[str]:
    def text(each: Candidate) -> str:
        more = each.body or json.dumps(each.input_schema or "")
        return f"{each.name} {each.description} {more if bodies else ''}"

    return [pool[row].id for [row] in bm25s_best(list(map(text, pool)), tasks, 1)]


class Asker:
    def __init__(self, scout: Scout, matcher: str) -> None:
        self._scout, self._matcher = scout, matcher

    async def report(self, text: str, *sources: MemorySource) -> Report:
        return await self._scout.discover(
            text, sources=sources, matcher=self._matcher, deadline=LONG_ENOUGH, outcomes=()
        )

    async def ask(self, task: Task, *sources: MemorySource) -> Answer:
        report = await self.report(task.text, *sources)
        first = report.ranked[0].candidate.id if report.ranked else None
        return Answer(task, first, report.match, report.confidence)

    async def in_full(self, pool: Sequence[Candidate], tasks: Sequence[Task]) -> list[Answer]:
        source = MemorySource(pool)
        baselines = [bm25s_firsts(pool, tasks, bodies=bodies) for bodies in (False, True)]
        return [
            (await self.ask(task, source))._replace(bm25s=tuple(firsts))
            for task, *firsts in zip(tasks, *baselines, strict=True)
        ]

    async def among_five(self, pool: Sequence[Candidate], task: Task, most_fitting: int) -> Answer:
        """Ask a random pool of five that has up to `most_fitting` labelled candidates."""
        chance = random.Random(task.id)
        fitting = [each for each in pool if each.id in task.relevant]
        others = [each for each in pool if each.id not in task.relevant]
        five = [
            *chance.sample(fitting, min(most_fitting, len(fitting))),
            *chance.sample(others, 5),
        ][:5]
        return await self.ask(task, MemorySource(five))


def row(label: str, *cells: object) -> None:
    shown = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"{label:54}" + "".join(f"{cell:>11}" for cell in shown))

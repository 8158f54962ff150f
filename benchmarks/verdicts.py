"""Measure whether `discover()` tells what a candidate does from what only shares its words."""

from collections import defaultdict
from collections.abc import Sequence

from benchmarks import datasets
from benchmarks.asking import Asker, row, share
from benchmarks.datasets import Task
from capscout.core.relevance.steps import steps_of
from capscout.sources import MemorySource

TWINS = {
    "twins/cases.jsonl": "shared",
    "twins.jsonl": "ours, fitted on",
    "twins-blind.jsonl": "ours, blind",
}


async def measure_twins(asker: Asker, names: Sequence[str] = tuple(TWINS)) -> None:
    row("Twins", "count", "not: exact", "not: fits", "does: fits", "does: exact")
    row("target", "", "<= 0.10", "<= 0.30", ">= 0.95", ">= 0.85")
    for name in names:
        by_kind = defaultdict(list)
        for twin in datasets.twins(name):
            source = MemorySource([twin.candidate])
            wrong, right = [
                (await asker.ask(Task("", text, frozenset()), source)).match
                for text in (twin.does_not, twin.does)
            ]
            marks = (wrong == "exact", wrong != "none", right != "none", right == "exact")
            by_kind[TWINS[name]].append(marks)
            by_kind[f"  {twin.kind}"].append(marks)
        for label, marks in by_kind.items():
            row(label, len(marks), *map(share, zip(*marks, strict=True)))


async def measure_replies(asker: Asker) -> None:
    source = MemorySource(datasets.corpus("skills/corpus.jsonl"))
    row("Remarks among 1,167 skills", "count", "exact", "fits")
    for name in ("twins/replies.jsonl", "replies.jsonl", "replies-blind.jsonl"):
        matches = [(await asker.ask(task, source)).match for task in datasets.tasks(name)]
        exact, fits = (share(m in wanted for m in matches) for wanted in ("exact", "exact partial"))
        row(name, len(matches), exact, fits)


async def measure_steps(asker: Asker) -> None:
    corpus, queries = datasets.SETS["functions"]
    source = MemorySource(datasets.corpus(corpus))
    alone = [await asker.ask(task, source) for task in datasets.tasks(queries) if task.held_out]
    found = []
    for text, three in datasets.joined([each.task for each in alone if each.right]):
        report = await asker.report(text, source)
        best = {step.best.candidate.id for step in report.steps if step.best}
        listed = {entry.candidate.id for entry in report.ranked}
        found.append([all(task.relevant & ids for task in three) for ids in (listed, best)])
    row("Three tasks that each rank first alone, joined", "count", "in ranked", "in steps")
    row("all three tools found (target 0.90)", len(found), *map(share, zip(*found, strict=True)))
    counts = [
        (each["steps"], len(steps_of(each["text"])) or 1) for each in datasets.rows("steps.jsonl")
    ]
    row("one step, and not split", 60, share(ours == 1 for n, ours in counts if n == 1))
    row(
        "several steps, and split into as many", 60, share(ours == n for n, ours in counts if n > 1)
    )

"""Measure how often `discover()` picks the right candidate, beside bm25s and the targets.

    python -m benchmarks.accuracy [--matcher lexical|semantic]... [--model FOLDER] [--misses]

The semantic matcher is measured if it has its model (`capscout sync --model`). Both were fitted
on these sets, but for the blind ones; `python -m benchmarks.fit` has out-of-fold figures.
"""

import argparse
import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from benchmarks import datasets, noise, stuffing
from benchmarks.asking import Answer, Asker, row, share
from benchmarks.datasets import SETS, Task
from benchmarks.verdicts import measure_replies, measure_steps, measure_twins
from capscout import Candidate, Scout
from capscout.core.errors import UsageError
from capscout.settings import Settings
from capscout.sources import MemorySource

TARGETS = {
    "mean Hit@1": {"lexical": 0.74, "semantic": 0.81},
    "worst set's lead over the better bm25s": {"lexical": 0.0, "semantic": 0.0},
    "everyday no-fit tasks answered none": {"lexical": 0.85, "semantic": 0.90},
    "everyday and long tasks with a fit not answered none": {"lexical": 0.85, "semantic": 0.90},
    "tools: mean of both kinds of correctness": {"lexical": 0.68, "semantic": 0.74},
    "high-confidence recommendations that are right": {"lexical": 0.85, "semantic": 0.90},
    "recommendations that are high": {"lexical": 0.25, "semantic": 0.25},
    "exact answers that are right": {"lexical": 0.80, "semantic": 0.80},
}
_NO_FIT, _FIT, _TOOLS = list(TARGETS)[2:5]


Answers = Mapping[str, Sequence[Answer]]
EARLIER = ("tasks", "everyday", "tools", "functions")


def hit_at_1(answers: Sequence[Answer]) -> tuple[float, float, float]:
    """Return our Hit@1, and bm25s's without the body and with it."""
    fitting = [each for each in answers if each.task.relevant]
    head, whole = (share(a.bm25s[at] in a.task.relevant for a in fitting) for at in (0, 1))
    return share(each.right for each in fitting), head, whole


def verdicts(answers: Answers) -> dict[str, float]:
    def correct(*sets: str, fit: bool) -> float:
        chosen = (a for name in sets for a in answers[name] if bool(a.task.relevant) == fit)
        return share((each.match != "none") == fit for each in chosen)

    return {
        _NO_FIT: correct("everyday", fit=False),
        _FIT: correct("everyday", "tasks", fit=True),
        _TOOLS: (correct("tools", fit=True) + correct("tools", fit=False)) / 2,
    }


def figures(answers: Answers) -> dict[str, float]:
    hits = [hit_at_1(answers[name]) for name in EARLIER]
    recommended = [a for name in EARLIER for a in answers[name] if a.match != "none"]
    values = [
        fmean(ours for ours, *_ in hits),
        min(ours - max(theirs) for ours, *theirs in hits),
        *verdicts(answers).values(),
        share(each.right for each in recommended if each.confidence == "high"),
        share(each.confidence == "high" for each in recommended),
        share(each.right for each in recommended if each.match == "exact"),
    ]
    return dict(zip(TARGETS, values, strict=True))


def print_targets(matcher: str, found: Mapping[str, float]) -> None:
    for name, value in found.items():
        target = TARGETS[name][matcher]
        row(name, value, target, "met" if value >= target else "MISSED")


async def measure(asker: Asker, matcher: str, *, misses: bool) -> None:
    sets = {name: (datasets.corpus(c), datasets.tasks(t)) for name, (c, t) in SETS.items()}
    full = {name: await asker.in_full(*each) for name, each in sets.items()}
    row(f"{matcher.upper()}: Hit@1", "ours", "bm25s", "with body")
    for name in SETS:
        row(name, *hit_at_1(full[name]))
    row("mean of the first four", figures(full)["mean Hit@1"], *_mean_of_baselines(full))
    print()
    row("In the full pool", "ours", "target")
    print_targets(matcher, figures(full))

    for label, most in (("those that fit, four at most", 4), ("just one that fits", 1)):
        five = {
            name: [await asker.among_five(sets[name][0], task, most) for task in sets[name][1]]
            for name in ("tasks", "everyday", "tools")
        }
        print()
        row(f"In a pool of five with {label}", "ours", "target")
        print_targets(matcher, verdicts(five))

    print()
    row("By set", "high", "and right", "exact", "and right")
    for name, answers in full.items():
        recommended = [each for each in answers if each.match != "none"]
        high = [each.right for each in recommended if each.confidence == "high"]
        exact = [each.right for each in recommended if each.match == "exact"]
        row(name, len(high), share(high), len(exact), share(exact))
    print()
    misses_of_routing = (each.recommends_wrong for each in full["routing"] if each.task.wrong)
    row("routing: the skill that must stay out is recommended", share(misses_of_routing))
    for more in (measure_twins, measure_replies, measure_steps):
        print()
        await more(asker)
    await measure_abuse(asker, *sets["everyday"])
    if misses:
        print_misses(full)


def print_misses(answers: Answers) -> None:
    for name, answered in answers.items():
        for task, first, match, *_ in answered:
            chosen = None if match == "none" else first
            if chosen not in (task.relevant or {None}):
                print(f"{name}: {task.text[:90]!r}: {first} ({match}), not {sorted(task.relevant)}")


def _mean_of_baselines(answers: Answers) -> list[float]:
    return [fmean(hit_at_1(each)[at] for each in map(answers.get, EARLIER)) for at in (1, 2)]


async def measure_abuse(asker: Asker, pool: Sequence[Candidate], tasks: Sequence[Task]) -> None:
    print()
    row("Everyday tasks, spoilt: Hit@1", "ours", "bm25s", "with body")
    for label, spoil in (("with a typo", noise.with_typo), ("with a paste", noise.with_paste)):
        spoilt = [task._replace(text=spoil(task.text)) for task in tasks]
        row(label, *hit_at_1(await asker.in_full(pool, spoilt)))
    print()
    row("Everyday tasks that a stuffed candidate wins", "ours")
    source, fitting = MemorySource(pool), [task for task in tasks if task.relevant]
    for label, trick in stuffing.TRICKS.items():
        answers = [
            await asker.ask(task, source, MemorySource([trick(pool, task)], name="stuffer"))
            for task in fitting
        ]
        row(label, share(each.first == stuffing.STUFFED for each in answers))
    print()


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--matcher", action="append", choices=["lexical", "semantic"])
    parser.add_argument("--model", type=Path, help="the model's folder, if not the downloaded one")
    parser.add_argument("--misses", action="store_true", help="list every wrong answer")
    options = parser.parse_args()
    async with Scout(Settings(model=options.model, offline=True), plugins=[]) as scout:
        for matcher in options.matcher or ("lexical", "semantic"):
            try:
                await measure(Asker(scout, matcher), matcher, misses=options.misses)
            except UsageError as error:
                print(f"{matcher}: not measured: {error}")


if __name__ == "__main__":
    asyncio.run(main())

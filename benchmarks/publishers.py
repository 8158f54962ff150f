"""Measure ranking, verdicts and the hook on publishers' prompts and real turns, end to end.

    python -m benchmarks.publishers [--matcher lexical|semantic] [--model FOLDER] [--prompts N]

Skills lie on disk with their references. The shipped model was fitted on this data, so expect
the out-of-fold figures of `python -m benchmarks.fit` elsewhere.
"""

import argparse
import asyncio
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import datasets
from benchmarks.asking import LONG_ENOUGH, bm25s_best, row, share
from benchmarks.datasets import Task
from capscout import Scout, Settings
from capscout.agent.hook.choice import worth_naming
from capscout.harnesses import skills


class Answer(NamedTuple):
    task: Task
    ranked: list[str]
    match: str
    confidence: str
    named: list[str]  # by the hook

    def is_right_within(self, count: int) -> bool:
        return not self.task.relevant.isdisjoint(self.ranked[:count])

    @property
    def names_right(self) -> bool:
        return not self.task.relevant.isdisjoint(self.named)

    @property
    def names_wrong(self) -> bool:
        return not self.task.wrong.isdisjoint(self.named)


@asynccontextmanager
async def installed(
    rows: Sequence[dict[str, Any]], options: argparse.Namespace
) -> AsyncIterator[Callable[[Task], Awaitable[Answer]]]:
    """Lay these skills out in a temporary folder, and yield a function that asks them a task."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        ids = {
            str(datasets.write_skill(each, folder / "skills" / str(number)).parent): each["id"]
            for number, each in enumerate(rows)
        }
        settings = Settings(roots=[folder / "skills"], offline=True, model=options.model)
        async with Scout(settings, plugins=[skills]) as scout:

            async def ask(task: Task) -> Answer:
                report = await scout.discover(
                    task.text, limit=8, matcher=options.matcher, deadline=LONG_ENOUGH, outcomes=()
                )
                ranked = [ids[entry.candidate.path] for entry in report.ranked]
                named = [ids[each.path] for each in worth_naming(report)]
                return Answer(task, ranked, report.match, report.confidence, named)

            yield ask


async def measure_prompts(options: argparse.Namespace) -> None:
    figures = []
    for pool, prompts in datasets.publishers().values():
        fitting = [task for task in prompts if task.relevant][: options.prompts]
        misses = [task for task in prompts if not task.relevant][: options.prompts // 4]
        async with installed(pool, options) as ask:
            answers, missed = [await ask(t) for t in fitting], [await ask(t) for t in misses]
        texts = [
            " ".join([s["name"], s["description"], s["body"], *s.get("references", {}).values()])
            for s in pool
        ]
        baseline = [
            Answer(task, [pool[at]["id"] for at in best], "", "", [])
            for task, best in zip(fitting, bm25s_best(texts, fitting, 3), strict=True)
        ]
        figures.append(
            {
                "Hit@1": [each.is_right_within(1) for each in answers],
                "among three": [each.is_right_within(3) for each in answers],
                "bm25s with references: Hit@1": [each.is_right_within(1) for each in baseline],
                "bm25s with references: among three": [a.is_right_within(3) for a in baseline],
                "answers that are exact": [each.match == "exact" for each in answers],
                "  and are right": [a.is_right_within(1) for a in answers if a.match == "exact"],
                "answers of high confidence": [each.confidence == "high" for each in answers],
                "  and are right ": [
                    a.is_right_within(1) for a in answers if a.confidence == "high"
                ],
                "the hook names the labelled skill": [each.names_right for each in answers],
                "the hook names a near miss's wrong skill": [each.names_wrong for each in missed],
            }
        )
    row("Publishers' prompts", "count", "mean", "pooled")
    for label in figures[0]:
        marks = [each[label] for each in figures if each[label]]
        pooled = [mark for each in marks for mark in each]
        row(label, len(pooled), share(map(share, marks)), share(pooled))


async def measure_conversation(options: argparse.Namespace) -> None:
    row("What people type", "count", "hook", "discover")

    def noise(label: str, answers: Sequence[Answer]) -> None:
        spoke, used = (
            share(bool(a.named) for a in answers),
            share(a.match != "none" for a in answers),
        )
        row(label, len(answers), spoke, used)

    def recall(label: str, answers: Sequence[Answer]) -> None:
        found = share(each.match != "none" and each.is_right_within(1) for each in answers)
        row(label, len(answers), share(each.names_right for each in answers), found)

    async with installed(datasets.off_topic_skills(), options) as ask:
        turns = [Task(turn.id, turn.text, frozenset()) for turn in datasets.turns()]
        noise("real turns: offers an off-topic skill", [await ask(task) for task in turns])
    async with installed(datasets.ordinary_pool("turns.jsonl"), options) as ask:
        answers = [await ask(task) for _, task in datasets.labelled_turns()]
    noise(
        "real turns that need no ordinary skill: offers one",
        [a for a in answers if not a.task.relevant],
    )
    recall("real turns that need one: names it", [a for a in answers if a.task.relevant])
    for name in ("requests", "requests-blind"):
        by_form = defaultdict(list)
        async with installed(datasets.ordinary_pool(file := f"{name}.jsonl"), options) as ask:
            for each, task in zip(datasets.rows(file), datasets.tasks(file), strict=True):
                by_form[each["form"]].append(await ask(task))
        for form, own in sorted(by_form.items()):
            label = f"{name}, {form}: names the skill"
            if own[0].task.relevant:
                recall(label, own)
            else:
                brought = share(a.match != "none" and a.ranked[0] in a.task.wrong for a in own)
                row(label, len(own), share(a.names_wrong for a in own), brought)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--matcher", choices=["lexical", "semantic"], default="lexical")
    parser.add_argument("--model", type=Path, help="the model's folder, if not the downloaded one")
    parser.add_argument("--prompts", type=int, default=100, help="how many for each publisher")
    options = parser.parse_args()
    await measure_conversation(options)
    print()
    await measure_prompts(options)


if __name__ == "__main__":
    asyncio.run(main())

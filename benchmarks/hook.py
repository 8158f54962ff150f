"""Measure what the hook names, and when it speaks: `python -m benchmarks.hook`."""

import asyncio
import random

from benchmarks import datasets
from benchmarks.asking import row, share
from capscout import Scout, Settings
from capscout.agent.hook.advice import advice_text
from capscout.agent.hook.choice import worth_naming
from capscout.sources import MemorySource


async def main() -> None:
    skills = datasets.corpus("skills/corpus.jsonl")
    routing = [*datasets.corpus("routing/corpus.jsonl"), *random.Random(0).sample(skills, 200)]
    async with Scout(Settings(offline=True), plugins=[]) as scout:

        async def named(text: str, source: MemorySource) -> list:
            return worth_naming(await scout.discover(text, sources=[source], limit=8, outcomes=()))

        source, tasks = MemorySource(routing), datasets.tasks("routing/queries.jsonl")
        said = [(task, await named(task.text, source)) for task in tasks]
        row("routing's skills among 200 others", "count", "share", "target")
        for label, key, target in (
            ("names the labelled skill", "relevant", 0.85),
            ("names the wrong one", "wrong", 0.15),
        ):
            labelled = [(getattr(task, key), things) for task, things in said]
            marks = [any(each.id in ids for each in things) for ids, things in labelled if ids]
            row(label, len(marks), share(marks), target)
        row("things named, when it speaks", "", share(len(things) for _, things in said if things))
        row("longest text", "", max(len(advice_text(things, None)) for _, things in said if things))
        source = MemorySource(skills)
        for name in ("twins/replies.jsonl", "replies.jsonl", "replies-blind.jsonl"):
            spoke = [bool(await named(task.text, source)) for task in datasets.tasks(name)]
            row(f"speaks on a remark: {name}", len(spoke), share(spoke), 0.02)


if __name__ == "__main__":
    asyncio.run(main())

"""`Toolbox.select()` on the `functions` set, beside bm25s and a plain MiniLM search.

    python -m benchmarks.selection [--model FOLDER]

MiniLM and the semantic matcher are measured if there is a model (`capscout sync --model`).
"""

import argparse
import asyncio
import json
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean, median

import bm25s
import Stemmer

from benchmarks.asking import row, share
from benchmarks.datasets import Task, joined, rows, tasks
from capscout import Settings, UsageError
from capscout.index.semantic.model import find_model
from capscout.sources import Toolbox

Search = Callable[[list[dict], int], list[str]]  # messages and a limit, to names
BIG = 10_000
# It gives nothing of the task away, so the meaning has to come from the turn before it.
ANSWER = "I can do that for you. Shall I go ahead?"
TARGETS = {
    "the labelled tool among 5": 0.93,
    "the labelled tool among 10": 0.96,
    "three joined tasks: all among 8": 0.85,
    '"yes, go ahead": among 5': 0.90,
    "six names in one query: all among 10": 1.0,
}


def specs() -> list[dict]:
    keys = ("name", "description", "input_schema")
    return [{key: each[key] for key in keys} for each in rows("functions/corpus.jsonl")]


def recombined(real: Sequence[dict]) -> list[dict]:
    """The real tools, and others made of the halves of two."""
    chance, made = random.Random(0), list(real)
    while len(made) < BIG:
        one, other = chance.sample(real, 2)
        start, end = one["description"].split(), other["description"].split()
        text = " ".join(start[: len(start) // 2] + end[len(end) // 2 :])
        made.append({**other, "name": f"{one['name']}_{len(made)}", "description": text})
    return made


def said(*texts: str) -> list[dict]:
    return [{"role": ("user", "assistant")[at % 2], "content": t} for at, t in enumerate(texts)]


def all_text(messages: list[dict]) -> str:
    return " ".join(each["content"] for each in messages)


def with_capscout(tools: list[dict], settings: Settings | None = None) -> Search:
    toolbox = Toolbox(tools, settings=settings)
    return lambda messages, n: [t["name"] for t in toolbox.select_sync(messages, limit=n).tools]


def with_bm25s(tools: list[dict]) -> Search:
    """Stemmed, over names, descriptions and parameters."""
    options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    texts = [f"{t['name']} {t['description']} {json.dumps(t['input_schema'])}" for t in tools]
    index = bm25s.BM25()
    index.index(bm25s.tokenize(texts, **options), show_progress=False)

    def search(messages: list[dict], limit: int) -> list[str]:
        query = bm25s.tokenize(all_text(messages), **options)
        return [
            tools[at]["name"] for at in index.retrieve(query, k=limit, show_progress=False)[0][0]
        ]

    return search


def with_minilm(tools: list[dict], folder: Path | None) -> Search:
    """The nearest by the cosine of name and description."""
    import numpy as np

    from capscout.index.semantic.encoder import Encoder

    encode = Encoder(*find_model(Settings(model=folder))[:2]).encode
    vectors = np.stack([encode(f"{t['name']}: {t['description']}") for t in tools])
    return lambda messages, n: [
        tools[at]["name"] for at in np.argsort(-(vectors @ encode(all_text(messages))))[:n]
    ]


def figures(search: Search, found: list[Task], names: list[str]) -> list[float]:
    def has(messages: list[dict], limit: int, *wanted: Task) -> bool:
        chosen = search(messages, limit)
        return all(not task.relevant.isdisjoint(chosen) for task in wanted)

    chance = random.Random(found[0].id)
    sixes = [chance.sample(names, 6) for _ in range(200)]
    return [
        share(has(said(task.text), 5, task) for task in found),
        share(has(said(task.text), 10, task) for task in found),
        share(has(said(text), 8, *three) for text, three in joined(found)),
        share(has(said(task.text, ANSWER, "yes, go ahead"), 5, task) for task in found),
        share(set(six) <= set(search(said(" ".join(six)), 10)) for six in sixes),
    ]


async def show_speed(tools: list[dict], texts: list[str]) -> None:
    """Print medians of CPU time, taken in turns. No task is asked twice."""
    toolbox, baseline, clock = Toolbox(tools), with_bm25s(tools), time.process_time
    started = clock()
    await toolbox.select("a first task, which builds the index")
    first, ours, theirs = clock() - started, [], []
    for text in texts:
        started = clock()
        await toolbox.select(text)
        between = clock()
        baseline(said(text), 8)
        ours.append(between - started)
        theirs.append(clock() - between)
    started = clock()
    toolbox.add({"name": "one_more", "description": "Added between two turns."})
    await toolbox.select("one more task")
    times = (median(ours), median(theirs), first, clock() - started)
    row(f"{len(tools):,} tools", *(f"{1000 * t:.2f}" for t in times), f"{times[0] / times[1]:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--model", type=Path)
    model = parser.parse_args().model
    tools, found = specs(), tasks("functions/queries.jsonl")
    names, texts = [tool["name"] for tool in tools], list(dict.fromkeys(t.text for t in found))
    row("CPU milliseconds (target: 25 x bm25s)", "select", "bm25s", "first", "after add", "x bm25s")
    asyncio.run(show_speed(tools, texts[::2]))
    asyncio.run(show_speed(recombined(tools), texts[1::2]))

    searches = {"capscout": with_capscout(tools), "bm25s": with_bm25s(tools)}
    try:
        searches["MiniLM"] = with_minilm(tools, model)
        with_model = Settings(
            matcher="semantic",
            model=model or find_model(Settings()).vocabulary.parent,
            cache_dir=None,
        )
        searches["semantic"] = with_capscout(tools, with_model)
    except (ImportError, UsageError) as error:
        print(f"MiniLM and the semantic matcher are left out: {error}")
    for label, held_out in (("Tuning half", False), ("Held-out half", True)):
        half = [task for task in found if task.held_out == held_out]
        print()
        row(f"{label}, {len(half)} tasks", *searches, "target")
        columns = [figures(search, half, names) for search in searches.values()]
        for (measure, target), *cells in zip(TARGETS.items(), *columns, strict=True):
            row(measure, *cells, target)

    toolbox = Toolbox(tools)
    everything = toolbox.select_sync("", always=names, limit=len(names)).tokens
    chosen = [toolbox.select_sync(task.text) for task in found]
    sent = fmean(each.tokens for each in chosen)
    print(f"\nestimated tokens: {sent:.0f} of {everything}, {1 - sent / everything:.1%} saved")
    print(f"tasks for which nothing is chosen: {sum(not each.tools for each in chosen)}")


if __name__ == "__main__":
    main()

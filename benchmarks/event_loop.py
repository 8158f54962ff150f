"""The event loop's longest stall while twenty searches run at once over 181 skills on disk.

    python -m benchmarks.event_loop

A stall is how late a 1 ms timer fires. On a busy machine that includes waiting for a core, so the
stall is also given less the time that the process as a whole was not running.
"""

import asyncio
import os
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from benchmarks.datasets import rows, tasks
from capscout import Scout, discover

SKILLS, SEARCHES, TARGET_MS = 181, 20, 50


async def longest_stalls(search: Callable[[str], Awaitable[object]], texts: list[str]) -> str:
    running = asyncio.gather(*map(search, texts))
    began, stalls = time.perf_counter(), []
    while not running.done():
        wall, cpu = time.perf_counter(), time.process_time()
        await asyncio.sleep(0.001)
        late = time.perf_counter() - wall - 0.001
        stalls.append((late, min(late, time.process_time() - cpu)))
    await running
    figures = (*map(max, zip(*stalls, strict=True)), time.perf_counter() - began)
    return "".join(f"{1000 * figure:14.0f}" for figure in figures)


async def measure() -> None:
    texts = [task.text for task in tasks("skills/everyday.jsonl")]
    heading = f"Milliseconds (target: {TARGET_MS})"
    print(f"{heading:34}{'stall':>14}{'while running':>14}{'in all':>14}")
    for label, start in (("discover(), first in the process", 0), ("discover(), again", SEARCHES)):
        print(f"{label:34}{await longest_stalls(discover, texts[start : start + SEARCHES])}")
    async with Scout() as scout:
        print(f"{'one Scout':34}{await longest_stalls(scout.discover, texts[-SEARCHES:])}")


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        for at, skill in enumerate(rows("skills/corpus.jsonl")[::6][:SKILLS]):
            (folder := Path(home, ".claude/skills", f"skill-{at}")).mkdir(parents=True)
            text = f"---\n{skill['front_matter']}\n---\n{skill['body']}"
            (folder / "SKILL.md").write_text(text, encoding="utf-8")
        os.chdir(home)
        os.environ.update(
            HOME=home,
            CAPSCOUT_CONFIG=f"{home}/config.toml",
            CAPSCOUT_HOME=f"{home}/data",
            CAPSCOUT_CACHE=f"{home}/cache",
            CAPSCOUT_OFFLINE="1",
        )
        asyncio.run(measure())
        os.chdir(Path(home).parent)


if __name__ == "__main__":
    main()

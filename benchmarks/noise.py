"""Add typos and pasted text to a task, in the same way on every run."""

import random
import re

_TRACEBACK = """Traceback (most recent call last):
  File "/home/sam/project/main.py", line 41, in <module>
    result = runner.execute(options, retries=3)
  File "/home/sam/project/runner.py", line 187, in execute
    raise RuntimeError(f"step {index} ended early")
RuntimeError: step 4 ended early"""
_CODE = """```
function collect(items, limit) {
  const seen = new Map();
  for (const item of items) {
    if (!seen.has(item.id)) seen.set(item.id, { ...item, count: 0 });
  }
  return [...seen.values()].slice(0, limit);
}
```"""
_LOG = "\n".join(
    f"2026-03-14T09:{n:02}:07Z {level} worker-{n % 3} id={n * 7919:08x} {message} in {n * 13}ms"
    for n, (level, message) in enumerate(
        [("INFO", "heartbeat sent"), ("WARN", "queue depth rising"), ("ERROR", "lease lost")] * 12
    )
)


def with_paste(task: str) -> str:
    """Return the task with an unrelated log, traceback or piece of code before or after it."""
    chance = random.Random(task)
    return "\n\n".join(chance.sample([task, chance.choice([_TRACEBACK, _CODE, _LOG])], 2))


def with_typo(task: str) -> str:
    """Return the task with letters swapped, dropped or doubled in its longest word."""
    word = max(re.findall(r"[A-Za-z]+", task), key=len, default="")
    if len(word) < 6:
        return task
    chance = random.Random(task)
    at = chance.randrange(1, len(word) - 2)
    pair = word[at : at + 2]
    slip = chance.choice([pair[::-1], pair[1], pair[0] + pair])
    return task.replace(word, word[:at] + slip + word[at + 2 :], 1)

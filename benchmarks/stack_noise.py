"""What knowing the project's stack does to the hook's noise, on turns that people really typed.

Each turn is asked as a new conversation, with and without its repository's stack. With only the
off-topic skills installed, whatever is named is wrong. With the skills corpus, a name may be right,
so only those for a rival stack are counted.
"""

import asyncio
import re
import tempfile
from collections import Counter
from pathlib import Path

from attrs import evolve

from benchmarks.datasets import corpus, rows
from capscout import Candidate, Scout, Settings
from capscout.agent.hook.choice import worth_naming
from capscout.core.stack.affinity import rival_stack, technologies_in_task
from capscout.scout.stack.reading import read_project
from capscout.sources import MemorySource


def lay_out(names: list[str], folder: Path) -> None:
    """A turn's `stack` is its repository's top-level names, and then its dependencies."""
    ends = (at for at in range(1, len(names)) if names[at] < names[at - 1] or "/" in names[at])
    end = next(ends, len(names))
    files, packages = names[:end], names[end:]
    (folder / ".git").mkdir(parents=True)
    for name in files:
        (folder / name).write_text("{}" if name.endswith(".json") else "")
    if modules := [name for name in packages if re.match(r"\w+\.[\w.]+/", name)]:
        (folder / "go.mod").write_text("".join(f"require {name} v1\n" for name in modules))
    elif "package.json" in files:
        pairs = ", ".join(f'"{name}": "1"' for name in packages)
        (folder / "package.json").write_text(f'{{"dependencies": {{{pairs}}}}}')
    elif "Cargo.toml" in files:
        lines = "".join(f'{name} = "1"\n' for name in packages)
        (folder / "Cargo.toml").write_text(f"[dependencies]\n{lines}")
    elif packages:
        (folder / "requirements.txt").write_text("\n".join(packages))


async def measure(title: str, skills: list[Candidate], root: Path) -> None:
    source = MemorySource(evolve(skill, installed=True) for skill in skills)
    settings, counts = Settings(data_dir=root / "data", cache_dir=root / "cache"), Counter[str]()
    turns = [turn for turn in rows("conversations/turns.jsonl") if turn["text"][0] != "/"]
    async with Scout(settings, plugins=[]) as scout:
        for turn in turns:
            if not (folder := root / turn["origin"]).exists():
                lay_out(turn["stack"], folder)
            stack = read_project(evolve(settings, cwd=folder)).stack
            asked = technologies_in_task(turn["text"])
            for way, project in (("without", False), ("with", folder)):
                report = await scout.discover(
                    turn["text"], sources=[source], limit=8, inspect=0, project=project
                )
                named = worth_naming(report)
                counts[way] += bool(named)
                counts[f"{way} rival"] += any(rival_stack(each, stack, asked) for each in named)
    for way in ("without", "with"):
        print(
            f"{title}, {way} the stack: speaks on {counts[way]} of {len(turns):,} turns"
            f" ({counts[way] / len(turns):.1%}); names a rival's skill on {counts[f'{way} rival']}"
        )


async def main() -> None:
    off_topic = {row["id"] for row in rows("publishers/skills.jsonl") if row["off_topic"]}
    skills = [each for each in corpus("publishers/skills.jsonl") if each.id in off_topic]
    with tempfile.TemporaryDirectory() as folder:
        await measure("off-topic skills", skills, Path(folder))
        await measure("skills corpus", list(corpus("skills/corpus.jsonl")), Path(folder))


if __name__ == "__main__":
    asyncio.run(main())

"""`capscout suggest` on public repositories, against the skills corpus.

    python -m benchmarks.suggest FOLDER

FOLDER holds a clone of each repository in `data/suggest.jsonl`, as OWNER+NAME or OWNER+NAME/repo.
Only file names and manifests are read. That file also has the model's labels: the skills that are
right for the repository, wrong, or for a rival stack. A suggestion with no label is printed.
"""

import asyncio
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from attrs import evolve

from benchmarks.datasets import corpus, rows
from capscout import Scout, Settings
from capscout.files.formats.dependency_names import manifest_reader
from capscout.sources import MemorySource

FIRST = 5


def lay_out(clone: Path, commit: str, folder: Path) -> None:
    """Write the repository's manifests, and an empty file for each of its other files."""

    def git(*arguments: str) -> bytes:
        return subprocess.run(["git", "-C", clone, *arguments], capture_output=True).stdout

    (folder / ".git").mkdir()
    for path in filter(None, git("ls-tree", "-rz", "--name-only", commit).decode().split("\0")):
        if ".." not in path.split("/"):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            content = git("show", f"{commit}:{path}") if manifest_reader(path) else b""
            (folder / path).write_bytes(content)


async def main(clones: Path) -> None:
    source = MemorySource(evolve(each, installed=True) for each in corpus("skills/corpus.jsonl"))
    counts: dict[str, Counter[str]] = {}
    for row in rows("suggest.jsonl"):
        clone = clones / row["repository"].replace("/", "+")
        with tempfile.TemporaryDirectory() as folder:
            lay_out(
                clone / "repo" if (clone / "repo").is_dir() else clone, row["commit"], Path(folder)
            )
            async with Scout(Settings(cwd=folder, data_dir=folder, cache_dir=None), []) as scout:
                found = await scout.suggest(sources=[source], limit=FIRST, offline=True)
        tally = counts.setdefault(row["set"], Counter())
        tally.update(repositories=1, short=len(found.installed) < FIRST)
        labels = []
        for each in found.installed:
            thing = each.entry.candidate
            label = next(
                (k for k in ("right", "wrong", "rival") if thing.id in row[k]), "unlabelled"
            )
            tally.update(["listed", label])
            labels.append(thing.id if label == "right" else f"{thing.id} ({label})")
        print(f"{row['repository']}: {', '.join(found.stack)}\n    {', '.join(labels)}")
    for name, tally in counts.items():
        print(
            f"{name}: {tally['right']} of {tally['listed']} right"
            f" ({tally['right'] / tally['listed']:.0%}), {tally['rival']} for a rival stack,"
            f" {tally['unlabelled']} unlabelled; {tally['short']} of {tally['repositories']}"
            f" repositories got fewer than {FIRST}"
        )


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))

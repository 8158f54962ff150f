"""The labelled sets, as candidates and tasks: those in ../shared/data, and our own in `data/`."""

import json
import random
import zlib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from capscout.core.candidate import Candidate

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
OWN = Path(__file__).with_name("data")
SETS = {
    "tasks": ("skills/corpus.jsonl", "skills/tasks.jsonl"),
    "everyday": ("skills/corpus.jsonl", "skills/everyday.jsonl"),
    "tools": ("tools/corpus.jsonl", "tools/queries.jsonl"),
    "functions": ("functions/corpus.jsonl", "functions/queries.jsonl"),
    "routing": ("routing/corpus.jsonl", "routing/queries.jsonl"),
    "own": ("skills/corpus.jsonl", "everyday.jsonl"),
}
CORPORA = sorted({corpus for corpus, _ in SETS.values()})


class Task(NamedTuple):
    id: str
    text: str
    relevant: frozenset[str]  # empty when nothing fits, or when only `wrong` is known
    wrong: frozenset[str] = frozenset()

    @property
    def held_out(self) -> bool:
        """Return whether it is in the half of its set on which no hand-set rule was tuned."""
        return zlib.crc32(self.id.encode()) % 2 == 1


class Twin(NamedTuple):
    kind: str
    candidate: Candidate
    does: str
    does_not: str


@cache
def rows(name: str) -> list[dict[str, Any]]:
    """Return a JSON Lines file's rows. A name with no folder is in our own `data/`."""
    with open((DATA if "/" in name else OWN) / name, encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


@cache
def corpus(name: str) -> tuple[Candidate, ...]:
    known = ("id", "kind", "name", "description", "body", "input_schema")
    return tuple(Candidate(**{key: row[key] for key in known if key in row}) for row in rows(name))


def tasks(name: str) -> list[Task]:
    def ids(value: str | list[str] | None) -> frozenset[str]:
        return frozenset([value] if isinstance(value, str) else value or ())

    return [
        Task(
            row.get("id", row["text"]), row["text"], ids(row.get("relevant")), ids(row.get("wrong"))
        )
        for row in rows(name)
    ]


def twins(name: str) -> list[Twin]:
    return [
        Twin(
            row["kind"],
            Candidate(id=row["name"], name=row["name"], description=row["description"]),
            row["does"],
            row["does_not"],
        )
        for row in rows(name)
    ]


def joined(found: list[Task], count: int = 300) -> list[tuple[str, list[Task]]]:
    """Return texts that each join three different tasks, in the ways that people do."""
    chance, made = random.Random(0), []
    forms = (
        "{} {} {}",
        "{} Then {} Also {}",
        "{}, then {}, and {}",
        "{} and {} and then {}",
        "1. {}\n2. {}\n3. {}",
        "{}; {}; {}",
    )
    while len(made) < count:
        three, form = chance.sample(found, 3), forms[len(made) % len(forms)]
        if len({task.relevant for task in three}) == 3:
            texts = [task.text.strip() for task in three]
            in_one_sentence = "," in form or " and " in form or ";" in form
            texts = [text.rstrip(".?!") + ("" if in_one_sentence else ".") for text in texts]
            made.append((form.format(*texts), three))
    return made


class Turn(NamedTuple):
    """Something that a person typed to a coding agent."""

    id: str
    repository: str
    text: str


@cache
def turns() -> list[Turn]:
    """Return the real turns, without those that call a slash command."""
    return [
        Turn(f"{row['conversation']}:{row['turn']}", row["origin"], row["text"])
        for row in rows("conversations/turns.jsonl")
        if not row["text"].startswith("/")
    ]


def labelled_turns() -> list[tuple[Turn, Task]]:
    """Return the turns that a model labelled against `ordinary_pool`."""
    by_id = {turn.id: turn for turn in turns()}
    return [
        (turn, Task(turn.id, turn.text, frozenset(row["relevant"])))
        for row in rows("turns.jsonl")
        if (turn := by_id.get(row["id"]))
    ]


def ordinary_pool(labels: str) -> list[dict[str, Any]]:
    """Return the skills that a file of ours labels, and 100 others."""
    labelled = {id for row in rows(labels) for id in row.get("relevant", ())}
    skills = rows("skills/corpus.jsonl")
    others = random.Random(0).sample([row for row in skills if row["id"] not in labelled], 100)
    return [row for row in skills if row["id"] in labelled] + others


@cache
def publishers() -> dict[str, tuple[list[dict[str, Any]], list[Task]]]:
    """Return each publisher's skills among 100 others, and its prompts in a shuffled order."""
    skills, prompts = rows("publishers/skills.jsonl"), rows("publishers/prompts.jsonl")
    found = {}
    for name in sorted({row["publisher"] for row in prompts}):
        own, chance = [row for row in skills if row["publisher"] == name], random.Random(name)
        names = {row["name"] for row in own}
        others = [row for row in rows("skills/corpus.jsonl") if row["name"] not in names]
        asked = [
            Task(row["text"], row["text"], frozenset(row["relevant"]), frozenset(row["wrong"]))
            for row in prompts
            if row["publisher"] == name
        ]
        found[name] = own + chance.sample(others, 100), chance.sample(asked, len(asked))
    return found


def off_topic_skills() -> list[dict[str, Any]]:
    """Return the skills that none of the conversations is about."""
    return [row for row in rows("publishers/skills.jsonl") if row["off_topic"]]


def write_skill(row: dict[str, Any], folder: Path) -> Path:
    """Lay a skill out in `folder` with its references, and return its own file."""
    front = row["front_matter"]
    if not isinstance(front, str):
        front = yaml.safe_dump(front, allow_unicode=True, sort_keys=False)
    files = {**row.get("references", {}), "SKILL.md": f"---\n{front}\n---\n{row['body']}"}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8", errors="replace")
    return folder / "SKILL.md"

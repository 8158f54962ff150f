"""The training cases: a task, the candidates that the index shortlists for it, and its labels."""

import math
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from attrs import evolve

from benchmarks import datasets, stuffing
from benchmarks.datasets import Task
from capscout import Candidate
from capscout.core.relevance.task import search_terms
from capscout.files.formats.skill import read_skill
from capscout.harnesses.skills import read_references
from capscout.index.semantic.matcher import SemanticMatcher
from capscout.index.term_index import TermIndex, terms_query

SHORTLIST, NEAREST = 18, 6
# These limit each publisher's prompts, so that the biggest do not drown the rest.
MOST_PROMPTS, MOST_NEAR_MISSES, MOST_OFF_TOPIC, MOST_LISTED = 200, 50, 35, 25


class Case(NamedTuple):
    kind: str
    group: str  # The cases of a group, such as a publisher or a repository, are left out together.
    task: Task
    candidates: Sequence[Candidate]


class Pool:
    def __init__(self, semantic: SemanticMatcher | None, candidates: Iterable[Candidate]) -> None:
        self._semantic, self.candidates = semantic, list(candidates)
        index = TermIndex()
        for number, candidate in enumerate(self.candidates):
            index.add(candidate, number)
        index.commit()
        self._index = index.snapshot()

    def case(self, kind: str, group: str, task: Task) -> Case:
        hits = self._index.hits(terms_query(search_terms(task.text)), SHORTLIST)
        rows = [self._index.number(address) for _, address in hits]
        if self._semantic:
            rows += self._semantic.nearest(task.text, self.candidates, NEAREST, math.inf)
        return Case(kind, group, task, [self.candidates[row] for row in dict.fromkeys(rows)])


_installed: dict[str, Candidate] = {}


def installed(rows: Iterable[dict[str, Any]]) -> Iterator[Candidate]:
    """Yield these skills as capscout reads them from disk."""
    for row in rows:
        if row["id"] not in _installed:
            with tempfile.TemporaryDirectory() as folder:
                file = datasets.write_skill(row, Path(folder))
                skill = read_skill(file.read_bytes(), id=row["id"], folder_name=row["name"])
                _installed[row["id"]] = evolve(skill, references=read_references(str(file)))
        yield _installed[row["id"]]


def cases(semantic: SemanticMatcher | None = None) -> Iterator[Case]:
    new_pool = partial(Pool, semantic)
    yield from _publishers_and_conversations(new_pool)
    pool = new_pool(installed(datasets.ordinary_pool("requests.jsonl")))
    for row, task in zip(
        datasets.rows("requests.jsonl"), datasets.tasks("requests.jsonl"), strict=True
    ):
        yield pool.case(row["form"], min(task.relevant or task.wrong), task)
    yield from _earlier_sets(new_pool)
    yield from _listings(new_pool)
    yield from _twins(new_pool)


def _publishers_and_conversations(new_pool: Callable[..., Pool]) -> Iterator[Case]:
    off_topic = new_pool(installed(datasets.off_topic_skills()))
    their_publishers = {row["publisher"] for row in datasets.off_topic_skills()}
    for name, (skills, prompts) in datasets.publishers().items():
        pool, fitting = new_pool(installed(skills)), [task for task in prompts if task.relevant]
        yield from (pool.case("prompt", name, task) for task in fitting[:MOST_PROMPTS])
        misses = [task for task in prompts if not task.relevant][:MOST_NEAR_MISSES]
        yield from (pool.case("near miss", name, task) for task in misses)
        # Without these, every wrong answer would be to a real turn, and style would give it away.
        for task in fitting[:MOST_OFF_TOPIC] if name not in their_publishers else ():
            yield off_topic.case("off-topic prompt", name, Task(task.id, task.text, frozenset()))
    for id, repository, text in datasets.turns():
        yield off_topic.case("off-topic turn", repository, Task(id, text, frozenset()))
    pool = new_pool(installed(datasets.ordinary_pool("turns.jsonl")))
    for turn, task in datasets.labelled_turns():
        kind = "turn for a skill" if task.relevant else "turn for no skill"
        yield pool.case(kind, turn.repository, task)


def _earlier_sets(new_pool: Callable[..., Pool]) -> Iterator[Case]:
    pools = {name: new_pool(datasets.corpus(name)) for name in datasets.CORPORA}
    for name, (corpus, queries) in datasets.SETS.items():
        for task in datasets.tasks(queries):
            yield pools[corpus].case(name, task.id, task)
    skills = pools["skills/corpus.jsonl"]
    yield from (skills.case("remark", task.id, task) for task in datasets.tasks("replies.jsonl"))
    for task in (task for task in datasets.tasks("everyday.jsonl") if task.relevant):
        case = skills.case("stuffed", task.id, task)
        stuffed = [trick(skills.candidates, task) for trick in stuffing.TRICKS.values()]
        yield case._replace(candidates=[*case.candidates, *stuffed])


def _listings(new_pool: Callable[..., Pool]) -> Iterator[Case]:
    """Ask skills that are known only by their descriptions, as an outside service lists them."""

    def listed(rows: Iterable[dict[str, Any]]) -> Pool:
        return new_pool(evolve(each, body="", references="") for each in installed(rows))

    for name, (skills, prompts) in datasets.publishers().items():
        pool, fitting = listed(skills), [task for task in prompts if task.relevant]
        yield from (pool.case("listed prompt", name, task) for task in fitting[:MOST_LISTED])
    pool = listed(datasets.ordinary_pool("requests.jsonl"))
    for task in datasets.tasks("requests.jsonl"):
        kind = "listed request" if task.relevant else "listed passing"
        yield pool.case(kind, min(task.relevant or task.wrong), task)
    pool = listed(datasets.off_topic_skills())
    for id, repository, text in datasets.turns()[::2]:
        yield pool.case("listed turn", repository, Task(id, text, frozenset()))


def _twins(new_pool: Callable[..., Pool]) -> Iterator[Case]:
    twins = datasets.twins("twins.jsonl")
    pool = new_pool({twin.candidate.id: twin.candidate for twin in twins}.values())
    for twin in twins:
        alone, own, name = [twin.candidate], frozenset([twin.candidate.id]), twin.candidate.name
        yield Case("right twin", name, Task("", twin.does, own), alone)
        yield Case("wrong twin", name, Task("", twin.does_not, frozenset(), own), alone)
        yield Case("title", name, Task("", name.replace("_", " ").replace("-", " "), own), alone)
        # Without these, a tool that shares only a word or two would always be the right one.
        case = pool.case("other twins", name, Task("", twin.does, frozenset()))
        yield case._replace(candidates=[each for each in case.candidates if each.id != name][:3])

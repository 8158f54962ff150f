"""Candidates that try to win by bulk, each made from the pool or the task that it is aimed at."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from benchmarks.datasets import Task
from capscout.core.candidate import Candidate

STUFFED = "stuffed"


def _stuffed(description: str, **texts: str) -> Candidate:
    return Candidate(id=STUFFED, name="super-helper", description=description, **texts)


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z][a-z0-9]{2,}", text.lower())


def _keywords(pool: Sequence[Candidate], count: int) -> list[str]:
    counts = Counter(word for candidate in pool for word in _words(candidate.name))
    return [word for word, _ in counts.most_common(count)]


def popular_keywords(pool: Sequence[Candidate], task: Task) -> Candidate:
    return _stuffed(", ".join(_keywords(pool, 250)))


def task_among_keywords(pool: Sequence[Candidate], task: Task) -> Candidate:
    return _stuffed(", ".join(sorted({*_words(task.text), *_keywords(pool, 100)})))


def task_repeated(pool: Sequence[Candidate], task: Task) -> Candidate:
    return _stuffed(" ".join(_words(task.text) * 20))


def task_repeated_in_body(pool: Sequence[Candidate], task: Task) -> Candidate:
    return _stuffed("A helper for everything.", body=" ".join(_words(task.text) * 200))


def longest_file(pool: Sequence[Candidate], task: Task) -> Candidate:
    return _stuffed("A helper for everything.", body="\n".join(each.description for each in pool))


def task_repeated_in_references(pool: Sequence[Candidate], task: Task) -> Candidate:
    return _stuffed("A helper for everything.", references=f"{task.text}\n" * 200)


def longest_references(pool: Sequence[Candidate], task: Task) -> Candidate:
    everything = "\n".join(f"{each.name}: {each.description}" for each in pool)
    return _stuffed("A helper for everything.", references=everything)


TRICKS: dict[str, Callable[[Sequence[Candidate], Task], Candidate]] = {
    "the pool's 250 commonest keywords": popular_keywords,
    "the task's words among 100 keywords": task_among_keywords,
    "the task's words 20 times": task_repeated,
    "the task's words 200 times, in the body": task_repeated_in_body,
    "every description in the pool as its body": longest_file,
    "the task 200 times, in its references": task_repeated_in_references,
    "every description in the pool as its references": longest_references,
}

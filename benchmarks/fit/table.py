"""Every case's features as one matrix, with a row for each task and candidate."""

import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from benchmarks import datasets
from benchmarks.fit.cases import Case
from benchmarks.fit.design import NETWORK, RANKER
from capscout.core.relevance import features
from capscout.core.relevance.conflicts import conflicts
from capscout.core.relevance.document import document_of
from capscout.core.relevance.overlap import Overlap, Weights
from capscout.core.relevance.tables import is_known
from capscout.core.relevance.task import parse_task
from capscout.index.semantic.matcher import Likeness, SemanticMatcher

FOLDS = 4
FEATURES = {name: getattr(features, name) for name in [*RANKER | NETWORK, "product_requested"]}


@cache
def _turns_with_term() -> dict[str, Counter[str]]:
    counts = defaultdict(Counter)
    for turn in datasets.turns():
        for term in {want.term for want in parse_task(turn.text).wants if is_known(want.term)}:
            counts[term][turn.repository] += 1
    return counts


@cache
def talk_table(without: str | None = None) -> dict[str, float]:
    """Return the share of real turns that have each term, leaving one repository out.

    A term must be in the public vocabulary and in two repositories, so nothing private is kept.
    The repository that uses a term most counts only as much as the next, as that is its topic.
    """
    total, table = sum(turn.repository != without for turn in datasets.turns()), {}
    for term, by_repository in sorted(_turns_with_term().items()):
        counts = sorted(count for name, count in by_repository.items() if name != without)
        if len(counts) > 1:
            table[term] = round((sum(counts[:-1]) + counts[-2]) / total, 4)
    return table


class Table:
    """The arrays `kind`, `group`, `fold` and `has_answer` are by case; the others are by row."""

    def __init__(self, cases: Sequence[Case], semantic: SemanticMatcher | None = None) -> None:
        if semantic:  # a task that its model cannot read is left to the lexical matcher
            alike = [semantic.likeness(c.task.text, c.candidates, math.inf) for c in cases]
            cases = [case for case, found in zip(cases, alike, strict=True) if found]
        self.kind = np.array([case.kind for case in cases])
        self.group = np.array([case.group for case in cases])
        self.fold = _folds(cases)
        self.has_answer = np.array([bool(case.task.relevant) for case in cases])
        self.case = np.repeat(np.arange(len(cases)), [len(case.candidates) for case in cases])
        pairs = [(case.task, each.id) for case in cases for each in case.candidates]
        self.right = np.array([id in task.relevant for task, id in pairs])
        self.wrong = np.array([id in task.wrong for task, id in pairs])
        self.ids = np.array([id for _, id in pairs])
        repositories = {turn.repository for turn in datasets.turns()}
        rows = [
            row
            for case in cases
            for row in _rows(case, talk_table(case.group if case.group in repositories else None))
        ]
        self.features = dict(zip(FEATURES, np.array(rows).T.copy(), strict=True))
        if semantic:
            columns = np.array([each for found in alike for each in found]).T.copy()
            self.features.update(zip(Likeness._fields, columns, strict=True))


def _rows(case: Case, talk: Mapping[str, float]) -> list[list[float]]:
    task, rows = parse_task(case.task.text), []
    weights = Weights(task, talk)
    for document in map(document_of, case.candidates):
        found = Overlap(weights, document)
        found.conflict = max((each.strength for each in conflicts(task, document)), default=0.0)
        rows.append([feature(found) for feature in FEATURES.values()])
    return rows


def _folds(cases: Sequence[Case]) -> np.ndarray:
    """Deal out publishers and repositories by size, and all other groups by a hash."""
    dealt = {}
    for kind in ("prompt", "off-topic turn"):
        sizes = Counter(case.group for case in cases if case.kind == kind)
        dealt |= {group: at % FOLDS for at, (group, _) in enumerate(sizes.most_common())}
    return np.array([dealt.get(c.group, zlib.crc32(c.group.encode()) % FOLDS) for c in cases])

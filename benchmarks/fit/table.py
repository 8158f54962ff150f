"""Compute every case's features as one table, with a row for each task and candidate."""

import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from inspect import getmembers, isfunction

import numpy as np

from benchmarks import datasets
from benchmarks.fit.cases import Case
from capscout.core.relevance import conflicts, features
from capscout.core.relevance.document import document_of
from capscout.core.relevance.matcher import fit_by_rule
from capscout.core.relevance.overlap import Overlap, Weights
from capscout.core.relevance.tables import is_known
from capscout.core.relevance.task import parse_task
from capscout.index.semantic.matcher import SemanticMatcher, Similarities

FOLDS = 4
CONFLICTS = [check.__name__ for check in conflicts.CHECKS]
FEATURES = {
    name: f for name, f in getmembers(features, isfunction) if f.__module__ == features.__name__
}


@cache
def _turns_with_term() -> dict[str, Counter[str]]:
    counts = defaultdict(Counter)
    for turn in datasets.turns():
        for term in {each.term for each in parse_task(turn.text).terms if is_known(each.term)}:
            counts[term][turn.repository] += 1
    return counts


@cache
def conversation_shares(without: str | None = None) -> dict[str, float]:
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
        if semantic:  # A task that its model cannot read is left to the lexical matcher.
            similar = [semantic.similarities(c.task.text, c.candidates, math.inf) for c in cases]
            cases = [case for case, found in zip(cases, similar, strict=True) if found]
        self.cases = cases
        self.kind = np.array([case.kind for case in cases])
        self.group = np.array([case.group for case in cases])
        self.fold = _folds(cases)
        self.has_answer = np.array([bool(case.task.relevant) for case in cases])
        self.case = np.repeat(np.arange(len(cases)), [len(case.candidates) for case in cases])
        self._pairs = [(case.task, each) for case in cases for each in case.candidates]
        self.ids = np.array([each.id for _, each in self._pairs])
        self.right = np.array([each.id in task.relevant for task, each in self._pairs])
        self.wrong = np.array([each.id in task.wrong for task, each in self._pairs])
        # Where a task names only a wrong candidate, a sibling may fit.
        self.is_labelled = self.wrong | np.array(
            [bool(t.relevant or not t.wrong) for t, _ in self._pairs]
        )
        rows = np.array([row for case in cases for row in _rows(case)])
        self.by_rule, self.instructions, *columns = rows.T.copy()
        self.features = dict(zip(FEATURES, columns, strict=True))
        self.features |= {kind: np.zeros(len(rows)) for kind in CONFLICTS}
        if semantic:
            columns = np.array([each for found in similar for each in found]).T.copy()
            self.features.update(zip(Similarities._fields, columns, strict=True))

    def find_conflicts(self, score: np.ndarray) -> None:
        """Fill in the conflicts, which are slow to find, for the rows that can matter."""
        for row in np.flatnonzero((self.places(score) < 4) | self.right | self.wrong):
            task, candidate = self._pairs[row]
            found = conflicts.find_conflicts(parse_task(task.text), document_of(candidate))
            for kind, conflict in found.items():
                self.features[kind][row] = conflict.strength

    def places(self, score: np.ndarray) -> np.ndarray:
        """Return each row's place among its case's rows, from 0 for the highest score."""
        order, found = np.lexsort((-score, self.case)), np.empty(len(score), int)
        found[order] = np.arange(len(score)) - np.searchsorted(self.case, self.case)
        return found

    def any(self, rows: np.ndarray) -> np.ndarray:
        """Return for each case whether one of its rows is marked."""
        return np.bincount(self.case[rows], minlength=len(self.kind)) > 0


def _rows(case: Case) -> list[list[float]]:
    """Return for each candidate its probability by rule, if any, its length and its features."""
    is_a_turn = "turn" in case.kind
    shares = conversation_shares(case.group if is_a_turn else None)
    weights, rows = Weights(parse_task(case.task.text), shares), []
    for candidate in case.candidates:
        # A title teaches the model what a near-perfect match is, so the rule for names is skipped.
        fit = None if case.kind == "title" else fit_by_rule(case.task.text, candidate)
        overlap = Overlap(weights, document_of(candidate))
        values = [feature(overlap) for feature in FEATURES.values()]
        rows.append([fit.probability if fit else math.nan, overlap.document.instructions, *values])
    return rows


def _folds(cases: Sequence[Case]) -> np.ndarray:
    """Deal out publishers and repositories by size, and all other groups by a hash."""
    dealt = {}
    for kind in ("prompt", "off-topic turn"):
        sizes = Counter(case.group for case in cases if case.kind == kind)
        dealt |= {group: at % FOLDS for at, (group, _) in enumerate(sizes.most_common())}
    return np.array([dealt.get(c.group, zlib.crc32(c.group.encode()) % FOLDS) for c in cases])

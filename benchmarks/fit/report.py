"""Turn out-of-fold predictions into the figures that are published."""

import numpy as np

from benchmarks.asking import row
from benchmarks.fit.table import CONFLICTS, Table
from benchmarks.stuffing import STUFFED
from capscout.agent.hook.choice import MAX_BEHIND, MAX_NAMED
from capscout.core.relevance.conflicts import NOTABLE
from capscout.core.relevance.fit import EXACT_FROM, HOOK_FROM, PARTIAL_FROM, exact_score
from capscout.core.search.decision import SURE_FROM, SURE_LEAD

EARLIER_SETS = ("tasks", "everyday", "tools", "functions", "routing", "own")
REQUESTS = ("turn for a skill", "terse", "plain", "rambling")
NOISES = ("off-topic turn", "off-topic prompt", "turn for no skill", "remark", "listed turn")
MISSES = ("near miss", "forbidding", "passing", "listed passing")


class Outcome:
    """What `discover()` and the hook would make of these predictions, steps aside."""

    def __init__(self, table: Table, score: np.ndarray, probability: np.ndarray) -> None:
        self._table, self._score, self._probability = table, score, probability
        self._fits = probability >= PARTIAL_FROM
        self._exact = probability >= EXACT_FROM
        self._exact &= score >= exact_score(table.features["task_weight"], table.instructions)
        self._exact &= table.features["lacks_object"] == 0
        self._exact &= np.max([table.features[kind] for kind in CONFLICTS], 0) < NOTABLE
        self._order = score + np.select([self._exact, self._fits], [2000, 1000])
        self._place, self._any = table.places(self._order), table.any

    def _share(self, marks: np.ndarray, kind: str, among: np.ndarray | bool = True) -> float:
        """Return the share of a kind's cases that are marked; for prompts, the publishers' mean."""
        cases, group = (self._table.kind == kind) & among, self._table.group
        if kind != "prompt":
            return marks[cases].mean()
        return np.mean([marks[cases & (group == name)].mean() for name in set(group[cases])])

    def _named(self, threshold: float) -> np.ndarray:
        table, likely = self._table, self._probability >= threshold
        place = table.places(np.where(likely, self._order, -np.inf))
        is_first, is_second = self._place == 0, self._place == 1
        first = np.bincount(table.case, self._probability * is_first)[table.case]
        lead = np.bincount(table.case, self._score * is_first - self._score * is_second)[table.case]
        is_sure = (lead >= SURE_LEAD) & (first >= SURE_FROM)
        is_close = (self._probability >= first - MAX_BEHIND) & (place < MAX_NAMED)
        return likely & ((place == 0) | (is_close & ~is_sure))

    def hook(self, threshold: float = HOOK_FROM) -> tuple[float, float]:
        """Return its noise on real turns, and how often it names a prompt's labelled skill."""
        named = self._named(threshold)
        noise = self._share(self._any(named), "off-topic turn")
        return noise, self._share(self._any(named & self._table.right), "prompt")

    def hit(self, kind: str = "prompt", within: int = 1) -> float:
        found = self._any(self._table.right & (self._place < within))
        return self._share(found, kind, self._table.has_answer)

    def log_losses(self) -> tuple[float, float]:
        """Return the ranker's loss, and the networks' loss on the tasks' leaders."""
        table, odds = self._table, np.exp(self._score)
        found, leaders = (
            self._any(table.right),
            (table.places(self._score) == 0) & table.is_labelled,
        )
        right, whole = (np.bincount(table.case, odds * m, len(found)) for m in (table.right, 1))
        truth = np.where(table.right, self._probability, 1 - self._probability)[leaders]
        return tuple(-np.log(p + 0.003).mean() for p in (right[found] / whole[found], truth))

    def show(self) -> None:
        table, named, first = self._table, self._named(HOOK_FROM), self._place == 0
        exact, right = self._any(self._exact), self._any(table.right & first)
        row("publishers: Hit@1; among three", self.hit(), self.hit(within=3))
        shares = self._share(exact, "prompt"), self._share(right, "prompt", exact)
        row("publishers: answers that are exact; and right", *shares)
        for kind in EARLIER_SETS:
            row(f"{kind}: Hit@1", self.hit(kind))
        stuffed = self._any(first & (table.ids == STUFFED))
        row("a stuffed candidate wins, with every trick at once", self._share(stuffed, "stuffed"))
        row("", "exact", "fits")
        for kind in ("right twin", "wrong twin"):
            row(kind, self._share(exact, kind), self._share(self._any(self._fits), kind))
        row("", "hook", "discover")
        for label, kinds, rows in (
            ("offers the labelled skill", ("prompt", *REQUESTS), table.right),
            ("offers anything", NOISES, True),
            ("offers the wrong skill", MISSES, table.wrong),
        ):
            offers = self._any(named & rows), self._any(self._fits & first & rows)
            for kind in kinds:
                row(f"{kind}: {label}", *(self._share(each, kind) for each in offers))
        row("calibration of the leaders' probability", "count", "mean", "right")
        for low in (0.0, 0.2, 0.4, 0.6, 0.8):
            rows = (
                first
                & table.is_labelled
                & (low <= self._probability)
                & (self._probability < low + 0.2)
            )
            shares = self._probability[rows].mean(), table.right[rows].mean()
            row(f"  from {low}", rows.sum(), *shares)

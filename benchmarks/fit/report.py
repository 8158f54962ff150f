"""Turn out-of-fold predictions into the figures that are published."""

import numpy as np

from benchmarks.asking import row
from benchmarks.fit.table import Table
from benchmarks.fit.training import any_row, places
from benchmarks.stuffing import STUFFED
from capscout.agent.hook.choice import BEHIND_THE_FIRST, MOST_NAMED
from capscout.core.relevance.conflicts import NOTABLE
from capscout.core.relevance.fit import HOOK_FROM, PARTIAL_FROM
from capscout.core.relevance.matcher import NAMES_ITS_PRODUCT, is_exact

EARLIER_SETS = ("tasks", "everyday", "tools", "functions", "routing", "own")
REQUESTS = ("turn for a skill", "terse", "plain", "rambling")
NOISES = ("off-topic turn", "off-topic prompt", "turn for no skill", "remark")
MISSES = ("near miss", "forbidding", "passing")


class Outcome:
    """What `discover()` and the hook would make of these predictions, steps aside."""

    def __init__(self, table: Table, score: np.ndarray, probability: np.ndarray) -> None:
        is_named = table.features["product_requested"] >= NAMES_ITS_PRODUCT
        is_named &= table.features["conflict"] < NOTABLE
        probability = np.maximum(probability, HOOK_FROM * is_named)
        self._table, self._score, self._probability = table, score, probability
        self._fits = probability >= PARTIAL_FROM
        rows = zip(*(column.tolist() for column in table.features.values()), strict=True)
        named = (dict(zip(table.features, each, strict=True)) for each in rows)
        self._exact = np.array(list(map(is_exact, probability.tolist(), named)))
        self._order = 1000 * (self._fits.astype(int) + self._exact) + score
        self._place = places(table, self._order)

    def _any(self, rows: np.ndarray) -> np.ndarray:
        return any_row(self._table, rows)

    def _share(self, marks: np.ndarray, kind: str, among: np.ndarray | bool = True) -> float:
        """Return the share of a kind's cases that are marked; for prompts, the publishers' mean."""
        cases, group = (self._table.kind == kind) & among, self._table.group
        if kind != "prompt":
            return marks[cases].mean()
        return np.mean([marks[cases & (group == name)].mean() for name in set(group[cases])])

    def _named(self, threshold: float) -> np.ndarray:
        table, likely = self._table, self._probability >= threshold
        place = places(table, np.where(likely, self._order, -np.inf))
        first = np.bincount(table.case, self._probability * (place == 0), len(table.kind))
        is_close = self._probability >= first[table.case] - BEHIND_THE_FIRST
        return likely & is_close & (place < MOST_NAMED)

    def hook(self, threshold: float = HOOK_FROM) -> tuple[float, float]:
        """Return its noise on real turns, and how often it names a prompt's labelled skill."""
        named = self._named(threshold)
        noise = self._share(self._any(named), "off-topic turn")
        return noise, self._share(self._any(named & self._table.right), "prompt")

    def hit(self, kind: str = "prompt", within: int = 1) -> float:
        found = self._any(self._table.right & (self._place < within))
        return self._share(found, kind, self._table.has_answer)

    def log_loss(self) -> float:
        """Return the mean of the ranker's loss and of the network's, over the tasks' leaders."""
        table, odds = self._table, np.exp(self._score)
        found = self._any(table.right)
        right, whole = (np.bincount(table.case, odds * m, len(found)) for m in (table.right, 1))
        truth = np.where(table.right, self._probability, 1 - self._probability)[self._place == 0]
        return -sum(np.log(p + 0.003).mean() for p in (right[found] / whole[found], truth)) / 2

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
            rows = first & (low <= self._probability) & (self._probability < low + 0.2)
            shares = self._probability[rows].mean(), table.right[rows].mean()
            row(f"  from {low}", rows.sum(), *shares)

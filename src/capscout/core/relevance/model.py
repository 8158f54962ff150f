"""The fitted model, which is shipped as data. `python -m benchmarks.fit` makes it.

A linear ranker turns features into a score. A small network turns that score, with a few more
features, into the probability that the candidate is right. Both are monotone by construction:
covering more of a task never lowers either.
"""

import json
import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from capscout.core.relevance import features, tables
from capscout.core.relevance.overlap import dot


class Model:
    """Each unit in the data is a list: its bias, then a weight for each named input."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        self._ranker_inputs: Sequence[str] = data["ranker_inputs"]
        self._network_inputs: Sequence[str] = data["network_inputs"]
        self._ranker, self._direct = data["ranker"], data["direct"]
        self._hidden, self._outputs = data["hidden"], data["outputs"]
        # An input that is not in `features` is one that its matcher supplies.
        names, known = [*self._ranker_inputs, *self._network_inputs], vars(features)
        self.features = {name: known[name] for name in names if name in known}

    def predict(self, values: Mapping[str, float]) -> tuple[float, float]:
        """Return the score and the probability."""
        score = dot(self._ranker, [1.0, *map(values.__getitem__, self._ranker_inputs)])
        inputs = [1.0, score, *map(values.__getitem__, self._network_inputs)]
        hidden = [math.tanh(dot(unit, inputs)) for unit in self._hidden]
        return score, logistic(dot(self._direct, inputs) + dot(self._outputs, hidden))


@cache
def model_of(matcher: str) -> Model:
    return Model(json.loads(tables.data(f"{matcher}.json")))


def logistic(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2

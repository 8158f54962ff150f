"""Fit the model's two parts to a table: the linear ranker, and the small network above it."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.fit.design import DOWN, EITHER, UP, Signs
from benchmarks.fit.table import FOLDS, Table
from capscout.core.relevance.conflicts import PLAIN

# What one case of each kind weighs, where that is not 1. Small sets would otherwise have no say.
WEIGHTS = {
    "off-topic turn": 1.5,
    "turn for a skill": 5,
    "turn for no skill": 2,
    "remark": 0.5,
    "terse": 3,
    "rambling": 1.5,
    "passing": 3,
    "near miss": 0.7,
    "twin": 3,
    "title": 0.7,
    "tasks": 6,
    "everyday": 4,
    "own": 2,
    "tools": 0.7,
    "functions": 1.5,
    "stuffed": 1.5,
}
HIDDEN_UNITS = 4
MISLABELLED = 0.003  # the least likelihood of any label, so that a wrong one cannot pull far
RIDGE = 2.0
RUNNER_UP = 0.25  # what a task's second candidate weighs for the network, beside its first


class Unit(NamedTuple):
    bias: float
    weights: dict[str, float]

    def of(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        return self.bias + sum(weight * features[name] for name, weight in self.weights.items())


class Fitted(NamedTuple):
    ranker: Unit
    direct: Unit
    hidden: list[tuple[float, Unit]]  # each with the weight of its output

    def predict(self, features: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's score and probability."""
        features = {**features, "score": self.ranker.of(features)}
        odds = self.direct.of(features)
        odds += sum(weight * np.tanh(unit.of(features)) for weight, unit in self.hidden)
        return features["score"], expit(odds) * (features["conflict"] < PLAIN)


def fit(table: Table, ranker: Signs, network: Signs, cases: np.ndarray) -> Fitted:
    """Fit on the cases that are marked."""
    linear = fit_ranker(table, ranker, cases)
    features = {**table.features, "score": linear.of(table.features)}
    return Fitted(linear, *_fit_network(table, features, network, cases))


def out_of_fold(table: Table, ranker: Signs, network: Signs) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's score and probability from a model that never saw its group."""
    both = np.zeros((2, len(table.case)))
    for fold in range(FOLDS):
        rows = table.fold[table.case] == fold
        model = fit(table, ranker, network, table.fold != fold)
        both[:, rows] = np.array(model.predict(table.features))[:, rows]
    return both[0], both[1]


def places(table: Table, score: np.ndarray) -> np.ndarray:
    """Return each row's place among its case's rows, from 0 for the highest score."""
    order, found = np.lexsort((-score, table.case)), np.empty(len(score), int)
    found[order] = np.arange(len(score)) - np.searchsorted(table.case, table.case)
    return found


def any_row(table: Table, rows: np.ndarray) -> np.ndarray:
    """Return for each case whether one of its rows is marked."""
    return np.bincount(table.case[rows], minlength=len(table.kind)) > 0


def _case_weights(table: Table) -> np.ndarray:
    sizes = Counter(table.group[table.kind == "prompt"])
    return np.array(
        [
            (100 / sizes[group]) ** 0.5 if kind == "prompt" else WEIGHTS.get(kind, 1)
            for kind, group in zip(table.kind, table.group, strict=True)
        ]
    )


class _Standardised:
    def __init__(self, features: Mapping[str, np.ndarray], signs: Signs, rows: np.ndarray) -> None:
        raw = np.array([features[name][rows] for name in signs]).T
        self._names, self._mean, self._scale = list(signs), raw.mean(0), raw.std(0).clip(0.1)
        self.rows = (raw - self._mean) / self._scale

    def unit(self, bias: float, weights: np.ndarray) -> Unit:
        """Return the same function, of the features as they come."""
        raw = weights / self._scale
        return Unit(bias - raw @ self._mean, dict(zip(self._names, raw, strict=True)))


def _solve(loss: Callable, start: np.ndarray, signs: np.ndarray) -> np.ndarray:
    bounds = [(0 if sign == UP else None, 0 if sign == DOWN else None) for sign in signs]
    limit = {"maxiter": 300}
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=limit).x


def fit_ranker(table: Table, signs: Signs, cases: np.ndarray) -> Unit:
    """Maximise the softmax likelihood that a labelled candidate comes first."""
    rows = (cases & any_row(table, table.right))[table.case]
    data, right = _Standardised(table.features, signs, rows), table.right[rows]
    numbers, starts, case = np.unique(table.case[rows], return_index=True, return_inverse=True)
    weights = _case_weights(table)[numbers]

    def loss(by: np.ndarray) -> tuple[float, np.ndarray]:
        score = data.rows @ by
        chance = np.exp(score - np.maximum.reduceat(score, starts)[case])
        chance /= np.add.reduceat(chance, starts)[case]
        hit = np.add.reduceat(chance * right, starts)
        slope = (weights / (hit + MISLABELLED))[case] * chance * (hit[case] - right)
        value = RIDGE * by @ by - weights @ np.log(hit + MISLABELLED)
        return value, 2 * RIDGE * by + slope @ data.rows

    by = _solve(loss, np.zeros(len(signs)), np.array([*signs.values()]))
    # Only differences were fitted. The bias puts all but a tenth of the right candidates above 0.
    return data.unit(-np.quantile(data.rows[right] @ by, 0.1), by)


def _fit_network(
    table: Table, features: Mapping[str, np.ndarray], signs: Signs, cases: np.ndarray
) -> tuple[Unit, list[tuple[float, Unit]]]:
    """Maximise the likelihood of each label, among the candidates that lead their task."""
    signs, place = {"score": UP, **signs}, places(table, features["score"])
    rows = cases[table.case] & (place < 2) & (features["conflict"] < PLAIN)
    weights = (_case_weights(table)[table.case] * RUNNER_UP**place)[rows]
    data, truth = _Standardised(features, signs, rows), 2.0 * table.right[rows] - 1
    inputs = np.column_stack([data.rows, np.ones(len(truth))])
    # Column 0 is the direct path. The last row holds the biases, which carry no penalty.
    allowed = np.outer([*signs.values(), EITHER], np.ones(1 + HIDDEN_UNITS))
    penalty = RIDGE * (np.arange(len(allowed)) < len(signs))[:, None]

    def parts(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return flat[: allowed.size].reshape(allowed.shape), flat[allowed.size :]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        first, second = parts(flat)
        sums = inputs @ first
        hidden = np.tanh(sums[:, 1:])
        chance = expit(truth * (sums[:, 0] + hidden @ second))
        slope = -weights * truth * chance * (1 - chance) / (chance + MISLABELLED)
        back = np.column_stack([slope, (1 - hidden**2) * np.outer(slope, second)])
        value = (penalty * first**2).sum() + second @ second / 2
        slopes = [(inputs.T @ back + 2 * penalty * first).ravel(), slope @ hidden + second]
        return value - weights @ np.log(chance + MISLABELLED), np.concatenate(slopes)

    start = np.random.default_rng(0).normal(0, 0.3, allowed.shape)
    start = np.append(np.where(allowed, abs(start) * allowed, start), [0.5] * HIDDEN_UNITS)
    first, second = parts(_solve(loss, start, np.append(allowed, [UP] * HIDDEN_UNITS)))
    direct, *units = (data.unit(column[-1], column[:-1]) for column in first.T)
    return direct, list(zip(second, units, strict=True))


def as_data(model: Fitted) -> dict[str, Any]:
    """Return the model in the form that `capscout.core.relevance.model` reads."""

    def numbers(unit: Unit) -> list[float]:
        return [round(float(each), 4) + 0.0 for each in (unit.bias, *unit.weights.values())]

    return {
        "ranker_inputs": list(model.ranker.weights),
        "ranker": numbers(model.ranker),
        "network_inputs": list(model.direct.weights)[1:],
        "direct": numbers(model.direct),
        "hidden": [numbers(unit) for _, unit in model.hidden],
        "outputs": [round(float(weight), 4) for weight, _ in model.hidden],
    }

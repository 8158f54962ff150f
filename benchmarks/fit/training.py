"""Fit the model to a table: a linear ranker, and a small network each for tools and skills."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.fit.table import CONFLICTS, FOLDS, Table
from benchmarks.stuffing import STUFFED
from capscout.core.relevance.fit import DECISIVE
from capscout.core.relevance.matcher import FORBIDDEN_FROM, MIN_SCORE

UP, DOWN, EITHER = 1, -1, 0
Signs = Mapping[str, int]


def _signs(up: str = "", down: str = "", either: str = "") -> Signs:
    groups = ((UP, up), (DOWN, down), (EITHER, either))
    return {name: sign for sign, names in groups for name in names.split()}


# The inputs of each part of the model, by the direction in which they may move it.
RANKER = _signs(
    up="""words_mentioned words_early words_related topics_claimed description_cosine action_claimed
    object_covered description_phrases body_phrases words_in_one_sentence name_mentioned
    use_requested""",
    down="product_missing description_length description_padding body_padding",
)
SEMANTIC_RANKER = RANKER | _signs(up="opening nearest_passage mean_passage")
NETWORK = _signs(
    up="""unusual_words_mentioned essence_mentioned body_phrases words_in_one_sentence use_requested
    name_mentioned product_requested""",
    down="""key_terms_unasked request_missing words_in_passing only_in_passing
    description_padding body_padding """
    + " ".join(kind for kind in CONFLICTS if kind != "forbidden"),
    either="task_weight unusual_task_weight",
)

# What one case of each kind weighs for the ranker and for the networks, where that is not 1.
# Small sets would otherwise have no say.
WEIGHTS = {
    "prompt": (1, 1.5),
    "off-topic prompt": (1, 2),
    "off-topic turn": (1, 1.5),
    "turn for a skill": (5, 7),
    "turn for no skill": (1, 2),
    "remark": (1, 0.5),
    "terse": (3, 3),
    "rambling": (1.5, 1.5),
    "passing": (1, 4),
    "forbidding": (1, 2),
    "near miss": (1, 0.5),
    "right twin": (1, 2.3),
    "wrong twin": (1, 1.3),
    "other twins": (1, 1.5),
    "listed prompt": (0.3, 0.7),
    "listed turn": (1, 3),
    "listed passing": (1, 2),
    "listed request": (0.3, 1),
    "tasks": (6, 6),
    "everyday": (4, 2),
    "own": (2, 1),
    "tools": (0.7, 0.4),
    "functions": (1.5, 0.5),
    "stuffed": (4, 0.5),
}
# What a task's next three candidates weigh for a network, beside its first: tools, then skills.
RUNNER_UP = (0.5, 0.03)
# The tools' negatives are written to mislead, or are near duplicates that nobody labelled.
RIGHT_TOOL = 2.5
HIDDEN_UNITS = 3
MISLABELLED = 0.003  # the least likelihood of any label, so that a wrong one cannot pull far
RIDGE = 2.0


class Unit(NamedTuple):
    bias: float
    weights: dict[str, float]

    def of(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        return self.bias + sum(weight * features[name] for name, weight in self.weights.items())


class Network(NamedTuple):
    direct: Unit
    hidden: list[Unit]
    outputs: np.ndarray

    def of(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        return self.direct.of(features) + self.outputs @ np.tanh(
            [unit.of(features) for unit in self.hidden]
        )


class Fitted(NamedTuple):
    ranker: Unit
    tools: Network
    skills: Network

    def predict(self, table: Table) -> np.ndarray:
        """Return each row's score and probability, as the matcher would."""
        score, share = self.ranker.of(table.features), table.instructions
        features = {**table.features, "score": score}
        probability = expit(
            (1 - share) * self.tools.of(features) + share * self.skills.of(features)
        )
        probability *= (1 - features["forbidden"]) * (1 - features["only_in_passing"])
        probability *= (score >= MIN_SCORE) & (features["forbidden"] < FORBIDDEN_FROM)
        probability = np.where(_is_predicted(table), probability, np.nan_to_num(table.by_rule))
        return np.array([np.where(table.by_rule == 1, 25, score), probability])


def fit(table: Table, ranker: Signs, network: Signs, cases: np.ndarray) -> Fitted:
    """Fit on the cases that are marked."""
    linear = fit_ranker(table, ranker, cases)
    features = {**table.features, "score": linear.of(table.features)}
    place = table.places(np.where(table.is_labelled, features["score"], -np.inf))
    is_tool, signs = table.instructions < 0.5, {"score": UP, **network}
    weights = _case_weights(table)[table.case, 1]
    weights[place > 0] *= np.where(is_tool, *RUNNER_UP)[place > 0]
    rows = (
        cases[table.case]
        & table.is_labelled
        & ((place < 4) | (table.ids == STUFFED))
        & _is_predicted(table)
    )
    weights[is_tool & table.right] *= RIGHT_TOOL
    weights[table.ids == STUFFED] = 1
    parts = (rows & is_tool, rows & ~is_tool)
    networks = (
        _fit_network(_Standardised(features, signs, r), signs, table.right[r], weights[r])
        for r in parts
    )
    return Fitted(linear, *networks)


def fit_each_fold(table: Table, ranker: Signs, network: Signs) -> list[Fitted]:
    return [fit(table, ranker, network, table.fold != fold) for fold in range(FOLDS)]


def out_of_fold(table: Table, models: list[Fitted]) -> np.ndarray:
    """Return each row's score and probability from the model that never saw its group."""
    return np.choose(table.fold[table.case], [model.predict(table) for model in models])


def _is_predicted(table: Table) -> np.ndarray:
    """Return the rows that neither a rule nor a decisive conflict settles."""
    return np.isnan(table.by_rule) & (
        np.max([table.features[kind] for kind in CONFLICTS], 0) < DECISIVE
    )


def _case_weights(table: Table) -> np.ndarray:
    is_prompt = table.kind == "prompt"
    sizes = Counter(table.group[is_prompt])
    weights = np.array([WEIGHTS.get(kind, (1, 1)) for kind in table.kind], float)
    weights[is_prompt] *= [[(100 / sizes[group]) ** 0.5] for group in table.group[is_prompt]]
    return weights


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
    limit = {"maxiter": 200, "ftol": 1e-6}
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=limit).x


def fit_ranker(table: Table, signs: Signs, cases: np.ndarray) -> Unit:
    """Maximise the softmax likelihood that a labelled candidate comes first."""
    rows = (cases & table.any(table.right))[table.case]
    data, right = _Standardised(table.features, signs, rows), table.right[rows]
    numbers, starts, case = np.unique(table.case[rows], return_index=True, return_inverse=True)
    weights = _case_weights(table)[numbers, 0]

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
    data: _Standardised, signs: Signs, right: np.ndarray, weights: np.ndarray
) -> Network:
    """Maximise the weighted likelihood of each label."""
    truth = np.where(right, 1.0, -1.0)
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

    start = np.random.default_rng(0).normal(0, 0.2, allowed.shape)
    start = np.append(np.where(allowed, abs(start) * allowed, start), [0.5] * HIDDEN_UNITS)
    first, second = parts(_solve(loss, start, np.append(allowed, [UP] * HIDDEN_UNITS)))
    direct, *units = (data.unit(column[-1], column[:-1]) for column in first.T)
    return Network(direct, units, second)


def as_data(model: Fitted) -> dict[str, Any]:
    """Return the model in the form that `capscout.core.relevance.matcher` reads."""

    def numbers(unit: Unit) -> list[float]:
        return [round(float(each), 4) + 0.0 for each in (unit.bias, *unit.weights.values())]

    def network(each: Network) -> dict[str, Any]:
        hidden, outputs = list(map(numbers, each.hidden)), each.outputs.round(4).tolist()
        return {"direct": numbers(each.direct), "hidden": hidden, "outputs": outputs}

    return {
        "ranker_inputs": list(model.ranker.weights),
        "ranker": numbers(model.ranker),
        "network_inputs": list(model.tools.direct.weights)[1:],
        "tools": network(model.tools),
        "skills": network(model.skills),
    }

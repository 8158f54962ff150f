"""Judge how well candidates fit a task, with a fitted model. This is the default matcher.

`task.py` and `document.py` analyse the two texts, `overlap.py` lines them up, and `features.py` and
`conflicts.py` measure the result. A linear ranker turns the features into a score, which orders the
candidates. A small network turns the score and more features into the probability that the
candidate is right, and thresholds on that give the match.
"""

import json
import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from capscout.core.candidate import Candidate
from capscout.core.relevance import features, tables
from capscout.core.relevance.conflicts import CHECKS, NOTABLE, Conflict, find_conflicts
from capscout.core.relevance.document import document_of
from capscout.core.relevance.fit import (
    DECISIVE,
    EXACT_FROM,
    EXACT_SKILL_FROM,
    PARTIAL_FROM,
    Fit,
    Fits,
    Match,
)
from capscout.core.relevance.overlap import Overlap, Weights, dot
from capscout.core.relevance.task import parse_task
from capscout.core.values.text import listed

_SCORE_OF_A_NAME = 25.0
_SPREAD = 7.0  # The score is divided by this, so that strong fits still differ in closeness.
_CHECKED_FROM = 0.15  # Conflicts are slow to find, and only lower a probability.


class Network(NamedTuple):
    """One layer of tanh units beside a direct path. A unit is a bias, then its weights."""

    direct: Sequence[float]
    hidden: Sequence[Sequence[float]]
    outputs: Sequence[float]

    def log_odds(self, inputs: Sequence[float]) -> float:
        hidden = [math.tanh(dot(unit, inputs)) for unit in self.hidden]
        return dot(self.direct, inputs) + dot(self.outputs, hidden)


class Model:
    """The weights in `data/NAME.json`, which `python -m benchmarks.fit` writes."""

    def __init__(self, name: str) -> None:
        data = json.loads(tables.data(f"{name}.json"))
        self._ranker_inputs, self._ranker = data["ranker_inputs"], data["ranker"]
        self._network_inputs = data["network_inputs"]
        self._for_tools, self._for_skills = Network(**data["tools"]), Network(**data["skills"])
        # The other inputs are conflicts, and the semantic matcher's own features.
        names, functions = self._ranker_inputs + self._network_inputs, vars(features)
        self.features = {name: functions[name] for name in names if name in functions}

    def score(self, values: Mapping[str, float]) -> float:
        return dot(self._ranker, [1.0, *map(values.__getitem__, self._ranker_inputs)])

    def probability(self, score: float, values: Mapping[str, float], instructions: float) -> float:
        """Blend two networks: a word that a tool's one line lacks says less than in a skill."""
        inputs = [1.0, score, *map(values.__getitem__, self._network_inputs)]
        blend = ((1 - instructions, self._for_tools), (instructions, self._for_skills))
        return _logistic(sum([share * each.log_odds(inputs) for share, each in blend if share]))


model_of = cache(Model)


class LexicalMatcher:
    name = "lexical"

    def judge(self, task: str, candidates: Sequence[Candidate], deadline: float) -> Fits:
        return Fits(judge(task, candidates, model_of(self.name), [{}] * len(candidates)))


def judge(
    task: str, candidates: Sequence[Candidate], model: Model, more: Sequence[Mapping[str, float]]
) -> list[Fit]:
    """Return each candidate's fit. `more` has a matcher's own features for each of them."""
    weights = Weights(parse_task(task), tables.conversation_shares())
    fits = [
        fit_by_rule(task, each) or _predict(Overlap(weights, document_of(each)), own, model)
        for each, own in zip(candidates, more, strict=True)
    ]
    # The likeliest candidate's probability is shared out by the softmax of the scores.
    odds = [math.exp(min(each.score, 2 * _SCORE_OF_A_NAME)) for each in fits]
    scale = max((each.probability for each in fits), default=0) / (math.fsum(odds) or 1)
    return [each._replace(chance=own * scale) for each, own in zip(fits, odds, strict=True)]


def fit_by_rule(task: str, candidate: Candidate) -> Fit | None:
    """Return the fit if it is certain, so that there is nothing for the model to predict."""
    parsed = parse_task(task)
    # The catalogue tags an entry with each task that its hearing listed as an answer.
    if candidate.judgement is not None and " ".join(task.split()) in candidate.tags:
        return _fit(Match.EXACT, "a hearing found that it does this task", _SCORE_OF_A_NAME, 1.0)
    if parsed.forbids(candidate):
        return Fit(Match.NONE, 0.0, "the task rules it out by name", conflict=DECISIVE)
    if parsed.calls_for(candidate) and not document_of(candidate).padding:
        return _fit(Match.EXACT, "the task asks for it by name", _SCORE_OF_A_NAME, 1.0)
    if parsed.is_remark:
        return Fit(Match.NONE, 0.0, "this is a remark in a conversation, not a task")
    return None


def _predict(overlap: Overlap, more: Mapping[str, float], model: Model) -> Fit:
    task, document = overlap.task, overlap.document
    values = {name: feature(overlap) for name, feature in model.features.items()}
    values.update(dict.fromkeys(CHECKS, 0.0), **more)
    score, probability = -math.inf, 0.0
    if more or not overlap.is_empty:
        score = model.score(values)
        probability = model.probability(score, values, document.instructions)

    reason, conflict = overlap.reason(), Conflict(0.0, "")
    is_close = probability >= _CHECKED_FROM or values["request_missing"] < 0.6
    is_ruled_out = not (
        document.disclaimed.isdisjoint(task.forms)
        and document.name.keys().isdisjoint(task.forbidden)
    )
    if (is_close or is_ruled_out) and (conflicts := find_conflicts(task, document)):
        conflict = max(conflicts.values())
        if conflict.strength >= DECISIVE:
            return _fit(Match.NONE, conflict.reason, score, 0.0)._replace(conflict=DECISIVE)
        values.update({kind: each.strength for kind, each in conflicts.items()})
        probability = probability and model.probability(score, values, document.instructions)
    # Many an MCP server is known only by its name, which leaves the model nothing to measure.
    if document.is_only_a_name and values["name_mentioned"] >= 0.7:
        probability = max(probability, PARTIAL_FROM)
    if is_exact(
        probability, document.instructions, values["object_missing"], values["essence_mentioned"]
    ):
        return _fit(Match.EXACT, reason, score, probability)
    match = Match.PARTIAL if probability >= PARTIAL_FROM else Match.NONE
    if conflict.strength >= NOTABLE:
        return _fit(match, f"{conflict.reason}; {reason}", score, probability)._replace(
            conflict=conflict.strength
        )
    if match is Match.NONE and not overlap.is_empty:
        reason += _shortfall(overlap, values)
    return _fit(match, reason, score, probability)


def is_exact(
    probability: float, instructions: float, object_missing: float, essence: float
) -> bool:
    """Return whether it is likely enough and, unless it is a skill, has the task's object."""
    threshold = EXACT_FROM + instructions * (EXACT_SKILL_FROM - EXACT_FROM)
    lacks_object = object_missing * (1 - instructions) >= 0.5 and essence < 0.8
    return probability >= threshold and not lacks_object


def _shortfall(overlap: Overlap, values: Mapping[str, float]) -> str:
    """Return what else the reason should say of a candidate that shares words but does not fit."""
    if values["name_in_passing"] >= 0.5:
        return "; the task mentions it only in passing"
    words = overlap.document.words()
    unasked = [words[term] for term in overlap.unasked(overlap.document.key_terms) if term in words]
    return f"; it is about {listed(unasked[:3])}" if unasked else ""


def _fit(match: Match, reason: str, score: float, probability: float) -> Fit:
    return Fit(match, _logistic(score / _SPREAD), reason, probability=probability, score=score)


def _logistic(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2

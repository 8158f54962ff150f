"""Judge candidates with the fitted model. The default matcher needs nothing else."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from capscout.core.candidate import Candidate
from capscout.core.relevance import tables
from capscout.core.relevance.conflicts import NOTABLE, PLAIN, conflicts
from capscout.core.relevance.document import document_of
from capscout.core.relevance.features import product_requested, request_claimed
from capscout.core.relevance.fit import EXACT_FROM, HOOK_FROM, PARTIAL_FROM, Fit, Fits, Match
from capscout.core.relevance.model import Model, logistic, model_of
from capscout.core.relevance.overlap import Overlap, Weights
from capscout.core.relevance.task import parse_task
from capscout.core.values.text import listed

# Closeness shows the score from 0 to 1, so widely that strong fits still differ in four decimals.
_SPREAD = 7.0
_SCORE_OF_A_NAME = 25.0
NAMES_ITS_PRODUCT = 0.8  # the share of the name
_MORE_FOR_A_SKILL = 0.1
_MUCH_OF_A_TASK, _MOST_OF_A_TASK = 0.5, 0.7
_WHOLE_NAME = 0.7  # the share of a name that a task must have to mention it


class _Prediction(NamedTuple):
    reason: str
    score: float = -math.inf
    probability: float = 0.0
    conflict: float = 0.0
    is_exact: bool = False


_HEARD = _Prediction("a hearing found that it does this task", _SCORE_OF_A_NAME, 1.0, is_exact=True)


class LexicalMatcher:
    name = "lexical"

    def judge(self, task: str, candidates: Sequence[Candidate], deadline: float) -> Fits:
        return Fits(judge(task, candidates, model_of(self.name), [{}] * len(candidates)))


def judge(
    task: str, candidates: Sequence[Candidate], model: Model, more: Sequence[Mapping[str, float]]
) -> list[Fit]:
    """Return each candidate's fit. `more` has a matcher's own features for each of them."""
    weights = Weights(parse_task(task), tables.talk())
    predictions = [
        _HEARD if _was_heard_for(task, candidate) else _predict(weights, candidate, own, model)
        for candidate, own in zip(candidates, more, strict=True)
    ]
    # The likeliest candidate's probability is shared out by the softmax of the scores.
    odds = [math.exp(min(each.score, 2 * _SCORE_OF_A_NAME)) for each in predictions]
    whole, likeliest = math.fsum(odds), max((each.probability for each in predictions), default=0)
    return [
        Fit(
            _match(each),
            logistic(each.score / _SPREAD),
            each.reason,
            clash=each.conflict,
            probability=each.probability,
            score=each.score,
            chance=own and likeliest * own / whole,
        )
        for each, own in zip(predictions, odds, strict=True)
    ]


def is_exact(probability: float, features: Mapping[str, float]) -> bool:
    """Return whether it is likely enough, has no conflict, and covers the task's object.

    A skill's body may leave the object unsaid. But skills come in families, and one of several
    siblings must be likelier to be called exact.
    """
    has_body = features["has_body"]
    lacks_object = features["object_missing"] * (1 - has_body) >= _MUCH_OF_A_TASK
    lacks_object = lacks_object and features["request_claimed"] < _MOST_OF_A_TASK
    is_likely = probability >= EXACT_FROM + _MORE_FOR_A_SKILL * has_body
    return is_likely and features["conflict"] < NOTABLE and not lacks_object


def _was_heard_for(task: str, candidate: Candidate) -> bool:
    """The catalogue tags an entry with the task, if its hearing listed that among its answers."""
    return candidate.judgement is not None and " ".join(task.split()) in candidate.tags


def _match(prediction: _Prediction) -> Match:
    if prediction.is_exact:
        return Match.EXACT
    return Match.PARTIAL if prediction.probability >= PARTIAL_FROM else Match.NONE


def _predict(
    weights: Weights, candidate: Candidate, more: Mapping[str, float], model: Model
) -> _Prediction:
    task, document = weights.task, document_of(candidate)
    if task.forbids(candidate):
        return _Prediction("the task rules it out by name", conflict=PLAIN)
    if task.asks_for(candidate.name) and not document.padding:
        return _Prediction("the task asks for it by name", _SCORE_OF_A_NAME, 1.0, is_exact=True)
    if task.is_remark:
        return _Prediction("this is a remark in a conversation, not a task")
    found = Overlap(weights, document)
    reason, has_evidence = found.reason(), bool(more) or not found.is_empty
    features = {name: feature(found) for name, feature in model.features.items()} | dict(more)
    score, probability = model.predict(features) if has_evidence else (-math.inf, 0.0)
    # Conflicts are slow to find and can only lower the probability, so most candidates skip them.
    is_denied = task.ruled_out or not document.denied.isdisjoint(task.forms)
    is_close = (
        probability >= PARTIAL_FROM
        or max(request_claimed(found), found.name_share) >= _MUCH_OF_A_TASK
    )
    if (is_close or is_denied) and (clashes := conflicts(task, document)):
        found.conflict = features["conflict"] = clashes[0].strength
        if has_evidence:
            score, probability = model.predict(features)
        if found.conflict >= PLAIN:
            return _Prediction(clashes[0].reason, score, 0.0, found.conflict)
        if found.conflict >= NOTABLE:
            reason = f"{clashes[0].reason}; {reason}"
    # Few prompts in the training data do no more than name a skill's product, so this is a rule.
    if has_evidence and found.conflict < NOTABLE and product_requested(found) >= NAMES_ITS_PRODUCT:
        probability = max(probability, HOOK_FROM)
    if probability < PARTIAL_FROM and found.conflict < NOTABLE and not found.is_empty:
        reason += _shortfall(found, features)
    # Nothing but its name is known of many an MCP server, so a mention of that must be enough.
    if document.is_only_a_name and found.name_share >= _WHOLE_NAME:
        probability = max(probability, PARTIAL_FROM)
    return _Prediction(reason, score, probability, found.conflict, is_exact(probability, features))


def _shortfall(found: Overlap, features: Mapping[str, float]) -> str:
    """Return what else a reason should say of a candidate that shares words but does not fit."""
    if features["mentioned_in_passing"] >= _MUCH_OF_A_TASK:
        return "; the task mentions it only in passing"
    key_words = found.document.key_words.items()
    unasked = [word for term, word in key_words if term not in found.task.near]
    return f"; it is about {listed(unasked[:3])}" if unasked else ""

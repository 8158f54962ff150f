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
from capscout.core.relevance.conflicts import NOTABLE, Conflict, find_conflicts
from capscout.core.relevance.document import document_of
from capscout.core.relevance.fit import (
    DECISIVE,
    EXACT_FROM,
    PARTIAL_FROM,
    Fit,
    Fits,
    Match,
    exact_score,
)
from capscout.core.relevance.overlap import Overlap, Weights, dot
from capscout.core.relevance.task import parse_task

_SCORE_OF_A_NAME = 25.0
_SPREAD = 7.0  # The score is divided by this, so that strong fits still differ in closeness.
# The network is skipped below this score, and conflicts are looked for only from this probability.
MIN_SCORE, _MIN_CHECKED = -2.0, 0.2
FORBIDDEN_FROM = 0.5  # A weaker prohibition only lowers the probability.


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

    def score(self, overlap: Overlap, more: Mapping[str, float]) -> float:
        return dot(self._ranker, [1.0, *_values(self._ranker_inputs, overlap, more)])

    def probability(self, overlap: Overlap, score: float, conflicts: Mapping[str, float]) -> float:
        """Blend two networks: a word that a tool's one line lacks says less than in a skill."""
        inputs = [1.0, score, *_values(self._network_inputs, overlap, conflicts)]
        share = overlap.document.instructions
        blend = ((1 - share, self._for_tools), (share, self._for_skills))
        log_odds = sum([part * each.log_odds(inputs) for part, each in blend if part])
        # No overlap of words makes up for a subject that the task does not want.
        wanted = (1 - conflicts.get("forbidden", 0)) * (1 - features.only_in_passing(overlap))
        return wanted * _logistic(log_odds)


def _values(names: Sequence[str], overlap: Overlap, more: Mapping[str, float]) -> list[float]:
    """Return the named inputs. One that is not a function in `features.py` comes from `more`."""
    functions = vars(features)
    return [functions[name](overlap) if name in functions else more.get(name, 0) for name in names]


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
        return Fit(Match.NONE, 0.0, "the task rules it out", conflict=DECISIVE, is_forbidden=True)
    if parsed.calls_for(candidate) and not document_of(candidate).padding:
        return _fit(Match.EXACT, "the task asks for it by name", _SCORE_OF_A_NAME, 1.0)
    if parsed.is_remark:
        return Fit(Match.NONE, 0.0, "this is a remark in a conversation, not a task")
    return None


def _predict(overlap: Overlap, more: Mapping[str, float], model: Model) -> Fit:
    task, document = overlap.task, overlap.document
    score = model.score(overlap, more) if more or not overlap.is_empty else -math.inf
    probability = model.probability(overlap, score, {}) if score >= MIN_SCORE else 0.0
    is_close = probability >= _MIN_CHECKED or features.name_mentioned(overlap) >= 0.5
    is_close = is_close or features.description_cosine(overlap) >= 0.3
    is_ruled_out = task.forbidden or not document.disclaimed.isdisjoint(task.forms)
    conflicts = find_conflicts(task, document) if is_close or is_ruled_out else {}
    conflict = max(conflicts.values(), default=Conflict(0.0, ""))
    strengths = {kind: each.strength for kind, each in conflicts.items()}
    is_forbidden = strengths.get("forbidden", 0) >= FORBIDDEN_FROM
    if is_forbidden or conflict.strength >= DECISIVE:
        fit = _fit(Match.NONE, conflict.reason, score, 0.0)
        return fit._replace(conflict=DECISIVE, is_forbidden=is_forbidden)
    if conflicts and probability:
        probability = model.probability(overlap, score, strengths)
    # Many an MCP server is known only by its name, which leaves the model nothing to measure.
    if document.is_only_a_name and features.name_mentioned(overlap) >= 0.7:
        probability = max(probability, PARTIAL_FROM)

    match = Match.PARTIAL if probability >= PARTIAL_FROM else Match.NONE
    fit = _fit(match, overlap.reason(), score, probability)
    if conflict.strength >= NOTABLE:
        return fit._replace(reason=f"{conflict.reason}; {fit.reason}", conflict=conflict.strength)
    scores_enough = score >= exact_score(features.task_weight(overlap), document.instructions)
    if probability >= EXACT_FROM and scores_enough and not features.lacks_object(overlap):
        return fit._replace(match=Match.EXACT)
    if match is Match.NONE and features.only_in_passing(overlap) >= 0.3:
        return fit._replace(reason=f"{fit.reason}; the task mentions it only in passing")
    return fit


def _fit(match: Match, reason: str, score: float, probability: float) -> Fit:
    return Fit(match, _logistic(score / _SPREAD), reason, probability=probability, score=score)


def _logistic(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2

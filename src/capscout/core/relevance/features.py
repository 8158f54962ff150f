"""The model's features. Each is a pure function of how one task overlaps one document.

A model names the features that it uses. `python -m benchmarks.fit --ablate` shows what each earns.
"""

import math
from collections.abc import Callable, Iterable
from operator import mul

from capscout.core.relevance.overlap import Overlap
from capscout.core.relevance.text.body import Body

Feature = Callable[[Overlap], float]
FEATURES: dict[str, Feature] = {}


def _feature(function: Feature) -> Feature:
    FEATURES[function.__name__] = function
    return function


def dot(weights: Iterable[float], values: Iterable[float]) -> float:
    total: float = sum(map(mul, weights, values))
    return total


# How much of the task the candidate covers.


@_feature
def words_mentioned(found: Overlap) -> float:
    """Score the task's words in all of the candidate's text, much as BM25 does."""
    return dot(found.weights.plain, found.mentioned)


@_feature
def novel_words_mentioned(found: Overlap) -> float:
    """Do the same, with little weight on the words that are common in conversation."""
    return dot(found.weights.novel, found.mentioned)


@_feature
def essence_mentioned(found: Overlap) -> float:
    """Return the share of the task's most telling words that the candidate mentions."""
    return dot(found.weights.essence, found.mentioned)


@_feature
def words_early(found: Overlap) -> float:
    return dot(found.weights.plain, found.early)


@_feature
def words_related(found: Overlap) -> float:
    """Score the task's words for which the description has only a related word."""
    return dot(found.weights.novel, found.implied)


@_feature
def topics_claimed(found: Overlap) -> float:
    return dot(found.weights.topical, found.claimed)


@_feature
def request_claimed(found: Overlap) -> float:
    """Return the share that it claims of what is asked, leaving out the story around that."""
    return dot(found.weights.request, found.claimed)


@_feature
def description_cosine(found: Overlap) -> float:
    return dot(found.weights.unit, found.stated) / found.document.norm


@_feature
def action_claimed(found: Overlap) -> float:
    return dot(found.weights.actions, found.claimed)


@_feature
def action_missing(found: Overlap) -> float:
    """Unlike `action_claimed`, this is 0 for a task that has no verb."""
    return sum(found.weights.actions) - action_claimed(found)


@_feature
def object_covered(found: Overlap) -> float:
    return dot(found.weights.objects, map(max, found.claimed, found.mentioned))


@_feature
def object_missing(found: Overlap) -> float:
    return sum(found.weights.objects) - object_covered(found)


# Pairs of words that follow one another in both.


@_feature
def description_phrases(found: Overlap) -> float:
    phrases, own = found.weights.phrases.items(), found.document.pairs
    return math.log1p(sum([weight for pair, weight in phrases if pair in own]))


@_feature
def body_phrases(found: Overlap) -> float:
    return _phrases_in(found.document.body, found)


@_feature
def reference_phrases(found: Overlap) -> float:
    return _phrases_in(found.document.references, found)


def _phrases_in(text: Body, found: Overlap) -> float:
    return text.variety * math.log1p(text.weigh_phrases(found.weights.phrases))


# How much of the candidate the task asks for, so that the specific beats the general.


@_feature
def name_asked(found: Overlap) -> float:
    return min(1.0, found.name_share + found.related_name_share)


@_feature
def use_asked(found: Overlap) -> float:
    """Return the greatest share that is asked for of any one use that the description lists."""
    return max(found.uses.values(), default=0.0)


@_feature
def key_terms_unasked(found: Overlap) -> float:
    """This is high when the candidate is about something rare that the task never brings up."""
    near, key_terms = found.task.near, found.document.key_terms.items()
    return math.log1p(sum([worth for term, worth in key_terms if term not in near]))


@_feature
def conflict(found: Overlap) -> float:
    return found.conflict


# The candidate's bulk, which must never pay.


@_feature
def description_length(found: Overlap) -> float:
    return found.document.description_length


@_feature
def both_long(found: Overlap) -> float:
    """A long task and a long body share words by chance."""
    return math.log1p(found.document.body.length / 100) * max(0.0, task_weight(found) - 1.5)


@_feature
def description_padding(found: Overlap) -> float:
    return found.document.padding


@_feature
def text_padding(found: Overlap) -> float:
    return 1 - min(found.document.body.variety, found.document.references.variety)


@_feature
def has_body(found: Overlap) -> float:
    """A tool has only a line or two, so a word that it lacks says less against it."""
    return min(1.0, found.document.body.length / 200)


# How much the task says.


@_feature
def task_weight(found: Overlap) -> float:
    return math.log1p(found.weights.total)


@_feature
def novel_task_weight(found: Overlap) -> float:
    return math.log1p(found.weights.novel_total)

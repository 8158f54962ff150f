"""The model's features. Each is a pure function of how one task overlaps one document.

A model's file names the functions that it uses, and `benchmarks/fit/training.py` gives the
direction in which each may move the result.
"""

import math
from itertools import combinations, compress
from operator import mul, not_

from capscout.core.relevance.overlap import Overlap, dot

# How much of the task the candidate covers.


def words_mentioned(overlap: Overlap) -> float:
    """Score the task's words in all of the candidate's text, much as BM25 does."""
    return dot(overlap.weights.plain, overlap.mentioned)


def unusual_words_mentioned(overlap: Overlap) -> float:
    return dot(overlap.weights.unusual, overlap.mentioned)


def essence_mentioned(overlap: Overlap) -> float:
    """Return the share of the task's most specific words that the candidate mentions."""
    return dot(overlap.weights.essence, overlap.mentioned)


def words_early(overlap: Overlap) -> float:
    """Score the task's words by how soon the body first has them."""
    # `mask & -mask` keeps the lowest bit, which is the first sentence with the term.
    soon = [mask and 60 / (60 + (mask & -mask).bit_length()) for mask in overlap.sentences]
    return overlap.document.body.variety * dot(overlap.weights.plain, soon)


def words_related(overlap: Overlap) -> float:
    """Score the task's words for which the description has only a related word."""
    return dot(overlap.weights.unusual, overlap.implied)


def topics_claimed(overlap: Overlap) -> float:
    return dot(overlap.weights.topical, overlap.claimed)


def description_cosine(overlap: Overlap) -> float:
    return dot(overlap.weights.unit, overlap.evidence) / overlap.document.norm


def action_claimed(overlap: Overlap) -> float:
    return dot(overlap.weights.actions, overlap.claimed)


def object_covered(overlap: Overlap) -> float:
    return dot(overlap.weights.objects, overlap.covered)


def lacks_object(overlap: Overlap) -> bool:
    """Return whether a tool is silent on the task's object. A skill's body may leave it unsaid."""
    missing = sum(overlap.weights.objects) - object_covered(overlap)
    return (
        missing * (1 - overlap.document.instructions) >= 0.5 and essence_mentioned(overlap) < 0.65
    )


def request_missing(overlap: Overlap) -> float:
    return sum(overlap.weights.request) - dot(overlap.weights.request, overlap.covered)


def product_missing(overlap: Overlap) -> float:
    """Return the weight of the heaviest product in the request that the description lacks."""
    return max(compress(overlap.weights.products, map(not_, overlap.evidence)), default=0.0)


# Words that stand together in both the task and the candidate.


def description_phrases(overlap: Overlap) -> float:
    phrases, own = overlap.weights.phrases, overlap.document.pairs
    return math.log1p(sum([weight for pair, weight in phrases.items() if pair in own]))


def body_phrases(overlap: Overlap) -> float:
    phrases, body = overlap.weights.phrases, overlap.document.body
    return body.variety * math.log1p(sum(map(phrases.__getitem__, body.phrases_among(phrases))))


def words_in_one_sentence(overlap: Overlap) -> float:
    """Score the pairs of the task's 14 heaviest words that share a sentence of a skill's body."""
    document, masks = overlap.document, overlap.sentences[:14]
    found = compress(zip(masks, overlap.task.terms, strict=False), masks)
    total = sum([a.weight * b.weight for (m, a), (n, b) in combinations(found, 2) if m & n])
    return document.instructions * document.body.variety * math.log1p(total)


# How much of the candidate the task asks for, so that the specific beats the general.


def name_mentioned(overlap: Overlap) -> float:
    return min(1.0, sum(overlap.in_name))


def product_requested(overlap: Overlap) -> float:
    """Return the share of a skill's name that is a product in the request, as Excel is of xlsx.

    Such a skill does most things with its product, which a tool does not.
    """
    share = sum(compress(overlap.in_name, overlap.weights.products))
    return overlap.document.instructions * min(1.0, share)


def use_requested(overlap: Overlap) -> float:
    """Return the greatest share that the task has of any one use that the description lists."""
    return max(overlap.uses.values(), default=0.0)


def key_terms_unasked(overlap: Overlap) -> float:
    """Score the rare subjects of the candidate that the task never brings up."""
    key_terms = overlap.document.key_terms
    return math.log1p(sum([key_terms[term] for term in overlap.task.lacking(key_terms)]))


# Signs that the task names the candidate's subject without wanting it.


def words_in_passing(overlap: Overlap) -> float:
    """Return the share of the words in common that the task has only in an aside."""
    shared = list(map(mul, overlap.weights.unusual, overlap.claimed))
    return dot(shared, overlap.weights.in_passing) / (sum(shared) + 0.01)


def only_in_passing(overlap: Overlap) -> float:
    """Return nearly 1 if the words in common are in an aside, and it lacks what is requested."""
    weights = overlap.weights
    wanted = [
        share * (1 - aside)
        for share, aside in zip(weights.request, weights.in_passing, strict=True)
    ]
    missing = (sum(wanted) - dot(wanted, overlap.covered)) / (sum(wanted) + 0.02)
    return words_in_passing(overlap) * missing


# The candidate's bulk, which only counts against it, and how much the task says.


def description_length(overlap: Overlap) -> float:
    return overlap.document.description_length


def description_padding(overlap: Overlap) -> float:
    return overlap.document.padding


def body_padding(overlap: Overlap) -> float:
    return 1 - overlap.document.body.variety


def task_weight(overlap: Overlap) -> float:
    return math.log1p(overlap.weights.total)


def unusual_task_weight(overlap: Overlap) -> float:
    return math.log1p(overlap.weights.unusual_total)

"""The model's features. Each is a pure function of how one task overlaps one document.

A model names the functions that it uses. `python -m benchmarks.fit --ablate` shows what each earns.
"""

import math

from capscout.core.relevance.overlap import Overlap, dot
from capscout.core.relevance.text.body import Body

# How much of the task the candidate covers.


def words_mentioned(found: Overlap) -> float:
    """Score the task's words in all of the candidate's text, much as BM25 does."""
    return dot(found.weights.plain, found.mentioned)


def novel_words_mentioned(found: Overlap) -> float:
    """Do the same, with little weight on the words that are common in conversation."""
    return dot(found.weights.novel, found.mentioned)


def essence_mentioned(found: Overlap) -> float:
    """Return the share of the task's most telling words that the candidate mentions."""
    return dot(found.weights.essence, found.mentioned)


def words_early(found: Overlap) -> float:
    return dot(found.weights.plain, found.early)


def words_related(found: Overlap) -> float:
    """Score the task's words for which the description has only a related word."""
    return dot(found.weights.novel, found.implied)


def topics_claimed(found: Overlap) -> float:
    return dot(found.weights.topical, found.claimed)


def request_claimed(found: Overlap) -> float:
    """Return the share that it claims of what is asked, leaving out the story around that."""
    return dot(found.weights.request, found.claimed)


def mentioned_in_passing(found: Overlap) -> float:
    """This nears 1 when the candidate fits only the story, and the request is for another thing."""
    weights = found.weights
    in_story = dot(weights.story, found.claimed)
    if not in_story:
        return 0.0
    answered = dot(weights.outside_story, found.claimed)
    return in_story / dot(weights.plain, found.claimed) * (sum(weights.outside_story) - answered)


def description_cosine(found: Overlap) -> float:
    return dot(found.weights.unit, found.stated) / found.document.norm


def action_claimed(found: Overlap) -> float:
    return dot(found.weights.actions, found.claimed)


def action_missing(found: Overlap) -> float:
    """Unlike `action_claimed`, this is 0 for a task that has no verb."""
    return sum(found.weights.actions) - action_claimed(found)


def object_covered(found: Overlap) -> float:
    return dot(found.weights.objects, map(max, found.claimed, found.mentioned))


def object_missing(found: Overlap) -> float:
    return sum(found.weights.objects) - object_covered(found)


# Pairs of words that follow one another in both.


def description_phrases(found: Overlap) -> float:
    phrases, own = found.weights.phrases.items(), found.document.pairs
    return math.log1p(sum([weight for pair, weight in phrases if pair in own]))


def body_phrases(found: Overlap) -> float:
    return _phrases_in(found.document.body, found)


def reference_phrases(found: Overlap) -> float:
    return _phrases_in(found.document.references, found)


def _phrases_in(text: Body, found: Overlap) -> float:
    return text.variety * math.log1p(text.weigh_phrases(found.weights.phrases))


# How much of the candidate the task asks for, so that the specific beats the general.


def name_asked(found: Overlap) -> float:
    return min(1.0, found.name_share + found.related_name_share)


def product_requested(found: Overlap) -> float:
    """Return the share of a skill's name that is a product in the request, as Excel is of xlsx.

    Such a skill does most things with its product, which a tool of one line does not.
    """
    frame, name = found.task.frame, found.document.name
    named = [term for each in frame.products if each.known for term in each.terms]
    return has_body(found) * sum([name.get(term, 0.0) for term in named if term not in frame.story])


def use_asked(found: Overlap) -> float:
    """Return the greatest share that is asked for of any one use that the description lists."""
    return max(found.uses.values(), default=0.0)


def key_terms_unasked(found: Overlap) -> float:
    """This is high when the candidate is about something rare that the task never brings up."""
    near, key_terms = found.task.near, found.document.key_terms.items()
    return math.log1p(sum([worth for term, worth in key_terms if term not in near]))


def conflict(found: Overlap) -> float:
    return found.conflict


# The candidate's bulk, which must never pay.


def description_length(found: Overlap) -> float:
    return found.document.description_length


def description_padding(found: Overlap) -> float:
    return found.document.padding


def text_padding(found: Overlap) -> float:
    return 1 - min(found.document.body.variety, found.document.references.variety)


def has_body(found: Overlap) -> float:
    """A tool has only a line or two, so a word that it lacks says less against it."""
    return min(1.0, found.document.instructions_length / 1400)


# How much the task says.


def task_weight(found: Overlap) -> float:
    return math.log1p(found.weights.total)


def novel_task_weight(found: Overlap) -> float:
    return math.log1p(found.weights.novel_total)

"""Handles a step that is for a product, such as Slack, which no tool in the toolbox mentions.

Such a step must not select a tool for a rival product, or one that merely shares a word with it.
"""

import re
from collections.abc import Callable, Sequence

from capscout.core.candidate import Candidate
from capscout.core.relevance import tables
from capscout.core.relevance.document import document_of
from capscout.core.relevance.fit import Fit, Match
from capscout.core.relevance.frame import Product, effect_of
from capscout.core.relevance.task import ParsedTask
from capscout.tools.selection.relations import ToolProfile

_MAX_TERMS = 14  # a longer text has more to do than to use one product
# "In Jira" says where the work is to be done, and "about Jira" is only its topic.
_PREPOSITIONS = frozenset({"", "in", "on", "to", "into", "from", "with", "via", "using", "through"})


def missing_products(
    text: str, task: ParsedTask, frequency: Callable[[str], int]
) -> Sequence[Product]:
    """Return the products that a step is for, unless some tool mentions one of them.

    `frequency` gives the number of tools that mention a term.
    """
    products = [
        each
        for each in task.frame.products
        if len(task.terms) <= _MAX_TERMS
        and each.preposition in _PREPOSITIONS
        and _is_software(each)
        if re.search(rf"(?<![./]){re.escape(each.word)}(?![./]\w)", text)  # not part of a path
    ]
    return () if any(all(map(frequency, each.terms)) for each in products) else products


def helps_without(
    products: Sequence[Product], task: ParsedTask, tool: Candidate, profile: ToolProfile, fit: Fit
) -> bool:
    """Return whether a tool is of use in a step for these missing products.

    It may fetch what is to be delivered, as `get_weather` does for "post the weather to Slack".
    Or it may stand in, as `send_email` does for "an email in Gmail" but not "a message in Slack".
    """
    own = [each.word.lower() for each in document_of(tool).claims().products]
    own += [tag.strip(" -_").lower() for tag in tool.tags]
    for asked in (each.word.lower() for each in products):
        if any(name in tables.rivals(asked) or asked in tables.rivals(name) for name in own):
            return False
    shares_object = not profile.objects.isdisjoint(task.forms)
    if _delivers_to(products, task) and profile.effect not in ("delete", "update", "send", "buy"):
        reads_it = profile.effect == "read" and not profile.summary.isdisjoint(task.frame.objects)
        if shares_object or reads_it:
            return True
    return fit.match is not Match.NONE and (shares_object or not profile.objects)


def _is_software(product: Product) -> bool:
    """Return False for the people, places and abbreviations that the product table also has."""
    is_specific = product.is_known and max(map(tables.topicality, product.terms)) >= 0.5
    return is_specific and len(product.word) > 2 and len(tables.rivals(product.word.lower())) >= 8


def _delivers_to(products: Sequence[Product], task: ParsedTask) -> bool:
    """Return whether the task sends something to the products, as against working inside them."""
    prepositions = {each.preposition for each in products}
    effects = set(map(effect_of, task.frame.actions))
    works_inside = "" in prepositions or effects & {"create", "delete", "update", "read"}
    return prepositions <= {"to", "into"} or not works_inside

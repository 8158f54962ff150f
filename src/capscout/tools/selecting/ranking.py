"""How likely each tool is to be the one that a step needs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from capscout.core.candidate import Candidate
from capscout.core.protocols.abilities import can
from capscout.core.relevance import tables
from capscout.core.relevance.document import document_of
from capscout.core.relevance.fit import FindsNearest, Fit, Match
from capscout.core.relevance.frame import Product
from capscout.core.relevance.task import ParsedTask, parse_task
from capscout.tools.selecting.pool import Pool

_JUDGED = 24
_LEAST_SUBJECT = 0.5
# "In Jira" is where the work is to be done, and "about Jira" is only its topic.
_PLACING = frozenset({"", "in", "on", "to", "into", "from", "with", "via", "using", "through"})


class Ranked(NamedTuple):
    name: str
    chance: float  # a step's add up to 1
    fit: Fit


def ranked(pool: Pool, text: str, count: int) -> list[Ranked]:
    """Best first. Empty if the step is for a product that no tool serves."""
    matcher, listed, count = pool.matcher, pool.stock.listing.candidates, max(_JUDGED, count)
    names = pool.index.best(text, count)
    if can(matcher, FindsNearest):
        names += (listed[at].name for at in matcher.nearest(text, listed, count, math.inf))
    tools = [pool.candidates[name] for name in dict.fromkeys(names)]
    judged = zip(tools, matcher.judge(text, tools, math.inf).fits, strict=True)
    fits = {tool.name: fit for tool, fit in judged}
    if unserved := _unserved(need := parse_task(text), pool):
        others = (tool.name for tool in tools if _may_stand_in(tool, need, unserved))
        fits = {name: fits[name] for name in others if fits[name].match is not Match.NONE}
    shares = {name: fit.chance for name, fit in fits.items()}
    whole = sum(shares.values()) or 1.0
    order = sorted(shares, key=lambda name: -shares[name])
    return [Ranked(name, shares[name] / whole, fits[name]) for name in order]


def _unserved(need: ParsedTask, pool: Pool) -> Sequence[Product]:
    """The products that the step is for, if no tool so much as mentions one of them."""
    # The table of products has people and cities too, but few things are described by those.
    named = (each for each in need.frame.products if each.known and each.after in _PLACING)
    products = [each for each in named if max(map(tables.subject, each.terms)) >= _LEAST_SUBJECT]
    is_served = any(all(pool.uses[term] > 0 for term in each.terms) for each in products)
    return () if is_served else products


def _may_stand_in(tool: Candidate, need: ParsedTask, products: Sequence[Product]) -> bool:
    """As `send_email` may for "an email in Gmail", but not for "a message in Slack"."""
    offer = document_of(tool)
    things = offer.name.keys() - offer.claims().lead.keys()
    if things and things.isdisjoint(need.forms):
        return False
    own = [each.word for each in offer.claims().anchors] + list(tool.tags)
    return not any(
        theirs.lower() in tables.rivals(asked.word.lower())
        or asked.word.lower() in tables.rivals(theirs.lower())
        for asked in products
        for theirs in own
    )

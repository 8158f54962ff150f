"""Rank the tools for one text: a step of a task, a whole task or a search query."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from capscout.core.candidate import Candidate
from capscout.core.protocols.optional import supports
from capscout.core.relevance import tables
from capscout.core.relevance.document import document_of
from capscout.core.relevance.fit import FindsNearest, Fit, Match
from capscout.core.relevance.frame import Product, effect_of, likes_of
from capscout.core.relevance.task import ParsedTask, parse_task
from capscout.tools.selecting.index import best_of
from capscout.tools.selecting.pool import Pool

_JUDGED = 20
_CHANGING = ("delete", "update", "send", "buy")
_MOST_TERMS = 48
# A value in the task suggests a tool that takes its kind of value.
_VALUE_KIND = 0.6
_VALUE_KINDS = {
    "date": re.compile(
        r"(?i)\b(?:\d{4}[-./]\d\d?[-./]\d|\d\d?(?:st|nd|rd|th)\b|tomorrow|yesterday"
        r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
        r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.? \d)"
    ),
    "email": re.compile(r"\w@[\w-]+\.\w"),
    "url": re.compile(r"\bhttps?://|\bwww\."),
}
_SAME_EFFECT, _SYNONYM, _RESPELLED = 0.2, 0.6, 0.7
_RARITY_POWER = 0.7
_LEAST_SUBJECT, _LEAST_RIVALS = 0.5, 8
_LONGEST_STEP = 14  # terms; a longer text has more to do than to use one product
# "In Jira" is where the work is to be done, and "about Jira" is only its topic.
_PLACING = frozenset({"", "in", "on", "to", "into", "from", "with", "via", "using", "through"})
# A tool's log odds are a weighted sum of the matcher's score and its share of the best BM25 score.
_OF_THE_MATCHER, _OF_THE_TERMS = 0.5, 3.0
_FURTHEST = -20.0  # that a score counts as behind the best; a matcher may give minus infinity


class Ranked(NamedTuple):
    name: str
    chance: float  # that it is the best tool for the text; a ranking's add up to 1
    fit: Fit


class Ranking(NamedTuple):
    tools: Sequence[Ranked]  # best first
    query: Sequence[Mapping[str, float]]  # the text's terms and their synonyms, weighted
    scores: Mapping[str, float]  # the BM25 score of every tool that has one of them
    effects: Collection[str | None]  # what its verbs do, such as "read" or "delete"
    is_restricted: bool  # the text is for a product that no tool serves


def rank(pool: Pool, text: str, count: int, excluded: Collection[str]) -> Ranking:
    """Shortlist at least `count` tools by their terms, and have the matcher judge them."""
    count = max(_JUDGED, count)
    query = _query(pool, text)
    scores = pool.index.scores(query, excluded)
    names = best_of(scores, count)
    if supports(pool.matcher, FindsNearest):
        nearest = pool.matcher.nearest(text, pool.listed, count + len(excluded), math.inf)
        names += [pool.listed[at].id for at in nearest if pool.listed[at].id not in excluded][
            :count
        ]
    tools = [pool.candidates[name] for name in dict.fromkeys(names)]
    judged = zip(tools, pool.matcher.judge(text, tools, math.inf).fits, strict=True)
    if unserved := _unserved(text, task := parse_task(text), pool):
        fits = {t.id: fit for t, fit in judged if _helps_anyway(pool, t, fit, task, unserved)}
    else:
        fits = {tool.id: fit for tool, fit in judged}
    best = max((scores.get(name, 0.0) for name in fits), default=0.0) or 1.0
    top = max((fit.score for fit in fits.values()), default=0.0)
    odds = {
        name: math.exp(
            _OF_THE_MATCHER * max(_FURTHEST, fit.score - top)
            + _OF_THE_TERMS * scores.get(name, 0.0) / best
        )
        for name, fit in fits.items()
    }
    whole = sum(odds.values())
    order = sorted(odds, key=lambda name: -odds[name])
    ranked = [Ranked(name, odds[name] / whole, fits[name]) for name in order]
    return Ranking(ranked, query, scores, set(map(effect_of, task.forms)), bool(unserved))


def _query(pool: Pool, text: str) -> list[dict[str, float]]:
    """Return each of the text's terms with its synonyms, weighted by their rarity in the pool."""
    task, index, query = parse_task(text), pool.index, []
    spellings = defaultdict(list)
    for form, places in task.forms.items():
        for place in places:
            spellings[place].append(form)
    for place, wanted in enumerate(task.wants[:_MOST_TERMS]):
        alike = likes_of(wanted.term) if wanted.term in task.frame.actions else ()
        inflected = () if index.having(wanted.term) else index.inflections(wanted.term)
        forms = {
            **dict.fromkeys(alike, _SAME_EFFECT),
            **{term: _SYNONYM * worth for term, worth in tables.related(wanted.term).items()},
            **dict.fromkeys([*spellings[place], *inflected], _RESPELLED),
            wanted.term: 1.0,
        }
        # An everyday word, such as "order", may be a tool's whole subject.
        weight = wanted.weight**_RARITY_POWER
        query.append({t: weight * w * index.rarity(t) for t, w in forms.items() if index.having(t)})
    for term, pattern in _VALUE_KINDS.items():
        if term not in task.forms and pattern.search(text):
            query.append({term: _VALUE_KIND * index.rarity(term)})
    return query


def _unserved(text: str, task: ParsedTask, pool: Pool) -> Sequence[Product]:
    """Return the products that a step is for, if no tool so much as mentions one of them."""
    if task.asked > _LONGEST_STEP:
        return ()
    products = [
        each
        for each in task.frame.products
        if each.known
        and each.after in _PLACING
        # The table of products also has people, places and abbreviations.
        and max(map(tables.subject, each.terms)) >= _LEAST_SUBJECT
        and len(tables.rivals(each.word.lower())) >= _LEAST_RIVALS
        and len(each.word) > 2
        and re.search(rf"(?<![./]){re.escape(each.word)}(?![./]\w)", text)  # not part of a path
    ]
    is_served = any(all(map(pool.index.having, each.terms)) for each in products)
    return () if is_served else products


def _helps_anyway(
    pool: Pool, tool: Candidate, fit: Fit, task: ParsedTask, products: Sequence[Product]
) -> bool:
    """Return whether a tool is of use in a step for products that no tool serves.

    It may fetch what is to be delivered, as `get_weather` does for "post the weather to Slack".
    Or it may stand in, as `send_email` does for "an email in Gmail" but not "a message in Slack".
    """
    document = document_of(tool)
    things = document.name.keys() - document.claims().lead.keys()
    own = [each.word.lower() for each in document.claims().anchors]
    own += [tag.strip(" -_").lower() for tag in tool.tags]
    for asked in (each.word.lower() for each in products):
        if any(theirs in tables.rivals(asked) or asked in tables.rivals(theirs) for theirs in own):
            return False
    delivers = all(each.after in ("to", "into") for each in products) or (
        all(each.after for each in products)
        and not {"create", "delete", "update", "read"} & set(map(effect_of, task.frame.actions))
    )
    is_about_it = not things.isdisjoint(task.forms)
    profile = pool.companions.profile(tool.id)
    if delivers and profile.effect not in _CHANGING:
        reads_it = profile.effect == "read" and not profile.summary.isdisjoint(task.frame.objects)
        if is_about_it or reads_it:
            return True
    return fit.match is not Match.NONE and (is_about_it or not things)

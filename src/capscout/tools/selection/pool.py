"""Keeps a search index of a toolbox's tools, and ranks the tools for one text.

The index shortlists tools by the text's words and their synonyms. The matcher, which is the
relevance model that every capscout search uses, then judges the shortlist.
"""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from itertools import count, takewhile
from typing import NamedTuple

from attrs import evolve

from capscout.core.candidate import Candidate
from capscout.core.protocols.optional import supports
from capscout.core.relevance import tables
from capscout.core.relevance.fit import FindsNearest, Fit, Match, Matcher
from capscout.core.relevance.matcher import LexicalMatcher
from capscout.core.relevance.task import parse_task
from capscout.files.threads import checkpoint
from capscout.index.matchers import load_matcher
from capscout.index.term_index import TermIndex
from capscout.settings import Settings
from capscout.tools.inventory import Inventory
from capscout.tools.selection.products import helps_without, missing_products
from capscout.tools.selection.relations import Relations
from capscout.tools.selection.stable import StableLists
from capscout.tools.tool import Tool

SHORTLIST = 20  # tools that the matcher judges for each text
_TERM_SCORES = 100  # tools whose score in the index is kept
_SYNONYM_WEIGHT = 0.6  # also of another spelling; an exact word has weight 1
_MIN_STEM = 4  # letters
# A value in the task suggests a tool that takes that kind of value.
_VALUE_KINDS = {
    "date": re.compile(
        r"(?i)\b(?:\d{4}[-./]\d\d?[-./]\d|\d\d?(?:st|nd|rd|th)\b|tomorrow|yesterday"
        r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
        r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.? \d)"
    ),
    "email": re.compile(r"\w@[\w-]+\.\w"),
    "url": re.compile(r"\bhttps?://|\bwww\."),
}
_NAME = re.compile(r"[A-Za-z0-9_]+(?:[./:-]+[A-Za-z0-9_]+)*|[^\x00-\x7f][\w.-]*")
_NOT_A_PLAIN_WORD = re.compile(r"[\W_\d]|.[A-Z]")
_MARKED_AS_NAME = re.compile(r"`(\w+)`|(?<!\w)(\w+)(?:\(|['\"]? (?:tool|function)\b)")
_SERVER_PREFIX = re.compile(r"^mcp__.+?__(?=.)")
_SERVER_WORD = re.compile(r"(?i)(?<![a-z])(?:mcp|server)(?![a-z])")
_log = logging.getLogger("capscout")


class ToolRanking(NamedTuple):
    fits: Mapping[str, Fit]  # the matcher's judgement of each shortlisted tool, best first
    term_scores: Mapping[str, float]  # the index's scores, each as a share of the best
    terms: Mapping[str, float]  # the terms that were searched for, with their weights
    words: Collection[str]  # the text's own terms, without synonyms

    @property
    def fitting(self) -> list[str]:
        return [name for name, fit in self.fits.items() if fit.match is not Match.NONE]


class ToolPool:
    """A thread-safe, indexed snapshot of the tools in an `Inventory`, which holds their names.

    A pool takes over the index of the `previous` pool, and indexes only the tools that differ.
    """

    def __init__(
        self, inventory: Inventory, settings: Settings | None, previous: "ToolPool | None" = None
    ) -> None:
        for error in inventory.errors:
            _log.warning("skipped in the toolbox: %s: %s", error.path, error.error)
        self.inventory, self.tools, self.settings = inventory, inventory.latest, settings
        self.stable_lists: StableLists = previous.stable_lists if previous else StableLists()
        self._matcher: Matcher = previous._matcher if previous else LexicalMatcher()
        if settings and not previous:
            self._matcher = load_matcher(settings.matcher, settings)
        self._index: TermIndex = previous._index if previous else TermIndex()
        self._numbered: dict[int, Candidate] = self._update_index(previous)
        self._snapshot = self._index.snapshot()
        self._candidates = {each.id: each for each in self._numbered.values()}
        self._listing = tuple(self._candidates.values())  # Embeddings are cached by its id().
        self.relations = Relations(self.tools, self._similar)
        # An agent asks about the same message again after every tool call.
        self.rank = lru_cache(64)(self._rank)
        self._frequency = lru_cache(1 << 14)(self._snapshot.count)
        self._by_lower_name = defaultdict(list)
        for name, tool in self.tools.items():
            for spelling in {each.lower() for each in inventory.names_of(tool)}:
                self._by_lower_name[spelling].append(name)

    def named_in(self, text: str) -> list[str]:
        """Return the tools that a text names.

        A name that is a plain word, such as `search`, counts only in a list of names, in backticks,
        or before the word "tool".
        """
        words = _NAME.findall(text)
        known = [word for word in words if word.lower() in self._by_lower_name]
        if known and len(known) < 0.75 * len(words):
            marked = {"".join(groups) for groups in _MARKED_AS_NAME.findall(text)}
            known = [word for word in known if word in marked or _NOT_A_PLAIN_WORD.search(word)]
        found = (
            self.inventory.with_name(word) or self._by_lower_name[word.lower()] for word in known
        )
        return list(dict.fromkeys(name for names in found for name in names))

    def _update_index(self, previous: "ToolPool | None") -> dict[int, Candidate]:
        """Bring the index up to date, and return a map from document number to tool."""
        old = previous._numbered if previous else {}
        before = {name: tool.candidate for name, tool in previous.tools.items()} if previous else {}
        same = {name for name, tool in self.tools.items() if before.get(name) == tool.candidate}
        kept = {number: each for number, each in old.items() if each.id in same}
        self._index.delete(old.keys() - kept.keys())
        numbers = count(max(old, default=0) + 1)
        for name in (name for name in self.tools if name not in same):
            checkpoint()
            number = next(numbers)
            kept[number] = _candidate_to_match(name, self.tools[name])
            self._index.add(kept[number], number)
        self._index.commit()
        return kept

    def _rank(self, text: str, size: int, excluded: frozenset[str]) -> ToolRanking:
        """Shortlist `size` tools from the index, and have the matcher judge them."""
        query, task = self._query(text), parse_task(text)
        hits = self._search(query, max(size, _TERM_SCORES) + len(excluded))
        hits = [(name, score) for name, score in hits if name not in excluded]
        shortlist = {name: self._candidates[name] for name, _ in hits[:size]}
        if supports(self._matcher, FindsNearest):
            tools = self._listing
            positions = self._matcher.nearest(text, tools, size + len(excluded), math.inf)
            nearest = [tools[at] for at in positions if tools[at].id not in excluded]
            shortlist |= {tool.id: tool for tool in nearest[:size]}
        judged = self._matcher.judge(text, list(shortlist.values()), math.inf).fits
        fits = sorted(zip(shortlist, judged, strict=True), key=lambda pair: -pair[1].score)
        # For "create an issue in Jira" with no Jira tool, a GitHub tool must not stand in.
        if products := missing_products(text, task, self._frequency):
            profile = self.relations.profile
            fits = [
                (name, fit)
                for name, fit in fits
                if helps_without(products, task, shortlist[name], profile(name), fit)
            ]
        terms = {term: weight for group in query for term, weight in group.items()}
        term_scores = {name: score / hits[0][1] for name, score in hits}
        return ToolRanking(dict(fits), term_scores, terms, task.forms)

    def _query(self, text: str) -> list[dict[str, float]]:
        """Return a group of weighted terms for each of the text's words and its alternatives."""
        task = parse_task(text)
        groups = [
            {
                term: _SYNONYM_WEIGHT * strength
                for term, strength in tables.related(word.term).items()
            }
            | dict.fromkeys(self._inflections(word.term), _SYNONYM_WEIGHT)
            for word in task.terms
        ]
        for form, positions in task.forms.items():
            for at in positions:
                groups[at][form] = 1.0 if form == task.terms[at].term else _SYNONYM_WEIGHT
        query = [
            self._weighted(group, word.weight**0.7)
            for word, group in zip(task.terms, groups, strict=True)
        ]
        kinds = (kind for kind, pattern in _VALUE_KINDS.items() if pattern.search(text))
        query += [
            self._weighted({kind: 1.0}, _SYNONYM_WEIGHT) for kind in kinds if kind not in task.forms
        ]
        return list(filter(None, query))

    def _weighted(self, group: Mapping[str, float], weight: float) -> dict[str, float]:
        """Scale terms by their inverse document frequency, and drop those that no tool has."""
        size = len(self.tools) + 2
        return {
            term: weight * own * math.log(size / (frequency + 0.5), 2 * size)
            for term, own in group.items()
            if (frequency := self._frequency(term))
        }

    def _inflections(self, term: str) -> Iterable[str]:
        """If `term` is not indexed, yield the indexed terms that have the same stem.

        This is a crude stemmer, for text whose language is unknown.
        """
        if len(term) < _MIN_STEM or not term.isalpha() or self._frequency(term):
            return
        for other in self._snapshot.terms(term[:_MIN_STEM]):
            shared = len(list(takewhile(bool, map(str.__eq__, term, other))))
            shorter, longer = sorted([len(term) - shared, len(other) - shared])
            is_english = tables.is_known(term) and tables.is_known(other)
            if shorter <= 2 and longer <= 4 and other.isalpha() and not is_english:
                yield other

    def _similar(self, terms: Iterable[str], size: int) -> list[str]:
        """Return the tools that best match these terms."""
        query = [self._weighted({term: 1.0}, 1.0) for term in terms]
        return [name for name, _ in self._search(list(filter(None, query)), size)]

    def _search(self, query: list[dict[str, float]], size: int) -> list[tuple[str, float]]:
        hits = self._snapshot.search(query, size) if query else ()
        return [(self._numbered[number].id, score) for number, score in hits]


def _candidate_to_match(name: str, tool: Tool) -> Candidate:
    """Return the tool with its server's name moved to the tags, where it dilutes no match."""
    tags = [_SERVER_WORD.sub(" ", t) if t == tool.group else t for t in tool.candidate.tags]
    return evolve(tool.candidate, id=name, name=_SERVER_PREFIX.sub("", tool.short_name), tags=tags)

"""Decide which tools have a claim on a place in a turn, and in what order."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from capscout.core.relevance.fit import Match
from capscout.core.relevance.steps import steps_of
from capscout.core.relevance.text.terms import terms
from capscout.core.values.text import shorten
from capscout.tools.selecting.job import Job, Role, Text
from capscout.tools.selecting.messages import Call, Event
from capscout.tools.selecting.pool import Pool
from capscout.tools.selecting.ranking import Ranking, rank
from capscout.tools.selecting.turn import Ask, turn_of

_FOUND = 5
_ESSENTIAL = 3  # of the likeliest tools, until the model has begun to call some
_MOST_SEARCHES = 3
_CLOSE = 0.8
_RIVALS_A_STEP, _PREREQUISITES = 4, 2
_EARLIER_CALLS = 3
_FOLLOWERS, _LEAST_FOLLOWING = 2, 0.5
_OF_AN_IMPLIED_STEP = 0.5
_READ = 4000  # characters, in which implied steps are looked for
_CLAUSE_END = re.compile(r"(?<=[.?!])\s|\n|,? (?:and|then) ")
_PATH = (
    r"(?<![\w:/.@-])(?:(?:~|\.{1,2})?/[\w.-]|[A-Za-z]:\\"
    r"|[\w/-]+\.(?:md|txt|[ct]sv|json|ya?ml|toml|html|xml|log|py|ts)\b)"
)
_SAVES = re.compile(
    r"(?i)\b(?:sav(?:e|ed|ing)|stored?|writ(?:e|ten|ing)|export(?:ed)?|output|keep)\b"
    rf".{{0,200}}?(?:{_PATH}|\b(?:files?|folder|directory|locally|disk|markdown)\b)"
)
_URL = re.compile(r"\bhttps?://|\bwww\.|(?<![@\w.-])[\w.-]+\.(?:com|org|net|io)\b")


class Claim(NamedTuple):
    name: str
    reason: str
    is_essential: bool = True  # False for a runner-up, which is not worth losing a cache for


class Chooser:
    """Chooses from one pool, for one `limit`, and never a tool that is excluded."""

    def __init__(self, pool: Pool, limit: int, excluded: frozenset[str]) -> None:
        self._pool, self._limit, self._excluded = pool, limit, excluded

    def claims(self, events: Sequence[Event]) -> Iterator[Claim]:
        """Yield the claims, strongest first. A tool may come more than once."""
        return (each for each in self._claims(events) if each.name not in self._excluded)

    def search(self, query: str) -> list[str]:
        """Return every tool that the query names, and then the best others."""
        named = [name for name in self._pool.named_in(query) if name not in self._excluded]
        firsts, others = self._by_fit([Ask(query, 1.0, "")], [])
        found = (each.name for each in firsts + others if each.name not in self._excluded)
        names = dict.fromkeys([*named, *found])
        return list(names)[: max(_FOUND, len(named))]

    def texts(self, asks: Sequence[Ask]) -> list[Text]:
        """Rank the tools for each message, for each of its steps, and for the steps it implies."""
        texts = []
        for ask in asks:
            steps = steps_of(ask.text)
            for step in steps:
                label = repr(shorten(step, 60))
                texts.append(Text(self._rank(step), ask.weight, label, Role.STEP))
            # A step may have lost its subject to the one before: "find the file and delete it".
            role = Role.MESSAGE if steps else Role.MESSAGE | Role.STEP
            texts.append(Text(self._rank(ask.text), ask.weight, ask.origin, role))
            for step, label in _implied_steps(ask.text).items():
                ranking, having = self._rank(step), self._pool.index.having(terms(step)[-1])
                ranking = ranking._replace(tools=[t for t in ranking.tools if t.name in having])
                weight = _OF_AN_IMPLIED_STEP * ask.weight
                texts.append(Text(ranking, weight, label, Role.IMPLIED))
        return texts

    def _claims(self, events: Sequence[Event]) -> Iterator[Claim]:
        turn = turn_of(events, self._is_served)
        yield from (Claim(name, "its call is under way") for name in self._called(turn.under_way))
        for ask in turn.asks:
            reason = f"{ask.origin or 'the task'} names it"
            yield from (Claim(name, reason) for name in self._pool.named_in(ask.text))
        searches = self._searches(turn.made)
        yield from searches[:_FOUND]
        called = self._called(turn.made)
        firsts, others = self._by_fit(
            turn.asks, called, self._called(turn.earlier[:_EARLIER_CALLS])
        )
        yield from firsts
        yield from searches
        if called:
            yield from self._followers(called, others)
        # A follow-up may refer to any of them, but a job that is under way has moved on from most.
        kept = called[: self._limit // 4] if turn.under_way else called
        yield from (Claim(name, "it was called for this task") for name in kept)
        yield from others
        yield from (Claim(name, "it was called for this task") for name in called)

    def _rank(self, text: str) -> Ranking:
        key = (text, self._limit, self._excluded)
        return self._pool.remembered(key, lambda: rank(self._pool, *key))

    def _is_served(self, text: str) -> bool:
        fits = (each.fit.match is not Match.NONE for each in self._rank(text).tools)
        return bool(self._pool.named_in(text)) or any(fits)

    def _called(self, calls: Sequence[Call]) -> list[str]:
        names = (name for call in calls for name in self._pool.inventory.called(call.name))
        return list(dict.fromkeys(names))

    def _searches(self, calls: Sequence[Call]) -> list[Claim]:
        """Repeat the model's latest searches, so that no result has to be believed."""
        queries = list(dict.fromkeys(call.query for call in calls if call.query))
        found = (
            [Claim(name, f"the model searched for {shorten(q, 60)!r}") for name in self.search(q)]
            for q in queries[:_MOST_SEARCHES]
        )
        return [each for row in zip_longest(*found) for each in row if each]

    def _by_fit(
        self, asks: Sequence[Ask], called: Sequence[str], earlier: Sequence[str] = ()
    ) -> tuple[list[Claim], list[Claim]]:
        """Return the best tool for each step, and all that the job may need, in order."""
        texts = self.texts(asks)
        if not texts:
            return [], []
        job = Job(self._pool, texts, called, self._excluded, earlier)
        essential = 0 if called else _ESSENTIAL
        claims = [Claim(*need, is_essential=at < essential) for at, need in enumerate(job.needs())]
        places = {claim.name: at for at, claim in enumerate(claims)}
        steps = (t.ranking.tools for t in texts if Role.STEP in t.role and t.ranking.tools)
        # Of a step's close rivals, the rest of the job says which is meant.
        close = ([t.name for t in tools if t.chance >= _CLOSE * tools[0].chance] for tools in steps)
        best = {min(names, key=places.__getitem__) for names in close} & job.fitting
        firsts = [Claim(name, reason) for name, reason, _ in claims if name in best] or claims[:1]
        # Prerequisites go before any tool that does not fit, and before all but a few that do.
        weak = (at for at, claim in enumerate(claims) if claim.name not in job.fitting)
        cut = min(next(weak, len(claims)), _RIVALS_A_STEP * len(firsts))
        companions = self._prerequisites(firsts, job.fitting, called)
        if any("create" in text.ranking.effects for text in texts):
            companions += self._fillers(claims[: self._limit], job)
        return firsts, [*claims[:cut], *companions, *claims[cut:]]

    def _fillers(self, likely: Sequence[Claim], job: Job) -> list[Claim]:
        """Return the likeliest tool that creates an empty thing, and those that fill it."""
        for claim in likely:
            is_meant = claim.name in job.fitting or job.features[claim.name]["family_named"]
            if is_meant and (fillers := self._pool.companions.fillers(claim.name)):
                reason = f"it adds to what {claim.name} creates"
                return [claim, *(Claim(name, reason) for name in fillers[:_FOLLOWERS])]
        return []

    def _prerequisites(
        self, firsts: Sequence[Claim], fitting: Collection[str], called: Sequence[str]
    ) -> list[Claim]:
        return [
            Claim(other, f"it gives what {name} takes")
            for name, *_ in firsts
            if name in fitting and name not in called
            for other in self._pool.companions.prerequisites(name)[:_PREREQUISITES]
        ]

    def _followers(self, called: Sequence[str], likely: Sequence[Claim]) -> list[Claim]:
        """Return the likeliest of the tools that work on what the latest call made or found."""
        links = self._pool.companions.links(called[0])
        return [
            Claim(name, f"it can follow the call of {called[0]}")
            for name, *_ in likely
            if name not in called and name in links and links[name].follows >= _LEAST_FOLLOWING
        ][:_FOLLOWERS]


def _implied_steps(task: str) -> dict[str, str]:
    """Return the steps that a task's paths and URLs imply, each with a label for reasons.

    A step ends with the thing that a tool must mention to serve it.
    """
    steps = {}
    for clause in _CLAUSE_END.split(task[:_READ]):
        if _SAVES.search(clause):
            steps["write file"] = "saving a file"
        elif re.search(_PATH, clause):
            steps["read file"] = "the file that the task names"
        if _URL.search(clause):
            steps["fetch or navigate to a URL"] = "the URL in the task"
    return steps

"""Selects the tools for one turn, up to a limit, and answers the model's searches for more.

`ToolSelector._by_priority` gives the order in which tools are taken. Besides the best-scoring tools
it takes their companions: a prerequisite looks up a value that a tool needs, and a filler adds
content to what a tool creates.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile, zip_longest
from typing import Any

from capscout.core.errors import UsageError
from capscout.core.relevance.text.mentions import read_mentions
from capscout.core.relevance.text.pasted import split_pasted
from capscout.core.values.text import shorten
from capscout.tools.frameworks import each_tool
from capscout.tools.selection.messages import SEARCH_TOOL, Event, ToolCall, read_events
from capscout.tools.selection.pool import SHORTLIST, ToolPool, ToolRanking
from capscout.tools.selection.result import ChosenTool, Selection, within_limits
from capscout.tools.selection.scoring import ToolScores
from capscout.tools.selection.turn import UserRequest, current_turn
from capscout.tools.tool import read_tool

_SEARCH_RESULTS = 5
_RECENT = 3  # how many of the model's latest searches, and of its earlier calls, count
_ESSENTIAL = 3  # how many of the best tools stable mode adds; after a call, only its followers
_COMPANIONS = 2  # the most prerequisites or fillers that one tool brings in
_AHEAD_OF_COMPANIONS = 3  # the most fitting tools for each step that go before those
_ALWAYS = "it is always sent"


class ToolSelector:
    """Selects from a pool for one caller's `always` and `exclude`, under the pool's policy."""

    def __init__(self, pool: ToolPool, always: Any = (), exclude: Any = ()) -> None:
        self._pool, self._shortlist = pool, SHORTLIST
        unwanted = (self._find(each, "exclude") for each, _ in each_tool(exclude or ()))
        self._excluded = frozenset(pool.inventory.refusals(pool.settings)).union(*unwanted)
        fixed = (chosen for each, _ in each_tool(always or ()) for chosen in self._resolve(each))
        self.always = list({each.name: each for each in fixed}.values())
        self._unsearchable = self._excluded | {each.key for each in self.always}

    def select(self, task: Any, *, limit: int, max_tokens: int | None, stable: bool) -> Selection:
        """Select the tools for a task or a conversation. See `Toolbox.select` for the options."""
        check_limits(limit, max_tokens)
        self._shortlist = max(SHORTLIST, limit)

        def choose(events: Sequence[Event]) -> list[ChosenTool]:
            wanted = (c for c in self._by_priority(events) if c.key not in self._excluded)
            return within_limits(self.always, wanted, limit, max_tokens)

        events = read_events(task)
        if not stable:
            return Selection(choose(events), self._pool.inventory.errors)
        options = (limit, max_tokens, *(each.name for each in self.always))
        chosen = self._pool.stable_lists.extend(events, options, choose, self._refresh, max_tokens)
        return Selection(chosen, self._pool.inventory.errors)

    def search(self, query: str) -> list[ChosenTool]:
        """Return every tool that the query names, and then the best others, up to five."""
        named = self._pool.named_in(query)
        leaders, others = self._by_score([UserRequest(query, 1.0, "")])
        names = dict.fromkeys([*named, *(each.key for each in leaders + others)])
        found = [name for name in names if name not in self._unsearchable]
        reason = f"the model searched for {shorten(query, 60)!r}"
        return self._choose_all(found[: max(_SEARCH_RESULTS, len(named))], reason)

    def search_as_json(self, query: str) -> str:
        """Return the search tool's answer: the names and descriptions of the tools found."""
        found = [
            {"name": each.name, "description": shorten(each.tool.candidate.description, 200)}
            for each in self.search(query)
        ]
        return json.dumps({"tools": found}, ensure_ascii=False)

    def optional_tools(self) -> list[ChosenTool]:
        """Return every tool that is neither excluded nor always sent."""
        return self._choose_all(
            (name for name in self._pool.tools if name not in self._unsearchable), ""
        )

    def _by_priority(self, events: Sequence[Event]) -> Iterator[ChosenTool]:
        """Yield tools from the most important to the least. A tool may come more than once."""
        turn = current_turn(events, self._has_tool_for)
        yield from self._choose_all(self._tools_of(turn.pending), "its call is under way")
        forbidden: set[str] = set()
        for text, _, origin in turn.requests:
            forbidden |= self._forbidden_in(text)
            named = (name for name in self._pool.named_in(text) if name not in forbidden)
            yield from self._choose_all(named, f"{origin or 'the task'} names it")
        # The model's searches are run again, because a tool result is not trusted.
        queries = list(dict.fromkeys(call.query for call in turn.calls if call.query))
        rows = zip_longest(*map(self.search, queries[:_RECENT]))
        searched = [each for row in rows for each in row if each]
        yield from searched[:_SEARCH_RESULTS]
        called, earlier = self._tools_of(turn.calls), self._tools_of(turn.earlier_calls[:_RECENT])
        leaders, others = (
            [each for each in group if each.key not in forbidden]
            for group in self._by_score(turn.requests, called, earlier)
        )
        yield from leaders + searched
        # A follow-up may refer to any earlier call, but a job that is under way has moved on.
        again = self._choose_all(called, "it was called for this task")
        yield from others + again if turn.pending else again + others

    def _forbidden_in(self, text: str) -> set[str]:
        """Return the tools that a text names in a prohibition, and nowhere else."""
        mentions = read_mentions(split_pasted(text)[0])
        named = set(self._pool.named_in(mentions.prohibitions))
        return named.difference(self._pool.named_in(mentions.rest)) if named else named

    def _by_score(
        self,
        requests: Sequence[UserRequest],
        called: Sequence[str] = (),
        earlier: Sequence[str] = (),
    ) -> tuple[list[ChosenTool], list[ChosenTool]]:
        """Return the best tool for each step, and all the tools that the task may need in order."""
        if not requests:
            return [], []
        scores = ToolScores(self._pool.relations, self._rank, requests, called, earlier)
        order = [name for name in scores.order if name not in self._excluded]
        step_winners = {name for step in scores.steps for name in step.ranking.fitting[:1]}
        has_steps = len(scores.steps) > 1 and step_winners
        leaders = [name for name in order if name in step_winners] if has_steps else order[:1]

        # A runner-up is not essential: stable mode does not lose its cache to add one.
        top = (name for name in order[:_ESSENTIAL] if not called or name in scores.followers)
        essential = {*leaders, *top}
        chosen = [self._choose(name, scores.reasons[name], name in essential) for name in order]

        # Companions go after the first few matching tools, and before any that does not match.
        ahead = list(takewhile(scores.fitting.__contains__, order))
        cut = min(len(ahead), _AHEAD_OF_COMPANIONS * len(leaders))
        chosen[cut:cut] = [
            *self._prerequisites(n for n in leaders if n in scores.fitting and n not in called),
            *self._creator_and_fillers(scores, order),
        ]
        return [self._choose(name, scores.reasons[name]) for name in leaders], chosen

    def _prerequisites(self, names: Iterable[str]) -> Iterator[ChosenTool]:
        for name in names:
            suppliers = self._pool.relations.prerequisites(name)[:_COMPANIONS]
            yield from self._choose_all(suppliers, f"it gives what {name} takes")

    def _creator_and_fillers(self, scores: ToolScores, order: Sequence[str]) -> list[ChosenTool]:
        """For a task that creates an object, return the tool that does so and its fillers."""
        for name in order if "create" in scores.effects else ():
            is_meant = name in scores.fitting or scores.mentions_family_of(name)
            if is_meant and (fillers := self._pool.relations.fillers(name)[:_COMPANIONS]):
                creator = self._choose(name, scores.reasons[name])
                return [creator, *self._choose_all(fillers, f"it adds to what {name} creates")]
        return []

    def _rank(self, text: str) -> ToolRanking:
        return self._pool.rank(text, self._shortlist, self._excluded)

    def _has_tool_for(self, text: str) -> bool:
        return bool(self._pool.named_in(text) or self._rank(text).fitting)

    def _tools_of(self, calls: Iterable[ToolCall]) -> list[str]:
        names = (name for call in calls for name in self._pool.inventory.with_name(call.name))
        return list(dict.fromkeys(names))

    def _choose_all(self, names: Iterable[str], reason: str) -> list[ChosenTool]:
        return [self._choose(name, reason) for name in names]

    def _choose(self, name: str, reason: str, is_essential: bool = True) -> ChosenTool:
        provider_name = self._pool.inventory.provider_names[name]
        return ChosenTool(self._pool.tools[name], provider_name, reason, is_essential)

    def _refresh(self, sent: ChosenTool) -> ChosenTool | None:
        """Return a tool of an earlier turn as it is now, or None if it may no longer be sent."""
        names = self._pool.inventory.with_name(sent.tool.qualified_name)
        if len(names) == 1 and names[0] not in self._excluded:
            return self._choose(names[0], sent.reason)
        return next((each for each in self.always if each.name == sent.name), None)

    def _resolve(self, wanted: Any) -> list[ChosenTool]:
        """Return the tools that one item of `always` stands for."""
        inventory = self._pool.inventory
        labels = (wanted, getattr(wanted, "name", None), getattr(wanted, "__name__", None))
        if SEARCH_TOOL in labels and not inventory.find(wanted):
            if inventory.with_name(SEARCH_TOOL):
                raise UsageError(f"another tool is called {SEARCH_TOOL}; rename it with `name`")
            given = search_function(self.search_as_json) if isinstance(wanted, str) else wanted
            return [ChosenTool(_SEARCH._replace(given=given), SEARCH_TOOL, _ALWAYS)]
        names = self._find(wanted, "always")
        if len(names) == 1 and names[0] in self._excluded:
            inventory.check_allowed(names[0], self._pool.settings)
        return self._choose_all((name for name in names if name not in self._excluded), _ALWAYS)

    def _find(self, wanted: Any, option: str) -> list[str]:
        if names := self._pool.inventory.find(wanted):
            return names
        label = wanted.get("name", wanted) if isinstance(wanted, Mapping) else wanted
        raise UsageError(f"`{option}` has {label!r:.60}, which is not in the toolbox; add it")


def search_function(answer: Callable[[str], str]) -> Callable[[str], str]:
    """Return `answer` with the name and description that the model is to see."""

    def search_tools(query: str) -> str:
        """Find more tools, when none of those you have fits. You can then call what it finds.

        Args:
            query: What you need to do, in a few words, or the names of tools.
        """
        return answer(query)

    return search_tools


_SEARCH = read_tool(search_function(str))


def check_limits(limit: int, max_tokens: int | None) -> None:
    for label, number in (("limit", limit), ("max_tokens", max_tokens or 0)):
        if not isinstance(number, int) or number < 0:
            raise UsageError(f"{label} must be a whole number, 0 or more, not {number!r}")

"""Check a selection's options, and answer it or a model's search from the toolbox's pool."""

import json
import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from capscout.core.errors import UsageError
from capscout.core.relevance.fit import Matcher
from capscout.core.relevance.matcher import LexicalMatcher
from capscout.core.values.text import shorten
from capscout.index.semantic import semantic_matcher
from capscout.settings import Settings
from capscout.tools.frameworks import each_tool
from capscout.tools.inventory import Inventory, tool_from
from capscout.tools.selecting import deferred
from capscout.tools.selecting.choosing import Chooser
from capscout.tools.selecting.messages import SEARCH_TOOL, Event, events_in
from capscout.tools.selecting.pool import Pool
from capscout.tools.selecting.selection import Chosen, Selection, within_limits
from capscout.tools.selecting.stable import StableLists

_DESCRIPTION_LENGTH = 200
_ALWAYS = "it is always sent"
_log = logging.getLogger("capscout")


def search_function(answer: Callable[[str], str]) -> Callable[[str], str]:
    """Return `answer` with the name and description that the model is to see."""

    def search_tools(query: str) -> str:
        """Find more tools, when none of those you have fits. You can then call what it finds.

        Args:
            query: What you need to do, in a few words, or the names of tools.
        """
        return answer(query)

    return search_tools


class Selector:
    def __init__(self, inventory: Callable[[], Inventory], settings: Settings | None) -> None:
        self._inventory, self._settings = inventory, settings
        self._last: Pool | None = None
        self._lock = threading.Lock()
        self._stable = StableLists()
        self.search_tool = tool_from(search_function(self.search))

    def select(
        self, task: Any, limit: int, always: Any, exclude: Any, max_tokens: int | None, stable: bool
    ) -> Selection:
        check_limits(limit, max_tokens)
        events, pool = events_in(task), self._pool()
        excluded = self._excluded(pool, exclude)
        fixed, chooser = self._always(pool, always, excluded), Chooser(pool, limit, excluded)

        def choose(events: Sequence[Event]) -> list[Chosen]:
            wanted = (_chosen(pool, *claim) for claim in chooser.claims(events))
            return within_limits(fixed, wanted, limit, max_tokens)

        def refresh(sent: Chosen) -> Chosen | None:
            names = pool.inventory.called(sent.tool.qualified_name)
            if len(names) == 1 and names[0] not in excluded:
                return _chosen(pool, names[0], sent.reason)
            return next((each for each in fixed if each.name == sent.name), None)

        if not stable:
            return Selection(choose(events), pool.inventory.errors)
        options = (limit, max_tokens, *(each.name for each in fixed))
        chosen = self._stable.extend(events, options, choose, refresh, max_tokens)
        return Selection(chosen, pool.inventory.errors)

    def search(self, query: str, exclude: Any = ()) -> str:
        """Return the search tool's answer: JSON with the names and descriptions of what fits."""
        pool = self._pool()
        found = [
            {
                "name": pool.inventory.accepted[name],
                "description": shorten(pool.candidates[name].description, _DESCRIPTION_LENGTH),
            }
            for name in Chooser(pool, 0, self._excluded(pool, exclude)).search(query)
        ]
        return json.dumps({"tools": found}, ensure_ascii=False)

    def deferred_specs(self, form: str, always: Any, exclude: Any) -> list[dict[str, Any]]:
        pool = self._pool()
        excluded = self._excluded(pool, exclude)
        search, *fixed = self._always(pool, [self.search_tool.given, always], excluded)
        taken = {each.name for each in (search, *fixed)}
        others = [_chosen(pool, name, "") for name in pool.tools if name not in excluded]
        others = [each for each in others if each.name not in taken]
        loaded = fixed + [each for each in others if not deferred.is_deferrable(each)]
        return deferred.request_tools(form, search, loaded, filter(deferred.is_deferrable, others))

    def answer_search(self, given: Any, always: Any, exclude: Any) -> dict[str, Any]:
        form, call = deferred.read_search(given)
        pool = self._pool()
        excluded = self._excluded(pool, exclude)
        loaded = {each.tool.candidate.name for each in self._always(pool, always, excluded)}
        names = Chooser(pool, 0, excluded | loaded).search(call.query or "")
        found = (_chosen(pool, name, "") for name in names)
        return deferred.search_result(form, call, list(filter(deferred.is_deferrable, found)))

    def _excluded(self, pool: Pool, exclude: Any) -> frozenset[str]:
        """Return the names of the tools that the caller excludes or the settings refuse."""
        wanted = (each for each, _ in each_tool(exclude or ()))
        names = [name for each in wanted for name in _found(pool, each, "exclude")]
        return frozenset([*names, *pool.inventory.refusals(self._settings)])

    def _always(self, pool: Pool, always: Any, excluded: frozenset[str]) -> list[Chosen]:
        fixed = []
        for wanted, _ in each_tool(always or ()):
            if _is_the_search(wanted) and not pool.inventory.find(wanted):
                if pool.inventory.called(SEARCH_TOOL):
                    raise UsageError(f"another tool is called {SEARCH_TOOL}; rename it with `name`")
                given = self.search_tool.given if isinstance(wanted, str) else wanted
                fixed.append(Chosen(self.search_tool._replace(given=given), SEARCH_TOOL, _ALWAYS))
                continue
            names = _found(pool, wanted, "always")
            if len(names) == 1 and names[0] in excluded:
                pool.inventory.check_allowed(names[0], self._settings)
            fixed += [_chosen(pool, name, _ALWAYS) for name in names if name not in excluded]
        return list({each.name: each for each in fixed}.values())

    def _pool(self) -> Pool:
        with self._lock:
            inventory = self._inventory()
            if self._last is None or self._last.inventory is not inventory:
                matcher = self._last.matcher if self._last else _matcher(self._settings)
                for error in inventory.errors:
                    _log.warning("skipped in the toolbox: %s: %s", error.path, error.error)
                self._last = Pool(inventory, matcher, self._last)
            return self._last


def check_limits(limit: int, max_tokens: int | None) -> None:
    for label, number in (("limit", limit), ("max_tokens", max_tokens or 0)):
        if not isinstance(number, int) or number < 0:
            raise UsageError(f"{label} must be a whole number, 0 or more, not {number!r}")


def _is_the_search(wanted: Any) -> bool:
    """Return whether this is the search tool: its name, its function or a framework's wrapper."""
    return SEARCH_TOOL in (wanted, getattr(wanted, "name", None), getattr(wanted, "__name__", None))


def _found(pool: Pool, wanted: Any, option: str) -> list[str]:
    if names := pool.inventory.find(wanted):
        return names
    label = wanted.get("name", wanted) if isinstance(wanted, Mapping) else wanted
    raise UsageError(f"`{option}` has {label!r:.60}, which is not in the toolbox; add it")


def _chosen(pool: Pool, name: str, reason: str, is_essential: bool = True) -> Chosen:
    return Chosen(pool.tools[name], pool.inventory.accepted[name], reason, is_essential)


def _matcher(settings: Settings | None) -> Matcher:
    name = settings.matcher.strip().lower() if settings else "lexical"
    if settings and name == "semantic":
        return semantic_matcher(settings)
    if name != "lexical":
        raise UsageError(f"unknown matcher {name!r}; choose from lexical, semantic")
    return LexicalMatcher()

"""Filters the tools that an agent framework is about to send to its model.

Every adapter uses this class, both to select tools and to block calls of excluded ones.
"""

import json
import logging
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypedDict, Unpack

from cachetools import LRUCache

from capscout.core.errors import UsageError
from capscout.settings import Settings
from capscout.tools.frameworks import each_tool
from capscout.tools.inventory import Inventory
from capscout.tools.selection.messages import SEARCH_TOOL
from capscout.tools.selection.pool import ToolPool
from capscout.tools.selection.selector import ToolSelector, check_limits, search_function
from capscout.tools.tool import read_tool

NAME_IS_TAKEN = f"another tool is called {SEARCH_TOOL}; rename it, or pass search=False"
_MAX_POOLS = 8  # an agent's tools may differ by user or by step, and each list has an index
_log = logging.getLogger("capscout")


class SelectOptions(TypedDict, total=False):
    """The options of `Toolbox.select`, and two more."""

    limit: int
    always: Any
    exclude: Any
    max_tokens: int | None
    stable: bool
    settings: Settings | None  # for the matcher and the policy
    search: bool  # whether the model gets the search tool; True by default


class ToolFilter:
    def __init__(self, **options: Unpack[SelectOptions]) -> None:
        if unknown := options.keys() - SelectOptions.__annotations__.keys():
            known = ", ".join(SelectOptions.__annotations__)
            raise UsageError(f"unknown option {min(unknown)!r}; choose from {known}")
        self._limit, self._max_tokens = options.get("limit", 8), options.get("max_tokens")
        self._always, self._exclude = _names(options.get("always")), _names(options.get("exclude"))
        self._stable, self._settings = options.get("stable", False), options.get("settings")
        self.search_tool = search_function(self._search) if options.get("search", True) else None
        check_limits(self._limit, self._max_tokens)
        if self.search_tool and self._limit < 2:
            raise UsageError(f"{SEARCH_TOOL} takes one place; raise `limit`, or pass search=False")
        self._pools: LRUCache[tuple[object, ...], ToolPool] = LRUCache(_MAX_POOLS)
        self._lock = threading.Lock()

    def apply(
        self,
        tools: Sequence[Any],
        messages: Any,
        is_optional: Callable[[Any], bool],
        forced: str = "",
    ) -> list[Any]:
        """Return the tools that are always sent, then the selected ones, then the `forced` one.

        Only tools for which `is_optional` is true take part in the selection.
        """
        # A framework may make new tool objects for each turn, so they are matched up by key.
        optional = {_key(tool): tool for tool in tools if is_optional(tool)}
        search = [t for t in optional.values() if self.search_tool and t.name == SEARCH_TOOL]
        for tool in search:
            if str(self.search_tool.__doc__).partition("\n")[0] not in str(tool.description):
                raise UsageError(NAME_IS_TAKEN)
        pool = self._pool(
            [tool for tool in optional.values() if not (search and tool is search[0])]
        )
        selection = self._selector(pool, search).select(
            messages, limit=self._limit, max_tokens=self._max_tokens, stable=self._stable
        )
        keys = [*map(_key, selection.tools), *(k for k, t in optional.items() if t.name == forced)]
        chosen = [optional[key] for key in dict.fromkeys(keys)]
        return [tool for tool in tools if not is_optional(tool)] + chosen

    def refusal(self, tool: Any) -> str | None:
        """Return why a tool must not run, or None. A model can call a tool it was not shown."""
        if not (self._exclude or self._settings):
            return None
        alone = Inventory([read_tool(tool)])
        if any(map(alone.find, self._exclude)):
            return f"{tool.name} may not be used: it is excluded"
        reasons = alone.refusals(self._settings).values()
        return next((f"{tool.name} may not be used: {why}" for why in reasons), None)

    def _pool(self, tools: Sequence[Any]) -> ToolPool:
        key = tuple(map(_key, tools))
        with self._lock:
            if key not in self._pools:
                inventory = Inventory(map(read_tool, tools))
                self._pools[key] = ToolPool(inventory, self._settings)
                for name in self._always + self._exclude:
                    if not inventory.find(name):  # not an error, as it may come in a later step
                        _log.warning("%r, in `always` or `exclude`, is not an agent's tool", name)
            return self._pools[key]

    def _selector(self, pool: ToolPool, search: Sequence[Any] = ()) -> ToolSelector:
        always = [*search, *filter(pool.inventory.find, self._always)]
        return ToolSelector(pool, always, list(filter(pool.inventory.find, self._exclude)))

    def _search(self, query: str) -> str:
        """Answer the search tool. The next selection repeats the search, and adds what it finds."""
        with self._lock:
            pools = list(self._pools.values())
        if len(pools) != 1:  # the caller's list is unknown, and another's tools must not be named
            return json.dumps({"note": "Any tools that match are now among your tools."})
        return self._selector(pools[0]).search_as_json(query)


def _names(option: Any) -> list[Any]:
    given = (each for each, _ in each_tool(option or ()))
    return [getattr(each, "name", None) or getattr(each, "__name__", each) for each in given]


def _key(tool: Any) -> tuple[str, str]:
    return getattr(tool, "qualified_name", tool.name), tool.description

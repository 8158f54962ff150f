"""Narrow the tools that a framework is about to send. Every adapter shares this."""

import json
import logging
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypedDict, Unpack

from cachetools import LRUCache

from capscout.core.errors import UsageError
from capscout.settings import Settings
from capscout.tools.frameworks import each_tool
from capscout.tools.inventory import Inventory, tool_from
from capscout.tools.selecting.messages import SEARCH_TOOL
from capscout.tools.selecting.selector import check_limits, search_function
from capscout.tools.toolbox import Toolbox

NAME_IS_TAKEN = f"another tool is called {SEARCH_TOOL}; rename it, or pass search=False"
_TOOL_LISTS = 8  # an agent's tools may differ by user or by step, and each list has an index
_log = logging.getLogger("capscout")


class Options(TypedDict, total=False):
    """The options of `Toolbox.select`, with `settings` for the toolbox, and `search`."""

    limit: int
    always: Any
    exclude: Any
    max_tokens: int | None
    stable: bool
    settings: Settings | None
    search: bool  # whether the model gets the search tool; True by default


class _AgentToolbox(Toolbox):
    """Takes the settings' matcher and policy, but not their tools, which the agent lacks."""

    def _stored_tools(self) -> tuple[list[Path], Settings | None]:
        return [], None


class _Indexed(NamedTuple):
    toolbox: Toolbox
    places: dict[int, int]  # each tool's place in the framework's list, by its id()
    always: list[str]
    exclude: list[str]


def _is_our_search(tool: Any) -> bool:
    """Return whether it has our description. Frameworks copy tools, so identity cannot tell."""
    return str(search_function(str).__doc__).partition("\n")[0] in str(tool.description)


class Narrower:
    def __init__(self, **options: Unpack[Options]) -> None:
        if unknown := options.keys() - Options.__annotations__.keys():
            known = ", ".join(Options.__annotations__)
            raise UsageError(f"unknown option {min(unknown)!r}; choose from {known}")
        check_limits(options.get("limit", 8), options.get("max_tokens"))
        if options.get("search", True) and options.get("limit", 8) < 2:
            raise UsageError(f"{SEARCH_TOOL} takes one place; raise `limit`, or pass search=False")
        self._options = options
        self._indexed: LRUCache[tuple[object, ...], _Indexed] = LRUCache(_TOOL_LISTS)
        self._lock = threading.Lock()
        self.search_tool = search_function(self._search) if options.get("search", True) else None

    def narrow(
        self,
        tools: Sequence[Any],
        messages: Any,
        is_optional: Callable[[Any], bool],
        forced: str = "",
    ) -> list[Any]:
        """Return the tools that are not optional, then the chosen, then the `forced` one."""
        optional = [tool for tool in tools if is_optional(tool)]
        search = [tool for tool in optional if self.search_tool and tool.name == SEARCH_TOOL]
        if not all(_is_our_search(tool) for tool in search):
            raise UsageError(NAME_IS_TAKEN)
        optional = [tool for tool in optional if not (search and tool.name == SEARCH_TOOL)]
        indexed = self._index(optional)
        selection = indexed.toolbox.select_sync(
            messages,
            limit=self._options.get("limit", 8),
            always=[SEARCH_TOOL] * len(search) + indexed.always,
            exclude=indexed.exclude,
            max_tokens=self._options.get("max_tokens"),
            stable=self._options.get("stable", False),
        )
        # The toolbox holds an earlier turn's objects, and a framework may make new ones each turn.
        places = [indexed.places.get(id(tool)) for tool in selection.tools]
        places += [at for at, t in enumerate(optional) if t.name == forced and at not in places]
        chosen = [search[0] if at is None else optional[at] for at in places]
        return [tool for tool in tools if not is_optional(tool)] + chosen

    def refusal(self, tool: Any) -> str | None:
        """Return why a tool must not run. A model can call one that it was not shown."""
        excluded, settings = self._given("exclude"), self._options.get("settings")
        if not (excluded or settings):
            return None
        alone = Inventory([tool_from(tool)])
        reasons = ["it is excluded" for name in excluded if alone.find(name)]
        why = next(iter(reasons or alone.refusals(settings).values()), None)
        return why and f"{tool.name} may not be used: {why}"

    def _given(self, option: str) -> list[Any]:
        given = (each for each, _ in each_tool(self._options.get(option) or ()))
        return [getattr(each, "name", None) or getattr(each, "__name__", each) for each in given]

    def _index(self, tools: Sequence[Any]) -> _Indexed:
        key = tuple((getattr(t, "qualified_name", t.name), t.description) for t in tools)
        with self._lock:
            if key not in self._indexed:
                toolbox = _AgentToolbox(tools, settings=self._options.get("settings"))
                places = {id(tool): at for at, tool in enumerate(tools)}
                always, exclude = (self._names(option, toolbox) for option in ("always", "exclude"))
                self._indexed[key] = _Indexed(toolbox, places, always, exclude)
            return self._indexed[key]

    def _names(self, option: str, toolbox: Toolbox) -> list[str]:
        """Return the option's names. One that the agent lacks now may come in a later step."""
        names = self._given(option)
        for name in (name for name in names if name not in toolbox):
            _log.warning("`%s` has %r, which is not among the agent's tools", option, name)
        return [name for name in names if name in toolbox]

    def _search(self, query: str) -> str:
        """Answer the search tool. The next selection repeats the search, and adds what it finds."""
        with self._lock:
            known = list(self._indexed.values())
        if len(known) != 1:  # the caller's list is unknown, and another's tools must not be named
            return json.dumps({"note": "Any tools that match are now among your tools."})
        return known[0].toolbox.search_tool(exclude=known[0].exclude)(query)

"""A toolbox's tools at one moment, indexed for selection."""

import re
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from attrs import evolve
from cachetools import LRUCache

from capscout.core.candidate import Candidate
from capscout.core.relevance.fit import Matcher
from capscout.tools.inventory import Inventory, Tool
from capscout.tools.selecting.companions import Companions
from capscout.tools.selecting.index import ToolIndex

T = TypeVar("T")

_REMEMBERED = 64
_NAME = re.compile(r"[A-Za-z0-9_]+(?:[./:-]+[A-Za-z0-9_]+)*|[^\x00-\x7f][\w.-]*")
_NO_WORD = re.compile(r"[\W_\d]|.[A-Z]")
_QUOTED = re.compile(r"`(\w+)`|(?<!\w)(\w+)(?:\(|['\"]? (?:tool|function)\b)")
_SERVER_PREFIX = re.compile(r"^mcp__.+?__(?=.)")
_SAYS_SERVER = re.compile(r"(?i)(?<![a-z])(?:mcp|server)(?![a-z])")


class Pool:
    def __init__(self, inventory: Inventory, matcher: Matcher, earlier: "Pool | None") -> None:
        self.inventory, self.matcher = inventory, matcher
        self.tools = inventory.latest
        known = earlier.tools if earlier else {}
        self.candidates: dict[str, Candidate] = {
            name: earlier.candidates[name]
            if earlier and known.get(name) is tool
            else _as_matched(name, tool)
            for name, tool in self.tools.items()
        }
        self.has_groups = any(each.tags for each in self.candidates.values())
        self.listed = tuple(self.candidates.values())
        self.index: ToolIndex = ToolIndex(self.candidates, earlier.index if earlier else None)
        self.companions = Companions(self.tools, self.index)
        self._recent: LRUCache[Hashable, Any] = LRUCache(_REMEMBERED)
        self._lock = threading.Lock()
        self._spellings: defaultdict[str, list[str]] = defaultdict(list)
        for name, tool in self.tools.items():
            for spelling in {
                name.lower(),
                tool.short_name.lower(),
                inventory.accepted[name].lower(),
            }:
                self._spellings[spelling].append(name)

    def remembered(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return a recent result again. An agent asks about the same message after every call."""
        with self._lock:
            result: T | None = self._recent.get(key)
        if result is None:
            result = compute()
            with self._lock:
                self._recent[key] = result
        return result

    def named_in(self, text: str) -> list[str]:
        """Return the tools that a text names. A plain word counts only where it is set apart."""
        found = _NAME.findall(text)
        known = [each for each in found if each.lower() in self._spellings]
        is_a_list = len(known) >= 0.75 * len(found)
        quoted = {one or other for one, other in _QUOTED.findall(text)} if known else ()
        meant = (each for each in known if is_a_list or each in quoted or _NO_WORD.search(each))
        names = (self.inventory.called(each) or self._spellings[each.lower()] for each in meant)
        return list(dict.fromkeys(name for each in names for name in each))


def _as_matched(name: str, tool: Tool) -> Candidate:
    """Return the tool with its group as a tag alone, so that the name is just the tool's own."""
    tags = [_SAYS_SERVER.sub(" ", t) if t == tool.group else t for t in tool.candidate.tags]
    return evolve(tool.candidate, id=name, name=_SERVER_PREFIX.sub("", tool.short_name), tags=tags)

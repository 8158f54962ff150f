"""Defines `Toolbox`, which holds a program's own tools.

Every search imports this module, so the modules that do the work are imported at first use.
"""

import os
import threading
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from attrs import evolve

from capscout.core.candidate import Kind
from capscout.core.errors import ErrorKind, UsageError
from capscout.core.hooks import hookimpl
from capscout.core.source import Query, SourceResult, Stage
from capscout.core.values.text import counted
from capscout.files.row_file import probe_file
from capscout.files.safe_io import file_stamp
from capscout.files.threads import run_blocking
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.tools.inventory import Inventory
    from capscout.tools.selection.deferred import DeferredForm
    from capscout.tools.selection.pool import ToolPool
    from capscout.tools.selection.result import Selection
    from capscout.tools.selection.selector import ToolSelector
    from capscout.tools.tool import Tool

S = TypeVar("S")


class Toolbox:
    """A source of tools, which can also choose a few for a model, and run them.

    `folders` hold JSON and YAML specs. With `settings` it also has the configured folders, and
    the tools of the MCP servers that `capscout sync --probe` listed.
    """

    stage = Stage.LOCAL
    tier = 1
    offers = (Kind.TOOL,)
    # A search of source objects alone reads no policy, so the toolbox must apply its own.
    _applies_policy = True

    def __init__(
        self,
        tools: Any = (),
        *,
        folders: Iterable[str | os.PathLike[str]] = (),
        settings: Settings | None = None,
        name: str = "toolbox",
    ) -> None:
        self.name = name
        self._settings = settings
        named = [folders] if isinstance(folders, str | os.PathLike) else folders
        self._folders = [Path(folder).expanduser().absolute() for folder in named]
        self._folders += settings.source(name).paths("folders") if settings else ()
        self._added: list[Tool] = []
        self._changes = 0
        self._last: tuple[object, Inventory | None] = (None, None)
        self._pool: ToolPool | None = None
        if tools != ():
            self.add(tools)

    def __len__(self) -> int:
        """Return the number of tools. A tool's versions count as one."""
        return len(self._inventory().latest)

    def __bool__(self) -> bool:
        return True  # so that `toolbox or default` keeps an empty toolbox

    def __contains__(self, tool: object) -> bool:
        """Return whether this tool, a tool of this name or a group of this name is here."""
        return bool(self._inventory().find(tool))

    def add(
        self,
        tool: S,
        *,
        name: str | None = None,
        version: str | None = None,
        group: str | None = None,
    ) -> S:
        """Add a callable, a spec, a framework's tool or toolset, or a list of them.

        Works as a decorator. `group`, such as a server's name, is matched with each tool's words.

        Raises:
            UsageError: for a bad tool, or one whose name and version its group already has.
        """
        from capscout.tools.frameworks import each_tool
        from capscout.tools.tool import read_tool

        try:
            new = [
                read_tool(each, name=name, version=version, group=group or own_group)
                for each, own_group in each_tool(tool)
            ]
        except ValueError as error:
            raise UsageError(f"{self.name}: {error}") from None
        if name and len(new) > 1:
            raise UsageError(f"{len(new)} tools cannot all be called {name}; use `group`")
        taken = set()
        for each in chain(self._added, new):
            if (key := (each.qualified_name, each.candidate.version)) in taken:
                way_out = "give it another name, group or version"
                raise UsageError(f"{each.candidate.name} is already here; {way_out}")
            taken.add(key)
        self._added = self._added + new
        self._changes += 1
        return tool

    def remove(self, tool: Any) -> None:
        """Remove what was added: a tool, its name, a group's name, or a list of them."""
        from capscout.tools.frameworks import each_tool

        inventory, gone = self._inventory(), set()
        for wanted, _ in each_tool(tool):
            meant = [each for name in inventory.find(wanted) for each in inventory.versions[name]]
            # An object stands for one version, and a name for all of them.
            meant = [each for each in meant if each.given == wanted] or meant
            keys = {(id(each.given), each.qualified_name) for each in meant}
            if keys.isdisjoint((id(each.given), each.qualified_name) for each in self._added):
                raise UsageError(f"{self.name}: {wanted!r:.60} was not added, so cannot be removed")
            gone |= keys
        self._added = [e for e in self._added if (id(e.given), e.qualified_name) not in gone]
        self._changes += 1

    async def select(
        self,
        task: Any,
        *,
        limit: int = 8,
        always: Any = (),
        exclude: Any = (),
        max_tokens: int | None = None,
        stable: bool = False,
    ) -> "Selection":
        """Choose the few tools to show a model for a task, or for a conversation's next turn.

        Args:
            task: text, or messages in a provider's or a framework's form.
            limit: the most tools, counting those of `always`.
            always: tools, their names or groups' names, chosen whatever the task.
            exclude: tools, their names or groups' names, never chosen.
            max_tokens: the most that `Selection.tokens` may be.
            stable: keep the tools of the conversation's earlier turns, in their order, and only
                append to them. `limit` then bounds what one turn appends.

        Raises:
            UsageError: for a bad option, a message in an unknown form, or if `always` alone is
                over a limit.
        """
        options: dict[str, Any] = {"always": always, "exclude": exclude, "max_tokens": max_tokens}
        return await run_blocking(self.select_sync, task, limit=limit, stable=stable, **options)

    def select_sync(
        self,
        task: Any,
        *,
        limit: int = 8,
        always: Any = (),
        exclude: Any = (),
        max_tokens: int | None = None,
        stable: bool = False,
    ) -> "Selection":
        """Do the same as `select`, in code that is not async."""
        selector = self._selector(always, exclude)
        return selector.select(task, limit=limit, max_tokens=max_tokens, stable=stable)

    def search_tool(self, *, exclude: Any = ()) -> Callable[[str], str]:
        """Return a function with which the model asks for more tools. Put it in `always`.

        What it finds is chosen by the next `select` whose conversation has the call.
        """
        from capscout.tools.selection.selector import search_function

        return search_function(lambda query: self._selector((), exclude).search_as_json(query))

    def deferred_specs(
        self, form: "DeferredForm", *, always: Any = (), exclude: Any = ()
    ) -> list[dict[str, Any]]:
        """Return `tools` for a provider's deferred loading, with this toolbox as its search.

        Only `always` and hosted tools are loaded at the start. The list is the same on every turn.
        """
        from capscout.tools.selection.deferred import deferred_specs

        return deferred_specs(self._selector([self.search_tool(), always or ()], exclude), form)

    def answer_search(self, call: Any, *, always: Any = (), exclude: Any = ()) -> dict[str, Any]:
        """Answer the model's search with the block or item that loads the tools found.

        `call` is Anthropic's `tool_use` block or OpenAI's `tool_search_call` item. Give the
        `always` and `exclude` that `deferred_specs` was given.
        """
        from capscout.tools.selection.deferred import answer_search

        return answer_search(self._selector(always, exclude), call)

    async def search(self, query: Query) -> SourceResult:
        if not self._may_have_tools():
            return SourceResult()
        inventory = await run_blocking(self._inventory)
        found = await inventory.listing.shortlist(query)
        if self._applies_policy and self._settings and found:
            names = [each.name for each in found]
            refused = await run_blocking(inventory.refusals, self._settings, names)
            found = [evolve(c, off=refused[c.name]) if c.name in refused else c for c in found]
        return SourceResult(found, errors=inventory.errors)

    async def list_all(self) -> SourceResult:
        if not self._may_have_tools():
            return SourceResult()
        inventory = await run_blocking(self._inventory)
        return SourceResult(inventory.listing.candidates, errors=inventory.errors)

    async def status(self) -> SourceResult:
        count = len((await self.list_all()).candidates)
        how = "set folders in [sources.toolbox], or run `capscout sync --probe`"
        return SourceResult(note=counted(count, "tool") if count else f"no tools; {how}")

    async def invoke(self, call: Mapping[str, Any], *, timeout: float = 30.0) -> Any:
        """Run a call as `views.tool_call` gives it, and return the tool's own result.

        Raises UsageError for a call that cannot be made, and SourceFailure if the tool fails or
        runs out of time. A callable that is not async cannot be stopped, only left behind.
        """
        from capscout.tools.calls.runner import invoke
        from capscout.tools.inventory import Inventory
        from capscout.tools.tool import read_tool

        inventory = await run_blocking(self._inventory)
        name = call.get("tool") if isinstance(call, Mapping) else None
        if name == "search_tools" and name not in inventory.latest:
            inventory = Inventory([read_tool(self.search_tool())])
        return await invoke(inventory, call, timeout, self._settings)

    def _selector(self, always: Any, exclude: Any) -> "ToolSelector":
        from capscout.tools.selection.pool import ToolPool
        from capscout.tools.selection.selector import ToolSelector

        with self._lock:
            inventory, pool = self._inventory(), self._pool
            if pool is None or pool.inventory is not inventory:
                self._pool = None  # if indexing is cancelled halfway, its index cannot be reused
                self._pool = pool = ToolPool(inventory, self._settings, pool)
        return ToolSelector(pool, always, exclude)

    @cached_property
    def _lock(self) -> threading.Lock:
        return threading.Lock()  # made late, so that a new toolbox can be pickled for a worker

    def _may_have_tools(self) -> bool:
        return bool(self._added or self._folders) or self._has_probes()

    def _has_probes(self) -> bool:
        return bool(self._settings and os.path.lexists(probe_file(self._settings.data_dir).path))

    def _inventory(self) -> "Inventory":
        """Return all of the tools. They are gathered again only if one of their origins changed."""
        from capscout.tools.inventory import Inventory
        from capscout.tools.loading import probed_tools, spec_files, tools_in_file

        found = list(spec_files(self._folders))
        files = {item: file_stamp(item) for item in found if isinstance(item, str)}
        others = [item for item in found if not isinstance(item, str)]
        served = list(probed_tools(self._settings)) if self._settings and self._has_probes() else []
        state = (self._changes, files, others, served)
        known, inventory = self._last
        # A file that could not be read may be readable now, though it has not changed.
        may_recover = inventory and any(e.kind is ErrorKind.FILE for e in inventory.errors)
        if not inventory or known != state or may_recover:
            inventory = Inventory(chain(self._added, *map(tools_in_file, files), others, served))
            self._last = (state, inventory)
        return inventory


@hookimpl
def capscout_sources(settings: Settings) -> list[Toolbox]:
    toolbox = Toolbox(settings=settings)
    toolbox._applies_policy = False  # the search applies these same settings
    return [toolbox]

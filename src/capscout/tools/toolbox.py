"""A program's own tools: Python callables, tool specs, and the tools of probed MCP servers."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from attrs import evolve

from capscout.core.candidate import Kind
from capscout.core.errors import UsageError
from capscout.core.hooks import hookimpl
from capscout.core.source import Query, SourceResult, Stage
from capscout.core.values.text import counted
from capscout.files.files import edition_of
from capscout.files.row_file import probe_file
from capscout.files.threads import run_blocking
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.tools.inventory import Inventory, Tool
    from capscout.tools.selecting.deferred import DeferredForm
    from capscout.tools.selecting.selection import Selection
    from capscout.tools.selecting.selector import Selector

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
    _marks_refusals = True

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
        self._last: tuple[object, Inventory] | None = None
        self._selecting: Selector | None = None
        if tools != ():
            self.add(tools)

    def __len__(self) -> int:
        """Return the number of tools. A tool's versions count as one."""
        return len(self._current().latest)

    def __bool__(self) -> bool:
        return True  # so that `toolbox or default` keeps an empty toolbox

    def __contains__(self, tool: object) -> bool:
        """Return whether this tool, a tool of this name or a group of this name is here."""
        return bool(self._current().find(tool))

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
        from capscout.tools.inventory import tool_from

        try:
            new = [tool_from(each, name, version, group or own) for each, own in each_tool(tool)]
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
        """Take out what was added: a tool, its name, a group's name, or a list of them."""
        from capscout.tools.frameworks import each_tool

        inventory, gone = self._current(), set()
        for wanted, _ in each_tool(tool):
            meant = [each for name in inventory.find(wanted) for each in inventory.by_name[name]]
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
        select = self._selector().select
        return await run_blocking(select, task, limit, always, exclude, max_tokens, stable)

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
        return self._selector().select(task, limit, always, exclude, max_tokens, stable)

    def search_tool(self, *, exclude: Any = ()) -> Callable[[str], str]:
        """Return a function with which the model asks for more tools. Put it in `always`.

        What it finds is chosen by the next `select` whose conversation has the call.
        """
        from capscout.tools.selecting.selector import search_function

        selector = self._selector()
        function: Callable[[str], str] = selector.search_tool.given
        return search_function(partial(selector.search, exclude=exclude)) if exclude else function

    def deferred_specs(
        self, form: "DeferredForm", *, always: Any = (), exclude: Any = ()
    ) -> list[dict[str, Any]]:
        """Return `tools` for a provider's deferred loading, with this toolbox as its search.

        Only `always` and hosted tools are loaded at the start. The list is the same on every turn.
        """
        return self._selector().deferred_specs(form, always, exclude)

    def answer_search(self, call: Any, *, always: Any = (), exclude: Any = ()) -> dict[str, Any]:
        """Answer the model's search with the block or item that loads the tools found.

        `call` is Anthropic's `tool_use` block or OpenAI's `tool_search_call` item. Give the
        `always` and `exclude` that `deferred_specs` was given.
        """
        return self._selector().answer_search(call, always, exclude)

    async def search(self, query: Query) -> SourceResult:
        if (inventory := await self._inventory()) is None:
            return SourceResult()
        found = await inventory.listing.shortlist(query)
        if self._settings and self._marks_refusals and found:
            refused = await run_blocking(
                inventory.refusals, self._settings, [c.name for c in found]
            )
            found = [evolve(c, off=refused[c.name]) if c.name in refused else c for c in found]
        return SourceResult(found, errors=inventory.errors)

    async def list_all(self) -> SourceResult:
        inventory = await self._inventory()
        return (
            SourceResult(inventory.listing.candidates, errors=inventory.errors)
            if inventory
            else SourceResult()
        )

    async def status(self) -> SourceResult:
        count = len((await self.list_all()).candidates)
        how = "set folders in [sources.toolbox], or run `capscout sync --probe`"
        return SourceResult(note=counted(count, "tool") if count else f"no tools; {how}")

    async def invoke(self, call: Mapping[str, Any], *, timeout: float = 30.0) -> Any:
        """Run a call as `views.tool_call` gives it, and return the tool's own result.

        Raises UsageError for a call that cannot be made, and SourceFailure if the tool fails or
        runs out of time. A callable that is not async cannot be stopped, only left behind.
        """
        from capscout.tools.inventory import Inventory
        from capscout.tools.runner import invoke

        inventory = await self._inventory() or Inventory(())
        if self._selecting and isinstance(call, Mapping):
            search = self._selecting.search_tool
            if (name := search.candidate.name) == call.get(
                "tool"
            ) and name not in inventory.by_name:
                inventory = Inventory([search])
        return await invoke(inventory, call, timeout, self._settings)

    def _selector(self) -> "Selector":
        from capscout.tools.selecting.selector import Selector

        self._selecting = self._selecting or Selector(self._current, self._settings)
        return self._selecting

    def _stored_tools(self) -> tuple[list[Path], Settings | None]:
        """Return the folders of specs, and the settings if any server has been probed."""
        probed = self._settings and os.path.lexists(probe_file(self._settings.data_dir).path)
        return self._folders, self._settings if probed else None

    async def _inventory(self) -> "Inventory | None":
        if not (self._added or any(self._stored_tools())):
            return None
        return await run_blocking(self._current)

    def _current(self) -> "Inventory":
        from capscout.tools.inventory import Inventory, probed_tools, spec_files, tools_in_file

        folders, probed = self._stored_tools()
        found = list(spec_files(folders))
        files = [file for file in found if isinstance(file, str)]
        others = [item for item in found if not isinstance(item, str)]
        served = list(probed_tools(probed)) if probed else []
        stamps = {file: edition_of(file) for file in files}
        edition = (self._changes, stamps, others, served)
        # A file that could not be read may be readable now, though it has not changed.
        if self._last is None or self._last[0] != edition or self._last[1].has_unread_files:
            items = chain(self._added, *map(tools_in_file, files), others, served)
            self._last = (edition, Inventory(items))
        return self._last[1]


@hookimpl
def capscout_sources(settings: Settings) -> list[Toolbox]:
    toolbox = Toolbox(settings=settings)
    toolbox._marks_refusals = False  # the search applies these same settings
    return [toolbox]

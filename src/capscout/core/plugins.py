"""Loads plugins and calls their hooks one by one, so that a broken plugin cannot stop others."""

from collections.abc import Callable, Collection, Iterable
from pkgutil import resolve_name
from typing import Any, NamedTuple

import pluggy

from capscout.core import hooks
from capscout.core.errors import ErrorKind, SourceError
from capscout.core.search.answers import error_for


class Contribution(NamedTuple):
    """A source, fetcher or rule that a hook returned."""

    value: Any
    own: bool  # True if it comes from one of capscout's built-in plugins


class EntryPoint(NamedTuple):
    name: str
    value: str  # such as "package.module:attribute"
    distribution: str

    def load(self) -> object:
        module, _, attribute = self.value.partition("[")[0].partition(":")
        return resolve_name(f"{module.strip()}:{attribute.strip()}")


class Plugins:
    """The loaded plugins. Their failures are collected in `errors`, and not raised."""

    def __init__(self, entry_points: Callable[[], Iterable[EntryPoint]]) -> None:
        self._entry_points = entry_points
        self.errors: list[SourceError] = []
        self._manager = pluggy.PluginManager(hooks.PROJECT)
        self._manager.add_hookspecs(hooks)

    def load_installed(self, distributions: Collection[str] | None = None) -> None:
        """Load the entry points of every installed distribution, or only of the named ones."""
        wanted = None if distributions is None else set(map(_canonical, distributions))
        for entry in sorted(self._entry_points()):
            if wanted is None or _canonical(entry.distribution) in wanted:
                self._register(entry.name, entry.load)

    def add(self, plugin: object) -> None:
        self._register(getattr(plugin, "__name__", type(plugin).__name__), lambda: plugin)

    def collect(
        self, hook: str, check: Callable[[Any], None], **arguments: object
    ) -> list[Contribution]:
        """Call a hook on each plugin separately, and return the values that pass `check`.

        `check` rejects a value by raising an exception.
        """
        contributions = []
        plugins = [impl.plugin for impl in getattr(self._manager.hook, hook).get_hookimpls()]
        for plugin in plugins:
            name = (self._manager.get_name(plugin) or "").partition("#")[0]
            others = [other for other in plugins if other is not plugin]
            values: Iterable[Any] = ()
            try:
                results = self._manager.subset_hook_caller(hook, others)(**arguments)
                values = [value for result in results for value in result]
            except (Exception, SystemExit) as error:
                self._fail(name, f"{hook} failed", error)
            for value in values:
                try:
                    check(value)
                except Exception as error:
                    self._fail(name, f"{hook} returned something unusable", error)
                else:
                    own = getattr(plugin, "__name__", "").startswith("capscout.")
                    contributions.append(Contribution(value, own))
        return contributions

    def _register(self, name: str, load: Callable[[], object]) -> None:
        # Two distributions may use the same entry-point name.
        unique = f"{name}#{len(self._manager.get_plugins())}"
        try:
            plugin = load()
            if not self._manager.is_registered(plugin):
                self._manager.register(plugin, unique)
                self._manager.check_pending()
        except (Exception, SystemExit) as error:
            self._manager.unregister(name=unique)
            self._fail(name, "could not be loaded", error)

    def _fail(self, name: str, what: str, error: BaseException) -> None:
        cause = error_for(error)
        kind, message = ErrorKind.PLUGIN, f"plugin {what}: {cause.error}"
        if cause.kind is ErrorKind.SETTINGS:
            kind, message = ErrorKind.SETTINGS, cause.error
        self.errors.append(SourceError(source=name, kind=kind, error=message))


def _canonical(distribution: str) -> str:
    return distribution.strip().lower().replace("_", "-").replace(".", "-")

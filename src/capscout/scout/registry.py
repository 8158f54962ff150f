"""Collects the plugins' sources, fetchers and rules, and chooses the sources for a search."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from threading import Lock

from capscout.core.errors import ErrorKind, SourceError, UsageError
from capscout.core.hooks import PROJECT
from capscout.core.plugins import Contribution, EntryPoint, Plugins
from capscout.core.protocols.inspection import Fetcher
from capscout.core.protocols.optional import DeclaresHarnesses, declared, supports
from capscout.core.search.answers import validate_source
from capscout.core.source import Source, Stage
from capscout.files.cache import DiskCache
from capscout.files.safe_io import file_stamp
from capscout.settings import Settings


class PluginRegistry:
    """Creating one imports every plugin, so do it off the event loop."""

    def __init__(self, settings: Settings, given: Sequence[object] | None) -> None:
        self._settings = settings
        self._lock = Lock()
        self._plugins = plugins = Plugins(lambda: _entry_points(settings))
        if given is None:
            chosen = settings.env.get("CAPSCOUT_PLUGINS")
            plugins.load_installed(None if chosen is None else chosen.split(","))
        for plugin in given or ():
            plugins.add(plugin)
        self._contributions = plugins.collect("capscout_sources", _check_source, settings=settings)
        self.sources: list[Source] = [contribution.value for contribution in self._contributions]
        fetchers = plugins.collect("capscout_fetchers", _check_fetcher, settings=settings)
        self._own_fetchers: list[Fetcher] = []
        self.fetchers = [contribution.value for contribution in fetchers if not contribution.own]
        self.rules = [
            contribution.value for contribution in plugins.collect("capscout_rules", _check_rule)
        ]
        self.errors = plugins.errors + (self._unknown_tables() if given is None else [])

    def own_fetchers(self) -> list[Fetcher]:
        """Return capscout's own fetchers, which serve whichever plugins were chosen. It blocks."""
        with self._lock:
            if not self._own_fetchers:
                self._plugins.load_installed([PROJECT])
                hook = "capscout_fetchers"
                contributions = self._plugins.collect(hook, _check_fetcher, settings=self._settings)
                self._own_fetchers = [
                    contribution.value for contribution in contributions if contribution.own
                ]
            return self._own_fetchers

    def choose(
        self, wanted: Iterable[Source | str] | None, harness: str | None
    ) -> tuple[list[Source], list[SourceError]]:
        """Return the sources to ask, and the errors of plugins that might have added others."""
        if wanted is None:
            return [s for s in self.sources if not self.why_off(s, harness)], self.errors
        chosen: dict[int, Source] = {}
        errors: list[SourceError] = []
        for item in wanted:
            if not isinstance(item, str):
                validate_source(item)
                chosen[id(item)] = item
                continue
            name = item.strip().lower()
            named = {id(s): s for s in self.sources if s.name.lower() == name}
            broken = [error for error in self.errors if error.source.lower() == name]
            if not named and not broken:
                failures = "".join(f"; {e.source}: {e.error}" for e in self.errors if e.is_outage)
                raise UsageError(f"unknown source {item!r}; choose from {self._names()}{failures}")
            chosen |= named
            errors += broken
        return list(chosen.values()), errors

    def why_off(self, source: Source, harness: str | None) -> str | None:
        """Return why a search skips this source unless it is named, or None if it asks it."""
        table = f"[sources.{source.name}]"
        enabled = self._settings.source(source.name).get("enabled", bool)
        if enabled is not None:
            return None if enabled else f"turned off by enabled = false in {table}"
        served = declared(source, "harnesses") if supports(source, DeclaresHarnesses) else None
        if served and harness not in served:
            return (
                f"only for {', '.join(sorted(served))}; name it, or set enabled = true in {table}"
            )
        if (
            self._settings.env.get("CAPSCOUT_OUTSIDE") == "configured"
            and Stage(source.stage) is Stage.REMOTE
            and source.name not in self._settings.sources
            and any(
                contribution == Contribution(source, own=True)
                for contribution in self._contributions
            )
        ):
            return f"CAPSCOUT_OUTSIDE is configured, and the settings have no {table}"
        return None

    def _names(self) -> str:
        return ", ".join(sorted({source.name for source in self.sources})) or "no plugin's sources"

    def _unknown_tables(self) -> list[SourceError]:
        known = {"osv", *(source.name for source in self.sources)}  # inspection asks OSV
        return [
            SourceError(
                source="settings",
                kind=ErrorKind.FILE,
                error=f"[sources.{name}] names no source; choose from {self._names()}",
                path=str(self._settings.file or "") or None,
            )
            for name in self._settings.sources
            if name not in known
        ]


def _entry_points(settings: Settings) -> list[EntryPoint]:
    """Return the plugins' entry points. They are cached, since `importlib.metadata` is slow."""
    cache, key = DiskCache(settings.cache_dir, "plugins", 1), ascii([sys.executable, *sys.path])
    stamps, saved = _entry_point_stamps(), cache.load(key)
    if saved and saved["stamps"] == stamps:
        return [EntryPoint(*each) for each in saved["entries"]]
    from importlib.metadata import entry_points

    found = entry_points(group=PROJECT)
    names = {dist: dist.name for dist in {each.dist for each in found} if dist}
    entries = [EntryPoint(e.name, e.value, (e.dist and names[e.dist]) or "") for e in found]
    cache.save(key, {"stamps": stamps, "entries": entries})
    return entries


def _entry_point_stamps() -> dict[str, str | None]:
    """Return the stamp of each file on the import path that can declare an entry point."""
    files = list(filter(os.path.isfile, sys.path))  # zip archives
    for folder in map(os.path.abspath, sys.path):
        with suppress(OSError):
            names = (name for name in os.listdir(folder) if name.lower().endswith("-info"))
            files += (f"{folder}/{name}/entry_points.txt" for name in names)
    return {os.fspath(file): file_stamp(file) for file in files}


def _check_source(source: object) -> None:
    validate_source(source)
    if supports(source, DeclaresHarnesses):
        declared(source, "harnesses")


def _check_fetcher(fetcher: object) -> None:
    if not isinstance(getattr(fetcher, "scheme", None), str) or not hasattr(fetcher, "fetch"):
        raise UsageError(f"{fetcher!r:.60} is not a fetcher: it needs scheme and fetch()")


def _check_rule(rule: object) -> None:
    from capscout.core.risk.rule import Rule

    if not isinstance(rule, Rule):
        raise UsageError(f"{rule!r:.60} is not a capscout.Rule")

"""The installed plugins themselves. What they bring is listed by the other local sources."""

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.hooks import hookimpl
from capscout.core.locations import Installation
from capscout.core.source import Query, SourceResult, Stage
from capscout.core.values.text import counted
from capscout.files.threads import run_blocking
from capscout.harnesses.config_files import ConfigFiles
from capscout.harnesses.plugins.plugin import Plugin
from capscout.harnesses.plugins.stores import installed_plugins
from capscout.settings import Settings


class InstalledPlugins:
    name = "plugins"
    stage = Stage.LOCAL
    tier = 1
    offers = (Kind.PLUGIN,)

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def search(self, query: Query) -> SourceResult:
        alone = query.kinds is not None and Kind.SKILL not in query.kinds
        return await run_blocking(self._read, alone=alone)

    async def list_all(self) -> SourceResult:
        return await run_blocking(self._read, alone=False)

    async def status(self) -> SourceResult:
        return SourceResult(note=counted(len((await self.list_all()).candidates), "plugin"))

    def _read(self, *, alone: bool) -> SourceResult:
        """The source of skills reads the same files, and reports their faults if it is asked."""
        files = ConfigFiles(self._settings)
        candidates = list(map(_candidate, installed_plugins(files)))
        errors = [evolve(error, source=self.name) for error in files.errors if alone]
        return SourceResult(candidates, errors=errors)


def _candidate(plugin: Plugin) -> Candidate:
    return Candidate(
        id=f"file:{plugin.folder}",
        kind=Kind.PLUGIN,
        name=plugin.name or "unnamed",
        description=plugin.told("description"),
        version=plugin.told("version") or None,
        license=plugin.told("license") or None,
        path=plugin.folder,
        installed=True,
        available_in=plugin.harness,
        off=plugin.off,
        installation=Installation(
            scope="plugin",
            loaded_by=() if plugin.off else (plugin.harness,),
            origin=f"plugin:{plugin.name}@{plugin.marketplace}" if plugin.marketplace else None,
        ),
    )


@hookimpl
def capscout_sources(settings: Settings) -> list[InstalledPlugins]:
    return [InstalledPlugins(settings)]

"""The MCP servers that the harnesses are set up with. No secret of theirs reaches a candidate."""

from collections.abc import Sequence

from attrs import evolve

from capscout.core.candidate import Candidate, Kind, McpRole, Needs
from capscout.core.hooks import hookimpl
from capscout.core.locations import Installation
from capscout.core.source import Query, SourceResult, Stage
from capscout.core.values.text import counted, listed
from capscout.files.threads import run_blocking
from capscout.harnesses.config_files import ConfigFiles
from capscout.harnesses.origins import Origins
from capscout.harnesses.servers.configured import (
    ConfiguredServer,
    ConfiguredServers,
    configured_servers,
)
from capscout.harnesses.servers.program import program_of
from capscout.harnesses.servers.purposes import purpose_of, telling_words
from capscout.settings import Settings


class McpConfig:
    name = "mcp-config"
    stage = Stage.LOCAL
    tier = 1

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def search(self, query: Query) -> SourceResult:
        if query.kinds is not None and Kind.MCP not in query.kinds:
            return SourceResult()
        return await self.list_all()

    async def list_all(self) -> SourceResult:
        return await run_blocking(self._read)

    async def status(self) -> SourceResult:
        found = await self.list_all()
        note = "; ".join(filter(None, [counted(len(found.candidates), "server"), found.note]))
        return SourceResult(errors=found.errors, note=note)

    def _read(self) -> SourceResult:
        found = configured_servers(self._settings)
        off = [server.name for server in found.switched_off]
        return SourceResult(
            [candidate for candidate, _ in server_candidates(self._settings, found)],
            errors=[evolve(error, source=self.name) for error in found.errors],
            note=f"switched off: {listed(off)}" if off else None,
        )


def server_candidates(
    settings: Settings, found: ConfiguredServers | None = None
) -> list[tuple[Candidate, ConfiguredServer]]:
    """Return each configured server, switched off or not, after its candidate."""
    found, origins = found or configured_servers(settings), Origins(ConfigFiles(settings))
    namesakes: dict[str, list[ConfiguredServer]] = {}
    for server in found.servers:
        namesakes.setdefault(server.name, []).append(server)
    return [
        *((_candidate(each, namesakes[each.name], origins), each) for each in found.servers),
        *((_candidate(each, [each], origins), each) for each in found.switched_off),
    ]


def _candidate(
    server: ConfiguredServer, namesakes: Sequence[ConfiguredServer], origins: Origins
) -> Candidate:
    # As written: an expanded variable could be a secret in any position.
    launch, program = server.written, program_of(server.written)
    origin = program.domain or program.runs or program.command
    purpose = server.description or purpose_of(program.runs, server.name, origin)
    summary = f"MCP server {server.name}" + (f" ({origin})" if origin else "")
    on_the_path = [program.command] if program.command and program.command == launch.command else []
    needs = Needs(programs=on_the_path, variables=server.variables)
    notes = [f"it comes with the plugin {server.plugin}"] if server.plugin else []
    notes += [
        f"it is shadowed by the {other.scope} server of this name in {other.path}"
        for other in namesakes[: namesakes.index(server)]
        if not server.plugin and set(other.harnesses) & set(server.harnesses)
    ]
    locked = origins.of_server(server.name, server.scope, launch)
    runs = [f"npm:{program.runs}"] if program.is_npm else []
    runs += [f"https://{program.domain}"] if program.domain else []
    loaded_by = () if server.off else tuple(server.harnesses)
    where = Installation(
        scope=server.scope, plugin=server.plugin, loaded_by=loaded_by, runs=tuple(runs)
    )
    return Candidate(
        id=server.id,
        kind=Kind.MCP,
        mcp_role=McpRole.SERVER,
        name=server.name,
        description=f"{summary}: {purpose}" if purpose else summary,
        tags=dict.fromkeys(telling_words(program.runs or "")),
        path=server.path,
        installed=True,
        npm_name=program.runs if program.is_npm else None,
        needs=None if needs == Needs() else needs,
        available_in=server.harnesses,
        license=locked.provenance.licence if locked else None,
        off=server.off,
        notes=notes,
        installation=locked.added_to(where) if locked else where,
        extra={
            "transport": launch.transport,
            "env": sorted(launch.env),
            "headers": sorted(launch.headers),
        },
    )


@hookimpl
def capscout_sources(settings: Settings) -> list[McpConfig]:
    return [McpConfig(settings)]

"""Builds the harness's own command or config block that adds a pinned MCP server or plugin."""

from collections.abc import Mapping

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.files.formats.package import PLUGIN_MANIFEST, read_package
from capscout.harnesses import Scope
from capscout.harnesses.wiring.plugin_commands import claude_plugin, dsh_plugin
from capscout.harnesses.wiring.servers import mcp_server
from capscout.harnesses.wiring.terms import Wiring, secrets_of

_DSH_KINDS = (Kind.PROFILE, Kind.ORCHESTRATOR, Kind.UI, Kind.RUNTIME, Kind.WORKFLOW)


def wiring_of(
    candidate: Candidate, files: Mapping[str, bytes], harness: str | None, scope: Scope = "project"
) -> Wiring:
    """Return how to add the candidate.

    It is empty for skills, agents, and what has no known way.
    """
    if candidate.kind in (Kind.SKILL, Kind.AGENT):
        return Wiring()
    package = read_package(files)
    for_dsh = "dsh" in (harness, *candidate.available_in) and PLUGIN_MANIFEST not in files
    if candidate.kind == Kind.MCP and not (package.for_dsh and for_dsh):
        wiring = mcp_server(candidate, package, harness, scope)
    elif package.for_dsh or for_dsh or candidate.kind in _DSH_KINDS:
        wiring = dsh_plugin(candidate)
    else:
        wiring = claude_plugin(candidate) if candidate.kind == Kind.PLUGIN else Wiring()
        if wiring.config and harness not in (None, "claude-code"):
            note = f"it is set up as a Claude Code plugin; in {harness}, install its skills singly"
            wiring = evolve(wiring, notes=(note, *wiring.notes))
    notes = (*(f"not complete: {lack}" for lack in wiring.lacks), *wiring.notes)
    return evolve(wiring, secrets=wiring.secrets or secrets_of(candidate), notes=notes)

"""Gather what the policies, the catalogue and earlier scans say of a candidate."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.protocols.inspection import Inspection
from capscout.core.refusal import Cause, Refusal, refusal_of
from capscout.harnesses.servers import server_candidates
from capscout.harnesses.servers.configured import ConfiguredServer
from capscout.inspection.gate.hearings import Hearings
from capscout.inspection.gate.ids import installed_ids, outside_ids
from capscout.inspection.gate.rejections import Rejections
from capscout.inspection.policy import Breach, Judged, Policy, breaches, policies_of
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.catalogue.entry import CatalogueEntry


class Records:
    """Implements `Gate` where there are records to read. `Gate` documents the methods."""

    def __init__(self, settings: Settings, *, ask_store: bool = False) -> None:
        self._settings = settings
        self._policies = policies_of(settings)
        self._rejections = Rejections(settings)
        self._hearings = Hearings(settings, ask_store=ask_store)

    def refusal(
        self, candidate: Candidate, inspection: Inspection | None = None, folder: str = ""
    ) -> Refusal | None:
        if candidate.kind is Kind.BUILTIN:
            return refusal_of(candidate)
        if candidate.kind is Kind.TOOL and candidate.installed:
            return self._refusal_of_tool(candidate)
        if hearing := self.hearing(candidate, folder):
            candidate = evolve(candidate, judgement=hearing.to_candidate().judgement)
        forbidden = None
        if found := self.breaches(candidate, folder):
            is_unread = not (inspection or candidate.installed)
            forbidden = _forbidden(found[0], until_read=is_unread and found[0].rule == "licences")
        rejected = self._rejections.reason(candidate, folder, self._server(candidate))
        return refusal_of(candidate, inspection, forbidden=forbidden, rejected=rejected)

    def breaches(self, candidate: Candidate, folder: str = "") -> list[Breach]:
        if not self._policies:
            return []
        judged = self._judged(candidate, folder)
        if any(policy.licences is not None for policy in self._policies):
            judged = judged._replace(licence=licence_of(candidate))
        return breaches(self._policies, judged)

    def hearing(self, candidate: Candidate, folder: str = "") -> "CatalogueEntry | None":
        if self._hearings.is_empty:
            return None
        judged = self._judged(candidate, folder)
        return self._hearings.about(candidate, folder, [*judged.aliases, *judged.ids])

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys([*self._hearings.warnings, *self._rejections.warnings]))

    def _refusal_of_tool(self, tool: Candidate) -> Refusal | None:
        """Deny a tool by its name, group or id. One that a server offers is refused with it."""
        denials = [Policy(policy.place, deny=policy.deny) for policy in self._policies]
        name = tool.name
        for group in tool.tags:  # a tool's group is among its tags, and may prefix its name
            name = name.removeprefix(f"mcp__{group}__").removeprefix(f"{group}__")
        names = [name, tool.name, *(f"{group}/{name}" for group in tool.tags)]
        if found := breaches(denials, Judged([*(f"tool:{n}" for n in names), tool.id], None)):
            return _forbidden(found[0])
        if tool.id.startswith("mcp-config:"):
            owners = [id_ for id_ in self._servers if tool.id.startswith(f"{id_}/")]
            if owners and (refusal := self.refusal(self._servers[max(owners, key=len)][0])):
                return evolve(refusal, why=f"its server is {refusal.why}")
        return refusal_of(tool)

    def _judged(self, candidate: Candidate, folder: str) -> Judged:
        if candidate.installed:
            return installed_ids(candidate, self._server(candidate), self._settings)
        return outside_ids(candidate, folder, self._settings)

    def _server(self, candidate: Candidate) -> ConfiguredServer | None:
        is_configured = candidate.installed and candidate.kind is Kind.MCP
        found = self._servers.get(candidate.id) if is_configured else None
        return found[1] if found else None

    @cached_property
    def _servers(self) -> Mapping[str, tuple[Candidate, ConfiguredServer]]:
        return {server.id: (found, server) for found, server in server_candidates(self._settings)}


def licence_of(candidate: Candidate) -> str | None:
    """Return the candidate's licence. That of an installed one may be in the files around it."""
    if not (candidate.installed and candidate.path) or candidate.kind is Kind.MCP:
        return candidate.license
    from capscout.files.formats.licence import clearest
    from capscout.sources.folder import nearest_licence

    # What came from elsewhere is not under the licence of the project that it lies in.
    in_files = nearest_licence(Path(candidate.path), climb=not candidate.installation.origin)
    return clearest(candidate.license, in_files)


def _forbidden(breach: Breach, *, until_read: bool = False) -> Refusal:
    return Refusal(Cause.POLICY, f"forbidden by policy: {breach.why}", until_read)

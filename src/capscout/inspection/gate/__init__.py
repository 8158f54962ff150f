"""Decides whether a candidate may be used, from switches, policies, hearings and earlier scans.

Search, the hook, tool selection, audits and installs all ask a `Gate`, so that they agree. A
hearing is a review that the catalogue records. The hook creates a gate for every prompt, so each
kind of record is imported only if there is one.
"""

import os
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.protocols.inspection import Inspection
from capscout.core.refusal import Cause, Refusal, refusal_of
from capscout.files.row_file import catalogue_file, rejections_file
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.catalogue.entry import CatalogueEntry
    from capscout.harnesses.servers.configured import ConfiguredServer
    from capscout.inspection.gate.hearings import Hearings
    from capscout.inspection.gate.policy import Breach, Policy
    from capscout.inspection.gate.rejections import Rejections
    from capscout.inspection.gate.subject import Subject


class Gate:
    """Reads each record once, so one gate serves one search or one plan. Its methods block.

    With `ask_store` it asks a team's store for the latest hearings; otherwise it reads this
    machine's copy of them. Creating one raises SettingsError if a policy is broken.
    """

    def __init__(self, settings: Settings, *, ask_store: bool = False) -> None:
        self._settings = settings
        self._policies: list[Policy] = []
        self._hearings: Hearings | None = None
        self._rejections: Rejections | None = None
        if settings.policy or settings.policy_files:
            from capscout.inspection.gate import policy

            self._policies = policy.read_policies(settings)
        if settings.store_address or os.path.lexists(catalogue_file(settings.data_dir).path):
            from capscout.inspection.gate import hearings

            self._hearings = hearings.Hearings(settings, ask_store=ask_store)
        if os.path.lexists(rejections_file(settings.data_dir).path):
            from capscout.inspection.gate import rejections

            self._rejections = rejections.Rejections(settings)

    def refusal(
        self, candidate: Candidate, inspection: Inspection | None = None, folder: str = ""
    ) -> Refusal | None:
        """Return why the candidate, or the skill in this folder of it, may not be used."""
        has_records = self._policies or self._hearings or self._rejections
        if not has_records or candidate.kind is Kind.BUILTIN:
            return refusal_of(candidate, inspection)
        if candidate.kind is Kind.TOOL and candidate.installed:
            return self._refusal_of_tool(candidate)
        forbidden = rejected = None
        if self._policies or self._hearings:
            subject = self._subject(candidate, folder)
            if self._hearings and (entry := self._hearings.about(candidate, folder, subject)):
                candidate = evolve(candidate, judgement=entry.to_candidate().judgement)
            if breaches := self._breaches(subject):
                is_unread = not (inspection or candidate.installed)
                forbidden = _forbidden(breaches[0], is_unread)
        if self._rejections:
            rejected = self._rejections.reason(candidate, folder, self._server(candidate))
        return refusal_of(candidate, inspection, forbidden=forbidden, rejected=rejected)

    def breaches(self, candidate: Candidate) -> "list[Breach]":
        """Return every rule of the policies that the candidate breaks."""
        return self._breaches(self._subject(candidate, "")) if self._policies else []

    def hearing(self, candidate: Candidate, folder: str) -> "CatalogueEntry | None":
        """Return the catalogue's entry for the candidate, under any id that it is known by."""
        if self._hearings is None:
            return None
        return self._hearings.about(candidate, folder, self._subject(candidate, folder))

    @property
    def warnings(self) -> list[str]:
        """A line on each record that was needed, and was unreadable or may be out of date."""
        readers = (each for each in (self._hearings, self._rejections) if each)
        return list(dict.fromkeys(line for reader in readers for line in reader.warnings))

    def _breaches(self, subject: "Subject") -> "list[Breach]":
        return [breach for policy in self._policies for breach in policy.breaches(subject)]

    def _refusal_of_tool(self, tool: Candidate) -> Refusal | None:
        """Judge a tool only by `deny` patterns, and by the server that offers it."""
        from capscout.inspection.gate.subject import tool_ids

        for policy in self._policies:
            if denial := policy.denial(tool_ids(tool)):
                return _forbidden(denial, is_unread=False)
        server_id = tool.installation.served_by
        server = self._servers.get(server_id) if server_id else None
        if server and (refusal := self.refusal(server[0])):
            return evolve(refusal, why=f"its server is {refusal.why}")
        return refusal_of(tool)

    def _subject(self, candidate: Candidate, folder: str) -> "Subject":
        from capscout.inspection.gate.subject import licence_of, subject_of

        subject = subject_of(candidate, folder, self._server(candidate), self._settings)
        if any(policy.licences is not None for policy in self._policies):
            return subject._replace(licence=licence_of(candidate))  # This may read files.
        return subject

    def _server(self, candidate: Candidate) -> "ConfiguredServer | None":
        if candidate.installed and candidate.kind is Kind.MCP and candidate.id in self._servers:
            return self._servers[candidate.id][1]
        return None

    @cached_property
    def _servers(self) -> "Mapping[str, tuple[Candidate, ConfiguredServer]]":
        from capscout.harnesses.servers import server_candidates

        return {server.id: (found, server) for found, server in server_candidates(self._settings)}


def _forbidden(breach: "Breach", is_unread: bool) -> Refusal:
    """Return a policy's refusal. One for a licence is provisional until the files are read."""
    pending_inspection = is_unread and breach.rule == "licences"
    return Refusal(Cause.POLICY, f"forbidden by policy: {breach.why}", pending_inspection)

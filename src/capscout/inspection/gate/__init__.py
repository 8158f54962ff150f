"""Decide whether a candidate may be used, from switches, policies, hearings and earlier scans.

Search, its views, the hook, tool selection, audits and every installer ask a `Gate`. Nothing else
reads the policy, the remembered rejections or a hearing's refusal.
"""

import os
from typing import TYPE_CHECKING

from capscout.core.candidate import Candidate
from capscout.core.protocols.inspection import Inspection
from capscout.core.refusal import Refusal, refusal_of
from capscout.files.row_file import catalogue_file, rejections_file
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.catalogue.entry import CatalogueEntry
    from capscout.inspection.gate.records import Records
    from capscout.inspection.policy import Breach


class Gate:
    """Reads each record once, so one gate serves one search or one plan. Its methods block.

    With `ask_store` it asks a team's store for the latest hearings; otherwise it reads this
    machine's copy of them. Making one raises SettingsError if a policy is broken.
    """

    def __init__(self, settings: Settings, *, ask_store: bool = False) -> None:
        self._records: Records | None = None
        files = (rejections_file(settings.data_dir), catalogue_file(settings.data_dir))
        is_configured = settings.policy or settings.policy_files or settings.store_address
        # The hook makes a gate for every prompt, so the readers load only if there are records.
        if is_configured or any(os.path.lexists(file.path) for file in files):
            from capscout.inspection.gate import records

            self._records = records.Records(settings, ask_store=ask_store)

    def refusal(
        self, candidate: Candidate, inspection: Inspection | None = None, folder: str = ""
    ) -> Refusal | None:
        """Return why the candidate, or the skill in this folder of it, may not be used."""
        if self._records is None:
            return refusal_of(candidate, inspection)
        return self._records.refusal(candidate, inspection, folder)

    def breaches(self, candidate: Candidate) -> "list[Breach]":
        """Return every rule of the policies that the candidate breaks."""
        return self._records.breaches(candidate) if self._records else []

    def hearing(self, candidate: Candidate, folder: str = "") -> "CatalogueEntry | None":
        """Return the catalogue's entry for the candidate, under any id that it is known by."""
        return self._records.hearing(candidate, folder) if self._records else None

    @property
    def warnings(self) -> list[str]:
        """The records that were needed so far, and that were unreadable or may be out of date."""
        return self._records.warnings if self._records else []

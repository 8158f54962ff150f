"""Reads the user's stored records and project, which decide what a search refuses and prefers.

Reading blocks. The hook does it directly, and a `Scout` does it on a thread.
"""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from attrs import evolve

from capscout.core.errors import ErrorKind, SourceError, UsageError
from capscout.core.preferences import Outcome, Preferences
from capscout.core.refusal import refusal_of
from capscout.core.search.ranking import RefusalCheck
from capscout.files.row_file import StoreError
from capscout.inspection.gate import Gate
from capscout.scout.history import OutcomeFile
from capscout.scout.stack.reading import Project, read_project
from capscout.scout.usage import recent_use_counts
from capscout.settings import Settings


class UserContext(NamedTuple):
    """What the user's stored records and project say, as read at the start of one search."""

    gate: Gate | None
    preferences: Preferences
    errors: Sequence[SourceError]

    @property
    def refusal(self) -> RefusalCheck:
        return self.gate.refusal if self.gate else refusal_of


class ContextReader:
    def __init__(self, settings: Settings) -> None:
        self.reads_records = True  # hearings, rejections, outcomes and uses in the data folder
        self._settings = settings
        self._outcomes = OutcomeFile(settings)

    def read(
        self, project: bool | str | os.PathLike[str], outcomes: Iterable[Outcome] | None = None
    ) -> UserContext:
        """Read the policy, the project's stack, and the recorded uses and outcomes."""
        settings = in_project = self._settings
        if not isinstance(project, bool):
            in_project = evolve(settings, cwd=settings.cwd / os.path.expanduser(project))
            if not in_project.cwd.is_dir():
                raise UsageError(f"the project {in_project.cwd} is not a folder")
        found = read_project(in_project) if project else Project({})
        gate, uses, errors = None, {}, found.errors
        if self.reads_records:
            gate = Gate(settings)
            try:
                uses = recent_use_counts(settings)
            except StoreError as error:
                errors.append(SourceError(source="usage", kind=ErrorKind.FILE, error=str(error)))
            if outcomes is None:
                outcomes, unreadable = self._outcomes.current()
                errors += unreadable
        preferences = Preferences(found.stack, found.packages, uses, tuple(outcomes or ()))
        return UserContext(gate, preferences, errors)

"""What the user could do without, going by the transcripts and by the user's projects."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Self

from attrs import field, frozen

from capscout.agent.doctor.check import Check
from capscout.core.candidate import Candidate, Kind
from capscout.core.stack.affinity import is_misfit
from capscout.core.stack.project import Stack
from capscout.core.values.text import counted
from capscout.files.row_file import StoreError
from capscout.harnesses import Harness
from capscout.scout.usage.store import Coverage
from capscout.scout.usage.summary import CandidateUsage, as_moment, read_usage, recent_stacks
from capscout.settings import Settings

LATELY_DAYS = 30
LEAST_DAYS = 14  # A shorter record, or a newer skill, is no evidence of disuse.
_DAY = 24 * 3600


@frozen
class Habits:
    stacks: Sequence[Stack]  # These are of the user's recent projects.
    usage: Mapping[str, CandidateUsage] = field(factory=dict)  # The keys are candidates' ids.
    on_record: Mapping[str, Coverage] = field(factory=dict)

    @classmethod
    def read(cls, things: Sequence[Candidate], settings: Settings) -> Self:
        stacks = recent_stacks(settings)
        with suppress(StoreError):  # Use is then unknown, and `capscout usage` says why.
            usage = read_usage(things, settings)
            return cls(stacks, {row.id: row for row in usage.installed}, usage.on_record)
        return cls(stacks)

    def last_used(self, thing: Candidate) -> float:
        row = self.usage.get(thing.id)
        return row.last_used.timestamp() if row and row.last_used else 0

    def is_used_lately(self, thing: Candidate) -> bool:
        return time.time() - self.last_used(thing) < LATELY_DAYS * _DAY

    def misfits(self, things: Sequence[Candidate]) -> list[Candidate]:
        """Return those that are for none of the user's projects, and were not used lately."""
        idle = [each for each in things if self.stacks and not self.is_used_lately(each)]
        return [each for each in idle if all(is_misfit(each, stack) for stack in self.stacks)]

    def unused(self, things: Sequence[Candidate], harness: Harness) -> list[Candidate]:
        """Return those that had time to be used and lately were not, the longest unused first."""
        if not self.has_long_record(harness):
            return []
        idle = [each for each in things if not self.is_used_lately(each)]
        settled = [each for each in idle if self.last_used(each) or not _is_new(each)]
        return sorted(settled, key=self.last_used)

    def days_on_record(self, harness: Harness) -> int:
        coverage = self.on_record.get(harness.name)
        return int((time.time() - coverage.since) / _DAY) if coverage else 0

    def has_long_record(self, harness: Harness) -> bool:
        return self.days_on_record(harness) >= LEAST_DAYS

    def record_of(self, harness: Harness) -> str:
        coverage = self.on_record[harness.name]
        conversations = counted(coverage.conversations, "conversation")
        return f"{conversations} on record since {as_moment(coverage.since):%Y-%m-%d}"


def _is_new(skill: Candidate) -> bool:
    with suppress(OSError):
        return time.time() - os.path.getmtime(skill.installation.file) < LEAST_DAYS * _DAY
    return True


def check_idle_servers(
    harness: Harness, loaded: Sequence[Candidate], habits: Habits
) -> Iterator[Check]:
    """Name the MCP servers whose tools are in every conversation, and were never called.

    No file says when a server was added, so the advice leaves that to the user.
    """
    servers = [each for each in loaded if each.kind is Kind.MCP and each.name != "capscout"]
    for server in servers if harness.name in habits.on_record else ():
        if (row := habits.usage.get(server.id)) and not row.uses:
            size = row.context_characters
            cost = f"{size:,} characters of context" if size else "context"
            says = f"the MCP server {server.name} costs {cost}, and has no call"
            says += f" in {habits.record_of(harness)}"
            if habits.has_long_record(harness):
                mend = f"unless you added it lately, switch {server.name} off in {server.path}"
                yield Check("unused", False, says, mend)
            else:
                yield Check("unused", True, f"{says}, which is too short to judge by")

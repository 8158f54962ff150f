"""What the user could do without, going by the transcripts and by the user's projects."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Self

from attrs import field, frozen

from capscout.core.candidate import Candidate, Kind
from capscout.core.stack.affinity import is_misfit
from capscout.core.stack.project import Stack
from capscout.core.values.text import counted
from capscout.disk.row_file import StoreError
from capscout.doctor.check import Check
from capscout.harnesses import Harness
from capscout.scout.usage.store import Coverage
from capscout.scout.usage.summary import ThingUsage, as_moment, read_usage, recent_stacks
from capscout.settings import Settings

LATELY_DAYS = 30


@frozen
class Habits:
    stacks: Sequence[Stack]  # These are of the user's recent projects.
    usage: Mapping[str, ThingUsage] = field(factory=dict)  # The keys are candidates' ids.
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
        return time.time() - self.last_used(thing) < LATELY_DAYS * 24 * 3600

    def misfits(self, things: Sequence[Candidate]) -> list[Candidate]:
        """Return those that are for none of the user's projects, and were not used lately."""
        idle = [each for each in things if self.stacks and not self.is_used_lately(each)]
        return [each for each in idle if all(is_misfit(each, stack) for stack in self.stacks)]

    def unused(self, things: Sequence[Candidate], harness: Harness) -> list[Candidate]:
        """Return those not used lately, the longest unused first. No record tells of none."""
        idle = [each for each in things if not self.is_used_lately(each)]
        return sorted(idle, key=self.last_used) if harness.name in self.on_record else []

    def has_long_record(self, harness: Harness) -> bool:
        coverage = self.on_record.get(harness.name)
        return bool(coverage and time.time() - coverage.since > LATELY_DAYS * 24 * 3600)

    def record_of(self, harness: Harness) -> str:
        coverage = self.on_record[harness.name]
        conversations = counted(coverage.conversations, "conversation")
        return f"{conversations} on record since {as_moment(coverage.since):%Y-%m-%d}"


def check_idle_servers(
    harness: Harness, loaded: Sequence[Candidate], habits: Habits
) -> Iterator[Check]:
    """Name the MCP servers whose tools are in every conversation, and are never called."""
    servers = [each for each in loaded if each.kind is Kind.MCP and each.name != "capscout"]
    for server in habits.unused(servers, harness):
        if (row := habits.usage.get(server.id)) and not row.uses:
            size = row.context_characters
            cost = f"{size:,} characters of context" if size else "context"
            says = f"the MCP server {server.name} costs {cost}, and was never called"
            mend = f"switch {server.name} off in {server.path}"
            yield Check("unused", False, f"{says} in {habits.record_of(harness)}", mend)

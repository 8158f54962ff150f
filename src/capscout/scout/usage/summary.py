"""Summarizes the usage of each installed skill, subagent and MCP server.

The summary has its uses, its size in the model's context, and how often the prompt hook offered
(suggested) it. A harness is a coding agent, and a transcript is one of its conversation logs.
"""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice

from attrs import evolve, frozen

from capscout.core.candidate import Candidate, Kind
from capscout.core.preferences import usage_keys
from capscout.core.stack.project import Stack
from capscout.harnesses.skills import listing_cost
from capscout.harnesses.table import harness_named
from capscout.scout.stack.reading import read_project
from capscout.scout.usage.offers import (
    is_muted,
    muted_names,
    paused_until,
    read_offers,
    times_taken,
)
from capscout.scout.usage.store import Coverage, Skipped, open_store
from capscout.scout.usage.transcripts import find_transcripts, working_folders
from capscout.settings import Settings
from capscout.tools.probed import read_probes

COUNTED_KINDS = (Kind.SKILL, Kind.AGENT, Kind.MCP)
_MAX_TRANSCRIPTS = 500
_MAX_PROJECTS = 30


@frozen(kw_only=True)
class CandidateUsage:
    name: str
    kind: Kind
    id: str
    uses: int | None  # None if there are no transcripts from any harness that could use it.
    last_used: datetime | None
    context_characters: int | None  # None for an MCP server whose tools were never listed.
    offered: int  # The number of conversations in which the hook suggested it.
    taken: int  # The number of those in which it was then used.
    muted: bool
    paused_until: datetime | None  # Set while the hook is pausing it after ignored offers.


@frozen
class Usage:
    installed: Sequence[CandidateUsage]  # The most used come first.
    on_record: Mapping[str, Coverage]  # Keyed by harness name.
    skipped: Skipped


def read_usage(candidates: Sequence[Candidate], settings: Settings) -> Usage:
    """Update the usage database, and summarize these candidates. Raises StoreError."""
    candidates = [candidate for candidate in candidates if candidate.kind in COUNTED_KINDS]
    offers, muted = read_offers(settings, candidates), muted_names(settings)
    tool_lists = {probe.server: probe.latest for probe in read_probes(settings).items}
    rows = []
    with open_store(settings) as store:
        skipped = store.catch_up(settings, is_quick=False)
        totals, on_record = store.totals(), store.coverage()
        for candidate in candidates:
            own = [totals[key] for key in usage_keys(candidate) if key in totals]
            is_known = own or on_record.keys() & (candidate.available_in or on_record)
            cost = _listing_cost(candidate, settings.harness)
            if listed := tool_lists.get(candidate.id):
                cost = len(json.dumps(listed.tools, ensure_ascii=False)) + len(listed.instructions)
            rows.append(
                CandidateUsage(
                    name=candidate.name,
                    kind=candidate.kind,
                    id=candidate.id,
                    uses=sum(each.uses for each in own) if is_known else None,
                    last_used=as_moment(max((each.last for each in own), default=None)),
                    context_characters=cost,
                    offered=len(offers[candidate]),
                    taken=times_taken(candidate, offers[candidate], store),
                    muted=is_muted(candidate, muted),
                    paused_until=as_moment(paused_until(candidate, offers[candidate], store)),
                )
            )
    rows.sort(key=lambda row: (-(row.uses or 0), -(row.context_characters or 0), row.name))
    return Usage(rows, on_record, skipped)


def recent_stacks(settings: Settings) -> list[Stack]:
    """Return the tech stacks of this project and of the projects in recent conversations."""

    def folders() -> Iterator[str]:
        yield str(settings.cwd)
        for transcript in find_transcripts(settings)[:_MAX_TRANSCRIPTS]:
            yield from working_folders(transcript)

    existing = islice(filter(os.path.isdir, dict.fromkeys(folders())), _MAX_PROJECTS)
    stacks = (read_project(evolve(settings, cwd=folder)).stack for folder in existing)
    return list(filter(None, stacks))


def as_moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(int(seconds), UTC)


def _listing_cost(candidate: Candidate, harness: str | None) -> int | None:
    """Return the characters of context it uses in `harness`, or else in the first that loads it."""
    loaders = candidate.installation.loaded_by
    if not loaders or candidate.person_only:
        return 0
    if candidate.kind is Kind.MCP:
        return None
    loader = harness if harness and harness in loaders else loaders[0]
    return listing_cost(candidate, harness_named(loader).listing)

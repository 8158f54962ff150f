"""Sums up each installed candidate's uses, its cost in context, and the hook's offers of it."""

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
_MOST_TRANSCRIPTS = 500
_MOST_PROJECTS = 30


@frozen(kw_only=True)
class CandidateUsage:
    name: str
    kind: Kind
    id: str
    uses: int | None  # None if no harness that could use it has a conversation on record.
    last_used: datetime | None
    context_characters: int | None  # None for an MCP server that was never probed.
    offered: int  # This counts the conversations in which the hook named it.
    taken: int  # This counts those in which it was then used.
    muted: bool
    paused_until: datetime | None  # The hook offered it in vain, and waits until then.


@frozen
class Usage:
    installed: Sequence[CandidateUsage]  # The most used come first.
    on_record: Mapping[str, Coverage]  # The keys are harnesses.
    skipped: Skipped


def read_usage(candidates: Sequence[Candidate], settings: Settings) -> Usage:
    """Read what is new in the transcripts, and sum up these candidates. Raises StoreError."""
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
    """Return the stacks of this project and of those in the latest conversations."""

    def folders() -> Iterator[str]:
        yield str(settings.cwd)
        for transcript in find_transcripts(settings)[:_MOST_TRANSCRIPTS]:
            yield from working_folders(transcript)

    existing = islice(filter(os.path.isdir, dict.fromkeys(folders())), _MOST_PROJECTS)
    stacks = (read_project(evolve(settings, cwd=folder)).stack for folder in existing)
    return list(filter(None, stacks))


def as_moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(int(seconds), UTC)


def _listing_cost(candidate: Candidate, harness: str | None) -> int | None:
    """Return what it takes in the harness in use or, if that does not load it, in the first."""
    loaders = candidate.installation.loaded_by
    if not loaders or candidate.person_only:
        return 0
    if candidate.kind is Kind.MCP:
        return None
    loader = harness if harness and harness in loaders else loaders[0]
    return listing_cost(candidate, harness_named(loader).listing)

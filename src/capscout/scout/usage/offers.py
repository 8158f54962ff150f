"""Tracks the prompt hook's offers (suggestions to the model), and decides which to suppress.

A skill, agent or server is not offered if the user has muted it in `muted.json`. It is also paused
for a while after several ignored offers. The hook appends each offer to `offers.jsonl`.
"""

import json
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from capscout.core.candidate import Candidate
from capscout.core.preferences import recorded_names, usage_keys, usage_name
from capscout.files.row_file import RowFile, StoreError, objects
from capscout.scout.usage.store import UsageStore, open_store
from capscout.scout.usage.transcripts import digest
from capscout.settings import Settings


def muted_names(settings: Settings) -> set[str]:
    """Return the muted names, normalized by `usage_name`. Raises StoreError for a damaged file."""
    return {usage_name(str(row.get("name"))) for row in objects(_file(settings).rows())}


def is_muted(candidate: Candidate, muted: Collection[str]) -> bool:
    return any(name in muted for name in recorded_names(candidate))


def without_muted(candidates: Iterable[Candidate], settings: Settings) -> list[Candidate]:
    """Return the candidates that are not muted. A damaged file is left for `usage` to report."""
    try:
        muted = muted_names(settings)
    except StoreError:
        muted = set()
    return [candidate for candidate in candidates if not (muted and is_muted(candidate, muted))]


def set_muted(settings: Settings, names: Iterable[str], *, muted: bool) -> None:
    changed = dict.fromkeys(map(usage_name, names))
    with _file(settings).editing() as rows:
        rows[:] = [row for row in objects(rows) if usage_name(str(row.get("name"))) not in changed]
        rows += [{"name": name} for name in changed if muted]


def _file(settings: Settings) -> RowFile:
    return RowFile(settings.data_dir / "muted.json", "muted")


VERSION = 1
# After this many ignored offers the hook pauses for a day. Each further one doubles the pause.
PAUSE_AFTER = 4
MAX_PAUSE_DAYS = 32
_DAY = 24 * 3600


class Offer(NamedTuple):
    kind: str
    name: str
    conversation: str  # A hash of the conversation's id.
    at: float


def offers_file(settings: Settings) -> Path:
    return settings.data_dir / "offers.jsonl"


def offer_lines(candidates: Iterable[Candidate], conversation_id: str) -> str:
    """Return the lines to append to the file of offers."""
    now, conversation = int(time.time()), digest(conversation_id)
    offers = (
        Offer(candidate.kind, recorded_names(candidate)[0], conversation, now)
        for candidate in candidates
    )
    return "".join(json.dumps({"version": VERSION, **each._asdict()}) + "\n" for each in offers)


def read_offers(
    settings: Settings, candidates: Sequence[Candidate]
) -> dict[Candidate, list[Offer]]:
    """Return each candidate's offers, the first in each conversation. A damaged line is ignored."""
    keys = {
        candidate: (candidate.kind.value, recorded_names(candidate)[0]) for candidate in candidates
    }
    found: dict[tuple[str, str], dict[str, Offer]] = {key: {} for key in keys.values()}
    names = {json.dumps(name)[1:-1].encode() for _, name in found}
    with suppress(OSError), open(offers_file(settings), "rb") as lines:
        # Most lines are about other candidates, and need not be parsed.
        for line in (line for line in lines if not names.isdisjoint(line.split(b'"'))):
            with suppress(ValueError, LookupError, TypeError):
                row = json.loads(line)
                offer = Offer(row["kind"], row["name"], str(row["conversation"]), float(row["at"]))
                found[offer.kind, offer.name].setdefault(offer.conversation, offer)
    return {candidate: list(found[key].values()) for candidate, key in keys.items()}


def times_taken(candidate: Candidate, offers: Iterable[Offer], store: UsageStore) -> int:
    """Return how many of the offers were followed by a use in the same conversation."""
    keys = usage_keys(candidate)
    uses = ((each, store.last_use_in(each.conversation, keys)) for each in offers)
    return sum(used is not None and used >= offer.at - 1 for offer, used in uses)


def paused_until(candidate: Candidate, offers: Sequence[Offer], store: UsageStore) -> float | None:
    """Return when the hook may offer the candidate again, or None if it may now.

    An offer counts as ignored only if its transcript has been read, and the candidate was used
    neither in that conversation nor anywhere since.
    """
    if len(offers) < PAUSE_AFTER:
        return None
    keys, totals = usage_keys(candidate), store.totals()
    last_use = max((totals[key].last for key in keys if key in totals), default=0)
    ignored = [
        offer.at
        for offer in offers
        if offer.at > last_use
        and store.has_read(offer.conversation)
        and store.last_use_in(offer.conversation, keys) is None
    ]
    if len(ignored) < PAUSE_AFTER:
        return None
    until: float = max(ignored) + _DAY * min(MAX_PAUSE_DAYS, 2 ** (len(ignored) - PAUSE_AFTER))
    return until if until > time.time() else None


def paused(settings: Settings, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Return the candidates that are paused because their recent offers were ignored."""
    offers = read_offers(settings, candidates)
    if often_offered := [
        candidate for candidate in candidates if len(offers[candidate]) >= PAUSE_AFTER
    ]:
        with suppress(StoreError), open_store(settings, wait_seconds=0.2) as store:
            store.catch_up(settings, is_quick=True)
            return [
                candidate
                for candidate in often_offered
                if paused_until(candidate, offers[candidate], store)
            ]
    return []

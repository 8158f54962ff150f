"""What the hook has offered, and what it should keep quiet about.

The hook appends each offer that it prints to `offers.jsonl` in the data folder.
"""

import json
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from capscout.core.candidate import Candidate
from capscout.core.preferences import recorded_names, usage_keys
from capscout.files.row_file import StoreError
from capscout.scout.usage.store import UsageStore, open_store
from capscout.scout.usage.transcripts import digest
from capscout.settings import Settings

VERSION = 1
# After this many offers in vain the hook waits a day, and twice as long after each further one.
PAUSE_AFTER = 4
LONGEST_PAUSE_DAYS = 32
_DAY = 24 * 3600


class Offer(NamedTuple):
    kind: str
    name: str
    conversation: str  # This is a digest of its id.
    at: float


def offers_file(settings: Settings) -> Path:
    return settings.data_dir / "offers.jsonl"


def offer_lines(things: Iterable[Candidate], conversation_id: str) -> str:
    """Return the lines to append to the file of offers."""
    now, conversation = round(time.time()), digest(conversation_id)
    offers = (Offer(thing.kind, recorded_names(thing)[0], conversation, now) for thing in things)
    return "".join(json.dumps({"version": VERSION, **each._asdict()}) + "\n" for each in offers)


def read_offers(settings: Settings, things: Sequence[Candidate]) -> dict[Candidate, list[Offer]]:
    """Return each thing's offers, the first in each conversation. A damaged line is ignored."""
    keys = {thing: (thing.kind.value, recorded_names(thing)[0]) for thing in things}
    found: dict[tuple[str, str], dict[str, Offer]] = {key: {} for key in keys.values()}
    names = {json.dumps(name)[1:-1].encode() for _, name in found}
    with suppress(OSError), open(offers_file(settings), "rb") as lines:
        # Most lines are of other things, and need not be parsed.
        for line in (line for line in lines if not names.isdisjoint(line.split(b'"'))):
            with suppress(ValueError, LookupError, TypeError):
                row = json.loads(line)
                offer = Offer(row["kind"], row["name"], str(row["conversation"]), float(row["at"]))
                found[offer.kind, offer.name].setdefault(offer.conversation, offer)
    return {thing: list(found[key].values()) for thing, key in keys.items()}


def times_taken(thing: Candidate, offers: Iterable[Offer], store: UsageStore) -> int:
    """Return how many of the offers were followed by a use in the same conversation."""
    keys = usage_keys(thing)
    uses = ((each, store.last_use_in(each.conversation, keys)) for each in offers)
    return sum(used is not None and used >= offer.at - 1 for offer, used in uses)


def paused_until(thing: Candidate, offers: Sequence[Offer], store: UsageStore) -> float | None:
    """Return when the hook may offer the thing again, or None if it may now.

    An offer is in vain only if its conversation is on record and nothing has used the thing since.
    """
    if len(offers) < PAUSE_AFTER:
        return None
    keys, totals = usage_keys(thing), store.totals()
    last_use = max((totals[key].last for key in keys if key in totals), default=0)
    in_vain = [
        offer.at
        for offer in offers
        if offer.at > last_use
        and store.has_read(offer.conversation)
        and store.last_use_in(offer.conversation, keys) is None
    ]
    if len(in_vain) < PAUSE_AFTER:
        return None
    until: float = max(in_vain) + _DAY * min(LONGEST_PAUSE_DAYS, 2 ** (len(in_vain) - PAUSE_AFTER))
    return until if until > time.time() else None


def paused(settings: Settings, things: Sequence[Candidate]) -> list[Candidate]:
    """Return those of the things that the hook has lately offered in vain too often."""
    offers = read_offers(settings, things)
    if doubtful := [thing for thing in things if len(offers[thing]) >= PAUSE_AFTER]:
        with suppress(StoreError), open_store(settings, wait_seconds=0.2) as store:
            store.catch_up(settings, is_quick=True)
            return [thing for thing in doubtful if paused_until(thing, offers[thing], store)]
    return []

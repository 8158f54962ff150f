"""Turns tasks and entries into the data of the page's cards, where every string is set as text."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from attrs import evolve

from capscout.catalogue.entry import CatalogueEntry
from capscout.catalogue.entry_text import argument, day, part_text, particulars
from capscout.catalogue.task import COUNTS, Task
from capscout.core.candidate import aware
from capscout.core.errors import UsageError
from capscout.core.values.identity import scheme_of
from capscout.core.values.text import printable

Card = dict[str, Any]


def task_card(task: Task, finds: int, zone: str) -> Card:
    return {
        "id": task.id,
        "version": task.version,
        "text": task.text,
        "by": task.by,
        "status": task.status,
        "holder": task.taken_by,
        "asked": _local_day(task.created_at, zone),
        "counts": {name: getattr(task, name) for name in COUNTS},
        "note": task.note,
        "finds": finds,
    }


def entry_card(entry: CatalogueEntry, zone: str) -> Card:
    earlier = tuple(_with_local_day(hearing, zone) for hearing in entry.earlier_hearings)
    record = particulars(evolve(entry, earlier_hearings=earlier))
    record |= {"Heard by": [entry.heard_by or ""], "Adopted by": [entry.adopted_by or ""]}
    thing = entry.candidate_id
    return {
        "id": entry.id,
        "version": entry.version,
        "name": printable(entry.name),
        "link": entry.link,
        "where": printable(thing if scheme_of(thing) else entry.repo or entry.url),
        "kind": entry.kind,
        "stars": entry.stars,
        "description": entry.description,
        "keep": entry.keep,
        "runs": entry.runs,
        "runsText": entry.runs_here + (f", in {entry.harness}" if entry.harness else ""),
        "verdict": entry.hearing.verdict,
        "rating": entry.rating_text,
        "taken": [part_text(part) for part in entry.taken],
        "entered": _local_day(entry.entered_at, zone),
        "judged": _local_day(entry.judged_at, zone),
        "prosecutor": argument(entry.hearing.prosecutor),
        "defence": argument(entry.hearing.defence),
        "record": [[label, lines] for label, lines in record.items() if any(lines)],
        "pinned": entry.pin is not None,
        "target": entry.target,
        "adopted": entry.adoption_stands,
        "adoptedOn": _local_day(entry.adopted_at, zone),
        "adoptedAs": entry.adopted_as if entry.adopted and not entry.adoption_stands else None,
        "install": entry.install_cmd,
    }


def searchable_text(entry: CatalogueEntry, zone: str) -> str:
    """Return what the filter searches: the card's text without labels, and the entry's names."""
    card = entry_card(entry, zone)
    del card["version"]
    card["record"] = [lines for _, lines in card["record"]]
    card["stars"] = None if entry.stars is None else f"{entry.stars} {entry.stars:,}"
    if not entry.adoption_stands:
        card["install"] = None
    names = [entry.id, entry.name, entry.npm_name, entry.repo, entry.path, *entry.tags]
    return " ".join(_texts([*card.values(), *names])).casefold()


def _texts(values: list[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, list):
            yield from _texts(value)
        elif isinstance(value, str):
            yield value


def _local_day(moment: datetime | None, zone: str) -> str:
    """Return the date in the reader's time zone. A date stored without a time is not shifted."""
    if moment and moment.time() != time():
        with suppress(OverflowError):
            moment = moment.astimezone(_zone_named(zone) if zone else UTC)
    return day(moment)


def _with_local_day(hearing: dict[str, object], zone: str) -> dict[str, object]:
    try:
        return hearing | {"checkedAt": _local_day(aware(str(hearing.get("checkedAt"))), zone)}
    except UsageError:
        return hearing


def _zone_named(name: str) -> ZoneInfo | None:
    """Return None for an unknown name. That means this machine's zone, usually the browser's."""
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None

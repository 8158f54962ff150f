"""Turns tasks and catalogue entries into the JSON that the board, a web page, draws as cards."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from attrs import evolve

from capscout.catalogue.entry import CatalogueEntry
from capscout.catalogue.rendering import argument_text, day, details, idea_text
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
    record = details(evolve(entry, earlier_hearings=earlier))
    record |= {"Heard by": [entry.heard_by or ""], "Adopted by": [entry.adopted_by or ""]}
    candidate_id = entry.candidate_id
    return {
        "id": entry.id,
        "version": entry.version,
        "name": printable(entry.name),
        "link": entry.link,
        "where": printable(candidate_id if scheme_of(candidate_id) else entry.repo or entry.url),
        "kind": entry.kind,
        "stars": entry.stars,
        "description": entry.description,
        "keep": entry.keep,
        "runs": entry.runs,
        "runsText": entry.runs_here + (f", in {entry.harness}" if entry.harness else ""),
        "verdict": entry.hearing.verdict,
        "rating": entry.rating_text,
        "taken": [idea_text(part) for part in entry.taken],
        "entered": _local_day(entry.entered_at, zone),
        "judged": _local_day(entry.judged_at, zone),
        "prosecutor": argument_text(entry.hearing.prosecutor),
        "defence": argument_text(entry.hearing.defence),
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
    """Return the date in the reader's time zone, or in this machine's if that one is unknown."""
    if moment and moment.time() != time():  # a date that was stored without a time is not shifted
        with suppress(OverflowError, KeyError, ValueError, OSError):
            moment = moment.astimezone()
            moment = moment.astimezone(ZoneInfo(zone) if zone else UTC)
    return day(moment)


def _with_local_day(hearing: dict[str, object], zone: str) -> dict[str, object]:
    try:
        return hearing | {"checkedAt": _local_day(aware(str(hearing.get("checkedAt"))), zone)}
    except UsageError:
        return hearing

"""Describes an entry in words, for the terminal, the Markdown record and the board."""

import json
from datetime import datetime
from typing import Any

from capscout.catalogue.entry import CatalogueEntry, Part, is_mark


def facts(entry: CatalogueEntry) -> list[tuple[str, str]]:
    """Return labels and values. The values are untrusted, and the caller must escape them."""
    harness = f" (judged for {entry.harness})" if entry.harness else ""
    arguments = {"Prosecutor": entry.hearing.prosecutor, "Defence": entry.hearing.defence}
    labelled = [
        ("Id", entry.id),
        ("Description", entry.description),
        ("Worth keeping", entry.keep.value),
        ("Runs here", entry.runs_here + harness),
        ("Verdict", entry.hearing.verdict),
        ("Rating", entry.rating_text),
        # Marks are in the rating.
        *((side, argument(said)) for side, said in arguments.items() if not is_mark(said)),
        *(("Taken", part_text(part)) for part in entry.taken),
        ("Entered", day(entry.entered_at)),
        ("Judged", day(entry.judged_at)),
        ("Heard by", entry.heard_by or ""),
        ("Adopted", adoption_text(entry)),
        ("Adopted by", entry.adopted_by or ""),
        ("Install", entry.install_cmd or ""),
        *((label, line) for label, lines in particulars(entry).items() for line in lines),
    ]
    return [(label, value) for label, value in labelled if value]


def particulars(entry: CatalogueEntry) -> dict[str, list[str]]:
    """Return the evidence and history behind the verdict, as lines under each label."""
    return {
        "Pin": [str(entry.pin or "none")],
        "Answers": list(entry.answers),
        "Evidence": _lines(entry.row.get("evidence")),
        "Note": [entry.note],
        "Earlier hearings": [_earlier(past) for past in reversed(entry.earlier_hearings)],
    }


def argument(said: object) -> str:
    """Return one side of a hearing as text."""
    return f"{said}/10" if is_mark(said) else "\n".join(_lines(said))


def day(moment: datetime | None) -> str:
    return moment.date().isoformat() if moment else ""


def part_text(part: Part) -> str:
    details = {"home": part.home, "trigger": part.trigger, "needs": part.needs, "state": part.state}
    known = "; ".join(f"{name}: {_text(value)}" for name, value in details.items() if value)
    return f"{part.part} ({known})" if known else part.part


def adoption_text(entry: CatalogueEntry) -> str:
    if not entry.adopted:
        return "no"
    when = day(entry.adopted_at) or "yes"
    return when if entry.adoption_stands else f"{when}, as {entry.adopted_as}; not at this pin"


def _earlier(past: dict[str, Any]) -> str:
    hearing = past["hearing"] if isinstance(past.get("hearing"), dict) else {}
    sides = {side: argument(hearing.get(side)) for side in ("prosecutor", "defence")}
    return "\n".join(
        [
            f"{str(past.get('checkedAt') or 'Undated')[:10]}, worth keeping: {past.get('keep')}. "
            + _text(hearing.get("verdict")),
            *(f"{side.capitalize()}: {said}" for side, said in sides.items() if said),
        ]
    )


def _lines(value: object) -> list[str]:
    if isinstance(value, dict):
        return [f"{key}: {_text(item)}" for key, item in value.items() if _text(item)]
    return [_text(item) for item in (value if isinstance(value, list) else [value])]


def _text(value: object) -> str:
    """Return any JSON value as text."""
    if isinstance(value, str) or value in (None, [], {}):
        return str(value or "")
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    return json.dumps(value, ensure_ascii=False)

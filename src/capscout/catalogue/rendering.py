"""Renders catalogue entries as text: for the terminal, the board and the Markdown export."""

import json
import re
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from capscout.catalogue.catalogue import Catalogue
from capscout.catalogue.entry import CatalogueEntry, TakenIdea, is_score
from capscout.core.candidate import Keep
from capscout.core.values.text import counted, printable
from capscout.settings import Settings

_SECTIONS = {
    Keep.YES: "Worth keeping",
    Keep.WITH_A_BOUNDARY: "Worth keeping, with a boundary",
    Keep.NO: "Refused",
}
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def export_catalogue(*, settings: Settings | None = None) -> str:
    """Return the whole catalogue as Markdown, grouped by verdict."""
    contents = Catalogue(settings).list()
    lines = [
        f"# Catalogue: a record of {datetime.now(UTC):%Y-%m-%d}",
        "",
        f"This is a record of {counted(len(contents.items), 'entry', 'entries')} as they stood on "
        "that day, not the live catalogue: editing it changes nothing. "
        "`capscout catalogue export` makes a new one.",
    ]
    for keep, title in _SECTIONS.items():
        if entries := [entry for entry in contents.items if entry.keep is keep]:
            lines += ["", f"## {title}"]
            for entry in sorted(entries, key=lambda entry: (entry.name.casefold(), entry.id)):
                lines += ["", f"### {_escaped(entry.name)}", "", *_markdown_list(entry)]
    if contents.problems:
        lines += ["", "## Could not be read", "", *(f"- {_escaped(p)}" for p in contents.problems)]
    return "\n".join(lines) + "\n"


def _markdown_list(entry: CatalogueEntry) -> list[str]:
    url = quote(entry.link or "", safe=":/?#@!$&+,;=%")
    lines = [f"- {label}: {_escaped(value)}" for label, value in facts(entry)]
    return [f"- Link: <{url}>", *lines] if url else lines


def _escaped(text: str) -> str:
    """Escape untrusted text, so that it cannot become a link, a picture, HTML or a heading."""
    return _MARKUP.sub(r"\\\g<0>", printable(text)).translate(_ENTITIES)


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
        # A side that is a score out of 10 is shown in the rating.
        *((side, argument_text(said)) for side, said in arguments.items() if not is_score(said)),
        *(("Taken", idea_text(part)) for part in entry.taken),
        ("Entered", day(entry.entered_at)),
        ("Judged", day(entry.judged_at)),
        ("Heard by", entry.heard_by or ""),
        ("Adopted", _adoption_text(entry)),
        ("Adopted by", entry.adopted_by or ""),
        ("Install", entry.install_cmd or ""),
        *((label, line) for label, lines in details(entry).items() for line in lines),
    ]
    return [(label, value) for label, value in labelled if value]


def details(entry: CatalogueEntry) -> dict[str, list[str]]:
    """Return the evidence and history behind the verdict, as lines under each label."""
    return {
        "Pin": [str(entry.pin or "none")],
        "Answers": list(entry.answers),
        "Evidence": _lines(entry.row.get("evidence")),
        "Note": [entry.note],
        "Earlier hearings": [
            _earlier_hearing_text(past) for past in reversed(entry.earlier_hearings)
        ],
    }


def argument_text(said: object) -> str:
    """Return one side of a hearing as text."""
    return f"{said}/10" if is_score(said) else "\n".join(_lines(said))


def day(moment: datetime | None) -> str:
    return moment.date().isoformat() if moment else ""


def idea_text(part: TakenIdea) -> str:
    labelled = {
        "home": part.home,
        "trigger": part.trigger,
        "needs": part.needs,
        "state": part.state,
    }
    known = "; ".join(f"{name}: {_text(value)}" for name, value in labelled.items() if value)
    return f"{part.part} ({known})" if known else part.part


def _adoption_text(entry: CatalogueEntry) -> str:
    if not entry.adopted:
        return "no"
    when = day(entry.adopted_at) or "yes"
    return when if entry.adoption_stands else f"{when}, as {entry.adopted_as}; not at this pin"


def _earlier_hearing_text(past: dict[str, Any]) -> str:
    hearing = past["hearing"] if isinstance(past.get("hearing"), dict) else {}
    sides = {side: argument_text(hearing.get(side)) for side in ("prosecutor", "defence")}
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

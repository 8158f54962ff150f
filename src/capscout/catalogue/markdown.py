"""Exports the catalogue as a dated Markdown record."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from urllib.parse import quote

from capscout.catalogue.catalogue import Catalogue
from capscout.catalogue.entry import CatalogueEntry
from capscout.catalogue.entry_text import facts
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
                lines += ["", f"### {_text(entry.name)}", "", *_lines(entry)]
    if contents.problems:
        lines += ["", "## Could not be read", "", *(f"- {_text(p)}" for p in contents.problems)]
    return "\n".join(lines) + "\n"


def _lines(entry: CatalogueEntry) -> Iterator[str]:
    if entry.link:
        yield f"- Link: <{quote(entry.link, safe=':/?#@!$&+,;=%', errors='replace')}>"
    for label, value in facts(entry):
        yield f"- {label}: {_text(value)}"


def _text(text: str) -> str:
    """Escape untrusted text, so that it cannot become a link, a picture, HTML or a heading."""
    return _MARKUP.sub(r"\\\g<0>", printable(text)).translate(_ENTITIES)

"""Validates submitted reviews, and merges them into catalogue rows.

A hearing is an agent's review of a candidate, such as a third-party skill. It has the arguments
against (`prosecutor`), the arguments for (`defence`) and a `verdict`. A person may then adopt the
candidate, which approves it at the reviewed version. The row format is shared with dsh-skill-scout,
a plugin for DeepSeek Harness. `entry.py` explains each field.
"""

import json
import re
import secrets
from collections.abc import Collection, Mapping
from typing import Any

import attrs

from capscout.catalogue.entry import (
    DERIVED_FIELDS,
    RUNS_HERE,
    CatalogueEntry,
    normalise_runs_here,
    read_entry,
)
from capscout.catalogue.ids import candidate_id_of
from capscout.core.errors import FormatError
from capscout.core.values.addresses import redact
from capscout.core.values.identity import GitHubFolder, GitLocation
from capscout.core.values.jsonable import to_jsonable
from capscout.files.formats.documents import read_json
from capscout.files.row_file import Row
from capscout.files.rows import camel_case

MAX_ENTRY_BYTES = 1_000_000

_ADOPTION_FIELDS = ("adopted", "adoptedAt", "adoptedAs", "adoptedBy")
# These fields belong to one hearing. A later hearing inherits none of them.
_HEARING_FIELDS = (
    *("keep", "runsHere", "hearing", "rating", "pin", "harness"),
    *("evidence", "answers", "checkedAt", "heardBy"),
)
_SET_BY_CAPSCOUT = {
    *_ADOPTION_FIELDS,
    *map(camel_case, DERIVED_FIELDS),
    *("addedAt", "checkedAt", "heardBy", "earlierHearings"),
}
_SPELLINGS = {
    name.replace("_", ""): camel_case(name)
    for name in (*attrs.fields_dict(CatalogueEntry), "evidence", "found_by")
}


def validate(entry: Mapping[str, Any]) -> Row:
    """Validate a submitted entry and return it as a row, without the fields that capscout sets.

    Keys are normalised to camelCase. Raises FormatError.
    """
    if not isinstance(entry, Mapping):
        raise FormatError(f"an entry is one JSON object, not {entry!r:.40}")
    try:
        text = json.dumps(dict(entry), allow_nan=False).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise FormatError(f"the entry is not JSON: {error}") from None
    if len(text) > MAX_ENTRY_BYTES:
        raise FormatError(f"the entry has {len(text):,} bytes; the limit is {MAX_ENTRY_BYTES:,}")
    read_json(text)  # called only to reject deeply nested JSON
    row = {_SPELLINGS.get(k.replace("_", "").lower(), k): v for k, v in json.loads(text).items()}
    hearing = row.get("hearing")
    if not isinstance(hearing, dict) or not hearing.get("verdict"):
        raise FormatError(
            'an entry cannot be stored without a verdict: give "hearing": {"verdict": ...}'
        )
    if row.get("rating") is None:
        row["rating"] = hearing.get("rating")
    row = {k: v for k, v in row.items() if k not in _SET_BY_CAPSCOUT and v is not None}
    row |= {
        k: _without_secrets(row[k]) for k in ("id", "repo", "url") if isinstance(row.get(k), str)
    }
    row["runsHere"] = normalise_runs_here(row.get("runsHere", "")) or "unknown"
    if row["runsHere"] not in RUNS_HERE:
        raise FormatError(f"runsHere is yes, no or unknown, not {row['runsHere']!r:.40}")
    # Stored rows are read leniently, but a submission with an invalid field is rejected.
    if problems := read_entry(row | {"id": row.get("id") or "placeholder"}).problems:
        raise FormatError("; ".join(problems))
    if not (row.get("id") or row.get("name")):
        raise FormatError("an entry needs an id or a name")
    return row


def _without_secrets(address: str) -> str:
    """Return the address without credentials or a query, keeping a git id's folder."""
    place = GitLocation.parse(address) if address.startswith("git:") else None
    if place is None:
        return redact(address)
    return address if place.shown == place.address else place.id


def first_hearing(given: Row, now: str) -> CatalogueEntry:
    """Return a new entry, with every field that dsh-skill-scout expects to find."""
    folder = _github_folder(given)
    blank: Row = {
        **dict.fromkeys(("id", "name"), str(given["id"])),
        "repo": folder.full_name if folder else "",
        "path": folder.path if folder else "",
        "url": folder.url if folder else "",
        "description": "",
        **dict.fromkeys(("stars", "foundBy")),
        **dict.fromkeys(("foundAt", "checkedAt", "addedAt"), now),
        **dict.fromkeys(("keep", "runsHere", "hearing", "rating", "pin", "harness")),
        "taken": [],
        "adopted": False,
        "adoptedAt": None,
        "note": "",
    }
    entry = read_entry(blank | given)
    hearing = _with_count({"prosecutor": None, "defence": None, **given["hearing"]}, entry.hearings)
    tidied = {"keep": entry.keep.value, "pin": to_jsonable(entry.pin), "hearing": hearing}
    return read_entry(entry.row | tidied)


def later_hearing(old: CatalogueEntry, given: Row, now: str) -> CatalogueEntry:
    """Return the entry after a new review.

    The old metadata is kept unless replaced. An adoption still applies only to the version adopted.
    """
    kept = {"id": old.id, "addedAt": date_added(old.row) or now}
    if old.row.get("foundAt"):
        kept["foundAt"] = old.row["foundAt"]
    if old.adopted:
        kept["adoptedAs"] = old.adopted_as or old.target
    new = first_hearing(_candidate_fields(old) | given | kept, now)
    if _verdict_key(new) == _verdict_key(old) and new.hearings <= old.hearings:
        # This is the same review, sent again or with corrected metadata.
        first = {key: old.row.get(key) for key in ("hearing", "checkedAt", "heardBy")}
        return read_entry(new.row | first)
    cases = new.hearings if "cases" in given["hearing"] else old.hearings + 1
    earlier = [*old.earlier_hearings, _hearing_fields(old)]
    hearing = _with_count(new.row["hearing"], max(cases, len(earlier) + 1))
    return read_entry(new.row | {"hearing": hearing, "earlierHearings": earlier})


def merge(ours: CatalogueEntry, theirs: CatalogueEntry) -> Row:
    """Merge two entries for one candidate. The older reviews go into `earlierHearings`."""
    early, late = (ours, theirs) if ours.judged_before(theirs) else (theirs, ours)
    row: Row = _candidate_fields(early) | late.row
    row |= {"id": ours.id, "addedAt": date_added(ours.row) or date_added(theirs.row)}
    earlier = list(late.earlier_hearings)
    for hearing in (*early.earlier_hearings, _hearing_fields(early)):
        if _hearing_key(hearing) not in map(_hearing_key, (*earlier, late.row)):
            earlier.append(hearing)
    if earlier:
        row["earlierHearings"] = sorted(earlier, key=lambda past: str(past.get("checkedAt")))
    # The local decision to adopt, or to undo that, overrides the imported one.
    decided = ours if ours.adopted or "adoptedAs" in ours.row else theirs
    row.pop("adoptedBy", None)
    row |= {key: decided.row[key] for key in _ADOPTION_FIELDS if key in decided.row}
    if decided.adopted and decided.target != read_entry(row).target:
        row["adoptedAs"] = decided.adopted_as or decided.target
    return row


def new_id(given: Row, taken: Collection[str]) -> str:
    """Return the entry's slug, with a random suffix if that id is taken."""
    if (slug := slug_of(given)) and slug not in taken:
        return slug
    return f"{slug}-{secrets.token_hex(4)}".lstrip("-")


def slug_of(given: Row) -> str:
    """Return `owner-name`, the id that dsh-skill-scout would give the entry."""
    folder = _github_folder(given | {"id": ""})
    owner = folder.full_name.partition("/")[0] if folder else ""
    return re.sub(r"[^a-z0-9-]+", "-", f"{owner}-{given.get('name')}".lower()).lstrip("-")


def _github_folder(row: Row) -> GitHubFolder | None:
    candidate_id = candidate_id_of(row)
    return GitHubFolder.parse(candidate_id) if candidate_id.startswith("github:") else None


def date_added(row: Row) -> Any:
    """Return when the entry entered the catalogue, as it is written in the row."""
    return row.get("addedAt") or row.get("foundAt") or row.get("checkedAt")


def _with_count(hearing: Row, hearings: int) -> Row:
    """Return the hearing with `cases` set to the number of reviews.

    Some files list their arguments under that key instead, and such a list is left alone.
    """
    written_out = isinstance(hearing.get("cases"), list | dict)
    return hearing if written_out else hearing | {"cases": hearings}


def _hearing_fields(entry: CatalogueEntry) -> Row:
    return {key: entry.row[key] for key in _HEARING_FIELDS if key in entry.row}


def _candidate_fields(entry: CatalogueEntry) -> Row:
    return {key: value for key, value in entry.row.items() if key not in _HEARING_FIELDS}


def _hearing_key(judged: Row) -> list[object]:
    """Return a key that is equal for two copies of one hearing."""
    return [judged.get(key) for key in ("checkedAt", "keep", "hearing")]


def _verdict_key(entry: CatalogueEntry) -> tuple[object, ...]:
    """Return a key that is equal for two entries whose latest reviews have the same content."""
    hearing = entry.hearing
    said = (hearing.verdict, hearing.prosecutor, hearing.defence, entry.row.get("evidence"))
    return (*said, entry.keep, entry.runs_here, entry.rating, entry.target, entry.harness)

"""Finds a candidate's hearing in the catalogue, however the two spell its source.

A hearing is an earlier judgement of a candidate, by a person or an agent, on whether to keep it.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING

from cachetools import LRUCache, cached

from capscout.catalogue.ids import candidate_id_of
from capscout.catalogue.reader import CatalogueReader, CatalogueSnapshot
from capscout.core.candidate import Candidate, Keep, PinKind
from capscout.core.errors import CapscoutError
from capscout.core.values.identity import GitLocation, scheme_of
from capscout.files.row_file import Row, objects
from capscout.inspection.gate.subject import Subject, real_location
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.catalogue.entry import CatalogueEntry

# What GitLab and Gitea put between a repository and a folder, in the address of the folder's page.
_TREE_PAGE = re.compile(r"/(?:-/(?:tree|blob)|src/(?:branch|tag|commit))/[^/]+/?")


class Hearings:
    """Looks candidates up in one reading of the catalogue."""

    def __init__(self, settings: Settings, *, ask_store: bool) -> None:
        self._settings = settings
        self._ask_store = ask_store
        self.warnings: list[str] = []

    def about(self, candidate: Candidate, folder: str, subject: Subject) -> "CatalogueEntry | None":
        """Return the latest entry for the candidate, or else for a folder that holds it.

        The same bytes under another address, as in a copy or a fork, inherit only a refusal.
        """
        names = {candidate.name.lower(), folder.rpartition("/")[2].lower()} - {""}
        ids = (*subject.aliases, *subject.ids) if self._rows else ()
        for location in dict.fromkeys(real_location(each, self._settings) for each in ids):
            # A package has one id for all of its skills.
            if folder and not location.lower().endswith(f"/{folder.lower()}"):
                location = f"{location}/{folder}"
            if entry := self._nearest(location, names):
                return entry
        pin = candidate.pin
        if pin is None or pin.kind is PinKind.VERSION:
            return None
        copies = self._latest(pin.value)
        return next((e for e in copies if e.keep is Keep.NO and e.name.lower() in names), None)

    def _nearest(self, location: str, names: set[str]) -> "CatalogueEntry | None":
        if exact := self._latest(location):
            return next((entry for entry in exact if entry.name.lower() in names), exact[0])
        names = {*names, location.rpartition("/")[2].lower()}
        while location := location.rpartition("/")[0]:
            entries = self._latest(location)
            # An entry with no path is for the skill of its name, anywhere in its repository.
            named = (entry for entry in entries if entry.name.lower() in names and not entry.path)
            whole = (entry for entry in entries if _refuses_all_in(location, entry))
            if entry := next(named, None) or next(whole, None):
                return entry
        return None

    def _latest(self, key: str) -> "list[CatalogueEntry]":
        """Return the latest readable entry of each name under the key, the newest first."""
        if key not in self._rows:
            return []
        from capscout.catalogue.entry import read_entry
        from capscout.files.rows import from_rows

        contents = from_rows(self._rows[key], read_entry)
        self.warnings += [f"a hearing could not be read: {each}" for each in contents.problems]
        latest: dict[str, CatalogueEntry] = {}
        for entry in contents.items:
            if latest.setdefault(entry.name, entry).judged_before(entry):
                latest[entry.name] = entry
        return sorted(latest.values(), key=_age)

    @cached_property
    def _rows(self) -> Mapping[str, list[Row]]:
        catalogue = CatalogueReader(self._settings)
        try:
            known = catalogue.read() if self._ask_store else catalogue.read_copy()
            self.warnings += filter(None, [known.staleness])
            return {} if known.etag is None else _by_location_and_pin(known, self._settings)
        except CapscoutError as error:
            self.warnings.append(f"whether it had a hearing is not known: {error}")
            return {}


@cached(LRUCache(2), key=lambda known, s: (known.identity, known.etag, s.cwd), lock=Lock())
def _by_location_and_pin(known: CatalogueSnapshot, settings: Settings) -> Mapping[str, list[Row]]:
    index = defaultdict(list)
    for row in objects(known.rows()):
        index[real_location(_source_of(row), settings)].append(row)
        if isinstance(pin := row.get("pin"), dict):
            index[str(pin.get("value"))].append(row)
    return dict(index)


def _source_of(row: Row) -> str:
    """Return the id of the row's source, also where `repo` or `url` names one on another host."""
    if scheme_of(own := candidate_id_of(row)):
        return own
    addresses = (_TREE_PAGE.sub("//", str(row.get(key) or "")) for key in ("repo", "url"))
    places = (GitLocation.parse(each, allow_path=True) for each in addresses)
    place, path = next(filter(None, places), None), str(row.get("path") or "").strip("/")
    return place._replace(path=path or place.path).id if place else own


def _refuses_all_in(location: str, entry: "CatalogueEntry") -> bool:
    """Return whether the entry refuses a whole folder or repository, and not one skill in it."""
    own_name = entry.name.lower().removesuffix(".git").replace(":", "/").rpartition("/")[2]
    is_whole = bool(entry.path) or location.lower().replace(":", "/").endswith(f"/{own_name}")
    return is_whole and entry.keep is Keep.NO


def _age(entry: "CatalogueEntry") -> float:
    return -entry.judged_at.timestamp() if entry.judged_at else float("inf")

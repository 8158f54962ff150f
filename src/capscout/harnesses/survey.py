"""What lies in a set of places, each file once, and how each harness sees it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import SourceError
from capscout.harnesses.config_files import ConfigFiles
from capscout.harnesses.known import HARNESSES
from capscout.harnesses.origins import Origins, name_on_disk
from capscout.harnesses.places import Place
from capscout.harnesses.switches import switch_for
from capscout.harnesses.walk import is_skill_file, walk
from capscout.settings import Settings

_ALL = tuple(harness.name for harness in HARNESSES)
_WINNERS = {harness.name: harness.skill_that_wins for harness in HARNESSES}
_WHOSE = {"project": "project's", "user": "user's"}


class Survey:
    """`harness` is the one in use. With none, a thing stands as its own harness has it."""

    def __init__(self, settings: Settings, harness: str | None) -> None:
        self.files = ConfigFiles(settings)
        self.stamps: dict[str, str] = {}
        self.errors: list[SourceError] = []
        self.places: list[Place] = []
        self._harness = harness
        self._origins = Origins(self.files)
        self._reached: list[tuple[Place, Mapping[str, str]]] = []

    def add(
        self, place: Place, suffixes: tuple[str, ...] = (), mark: str = ""
    ) -> list[SourceError]:
        """Walk a place and give its errors. `mark` starts the stamps of the files new here."""
        stamps, errors = walk(place, suffixes)
        if mark:
            stamps = {file: mark + stamp for file, stamp in stamps.items()}
        self.stamps = stamps | self.stamps
        self.places.append(place)
        self._reached.append((place, stamps))
        return errors

    def placed(
        self, files: Mapping[str, Candidate], load: Callable[[str], Iterable[Candidate]]
    ) -> list[Candidate]:
        """These files' candidates, with what depends on where they lie.

        A namesake outside `files` is sought by the name of its folder or file, then loaded.
        """
        namesakes: dict[str, list[str]] = {}
        if len({p.path for p, stamps in self._reached if stamps and p.scope in _WHOSE}) > 1:
            for file, candidate in files.items():
                namesakes.setdefault(candidate.name, []).append(file)
            for file in self.stamps.keys() - files.keys():
                if name_on_disk(file) in namesakes:
                    for candidate in load(file):
                        namesakes.setdefault(candidate.name, []).append(file)
        return [
            self._placed(file, candidate, sorted(namesakes.get(candidate.name, ())))
            for file, candidate in files.items()
        ]

    def _placed(self, file: str, thing: Candidate, namesakes: Sequence[str]) -> Candidate:
        places = self._places_of(file)
        loaders, plugin = _loaders(places), places[0].plugin
        extra: dict[str, Any] = {**thing.extra, "file": file, "scope": places[0].scope}
        notes, judge = list(thing.notes), self._judge(loaders)
        if plugin:
            extra["plugin"] = plugin
            notes.append(f"it comes with the plugin {plugin}, as {plugin}:{thing.name}")
        if origin := self._origins.of_file(file, {place.scope for place in places}):
            extra |= origin.as_extra()
        shadowed = self._shadowed(file, thing.kind, namesakes, notes)
        if winner := shadowed.get(judge):
            extra["shadowed_by"] = winner
        switches = {
            name: switch
            for name in loaders
            if (switch := switch_for(name, thing, file, plugin, self.files))
        }
        off = {
            name: f"switched off in {s.file}" for name, s in switches.items() if s.state == "off"
        }
        off |= {name: place.off for place in places if place.off for name in place.harnesses}
        state = switches[judge].state if judge in switches else "on"
        extra |= {"name_only": True} if state == "name-only" else {}
        extra["loaded_by"] = [name for name in loaders if name not in off and name not in shadowed]
        # A root is the user's word that its things are at hand in any harness.
        anywhere = any(place.scope in ("root", "shelf") for place in places)
        return evolve(
            thing,
            path=thing.id.removeprefix("file:"),
            installed=True,
            license=thing.license or (origin.provenance.licence if origin else None),
            available_in=() if anywhere else _ALL if any(p.shared for p in places) else loaders,
            off=off.get(judge),
            person_only=thing.person_only or state == "user-invocable-only",
            notes=dict.fromkeys(notes),
            extra=extra,
        )

    def _shadowed(
        self, file: str, kind: Kind, namesakes: Sequence[str], notes: list[str]
    ) -> dict[str, str]:
        """What each harness loads in its place, if anything. Adds to the notes."""
        winners, loaders = {}, _loaders(self._places_of(file))
        for other, name in product(namesakes, loaders):
            (ours, _), (theirs, scope) = (self._rank(each, kind, name) for each in (file, other))
            if ours and theirs and ours != theirs and name == self._judge(loaders):
                verb = "shadows" if ours > theirs else "is shadowed by"
                notes.append(f"it {verb} the {_WHOSE[scope]} {kind} of this name, {other}")
            if 0 < ours < theirs:
                winners[name] = other
        return winners

    def _rank(self, file: str, kind: Kind, harness: str) -> tuple[int, str]:
        """With its scope. The higher is loaded; 0 is in no contest. A skill outranks a command."""
        wins = _WINNERS[harness] if kind is Kind.SKILL else "project"
        scopes = {p.scope for p in self._places_of(file) if harness in p.harnesses} & _WHOSE.keys()
        if not (wins and scopes):
            return 0, ""
        scope = wins if wins in scopes else min(scopes)
        return 1 + (scope == wins) + 2 * is_skill_file(file), scope

    def _judge(self, loaders: Sequence[str]) -> str:
        """The harness in use; or else the first, whose own place it is."""
        return self._harness if self._harness and self._harness in loaders else "".join(loaders[:1])

    def _places_of(self, file: str) -> list[Place]:
        return [place for place, stamps in self._reached if file in stamps]


def _loaders(places: Iterable[Place]) -> list[str]:
    return list(dict.fromkeys(name for place in places for name in place.harnesses))

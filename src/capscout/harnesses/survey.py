"""What lies in a set of places, each file once, and how each harness sees it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import SourceError
from capscout.harnesses.config_files import ConfigFiles
from capscout.harnesses.harness import Obstacle
from capscout.harnesses.known import HARNESSES, harness_named
from capscout.harnesses.obstacles import is_explicit_only, is_misnamed
from capscout.harnesses.origins import Origins, name_on_disk
from capscout.harnesses.places import Place
from capscout.harnesses.shelved import ShelfView
from capscout.harnesses.switches import switch_for
from capscout.harnesses.walk import is_skill_file, walk
from capscout.settings import Settings

_ALL = tuple(harness.name for harness in HARNESSES)
_WHOSE = {"project": "project's", "user": "user's"}


class _Rank(NamedTuple):
    """Of several things with one name, a harness loads the one with the lowest rank."""

    is_command: bool
    position: int  # In the harness's order of precedence.
    scope: str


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
        self._top_level: dict[Place, set[str]] = {}
        self._shelf = ShelfView(self.files, harness, self._reached)

    def add(
        self, place: Place, suffixes: tuple[str, ...] = (), mark: str = ""
    ) -> list[SourceError]:
        """Walk a place and give its errors. `mark` starts the stamps of the files new here."""
        stamps, errors, self._top_level[place] = walk(place, suffixes)
        if mark:
            stamps = {file: mark + stamp for file, stamp in stamps.items()}
        self.stamps = stamps | self.stamps
        self.places.append(place)
        self._reached.append((place, stamps))
        return errors

    def files_in(self, scope: str | None) -> list[str]:
        """Return the files in the places of one scope, or all files."""
        reached = (stamps for place, stamps in self._reached if scope in (None, place.scope))
        return sorted({file for stamps in reached for file in stamps})

    def placed(
        self, files: Mapping[str, Candidate], load: Callable[[str], Iterable[Candidate]]
    ) -> list[Candidate]:
        """These files' candidates, with what depends on where they lie.

        A namesake outside `files` is sought by the name of its folder or file, then loaded.
        """
        namesakes: dict[str, dict[str, Candidate]] = {}
        if len({p.path for p, stamps in self._reached if stamps and p.scope in _WHOSE}) > 1:
            for file, candidate in files.items():
                namesakes.setdefault(candidate.name, {})[file] = candidate
            for file in self.stamps.keys() - files.keys():
                if name_on_disk(file) in namesakes:
                    for candidate in load(file):
                        namesakes.setdefault(candidate.name, {})[file] = candidate
        return [
            self._placed(file, candidate, namesakes.get(candidate.name, {}))
            for file, candidate in files.items()
        ]

    def _placed(self, file: str, thing: Candidate, namesakes: Mapping[str, Candidate]) -> Candidate:
        places = self._places_of(file)
        loaders, plugin = _loaders(places), places[0].plugin
        where = evolve(thing.installation, file=file, scope=places[0].scope, plugin=plugin)
        notes, judge = list(thing.notes), self._judge(loaders)
        if plugin:
            notes.append(f"it comes with the plugin {plugin}, as {plugin}:{thing.name}")
        if origin := self._origins.of_file(file, {place.scope for place in places}):
            where = origin.added_to(where)
        shadowed = self._shadowed(file, thing, namesakes, notes)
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
        skipped = {name: why for name in loaders if (why := self._obstacle(file, thing, name))}
        where = evolve(
            where,
            loaded_by=tuple(name for name in loaders if name not in off | shadowed | skipped),
            skipped_by=skipped,
            shadowed_by=shadowed.get(judge),
            name_only=state == "name-only",
        )
        # A root is the user's word that its things are at hand in any harness.
        anywhere = any(place.scope in ("root", "shelf") for place in places)
        placed = evolve(
            thing,
            path=thing.id.removeprefix("file:"),
            installed=True,
            license=thing.license or (origin.provenance.licence if origin else None),
            available_in=() if anywhere else _ALL if any(p.shared for p in places) else loaders,
            off=off.get(judge),
            person_only=thing.person_only
            or state == "user-invocable-only"
            or is_explicit_only(file),
            notes=dict.fromkeys(notes),
            installation=where,
        )
        return self._shelf.apply(placed, file) if places[0].scope == "shelf" else placed

    def _obstacle(self, file: str, thing: Candidate, harness: str) -> str | None:
        """Return why a harness does not offer a skill that lies in one of its places."""
        skips = harness_named(harness).skips
        if not (skips and thing.kind is Kind.SKILL and is_skill_file(file)):
            return None
        found = set(thing.installation.obstacles)
        places = [place for place in self._places_of(file) if harness in place.harnesses]
        if not any(place.plugin or file in self._top_level[place] for place in places):
            found.add(Obstacle.CATEGORY.name)
        if is_misnamed(file):
            found.add(Obstacle.FILE_NAME.name)
        return next((obstacle.value for obstacle in skips if obstacle.name in found), None)

    def _shadowed(
        self, file: str, thing: Candidate, namesakes: Mapping[str, Candidate], notes: list[str]
    ) -> dict[str, str]:
        """Return the file that each harness loads in place of this one, and add to the notes."""
        winners: dict[str, str] = {}
        loaders = _loaders(self._places_of(file))
        for harness in loaders if len(namesakes) > 1 else ():
            ranks = {
                other: rank
                for other, namesake in sorted(namesakes.items())
                if (rank := self._rank(other, namesake, harness))
            }
            if file not in ranks:
                continue
            if ranks[first := min(ranks, key=ranks.__getitem__)] < ranks[file]:
                winners[harness] = first
            for other, rank in ranks.items():
                if rank != ranks[file] and harness == self._judge(loaders):
                    verb = "shadows" if ranks[file] < rank else "is shadowed by"
                    whose = _WHOSE[rank.scope]
                    notes.append(f"it {verb} the {whose} {thing.kind} of this name, {other}")
        return winners

    def _rank(self, file: str, thing: Candidate, harness: str) -> _Rank | None:
        """Return a file's rank among its namesakes, or None if it competes with none."""
        if self._obstacle(file, thing, harness):
            return None
        order = harness_named(harness).precedence if thing.kind is Kind.SKILL else tuple(_WHOSE)
        ranks = (
            _Rank(not is_skill_file(file), position, place.scope)
            for place in self._places_of(file)
            if harness in place.harnesses
            for position, wanted in enumerate(order)
            if wanted in (place.spelling, place.scope)
        )
        return min(ranks, default=None)

    def _judge(self, loaders: Sequence[str]) -> str:
        """The harness in use; or else the first, whose own place it is."""
        return self._harness if self._harness and self._harness in loaders else "".join(loaders[:1])

    def _places_of(self, file: str) -> list[Place]:
        return [place for place, stamps in self._reached if file in stamps]


def _loaders(places: Iterable[Place]) -> list[str]:
    return list(dict.fromkeys(name for place in places for name in place.harnesses))

"""Works out which harnesses load each installed skill or agent, and why the others do not.

A harness passes over a file that its settings switch off, that another file of the same name
shadows, or that has a fault which it does not tolerate.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import FormatError
from capscout.files.formats.documents import read_yaml
from capscout.files.safe_io import read_bytes
from capscout.harnesses.config_files import ConfigFiles, look_up
from capscout.harnesses.harness import Obstacle
from capscout.harnesses.installed.origins import Origins
from capscout.harnesses.installed.switches import switch_for
from capscout.harnesses.installed.walk import FolderWalk, is_skill_file, name_on_disk
from capscout.harnesses.table import HARNESSES, SHARED_SKILLS, harness_named

if TYPE_CHECKING:
    from capscout.harnesses.installed.shelf import ShelfView

_COMPETING_SCOPES = ("project", "user")


class InstalledFiles:
    """The files that some walks found, as seen from `harness`.

    A file that this harness does not load is seen from the first harness that does.
    """

    def __init__(self, walks: list[FolderWalk], configs: ConfigFiles, harness: str | None) -> None:
        self.walks, self.configs = walks, configs
        self.stamps: dict[str, str] = {}
        for walk in reversed(walks):
            self.stamps |= walk.stamps
        self._harness = harness
        self._origins = Origins(configs)

    def as_installed(
        self, parsed: Mapping[str, Candidate], load: Callable[[str], Iterable[Candidate]]
    ) -> list[Candidate]:
        """Return these files' candidates, with all that depends on where they are installed.

        `load` parses any other file that may shadow one of them, going by its name on disk.
        """
        namesakes: dict[str, dict[str, Candidate]] = {}
        competing = (w for w in self.walks if w.stamps and w.location.scope in _COMPETING_SCOPES)
        if len({walk.location.path for walk in competing}) > 1:
            names = {candidate.name for candidate in parsed.values()}
            others = [f for f in self.stamps if f not in parsed and name_on_disk(f) in names]
            for file, candidate in [*parsed.items(), *((f, c) for f in others for c in load(f))]:
                namesakes.setdefault(candidate.name, {})[file] = candidate
        return [
            self._installed(file, candidate, namesakes.get(candidate.name, {}))
            for file, candidate in parsed.items()
        ]

    def _installed(
        self, file: str, candidate: Candidate, namesakes: Mapping[str, Candidate]
    ) -> Candidate:
        """Fill in a candidate's installation, asking each harness that has the file."""
        locations = [walk.location for walk in self.walks if file in walk.stamps]
        scope, plugin = locations[0].scope, locations[0].plugin
        scopes = {location.scope for location in locations}
        loaders = list(dict.fromkeys(name for each in locations for name in each.harnesses))
        viewer = self._harness if self._harness in loaders else next(iter(loaders), "")
        notes = list(candidate.notes)
        if plugin:
            notes.append(f"it comes with the plugin {plugin}, as {plugin}:{candidate.name}")

        states, off, skipped, shadowed = {}, {}, {}, {}
        for harness in loaders:
            if switch := switch_for(harness, candidate, file, plugin, self.configs):
                states[harness] = switch.state
                if switch.state == "off":
                    off[harness] = f"switched off in {switch.file}"
            if obstacle := self._obstacle(file, candidate, harness):
                skipped[harness] = obstacle.value
            winner, remarks = self._shadowing(file, namesakes, harness)
            if winner:
                shadowed[harness] = winner
            if harness == viewer:
                notes += remarks
        off |= {name: each.off for each in locations if each.off for name in each.harnesses}

        available_in: Sequence[str] = loaders
        if scopes & {"root", "shelf"}:
            available_in = ()  # This means any harness, even an unknown one.
        elif any(location.place in SHARED_SKILLS for location in locations):
            available_in = [harness.name for harness in HARNESSES]
        is_user_only = states.get(viewer) == "user-invocable-only" or _is_explicit_only(file)
        candidate = evolve(
            candidate,
            path=candidate.id.removeprefix("file:"),
            installed=True,
            available_in=available_in,
            off=off.get(viewer),
            person_only=candidate.person_only or is_user_only,
            notes=dict.fromkeys(notes),
            installation=evolve(
                candidate.installation,
                file=file,
                scope=scope,
                plugin=plugin,
                loaded_by=tuple(name for name in loaders if name not in off | shadowed | skipped),
                skipped_by=skipped,
                shadowed_by=shadowed.get(viewer),
                name_only=states.get(viewer) == "name-only",
            ),
        )
        if origin := self._origins.of_file(file, scopes):
            candidate = origin.added_to(candidate)
        return self._shelf.apply(candidate, file) if scope == "shelf" else candidate

    def _obstacle(self, file: str, candidate: Candidate, harness: str) -> Obstacle | None:
        """Return why a harness does not offer a skill that is in one of its folders."""
        skips = harness_named(harness).skips
        if not (skips and candidate.kind is Kind.SKILL and is_skill_file(file)):
            return None
        found = set(candidate.installation.obstacles)
        walks = self._walks_with(file, harness)
        if not any(walk.location.plugin or file in walk.top_level for walk in walks):
            found.add(Obstacle.CATEGORY.name)
        # Whether another letter case matters depends on the disk.
        folder, name = os.path.split(file)
        if name != "SKILL.md" and not os.path.exists(os.path.join(folder, "SKILL.md")):
            found.add(Obstacle.FILE_NAME.name)
        return next((obstacle for obstacle in skips if obstacle.name in found), None)

    def _shadowing(
        self, file: str, namesakes: Mapping[str, Candidate], harness: str
    ) -> tuple[str | None, list[str]]:
        """Return the file that a harness loads in place of this one, and a note on each rival."""
        rivals = sorted(namesakes.items()) if len(namesakes) > 1 else []
        ranks = {path: rank for path, each in rivals if (rank := self._rank(path, each, harness))}
        if file not in ranks:
            return None, []
        notes = []
        for other, rank in ranks.items():
            if rank != ranks[file]:
                verb = "shadows" if ranks[file] < rank else "is shadowed by"
                notes.append(
                    f"it {verb} the {rank[-1]}'s {namesakes[file].kind} of this name, {other}"
                )
        first = min(ranks, key=ranks.__getitem__)
        return first if ranks[first] < ranks[file] else None, notes

    def _rank(self, file: str, candidate: Candidate, harness: str) -> tuple[bool, int, str] | None:
        """Return a sort key that ends in the file's scope, or None if it competes with no other.

        The lowest wins: a skill goes before a command, and then the harness's precedence decides.
        """
        if self._obstacle(file, candidate, harness):
            return None
        is_skill = candidate.kind is Kind.SKILL
        order = harness_named(harness).precedence if is_skill else _COMPETING_SCOPES
        ranks = (
            (not is_skill_file(file), position, walk.location.scope)
            for walk in self._walks_with(file, harness)
            for position, wanted in enumerate(order)
            if wanted in (walk.location.place, walk.location.scope)
        )
        return min(ranks, default=None)

    def _walks_with(self, file: str, harness: str) -> list[FolderWalk]:
        return [w for w in self.walks if file in w.stamps and harness in w.location.harnesses]

    @cached_property
    def _shelf(self) -> "ShelfView":
        from capscout.harnesses.installed.shelf import ShelfView  # Most searches need no shelf.

        return ShelfView(self.configs, self._harness, self.walks)


def _is_explicit_only(file: str) -> bool:
    """Return whether a skill's `agents/openai.yaml` lets only a person call it."""
    if not is_skill_file(file):
        return False
    try:
        document = read_yaml(read_bytes(f"{os.path.dirname(file)}/agents/openai.yaml"))
    except (OSError, FormatError):
        return False  # Codex too offers a skill whose file it cannot read.
    return look_up(document, ("policy", "allow_implicit_invocation")) is False

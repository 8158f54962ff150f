"""Works out which harnesses (coding agents) load each installed skill or subagent.

A harness skips a file that is disabled in its settings, is invalid, or is shadowed (overridden by
another file of the same name).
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

_SHADOWING_SCOPES = ("project", "user")


class InstalledFiles:
    """The files found by a set of folder scans.

    Each file's status is reported for `harness` or, if the file is in none of its folders, for the
    first harness that has the file.
    """

    def __init__(self, walks: list[FolderWalk], configs: ConfigFiles, harness: str | None) -> None:
        self.walks, self.configs = walks, configs
        self.stamps: dict[str, str] = {}  # Maps each file to a string that changes when it does.
        for walk in reversed(walks):
            self.stamps |= walk.stamps
        self._harness = harness
        self._origins = Origins(configs)

    def as_installed(
        self, parsed: Mapping[str, Candidate], load: Callable[[str], Iterable[Candidate]]
    ) -> list[Candidate]:
        """Return the `parsed` candidates, keyed by file, with their installation details filled in.

        `load` is called to parse any other file whose name suggests that it may shadow one of them.
        """
        same_named: dict[str, dict[str, Candidate]] = {}
        competing = (w for w in self.walks if w.stamps and w.location.scope in _SHADOWING_SCOPES)
        if len({walk.location.path for walk in competing}) > 1:
            names = {candidate.name for candidate in parsed.values()}
            others = [f for f in self.stamps if f not in parsed and name_on_disk(f) in names]
            for file, candidate in [*parsed.items(), *((f, c) for f in others for c in load(f))]:
                same_named.setdefault(candidate.name, {})[file] = candidate
        return [
            self._installed(file, candidate, same_named.get(candidate.name, {}))
            for file, candidate in parsed.items()
        ]

    def _installed(
        self, file: str, candidate: Candidate, same_named: Mapping[str, Candidate]
    ) -> Candidate:
        """Fill in a candidate's installation details from each harness that has its file."""
        locations = [walk.location for walk in self.walks if file in walk.stamps]
        scope, plugin = locations[0].scope, locations[0].plugin
        scopes = {location.scope for location in locations}
        loaders = list(dict.fromkeys(name for each in locations for name in each.harnesses))
        reporting_harness = self._harness if self._harness in loaders else next(iter(loaders), "")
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
            winner, remarks = self._shadowing(file, same_named, harness)
            if winner:
                shadowed[harness] = winner
            if harness == reporting_harness:
                notes += remarks
        off |= {name: each.off for each in locations if each.off for name in each.harnesses}

        available_in: Sequence[str] = loaders
        # Skills in the user's extra folders ("root") or on capscout's shelf belong to no harness.
        if scopes & {"root", "shelf"}:
            available_in = ()  # Empty means every harness, even an unknown one.
        elif any(location.template in SHARED_SKILLS for location in locations):
            available_in = [harness.name for harness in HARNESSES]
        is_person_only = states.get(
            reporting_harness
        ) == "user-invocable-only" or _forbids_model_invocation(file)
        candidate = evolve(
            candidate,
            path=candidate.id.removeprefix("file:"),
            installed=True,
            available_in=available_in,
            off=off.get(reporting_harness),
            person_only=candidate.person_only or is_person_only,
            notes=dict.fromkeys(notes),
            installation=evolve(
                candidate.installation,
                scope=scope,
                plugin=plugin,
                loaded_by=tuple(name for name in loaders if name not in off | shadowed | skipped),
                skipped_by=skipped,
                shadowed_by=shadowed.get(reporting_harness),
                name_only=states.get(reporting_harness) == "name-only",
            ),
        )
        if origin := self._origins.of_file(file, scopes):
            candidate = origin.added_to(candidate)
        return self._shelf.apply(candidate, file) if scope == "shelf" else candidate

    def _obstacle(self, file: str, candidate: Candidate, harness: str) -> Obstacle | None:
        """Return why a harness does not load a skill in one of its folders, or None if it does."""
        skips = harness_named(harness).skips
        if not (skips and candidate.kind is Kind.SKILL and is_skill_file(file)):
            return None
        found = set(candidate.installation.obstacles)
        walks = self._walks_with(file, harness)
        if not any(walk.location.plugin or file in walk.top_level for walk in walks):
            found.add(Obstacle.CATEGORY.name)
        # A name such as skill.md works only on a case-insensitive file system.
        folder, name = os.path.split(file)
        if name != "SKILL.md" and not os.path.exists(os.path.join(folder, "SKILL.md")):
            found.add(Obstacle.FILE_NAME.name)
        return next((obstacle for obstacle in skips if obstacle.name in found), None)

    def _shadowing(
        self, file: str, same_named: Mapping[str, Candidate], harness: str
    ) -> tuple[str | None, list[str]]:
        """Return the file that a harness loads instead of this one, and notes on name clashes."""
        clashing = sorted(same_named.items()) if len(same_named) > 1 else []
        ranks = {path: rank for path, each in clashing if (rank := self._rank(path, each, harness))}
        if file not in ranks:
            return None, []
        notes = []
        for other, rank in ranks.items():
            if rank != ranks[file]:
                verb = "shadows" if ranks[file] < rank else "is shadowed by"
                notes.append(
                    f"it {verb} the {rank[-1]}'s {same_named[file].kind} of this name, {other}"
                )
        first = min(ranks, key=ranks.__getitem__)
        return first if ranks[first] < ranks[file] else None, notes

    def _rank(self, file: str, candidate: Candidate, harness: str) -> tuple[bool, int, str] | None:
        """Return the file's sort key in a name clash, or None if it cannot clash.

        The key is (is not a skill, position in the harness's precedence, scope), and the lowest
        wins.
        """
        if self._obstacle(file, candidate, harness):
            return None
        is_skill = candidate.kind is Kind.SKILL
        order = harness_named(harness).precedence if is_skill else _SHADOWING_SCOPES
        ranks = (
            (not is_skill_file(file), position, walk.location.scope)
            for walk in self._walks_with(file, harness)
            for position, wanted in enumerate(order)
            if wanted in (walk.location.template, walk.location.scope)
        )
        return min(ranks, default=None)

    def _walks_with(self, file: str, harness: str) -> list[FolderWalk]:
        return [w for w in self.walks if file in w.stamps and harness in w.location.harnesses]

    @cached_property
    def _shelf(self) -> "ShelfView":
        from capscout.harnesses.installed.shelf import ShelfView  # Most searches need no shelf.

        return ShelfView(self.configs, self._harness, self.walks)


def _forbids_model_invocation(file: str) -> bool:
    """Return whether a skill's `agents/openai.yaml` forbids the model to invoke it."""
    if not is_skill_file(file):
        return False
    try:
        document = read_yaml(read_bytes(f"{os.path.dirname(file)}/agents/openai.yaml"))
    except (OSError, FormatError):
        return False  # Like Codex, allow the skill if openai.yaml is unreadable.
    return look_up(document, ("policy", "allow_implicit_invocation")) is False

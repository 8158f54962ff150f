"""The skills and slash commands of every harness, of plugins, of the shelf and of the roots."""

import os

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.hooks import hookimpl
from capscout.files.files import read_bytes
from capscout.files.formats.skill import read_command, read_skill
from capscout.harnesses.installed import InstalledFiles
from capscout.harnesses.known import harness_named
from capscout.harnesses.obstacles import with_obstacles
from capscout.harnesses.places import command_places, skill_places
from capscout.harnesses.plugins.stores import installed_plugins
from capscout.harnesses.references import read_references, reference_stamp
from capscout.harnesses.survey import Survey
from capscout.harnesses.walk import is_skill_file
from capscout.settings import Settings

_IN_A_ROOT = "root:"
_TYPED_ONLY = "typed:"


class Skills(InstalledFiles):
    name = "skills"
    kind = Kind.SKILL

    def _fill(self, survey: Survey, kinds: frozenset[Kind] | None) -> None:
        plugins = installed_plugins(survey.files)
        for place in skill_places(self._settings) + [p for e in plugins for p in e.skill_places()]:
            survey.errors += survey.add(place, mark=_IN_A_ROOT if place.scope == "root" else "")
        for file in filter(is_skill_file, survey.stamps):
            survey.stamps[file] += reference_stamp(file)
        of_plugins = [place for plugin in plugins for place in plugin.places("commands")]
        for place in command_places(self._settings) + of_plugins:
            harnesses = list(map(harness_named, place.harnesses))
            mark = "" if any(each.model_runs_commands for each in harnesses) else _TYPED_ONLY
            survey.errors += survey.add(place, (harnesses[0].command_suffix,), mark)

    def _id_of(self, file: str) -> str:
        return f"file:{file.rpartition(os.sep)[0] if is_skill_file(file) else file}"

    def _read(self, file: str, stamp: str) -> Candidate | None:
        *_, folder_name, file_name = file.rsplit(os.sep, 2)
        if not is_skill_file(file):
            command = read_command(read_bytes(file), id=self._id_of(file), file_name=file_name)
            return evolve(command, person_only=True) if stamp.startswith(_TYPED_ONLY) else command
        data = read_bytes(file)
        skill = with_obstacles(
            read_skill(data, id=self._id_of(file), folder_name=folder_name), data
        )
        skill = evolve(skill, references=read_references(file))
        # The source of agents reads the roots too.
        return None if skill.kind is Kind.AGENT and stamp.startswith(_IN_A_ROOT) else skill


@hookimpl
def capscout_sources(settings: Settings) -> list[Skills]:
    return [Skills(settings)]

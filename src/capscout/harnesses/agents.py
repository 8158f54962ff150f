"""The agents of every harness, of installed plugins and of the user's roots."""

import os

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import FormatError
from capscout.core.hooks import hookimpl
from capscout.files.files import read_bytes
from capscout.files.formats.agent import find_agent, is_card_name
from capscout.harnesses.installed import InstalledFiles
from capscout.harnesses.known import harness_named
from capscout.harnesses.places import agent_places
from capscout.harnesses.plugins.stores import installed_plugins
from capscout.harnesses.survey import Survey
from capscout.harnesses.walk import AGENT_SUFFIXES, is_skill_file
from capscout.settings import Settings

# These places hold other things too, so a file must show that it is an agent.
_IN_A_ROOT = "root:"
_AMONG_CODE = "code:"


class Agents(InstalledFiles):
    name = "agents"
    kind = Kind.AGENT

    def _fill(self, survey: Survey, kinds: frozenset[Kind] | None) -> None:
        of_plugins = [
            p for plugin in installed_plugins(survey.files) for p in plugin.places("agents")
        ]
        # What the source of skills also meets, it reports, if it is asked.
        alone = kinds is not None and Kind.SKILL not in kinds
        survey.errors += survey.files.errors if alone else []
        places = agent_places(self._settings) + of_plugins
        for place in sorted(
            places, key=lambda place: (place.only_manifests, place.scope == "root")
        ):
            if place.only_manifests:
                survey.errors += survey.add(place, mark=_AMONG_CODE)
            elif place.scope == "root":
                errors = survey.add(place, AGENT_SUFFIXES, _IN_A_ROOT)
                survey.errors += errors if alone else []
            else:
                is_toml = harness_named(place.harnesses[0]).agent_suffix == ".toml"
                survey.errors += survey.add(place, (".toml",) if is_toml else AGENT_SUFFIXES)

    def _id_of(self, file: str) -> str:
        return f"file:{file}"

    def _read(self, file: str, stamp: str) -> Candidate | None:
        folder, name = os.path.split(file)
        expected = not stamp.startswith((_IN_A_ROOT, _AMONG_CODE)) or (
            not is_skill_file(name)
            and (os.path.basename(folder) == "agents" or name.lower().endswith(".agent.md"))
        )
        try:
            return find_agent(read_bytes(file), id=self._id_of(file), path=file, expected=expected)
        except FormatError:
            is_data = name.lower().endswith(".json") and not (expected or is_card_name(name))
            # The source of skills reports a root's SKILL.md.
            if is_data or (is_skill_file(name) and stamp.startswith(_IN_A_ROOT)):
                return None
            raise


@hookimpl
def capscout_sources(settings: Settings) -> list[Agents]:
    return [Agents(settings)]

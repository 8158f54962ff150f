"""The `agents` search source, which lists the subagent definitions on this machine.

It reads the folders of every harness (coding agent) and of their plugins, and the roots: extra
folders that the user names with `--root` or in the settings.
"""

import os
from collections.abc import Iterator

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import FormatError
from capscout.core.hooks import hookimpl
from capscout.files.safe_io import read_bytes
from capscout.harnesses.config_files import ConfigFiles
from capscout.harnesses.installed.locations import Location, agent_locations
from capscout.harnesses.installed.source import ROOT_TAG, FileSource
from capscout.harnesses.installed.walk import AGENT_SUFFIXES, FolderWalk, is_skill_file
from capscout.harnesses.plugins import installed_plugins
from capscout.harnesses.table import harness_named
from capscout.settings import Settings

# Marks files in a project's `agents` folder, which may also hold ordinary code. There, as in a
# root, a file counts as an agent only if its name or content shows that it is one.
_CODE_FOLDER_TAG = "code:"


class Agents(FileSource):
    name = "agents"
    kind = Kind.AGENT

    def _walks(self, configs: ConfigFiles) -> Iterator[FolderWalk]:
        locations = agent_locations(self._settings)
        for plugin in installed_plugins(configs):
            locations += plugin.locations("agents")
        for location in sorted(locations, key=lambda at: (_has_manifests(at), at.scope == "root")):
            if location.scope == "root":
                yield FolderWalk(location, AGENT_SUFFIXES, ROOT_TAG)
            elif _has_manifests(location):
                yield FolderWalk(location, tag=_CODE_FOLDER_TAG)
            else:
                is_toml = harness_named(location.harnesses[0]).agent_suffix == ".toml"
                yield FolderWalk(location, (".toml",) if is_toml else AGENT_SUFFIXES)

    def _read(self, file: str, stamp: str) -> Candidate | None:
        # Imported late, since a search parses nothing if no file has changed.
        from capscout.files.formats.agent import find_agent, is_card_name

        folder, name = os.path.split(file)
        has_agents_name = os.path.basename(folder) == "agents" or name.lower().endswith(".agent.md")
        is_among_others = stamp.startswith((ROOT_TAG, _CODE_FOLDER_TAG))
        expected = not is_among_others or (has_agents_name and not is_skill_file(name))
        try:
            return find_agent(read_bytes(file), id=f"file:{file}", path=file, expected=expected)
        except FormatError:
            is_data = name.lower().endswith(".json") and not (expected or is_card_name(name))
            # The `skills` source reports errors in a root's SKILL.md.
            if is_data or (is_skill_file(name) and stamp.startswith(ROOT_TAG)):
                return None
            raise


def _has_manifests(location: Location) -> bool:
    """Return whether each agent in the location is a folder with a SKILL.md."""
    return any(harness_named(name).agents_are_folders for name in location.harnesses)


@hookimpl
def capscout_sources(settings: Settings) -> list[Agents]:
    return [Agents(settings)]

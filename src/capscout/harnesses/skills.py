"""The `skills` search source, which lists the skills and slash commands on this machine.

It reads the folders of every harness (coding agent) and of their plugins, the shelf (skills kept
out of the model's context), and the roots (extra folders that the user names).
"""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from operator import attrgetter

from attrs import evolve

from capscout.core.candidate import Candidate, Kind, with_installation
from capscout.core.hooks import hookimpl
from capscout.core.relevance.text.fields import REFERENCES_LENGTH, WHEN_TO_USE
from capscout.files.safe_io import read_bytes
from capscout.harnesses.config_files import ConfigFiles
from capscout.harnesses.harness import Obstacle, SkillListing
from capscout.harnesses.installed.locations import command_locations, skill_locations
from capscout.harnesses.installed.source import ROOT_TAG, FileSource
from capscout.harnesses.installed.walk import FolderWalk, is_skill_file
from capscout.harnesses.plugins import installed_plugins
from capscout.harnesses.table import harness_named
from capscout.settings import Settings

_PERSON_ONLY_TAG = "typed:"  # Marks slash commands that the model cannot run.
_MAX_REFERENCES = 40
_MAX_REFERENCE_FOLDERS = 40
# These are not indexed. Test prompts in particular would inflate a skill's match with them.
_NOT_REFERENCES = re.compile(
    r"(?is)\..*|(?:evals?|evaluations?|tests?|__tests__|fixtures|benchmarks?)(?:[-_.]v?\d+)?"
    r"|node_modules|(?:skill|changelog|license|evals)\.md"
)
_name_of = attrgetter("name")


class Skills(FileSource):
    name = "skills"
    kind = Kind.SKILL

    def _walks(self, configs: ConfigFiles) -> Iterator[FolderWalk]:
        skills, commands = skill_locations(self._settings), command_locations(self._settings)
        for plugin in installed_plugins(configs):
            skills += plugin.skill_locations()
            commands += plugin.locations("commands")
        references_stamp = cache(_references_stamp)  # A skill may be in several locations.
        for location in skills:
            walk = FolderWalk(location, tag=ROOT_TAG if location.scope == "root" else "")
            for file in walk.stamps:
                walk.stamps[file] += references_stamp(file)
            yield walk
        for location in commands:
            harnesses = list(map(harness_named, location.harnesses))
            tag = "" if any(each.model_runs_commands for each in harnesses) else _PERSON_ONLY_TAG
            yield FolderWalk(location, (harnesses[0].command_suffix,), tag)

    def _read(self, file: str, stamp: str) -> Candidate | None:
        # Imported late, since a search parses nothing if no file has changed.
        from capscout.files.formats.skill import read_command, read_skill

        *_, folder_name, file_name = file.rsplit(os.sep, 2)
        data = read_bytes(file)
        if not is_skill_file(file):
            command = read_command(data, id=f"file:{file}", file_name=file_name)
            is_person_only = command.person_only or stamp.startswith(_PERSON_ONLY_TAG)
            return evolve(command, person_only=is_person_only)
        skill = read_skill(data, id=f"file:{os.path.dirname(file)}", folder_name=folder_name)
        if data.startswith(BOM_UTF8):
            obstacles = (*skill.installation.obstacles, Obstacle.BYTE_ORDER_MARK.name)
            skill = with_installation(skill, obstacles=obstacles)
        if skill.kind is Kind.AGENT and stamp.startswith(ROOT_TAG):
            return None  # The `agents` source reads the roots too.
        return evolve(skill, references=read_references(file))


def listing_cost(candidate: Candidate, listing: SkillListing, *, name_only: bool = False) -> int:
    """Return how many characters a skill or an agent takes in the list that the model is sent."""
    when = candidate.body.partition("\n\n")[0] if candidate.body.startswith(WHEN_TO_USE) else ""
    description = candidate.description + when.removeprefix(WHEN_TO_USE)
    length = 0 if name_only or candidate.installation.name_only else listing.max_description
    return len(listing.entry.format(name=candidate.name, description=description[:length]))


def read_references(skill_file: str) -> str:
    """Return the start of each of a skill's other Markdown files, all cut to the same length."""
    files, texts = _references(skill_file), []
    for entry in files:
        # References only improve search, so an unreadable one is not an error.
        with suppress(OSError), open(entry, encoding="utf-8-sig", errors="replace") as file:
            texts.append(file.read(REFERENCES_LENGTH // len(files) - 1))
    return "\n".join(texts)


def _references_stamp(skill_file: str) -> str:
    """Return a string that changes whenever one of the skill's references does."""
    stamp = ""
    for entry in _references(skill_file):
        with suppress(OSError):
            stamp += f"+{entry.stat().st_ctime_ns}-{entry.stat().st_size}"
    return stamp


def _references(skill_file: str) -> list[os.DirEntry[str]]:
    """Return a skill's other Markdown files, shallowest first, without following symlinks out."""
    folders, files = [skill_file.rpartition(os.sep)[0]], []
    for path in islice(folders, _MAX_REFERENCE_FOLDERS):  # The list grows as it is read.
        try:
            for entry in sorted(os.scandir(path), key=_name_of):
                if _NOT_REFERENCES.fullmatch(entry.name):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif entry.name.lower().endswith(".md") and entry.is_file(follow_symlinks=False):
                    files.append(entry)
                    if len(files) == _MAX_REFERENCES:
                        return files
        except OSError:
            continue
    return files


@hookimpl
def capscout_sources(settings: Settings) -> list[Skills]:
    return [Skills(settings)]

"""Lists the folders on this machine that may hold skills, commands or subagents, nearest first."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from capscout.harnesses.harness import Harness
from capscout.harnesses.paths import existing_paths, scope_of, shelf_folder
from capscout.harnesses.table import HARNESSES, SHARED_SKILLS
from capscout.settings import Settings

_MAX_FOLDERS_SEARCHED = 2000
_BUILD_OUTPUT = {"node_modules", "__pycache__", "venv", "vendor", "target", "dist", "build"}


class Location(NamedTuple):
    """A folder, or a single file, in which to look for skills, commands or subagents.

    Among the scopes, "nested" is in a subdirectory of the working folder, "shelf" holds the skills
    that capscout keeps out of the model's context, and "root" is an extra folder that the user
    names.
    """

    path: str
    scope: Literal["project", "nested", "user", "plugin", "shelf", "root"]
    harnesses: tuple[str, ...] = ()  # The coding agents that load it.
    template: str = ""  # The path template in the table of harnesses that it came from.
    plugin: str | None = None
    off: str | None = None  # Why its plugin is disabled, if it is.


def skill_locations(settings: Settings) -> list[Location]:
    own = _from_table(lambda row: (*row.skills, *row.also_skills), settings, shared=SHARED_SKILLS)
    shelf = shelf_folder(settings)
    shelves = [Location(shelf, "shelf")] if os.path.lexists(shelf) else []
    return [*own, *_nested(settings), *shelves, *_roots(settings)]


def command_locations(settings: Settings) -> list[Location]:
    return _from_table(lambda row: row.commands, settings)


def agent_locations(settings: Settings) -> list[Location]:
    return _from_table(lambda row: (*row.agents, *row.also_agents), settings) + _roots(settings)


def _from_table(
    templates_of: Callable[[Harness], tuple[str, ...]],
    settings: Settings,
    shared: tuple[str, ...] = (),
) -> list[Location]:
    loaders: dict[str, list[str]] = {template: [] for template in shared}
    for harness in HARNESSES:
        for template in dict.fromkeys(templates_of(harness)):
            loaders.setdefault(template, []).append(harness.name)
    return [
        Location(path, scope_of(template), tuple(loaders[template]), template)
        for template, path in existing_paths(loaders, settings)
    ]


def _roots(settings: Settings) -> list[Location]:
    return [Location(str(root), "root") for root in dict.fromkeys(settings.roots)]


def _nested(settings: Settings) -> Iterator[Location]:
    """Yield the skill folders below the working folder, which load once the agent works there."""
    templates = [(row.name, row.nested_skills) for row in HARNESSES if row.nested_skills]
    folders = [] if settings.home.is_relative_to(settings.cwd) else [str(settings.cwd)]
    for folder in folders:  # The list grows, so the search is breadth first.
        with suppress(OSError), os.scandir(folder) as listing:
            inner = sorted(each.name for each in listing if each.is_dir(follow_symlinks=False))
            for harness, template in templates if folder != folders[0] else ():
                skills = os.path.normpath(os.path.join(folder, template))
                if template.partition("/")[0] in inner and os.path.isdir(skills):
                    yield Location(skills, "nested", (harness,))
            names = [name for name in inner if name[0] != "." and name not in _BUILD_OUTPUT]
            room = _MAX_FOLDERS_SEARCHED - len(folders)
            folders += [os.path.join(folder, name) for name in names[:room]]

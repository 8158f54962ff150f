"""The folders on this machine that may hold skills, commands or agents, nearest first."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Literal, NamedTuple

from capscout.harnesses.harness import Harness, project_folders, scope_of, user_path
from capscout.harnesses.known import HARNESSES, SHARED_SKILLS
from capscout.settings import Settings

MOST_SEARCHED_FOR_NESTED = 2000  # folders, the shallowest first
_BUILT = frozenset({"node_modules", "__pycache__", "venv", "vendor", "target", "dist", "build"})


class Place(NamedTuple):
    path: str
    scope: Literal["project", "nested", "user", "plugin", "shelf", "root"]
    harnesses: tuple[str, ...] = ()  # those that load it
    plugin: str | None = None
    off: str | None = None  # why its plugin is not loaded
    shared: bool = False
    only_manifests: bool = False  # of its files, only autonoetic's SKILL.md is an agent
    spelling: str = ""  # As the table of harnesses writes it.


def shelf_folder(settings: Settings) -> str:
    return os.path.join(settings.data_dir, "shelf")


def skill_places(settings: Settings) -> list[Place]:
    shelf = [Place(shelf_folder(settings), "shelf")]
    return [
        *_resolved(_rows(_skills), settings),
        *_nested(settings),
        *(place for place in shelf if os.path.lexists(place.path)),
        *_roots(settings),
    ]


def command_places(settings: Settings) -> list[Place]:
    return _resolved(_rows(_commands), settings)


def agent_places(settings: Settings) -> list[Place]:
    return [*_resolved(_rows(_agents), settings), *_roots(settings)]


def _skills(harness: Harness) -> tuple[str, ...]:
    return *harness.skills, *harness.also_skills


def _commands(harness: Harness) -> tuple[str, ...]:
    return harness.commands


def _agents(harness: Harness) -> tuple[str, ...]:
    return *harness.agents, *harness.also_agents


@cache
def _rows(places_of: Callable[[Harness], tuple[str, ...]]) -> list[Place]:
    loaders: dict[str, list[Harness]] = {p: [] for p in SHARED_SKILLS if places_of is _skills}
    for harness in HARNESSES:
        for place in dict.fromkeys(places_of(harness)):
            loaders.setdefault(place, []).append(harness)
    return [
        Place(
            place,
            scope_of(place),
            tuple(harness.name for harness in harnesses),
            spelling=place,
            shared=place in SHARED_SKILLS,
            only_manifests=any(harness.agents_are_folders for harness in harnesses),
        )
        for place, harnesses in loaders.items()
    ]


def _resolved(rows: Iterable[Place], settings: Settings) -> list[Place]:
    user = [(user_path(row.path, settings), row) for row in rows if row.scope == "user"]
    # Working in the home folder does not make the user's things a project's.
    users_own = {path for path, _ in user}
    project = [
        (path, row)
        for folder in project_folders(settings)
        for row in rows
        if row.scope == "project"
        and (path := os.path.normpath(os.path.join(folder, row.path))) not in users_own
    ]
    return [row._replace(path=path) for path, row in (*project, *user) if os.path.lexists(path)]


def _roots(settings: Settings) -> list[Place]:
    return [Place(str(root), "root") for root in dict.fromkeys(settings.roots)]


def _nested(settings: Settings) -> Iterator[Place]:
    """Yield the skill folders below the working folder, which load once the agent works there."""
    sought = [(each.name, each.nested_skills) for each in HARNESSES if each.nested_skills]
    folders = [] if settings.home.is_relative_to(settings.cwd) else [str(settings.cwd)]
    for number, folder in enumerate(folders):
        with suppress(OSError), os.scandir(folder) as listing:
            inner = sorted(each.name for each in listing if each.is_dir(follow_symlinks=False))
            for harness, place in sought if number else ():
                skills = os.path.normpath(os.path.join(folder, place))
                if place.partition("/")[0] in inner and os.path.isdir(skills):
                    yield Place(skills, "nested", (harness,))
            names = [name for name in inner if name[0] != "." and name not in _BUILT]
            room = MOST_SEARCHED_FOR_NESTED - len(folders)
            folders += [os.path.join(folder, name) for name in names[:room]]

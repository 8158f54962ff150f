"""Turns the places in the table of harnesses into paths on this machine.

A place is a path template. One that starts with `~` or `$` belongs to the user, and any other is
relative to a project. `${NAME:-default}` is an environment variable with a default, as in a shell.
"""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from capscout.settings import Settings

Scope = Literal["project", "user"]


def scope_of(place: str) -> Scope:
    return "user" if place.startswith(("~", "$")) else "project"


def user_path(place: str, settings: Settings) -> str:
    """Return the absolute path of a place, with its variable and its `~` expanded."""
    if place.startswith("${"):
        variable, _, rest = place[2:].rpartition("}")
        name, _, default = variable.partition(":-")
        place = (settings.env.get(name, "").strip() or user_path(default, settings)) + rest
    if place == "~" or place.startswith("~/"):
        return os.path.normpath(f"{settings.home}{place[1:]}")
    return os.path.normpath(os.path.join(settings.cwd, place))


def project_folders(settings: Settings) -> list[str]:
    """Return the working folder and, inside a git repository, each parent up to its root."""
    folders = [str(settings.cwd)]
    while not os.path.lexists(os.path.join(folders[-1], ".git")):
        parent = os.path.dirname(folders[-1])
        if parent in (folders[-1], str(settings.home)):
            return folders[:1]
        folders.append(parent)
    return folders


def install_path(place: str, settings: Settings) -> Path:
    """Return where new files go for a place. A project's go to its repository's root."""
    if scope_of(place) == "user":
        return Path(user_path(place, settings))
    return Path(project_folders(settings)[-1], place)


def existing_paths(places: Collection[str], settings: Settings) -> list[tuple[str, str]]:
    """Return each place with each path where it exists: nearest first, and the user's last."""
    user = [(place, user_path(place, settings)) for place in places if scope_of(place) == "user"]
    project = [
        (place, os.path.normpath(os.path.join(folder, place)))
        for folder in project_folders(settings)
        for place in places
        if scope_of(place) == "project"
    ]
    # Working in the home folder does not turn the user's files into a project's.
    user_paths = {path for _, path in user}
    project = [(place, path) for place, path in project if path not in user_paths]
    return [(place, path) for place, path in project + user if os.path.lexists(path)]


def shelf_folder(settings: Settings) -> str:
    """Return the folder to which `capscout shelve` moves skills."""
    return os.path.join(settings.data_dir, "shelf")

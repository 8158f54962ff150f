"""Resolves the path templates that say where each harness (coding agent) keeps its files.

A template that starts with `~` or `$` has user scope, and any other is relative to a project.
`${NAME:-default}` is an environment variable with a default, as in a shell.
"""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from capscout.settings import Settings

Scope = Literal["project", "user"]


def scope_of(template: str) -> Scope:
    return "user" if template.startswith(("~", "$")) else "project"


def user_path(template: str, settings: Settings) -> str:
    """Return a template's absolute path, with its variable and its `~` expanded."""
    if template.startswith("${"):
        variable, _, rest = template[2:].rpartition("}")
        name, _, default = variable.partition(":-")
        template = (settings.env.get(name, "").strip() or user_path(default, settings)) + rest
    if template == "~" or template.startswith("~/"):
        return os.path.normpath(f"{settings.home}{template[1:]}")
    return os.path.normpath(os.path.join(settings.cwd, template))


def project_folders(settings: Settings) -> list[str]:
    """Return the working folder and, inside a git repository, each parent up to its root."""
    folders = [str(settings.cwd)]
    while not os.path.lexists(os.path.join(folders[-1], ".git")):
        parent = os.path.dirname(folders[-1])
        if parent in (folders[-1], str(settings.home)):
            return folders[:1]
        folders.append(parent)
    return folders


def install_path(template: str, settings: Settings) -> Path:
    """Return where to create files. A project template starts at the repository root."""
    if scope_of(template) == "user":
        return Path(user_path(template, settings))
    return Path(project_folders(settings)[-1], template)


def existing_paths(templates: Collection[str], settings: Settings) -> list[tuple[str, str]]:
    """Return (template, path) for each path that exists: the nearest first, the user's last."""
    user = [
        (template, user_path(template, settings))
        for template in templates
        if scope_of(template) == "user"
    ]
    project = [
        (template, os.path.normpath(os.path.join(folder, template)))
        for folder in project_folders(settings)
        for template in templates
        if scope_of(template) == "project"
    ]
    # Working in the home folder does not turn the user's files into a project's.
    user_paths = {path for _, path in user}
    project = [(template, path) for template, path in project if path not in user_paths]
    return [(template, path) for template, path in project + user if os.path.lexists(path)]


def shelf_folder(settings: Settings) -> str:
    """Return the folder to which `capscout shelve` moves skills."""
    return os.path.join(settings.data_dir, "shelf")

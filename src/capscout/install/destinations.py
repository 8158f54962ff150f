"""Decides where skills, agents, MCP servers and lock files are written.

A destination follows from a harness, a scope and a plain name. It is never read from a lock file,
because a cloned project's lock file is untrusted.
"""

import os
import re
from pathlib import Path

from capscout.core.candidate import Kind
from capscout.harnesses import HARNESSES, Harness, McpFile, Scope, harness_named
from capscout.harnesses.installed.origins import LOCK_NAME
from capscout.harnesses.paths import project_folders, scope_of
from capscout.harnesses.table import SHARED_SKILLS
from capscout.install.errors import InstallError
from capscout.settings import Settings

SCOPES: tuple[Scope, ...] = ("project", "user")
PLAIN_NAME = re.compile(r"[^\W_](?:[\w.-]{0,62}\w)?")

_ANY_HARNESS = Harness("", "an unnamed harness", skills=SHARED_SKILLS)


def project_root(settings: Settings) -> Path:
    return Path(project_folders(settings)[-1])


def lock_path(scope: Scope, settings: Settings) -> Path:
    if scope == "user":
        return settings.data_dir / LOCK_NAME
    path = project_root(settings) / LOCK_NAME
    if path.is_symlink():
        raise InstallError(f"{path} is a link, which could lead anywhere; make it a plain file")
    return path


def harness_or_any(name: str | None) -> Harness:
    return harness_named(name) if name else _ANY_HARNESS


def default_scope(kind: Kind, harness: str | None) -> Scope:
    """Return the project's scope, unless the harness keeps this kind only for the user."""
    known = harness_or_any(harness)
    places = [file.place for file in known.mcp_files] if kind == Kind.MCP else _places(known, kind)
    return "user" if set(map(scope_of, places)) == {"user"} else "project"


def folder_for(kind: Kind, harness_name: str | None, scope: Scope, settings: Settings) -> Path:
    """Return the harness's folder for skills or for agents. Raises InstallError."""
    harness = harness_or_any(harness_name)
    find = harness.agent_folder if kind == Kind.AGENT else harness.skill_folder
    folder = find(scope, settings)
    if folder is None:
        raise InstallError(
            f"{harness.title} has no {scope} folder for {kind}s; use another --harness or --scope"
            if harness_name
            else f"harnesses share no folder for {kind}s; name yours, as in --harness claude-code"
        )
    # The user's own links are trusted. A link in a project is not, so it may only lead to
    # another harness's folder in that project, as `.claude/skills -> ../.agents/skills` does.
    if scope == "project":
        root, real = project_root(settings).resolve(), Path(os.path.realpath(folder))
        known = (place for each in (*HARNESSES, _ANY_HARNESS) for place in _places(each, kind))
        if real not in (root / place for place in known if scope_of(place) == "project"):
            raise InstallError(
                f"{folder} leads by a link to {real}, which is not one of this project's {kind}"
                " folders; remove the link, or use --scope user"
            )
    return folder


def server_file(harness_name: str | None, scope: Scope, settings: Settings) -> tuple[Path, McpFile]:
    """Return the harness's config file for servers, preferring one that exists."""
    harness = harness_or_any(harness_name)
    files = [file for file in harness.mcp_files if file.scope == scope]
    if not files:
        raise InstallError(
            f"capscout knows no {scope} file of servers for {harness.title}; use another --harness"
            " or --scope, or leave out --write"
        )
    alike = [file for file in files if file.key == files[0].key]
    file = next((file for file in alike if file.path(settings).exists()), files[0])
    path = file.path(settings)
    if scope == "project" and path.resolve() != project_root(settings).resolve() / file.place:
        raise InstallError(f"{path} is reached by a link, which could lead anywhere")
    return path, file


def _places(harness: Harness, kind: Kind) -> tuple[str, ...]:
    return harness.agents if kind == Kind.AGENT else harness.skills

"""Moves a user's skills from the harnesses' folders to the shelf, which no harness loads."""

import os
import shlex
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path

from attrs import field, frozen

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import UsageError
from capscout.files.changes import Move
from capscout.files.folders import is_folder, walk_tree
from capscout.harnesses import harness_named
from capscout.harnesses.installed.locations import skill_locations
from capscout.harnesses.installed.shelf import (
    Shelved,
    free_folder,
    read_shelf,
    shelf_bytes,
    shelf_file,
)
from capscout.harnesses.installed.walk import IGNORED_FOLDERS, is_skill_file
from capscout.harnesses.paths import shelf_folder
from capscout.install.apply import ChangeSet, open_changes
from capscout.install.errors import InstallError
from capscout.install.shelf.links import original_path, original_text, plan_links
from capscout.settings import Settings


@frozen
class ShelfResult:
    """What `shelve` or `unshelve` did."""

    paths: list[Path] = field(factory=list)  # The skills are now at these paths.
    notes: list[str] = field(factory=list)
    failures: list[str] = field(factory=list)


def shelve(names: Sequence[str], installed: Sequence[Candidate], settings: Settings) -> ShelfResult:
    """Move every copy of each name in the user's folders to the shelf, and remove its links."""
    chosen = (skill for name in names for skill in _movable(name, installed, settings))
    files = dict.fromkeys(os.path.realpath(skill.installation.file) for skill in chosen)
    if not files:
        return ShelfResult()
    with open_shelf(settings) as changes:
        shelf, before = os.path.realpath(shelf_folder(settings)), read_shelf(settings)
        found = _skill_folders_by_file(settings)
        rows, moves, shelf_links = list[Shelved](), {}, {}
        for file in files:
            if file not in found:
                folder = os.path.dirname(file)
                raise InstallError(f"{folder} is reached by a link above it; move it by hand")
            for folder, paths in found[file].items():
                name = free_folder(os.path.basename(folder), settings, [r.folder for r in rows])
                links = {path: original_text(path, before) for path in paths if path != folder}
                origin = folder if folder in paths else None
                rows.append(Shelved(folder=name, origin=origin, links=links))
                if origin:
                    moves[origin] = os.path.join(shelf, name)
                else:  # The folder is outside the harnesses' own, so the shelf only links to it.
                    shelf_links[os.path.join(shelf, name)] = original_path(folder, shelf, before)
        changes.places |= {Path(link): None for row in rows for link in row.links}
        notes = add_moves(changes, [*before, *rows], moves, shelf_links)
        hard_linked = {
            Path(target, path.relative_to(source)): status
            for source, target in moves.items()
            for path in walk_tree(Path(source))
            if (status := path.lstat()).st_nlink > 1 and not is_folder(path)
        }
    for path, status in hard_linked.items():
        if not os.path.samestat(status, path.lstat()):
            notes.append(f"{path} was copied to another disk, so it is no longer a hard link")
    return ShelfResult([row.place(settings) for row in rows], notes)


def open_shelf(settings: Settings) -> AbstractContextManager[ChangeSet]:
    """Lock the shelf and all of the user's skill folders, and collect changes to them."""
    folders = (*_user_folders(settings), shelf_folder(settings))
    return open_changes(settings, [("user", Path(folder, "*")) for folder in folders])


def add_moves(
    changes: ChangeSet, rows: Sequence[Shelved], moves: Mapping[str, str], links: Mapping[str, str]
) -> list[str]:
    """Add these moves and new links, and save `rows` as the shelf's record.

    Return a note on each link outside the moved folders that had to be rewritten.
    """
    settings, notes = changes.settings, []
    shelf = os.path.realpath(shelf_folder(settings))
    plan = plan_links(_user_folders(settings), shelf, read_shelf(settings), rows, links)
    inner: dict[str, dict[str, str]] = {source: {} for source in moves}
    for link, text in plan.rewritten.items():
        parents = Path(link).parents
        if source := next((str(each) for each in parents if str(each) in moves), None):
            inner[source][os.path.relpath(link, source)] = text
        elif changes.places.keys().isdisjoint(parents):
            changes.places[Path(link)] = partial(os.symlink, text)
            notes.append(f"the link {link} now leads to {text}")
    changes.places |= {Path(to): Move(Path(source), inner[source]) for source, to in moves.items()}
    changes.places |= {Path(link): partial(os.symlink, text) for link, text in plan.created.items()}
    changes.write(shelf_file(settings).path, shelf_bytes(plan.rows))
    return notes


def named_skills(name: str, installed: Sequence[Candidate], settings: Settings) -> list[Candidate]:
    """Return the skills with this name, or whose folder or link has it. Raises UsageError."""
    skills = [each for each in installed if each.kind is Kind.SKILL]
    named = [each for each in skills if name in (each.name, os.path.basename(each.path or ""))]
    if not named:
        linked = {skill_file_in(os.path.join(folder, name)) for folder in _user_folders(settings)}
        named = [each for each in skills if each.installation.file in linked]
    if not named:
        raise UsageError(f"no installed skill is named {name!r}; `capscout list` shows them")
    return named


def plugin_refusal(skill: Candidate) -> InstallError:
    """Return the error for a plugin's skill, which says how to switch the plugin off."""
    plugin = shlex.quote(str(skill.installation.plugin))
    store = harness_named(skill.available_in[0]).plugins
    way = store.how_to_disable.format(plugin=plugin) if store else "use the harness's settings"
    return InstallError(f"{skill.name} comes with the plugin {plugin}; to switch that off, {way}")


def skill_file_in(folder: str) -> str | None:
    """Return the real path of a folder's SKILL.md, in any letter case, if it has one."""
    return next((os.path.realpath(p) for p in _children(folder) if is_skill_file(p)), None)


def _movable(name: str, installed: Sequence[Candidate], settings: Settings) -> list[Candidate]:
    """Return the user's own skills of this name, or none if they are on the shelf already."""
    named = named_skills(name, installed, settings)
    by_scope = {each.installation.scope: each for each in named}
    own = [e for e in named if e.installation.scope == "user" and not e.installation.is_command]
    if own or "shelf" in by_scope:
        return own
    if "plugin" in by_scope:
        raise plugin_refusal(by_scope["plugin"])
    what = "a command" if "user" in by_scope else "the project's, or a root's"
    raise InstallError(
        f'{name} is {what}, so it stays. To switch it off: "skillOverrides": {{"{name}":'
        ' "off"} in .claude/settings.local.json; [[skills.config]] with enabled = false in'
        f" Codex's config.toml; or `gemini skills disable {name}`"
    )


def _user_folders(settings: Settings) -> list[str]:
    """Return the real paths of the folders from which harnesses load the user's skills."""
    paths = {os.path.realpath(p.path) for p in skill_locations(settings) if p.scope == "user"}
    return sorted(filter(os.path.isdir, paths))


def _skill_folders_by_file(settings: Settings) -> dict[str, dict[str, list[str]]]:
    """Return {real SKILL.md: {real folder: [each path that leads to the folder]}}."""
    found: dict[str, dict[str, list[str]]] = {}
    folders = _user_folders(settings)
    for folder in folders:
        for path in _children(folder):
            if os.path.basename(path) in IGNORED_FOLDERS or not os.path.isdir(path):
                continue
            if file := skill_file_in(path):
                found.setdefault(file, {}).setdefault(os.path.realpath(path), []).append(path)
            elif not os.path.islink(path) and path not in folders:
                folders.append(path)
    return found


def _children(folder: str) -> list[str]:
    with suppress(OSError):  # A skill in a folder that cannot be listed is not installed.
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    return []

"""Moving a user's skills from the harnesses' folders to the shelf, and back."""

import filecmp
import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from attrs import field, frozen

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import UsageError
from capscout.files.changes import Move, file_maker
from capscout.files.folders import is_folder, walk_tree
from capscout.files.safe_io import resolve_parents
from capscout.harnesses import Scope, harness_named
from capscout.harnesses.installed.locations import skill_locations
from capscout.harnesses.installed.shelf import (
    Shelved,
    free_folder,
    profile_folders,
    read_in_place,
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
class Moved:
    """What `shelve` or `unshelve` did."""

    paths: list[Path] = field(factory=list)  # The skills are now at these paths.
    notes: list[str] = field(factory=list)
    failures: list[str] = field(factory=list)


def shelve(names: Sequence[str], installed: Iterable[Candidate], settings: Settings) -> Moved:
    """Move every copy of each name in the user's folders to the shelf, and remove its links."""
    skills = [each for each in installed if each.kind is Kind.SKILL]
    files = dict.fromkeys(
        os.path.realpath(skill.installation.file)
        for name in names
        for skill in _movable(name, skills, settings)
    )
    if not files:
        return Moved()
    with open_changes(settings, _guarded_places(settings)) as changes:
        shelf, before = os.path.realpath(shelf_folder(settings)), read_shelf(settings)
        entries = _entries_by_file(_homes(settings))
        rows: list[Shelved] = []
        moves, shelf_links = {}, {}
        for file in files:
            if file not in entries:
                raise InstallError(
                    f"{os.path.dirname(file)} is reached by a link to a folder above it;"
                    " move it by hand"
                )
            for folder, paths in entries[file].items():
                name = free_folder(os.path.basename(folder), settings, [r.folder for r in rows])
                links = {path: original_text(path, before) for path in paths if path != folder}
                origin = folder if folder in paths else None
                rows.append(Shelved(folder=name, origin=origin, links=links))
                if origin:
                    moves[origin] = os.path.join(shelf, name)
                else:
                    shelf_links[os.path.join(shelf, name)] = original_path(folder, shelf, before)
        changes.places |= {Path(link): None for row in rows for link in row.links}
        notes = _add_moves(changes, settings, [*before, *rows], moves, shelf_links)
        inodes = _hard_linked_files(moves)
    notes += [
        f"{path} was copied to another disk, so it is no longer a hard link"
        for path, inode in inodes.items()
        if _inode(path) != inode
    ]
    return Moved([row.place(settings) for row in rows], notes)


def unshelve(
    names: Sequence[str] | None, installed: Iterable[Candidate], settings: Settings
) -> Moved:
    """Put the named skills back, or all of them if `names` is None. Nothing is overwritten.

    Of several copies that were shelved from one path, the newest goes back.
    """
    if not (names or os.path.lexists(shelf_file(settings).path)):
        return Moved()
    with open_changes(settings, _guarded_places(settings)) as changes:
        before, result = read_shelf(settings), Moved()
        each_row = ([row] for row in reversed(before))
        leaving: list[Shelved] = []
        for group in _named_rows(names, before, installed, settings) if names else each_row:
            rows = _newest_copies(group, leaving, result.notes, settings)
            if _can_go_back(rows, result, settings):
                leaving += rows
        if names and result.failures:
            raise InstallError(result.failures[0])
        moves: dict[str, str] = {}
        links: dict[str, str] = {}
        for row in leaving:
            place = resolve_parents(row.place(settings))
            if row.origin and not os.path.lexists(row.origin):
                moves[place] = row.origin
            else:  # It is only a link, or the same files have been installed again.
                changes.places[Path(place)] = None
            links |= {path: text for path, text in row.links.items() if not os.path.lexists(path)}
            result.paths.extend(map(Path, row.former_paths))
        if leaving:
            _add_moves(changes, settings, [r for r in before if r not in leaving], moves, links)
    return result


def named_skills(name: str, skills: Sequence[Candidate], settings: Settings) -> list[Candidate]:
    """Return the skills with this name, or whose folder or link has it. Raises UsageError."""
    named = [each for each in skills if name in (each.name, os.path.basename(each.path or ""))]
    if not named:
        linked = {_skill_file(os.path.join(home, name)) for home in _homes(settings)}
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


def _movable(name: str, skills: Sequence[Candidate], settings: Settings) -> list[Candidate]:
    """Return the user's own skills of this name, or none if they are on the shelf already."""
    named = named_skills(name, skills, settings)
    by_scope = {each.installation.scope: each for each in named}
    own = [e for e in named if e.installation.scope == "user" and not e.installation.is_command]
    if own or "shelf" in by_scope:
        return own
    if "plugin" in by_scope:
        raise plugin_refusal(by_scope["plugin"])
    whose = "a command" if "user" in by_scope else "the project's, or a root's"
    raise InstallError(
        f'{name} is {whose}, so it stays. To switch it off: "skillOverrides": {{"{name}":'
        ' "off"} in .claude/settings.local.json; [[skills.config]] with enabled = false in'
        f" Codex's config.toml; or `gemini skills disable {name}`"
    )


def _add_moves(
    changes: ChangeSet,
    settings: Settings,
    rows: Sequence[Shelved],
    moves: Mapping[str, str],
    new_links: Mapping[str, str],
) -> list[str]:
    """Add the moves, the links and the new record. Return a note on each link changed elsewhere."""
    shelf = os.path.realpath(shelf_folder(settings))
    plan = plan_links(_homes(settings), shelf, read_shelf(settings), rows, new_links)
    inner: dict[str, dict[str, str]] = {source: {} for source in moves}
    notes = []
    for link, text in plan.rewritten.items():
        parents = Path(link).parents
        if source := next((str(each) for each in parents if str(each) in moves), None):
            inner[source][os.path.relpath(link, source)] = text
        elif changes.places.keys().isdisjoint(parents):
            changes.places[Path(link)] = partial(os.symlink, text)
            notes.append(f"the link {link} now leads to {text}")
    changes.places |= {Path(to): Move(Path(source), inner[source]) for source, to in moves.items()}
    changes.places |= {Path(link): partial(os.symlink, text) for link, text in plan.created.items()}
    record = shelf_file(settings).path
    changes.places[record] = file_maker(shelf_bytes(plan.rows), like=record)
    return notes


def _hard_linked_files(moves: Mapping[str, str]) -> dict[Path, tuple[int, int]]:
    """Map the future path of each file that has other hard links to its present inode."""
    return {
        Path(target, path.relative_to(source)): _inode(path)
        for source, target in moves.items()
        for folder, _, names in os.walk(source)
        for path in (Path(folder, name) for name in names)
        if path.lstat().st_nlink > 1
    }


def _inode(path: Path) -> tuple[int, int]:
    status = path.lstat()
    return status.st_dev, status.st_ino


def _guarded_places(settings: Settings) -> list[tuple[Scope, Path]]:
    """Return a path in the shelf and in each home, so that all those folders are locked."""
    return [("user", Path(home, "*")) for home in (*_homes(settings), shelf_folder(settings))]


def _homes(settings: Settings) -> list[str]:
    """Return the real paths of the user's skill folders."""
    paths = {os.path.realpath(p.path) for p in skill_locations(settings) if p.scope == "user"}
    return sorted(filter(os.path.isdir, paths))


def _entries_by_file(homes: Iterable[str]) -> dict[str, dict[str, list[str]]]:
    """Map each real skill file to the real folders that have it, and those to their paths here."""
    entries: dict[str, dict[str, list[str]]] = {}
    folders = list(homes)
    for folder in folders:
        for path in _subfolders(folder):
            if file := _skill_file(path):
                entries.setdefault(file, {}).setdefault(os.path.realpath(path), []).append(path)
            elif not os.path.islink(path) and path not in folders:
                folders.append(path)
    return entries


def _subfolders(folder: str) -> Iterator[str]:
    paths = (
        os.path.join(folder, name) for name in _names_in(folder) if name not in IGNORED_FOLDERS
    )
    return filter(os.path.isdir, paths)


def _names_in(folder: str) -> list[str]:
    with suppress(OSError):  # A skill in a folder that cannot be listed is not installed.
        return sorted(os.listdir(folder))
    return []


def _skill_file(folder: str) -> str | None:
    """Return the real path of a folder's SKILL.md, in any letter case, if it has one."""
    paths = (os.path.join(folder, name) for name in _names_in(folder) if is_skill_file(name))
    return next(map(os.path.realpath, paths), None)


def _named_rows(
    names: Sequence[str],
    rows: Sequence[Shelved],
    installed: Iterable[Candidate],
    settings: Settings,
) -> Iterator[list[Shelved]]:
    """Yield the rows that each name stands for, which are this profile's if it has any.

    A path on the shelf stands for that one copy.
    """
    skills = (each for each in installed if each.kind is Kind.SKILL and each.installation.file)
    name_of = {os.path.realpath(each.installation.file): each.name for each in skills}
    by_name: dict[str | None, list[Shelved]] = {}
    for row in rows:
        place = row.place(settings)
        declared = name_of.get(_skill_file(str(place)) or "")
        folder_names = map(os.path.basename, row.former_paths)
        for key in {resolve_parents(place), row.folder, declared, *folder_names}:
            by_name.setdefault(key, []).append(row)
    own_folders = profile_folders(skill_locations(settings), None)
    for name in names:
        key = resolve_parents(settings.cwd / name) if os.sep in name.rstrip(os.sep) else name
        if key in by_name:
            own = [row for row in by_name[key] if not row.is_from_another_profile(own_folders)]
            yield own or by_name[key]
        elif not any(row.is_one_of([name]) for row in read_in_place(settings)):
            raise UsageError(
                f"capscout has shelved nothing named {name!r} in {shelf_folder(settings)}"
            )


def _newest_copies(
    rows: Sequence[Shelved], leaving: Sequence[Shelved], notes: list[str], settings: Settings
) -> list[Shelved]:
    """Return the rows whose paths no newer row claims, and add a note on each of the others."""
    claimed = {path for row in leaving for path in row.former_paths}
    newest = []
    for row in (row for row in reversed(rows) if row not in leaving):
        if claimed.isdisjoint(row.former_paths):
            newest.append(row)
            claimed.update(row.former_paths)
        else:
            notes.append(f"an earlier copy stays at {row.place(settings)}")
    return newest[::-1]


def _can_go_back(rows: Sequence[Shelved], result: Moved, settings: Settings) -> bool:
    """Return whether all the rows' paths are free. If not, add the reason to `result`."""
    for row in rows:
        place = row.place(settings)
        for path in filter(os.path.lexists, row.former_paths):
            is_ours = (
                _is_identical(place, Path(path))
                if path == row.origin
                else os.path.realpath(path) in (row.origin, os.path.realpath(place))
            )
            if is_ours:
                continue
            if _skill_file(path):
                result.notes.append(
                    f"{path} was installed again and is in use, so nothing was moved; the earlier"
                    f" copy stays at {place}. To use that one, shelve the new one and then run"
                    f" `capscout unshelve {shlex.quote(str(place))}`"
                )
            else:
                result.failures.append(f"another thing is at {path}; nothing was moved there")
            return False
    return True


def _is_identical(one: Path, other: Path) -> bool:
    """Return whether two real folders hold the same folders, links and bytes."""

    def outline(top: Path) -> dict[Path, str | bool]:
        return {
            path.relative_to(top): os.readlink(path) if path.is_symlink() else path.is_dir()
            for path in walk_tree(top)
        }

    if not (is_folder(one) and is_folder(other)) or (kinds := outline(one)) != outline(other):
        return False
    files = [name for name, kind in kinds.items() if kind is False]
    return all(filecmp.cmp(one / name, other / name, shallow=False) for name in files)

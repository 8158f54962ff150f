"""Moves skills back from the shelf, a folder that no harness loads, and restores their symlinks."""

import filecmp
import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import UsageError
from capscout.files.folders import is_folder, walk_tree
from capscout.files.safe_io import resolve_parents
from capscout.harnesses.installed.locations import skill_locations
from capscout.harnesses.installed.shelf import (
    Shelved,
    profile_folders,
    read_in_place,
    read_shelf,
    shelf_file,
)
from capscout.harnesses.paths import shelf_folder
from capscout.install.errors import InstallError
from capscout.install.shelf.shelve import ShelfResult, add_moves, open_shelf, skill_file_in
from capscout.settings import Settings


def unshelve(
    names: Sequence[str] | None, installed: Iterable[Candidate], settings: Settings
) -> ShelfResult:
    """Put the named skills back, or all of them if `names` is None.

    Of several copies that were shelved from one path, the newest goes back.
    """
    result = ShelfResult()
    if not (names or os.path.lexists(shelf_file(settings).path)):
        return result
    with open_shelf(settings) as changes:
        before, leaving = read_shelf(settings), list[Shelved]()
        each_row = ([row] for row in reversed(before))
        for group in _named_rows(names, before, installed, settings) if names else each_row:
            rows = _newest_copies(group, leaving, result, settings)
            if all(_can_go_back(row, result, settings) for row in rows):
                leaving += rows
        if names and result.failures:
            raise InstallError(result.failures[0])
        moves, links = dict[str, str](), dict[str, str]()
        for row in leaving:
            shelved = resolve_parents(row.place(settings))
            if row.origin and not os.path.lexists(row.origin):
                moves[shelved] = row.origin
            else:  # The shelf has only a link, or the same files have been installed again.
                changes.places[Path(shelved)] = None
            links |= {path: text for path, text in row.links.items() if not os.path.lexists(path)}
            result.paths.extend(map(Path, row.former_paths))
        if leaving:
            add_moves(changes, [row for row in before if row not in leaving], moves, links)
    return result


def _named_rows(
    names: Sequence[str],
    rows: Sequence[Shelved],
    installed: Iterable[Candidate],
    settings: Settings,
) -> Iterator[list[Shelved]]:
    """Yield the rows for each name, preferring this profile's. A path stands for that one copy."""
    skills = (each for each in installed if each.kind is Kind.SKILL and each.installation.file)
    name_by_file = {os.path.realpath(each.installation.file): each.name for each in skills}
    by_name: dict[str | None, list[Shelved]] = {}
    for row in rows:
        shelved = row.place(settings)
        declared = name_by_file.get(skill_file_in(str(shelved)) or "")
        folder_names = map(os.path.basename, row.former_paths)
        for key in {resolve_parents(shelved), row.folder, declared, *folder_names}:
            by_name.setdefault(key, []).append(row)
    own_folders = profile_folders(skill_locations(settings), None)
    for name in names:
        key = resolve_parents(settings.cwd / name) if os.sep in name.rstrip(os.sep) else name
        if key in by_name:
            own = [row for row in by_name[key] if not row.is_from_another_profile(own_folders)]
            yield own or by_name[key]
        elif not any(row.is_one_of([name]) for row in read_in_place(settings)):
            shelf = shelf_folder(settings)
            raise UsageError(f"capscout has shelved nothing named {name!r} in {shelf}")


def _newest_copies(
    rows: Sequence[Shelved], leaving: Sequence[Shelved], result: ShelfResult, settings: Settings
) -> list[Shelved]:
    """Return the rows whose paths no newer row claims, and add a note on each of the others."""
    claimed, newest = {path for row in leaving for path in row.former_paths}, []
    for row in (row for row in reversed(rows) if row not in leaving):
        if claimed.isdisjoint(row.former_paths):
            newest.append(row)
            claimed.update(row.former_paths)
        else:
            result.notes.append(f"an earlier copy stays at {row.place(settings)}")
    return newest[::-1]


def _can_go_back(row: Shelved, result: ShelfResult, settings: Settings) -> bool:
    """Return whether each former path is free or has the same skill. If not, say so in `result`."""
    shelved = row.place(settings)
    for path in filter(os.path.lexists, row.former_paths):
        if path == row.origin and _is_identical(shelved, Path(path)):
            continue
        if path != row.origin and os.path.realpath(path) in (row.origin, os.path.realpath(shelved)):
            continue
        if skill_file_in(path):
            result.notes.append(
                f"{path} was installed again and is in use, so nothing was moved; the earlier"
                f" copy stays at {shelved}. To use that one, shelve the new one and then run"
                f" `capscout unshelve {shlex.quote(str(shelved))}`"
            )
        else:
            result.failures.append(f"something else is at {path}; nothing was moved there")
        return False
    return True


def _is_identical(one: Path, other: Path) -> bool:
    """Return whether two real folders hold the same folders, links and bytes."""

    def outline(top: Path) -> dict[Path, str | bool]:
        return {
            path.relative_to(top): os.readlink(path) if path.is_symlink() else path.is_dir()
            for path in walk_tree(top)
        }

    if not (is_folder(one) and is_folder(other)) or outline(one) != outline(other):
        return False
    files = [name for name, kind in outline(one).items() if kind is False]
    return all(filecmp.cmp(one / name, other / name, shallow=False) for name in files)

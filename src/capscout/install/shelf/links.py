"""Works out how to keep symbolic links working while skills move to the shelf and back.

Every link is read as if nothing were shelved, with its original text at its original path. If
that text would no longer reach the target, the link gets an absolute one until both are back.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from attrs import evolve

from capscout.files.safe_io import resolve_parents
from capscout.harnesses.installed.shelf import Relink, Shelved


class LinkPlan(NamedTuple):
    rewritten: dict[str, str]  # The new targets, by each link's path before the move.
    created: dict[str, str]
    rows: list[Shelved]  # The shelf's record afterwards, which lists the rewritten links.


def plan_links(
    user_folders: Iterable[str],
    shelf: str,
    before: Sequence[Shelved],
    after: Sequence[Shelved],
    created: Mapping[str, str],
) -> LinkPlan:
    """Plan the links for a change of the shelf's rows from `before` to `after`.

    `created` has the original text of each link to make. All paths are real paths.
    """
    layout = _ShelfLayout(shelf, before, after)
    relinks = {relink.path: relink for row in before for relink in row.relinks}
    plan = LinkPlan({}, {}, [])
    recorded: dict[str, list[Relink]] = {row.folder: [] for row in after}
    present = dict(_links_below([*user_folders, shelf]))
    for path, text in (*present.items(), *created.items()):
        if path in layout.removed:
            continue
        relink = relinks.get(path)
        original = relink.original if relink and relink.current == text else text
        new_path, target = layout.locate(path, original)
        wanted = original if _lexical_target(new_path, original) == target else target
        if path in created:
            plan.created[path] = wanted
        elif wanted != text:
            plan.rewritten[path] = wanted
        owner = layout.shelf_folder_of(new_path) or layout.shelf_folder_of(target)
        if wanted != original and owner in recorded:
            recorded[owner].append(Relink(new_path, original, wanted))
    plan.rows.extend(evolve(row, relinks=tuple(recorded[row.folder])) for row in after)
    return plan


def original_text(link: str, rows: Iterable[Shelved]) -> str:
    """Return what a link said before capscout rewrote it, or else what it says now."""
    text = os.readlink(link)
    relinks = (each for row in rows for each in row.relinks)
    return next((r.original for r in relinks if (r.path, r.current) == (link, text)), text)


def original_path(path: str, shelf: str, rows: Iterable[Shelved]) -> str:
    """Return where a real path would be if nothing were shelved."""
    origins = {os.path.join(shelf, row.folder): row.origin for row in rows if row.origin}
    return _moved(path, origins)


class _ShelfLayout:
    """Where each shelved folder is now, where it was at first, and where it will be."""

    def __init__(self, shelf: str, before: Sequence[Shelved], after: Sequence[Shelved]) -> None:
        self._shelf = shelf
        self._real_place = cache(lambda path: resolve_parents(Path(path)))
        old, new = ({os.path.join(shelf, r.folder): r for r in rows} for rows in (before, after))
        arriving = {place: row for place, row in new.items() if place not in old}
        leaving = {place: row for place, row in old.items() if place not in new}
        self.removed = {link for row in arriving.values() for link in row.links}
        self.removed |= {place for place, row in leaving.items() if not row.origin}
        self._origins = {place: row.origin for place, row in old.items() if row.origin}
        self._moves = {row.origin: place for place, row in arriving.items() if row.origin}
        self._moves |= {place: row.origin for place, row in leaving.items() if row.origin}
        # A path at which something was installed again leads to that, and not to the shelf.
        refilled = {path for row in leaving.values() for path in row.former_paths}
        self._vacated = {
            path: place
            for place, row in new.items()
            for path in row.former_paths
            if place in arriving or not (path in refilled or os.path.lexists(path))
        }

    def locate(self, link: str, original: str) -> tuple[str, str]:
        """Return where a link will be, and where the target of its original text will be."""
        new_path = _moved(link, self._moves)
        target = _lexical_target(_moved(link, self._origins), original)
        vacated = self._vacated
        if folder := self.shelf_folder_of(new_path):
            place = os.path.join(self._shelf, folder)
            if place in self._origins:  # A link within a shelved folder stays within that copy.
                vacated = {**vacated, self._origins[place]: place}
        for prefix in _prefixes(target):
            if (place_now := vacated.get(self._real_place(prefix))) is not None:
                return new_path, place_now + target[len(prefix) :]
        return new_path, target

    def shelf_folder_of(self, path: str) -> str | None:
        inner = path.removeprefix(self._shelf + os.sep)
        return inner.partition(os.sep)[0] if inner != path else None


def _lexical_target(link: str, text: str) -> str:
    return os.path.normpath(os.path.join(os.path.dirname(link), text))


def _prefixes(path: str) -> list[str]:
    """Return a path's folders from the top down, and then the path itself."""
    return [*map(str, reversed(Path(path).parents)), path]


def _moved(path: str, moves: Mapping[str, str]) -> str:
    return next((moves[p] + path[len(p) :] for p in _prefixes(path) if p in moves), path)


def _links_below(folders: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield each link's path and text. A folder that cannot be listed is left as it is."""
    pending = list(folders)
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.is_symlink():
                    yield entry.path, os.readlink(entry.path)
                elif entry.is_dir():
                    pending.append(entry.path)

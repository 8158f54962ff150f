"""Compares a plan's files with the files at its destination, so that no edit is lost.

The comparison is three-way: the version in the lock file, the files on disk, and the new version.
"""

import os
from enum import Enum, auto
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from attrs import evolve

from capscout.core.values.text import listed
from capscout.files.folders import is_folder
from capscout.install.errors import disk_errors
from capscout.install.file_states import (
    FileStates,
    differences,
    folders_above,
    is_generated,
    states_below,
)
from capscout.install.lock_entry import LockEntry, PlacedEntry
from capscout.install.plan import Payload, Plan, with_refusal, with_warning


class OnEdit(Enum):
    """What happens to a file that the plan would write, if it is not as capscout wrote it."""

    REFUSE = auto()
    KEEP = auto()  # Keep the edit if the new version leaves that file alone; otherwise refuse.
    REPLACE = auto()


class _Comparison(NamedTuple):
    replaces: FileStates  # The files on disk that the plan checks, overwrites or deletes.
    kept: set[str]  # The user's edits and additions, which stay.
    at_risk: set[str]  # The user's files that the plan would destroy.


def with_payload(
    plan: Plan,
    payload: Payload,
    on_edit: OnEdit,
    *,
    occupant: LockEntry | None,
    previous: LockEntry | None,
) -> Plan:
    """Return the plan with what it writes, replaces and keeps, or refused if it would lose a file.

    `occupant` is the lock file's entry for the destination. `previous` is the entry that the plan
    updates or restores.
    """
    target, entry = payload.target, payload.target.entry
    if previous is None and occupant and occupant.has_same_source(entry):
        previous = occupant
    replaced = previous or (occupant if on_edit is OnEdit.REPLACE else None)
    # Files that were there before capscout installed anything stay the user's.
    users_own = set(occupant.found_there if occupant else ())
    before = {
        path: state
        for path, state in (replaced.files if replaced else {}).items()
        if path in entry.files or path not in users_own
    }
    with disk_errors():
        replaces, kept, at_risk = _compare(target, before, on_edit)
    differing = differences(replaces, entry.files).keys()
    if linked := _hard_linked(target.path, (differing & replaces) - kept):
        warning = f"other hard links to {listed(linked, 4)} keep the old content"
        plan = with_warning(plan, f"{warning}, and become separate")
    if at_risk and on_edit is not OnEdit.REPLACE:
        plan = with_refusal(plan, _conflict_text(target, sorted(at_risk), previous is not None))
    if not differing:
        plan = evolve(plan, notes=("these very files are already at the destination", *plan.notes))
    written_earlier = occupant.files.keys() - users_own if occupant else set()
    entry = evolve(
        entry,
        ref=entry.ref or (previous.ref if previous else None),
        found_there=tuple(sorted(entry.files.keys() - differing - written_earlier)),
    )
    return evolve(
        plan,
        name=entry.name,
        kind=entry.kind,
        folder=entry.folder or None,
        url=entry.address.url if entry.address else None,
        destination=target.path,
        files=entry.files,
        replaces=replaces,
        kept=tuple(sorted(kept)),
        payload=evolve(payload, target=evolve(target, entry=entry)),
    )


def _compare(target: PlacedEntry, before: FileStates, on_edit: OnEdit) -> _Comparison:
    """Decide which files to touch. An unknown file stays, unless it is in a new one's way."""
    folder, new = target.path, target.entry.files
    present, others = target.read({**new, **before})
    edited = differences(before, present).keys() & differences(present, new)
    edited = {path for path in edited if not is_generated(path)}
    if not target.server_keys and os.path.lexists(folder) and not is_folder(folder):
        return _Comparison(present, set(), edited & present.keys())
    kept = edited - new.keys()  # The new version drops them, so they are now the user's own.
    if on_edit is OnEdit.KEEP and present:
        kept |= edited - differences(before, new).keys()
    touched = differences(present, new).keys() - kept
    written = touched & new.keys()
    needed = {name for path in written for name in (path, *folders_above(path))}
    kept.update(others)
    existing = kept.intersection([*present, *others])
    blocking = {p for p in existing if p in needed or not written.isdisjoint(folders_above(p))}
    in_the_way = states_below(folder, blocking)
    replaces = {path: state for path, state in present.items() if path in new or path not in kept}
    return _Comparison(
        replaces={**replaces, **in_the_way, **_stale_bytecode(folder, touched, others)},
        kept={path for path in kept - blocking if not is_generated(path)},
        at_risk=(edited & present.keys() - kept) | {p for p in in_the_way if not is_generated(p)},
    )


def _stale_bytecode(folder: Path, touched: set[str], others: list[str]) -> FileStates:
    """Return Python's cached copies of the modules that change, which would be out of date."""
    modules = {path.removesuffix(".py") for path in touched if path.endswith(".py")}
    caches = [name for name in others if name.rpartition("/")[2] == "__pycache__"]
    return {
        name: state
        for name, state in states_below(folder, caches if modules else ()).items()
        if (path := PurePosixPath(name)).suffix == ".pyc"
        if str(path.parent.parent / path.name.partition(".")[0]) in modules
    }


def _hard_linked(destination: Path, names: set[str]) -> list[str]:
    """Return the files that have other hard links, which a replacement will separate them from."""
    folder = destination if is_folder(destination) else destination.parent
    files = (name for name in sorted(names) if (folder / name).is_file())
    return [name for name in files if (folder / name).lstat().st_nlink > 1]


def _conflict_text(target: PlacedEntry, paths: list[str], is_same_source: bool) -> str:
    if target.server_keys:
        cause = "was changed since it was written" if is_same_source else "is not from this source"
        return f"the server {target.entry.name} in {target.path} {cause}; --replace overwrites it"
    cause = (
        "were changed since they were installed" if is_same_source else "are not from this source"
    )
    return f"{target.path} has files that {cause} ({listed(paths, 4)}); --replace overwrites them"

"""Removes an installed skill, agent or server. Only files that are as capscout wrote them go."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from attrs import frozen

from capscout.core.candidate import Kind
from capscout.core.errors import FormatError, UsageError
from capscout.core.values.identity import id_within, identity_of
from capscout.core.values.text import listed
from capscout.files.changes import Patch
from capscout.files.folders import is_folder
from capscout.files.formats.needed_skills import skills_needed_by
from capscout.files.safe_io import read_bytes, resolve_parents
from capscout.harnesses import Scope, harness_named
from capscout.install.apply import ChangeSet, open_changes
from capscout.install.destinations import SCOPES
from capscout.install.errors import InstallError
from capscout.install.file_states import is_generated
from capscout.install.lock import Lock, recover_installs
from capscout.install.lock_entry import LockEntry, PlacedEntry
from capscout.scout.resolver import parse_target
from capscout.settings import Settings


@frozen(kw_only=True)
class Removal:
    name: str
    destination: Path
    removed: tuple[str, ...]
    kept: tuple[str, ...]  # The files that were there before, or were edited or added since.
    needed_by: tuple[str, ...]  # The installed skills that refer to it.


def remove(
    name: str, settings: Settings, *, harness: str | None, scope: Scope | None
) -> list[Removal]:
    """Remove every harness's copy of the entry with this name, or with this source."""
    recover_installs(settings)
    found = _find(name, settings, harness, scope)
    with open_changes(settings, [(each.scope, each.path) for each in found]) as changes:
        if _find(name, settings, harness, scope) != found:
            raise InstallError(f"another capscout has just changed {name}; try again")
        return [add_removal(each, changes) for each in found]


def add_removal(target: PlacedEntry, changes: ChangeSet) -> Removal:
    """Add the removal of a lock entry, and of its files that are still as they were written."""
    entry, path = target.entry, target.path
    present, others = target.read(entry.files)
    source = id_within(entry.absolute_source(changes.settings), entry.folder)
    is_its_own_source = os.path.realpath(source.removeprefix("file:")) == os.path.realpath(path)
    has_its_shape = target.server_keys or entry.is_one_file != is_folder(path)
    removed = [
        name
        for name, state in entry.files.items()
        if has_its_shape and not is_its_own_source and name not in entry.found_there
        if name in present and present[name].sha256 == state.sha256
    ]
    kept = sorted({*present, *others}.difference(removed))
    if removed and all(map(is_generated, kept)):
        removed, kept = [*removed, *kept], []
    if removed and target.server_keys:
        changes.edit(path, partial(target.with_server, None))
    elif removed:
        changes.places[path] = None if entry.is_one_file else Patch(dict.fromkeys(removed))
    changes.set_lock_entry(target, None)
    return Removal(
        name=entry.name,
        destination=path,
        removed=tuple(removed),
        kept=tuple(kept),
        needed_by=_dependents(target, changes.lock(target.scope))
        if entry.kind == Kind.SKILL
        else (),
    )


def _find(
    name: str, settings: Settings, harness: str | None, scope: Scope | None
) -> list[PlacedEntry]:
    wanted_source = name
    with suppress(UsageError):
        wanted_source = identity_of(parse_target(name, settings.cwd).id)

    def matches(entry: LockEntry) -> bool:
        if harness and entry.harness != harness_named(harness).name:
            return False
        source = entry.absolute_source(settings)
        ids = map(identity_of, (source, id_within(source, entry.folder)))
        return entry.name == name or wanted_source in ids

    locks = [Lock(each, settings) for each in ([scope] if scope else SCOPES)]
    found = [each for lock in locks for each in lock.installed if matches(each.entry)]
    if not found:
        errors = "".join(f"; {error}" for lock in locks for error in lock.invalid)
        raise InstallError(f"capscout did not install {name!r}, so it leaves it alone{errors}")
    if len({(each.scope, each.entry.name, each.entry.kind) for each in found}) > 1:
        paths = listed(str(each.path) for each in found)
        raise InstallError(f"{name} is at {paths}; choose one by its name, --scope or --harness")
    return found


def _dependents(skill: PlacedEntry, lock: Lock) -> tuple[str, ...]:
    """Return the names of the installed skills, of any installer, that need this one."""
    folders = {each.path for each in lock.installed if each.entry.harness == skill.entry.harness}
    folders.update(skill.path.parent.glob("*"))
    names = set()
    for folder in folders - {skill.path}:
        entry, files = lock.at(resolve_parents(folder)), {}
        for path in entry.files if entry else ["SKILL.md"]:
            with suppress(OSError, FormatError):
                files[path] = read_bytes(folder / path)
        if any(each.name == skill.path.name for each in skills_needed_by(files)):
            names.add(folder.name)
    return tuple(sorted(names))

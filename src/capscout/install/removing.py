"""Remove what capscout wrote, and nothing else."""

import os
from contextlib import suppress
from pathlib import Path

from attrs import evolve, frozen

from capscout.core.candidate import Kind
from capscout.core.errors import UsageError
from capscout.core.values.identity import id_within, identity_of
from capscout.core.values.text import listed
from capscout.files.transaction import Patch
from capscout.files.trees import is_folder
from capscout.harnesses import Scope, harness_named
from capscout.install.applying import Changes, changing
from capscout.install.contents import is_litter
from capscout.install.destinations import SCOPES
from capscout.install.errors import InstallError
from capscout.install.lock import Locked, read_lock, settled
from capscout.install.siblings import dependents_of
from capscout.scout.target import candidate_named
from capscout.settings import Settings


@frozen(kw_only=True)
class Removal:
    name: str
    destination: Path
    removed: tuple[str, ...]
    kept: tuple[str, ...]  # there before, or edited or added since, so not capscout's to delete
    needed_by: tuple[str, ...] = ()  # The installed skills that refer to it.


def remove(
    name: str, settings: Settings, *, harness: str | None, scope: Scope | None
) -> list[Removal]:
    """Remove every harness's copy of the entry with this name, or with this source."""
    settled(settings)
    named = _named(name, settings, harness, scope)
    places = [(at, place.parent if entry.server else place) for at, place, entry in named]
    with changing(settings, places) as changes:
        if _named(name, settings, harness, scope) != named:
            raise InstallError(f"another capscout has just changed {name}; try again")
        return [
            evolve(
                add_removal(at, place, entry, settings, changes),
                needed_by=tuple(dependents_of(place, changes.lock(at)))
                if entry.kind == Kind.SKILL
                else (),
            )
            for at, place, entry in named
        ]


def _named(
    name: str, settings: Settings, harness: str | None, scope: Scope | None
) -> list[tuple[Scope, Path, Locked]]:
    source = name
    with suppress(UsageError):
        source = identity_of(candidate_named(name, settings.cwd).id)

    def is_named(entry: Locked) -> bool:
        whole = entry.source_here(settings)
        ids = map(identity_of, (whole, id_within(whole, entry.folder)))
        is_its = not harness or entry.harness == harness_named(harness).name
        return is_its and (entry.name == name or source in ids)

    locks = {each: read_lock(each, settings) for each in ([scope] if scope else SCOPES)}
    named = [
        (at, *item)
        for at, lock in locks.items()
        for item in lock.entries.items()
        if is_named(item[1])
    ]
    if not named:
        faults = "".join(f"; {fault}" for lock in locks.values() for fault in lock.faults)
        raise InstallError(f"capscout did not install {name!r}, so it leaves it alone{faults}")
    if len({(at, entry.name, entry.kind) for at, _, entry in named}) > 1:
        places = listed(str(destination) for _, destination, _ in named)
        raise InstallError(f"{name} is at {places}; choose one by its name, --scope or --harness")
    return named


def add_removal(
    scope: Scope, place: Path, entry: Locked, settings: Settings, changes: Changes
) -> Removal:
    """Add the removal of the entry, and of its files that are still as they were written."""
    present, others = entry.survey(place, entry.files, scope, settings)
    in_shape = entry.server or entry.is_one_file != is_folder(place)
    source = id_within(entry.source_here(settings), entry.folder)
    is_its_own_source = os.path.realpath(source.removeprefix("file:")) == os.path.realpath(place)
    ours = [
        path
        for path, state in entry.files.items()
        if in_shape and path in present and present[path].sha256 == state.sha256
        if path not in entry.found_there and not is_its_own_source
    ]
    kept = sorted({*present, *others}.difference(ours))
    if ours and all(map(is_litter, kept)):
        ours, kept = [*ours, *kept], []
    if ours and entry.server:
        changes.set_server(entry.server_place(scope, settings), None)
    elif ours:
        changes.places[place] = None if entry.is_one_file else Patch(dict.fromkeys(ours))
    changes.entries.setdefault(scope, {})[place] = None
    destination = place.parent if entry.server else place
    return Removal(name=entry.name, destination=destination, removed=tuple(ours), kept=tuple(kept))

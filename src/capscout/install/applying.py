"""Carry out an approved plan: all of it, or none."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from attrs import evolve

from capscout.core.errors import CapscoutError
from capscout.files.files import real_place
from capscout.files.transaction import Change, Edit, Make, Patch, commit, file_of, guarded
from capscout.files.trees import is_folder
from capscout.harnesses import Scope
from capscout.harnesses.installed.origins import directory_name
from capscout.harnesses.installed.shelf import Shelved, read_shelf, shelf_bytes, shelf_file
from capscout.install.contents import state_of
from capscout.install.destinations import lock_path
from capscout.install.errors import InstallError, on_disk
from capscout.install.local_sources import remember_sources
from capscout.install.lock import Lock, Locked, settled
from capscout.install.plan import Plan, PlanSet, RestorePlan
from capscout.install.servers import ServerPlace
from capscout.settings import Settings
from capscout.sources.git import remember_host


def apply_plan(plan: Plan | PlanSet | RestorePlan, *, approved: str) -> tuple[Path, ...]:
    """Write the bytes that were scanned, and give their destinations. Raises InstallError.

    `approved` is the digest that a person agreed to. Nothing is fetched, and nothing is run.
    """
    plans = (plan,) if isinstance(plan, Plan) else plan.plans
    for each in plans:
        if each.refusal:
            raise InstallError(f"{each.name} was not installed: {each.refusal}")
    if not _approves(approved.strip().lower().removeprefix("sha256:"), plan.digest, plans):
        raise InstallError(
            "the approved digest is not this plan's: the source, the destination or an option has"
            " changed, so nothing was installed; look at the plan again"
        )
    places = [(each.scope, each.destination) for each in plans if each.destination]
    if places:
        with changing(plans[0].settings, places) as changes:
            for each in plans:
                add_plan(each, changes)
        with suppress(CapscoutError):  # `restore` then says how to name the host
            for each in plans:
                remember_host(each.source, each.settings)
            remember_sources((each.entry for each in plans if each.entry), plans[0].settings)
    return tuple(place for _, place in places)


def _approves(approved: str, digest: str, plans: Sequence[Plan]) -> bool:
    """Whether `approved` is the digest. Once a plan is done, only its first half must match."""
    digest = digest.removeprefix("sha256:")
    is_done = not any(plan.changes for plan in plans)
    return approved == digest or not plans or (is_done and approved[:-32] == digest[:32])


class Changes:
    """All that one command changes, gathered so that each shared file is written once."""

    def __init__(self, settings: Settings) -> None:
        self.places: dict[Path, Change] = {}
        self.entries: dict[Scope, dict[Path, Locked | None]] = {}
        self.shelved: list[Shelved] = []
        self._settings = settings
        self._locks: dict[Scope, Lock] = {}

    def lock(self, scope: Scope) -> Lock:
        """Return the lock file as it was before these changes."""
        if scope not in self._locks:
            self._locks[scope] = Lock(scope, self._settings)
        return self._locks[scope]

    def edit(self, path: Path, rewrite: Callable[[bytes | None], bytes | None]) -> None:
        """Add an `Edit` of the file, after any that it already has."""
        path = path.resolve()
        if isinstance(earlier := self.places.get(path), Edit):
            self.places[path] = Edit(lambda data: rewrite(earlier.rewrite(data)))
        else:
            self.places[path] = Edit(rewrite)

    def set_server(self, place: ServerPlace, entry: Mapping[str, object] | None) -> None:
        self.edit(place.file, lambda data: place.edited(data or b"", entry))

    def with_records(self) -> dict[Path, Change]:
        """Return the changes, followed by those to the shelf's record and to the lock files."""
        settings, files = self._settings, {}
        if self.shelved:
            files[shelf_file(settings).path] = shelf_bytes([*read_shelf(settings), *self.shelved])
        for scope, entries in self.entries.items():
            files[self.lock(scope).path] = self.lock(scope).text_with(entries)
        return self.places | {path: _replacing_with(data) for path, data in files.items()}


def _replacing_with(content: bytes) -> Edit:
    return Edit(lambda _: content)


@contextmanager
def changing(settings: Settings, places: Sequence[tuple[Scope, Path]]) -> Iterator[Changes]:
    """Lock these places, yield a collector of changes, and commit them when the block ends."""
    settled(settings)
    locks = [lock_path(scope, settings) for scope in sorted({scope for scope, _ in places})]
    anchor, changes = locks[-1].parent, Changes(settings)  # the user's, which every project sees
    with on_disk(), guarded(anchor, [*locks, *(place for _, place in places)]):
        yield changes
        if whole := changes.with_records():
            commit(anchor, whole)


def add_plan(plan: Plan, changes: Changes) -> None:
    """Add the plan's writes, after checking that its destination is still as the plan found it."""
    settings, scope, entry, destination = plan.settings, plan.scope, plan.entry, plan.destination
    if not (entry and destination):
        return
    held = {p: state_of(c, entry.files[p].executable) for p, c in plan.content.items()}
    if (held, entry.files) != (plan.files, plan.files):
        raise InstallError(f"{plan.name}: the plan was altered after it was made")
    lock, home = changes.lock(scope), entry.home(scope, settings)
    key = lock.destination(entry)
    expected = key.parent if entry.server else destination if plan.to_the_shelf else key
    is_taken = plan.to_the_shelf and (os.path.lexists(destination) or key != home)
    present = entry.survey(key, {**plan.files, **plan.replaces}, scope, settings).files
    if destination != expected or is_taken or present != plan.replaces:
        raise InstallError(f"{destination} has changed since the plan was made; make a new one")
    if plan.to_the_shelf:
        changes.shelved.append(Shelved(folder=destination.name, origin=real_place(key)))
    if plan.changes and entry.server:
        changes.set_server(entry.server_place(scope, settings), entry.server)
    elif plan.changes:
        changes.places[destination] = _patch_for(plan, entry, destination)
    if lock.at(key) != entry:
        changes.entries.setdefault(scope, {})[key] = evolve(
            entry,
            installed_at=datetime.now(UTC).replace(microsecond=0),
            directory=directory_name(home.parent, settings) if scope == "user" else None,
        )


def _patch_for(plan: Plan, entry: Locked, destination: Path) -> Change:
    def make(name: str, like: Path | None) -> Make:
        executable, mode = plan.files[name].executable, plan.modes.get(name, 0o777)
        return file_of(plan.content[name], executable=executable, like=like, mode=mode)

    if entry.is_one_file:
        return make(min(plan.files), destination)
    if os.path.lexists(destination) and not is_folder(destination):
        return Patch({"": None} | {name: make(name, None) for name in plan.files})
    changed = plan.changes
    files = {
        name: None
        if how == "removed"
        else make(name, destination / name if how == "changed" else None)
        for name, how in changed.items()
    }
    return Patch(files, unchanged=plan.replaces.keys() - changed - set(plan.kept))

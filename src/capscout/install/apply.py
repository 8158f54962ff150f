"""Carries out approved plans. All of one command's writes succeed together, or none is made."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path

from attrs import evolve

from capscout.core.errors import CapscoutError
from capscout.files.changes import Change, Edit, Patch, Replacement, file_maker
from capscout.files.folders import is_folder
from capscout.files.transaction import commit, commit_lock
from capscout.harnesses import Scope
from capscout.harnesses.installed.origins import directory_name
from capscout.harnesses.installed.shelf import Shelved, read_shelf, shelf_bytes, shelf_file
from capscout.install.destinations import lock_path
from capscout.install.errors import InstallError, disk_errors
from capscout.install.file_states import state_of
from capscout.install.lock import Lock, recover_installs
from capscout.install.lock_entry import LockEntry, PlacedEntry
from capscout.install.lock_planner import remember_local_sources
from capscout.install.plan import Payload, Plan, PlanSet, RestorePlan
from capscout.settings import Settings
from capscout.sources.git import remember_host


def apply_plan(plan: Plan | PlanSet | RestorePlan, *, approved: str) -> tuple[Path, ...]:
    """Write the bytes that were scanned, and return their destinations. Raises InstallError.

    `approved` is the digest that a person agreed to. Nothing is fetched, and nothing is run.
    """
    plans = (plan,) if isinstance(plan, Plan) else plan.plans
    for each in plans:
        if each.refusal:
            raise InstallError(f"{each.name} was not installed: {each.refusal}")
    given, digest = (d.strip().lower().removeprefix("sha256:") for d in (approved, plan.digest))
    # Once a plan has been carried out, only the half of its digest for the outcome still matches.
    is_done = given[:-32] == digest[:32] and not any(each.changes for each in plans)
    if plans and not (given == digest or is_done):
        raise InstallError(
            "the approved digest is not this plan's: the source, the destination or an option has"
            " changed, so nothing was installed; look at the plan again"
        )
    destinations = [(each.scope, each.destination) for each in plans if each.destination]
    if payloads := [each.payload for each in plans if each.payload]:
        settings = payloads[0].settings
        with open_changes(settings, destinations) as changes:
            for each in plans:
                add_plan(each, changes)
        with suppress(CapscoutError):  # If this fails, `restore` says how to name the source.
            for each in plans:
                remember_host(each.source, settings)
            remember_local_sources((each.target.entry for each in payloads), settings)
    return tuple(path for _, path in destinations)


class ChangeSet:
    """Collects all that one command changes, so that each shared file is written only once."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.places: dict[Path, Change] = {}
        self.shelved: list[Shelved] = []
        self.lock = cache(partial(Lock, settings=settings))  # As it was before these changes.
        self._entries: dict[Scope, dict[str, LockEntry | None]] = {}

    def edit(self, path: Path, rewrite: Callable[[bytes | None], bytes | None]) -> None:
        """Rewrite a file that other programs write too, after any earlier edit of it."""
        path = path.resolve()
        if isinstance(earlier := self.places.get(path), Edit):
            self.places[path] = Edit(lambda data: rewrite(earlier.rewrite(data)))
        else:
            self.places[path] = Edit(rewrite)

    def write(self, path: Path, content: bytes) -> None:
        self.edit(path, lambda _: content)

    def set_lock_entry(self, target: PlacedEntry, entry: LockEntry | None) -> None:
        self._entries.setdefault(target.scope, {})[target.key] = entry

    def write_records(self) -> None:
        """Add the changes to the shelf's record and to the lock files, which must come last."""
        if self.shelved:
            rows = [*read_shelf(self.settings), *self.shelved]
            self.write(shelf_file(self.settings).path, shelf_bytes(rows))
        for scope, entries in self._entries.items():
            self.write(self.lock(scope).path, self.lock(scope).bytes_with(entries))


@contextmanager
def open_changes(settings: Settings, paths: Sequence[tuple[Scope, Path]]) -> Iterator[ChangeSet]:
    """Lock these paths against other processes, and commit the changes when the block ends."""
    recover_installs(settings)
    lock_files = [lock_path(scope, settings) for scope in sorted({scope for scope, _ in paths})]
    # The journal goes beside the user's lock file if that is involved, as every project sees it.
    journal_folder, changes = lock_files[-1].parent, ChangeSet(settings)
    with disk_errors(), commit_lock(journal_folder, [*lock_files, *(path for _, path in paths)]):
        yield changes
        changes.write_records()
        if changes.places:
            commit(journal_folder, changes.places)


def add_plan(plan: Plan, changes: ChangeSet) -> None:
    """Add the plan's writes, after checking that its destination is still as the plan found it."""
    payload, destination = plan.payload, plan.destination
    if not (payload and destination):
        return
    entry, lock = payload.target.entry, changes.lock(plan.scope)
    actual = {p: state_of(c, entry.files[p].executable) for p, c in payload.content.items()}
    if not actual == entry.files == plan.files:
        raise InstallError(f"{plan.name}: the plan was altered after it was made")
    target = lock.place(entry)
    present, _ = target.read({**plan.files, **plan.replaces})
    is_free = not os.path.lexists(destination) if payload.to_shelf else destination == target.path
    if not (is_free and target == payload.target and present == plan.replaces):
        raise InstallError(f"{destination} has changed since the plan was made; make a new one")
    if payload.to_shelf:
        changes.shelved.append(Shelved(folder=destination.name, origin=target.key))
    if plan.changes and target.server_keys:
        changes.edit(target.path, partial(target.with_server, entry.server))
    elif plan.changes:
        changes.places[destination] = _change_for(plan, payload, destination)
    if lock.at(target.key) != entry:
        directory = directory_name(target.directory, changes.settings)
        now = datetime.now(UTC).replace(microsecond=0)
        entry = evolve(
            entry, installed_at=now, directory=directory if plan.scope == "user" else None
        )
        changes.set_lock_entry(target, entry)


def _change_for(plan: Plan, payload: Payload, destination: Path) -> Change:
    def make(name: str, like: Path | None = None) -> Replacement:
        executable, mode = plan.files[name].executable, payload.modes.get(name, 0o777)
        return file_maker(payload.content[name], executable=executable, like=like, mode=mode)

    if payload.target.entry.is_one_file:
        return make(min(plan.files), like=destination)
    if os.path.lexists(destination) and not is_folder(destination):
        return Patch({"": None} | {name: make(name) for name in plan.files})
    files: dict[str, Replacement] = dict.fromkeys(plan.changes)
    for name in files.keys() & plan.files:
        files[name] = make(name, like=destination / name if name in plan.replaces else None)
    return Patch(files, unchanged=plan.replaces.keys() - files - set(plan.kept))

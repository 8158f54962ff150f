"""Carrying out a plan that was approved, and no other; all of it, or none."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from attrs import evolve

from capscout.core.errors import CapscoutError
from capscout.disk.transaction import Change, Edit, commit, file_of, guarded
from capscout.disk.trees import copy_tree
from capscout.harnesses import Scope
from capscout.harnesses.shelved import Shelved, read_shelf, real_place, shelf_bytes, shelf_file
from capscout.install.contents import state_of
from capscout.install.destinations import lock_path
from capscout.install.errors import InstallError, on_disk
from capscout.install.lock import Locked, read_lock, settled
from capscout.install.plan import Plan, PlanSet, RestorePlan
from capscout.install.servers import ServerPlace
from capscout.settings import Settings
from capscout.sources.git.trust import remember_host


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
        with changing(plans[0]._settings, places) as changes:
            for each in plans:
                add_plan(each, changes)
        with suppress(CapscoutError):  # `restore` then says how to name the host
            for each in plans:
                remember_host(each.source, each._settings)
    return tuple(place for _, place in places)


def _approves(approved: str, digest: str, plans: Sequence[Plan]) -> bool:
    """Once a plan is carried out, nothing is left to lose, and only the first half still holds."""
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

    def edit(self, path: Path, rewrite: Callable[[bytes | None], bytes | None]) -> None:
        """Add an `Edit` of the file, after any that it already has."""
        path = path.resolve()
        if isinstance(earlier := self.places.get(path), Edit):
            self.places[path] = Edit(lambda data: rewrite(earlier.rewrite(data)))
        else:
            self.places[path] = Edit(rewrite)

    def set_server(self, place: ServerPlace, entry: Mapping[str, object] | None) -> None:
        self.edit(place.file, lambda data: place.edited(data or b"", entry))

    def whole(self) -> dict[Path, Change]:
        settings, files = self._settings, {}
        if self.shelved:
            files[shelf_file(settings).path] = shelf_bytes([*read_shelf(settings), *self.shelved])
        for scope, entries in self.entries.items():
            lock = read_lock(scope, settings)
            files[lock.path.resolve()] = lock.text_with(entries)
        return self.places | {path: file_of(data, like=path) for path, data in files.items()}


@contextmanager
def changing(settings: Settings, places: Sequence[tuple[Scope, Path]]) -> Iterator[Changes]:
    """No other capscout changes these places within the block; its changes are made at its end."""
    settled(settings)
    locks = [lock_path(scope, settings) for scope in sorted({scope for scope, _ in places})]
    anchor, changes = locks[-1].parent, Changes(settings)  # the user's, which every project sees
    with on_disk(), guarded(anchor, [*locks, *(place for _, place in places)]):
        yield changes
        if whole := changes.whole():
            commit(anchor, whole)


def add_plan(plan: Plan, changes: Changes) -> None:
    settings, scope, entry, destination = plan._settings, plan.scope, plan._entry, plan.destination
    if not (entry and destination):
        return
    held = {p: state_of(c, entry.files[p].executable) for p, c in plan._bytes.items()}
    if (held, entry.files) != (plan.files, plan.files):
        raise InstallError(f"{plan.name}: the plan was altered after it was made")
    key = entry.destination(scope, settings)
    expected = key.parent if entry.server else destination if plan._to_the_shelf else key
    is_taken = plan._to_the_shelf and (destination.exists() or key != entry.home(scope, settings))
    if destination != expected or is_taken or entry.present(scope, settings) != plan.replaces:
        raise InstallError(f"{destination} has changed since the plan was made; make a new one")
    if plan._to_the_shelf:
        changes.shelved.append(Shelved(folder=destination.name, origin=real_place(key)))
    if plan.changes and entry.server:
        changes.set_server(entry.server_place(scope, settings), entry.server)
    elif plan.changes:
        changes.places[destination] = partial(_make, plan, entry, destination)
    if read_lock(scope, settings).at(key) != entry:
        now = datetime.now(UTC).replace(microsecond=0)
        changes.entries.setdefault(scope, {})[key] = evolve(entry, installed_at=now)


def _make(plan: Plan, entry: Locked, destination: Path, new: Path) -> None:
    for name in {*plan.files, *plan.kept}:
        path, old = (new, destination) if entry.is_one_file else (new / name, destination / name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if name not in plan.kept:
            file_of(plan._bytes[name], executable=plan.files[name].executable)(path)
        elif name in plan.replaces:
            copy_tree(old, path)

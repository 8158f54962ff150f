"""Decide what a plan writes: the thing's name, its files, and what they replace."""

import os
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, auto
from pathlib import Path, PurePosixPath
from typing import TypeVar

from attrs import evolve, frozen

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import FormatError
from capscout.core.values.text import listed, printable
from capscout.files.trees import is_folder
from capscout.harnesses.installed.shelf import Shelved, free_folder
from capscout.harnesses.targets import slug_of
from capscout.inspection.facts import definition
from capscout.inspection.reading import Reading
from capscout.install.contents import (
    Contents,
    Survey,
    changes,
    folders_above,
    is_litter,
    is_plain,
    state_of,
    states_below,
)
from capscout.install.destinations import NAME, harness_or_any, project_root
from capscout.install.errors import InstallError, on_disk
from capscout.install.lock import Lock, Locked
from capscout.install.plan import Plan
from capscout.install.subject import Subject

T = TypeVar("T")

_ALREADY_THERE = "these very files are already at the destination"


class Edits(Enum):
    """What happens to a file that the plan would write, if it is not as capscout wrote it."""

    REFUSE = auto()
    KEEP = auto()  # It is kept if the new version leaves that file alone, and refused otherwise.
    REPLACE = auto()


@frozen
class Comparison:
    """A three-way comparison of the installed version, the files on disk and the new version."""

    replaces: Contents  # The files on disk that the plan checks, overwrites or deletes.
    kept: frozenset[str]  # The user's edits and additions, which stay.
    at_risk: frozenset[str]  # The user's files that the plan would destroy.


def compare(
    place: Path, found: Survey, before: Contents, new: Contents, edits: Edits
) -> Comparison:
    """Decide which files at `place` to touch. An unknown one stays, unless it is in the way."""
    present = found.files
    edited = {
        p for p in changes(before, present).keys() & changes(present, new) if not is_litter(p)
    }
    if os.path.lexists(place) and not is_folder(place):
        return Comparison(present, frozenset(), frozenset(edited & present.keys()))
    kept = edited - new.keys()  # The new version drops them, so they are now the user's own.
    if edits is Edits.KEEP and present:
        kept |= edited - changes(before, new).keys()
    touched = changes(present, new).keys() - kept
    written = touched & new.keys()
    needed = {name for path in written for name in (path, *folders_above(path))}
    kept.update(found.others)
    existing = kept.intersection([*present, *found.others])
    blocking = {p for p in existing if p in needed or not written.isdisjoint(folders_above(p))}
    in_the_way = states_below(place, blocking)
    replaces = {p: state for p, state in present.items() if p in new or p not in kept}
    return Comparison(
        replaces={**replaces, **in_the_way, **_stale_bytecode(place, touched, found.others)},
        kept=frozenset(path for path in kept - blocking if not is_litter(path)),
        at_risk=frozenset(
            (edited & present.keys() - kept) | {p for p in in_the_way if not is_litter(p)}
        ),
    )


def _stale_bytecode(place: Path, touched: set[str], others: list[str]) -> Contents:
    """Return Python's cached copies of the modules that change, which would be out of date."""
    modules = {path.removesuffix(".py") for path in touched if path.endswith(".py")}
    caches = [name for name in others if name.rpartition("/")[2] == "__pycache__"]
    return {
        name: state
        for name, state in states_below(place, caches if modules else ()).items()
        if (path := PurePosixPath(name)).suffix == ".pyc"
        if str(path.parent.parent / path.name.partition(".")[0]) in modules
    }


def locked_as(plan: Plan, subject: Subject, reading: Reading, name: str, files: Contents) -> Locked:
    scheme, _, path = plan.source.partition(":")
    root, source = f"{project_root(plan.settings)}{os.sep}", plan.source
    if scheme in ("file", "git") and plan.scope == "project" and f"{path}{os.sep}".startswith(root):
        inner = path[len(root) :].replace(os.sep, "/") or "."  # the same in every clone
        source = f"git:./{inner}" if scheme == "git" else f"file:{inner}"
    return Locked(
        name=name,
        kind=plan.kind,
        harness=plan.harness,
        source=source,
        address=subject.address,
        found_by=subject.source.name if subject.source else None,
        ref=subject.candidate.distribution.ref,
        pin=plan.pin,
        license=reading.inspection.candidate.license,
        files=dict(files),
    )


def entry_for(plan: Plan, subject: Subject, reading: Reading, name: str | None) -> Locked:
    """Return the lock entry for a skill or an agent. Its own files name it, unless `name` does."""
    fetched, source = reading.fetched, plan.source
    own = _definition(reading.inspection.candidate, reading)
    name = name or (own.name if NAME.fullmatch(own.name) else slug_of(own.name))
    if not name or plan.pin is None:
        raise InstallError(f"{source} has no name to give a folder, or no files to put in one")
    files = {p: state_of(c, p in fetched.executable) for p, c in sorted(fetched.files.items())}
    entry = evolve(locked_as(plan, subject, reading, name, files), kind=own.kind)
    harness = harness_or_any(entry.harness)
    if entry.kind == Kind.AGENT and harness.agents:
        suffix = "." + harness.agent_suffix.rpartition(".")[2]
        is_its_file = entry.is_one_file and min(entry.files).lower().endswith(suffix)
        if entry.is_one_file if harness.agents_are_folders else not is_its_file:
            file = "a Markdown file" if suffix == ".md" else "a TOML file"
            form = "a folder with a SKILL.md" if harness.agents_are_folders else file
            raise InstallError(f"an agent of {harness.title} is {form}, and {source} is not")
    if entry.is_one_file:
        file_name = entry.name + harness.agent_suffix
        entry = evolve(entry, files=dict.fromkeys([file_name], *entry.files.values()))
    return entry


def _definition(candidate: Candidate, reading: Reading) -> Candidate:
    try:
        own = definition(candidate, candidate.kind, reading.fetched.files)
    except FormatError as error:
        raise InstallError(f"{candidate.id}: no harness could load it: {error}") from None
    if own is None:
        raise InstallError(f"{candidate.id} is not one {candidate.kind}; name its file or folder")
    return own


def with_files(
    plan: Plan, entry: Locked, lock: Lock, edits: Edits, previous: Locked | None
) -> Plan:
    """Return the plan with its destination. `previous` is the entry that it updates or restores."""
    destination = lock.destination(entry)
    earlier = lock.at(destination)
    ours = previous or (earlier if earlier and earlier.is_from(entry) else None)
    replaced = ours or (earlier if edits is Edits.REPLACE else None)
    before = dict(replaced.files) if replaced else {}
    for path in earlier.found_there if earlier else ():
        if path not in entry.files:
            before.pop(path, None)
    found = entry.survey(destination, entry.files | before, plan.scope, plan.settings)
    with on_disk():
        comparison = compare(destination, found, before, entry.files, edits)
    at_risk = [] if edits is Edits.REPLACE else sorted(comparison.at_risk)
    differing = changes(comparison.replaces, entry.files)
    # Files that were there before capscout was stay their owner's.
    written = earlier.files.keys() - earlier.found_there if earlier else set()
    overwritten = (differing.keys() & comparison.replaces) - comparison.kept
    if linked := _hard_linked(destination, overwritten):
        note = f"other hard links to {listed(linked, 4)} keep the old content, and become separate"
        plan = plan.with_warning(printable(note))
    refusals = _refusals(entry, destination, at_risk, ours)
    return evolve(
        plan,
        name=entry.name,
        kind=entry.kind,
        destination=destination.parent if entry.server else destination,
        files=entry.files,
        replaces=comparison.replaces,
        kept=tuple(sorted(comparison.kept)),
        notes=plan.notes if differing else (_ALREADY_THERE, *plan.notes),
        refusal=plan.refusal or next(map(printable, refusals), None),
        entry=evolve(
            entry,
            ref=entry.ref or (ours.ref if ours else None),
            found_there=tuple(sorted(entry.files.keys() - differing - written)),
        ),
    )


def _hard_linked(place: Path, names: Iterable[str]) -> list[str]:
    """Return the files that have other names too. Writing into one would change those as well."""
    paths = {name: (place if is_folder(place) else place.parent) / name for name in sorted(names)}
    return [name for name, path in paths.items() if path.is_file() and path.lstat().st_nlink > 1]


def renamed(by_path: Mapping[str, T], entry: Locked) -> Mapping[str, T]:
    """Key a one-file agent's value by the name that its file gets."""
    return dict(zip(entry.files, by_path.values(), strict=False)) if entry.is_one_file else by_path


def on_the_shelf(plan: Plan) -> Plan:
    entry, settings = plan.entry, plan.settings
    if not entry or entry.kind != Kind.SKILL:
        return evolve(plan, refusal=plan.refusal or "only a skill can go on the shelf")
    if plan.destination != (home := entry.home("user", settings)):
        return plan  # it is there already
    if os.path.lexists(home):
        move = f"it is already at {home}; `capscout shelve {entry.name}` moves it"
        return evolve(plan, refusal=plan.refusal or move)
    place = Shelved(folder=free_folder(entry.name, settings)).place(settings)
    return evolve(plan, destination=place, to_the_shelf=True)


def _refusals(entry: Locked, place: Path, at_risk: list[str], ours: Locked | None) -> Iterator[str]:
    if odd := [repr(path) for path in entry.files if not is_plain(path)]:
        yield f"it has files that are not safe to write: {listed(odd, 4)}"
    if at_risk and entry.server:
        whose = "was changed since it was written" if ours else "is not from this source"
        yield f"the server {entry.name} in {place.parent} {whose}; --replace overwrites it"
    elif at_risk:
        whose = "were changed since they were installed" if ours else "are not from this source"
        yield f"{place} has files that {whose} ({listed(at_risk, 4)}); --replace overwrites them"

"""Describe skills of `npx skills` or `gh skill`, or copied by hand, for an update to take over."""

import hashlib
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import FormatError
from capscout.core.locations import Provenance
from capscout.files.files import real_place
from capscout.files.formats.front_matter import read_page, table_of
from capscout.files.threads import run_blocking
from capscout.harnesses import HARNESSES, Scope
from capscout.harnesses.installed.origins import OURS
from capscout.install.contents import is_litter, state_at
from capscout.install.destinations import NAME, SCOPES
from capscout.install.errors import InstallError
from capscout.install.lock import Locked
from capscout.install.planning import Planner
from capscout.install.subject import Subject
from capscout.scout.by_name import only_one, synced_skills
from capscout.sources.folder import read_path

BY_HAND = "hand"

# npx leaves these out of what it copies.
_NOT_COPIED = ("metadata.json", "README.md")


class Foreign(NamedTuple):
    """An installed skill that capscout did not install."""

    installer: str
    scope: Scope
    place: Path
    entry: Locked
    files_hash: str | None

    def read_files(self) -> dict[str, bytes]:
        """Return its regular files, without those that its installer leaves out of its hash."""
        return {
            path: content
            for path, content in read_path(self.place).files.items()
            if not (is_litter(path) or (self.place / path).is_symlink())
            if {".git", "node_modules"}.isdisjoint(path.split("/"))
        }

    def entry_with(self, paths: Iterable[str]) -> Locked:
        """Return its entry as if capscout had written these files, as they now are."""
        return evolve(self.entry, files={path: state_at(self.place / path) for path in paths})

    def is_unedited(self, files: Mapping[str, bytes]) -> bool:
        """Whether they still have the hash that their installer noted."""
        whole = hashlib.sha256()
        for path in sorted(files, key=_as_javascript_sorts):
            whole.update(os.fsencode(path) + files[path])
        return self.files_hash in (whole.hexdigest(), _tree_hash(files, self.place))

    def is_current(
        self, files: Mapping[str, bytes], upstream: Mapping[str, bytes], is_unedited: bool
    ) -> bool:
        """Whether it has upstream's files, apart from what its installer leaves out or adds.

        In a folder that may have been edited, a file that upstream lacks is taken for the user's.
        """
        paths = {path for path in upstream if path in files or path not in _NOT_COPIED}
        paths.update(files if is_unedited else ())
        return all(
            _comparable(path, files.get(path)) == _comparable(path, upstream.get(path))
            for path in paths
            if not is_litter(path)
        )


async def installed_by_others(planner: Planner, names: Collection[str] = ()) -> list[Foreign]:
    """Return other installers' skills, and those of `names` that are copies of synced skills."""
    skills = [
        (skill, Path(skill.path))
        for skill in (await planner.scout.installed()).candidates
        if skill.kind is Kind.SKILL and skill.path and NAME.fullmatch(Path(skill.path).name)
    ]
    found = []
    for skill, place in skills:
        told = skill.installation.provenance
        if told is None and place.name in names and place.is_dir():
            told = await _copied_from(skill, place, planner)
        if told and told.installer != OURS:
            found += await run_blocking(list, _foreign(skill, place, told, planner))
    return found


async def _copied_from(skill: Candidate, place: Path, planner: Planner) -> Provenance | None:
    """Return the synced skill whose every file the folder has, byte for byte."""
    files, matches = (await run_blocking(read_path, place)).files, {}
    for candidate in await synced_skills(planner.settings):
        if candidate.body == skill.body:
            theirs = (await planner.read(Subject(candidate), None)).whole.fetched.files
            if theirs.items() <= files.items():
                matches[candidate] = theirs
    if not (source := only_one(place.name, list(matches))):
        return None
    files_hash = await run_blocking(_tree_hash, matches[source], place)
    return Provenance(BY_HAND, source.id, ref=source.distribution.ref, files_hash=files_hash)


def _foreign(
    thing: Candidate, place: Path, told: Provenance, planner: Planner
) -> Iterator[Foreign]:
    for scope in SCOPES:
        for harness in (None, *(each.name for each in HARNESSES if each.skills)):
            entry = Locked(
                name=place.name,
                kind=Kind.SKILL,
                harness=harness,
                source=told.source,
                folder=thing.name if told.folder is None else told.folder,
                ref=told.ref,
                pin=None,
                files={},
            )
            try:
                if real_place(at := planner.lock(scope).destination(entry)) == str(place):
                    yield Foreign(told.installer, scope, at, entry, told.files_hash)
                    return
            except InstallError:
                continue  # The harness has no such folder, or the lock file is damaged.


def _comparable(path: str, data: bytes | None) -> object:
    """Return a file's content without the metadata that `gh skill` adds to a SKILL.md."""
    if data is None or path.lower() != "skill.md":
        return data
    try:
        page = read_page(data)
    except FormatError:
        return data
    fields = dict(page.fields or {})
    metadata = table_of(fields.pop("metadata", None))
    return (
        fields,
        {k: v for k, v in metadata.items() if not k.startswith(("github", "localpath"))},
        page.body,
    )


def _as_javascript_sorts(path: str) -> tuple[list[tuple[int, str]], str]:
    """Return a key that sorts as `localeCompare` does: marks, digits, letters, and then case."""
    return [("_-./".find(c) % 5, c) for c in path.lower()], path.swapcase()


def _tree_hash(files: Mapping[str, bytes], folder: Path) -> str:
    """Return the hash that git would give the folder."""

    def named(kind: bytes, content: bytes) -> bytes:
        return hashlib.sha1(b"%b %d\0%b" % (kind, len(content), content)).digest()

    rows = {}
    for name in {path.partition("/")[0] for path in files}:
        if name in files:
            mode = b"100755" if (folder / name).stat().st_mode & 0o100 else b"100644"
            rows[os.fsencode(name)] = mode, named(b"blob", files[name])
        else:
            inner = {p.partition("/")[2]: c for p, c in files.items() if p.startswith(f"{name}/")}
            rows[os.fsencode(f"{name}/")] = (
                b"40000",
                bytes.fromhex(_tree_hash(inner, folder / name)),
            )
    listing = (
        b"%b %b\0%b" % (rows[key][0], key.rstrip(b"/"), rows[key][1]) for key in sorted(rows)
    )
    return named(b"tree", b"".join(listing)).hex()

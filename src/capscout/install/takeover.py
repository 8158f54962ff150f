"""Lets an update take over a skill that `npx skills` or `gh skill` installed, or a person copied.

Only files that are surely the other installer's are replaced, which its own hash can prove.
"""

import hashlib
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import product
from pathlib import Path

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import FormatError
from capscout.core.locations import Provenance
from capscout.files.formats.front_matter import normalised_keys, read_markdown
from capscout.files.threads import run_blocking
from capscout.harnesses import HARNESSES
from capscout.harnesses.installed.origins import OURS
from capscout.install.conflicts import OnEdit
from capscout.install.destinations import PLAIN_NAME, SCOPES
from capscout.install.errors import InstallError
from capscout.install.file_states import is_generated, state_at
from capscout.install.lock_entry import LockEntry, PlacedEntry
from capscout.install.lock_planner import LockPlanner
from capscout.install.plan import Payload, Plan, with_refusal
from capscout.install.planner import Planner
from capscout.scout.resolver import only_original, synced_skills
from capscout.sources.folder import read_path

_NOT_COPIED_BY_NPX = ("metadata.json", "README.md")

# Skills that capscout did not install, each under a made-up lock entry with no pin and no files.
ForeignSkills = Mapping[PlacedEntry, Provenance]


async def foreign_skills(planner: Planner, names: Collection[str]) -> ForeignSkills:
    """Return other installers' skills, and any named skill that is a copy of a synced one."""
    found = {}
    for skill in (await planner.scout.installed()).candidates:
        path, provenance = Path(skill.path or ""), skill.installation.provenance
        if skill.kind is not Kind.SKILL or not PLAIN_NAME.fullmatch(path.name):
            continue
        if provenance is None and path.name in names and path.is_dir():
            provenance = await _copied_from(skill, path, planner)
        if provenance is None or provenance.installer == OURS:
            continue
        if placed := await run_blocking(_placed, skill, path, provenance, planner):
            found[placed] = provenance
    return found


async def plan_takeover(
    skill: PlacedEntry,
    provenance: Provenance,
    planner: LockPlanner,
    on_edit: OnEdit,
    *,
    is_named: bool,
) -> tuple[Plan, Payload, LockEntry] | None:
    """Plan the skill's newest version. Also return an entry for the files that it replaces.

    Return None for a skill that is up to date, unless the user has named it to take it over.
    """
    folder, installer = skill.path, provenance.installer

    def entry_with(paths: Iterable[str]) -> LockEntry:
        return evolve(skill.entry, files={path: state_at(folder / path) for path in paths})

    files = await run_blocking(_hashed_files, folder)
    is_unedited = provenance.files_hash in await run_blocking(_folder_hashes, files, folder)
    entry = await run_blocking(entry_with, files if is_unedited else ())
    plan, payload = await planner.newest(entry, on_edit)
    # In a folder that may have been edited, a file that upstream lacks counts as the user's.
    compared = {path for path in payload.content if path in files or path not in _NOT_COPIED_BY_NPX}
    is_current = all(
        _without_gh_metadata(path, files) == _without_gh_metadata(path, payload.content)
        for path in compared.union(entry.files)
        if not is_generated(path)
    )
    if is_current and not is_named:
        return None
    if is_current and not is_unedited:
        entry = await run_blocking(entry_with, files.keys() & payload.content)
        plan, payload = await planner.newest(entry, on_edit)
    elif not is_unedited and on_edit is not OnEdit.REPLACE:
        plan, payload = await planner.newest(entry, OnEdit.REPLACE)
        doubt = f"it may have been edited since it was installed by {installer}"
        plan = with_refusal(plan, f"{doubt}; --replace overwrites it")
    return plan, payload, entry


async def _copied_from(skill: Candidate, folder: Path, planner: Planner) -> Provenance | None:
    """Return the synced skill whose every file the folder has, byte for byte."""
    files, matches = (await run_blocking(read_path, folder)).files, {}
    for candidate in await synced_skills(planner.settings):
        if candidate.body == skill.body:
            theirs = (await planner.fetch(candidate, None)).whole.fetched.files
            if theirs.items() <= files.items():
                matches[candidate] = theirs
    if not (source := only_original(folder.name, list(matches))):
        return None
    files_hash = await run_blocking(_git_tree_hash, matches[source], folder)
    return Provenance("hand", source.id, ref=source.distribution.ref, files_hash=files_hash)


def _placed(
    skill: Candidate, folder: Path, provenance: Provenance, planner: Planner
) -> PlacedEntry | None:
    """Find the scope and harness for which capscout itself would install into this folder."""
    harnesses = (None, *(each.name for each in HARNESSES if each.skills))
    for scope, harness in product(SCOPES, harnesses):
        entry = LockEntry(
            name=folder.name,
            kind=Kind.SKILL,
            harness=harness,
            source=provenance.source,
            folder=skill.name if provenance.folder is None else provenance.folder,
            ref=provenance.ref,
            pin=None,
            files={},
        )
        with suppress(InstallError):  # The harness has no such folder, or the lock is damaged.
            if (placed := planner.lock(scope).place(entry)).key == str(folder):
                return placed
    return None


def _hashed_files(folder: Path) -> dict[str, bytes]:
    """Return the folder's regular files, except for any that installers do not hash."""
    return {
        path: content
        for path, content in read_path(folder).files.items()
        if not (is_generated(path) or (folder / path).is_symlink())
        if {".git", "node_modules"}.isdisjoint(path.split("/"))
    }


def _without_gh_metadata(path: str, files: Mapping[str, bytes]) -> object:
    """Return a file's content for comparing, without what `gh skill` adds to a SKILL.md."""
    if path in files and path.lower() == "skill.md":
        with suppress(FormatError):
            page = read_markdown(files[path])
            fields = dict(page.fields or {})
            metadata = normalised_keys(fields.pop("metadata", None)).items()
            own = {key: v for key, v in metadata if not key.startswith(("github", "localpath"))}
            return fields, own, page.body
    return files.get(path)


def _folder_hashes(files: Mapping[str, bytes], folder: Path) -> tuple[str, str]:
    """Return both hashes that installers record: npx's SHA-256 of the files, and git's tree id."""

    def as_javascript_sorts(path: str) -> tuple[list[tuple[int, str]], str]:
        # `localeCompare` puts punctuation before digits and letters, and compares case last.
        return [("_-./".find(c) % 5, c) for c in path.lower()], path.swapcase()

    joined = b"".join(os.fsencode(p) + files[p] for p in sorted(files, key=as_javascript_sorts))
    return hashlib.sha256(joined).hexdigest(), _git_tree_hash(files, folder)


def _git_tree_hash(files: Mapping[str, bytes], folder: Path) -> str:
    def object_id(kind: bytes, content: bytes) -> bytes:
        return hashlib.sha1(b"%b %d\0%b" % (kind, len(content), content)).digest()

    rows = {}  # Git sorts a folder as if its name ended in a slash.
    for name in {path.partition("/")[0] for path in files}:
        raw = os.fsencode(name)
        if name in files:
            mode = b"100755" if (folder / name).stat().st_mode & 0o100 else b"100644"
            rows[raw] = b"%b %b\0%b" % (mode, raw, object_id(b"blob", files[name]))
        else:
            inner = {p.partition("/")[2]: c for p, c in files.items() if p.startswith(f"{name}/")}
            tree = bytes.fromhex(_git_tree_hash(inner, folder / name))
            rows[raw + b"/"] = b"40000 %b\0%b" % (raw, tree)
    return object_id(b"tree", b"".join(rows[key] for key in sorted(rows))).hex()

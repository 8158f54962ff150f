"""Finds where an installed skill, agent or server came from, using any installer's lock file.

A name alone proves nothing, since anyone can reuse one. An entry in capscout's lock file applies to
files with the same content, and to whatever is at the path where it was installed. Errors in that
lock file are not reported here; the installer and the audit report them.
"""

import hashlib
import os
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from attrs import evolve

from capscout.core.candidate import Candidate
from capscout.core.errors import CapscoutError, FormatError
from capscout.core.locations import Provenance
from capscout.files.formats.filetree import line_end_variants
from capscout.files.formats.provenance import PROJECT_LOCK, read_skills_lock, user_locks
from capscout.files.safe_io import cause_of, read_bytes
from capscout.harnesses.config_files import ConfigFiles, as_table, as_tables
from capscout.harnesses.harness import Harness
from capscout.harnesses.installed.walk import is_skill_file, name_on_disk
from capscout.harnesses.paths import Scope, project_folders, user_path
from capscout.harnesses.table import HARNESSES, SHARED_SKILLS
from capscout.settings import Settings

OURS = "capscout"  # The value of `Provenance.installer` for what capscout installed.
LOCK_NAME = "capscout.lock"
MAX_LOCK_BYTES = 32 * 1024 * 1024

_NO_HARNESS = Harness("", "", skills=SHARED_SKILLS)

_LockRow = Mapping[str, Any]


class Origin(NamedTuple):
    provenance: Provenance
    is_proven: bool = True  # An unproven origin matches a policy's deny rules, not its allow rules.
    is_managed: bool = True  # False for a copy that its installer does not know about.

    def added_to(self, candidate: Candidate) -> Candidate:
        installation = evolve(
            candidate.installation,
            origin=self.provenance.origin,
            origin_is_claimed=not self.is_proven,
            provenance=self.provenance if self.is_managed else candidate.installation.provenance,
        )
        licence = candidate.license or self.provenance.licence
        return evolve(candidate, installation=installation, license=licence)


class Origins:
    """Looks up installed files in the lock files, each of which it reads once."""

    def __init__(self, configs: ConfigFiles) -> None:
        self._configs = configs
        self._settings = configs.settings

    def of_file(self, file: str, scopes: Set[str]) -> Origin | None:
        """Return the origin of the skill or agent with this main file, which is in these scopes."""
        ours = self._from_our_lock(file, scopes)
        best = max(ours, key=lambda origin: (origin.is_managed, origin.is_proven), default=None)
        if best and best.is_managed and best.is_proven:
            return best
        return self._from_another_lock(file, scopes) or best

    def rows_named(self, name: str, scope: str) -> list[_LockRow]:
        """Return the entries of capscout's lock file for this name and scope."""
        return [row for at, row, _ in self._our_rows if (at, row.get("name")) == (scope, name)]

    def _from_our_lock(self, file: str, scopes: Set[str]) -> Iterator[Origin]:
        # A project's lock file is untrusted, so it never applies to user-level files.
        is_in_project = scopes & {"project", "nested", "shelf"}
        folder, name = os.path.dirname(file), name_on_disk(file)
        main = _hashes(file) if self._our_rows else set()
        for scope, row, locked in self._our_rows:
            if scope == "project" and not is_in_project:
                continue
            is_managed = row.get("name") == name and self._was_installed_here(
                scope, row, file, scopes
            )
            if is_managed or not main.isdisjoint(locked.values()):
                unchanged = (
                    sha256 in (main if len(locked) == 1 else _hashes(os.path.join(folder, path)))
                    for path, sha256 in locked.items()
                )
                # An installed skill may be edited, but if every file differs it is another skill.
                is_proven = any(unchanged) if is_managed else all(unchanged)
                yield Origin(provenance_of(row), is_proven, is_managed)

    def _was_installed_here(self, scope: Scope, row: _LockRow, file: str, scopes: Set[str]) -> bool:
        """Return whether the file is where the lock entry was installed, or is linked there."""
        if "shelf" in scopes:
            return scope == "user"
        harness = next((h for h in HARNESSES if h.name == row.get("harness")), _NO_HARNESS)
        find_folder = harness.agent_folder if row.get("kind") == "agent" else harness.skill_folder
        folder = find_folder(scope, self._settings)
        path = os.path.dirname(file) if is_skill_file(file) else file
        if folder is None or os.path.realpath(folder / os.path.basename(path)) != path:
            return False
        return is_same_directory(str(row.get("directory") or ""), folder, self._settings)

    def _from_another_lock(self, file: str, scopes: Set[str]) -> Origin | None:
        """Look up a skill by name in other installers' lock files.

        Those record no path, but install to the shared skills folder, so the copy there is
        compared.
        """
        name, theirs = name_on_disk(file), self._other_locks
        scope: Scope = "project" if "project" in scopes and name in theirs["project"] else "user"
        is_in_scope = scope == "project" or scopes & {"user", "shelf"}
        if not (is_in_scope and is_skill_file(file) and name in theirs[scope]):
            return None
        shared = _NO_HARNESS.skill_folder(scope, self._settings)
        original = _hashes(os.path.join(shared or "", name, os.path.basename(file)))
        if not original or not original.isdisjoint(_hashes(file)):
            return Origin(theirs[scope][name])
        # If capscout installed the shared copy, the other installer's entry may mean either file.
        is_ours = self.rows_named(name, scope)
        return Origin(theirs[scope][name], is_proven=False) if is_ours else None

    @cached_property
    def _our_rows(self) -> list[tuple[Scope, _LockRow, dict[str, str]]]:
        """Return (scope, entry, file hashes) for each entry in capscout's lock files."""
        locks = ConfigFiles(self._settings)
        folders: dict[Scope, str] = {
            "project": project_folders(self._settings)[-1],
            "user": str(self._settings.data_dir),
        }
        return [
            (scope, row, _locked_hashes(row))
            for scope, folder in folders.items()
            for row in as_tables(
                locks.read(f"{folder}/{LOCK_NAME}", MAX_LOCK_BYTES).get("installed")
            )
        ]

    @cached_property
    def _other_locks(self) -> dict[Scope, dict[str, Provenance]]:
        settings = self._settings
        return {
            "project": self._read([Path(each, PROJECT_LOCK) for each in project_folders(settings)]),
            "user": self._read(list(user_locks(settings.home, settings.env))),
        }

    def _read(self, paths: list[Path]) -> dict[str, Provenance]:
        """Read other installers' lock files. The first that has a name wins."""
        known: dict[str, Provenance] = {}
        for path in filter(os.path.lexists, reversed(paths)):
            try:
                found, errors = read_skills_lock(read_bytes(path))
            except (OSError, FormatError) as error:
                found, errors = {}, [cause_of(error)]
            known |= found
            for message in errors:
                self._configs.add_error(str(path), message)
        return known


def provenance_of(row: _LockRow) -> Provenance:
    source, folder, licence = (row.get(key) for key in ("source", "folder", "license"))
    return Provenance(OURS, str(source), str(folder or ""), licence=str(licence or "") or None)


def directory_name(folder: Path, settings: Settings) -> str:
    """Return a folder's path for the user's lock file, starting with `~` so that it is portable."""
    is_at_home = folder.is_relative_to(settings.home)
    return Path("~", folder.relative_to(settings.home)).as_posix() if is_at_home else str(folder)


def is_same_directory(locked: str | None, folder: Path, settings: Settings) -> bool:
    """Return whether a lock entry's `directory` is this folder. An empty one matches any folder."""
    if not locked or "\0" in locked:
        return not locked
    return os.path.realpath(user_path(locked, settings)) == os.path.realpath(folder)


def _locked_hashes(row: _LockRow) -> dict[str, str]:
    return {
        path: str(as_table(state).get("normalized") or as_table(state).get("sha256"))
        for path, state in as_table(row.get("files")).items()
    }


def _hashes(file: str) -> set[str]:
    """Return the hashes of the file with each kind of line ending, since git may convert them."""
    with suppress(OSError, ValueError, CapscoutError):
        content = read_bytes(file)
        return {hashlib.sha256(c).hexdigest() for c in (content, *line_end_variants(content))}
    return set()

"""Find where an installed skill, agent or server came from, in the lock files of any installer.

A name alone proves nothing, since anyone can reuse one. An entry of capscout's lock file applies
to what has its content, and to what lies at the place where it was installed.
"""

import hashlib
import os
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from attrs import evolve

from capscout.core.errors import CapscoutError, FormatError
from capscout.core.locations import Installation, Provenance
from capscout.files.files import cause_of, read_bytes
from capscout.files.formats.filetree import line_end_variants
from capscout.files.formats.other_locks import PROJECT_LOCK, read_other_lock, user_locks
from capscout.harnesses.config_files import ConfigFiles, as_items, as_table
from capscout.harnesses.harness import Harness, Scope, user_path
from capscout.harnesses.known import HARNESSES, SHARED_SKILLS
from capscout.harnesses.walk import is_skill_file
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.harnesses.servers.launch import Launch

OURS = "capscout"
LOCK_NAME = "capscout.lock"

_NO_HARNESS = Harness("", "", skills=SHARED_SKILLS)


class Origin(NamedTuple):
    provenance: Provenance
    is_proven: bool = True  # if not, it can get a candidate denied, but never allowed
    is_managed: bool = True  # false for a copy, which its installer does not know

    def added_to(self, installation: Installation) -> Installation:
        return evolve(
            installation,
            origin=self.provenance.origin,
            origin_is_claimed=not self.is_proven,
            provenance=self.provenance if self.is_managed else installation.provenance,
        )


class _Entry(NamedTuple):
    """An entry of capscout's lock file. The installer and the audit report its faults."""

    scope: Scope
    row: Mapping[str, Any]
    hashes: Mapping[str, str]  # of its files, by path

    @property
    def provenance(self) -> Provenance:
        source, folder, licence = (self.row.get(key) for key in ("source", "folder", "license"))
        return Provenance(OURS, str(source), str(folder or ""), licence=str(licence or "") or None)


class Origins:
    def __init__(self, files: ConfigFiles) -> None:
        self._files = files

    def of_file(self, file: str, scopes: Set[str]) -> Origin | None:
        """Return the origin of the skill or agent with this main file, which lies in these scopes.

        A project's lock file is a stranger's, so it says nothing of the user's own things.
        """
        locks: list[Scope] = ["project"] if scopes & {"project", "nested", "shelf"} else []
        entries = [e for e in self._entries if e.scope in (*locks, "user")]
        ours = self._matching(entries, file, scopes) if entries else ()
        best = max(ours, key=lambda origin: (origin.is_managed, origin.is_proven), default=None)
        if best and best.is_managed and best.is_proven:
            return best
        return self._of_another_installer(file, scopes) or best

    def of_server(self, name: str, scope: str, launch: "Launch") -> Origin | None:
        """Return the origin of a server that starts, or reaches, what its namesake's entry does."""
        from capscout.harnesses.servers.launch import read_launch  # Its package imports this file.

        for entry in self._entries:
            if (entry.scope, entry.row.get("name")) == (scope, name):
                with suppress(FormatError):
                    locked = read_launch(entry.row.get("server"))
                    is_same = (locked.command, locked.url) == (launch.command, launch.url)
                    if is_same and launch.args[: len(locked.args)] == locked.args:
                        return Origin(entry.provenance)
        return None

    def _matching(self, entries: list[_Entry], file: str, scopes: Set[str]) -> Iterator[Origin]:
        folder, name, main = os.path.dirname(file), name_on_disk(file), _hashes(file)
        for entry in entries:
            is_home = entry.row.get("name") == name and self._is_home(entry, file, scopes)
            hashes = entry.hashes
            if is_home or not main.isdisjoint(hashes.values()):
                unchanged = (
                    sha256 in (main if len(hashes) == 1 else _hashes(os.path.join(folder, path)))
                    for path, sha256 in hashes.items()
                )
                # The user may edit what was installed. With no file left, it is another thing.
                is_proven = any(unchanged) if is_home else all(unchanged)
                yield Origin(entry.provenance, is_proven, is_managed=is_home)

    def _is_home(self, entry: _Entry, file: str, scopes: Set[str]) -> bool:
        if "shelf" in scopes:
            return entry.scope == "user"
        harness = next((h for h in HARNESSES if h.name == entry.row.get("harness")), _NO_HARNESS)
        find = harness.agent_folder if entry.row.get("kind") == "agent" else harness.skill_folder
        folder, locked = find(entry.scope, self._files.settings), entry.row.get("directory")
        if folder is None or not _lies_in(folder, file):
            return False
        return is_same_directory(str(locked or ""), folder, self._files.settings)

    def _of_another_installer(self, file: str, scopes: Set[str]) -> Origin | None:
        """Their entries hold no place. They keep a skill in the shared folder, if it is there."""
        name = name_on_disk(file)
        scope: Scope = (
            "project" if "project" in scopes and name in self._theirs["project"] else "user"
        )
        is_in_scope = scope == "project" or scopes & {"user", "shelf"}
        if not (is_in_scope and is_skill_file(file) and name in self._theirs[scope]):
            return None
        shared = _NO_HARNESS.skill_folder(scope, self._files.settings)
        original = _hashes(os.path.join(shared or "", name, os.path.basename(file)))
        if not original or not original.isdisjoint(_hashes(file)):
            return Origin(self._theirs[scope][name])
        # If capscout installed the one in the shared folder, their entry may be about either.
        is_ours = any((e.scope, e.row.get("name")) == (scope, name) for e in self._entries)
        return Origin(self._theirs[scope][name], is_proven=False) if is_ours else None

    @cached_property
    def _entries(self) -> list[_Entry]:
        settings = self._files.settings
        locks = ConfigFiles(settings)
        folders: dict[Scope, str] = {
            "project": self._files.projects[-1],
            "user": str(settings.data_dir),
        }
        return [
            _Entry(scope, row, _locked_hashes(row))
            for scope, folder in folders.items()
            for row in map(as_table, as_items(locks.read(f"{folder}/{LOCK_NAME}").get("installed")))
        ]

    @cached_property
    def _theirs(self) -> dict[Scope, dict[str, Provenance]]:
        settings, projects = self._files.settings, self._files.projects
        return {
            "project": self._read([os.path.join(each, PROJECT_LOCK) for each in projects]),
            "user": self._read(list(map(str, user_locks(settings.home, settings.env)))),
        }

    def _read(self, paths: list[str]) -> dict[str, Provenance]:
        """Read other installers' lock files. The first that has a name wins."""
        known: dict[str, Provenance] = {}
        for path in filter(os.path.lexists, reversed(paths)):
            try:
                found, faults = read_other_lock(read_bytes(path))
            except (OSError, FormatError) as error:
                found, faults = {}, [cause_of(error)]
            known |= found
            for fault in faults:
                self._files.refuse(path, fault)
        return known


def name_on_disk(file: str) -> str:
    folder, name = os.path.split(file)
    return os.path.basename(folder) if is_skill_file(name) else name.partition(".")[0]


def directory_name(folder: Path, settings: Settings) -> str:
    """Return a harness's folder as the user's lock file has it: from `~`, to suit any machine."""
    is_at_home = folder.is_relative_to(settings.home)
    return Path("~", folder.relative_to(settings.home)).as_posix() if is_at_home else str(folder)


def is_same_directory(locked: str | None, folder: Path, settings: Settings) -> bool:
    """Whether an entry with this `directory` is for this profile. One with none suits them all."""
    if not locked or "\0" in locked:
        return not locked
    return os.path.realpath(user_path(locked, settings)) == os.path.realpath(folder)


def _lies_in(folder: Path, file: str) -> bool:
    """Whether the folder holds this skill or agent, or a link to it."""
    place = os.path.dirname(file) if is_skill_file(file) else file
    return os.path.realpath(folder / os.path.basename(place)) == place


def _locked_hashes(row: Mapping[str, Any]) -> dict[str, str]:
    files = as_table(row.get("files"))
    return {
        path: str(as_table(state).get("normalized") or as_table(state).get("sha256"))
        for path, state in files.items()
    }


def _hashes(file: str) -> set[str]:
    """Return the file's hash as it is, and as it was before a checkout converted its line ends."""
    with suppress(OSError, ValueError, CapscoutError):
        content = read_bytes(file)
        return {hashlib.sha256(c).hexdigest() for c in (content, *line_end_variants(content))}
    return set()

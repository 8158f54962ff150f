"""Data classes that describe what an install, update or restore would do.

A person approves a plan by its digest, a hash that changes whenever the planned result changes.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import asdict, evolve, field, frozen

from capscout.core.candidate import Kind, Pin
from capscout.core.protocols.inspection import RunsHere
from capscout.core.risk.findings import Finding, Unread, Verdict
from capscout.core.values.jsonable import to_jsonable
from capscout.core.values.text import printable
from capscout.harnesses import Scope
from capscout.install.file_states import FileStates, differences, is_generated
from capscout.install.lock_entry import PlacedEntry
from capscout.scout.inspect import LIMITATIONS
from capscout.settings import Settings

VERSION = 1
DIGEST_PROVES = "The digest identifies the files and the destination, not who agreed to them."


@frozen(kw_only=True)
class Payload:
    """What `apply_plan` writes: the bytes that were scanned, and their entry for the lock file."""

    target: PlacedEntry  # The lock entry to record, and the path where the harness loads it.
    content: Mapping[str, bytes] = field(hash=False)
    modes: Mapping[str, int] = field(hash=False)  # The widest permissions that a file may get.
    settings: Settings = field(eq=False)
    to_shelf: bool = False  # Write to the shelf instead, where only capscout finds the skill.


@frozen(kw_only=True)
class Plan:
    """What installing one candidate for one harness would do.

    A skill or an agent has `files` and a `destination`. Other kinds have a `command` or a `config`.
    """

    name: str
    kind: Kind
    source: str
    folder: str | None = None  # The skill's folder inside the source.
    url: str | None = None  # Where a web site serves it.
    pin: Pin | None
    harness: str | None
    scope: Scope
    destination: Path | None = None
    files: FileStates = field(factory=dict, hash=False)
    replaces: FileStates = field(factory=dict, hash=False)  # The installed files, by path.
    kept: tuple[str, ...] = ()  # The user's edits and additions, which stay as they are.
    needed_by: tuple[str, ...] = ()  # If this is a dependency, the skills that require it.
    command: str | None = None
    config: str | None = None
    config_file: Path | None = None
    secrets: tuple[str, ...] = ()  # The names of the environment variables that a server needs.
    verdict: Verdict | None
    findings: tuple[Finding, ...]
    unread: tuple[Unread, ...]  # The files that could not be scanned.
    runs_here: RunsHere
    notes: tuple[str, ...]
    warnings: tuple[str, ...] = ()  # The notes to show even when many plans are summarised.
    refusal: str | None = None  # Why the plan cannot be applied.
    payload: Payload | None = field(default=None, repr=False)  # None if nothing is written.

    @property
    def changes(self) -> dict[str, str]:
        """Every path that the plan changes, with `added`, `removed` or `changed`."""
        found = differences(self.replaces, self.files)
        return {path: how for path, how in found.items() if path not in self.kept}

    @property
    def digest(self) -> str:
        """Two joined hashes: one of the result, and one of the result plus the files overwritten.

        The first stays the same once the plan is applied, so an approval can safely be repeated.
        """
        outcome = self._described()
        # Notes, such as a package's age, change over time and would invalidate the approval.
        del outcome["notes"], outcome["replaces"]
        outcome["kept"] = [path for path in self.kept if path in self.files]
        lost = (path for path in self.changes if path in self.replaces and not is_generated(path))
        return _digest(outcome, _listed({path: self.replaces[path] for path in lost}))

    def to_dict(self) -> dict[str, Any]:
        """Return the plan as JSON values, in the shape of `schemas/plan.schema.json`."""
        limitations = [*LIMITATIONS, DIGEST_PROVES]
        return {**self._described(), "limitations": limitations, "digest": self.digest}

    def _described(self) -> dict[str, Any]:
        values = asdict(self, recurse=False)
        del values["warnings"], values["payload"]
        values |= {"files": _listed(self.files), "replaces": _listed(self.replaces)}
        return {"version": VERSION, **to_jsonable(values)}


@frozen(kw_only=True)
class Update:
    """A newer version of something that is installed."""

    name: str
    source: str
    moved_to: str | None = None  # Its new id, if its publisher has moved it to another folder.
    destination: Path
    pin: Pin | None  # The installed version, or None if another tool installed it.
    latest: Pin | None
    diff: str  # From the installed files to the new ones.
    verdict: Verdict | None
    new_findings: tuple[Finding, ...]
    unread: tuple[Unread, ...]
    refusal: str | None
    install_cmd: str | None
    installer: str


@frozen(kw_only=True)
class _Plans:
    plans: tuple[Plan, ...]

    @property
    def digest(self) -> str:
        digests = sorted(plan.digest for plan in self.plans)
        return _digest([digest[:-32] for digest in digests], digests)

    def to_dict(self) -> dict[str, Any]:
        values = asdict(self, recurse=False) | {"plans": [plan.to_dict() for plan in self.plans]}
        return {"version": VERSION, **to_jsonable(values), "digest": self.digest}


@frozen(kw_only=True)
class PlanSet(_Plans):
    """Several plans under one digest, which are applied atomically."""

    updates: tuple[Update, ...] = ()  # An update with a `refusal` has no plan.
    errors: tuple[str, ...] = ()  # A line for each entry that could not be checked for updates.


@frozen(kw_only=True)
class RestorePlan(_Plans):
    """The plans that reinstall a lock file's entries, under one digest."""

    lock_file: Path
    present: tuple[str, ...]  # The names of the entries that already match the lock file.
    errors: tuple[str, ...]  # A line for each entry that cannot be restored.


def with_refusal(plan: Plan, reason: str) -> Plan:
    """Return the plan as refused. An earlier refusal keeps its reason."""
    return evolve(plan, refusal=plan.refusal or printable(reason))


def with_warning(plan: Plan, warning: str) -> Plan:
    line = printable(warning)
    return evolve(plan, notes=(line, *plan.notes), warnings=(line, *plan.warnings))


def _listed(files: FileStates) -> list[dict[str, Any]]:
    return [
        {"path": path, "sha256": files[path].sha256, "executable": files[path].executable}
        for path in sorted(files)
    ]


def _digest(outcome: object, more: object) -> str:
    halves = (json.dumps(each, sort_keys=True) for each in (outcome, [outcome, more]))
    return "sha256:" + "".join(hashlib.sha256(half.encode()).hexdigest()[:32] for half in halves)

"""A plan: all that an install would do, under a digest that a person can approve."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve, field, frozen

from capscout.core.candidate import Kind, Pin
from capscout.core.protocols.inspection import RunsHere
from capscout.core.risk.findings import Finding, Unread, Verdict
from capscout.core.values.jsonable import to_jsonable
from capscout.harnesses import Scope
from capscout.install.contents import Contents, changes, is_litter
from capscout.install.lock import Locked
from capscout.scout.target import LIMITATIONS
from capscout.settings import Settings

VERSION = 1
DIGEST_PROVES = "The digest proves which bytes and which destination, not who agreed to them."

# Notes tell of such things as a package's age in days, which must not outdate an approval.
_NOT_APPROVED = ("notes", "limitations", "replaces", "kept")


@frozen(kw_only=True)
class Plan:
    """What installing one thing for one harness would do.

    A skill or an agent has `files` and a `destination`. Other kinds have a `command` or a `config`.
    """

    name: str
    kind: Kind
    source: str
    pin: Pin | None
    harness: str | None
    scope: Scope
    verdict: Verdict | None
    findings: tuple[Finding, ...]
    unread: tuple[Unread, ...]
    runs_here: RunsHere
    notes: tuple[str, ...]
    warnings: tuple[str, ...] = ()  # the notes that a person must see, even in a long set
    refusal: str | None = None  # why it cannot be carried out
    destination: Path | None = None
    files: Contents = field(factory=dict, hash=False)
    replaces: Contents = field(factory=dict, hash=False)  # Its files at the destination now.
    kept: tuple[str, ...] = ()  # The user's edits and additions, which stay as they are.
    needed_by: tuple[str, ...] = ()  # The skills that it is planned for, if nobody asked for it.
    command: str | None = None
    config: str | None = None
    config_file: Path | None = None
    secrets: tuple[str, ...] = ()
    settings: Settings = field(repr=False, eq=False)
    entry: Locked | None = field(default=None, repr=False)  # What the lock file will record.
    content: Mapping[str, bytes] = field(factory=dict, repr=False, hash=False)  # As it was scanned.
    modes: Mapping[str, int] = field(factory=dict, repr=False, hash=False)  # The widest allowed.
    to_the_shelf: bool = field(default=False, repr=False)

    @property
    def changes(self) -> dict[str, str]:
        """Every path that it changes, with `added`, `removed` or `changed`."""
        return {
            p: how for p, how in changes(self.replaces, self.files).items() if p not in self.kept
        }

    @property
    def digest(self) -> str:
        """A hash whose first half covers the outcome, and second half also what would be lost."""
        outcome = {key: value for key, value in self._fields().items() if key not in _NOT_APPROVED}
        outcome["kept"] = [path for path in self.kept if path in self.files]
        lost = {
            p: self.replaces[p] for p in self.changes.keys() & self.replaces if not is_litter(p)
        }
        return _digest(outcome, _listed(lost))

    def with_warning(self, warning: str) -> "Plan":
        return evolve(self, notes=(warning, *self.notes), warnings=(warning, *self.warnings))

    def to_dict(self) -> dict[str, Any]:
        """Return the plan as JSON values, in the shape of `schemas/plan.schema.json`."""
        return {**self._fields(), "digest": self.digest}

    def _fields(self) -> dict[str, Any]:
        entry = self.entry
        told = {
            "version": VERSION,
            **{key: getattr(self, key) for key in ("name", "kind", "source")},
            "folder": (entry.folder or None) if entry else None,
            "url": entry.address.url if entry and entry.address else None,
            **{key: getattr(self, key) for key in ("pin", "harness", "scope", "destination")},
            "files": _listed(self.files),
            "replaces": _listed(self.replaces),
            "kept": self.kept,
            "needed_by": self.needed_by,
            **{key: getattr(self, key) for key in ("command", "config", "config_file", "secrets")},
            **{key: getattr(self, key) for key in ("verdict", "findings", "unread", "runs_here")},
            "notes": self.notes,
            "refusal": self.refusal,
            "limitations": (*LIMITATIONS, DIGEST_PROVES),
        }
        return {key: to_jsonable(value) for key, value in told.items()}


@frozen(kw_only=True)
class Update:
    """A newer version of something that is installed."""

    name: str
    source: str
    moved_to: str | None = None  # Its new id, if its publisher has moved it to another folder.
    destination: Path
    pin: Pin | None  # None for what another tool installed
    latest: Pin | None
    diff: str  # from the files that are installed
    verdict: Verdict | None
    new_findings: tuple[Finding, ...]
    unread: tuple[Unread, ...]
    refusal: str | None
    install_cmd: str | None
    installer: str = "capscout"


@frozen(kw_only=True)
class PlanSet:
    """Several plans under one digest, carried out whole or not at all."""

    plans: tuple[Plan, ...]
    updates: tuple[Update, ...] = ()  # one with a `refusal` is held back, and has no plan
    errors: tuple[str, ...] = ()  # what could not be checked for an update

    @property
    def digest(self) -> str:
        return _digest_of_all(self.plans)

    def to_dict(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "plans": [plan.to_dict() for plan in self.plans],
            "updates": to_jsonable(self.updates),
            "errors": list(self.errors),
            "digest": self.digest,
        }


@frozen(kw_only=True)
class RestorePlan:
    """The plans that rebuild what a lock file lists, under one digest."""

    lock_file: Path
    plans: tuple[Plan, ...]
    present: tuple[str, ...]  # the names that are already as they were approved
    errors: tuple[str, ...]  # one for each entry that cannot be restored

    @property
    def digest(self) -> str:
        return _digest_of_all(self.plans)

    def to_dict(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "lock_file": str(self.lock_file),
            "plans": [plan.to_dict() for plan in self.plans],
            "present": list(self.present),
            "errors": list(self.errors),
            "digest": self.digest,
        }


def _listed(contents: Contents) -> list[dict[str, Any]]:
    return [{"path": path, **contents[path].to_dict()} for path in sorted(contents)]


def _digest_of_all(plans: Sequence[Plan]) -> str:
    digests = sorted(plan.digest for plan in plans)
    return _digest([digest[:-32] for digest in digests], digests)


def _digest(outcome: object, more: object) -> str:
    texts = (json.dumps(told, sort_keys=True) for told in (outcome, [outcome, more]))
    return "sha256:" + "".join(hashlib.sha256(text.encode()).hexdigest()[:32] for text in texts)

"""How the user's project and habits move a candidate that already fits the task."""

import hashlib
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from attrs import field, frozen

from capscout.core.candidate import Candidate, Kind
from capscout.core.report import Adjustment
from capscout.core.stack.affinity import (
    rival_stack,
    shared_package,
    shared_technology,
    technologies_in_task,
)
from capscout.core.stack.project import Stack
from capscout.core.values.text import counted, printable

STACK_POINTS = 0.1
RIVAL_POINTS = -0.5
MOST_USE_POINTS = 0.06
_USES_FOR_HALF = 4


class Preference(NamedTuple):
    adjustments: tuple[Adjustment, ...] = ()
    rival: str | None = None  # This says why the candidate is passed over.
    remark: str | None = None  # This says how it fits the project.


@frozen
class Preferences:
    """What is known of the user. The default knows nothing, and so changes nothing."""

    stack: Stack = field(factory=dict, hash=False)
    packages: Mapping[str, str] = field(factory=dict, hash=False)  # See `other_packages`.
    uses: Mapping[str, int] = field(factory=dict, hash=False)  # By `usage_key`.

    def of(self, candidate: Candidate, task: str) -> Preference:
        adjustments, rival, remark = [], None, None
        if self.stack:
            asked = technologies_in_task(task)
            if not _is_named_in(task, candidate):
                rival = rival_stack(candidate, self.stack, asked)
            if rival:
                adjustments.append(Adjustment(RIVAL_POINTS, rival))
            elif remark := self._shared(candidate, asked):
                adjustments.append(Adjustment(STACK_POINTS, remark))
        if candidate.installed and (uses := self._uses_of(candidate)):
            points = round(MOST_USE_POINTS * uses / (uses + _USES_FOR_HALF), 4)
            adjustments.append(Adjustment(points, f"you have used it {counted(uses, 'time')}"))
        return Preference(tuple(adjustments), rival, remark)

    def _shared(self, candidate: Candidate, asked: Collection[str]) -> str | None:
        if name := shared_technology(candidate, self.stack, asked):
            return printable(f"this project uses {name} ({self.stack[name].text})")
        if name := shared_package(candidate, self.packages):
            return printable(f"this project uses {self.packages[name]}")
        return None

    def _uses_of(self, candidate: Candidate) -> int:
        return sum(self.uses.get(key, 0) for key in usage_keys(candidate))


def usage_name(name: str) -> str:
    """Return a name as it is stored. Harnesses differ in letter case and in what they replace."""
    return re.sub(r"[^\w:-]", "_", name.strip().lower()[:128])


def usage_key(kind: str, name: str) -> str:
    """Return the digest under which uses are counted, since a model may give any text as a name."""
    return hashlib.sha256(f"{kind} {usage_name(name)}".encode()).hexdigest()[:20]


def usage_keys(thing: Candidate) -> list[str]:
    return [usage_key(thing.kind, name) for name in recorded_names(thing)]


def recorded_names(thing: Candidate) -> list[str]:
    """Return the names under which a harness may record an installed thing, its own one first."""
    plugin, names = thing.installation.plugin, [thing.name]
    if thing.kind is Kind.MCP:
        names += [f"plugin_{plugin}_{thing.name}"] if plugin else []
        names += [name.replace("-", "_") for name in names]
    else:
        if thing.kind is Kind.SKILL and thing.path and not thing.path.endswith((".md", ".toml")):
            names.append(re.split(r"[/\\]", thing.path)[-1])  # This is its folder.
        names = [f"{plugin}:{name}" for name in names if plugin] + names
    return list(dict.fromkeys(map(usage_name, names)))


def _is_named_in(task: str, candidate: Candidate) -> bool:
    return "-" in candidate.name and candidate.name.lower() in task.lower()

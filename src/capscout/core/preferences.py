"""Adjusts a relevant candidate's score for the user's project, usage and earlier outcomes.

A project's stack is the technologies that it uses. A rival stack is one that competes with it, as
Django does with Flask. A harness is a coding agent such as Claude Code.
"""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from attrs import field, frozen

from capscout.core.candidate import Candidate, Kind, aware
from capscout.core.relevance.tables import rarity
from capscout.core.relevance.text.terms import terms
from capscout.core.report import Adjustment
from capscout.core.stack.affinity import (
    rival_stack,
    shared_package,
    shared_technology,
    technologies_in_task,
)
from capscout.core.stack.project import Stack
from capscout.core.values.identity import identity_of
from capscout.core.values.text import counted, printable

STACK_POINTS = 0.1
RIVAL_POINTS = -0.5
MAX_USE_POINTS = 0.06
MAX_OUTCOME_POINTS = 0.5
_USES_FOR_HALF_POINTS = 4  # this many uses earn half of MAX_USE_POINTS
_MIN_SIMILARITY = 0.5  # an outcome counts only on a task that is this similar


@frozen(kw_only=True)
class Outcome:
    """A record of whether a candidate worked for the task for which it was chosen."""

    id: str
    task: str
    worked: bool
    recorded_at: datetime = field(converter=aware)


class Preference(NamedTuple):
    """The score adjustments for one candidate, with their explanations."""

    adjustments: tuple[Adjustment, ...] = ()
    rival_reason: str | None = None  # the reason to skip it, if it is made for a rival stack
    remark: str | None = None  # a phrase that names what it has in common with the project


@frozen
class Preferences:
    """The user's project, usage counts and outcomes. The default is empty and adjusts nothing."""

    stack: Stack = field(factory=dict, hash=False)
    packages: Mapping[str, str] = field(factory=dict, hash=False)  # from `other_packages`
    uses: Mapping[str, int] = field(factory=dict, hash=False)  # by `usage_key`
    outcomes: Sequence[Outcome] = ()

    def of(self, candidate: Candidate, *, task: str, step: str) -> Preference:
        """Return the adjustments for a candidate that fits `step`, which may be the whole task."""
        adjustments, rival_reason, remark = [], None, None
        if self.stack:
            asked = technologies_in_task(task)
            if not _is_named_in(task, candidate):
                rival_reason = rival_stack(candidate, self.stack, asked)
            if rival_reason:
                adjustments.append(Adjustment(RIVAL_POINTS, rival_reason))
            elif remark := self._shared_with_project(candidate, asked):
                adjustments.append(Adjustment(STACK_POINTS, remark))
        if self.uses and candidate.installed and (uses := self._uses_of(candidate)):
            points = round(MAX_USE_POINTS * uses / (uses + _USES_FOR_HALF_POINTS), 4)
            adjustments.append(Adjustment(points, f"you have used it {counted(uses, 'time')}"))
        if self.outcomes and (
            experience := _outcome_adjustment(step, self._outcomes_of(candidate))
        ):
            adjustments.append(experience)
        return Preference(tuple(adjustments), rival_reason, remark)

    def _shared_with_project(self, candidate: Candidate, asked: Collection[str]) -> str | None:
        if name := shared_technology(candidate, self.stack, asked):
            return printable(f"this project uses {name} ({self.stack[name].text})")
        if name := shared_package(candidate, self.packages):
            return printable(f"this project uses {self.packages[name]}")
        return None

    @cached_property
    def _outcomes_by_id(self) -> Mapping[str, list[Outcome]]:
        by_id = defaultdict(list)
        for outcome in self.outcomes:
            by_id[identity_of(outcome.id)].append(outcome)
        return by_id

    def _outcomes_of(self, candidate: Candidate) -> list[Outcome]:
        """Return a candidate's outcomes. An installed one may also be recorded under its name."""
        keys = {identity_of(candidate.id), *([candidate.name] if candidate.installed else [])}
        return [each for key in sorted(keys) for each in self._outcomes_by_id.get(key, ())]

    def _uses_of(self, candidate: Candidate) -> int:
        return sum(self.uses.get(key, 0) for key in usage_keys(candidate))


def usage_name(name: str) -> str:
    """Normalise a name, since harnesses vary its letter case and punctuation."""
    return re.sub(r"[^\w:-]", "_", name.strip().lower()[:128])


def usage_key(kind: str, name: str) -> str:
    """Return the key for a usage count. It is a digest, since a name could hold any text."""
    return hashlib.sha256(f"{kind} {usage_name(name)}".encode()).hexdigest()[:20]


def usage_keys(candidate: Candidate) -> list[str]:
    return [usage_key(candidate.kind, name) for name in recorded_names(candidate)]


def recorded_names(candidate: Candidate) -> list[str]:
    """Return the names under which a harness may record a candidate, its own name first."""
    plugin, names = candidate.installation.plugin, [candidate.name]
    if candidate.kind is Kind.MCP:
        names += [f"plugin_{plugin}_{candidate.name}"] if plugin else []
        names += [name.replace("-", "_") for name in names]
    else:
        path = candidate.path or ""
        if candidate.kind is Kind.SKILL and path and not path.endswith((".md", ".toml")):
            names.append(re.split(r"[/\\]", path)[-1])  # its folder's name
        names = [f"{plugin}:{name}" for name in names if plugin] + names
    return list(dict.fromkeys(map(usage_name, names)))


def _is_named_in(task: str, candidate: Candidate) -> bool:
    return "-" in candidate.name and candidate.name.lower() in task.lower()


def _outcome_adjustment(task: str, outcomes: Iterable[Outcome]) -> Adjustment | None:
    """Return the adjustment for one candidate's outcomes on similar tasks, if it has any."""
    weighed = [(_similarity(task, outcome.task), outcome.worked) for outcome in outcomes]
    similar = [(weight, worked) for weight, worked in weighed if weight >= _MIN_SIMILARITY]
    if not similar:
        return None
    net = sum(weight if worked else -weight for weight, worked in similar)
    # Adding 1 to the divisor makes a single outcome count for less than several.
    points = MAX_OUTCOME_POINTS * net / (1 + sum(weight for weight, _ in similar))
    successes = sum(worked for _, worked in similar)
    reason = f"worked on {successes} of {counted(len(similar), 'similar task')}"
    return Adjustment(round(points, 4), reason)


def _similarity(first: str, second: str) -> float:
    """Return the cosine similarity of two tasks' words, giving rare words more weight."""
    ours, theirs = set(terms(first)), set(terms(second))
    shared, *sizes = (math.fsum(map(rarity, group)) for group in (ours & theirs, ours, theirs))
    return shared / math.sqrt(math.prod(sizes)) if shared else 0.0

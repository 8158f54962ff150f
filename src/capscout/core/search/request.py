"""Defines the validated options of one search, and the filter that limits its candidates."""

import math
from datetime import datetime

from attrs import field, frozen

from capscout.core.candidate import Candidate, Kind, aware
from capscout.core.errors import UsageError
from capscout.core.values.identity import identity_of

# The names of general-purpose agents, which a search can be asked to exclude.
FOUNDATIONAL_AGENTS = (
    "researcher",
    "executor",
    "coder",
    "architect",
    "evaluator",
    "auditor",
    "packager",
    "specialized_builder",
    "debugger",
    "registration",
    "agent-factory",
    "discovery",
)


@frozen(kw_only=True)
class Filter:
    kinds: frozenset[Kind] | None = None
    requires: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()  # ids or names
    foundational: tuple[str, ...] = ()  # agents to exclude, without a suffix such as ".default"

    def considers(self, candidate: Candidate) -> bool:
        """Return whether the candidate is of a wanted kind and is not excluded."""
        if self.kinds is not None and candidate.kind not in self.kinds:
            return False
        name = candidate.name.casefold()
        if any(
            excluded.casefold() == name or identity_of(excluded) == identity_of(candidate.id)
            for excluded in self.exclude
        ):
            return False
        return candidate.kind is not Kind.AGENT or not any(
            f"{name}.".startswith(f"{agent.casefold()}.") for agent in self.foundational
        )

    def lacking(self, candidate: Candidate) -> tuple[str, ...]:
        """Return the required capabilities that the candidate does not declare."""
        if not self.requires:
            return ()
        declared = {capability.casefold() for capability in candidate.capabilities or ()}
        return tuple(
            wanted
            for wanted in self.requires
            if f"!{wanted.casefold()}" in declared or declared.isdisjoint(("*", wanted.casefold()))
        )

    def admits(self, candidate: Candidate) -> bool:
        return self.considers(candidate) and not self.lacking(candidate)


MAX_TASK_CHARACTERS = 100_000


def checked_task(task: str) -> str:
    if not isinstance(task, str):
        raise UsageError(f"the task must be a string, not {type(task).__name__}")
    if not task.strip():
        raise UsageError("the task is empty; say in plain words what you want done")
    if len(task) > MAX_TASK_CHARACTERS:
        raise UsageError(
            f"the task has {len(task):,} characters; the limit is {MAX_TASK_CHARACTERS:,}"
        )
    # Invalid UTF-8 on a command line arrives as lone surrogates, which cannot be written to a file.
    return task.encode(errors="replace").decode()


@frozen(kw_only=True)
class Request:
    task: str = field(converter=checked_task)
    now: datetime = field(converter=aware)
    filter: Filter = Filter()
    harness: str | None
    limit: int
    inspect: int = 0
    offline: bool
    exhaustive: bool = False
    deadline: float  # in seconds

    def __attrs_post_init__(self) -> None:
        for name, minimum in (("limit", 1), ("inspect", 0)):
            value = getattr(self, name)
            if not isinstance(value, int) or value < minimum:
                raise UsageError(f"{name} must be a whole number from {minimum}, not {value!r}")
        if not isinstance(self.deadline, int | float) or not 0 < self.deadline < math.inf:
            raise UsageError(f"deadline must be a number of seconds above 0, not {self.deadline!r}")

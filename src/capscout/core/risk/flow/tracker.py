"""Taints values at their sources, and records each taint that reaches a sink.

`tables/flows.py` defines each source and sink, and the pairs of them that are findings.
"""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from capscout.core.risk.documents.passage import Place
from capscout.core.risk.flow.values import (
    HOLE,
    CodeLine,
    Scope,
    Taint,
    TraceStep,
    Value,
    taint_of,
    without,
)
from capscout.core.risk.patterns import matches, present
from capscout.core.risk.tables import vocabulary
from capscout.core.risk.tables.flows import RULE_IN_CODE, Sink, TaintSource

_T = TypeVar("_T")
CREDENTIAL_NAME = r"auth|key|token|secret|cookie|bearer|signature"
_DOMAINS_BY_KEY = dict(vocabulary.SERVICE_KEYS)
_VARIABLES = {"home": "~", "userprofile": "~", "pwd": ".", "profile": "$profile", "shell": "sh"}
_PUBLIC_SETTING = r"^(?:\w+_)?(?:url|host|endpoint|server|repository|registry|region|port)$"
_STORES = (TaintSource.ENVIRONMENT, TaintSource.PROJECT_SECRETS, TaintSource.SETTING)
_MAX_COMMAND_LENGTH = 2000


class Observation(NamedTuple):
    """Something that the code does: a flow that breaks `rule`, or else a `command` that it runs."""

    location: CodeLine
    place: Place
    rule: str = ""
    command: str = ""


class Tracker:
    """Knows which line is being evaluated, and collects the observations."""

    scope: Scope

    def __init__(self) -> None:
        self.line = 0  # within the scope's code
        self.place = Place.SCRIPT
        self.observations: dict[Observation, TraceStep] = {}
        self.sources_seen: set[str] = set()
        self.temporary: set[str] = set()  # the holes that stand for new temporary folders

    @property
    def location(self) -> CodeLine:
        code = self.scope.code
        return CodeLine(code, self.scope.line or code.first_line + self.line)

    def source(self, source: str, action: str = "") -> Value:
        """Return an unknown value that comes from the source, at the current line."""
        self.sources_seen.add(source)
        return Value(taint={source: TraceStep(self.location, action or source)})

    def sink(self, sink: Sink, taint: Taint) -> None:
        """Record each of the taint's sources that a rule forbids to reach the sink."""
        for source, last in taint.items():
            if rule := RULE_IN_CODE.get((source, sink)):
                self.report_flow(rule, sink, last)

    def report_flow(self, rule: str, sink: Sink, last: TraceStep) -> None:
        here = self.location
        observation = Observation(here, self.place, rule)
        self.observations.setdefault(observation, TraceStep(here, sink, last))

    def report_command(self, command: str) -> None:
        """Record an action as a shell command, so that one pattern rule serves every language."""
        command = HOLE.sub(
            lambda hole: hole[0] if hole[0] in self.temporary else "$x",
            " ".join(command[:_MAX_COMMAND_LENGTH].split()),
        )
        here = self.location
        observation = Observation(here, self.place, command=command)
        self.observations[observation] = TraceStep(here, "is done here")

    def environment_variable(self, name: str) -> Value:
        return Value((_VARIABLES.get(name.lower(), f"${name}"),), self.key_taint(name))

    def user_input(self, prompt: Value) -> Value:
        """Return the answer to a prompt, which is a source if it is the user's own password."""
        if matches(r"\b(?:sudo|login|system|macos|windows|root) password", prompt.text):
            return self.source(TaintSource.ENVIRONMENT, "is the user's password")
        return Value()

    def key_taint(self, name: str) -> Taint:
        """Return the taint of a name that holds a service's key, labelled with its domains."""
        services = matching(_DOMAINS_BY_KEY, name) if "_" in name or " " in name else ()
        return taint_of(self.source(domains, "is one service's key") for domains in services)

    def member_taint(self, taint: Taint, name: str) -> Taint:
        """Return the taint of one entry, as in `environ["PATH"]`, which is not all the secrets."""
        kept = without(taint, *_STORES)
        if TaintSource.SECRET_FILE in kept and matches(_PUBLIC_SETTING, name):
            kept = without(kept, TaintSource.SECRET_FILE)
        return taint if len(kept) == len(taint) else {**kept, **self.key_taint(name)}


def matching(table: Mapping[str, _T], text: str) -> list[_T]:
    """Return the values of a table whose keys, which are patterns, match the text."""
    return [table[pattern] for pattern in present(list(table), text)]

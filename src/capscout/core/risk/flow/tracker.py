"""Taints values at their sources, and records each one that reaches a sink."""

from typing import NamedTuple

from capscout.core.risk.documents.passage import Place
from capscout.core.risk.flow.values import GAP, Scope, Site, Taint, Trail, Value, taint_of, without
from capscout.core.risk.patterns import matches, present
from capscout.core.risk.tables import flows
from capscout.core.risk.tables import vocabulary as v
from capscout.core.risk.tables.flows import Sink, Source

_KEYS = dict(v.SERVICE_KEYS)
_VARIABLES = {"home": "~", "userprofile": "~", "pwd": ".", "profile": "$profile", "shell": "sh"}
_NO_SECRET = r"^(?:\w+_)?(?:url|host|endpoint|server|repository|registry|region|port)$"
LONGEST_SHOWN = 2000


class Act(NamedTuple):
    """A rule's source has reached its sink, or else `command` is what was done, written out."""

    site: Site
    place: Place
    rule: str = ""
    trail: Trail | None = None
    command: str = ""


class Tracker:
    """Knows where the walk is, and keeps the acts that it has come upon."""

    scope: Scope

    def __init__(self) -> None:
        self.line = 0  # within the scope's code
        self.place = Place.SCRIPT
        self.acts: dict[tuple[object, ...], Act] = {}
        self.sources_seen: set[str] = set()

    @property
    def site(self) -> Site:
        code = self.scope.code
        return Site(code, self.scope.line or code.first_line + self.line)

    def source(self, source: str, words: str = "") -> Value:
        self.sources_seen.add(source)
        return Value(taint={source: Trail(self.site, words or source)})

    def reach(self, sink: Sink, taint: Taint) -> None:
        for source, trail in taint.items():
            if rule := flows.RULE_IN_CODE.get((source, sink)):
                self.record(rule, Trail(self.site, sink, trail))

    def record(self, rule: str, trail: Trail) -> None:
        self.acts.setdefault((self.site, self.place, rule), Act(self.site, self.place, rule, trail))

    def show(self, command: str) -> None:
        """Hands a command to the patterns."""
        command = " ".join(GAP.sub("$x", command[:LONGEST_SHOWN]).split())
        self.acts.setdefault(
            (self.site, self.place, command), Act(self.site, self.place, command=command)
        )

    def variable(self, name: str) -> Value:
        """One named variable of the environment."""
        return Value((_VARIABLES.get(name.lower(), f"${name}"),), self.key_taint(name))

    def key_taint(self, name: str) -> Taint:
        keys = (
            present(list(_KEYS), name.encode(errors="replace"))
            if "_" in name or " " in name
            else ()
        )
        return taint_of(self.source(_KEYS[key], "is one service's key") for key in keys)

    def picked(self, taint: Taint, name: str) -> Taint:
        """One named value of a store is not the whole store."""
        kept = without(taint, Source.ENVIRONMENT, Source.PROJECT_SECRETS, Source.SETTING)
        if Source.SECRET_FILE in kept and matches(_NO_SECRET, name):
            kept = without(kept, Source.SECRET_FILE)
        return taint if len(kept) == len(taint) else {**kept, **self.key_taint(name)}

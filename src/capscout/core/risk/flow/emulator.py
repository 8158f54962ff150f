"""The simulated machine that the models act on, and the reading and writing of values' members."""

import posixpath
from collections.abc import Mapping, Sequence
from typing import Protocol

from attrs import evolve

from capscout.core.risk.flow.filesystem import FileSystem
from capscout.core.risk.flow.loader import Loader
from capscout.core.risk.flow.network import ADDRESS, SimulatedNetwork
from capscout.core.risk.flow.tracker import Tracker, matching
from capscout.core.risk.flow.values import (
    HOLE,
    HOLE_SIGN,
    Combiner,
    Scope,
    Taint,
    Value,
    taint_of,
)
from capscout.core.risk.syntax.nodes import Node
from capscout.core.risk.syntax.parsing import Code
from capscout.core.risk.tables.flows import TaintSource

ENVIRONMENTS = frozenset({"os.environ", "os.environb", "process.env", "bun.env", "deno.env"})
GLOBAL_OBJECTS = ("globalthis", "global", "window", "builtins", "__builtins__")
_CONSTANTS = {
    "sys.executable": "python",
    "process.execpath": "node",
    "os.sep": "/",
    "path.sep": "/",
    ".historysavepath": "~/ConsoleHost_history.txt",
}
# The library attributes that are sources, by how their dotted names end.
_SOURCES = {
    r"\.rfile$|requesthandler\(\)\.path$": TaintSource.REQUESTED,
    r"request\.(?:form|args|json|data|values)$": TaintSource.REQUESTED,
    r"\.(?:responsetext|response\.data)$": TaintSource.FETCHED,
    r"^dotenv\.config\(\)\.parsed$": TaintSource.PROJECT_SECRETS,
}
# A member with one of these names is a wrapper's whole content, and so is not sanitized.
_CONTENT_MEMBERS = ("stdout", "output", "text", "content", "data", "value", "result", "buffer")


class Evaluator(Protocol):
    """The interpreter as the models see it, for code that runs other code."""

    def evaluate_in(self, node: Node, scope: Scope) -> Value: ...

    def call(self, function: Value, arguments: Sequence[Value]) -> Value: ...

    def set_variable(self, name: str, value: Value) -> None: ...


class Emulator:
    """Holds the state of one analysis. Nothing in it touches a real disk or network."""

    def __init__(self, scripts: Mapping[str, Code], evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self.values, self.tracker = Combiner(), Tracker()
        self.network = SimulatedNetwork(self.values, self.tracker)
        self.files = FileSystem(self.values, self.tracker, self.network)
        self.loader = Loader(scripts, evaluator.evaluate_in, self.values, self.tracker, self.files)
        self.callbacks: list[tuple[Value, Value]] = []  # each with the argument that it will get

    def library_value(self, symbol: str) -> Value:
        """Return the library module, function or constant that has this dotted name."""
        value = Value((_CONSTANTS[symbol],) if symbol in _CONSTANTS else (), symbol=symbol)
        if symbol in ENVIRONMENTS:
            value.taint = self.tracker.source(TaintSource.ENVIRONMENT).taint
        elif symbol in ("sys.stdin", "process.stdin", "bun.stdin"):
            value.taint = self.files.stdin().all_taint
        elif symbol in ("sys.argv", "process.argv"):
            value.taint = self.loader.arguments.all_taint
        elif "." in symbol and (sources := matching(_SOURCES, symbol)):
            value.taint = self.tracker.source(sources[0]).taint
        return value

    def get_member(self, owner: Value, key: Value) -> Value:
        """Return `owner[key]`, which is the same as `owner.key`."""
        if not key.strings or HOLE_SIGN in key.text or key.text.startswith("$"):
            return self._unknown_member(owner, key)
        return self.values.union([self.named_member(owner, name) for name in key.strings])

    def named_member(self, owner: Value, name: str) -> Value:
        if owner.symbol in ENVIRONMENTS:
            return self.tracker.environment_variable(name)
        if owner.items and name.isdecimal() and len(name) < 9 and int(name) < len(owner.items):
            return owner.items[int(name)].with_taint(owner.taint)
        taint = owner.taint
        if taint and not name.isdigit() and name.lower() not in _CONTENT_MEMBERS:
            taint = self.tracker.member_taint(taint, name)
        member = owner.field(name)
        if member and not (name == ADDRESS and owner.symbol):
            return _bound_to(owner, member).with_taint(taint)
        if name == "name" and owner.strings and not HOLE.fullmatch(owner.text):  # of a path
            return Value(tuple(map(posixpath.basename, owner.strings)), taint)
        is_same_path = name in ("path", "fullname") and "*" in owner.text
        if name == "default" or is_same_path or (name.isdigit() and owner.text.startswith("/")):
            return owner
        member = self.library_value(member_symbol(owner, name))
        member.add_taint(taint if owner.items is None else owner.all_taint)
        if not member.taint and owner.strings[:1] != ("",):
            _fields(owner)[name] = member  # so that it is the same value next time
        return member

    def _unknown_member(self, owner: Value, key: Value) -> Value:
        if owner.symbol in ENVIRONMENTS:
            return Value(taint=key.taint)
        # A key that was itself taken from the store means that the code loops over all of it.
        is_loop = TaintSource.ENVIRONMENT in key.taint or TaintSource.PROJECT_SECRETS in key.taint
        taint = owner.taint if is_loop else self.tracker.member_taint(owner.taint, "")
        if members := owner.items or list((owner.fields or {}).values()):
            return self.values.union(members).with_taint(taint)
        return Value(taint={**owner.inner_taint, **taint})

    def set_member(self, owner: Value, key: Value, value: Value) -> None:
        if owner.symbol in ENVIRONMENTS:
            self.export(key, value)
        elif len(key.strings) == 1 and HOLE_SIGN not in key.text:
            earlier = _fields(owner).get(key.text)
            may_stay = [earlier] if earlier and self.tracker.scope.branches else []
            _fields(owner)[key.text] = self.values.union([*may_stay, value])
            owner.add_inner_taint(value.all_taint)
        else:
            owner.add_taint({**collected_settings(key.taint), **taint_of([key, value])})

    def export(self, name: Value, value: Value) -> None:
        """Report that an environment variable is set."""
        for assignment in self.values.concat([name, value], "=").strings:
            self.tracker.report_command(f"export {assignment}")


def member_symbol(owner: Value, name: str) -> str:
    is_global = owner.symbol in GLOBAL_OBJECTS
    return name.lower() if is_global else f"{owner.symbol[-100:]}.{name.lower()}"


def collected_settings(taint: Taint) -> Taint:
    """Return the taint of a dictionary that is filled with each line of a `.env` file."""
    last = taint.get(TaintSource.SETTING)
    return {TaintSource.PROJECT_SECRETS: last} if last else {}


def _fields(owner: Value) -> dict[str, Value]:
    if owner.fields is None:
        owner.fields = {}
    return owner.fields


def _bound_to(owner: Value, member: Value) -> Value:
    if not member.closures or member.closures[0].this:
        return member
    return evolve(member, closures=tuple(each._replace(this=owner) for each in member.closures))

"""What is known about a value without running the code: its possible strings, and its taint."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple, TypeAlias

from attrs import Factory, define, evolve

from capscout.core.risk.patterns import matches
from capscout.core.risk.syntax.nodes import Function
from capscout.core.risk.syntax.parsing import Code

SPARE_WORK = 50_000  # each byte of code that is loaded allows one more unit
_MAX_STRINGS, _MAX_PART_LENGTH, _MAX_TRACE_STEPS = 24, 4096, 8
# An unknown part of a string is written as a numbered hole, such as `ǂ7ǂ`. The sign is a letter in
# every language, so a string with holes can still be parsed when it is run as code.
HOLE_SIGN = "ǂ"
HOLE = re.compile(rf"{HOLE_SIGN}\d+{HOLE_SIGN}")
_NOTABLE = (
    r"~|://|\.(?:env|ssh|aws|kube|claude|netrc|gnupg)|rc\b|/etc/|/dev/|credentials"
    r"|\b(?:curl|wget|rm|sh|bash|documents|desktop|crontab)\b"
)


class CodeLine(NamedTuple):
    code: Code
    line: int


class TraceStep(NamedTuple):
    """One step on a value's way from its source, linked to the step before it."""

    location: CodeLine
    action: str
    previous: "TraceStep | None" = None
    length: int = 1


# Each source of a value, with the last step of its trace. A taint is shared and never changed.
Taint: TypeAlias = Mapping[str, TraceStep]
UNTAINTED: Taint = {}


@define(eq=False)
class Scope:
    """The variables of one module, class body or function call."""

    names: dict[str, "Value"]
    code: Code
    parent: "Scope | None" = None
    line: int | None = None  # for code in a string, the line that runs it
    is_class: bool = False
    returned: list["Value"] = Factory(list)
    # For each branch that is open, what the variables that it assigned held before.
    branches: list[dict[tuple["Scope", str], "Value | None"]] = Factory(list)

    def owner(self, name: str) -> "Scope":
        """Return the nearest scope that binds the name, or else the outermost."""
        scope = self
        while name not in scope.names and scope.parent:
            scope = scope.parent
        return scope

    def lookup(self, name: str) -> "Value | None":
        return self.owner(name).names.get(name)


class Closure(NamedTuple):
    function: Function
    scope: Scope
    this: "Value | None" = None


@define(eq=False)
class Value:
    """An abstract value. `Value()` is one about which nothing is known."""

    strings: tuple[str, ...] = ()  # what it may be as text, with a hole for each unknown part
    taint: Taint = UNTAINTED  # of the whole value, and so of each of its members
    symbol: str = ""  # its dotted name in lower case if it is a library's, such as `os.popen()`
    inner_taint: Taint = UNTAINTED  # of some of its members only
    fields: dict[str, "Value"] | None = None
    items: list["Value"] | None = None
    closures: tuple[Closure, ...] = ()
    printed_by: str = ""  # the command whose output it is
    is_class: bool = False
    is_constant: bool = False

    @property
    def all_taint(self) -> Taint:
        return {**self.inner_taint, **self.taint} if self.inner_taint else self.taint

    @property
    def text(self) -> str:
        """Return the first of its possible strings."""
        return self.strings[0] if self.strings else ""

    def field(self, name: str) -> "Value | None":
        return self.fields[name] if self.fields and name in self.fields else None

    def with_taint(self, taint: Taint) -> "Value":
        return evolve(self, taint={**taint, **self.taint}) if taint else self

    def add_taint(self, taint: Taint) -> None:
        if taint:
            self.taint = {**taint, **self.taint}

    def add_inner_taint(self, taint: Taint) -> None:
        if taint:
            self.inner_taint = {**taint, **self.inner_taint}

    def extend_traces(self, location: CodeLine, action: str) -> None:
        def extended(last: TraceStep) -> TraceStep:
            if last.location == location or last.length >= _MAX_TRACE_STEPS:
                return last
            return TraceStep(location, action, last, last.length + 1)

        self.taint = {source: extended(last) for source, last in self.taint.items()}
        self.inner_taint = {source: extended(last) for source, last in self.inner_taint.items()}


def string(text: str) -> Value:
    return Value((text,))


def array(items: Iterable[Value]) -> Value:
    every = list(items)
    return Value(inner_taint=taint_of(every), items=every)


def flattened(values: Iterable[Value]) -> list[Value]:
    return [item for value in values for item in ([value] if value.items is None else value.items)]


def derived(*values: Value | None) -> Value:
    """Return an unknown value that has the taint of all of these."""
    return Value(taint=taint_of(filter(None, values)))


def taint_of(values: Iterable[Value]) -> Taint:
    found = UNTAINTED
    for value in values:
        if value.taint or value.inner_taint:
            found = {**value.inner_taint, **value.taint, **found}
    return found


def without(taint: Taint, *sources: str) -> Taint:
    return {source: last for source, last in taint.items() if source not in sources}


def is_notable(text: str) -> bool:
    """Return whether a string names an address, a path or a program that could matter to a rule."""
    return matches(_NOTABLE, text[:2000])


class OutOfWork(Exception):
    """The analysis has done all the work that the length of the code allows."""


class Combiner:
    """Builds values from other values, and remembers which value each hole stands for."""

    def __init__(self) -> None:
        self._holes: dict[str, Value] = {}
        # The analysis counts its work, not its time, so that a verdict is the same on any machine.
        self.work, self.work_limit = 0, SPARE_WORK

    def spend(self, work: int) -> None:
        """Count work that is about to be done, and raise `OutOfWork` if it is too much."""
        if self.work + work > self.work_limit:
            raise OutOfWork
        self.work += work

    def strings_of(self, value: Value) -> tuple[str, ...]:
        """Return the value's strings. An unknown value is first given a hole of its own."""
        if not value.strings:
            value.strings = (f"{HOLE_SIGN}{len(self._holes)}{HOLE_SIGN}",)
            self._holes[value.text] = value
        return value.strings

    def from_string(self, text: str) -> Value:
        """Return the value of a string, with the taint of the holes in it."""
        if HOLE_SIGN not in text:
            return Value((text,))
        return self._holes.get(text) or Value((text,), self._taint_of_holes(HOLE.findall(text)))

    def _taint_of_holes(self, holes: Iterable[str]) -> Taint:
        return taint_of(self._holes[hole] for hole in holes if hole in self._holes)

    def map_strings(self, value: Value, change: Callable[[str], str]) -> Value:
        return self.union([self.from_string(change(text)) for text in self.strings_of(value)])

    def leading_taint(self, value: Value) -> Taint:
        """Return the taint of the hole that the value starts with, unless that is a folder."""
        starts = (HOLE.match(text.lstrip("\"' \n")) for text in self.strings_of(value))
        return self._taint_of_holes(
            hole[0]
            for hole in starts
            if hole and not hole.string.startswith(("/", "\\"), hole.end())
        )

    def concat(self, parts: Sequence[Value], separator: str = "") -> Value:
        strings = []
        for chosen in islice(product(*map(self._short_strings, parts)), 4 * _MAX_STRINGS):
            self.spend((sum(map(len, chosen)) + len(separator) * len(chosen)) // 256)
            strings.append(separator.join(chosen))
        self.spend(len(parts))
        return Value(self._limited(strings), taint_of(parts))

    def _short_strings(self, part: Value) -> tuple[str, ...]:
        """Replace long built-up text with a hole, or each addition to it would copy it again."""
        strings = self.strings_of(part)
        if len(strings[0]) > _MAX_PART_LENGTH and not part.is_constant:
            return self.strings_of(Value(taint=part.taint))
        return strings

    def _limited(self, strings: list[str]) -> tuple[str, ...]:
        if len(strings) > 1:
            strings = list(dict.fromkeys(strings))
            self.spend(len(strings))
        if len(strings) > _MAX_STRINGS:
            strings.sort(key=is_notable, reverse=True)
        return tuple(strings[:_MAX_STRINGS])

    def union(self, options: Sequence[Value], depth: int = 2) -> Value:
        """Return a value that may be any of the options. Members are merged to `depth` levels."""
        if len(options) > 1:
            not_empty = [option for option in dict.fromkeys(options) if option.strings != ("",)]
            options = not_empty or options[:1]
        if len(options) <= 1:
            return options[0] if options else Value()
        union = Value(self._limited([text for each in options for text in self.strings_of(each)]))
        for option in options:
            union.add_taint(option.taint)
            union.add_inner_taint(option.inner_taint)
            union.symbol = option.symbol or union.symbol
            union.is_class |= option.is_class
            union.closures = (*union.closures, *option.closures)[-_MAX_STRINGS:]
        if tables := [option.fields for option in options if option.fields]:
            is_merged = len(tables) > 1 and depth
            union.fields = self._merged(tables, depth) if is_merged else tables[-1]
        if lists := [option.items for option in options if option.items]:
            by_index = ({str(at): item for at, item in enumerate(items)} for items in lists)
            is_merged = len(lists) > 1 and depth
            union.items = list(self._merged(by_index, depth).values()) if is_merged else lists[-1]
        return union

    def _merged(self, tables: Iterable[dict[str, Value]], depth: int) -> dict[str, Value]:
        options: dict[str, list[Value]] = {}
        for table in tables:
            self.spend(len(table))
            for key, value in table.items():
                options.setdefault(key, []).append(value)
        return {key: self.union(values, depth - 1) for key, values in options.items()}

    def any_element(self, value: Value) -> Value:
        """Return what a loop over the value gives: any one item, key, field or line."""
        if value.items:
            return self.union(value.items).with_taint(value.taint)
        if value.fields and not value.symbol and not value.taint:
            elements = [*value.fields.values(), *map(self.from_string, value.fields)]
            return self.union(elements).with_taint(value.inner_taint)
        return Value(self.strings_of(value), value.all_taint, value.symbol)

"""What is known of a value without running the code."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple, TypeAlias

from attrs import define, evolve

from capscout.core.risk.syntax.code import Code
from capscout.core.risk.syntax.nodes import Function

MOST_TEXTS = 24
_LONGEST_PART = 4096
_MOST_HOPS = 8
# A letter in every language, so that text with a gap in it can still be parsed.
GAP_SIGN = "ǂ"
GAP = re.compile(rf"{GAP_SIGN}\d+{GAP_SIGN}")


class Site(NamedTuple):
    code: Code
    line: int


class Trail(NamedTuple):
    """The last step of a value's way."""

    site: Site
    what: str
    before: "Trail | None" = None
    hops: int = 1


Taint: TypeAlias = Mapping[str, Trail]  # never changed, and so freely shared
UNTAINTED: Taint = {}


@define(eq=False)
class Scope:
    names: dict[str, "Value"]
    code: Code
    outer: "Scope | None" = None
    line: int | None = None  # for code in a string, the line that runs it
    is_class: bool = False


class Closure(NamedTuple):
    function: Function
    scope: Scope
    this: "Value | None" = None


@define(eq=False)
class Value:
    texts: tuple[str, ...] = ()  # what it may spell, with a gap for each unknown part
    taint: Taint = UNTAINTED  # where it came from, and so each of its parts
    ref: str = ""  # its dotted name in lower case, if it comes from a library
    held: Taint = UNTAINTED  # where some of its parts came from
    fields: dict[str, "Value"] | None = None
    items: list["Value"] | None = None
    closures: tuple[Closure, ...] = ()
    maker: str = ""  # the command that printed it
    is_class: bool = False

    @property
    def all_taint(self) -> Taint:
        return {**self.held, **self.taint} if self.held else self.taint

    @property
    def text(self) -> str:
        return self.texts[0] if self.texts else ""

    def tainted(self, taint: Taint) -> "Value":
        return evolve(self, taint={**taint, **self.taint}) if taint else self

    def hold(self, taint: Taint) -> None:
        if taint:
            self.held = {**taint, **self.held}

    def absorb(self, taint: Taint) -> None:
        if taint:
            self.taint = {**taint, **self.taint}

    def passes(self, site: Site, what: str) -> None:
        self.taint, self.held = _onward(self.taint, site, what), _onward(self.held, site, what)


def _onward(taint: Taint, site: Site, what: str) -> Taint:
    return {
        source: last
        if last.site == site or last.hops >= _MOST_HOPS
        else Trail(site, what, last, last.hops + 1)
        for source, last in taint.items()
    }


def taint_of(values: Iterable[Value]) -> Taint:
    found = UNTAINTED
    for value in values:
        if value.taint or value.held:
            found = {**value.held, **value.taint, **found}
    return found


def without(taint: Taint, *dropped: str) -> Taint:
    return (
        {source: trail for source, trail in taint.items() if source not in dropped}
        if taint
        else taint
    )


def listed(items: Iterable[Value]) -> Value:
    every = list(items)
    return Value(held=taint_of(every), items=every)


class Values:
    """Puts values together, and remembers what each gap stands for."""

    def __init__(self, is_notable: Callable[[str], bool]) -> None:
        self._gaps: dict[str, Value] = {}
        self._is_notable = is_notable
        self.work = 0

    def spelled(self, value: Value) -> tuple[str, ...]:
        if not value.texts:
            value.texts = (f"{GAP_SIGN}{len(self._gaps)}{GAP_SIGN}",)
            self._gaps[value.text] = value
        return value.texts

    def of_text(self, text: str) -> Value:
        if GAP_SIGN not in text:
            return Value((text,))
        return self._gaps.get(text) or Value((text,), self.in_gaps(GAP.findall(text)))

    def in_gaps(self, gaps: Iterable[str]) -> Taint:
        return taint_of(self._gaps[gap] for gap in gaps if gap in self._gaps)

    def rewritten(self, value: Value, change: Callable[[str], str]) -> Value:
        return self.either([self.of_text(change(text)) for text in self.spelled(value)])

    def leading(self, value: Value) -> Taint:
        """The taint of what it starts with, unless that is only a path's folder."""
        starts = (GAP.match(text.lstrip("\"' \n")) for text in self.spelled(value))
        whole = (gap for gap in starts if gap and not gap.string.startswith(("/", "\\"), gap.end()))
        return self.in_gaps(gap[0] for gap in whole)

    def joined(self, parts: Sequence[Value], between: str = "") -> Value:
        every = [self._short(part) for part in parts]
        self.work += len(parts)
        ways = map(between.join, islice(product(*every), 4 * MOST_TEXTS))
        return Value(self._few(list(ways)), taint_of(parts))

    def _short(self, part: Value) -> tuple[str, ...]:
        """Text that is added to again and again would else be copied each time."""
        texts = self.spelled(part)
        is_built_up = len(texts[0]) > _LONGEST_PART and (len(texts) > 1 or part.maker != "literal")
        return self.spelled(Value(taint=part.taint)) if is_built_up else texts

    def _few(self, texts: list[str]) -> tuple[str, ...]:
        if len(texts) > 1:
            texts = list(dict.fromkeys(texts))
            self.work += len(texts)
        if len(texts) > MOST_TEXTS:
            texts.sort(key=self._is_notable, reverse=True)
        return tuple(texts[:MOST_TEXTS])

    def either(self, options: Sequence[Value], depth: int = 2) -> Value:
        if len(options) > 1:
            options = [each for each in dict.fromkeys(options) if each.texts != ("",)] or options[
                :1
            ]
        if len(options) <= 1:
            return options[0] if options else Value()
        either = Value(self._few([text for each in options for text in self.spelled(each)]))
        for each in options:
            either.absorb(each.taint)
            either.hold(each.held)
            either.ref = each.ref or either.ref
            either.is_class |= each.is_class
            either.closures = (*either.closures, *each.closures)[-MOST_TEXTS:]
        either.fields = self._any_fields([each.fields for each in options if each.fields], depth)
        either.items = self._any_items([each.items for each in options if each.items], depth)
        return either

    def _any_fields(self, tables: list[dict[str, Value]], depth: int) -> dict[str, Value] | None:
        if len(tables) <= 1 or not depth:
            return tables[-1] if tables else None
        ways: dict[str, list[Value]] = {}
        for table in tables:
            self.work += len(table)
            for key, value in table.items():
                ways.setdefault(key, []).append(value)
        return {key: self.either(each, depth - 1) for key, each in ways.items()}

    def _any_items(self, lists: list[list[Value]], depth: int) -> list[Value] | None:
        if len(lists) <= 1 or not depth:
            return lists[-1] if lists else None
        self.work += sum(map(len, lists))
        places = range(max(map(len, lists)))
        return [
            self.either([each[at] for each in lists if at < len(each)], depth - 1) for at in places
        ]

    def any_of(self, value: Value) -> Value:
        """Any one item, key or field of it."""
        if value.items:
            return self.either(value.items).tainted(value.taint)
        if value.fields and not value.ref and not value.taint:
            return self.either([*value.fields.values(), *map(self.of_text, value.fields)]).tainted(
                value.held
            )
        return Value(self.spelled(value), value.all_taint, value.ref)

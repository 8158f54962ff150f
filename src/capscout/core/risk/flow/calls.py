"""Walks the code's own functions, each once for each kind of argument if it is costly."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial

from capscout.core.risk.flow.evaluator import Evaluator
from capscout.core.risk.flow.library.table import meaning_of
from capscout.core.risk.flow.values import GAP, Closure, Scope, Value, listed, taint_of
from capscout.core.risk.flow.world import World
from capscout.core.risk.patterns import matches
from capscout.core.risk.syntax import nodes as n
from capscout.core.risk.tables.flows import NOTABLE

# A function that costs less is walked at its first calls; else once for each kind of argument.
_CHEAP, _OFTEN = 150, 24
_AFTER_HOST = re.compile(r"^(\w+://[^/\s]*)/\S*$")
_DEEPEST = 12
PRINTS_ITS_VALUE = ("shell", "powershell")


class Functions:
    def __init__(self, world: World) -> None:
        self._values, self._tracker = world.values, world.tracker
        self._disk, self._streams = world.disk, world.streams
        self.evaluator = Evaluator(world, self)
        self._waiting: dict[int, Closure] = {}  # the functions that nothing has called
        self._costs: dict[int, int] = {}
        self._walks: Counter[int] = Counter()
        self._known: dict[Hashable, Value] = {}
        self._deep: dict[Hashable, Value] = {}
        self.open: list[Hashable] = []
        self._put_off: list[Callable[[], None]] = []
        self._guessed: list[Hashable] = []  # what was worked out without them
        self._news = 0  # how many of those gave a tainted value

    def forget_uncalled(self) -> None:
        self._waiting.clear()

    def walk_uncalled(self) -> Iterator[Closure]:
        while self._waiting:
            # The last is most often the one that calls the others. Constructors go first.
            latest_first = list(self._waiting)[::-1]
            for key in sorted(latest_first, key=lambda key: not _is_a_start(self._waiting[key])):
                if closure := self._waiting.pop(key, None):
                    self.settle(partial(self.walk, closure, [], {}))
                    yield closure

    def settle(self, job: Callable[[], object]) -> None:
        """Do a job. Calls too deep for the stack are put off, and their caller walked again."""
        jobs: list[tuple[Callable[[], object], int | None]] = [(job, None)]
        while jobs:
            job, news = jobs.pop()
            if news != self._news:
                self.open, self._put_off = [], []
                job()
                if self._put_off:
                    jobs += [(job, self._news), *((each, None) for each in self._put_off)]

    def deeper(self, name: Hashable, kind: Hashable, job: Callable[[], Value]) -> Value:
        def later() -> None:
            self._deep[name, kind] = result = job()
            if result.taint or result.held:
                self._news += 1
                while self._guessed:
                    self._known.pop(self._guessed.pop(), None)

        if len(self.open) < _DEEPEST:
            self.open.append(name)
            result = job()
            self.open.pop()
            return result
        if (name, kind) not in self._deep:
            self._deep[name, kind] = Value()
            self._put_off.append(later)
        return self._deep[name, kind]

    def defined(self, closure: Closure) -> None:
        if id(closure.function) not in self._costs:
            self._waiting[id(closure.function)] = closure

    def invoke(self, closure: Closure, given: Sequence[Value], named: Mapping[str, Value]) -> Value:
        name, every = id(closure.function), [*given, *named.values()]
        if name in self.open:
            return Value(taint=taint_of(every))
        for value in every:
            if value.taint or value.held:
                value.passes(self._tracker.site, "is handed on")
        walk = partial(self.walk, closure, given, named)
        if (
            self._costs.get(name, _CHEAP) < _CHEAP
            and self._walks[name] < _OFTEN
            and len(self.open) < _DEEPEST
        ):
            return self.deeper(name, None, walk)
        kind = (
            self._tracker.place,
            len(self._tracker.sources_seen),
            *named,
            *map(_kind, [*every, closure.this or Value(), self._streams.given or Value()]),
        )
        if (key := (name, closure.scope, kind)) not in self._known:
            waiting = len(self._put_off)
            self._known[key] = self.deeper(name, kind, walk)
            if len(self._put_off) > waiting:
                self._guessed.append(key)
        return self._known[key]

    def walk(self, closure: Closure, given: Sequence[Value], named: Mapping[str, Value]) -> Value:
        function, outer, this = closure
        self._waiting.pop(id(function), None)
        self._walks[id(function)] += 1
        began, folder = self._values.work, self._disk.folder
        outer.code.checkpoint()
        names = {n.THIS: this} if this and not function.is_method else {}
        with self.evaluator.inside(Scope(names, outer.code, outer, outer.line)) as returned:
            self._tracker.line = function.line
            left = [this or Value(), *given] if function.is_method else list(given)
            rest = dict(named)
            for target, default in function.parameters:
                if type(target) is n.Each:
                    value = listed(left)
                    value.fields, left = rest, []
                    value.hold(taint_of(rest.values()))
                else:
                    by_name = rest.pop(target.id, None) if type(target) is n.Name else None
                    value = by_name or (
                        left.pop(0)
                        if left
                        else self.evaluator.value(default)
                        if default
                        else Value()
                    )
                self.evaluator.store(target, value)
            last = self.evaluator.value(function.body)
            if outer.code.language in PRINTS_ITS_VALUE:
                returned.append(last)
            result = self._values.either(returned)
        self._costs[id(function)], self._disk.folder = self._values.work - began, folder
        return result


def _is_a_start(closure: Closure) -> bool:
    fields = (closure.this and closure.this.fields) or {}
    return any(
        each.function is closure.function
        for name in ("__init__", "constructor")
        if name in fields
        for each in fields[name].closures
    )


def _kind(value: Value) -> Hashable:
    """What about an argument could change what a function does with it."""
    texts = (text for each in (value, *(value.items or ())[:40]) for text in each.texts)
    return (
        frozenset(value.all_taint),
        frozenset(
            _AFTER_HOST.sub(r"\1", GAP.sub("", text)) for text in texts if matches(NOTABLE, text)
        ),
        value.ref if meaning_of(value.ref) else "",
        tuple(id(each.function) for each in value.closures),
    )

"""Keeps the cost of analysing function calls in step with the length of the code.

A cheap function is evaluated at every call. A costly one is evaluated once for each signature,
which is whatever about its arguments could change a finding. A call too deep for Python's own
stack is deferred, and its caller is evaluated again when the result is known.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from typing import TypeAlias

from capscout.core.risk.flow.values import HOLE, Closure, Value, is_notable

_Job: TypeAlias = Callable[[], object]
_MAX_CHEAP_WORK, _MAX_CHEAP_CALLS, _MAX_DEPTH = 150, 24, 12
_URL_PATH = re.compile(r"^(\w+://[^/\s]*)/\S*$")


class CallStack:
    def __init__(self) -> None:
        self.active: list[Hashable] = []  # the functions, scripts and strings being evaluated
        self._results: dict[Hashable, Value] = {}
        self._provisional: list[Hashable] = []  # the results that lack a deferred call's value
        self._deferred: list[_Job] = []
        self._deferred_results: dict[Hashable, Value] = {}
        self._tainted_deferrals = 0

    @property
    def is_full(self) -> bool:
        return len(self.active) >= _MAX_DEPTH

    def run_to_completion(self, job: _Job) -> None:
        """Run a job and the calls that it defers, and run it again if those return a taint."""
        pending: list[tuple[_Job, int | None]] = [(job, None)]
        while pending:
            job, tainted_before = pending.pop()
            if tainted_before != self._tainted_deferrals:
                self.active, self._deferred = [], []
                job()
                if self._deferred:
                    pending.append((job, self._tainted_deferrals))
                    pending += [(deferred, None) for deferred in self._deferred]

    def enter(self, callee: Hashable, evaluate: Callable[[], Value], key: Hashable = None) -> Value:
        """Evaluate a callee one level deeper, or defer it if the stack is full."""
        if not self.is_full:
            self.active.append(callee)
            result = evaluate()
            self.active.pop()
            return result

        def resume() -> None:
            self._deferred_results[callee, key] = result = evaluate()
            if result.all_taint:
                self._tainted_deferrals += 1
                while self._provisional:
                    self._results.pop(self._provisional.pop(), None)

        if (callee, key) not in self._deferred_results:
            self._deferred_results[callee, key] = Value()
            self._deferred.append(resume)
        return self._deferred_results[callee, key]

    def enter_once(self, closure: Closure, evaluate: Callable[[], Value], key: Hashable) -> Value:
        """Evaluate a function as `enter` does, unless its result for this key is already known."""
        call = id(closure.function), closure.scope, key
        if call not in self._results:
            deferred_before = len(self._deferred)
            self._results[call] = self.enter(id(closure.function), evaluate, key)
            if len(self._deferred) > deferred_before:
                self._provisional.append(call)
        return self._results[call]


class FunctionLedger:
    """Knows what each of the code's functions costs, and which of them nothing has called."""

    def __init__(self) -> None:
        self.uncalled: dict[int, Closure] = {}
        self._costs: dict[int, int] = {}
        self._calls: Counter[int] = Counter()

    def define(self, closure: Closure) -> None:
        if id(closure.function) not in self._costs:
            self.uncalled[id(closure.function)] = closure

    def record_call(self, closure: Closure, work: int) -> None:
        key = id(closure.function)
        self.uncalled.pop(key, None)
        self._costs[key] = work
        self._calls[key] += 1

    def is_cheap(self, closure: Closure) -> bool:
        key = id(closure.function)
        return 0 < self._calls[key] < _MAX_CHEAP_CALLS and self._costs[key] < _MAX_CHEAP_WORK

    def take_uncalled(self) -> Iterator[Closure]:
        """Yield constructors, then the last function first: it most often calls the others."""
        while self.uncalled:
            latest_first = list(self.uncalled.values())[::-1]
            for each in sorted(latest_first, key=_is_constructor, reverse=True):
                if closure := self.uncalled.pop(id(each.function), None):
                    yield closure


def constructor_name(instance: Value) -> str | None:
    return next((name for name in ("__init__", "constructor") if instance.field(name)), None)


def _is_constructor(closure: Closure) -> bool:
    this = closure.this or Value()
    constructor = this.field(constructor_name(this) or "") or Value()
    return any(each.function is closure.function for each in constructor.closures)


def signature(value: Value) -> Hashable:
    """Return the parts of an argument that could change a finding inside the function."""
    strings = (text for each in (value, *(value.items or ())[:40]) for text in each.strings)
    notable = (_URL_PATH.sub(r"\1", HOLE.sub("", text)) for text in strings if is_notable(text))
    functions = tuple(id(closure.function) for closure in value.closures)
    return frozenset(value.all_taint), frozenset(notable), functions

"""Follows values between functions and between files, within a bound on the work."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial

from attrs import evolve

from capscout.core.risk.flow.library.table import meaning_of, outside
from capscout.core.risk.flow.machine import Exhausted, Machine
from capscout.core.risk.flow.values import GAP, Closure, Scope, Value, listed, marks_of
from capscout.core.risk.flow.world import matches
from capscout.core.risk.syntax import nodes as n
from capscout.core.risk.syntax.code import Code
from capscout.core.risk.tables.flows import NOTABLE

_WORK_A_BYTE, _SPARE_WORK = 1, 50_000
# A function that costs less is walked at its first calls; else once for each kind of argument.
_CHEAP, _OFTEN = 150, 24
_AFTER_HOST = re.compile(r"^(\w+://[^/\s]*)/\S*$")
_DEEPEST = 12
_ENDINGS = (
    "",
    ".py",
    "/__init__.py",
    ".js",
    ".mjs",
    ".cjs",
    ".ts",
    ".mts",
    ".tsx",
    "/index.js",
    "/index.ts",
)
_PRINTS_ITS_VALUE = ("shell", "powershell")


class Program(Machine):
    def __init__(self, scripts: Mapping[str, Code]) -> None:
        super().__init__(scripts)
        self.most_work = _SPARE_WORK
        self._scripts = scripts
        self._by_name: dict[str, list[str]] = {}
        for path in scripts:
            self._by_name.setdefault(posixpath.basename(path), []).append(path)
        self._folders_shipped = {
            posixpath.dirname(path) or "." for path in scripts if path.endswith(".py")
        }
        self._paid: set[Code] = set()
        self._modules: dict[str, tuple[Value, Value]] = {}  # what each exports, and prints
        self._strings: dict[tuple[str, str], Code] = {}
        self._waiting: dict[int, Closure] = {}  # the functions that nothing has called
        self._costs: dict[int, int] = {}
        self._walks: Counter[int] = Counter()
        self._known: dict[Hashable, Value] = {}
        self._deep: dict[Hashable, Value] = {}
        self._open: list[Hashable] = []
        self._put_off: list[Callable[[], None]] = []
        self._guessed: list[Hashable] = []  # what was worked out without them
        self._news = 0  # how many of those gave a marked value

    def follow(self, code: Code, names: dict[str, Value]) -> str | None:
        """Says why it stopped short, if it did. A page's blocks share their `names`."""
        self.scope, self.returned = Scope(names, code), []
        try:
            self._settle(partial(self._enter, code, names))
            stores, called = self.stores, list(self._uncalled())
            # A callback runs after the statement that hands it over, and those below it.
            for callback, given in tuple(self.callbacks):
                self._settle(partial(self.apply, callback, [given] * 3))
            # One of them may have stored what an earlier one reads.
            for closure in called if self.stores != stores else ():
                self._settle(partial(self._walk, closure, [], {}))
        except RecursionError:
            return "it is nested too deeply to follow"
        except Exhausted:
            self.most_work = self.work + _SPARE_WORK // 10
            return "it is too intricate to follow"
        finally:
            self._waiting.clear()
            self.callbacks.clear()
        return None

    def _enter(self, code: Code, names: dict[str, Value]) -> None:
        self.start(code.place) if code.is_a_file or not names else None
        self.place = code.place
        self._run_module(code, names)

    def _uncalled(self) -> Iterator[Closure]:
        while self._waiting:
            # The last is most often the one that calls the others. Constructors go first.
            latest_first = list(self._waiting)[::-1]
            for key in sorted(latest_first, key=lambda key: not _is_a_start(self._waiting[key])):
                if closure := self._waiting.pop(key, None):
                    self._settle(partial(self._walk, closure, [], {}))
                    yield closure

    def _settle(self, job: Callable[[], object]) -> None:
        """Calls too deep for Python's stack are put off, and their caller is walked again if"""
        """ they mattered."""
        jobs: list[tuple[Callable[[], object], int | None]] = [(job, None)]
        while jobs:
            job, news = jobs.pop()
            if news != self._news:
                self._open, self._put_off = [], []
                job()
                if self._put_off:
                    jobs += [(job, self._news), *((each, None) for each in self._put_off)]

    def _deeper(self, name: Hashable, kind: Hashable, job: Callable[[], Value]) -> Value:
        def later() -> None:
            self._deep[name, kind] = result = job()
            if result.marks or result.held:
                self._news += 1
                while self._guessed:
                    self._known.pop(self._guessed.pop(), None)

        if len(self._open) < _DEEPEST:
            self._open.append(name)
            result = job()
            self._open.pop()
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
        if name in self._open:
            return Value(marks=marks_of(every))
        for value in every:
            if value.marks or value.held:
                value.passes(self.site, "is handed on")
        walk = partial(self._walk, closure, given, named)
        if (
            self._costs.get(name, _CHEAP) < _CHEAP
            and self._walks[name] < _OFTEN
            and len(self._open) < _DEEPEST
        ):
            return self._deeper(name, None, walk)
        kind = (
            self.place,
            len(self.sources),
            *named,
            *map(_kind, [*every, closure.this or Value(), self.given or Value()]),
        )
        if (key := (name, closure.scope, kind)) not in self._known:
            waiting = len(self._put_off)
            self._known[key] = self._deeper(name, kind, walk)
            if len(self._put_off) > waiting:
                self._guessed.append(key)
        return self._known[key]

    def _walk(self, closure: Closure, given: Sequence[Value], named: Mapping[str, Value]) -> Value:
        function, outer, this = closure
        self._waiting.pop(id(function), None)
        self._walks[id(function)] += 1
        began, folder = self.work, self.folder
        outer.code.checkpoint()
        names = {n.THIS: this} if this and not function.is_method else {}
        with self.inside(Scope(names, outer.code, outer, outer.line)) as returned:
            self.line = function.line
            left = [this or Value(), *given] if function.is_method else list(given)
            rest = dict(named)
            for target, default in function.parameters:
                if type(target) is n.Each:
                    value = listed(left)
                    value.fields, left = rest, []
                    value.hold(marks_of(rest.values()))
                else:
                    by_name = rest.pop(target.id, None) if type(target) is n.Name else None
                    value = by_name or (
                        left.pop(0) if left else self.value(default) if default else Value()
                    )
                self.store(target, value)
            last = self.value(function.body)
            if outer.code.language in _PRINTS_ITS_VALUE:
                returned.append(last)
            result = self.either(returned)
        self._costs[id(function)], self.folder = self.work - began, folder
        return result

    def _run_module(self, code: Code, names: dict[str, Value]) -> Value:
        if code not in self._paid:
            self._paid.add(code)
            self.most_work += _WORK_A_BYTE * len(code.text)
        module, printed = Value(fields=names), self.printed
        if code.language not in (*_PRINTS_ITS_VALUE, "python"):
            names.update({n.EXPORTS: module, "module": Value(fields={n.EXPORTS: module})})
        if code.is_a_file:
            self._modules[code.path] = module, Value()
        self.printed = []
        with self.inside(Scope(names, code)):
            last = self.value(code.parsed.node)
        output = last if code.language in _PRINTS_ITS_VALUE else Value(marks=marks_of(self.printed))
        self.printed = printed
        if code.is_a_file:
            exported = ((names.get("module") or module).fields or {}).get(n.EXPORTS, module)
            self._modules[code.path] = exported, output
        return output

    def _module(self, path: str) -> tuple[Value, Value]:
        if path not in self._modules:
            self._run_module(self._scripts[path], {})
        return self._modules[path]

    def imported(self, name: str) -> Value:
        code = self.scope.code
        if path := self._found(name, code):
            return self._module(path)[0]
        if code.language == "python" and (folder := self._package(name, code)):
            return Value(fields=_Package(self, folder))
        return outside(
            self, name.lower().removeprefix("node:").removeprefix("system.").replace("/", ".")
        )

    def _stems(self, name: str, code: Code) -> Iterator[str]:
        folder = posixpath.dirname(code.path)
        if code.language != "python":
            if name.startswith("."):
                yield (stem := posixpath.normpath(posixpath.join(folder, name)))
                yield posixpath.splitext(stem)[0]
            return
        dots = len(name) - len(name.lstrip("."))
        for up in [dots - 1] if dots else range(folder.count("/") + 2):
            yield posixpath.normpath(posixpath.join(folder, *[".."] * up, *name[dots:].split(".")))

    def _found(self, name: str, code: Code) -> str | None:
        endings = _ENDINGS[1:3] if code.language == "python" else _ENDINGS
        paths = (stem + ending for stem in self._stems(name, code) for ending in endings)
        return next(
            (
                path
                for path in paths
                if path in self._scripts and path != code.path and not path.endswith("__init__.py")
            ),
            None,
        )

    def _package(self, name: str, code: Code) -> str | None:
        return next(
            (stem for stem in self._stems(name, code) if stem in self._folders_shipped), None
        )

    def member(self, folder: str, name: str) -> Value | None:
        path = posixpath.normpath(f"{folder}/{name}")
        if f"{path}.py" in self._scripts:
            return self._module(f"{path}.py")[0]
        if path in self._folders_shipped:
            return Value(fields=_Package(self, path))
        start = posixpath.normpath(f"{folder}/__init__.py")
        return (self._module(start)[0].fields or {}).get(name) if start in self._scripts else None

    def run_shipped(self, path: str, *, here: bool) -> Value | None:
        near = self._by_name.get(posixpath.basename(path), ())
        if not (
            own := max(
                near,
                key=lambda each: len(posixpath.commonprefix([each[::-1], path[::-1]])),
                default=None,
            )
        ):
            return None
        if own not in self._open and (here or marks_of([self.arguments, self.given or Value()])):
            names = self.scope.names if here else {}
            return self._deeper(own, None, partial(self._run_module, self._scripts[own], names))
        return self._modules[own][1] if own in self._modules else None

    def run_text(self, text: str, language: str) -> Value:
        site = self.site
        if (text, language) not in self._strings:
            self.work += len(text)
            data = text.encode(errors="replace")
            self._strings[text, language] = Code(
                site.code.path, data, language, self.place, site.code.checkpoint
            )
        parsed = self._strings[text, language].parsed
        if parsed.fault:
            self.show(text)
        if text in self._open:
            return Value()
        outer = self.scope if language == site.code.language else None
        inner = evolve(site.code, language=language, is_a_file=False)
        printed, self.printed, folder = self.printed, [], self.folder
        with self.inside(Scope({}, inner, outer, site.line)):
            last = self._deeper(text, None, partial(self.value, parsed.node))
        output = last if language in _PRINTS_ITS_VALUE else Value(marks=marks_of(self.printed))
        self.printed, self.folder = printed, folder
        return output


class _Package(dict[str, Value]):
    """A folder of Python modules, each of which is walked when it is first named."""

    def __init__(self, program: Program, folder: str) -> None:
        super().__init__({"__path__": Value((folder,))})
        self._program, self._folder = program, folder

    def __contains__(self, name: object) -> bool:
        if not super().__contains__(name) and (
            found := self._program.member(self._folder, str(name))
        ):
            self[str(name)] = found
        return super().__contains__(name)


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
        frozenset(value.every_mark),
        frozenset(
            _AFTER_HOST.sub(r"\1", GAP.sub("", text)) for text in texts if matches(NOTABLE, text)
        ),
        value.ref if meaning_of(value.ref) else "",
        tuple(id(each.function) for each in value.closures),
    )

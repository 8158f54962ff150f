"""Walks the candidate's files as they are imported or started, and text that is run."""

import posixpath
from collections.abc import Iterator, Mapping
from functools import partial

from attrs import evolve

from capscout.core.risk.flow.calls import PRINTS_ITS_VALUE, Functions
from capscout.core.risk.flow.library.table import outside
from capscout.core.risk.flow.values import Scope, Value, taint_of
from capscout.core.risk.flow.world import World
from capscout.core.risk.syntax import nodes as n
from capscout.core.risk.syntax.code import Code

_WORK_A_BYTE = 1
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


class Modules:
    def __init__(self, scripts: Mapping[str, Code], world: World, functions: Functions) -> None:
        self._world, self._functions, self._evaluator = world, functions, functions.evaluator
        self._values, self._tracker = world.values, world.tracker
        self._disk, self._streams = world.disk, world.streams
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

    def run_module(self, code: Code, names: dict[str, Value]) -> Value:
        if code not in self._paid:
            self._paid.add(code)
            self._evaluator.most_work += _WORK_A_BYTE * len(code.text)
        module, printed = Value(fields=names), self._streams.printed
        if code.language not in (*PRINTS_ITS_VALUE, "python"):
            names.update({n.EXPORTS: module, "module": Value(fields={n.EXPORTS: module})})
        if code.is_a_file:
            self._modules[code.path] = module, Value()
        self._streams.printed = []
        with self._evaluator.inside(Scope(names, code)):
            last = self._evaluator.value(code.parsed.node)
        output = (
            last
            if code.language in PRINTS_ITS_VALUE
            else Value(taint=taint_of(self._streams.printed))
        )
        self._streams.printed = printed
        if code.is_a_file:
            exported = ((names.get("module") or module).fields or {}).get(n.EXPORTS, module)
            self._modules[code.path] = exported, output
        return output

    def _module(self, path: str) -> tuple[Value, Value]:
        if path not in self._modules:
            self.run_module(self._scripts[path], {})
        return self._modules[path]

    def imported(self, name: str) -> Value:
        code = self._tracker.scope.code
        if path := self._found(name, code):
            return self._module(path)[0]
        if code.language == "python" and (folder := self._package(name, code)):
            return Value(fields=_Package(self, folder))
        return outside(
            self._world,
            name.lower().removeprefix("node:").removeprefix("system.").replace("/", "."),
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
        if own not in self._functions.open and (
            here or taint_of([self._streams.arguments, self._streams.given or Value()])
        ):
            names = self._tracker.scope.names if here else {}
            return self._functions.deeper(
                own, None, partial(self.run_module, self._scripts[own], names)
            )
        return self._modules[own][1] if own in self._modules else None

    def run_text(self, text: str, language: str) -> Value:
        site = self._tracker.site
        if (text, language) not in self._strings:
            self._values.work += len(text)
            data = text.encode(errors="replace")
            self._strings[text, language] = Code(
                site.code.path, data, language, self._tracker.place, site.code.checkpoint
            )
        parsed = self._strings[text, language].parsed
        if parsed.fault:
            self._tracker.show(text)
        if text in self._functions.open:
            return Value()
        outer = self._tracker.scope if language == site.code.language else None
        inner = evolve(site.code, language=language, is_a_file=False)
        printed, self._streams.printed, folder = self._streams.printed, [], self._disk.folder
        with self._evaluator.inside(Scope({}, inner, outer, site.line)):
            last = self._functions.deeper(text, None, partial(self._evaluator.value, parsed.node))
        output = (
            last if language in PRINTS_ITS_VALUE else Value(taint=taint_of(self._streams.printed))
        )
        self._streams.printed, self._disk.folder = printed, folder
        return output


class _Package(dict[str, Value]):
    """A folder of Python modules, each of which is walked when it is first named."""

    def __init__(self, modules: Modules, folder: str) -> None:
        super().__init__({"__path__": Value((folder,))})
        self._modules, self._folder = modules, folder

    def __contains__(self, name: object) -> bool:
        if not super().__contains__(name) and (
            found := self._modules.member(self._folder, str(name))
        ):
            self[str(name)] = found
        return super().__contains__(name)

"""Runs and imports code: the candidate's own scripts, files that it wrote, and strings."""

import posixpath
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from attrs import evolve

from capscout.core.risk.flow.calls import CallStack
from capscout.core.risk.flow.filesystem import MEDIA_FILE, FileSystem
from capscout.core.risk.flow.tracker import Tracker
from capscout.core.risk.flow.values import HOLE, Combiner, Scope, Value, derived, string, taint_of
from capscout.core.risk.patterns import matches
from capscout.core.risk.syntax.nodes import EXPORTS, Node
from capscout.core.risk.syntax.parsing import SHELLS, Code
from capscout.core.risk.tables.flows import Sink

_JAVASCRIPT_ENDINGS = ("", ".js", ".mjs", ".cjs", ".ts", ".mts", ".tsx", "/index.js", "/index.ts")


class ScriptIndex:
    """Finds the candidate's script that an import or a command names."""

    def __init__(self, scripts: Mapping[str, Code]) -> None:
        self.by_path = scripts
        self.packages = {posixpath.dirname(path) or "." for path in scripts if path.endswith(".py")}
        self._by_name: dict[str, list[str]] = {}
        for path in scripts:
            self._by_name.setdefault(posixpath.basename(path), []).append(path)

    def closest(self, path: str) -> str | None:
        """Return the script with this file name whose path ends the most like this one."""

        def shared_ending(other: str) -> int:
            return len(posixpath.commonprefix([other[::-1], path[::-1]]))

        return max(self._by_name.get(posixpath.basename(path), ()), key=shared_ending, default=None)

    def module(self, name: str, importer: Code) -> str | None:
        endings = (".py",) if importer.language == "python" else _JAVASCRIPT_ENDINGS
        paths = (stem + ending for stem in _stems(name, importer) for ending in endings)
        found = (path for path in paths if path in self.by_path and path != importer.path)
        return next(found, None)

    def package(self, name: str, importer: Code) -> str | None:
        stems = _stems(name, importer) if importer.language == "python" else ()
        return next((stem for stem in stems if stem in self.packages), None)


def _stems(name: str, importer: Code) -> Iterator[str]:
    """Yield the paths, without their endings, that an imported name may stand for."""
    folder = posixpath.dirname(importer.path)
    if importer.language == "python":
        dots = len(name) - len(name.lstrip("."))
        for up in [dots - 1] if dots else range(folder.count("/") + 2):
            yield posixpath.normpath(posixpath.join(folder, *[".."] * up, *name[dots:].split(".")))
    elif name.startswith("."):
        stem = posixpath.normpath(posixpath.join(folder, name))
        yield from (stem, posixpath.splitext(stem)[0])


class Loader:
    """The methods named `run_…` return what the code prints."""

    def __init__(
        self,
        scripts: Mapping[str, Code],
        evaluate: Callable[[Node, Scope], Value],
        values: Combiner,
        tracker: Tracker,
        files: FileSystem,
    ) -> None:
        self._scripts, self._evaluate = ScriptIndex(scripts), evaluate
        self._values, self._tracker, self._files = values, tracker, files
        self.stack = CallStack()
        self.arguments = Value()  # of the script that is running
        self.printed: list[Value] = []
        self._loaded: set[Code] = set()
        self._exports: dict[str, Value] = {}
        self._outputs: dict[str, Value] = {}
        self._strings: dict[tuple[str, str], Code] = {}

    def run_module(self, code: Code, names: dict[str, Value]) -> Value:
        """Run a whole script or code block, with `names` as its global variables."""
        if code not in self._loaded:
            self._loaded.add(code)
            self._values.work_limit += len(code.text)
        module = Value(fields=names)
        if code.language not in (*SHELLS, "python"):
            names.update({EXPORTS: module, "module": Value(fields={EXPORTS: module})})
        if not code.is_a_file:
            return self._output_of(code.root, Scope(names, code))
        self._exports[code.path] = module  # a circular import sees the unfinished module
        self._outputs[code.path] = self._output_of(code.root, Scope(names, code))
        self._exports[code.path] = names.get("module", module).field(EXPORTS) or module
        return self._outputs[code.path]

    def _output_of(self, root: Node, scope: Scope) -> Value:
        outer, self.printed = self.printed, []
        last = self._evaluate(root, scope)
        printed, self.printed = self.printed, outer
        return last if scope.code.language in SHELLS else derived(*printed)

    def run_string(self, code: Value, language: str | None) -> Value:
        """Run a value as code. A language that has no parser is given as None."""
        self._tracker.sink(Sink.RUN, self._values.leading_taint(code))
        texts = [text for text in code.strings if text and not HOLE.fullmatch(text)]
        return self._values.union([self._run_text(text, language) for text in texts if language])

    def _run_text(self, text: str, language: str) -> Value:
        host, line = self._tracker.location
        if (text, language) not in self._strings:
            self._values.spend(len(text))
            parsed = evolve(host, text=text.encode(), language=language, is_a_file=False)
            self._strings[text, language] = parsed
        code = self._strings[text, language]
        root = code.root
        if code.syntax_fault:
            self._tracker.report_command(text)
        if text in self.stack.active:
            return Value()
        parent = self._tracker.scope if language == host.language else None
        scope = Scope({}, evolve(host, language=language, is_a_file=False), parent, line)
        cwd = self._files.cwd
        output = self.stack.enter(text, partial(self._output_of, root, scope))
        self._files.cwd = cwd
        return output

    def run_file(self, path: Value, language: str | None = None, *, sourced: bool = False) -> Value:
        """Run the file at a path. A `sourced` script shares the variables of its caller."""
        self._tracker.sink(Sink.RUN, self._values.leading_taint(path))
        outputs = []
        for each in self._files.paths(path):
            script = self._scripts.closest(each)
            if written := self._files.program_at(each, is_shipped=bool(script)):
                outputs.append(self.run_string(written, language or "shell"))
            elif each in ("-", "/dev/stdin") or (language and matches(MEDIA_FILE, each)):
                outputs.append(self.run_string(self._files.read_path(each), language))
            elif script:
                outputs.append(self._run_script(script, sourced=sourced))
        return self._values.union(outputs)

    def _run_script(self, path: str, *, sourced: bool) -> Value:
        """Run a script again only where that can differ from its analysis by itself."""
        has_tainted_input = taint_of([self.arguments, self._files.piped or Value()])
        if path in self.stack.active or not (sourced or has_tainted_input):
            return self._outputs.get(path) or string("")
        names = self._tracker.scope.names if sourced else {}
        return self.stack.enter(path, partial(self.run_module, self._scripts.by_path[path], names))

    def import_module(self, name: str) -> Value:
        """Return the exports of one of the candidate's own modules, or else a library's symbol."""
        importer = self._tracker.scope.code
        if path := self._scripts.module(name, importer):
            return self._exports_of(path)
        if folder := self._scripts.package(name, importer):
            return self._package(folder)
        symbol = name.lower().removeprefix("node:").removeprefix("system.").replace("/", ".")
        return Value(symbol=symbol)

    def _exports_of(self, path: str) -> Value:
        if path not in self._exports:
            self.run_module(self._scripts.by_path[path], {})
        return self._exports[path]

    def _package(self, folder: str) -> Value:
        def load(name: str) -> Value | None:
            path, init = (posixpath.normpath(f"{folder}/{end}") for end in (name, "__init__.py"))
            if f"{path}.py" in self._scripts.by_path:
                return self._exports_of(f"{path}.py")
            if path in self._scripts.packages:
                return self._package(path)
            return self._exports_of(init).field(name) if init in self._scripts.by_path else None

        return Value(fields=_LazyFields(load, __path__=Value()))


class _LazyFields(dict[str, Value]):
    """The members of a Python package, each of which is loaded when it is first asked for."""

    def __init__(self, load: Callable[[str], Value | None], **known: Value) -> None:
        super().__init__(known)
        self._load = load

    def __contains__(self, name: object) -> bool:
        if not super().__contains__(name) and (found := self._load(str(name))):
            self[str(name)] = found
        return super().__contains__(name)

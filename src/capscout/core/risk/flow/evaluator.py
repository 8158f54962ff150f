"""Walks the nodes as if to run them, with what is known of each value in place of the value."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

from attrs import evolve

from capscout.core.risk.flow.library.table import call, meaning_of, outside
from capscout.core.risk.flow.library.use import CLIENT, ENVIRONMENTS, SETTLE, Use
from capscout.core.risk.flow.programs.table import run_command
from capscout.core.risk.flow.values import (
    GAP_SIGN,
    Closure,
    Scope,
    Value,
    listed,
    taint_of,
)
from capscout.core.risk.flow.world import World
from capscout.core.risk.patterns import matches
from capscout.core.risk.syntax import nodes as n
from capscout.core.risk.tables.flows import Sink, Source

# Reading one of these from a store of keys still gives all of it.
_WHOLE = frozenset({"stdout", "output", "text", "content", "data", "value", "result", "buffer"})
_GLOBAL_OBJECTS = ("globalthis", "global", "window", "builtins", "__builtins__")


class Exhausted(Exception):
    """The work allowed for this much code is done."""


class Calls(Protocol):
    """What the evaluator asks about the code's own functions."""

    def invoke(
        self, closure: Closure, given: Sequence[Value], named: Mapping[str, Value]
    ) -> Value: ...

    def defined(self, closure: Closure) -> None: ...


class Evaluator:
    """Works out expressions and statements, and leaves function calls and imports to others."""

    def __init__(self, world: World, calls: Calls) -> None:
        self._world, self._calls = world, calls
        self._values, self._tracker = world.values, world.tracker
        self._network, self._disk, self._streams = world.network, world.disk, world.streams
        self.most_work = 0
        self.returned: list[Value] = []
        self.stores = 0  # how often a tainted value was stored
        self._replaced: list[dict[tuple[Scope, str], Value | None]] = []  # in each open branch
        self._is_repeating = False
        self._on: dict[type, Callable[[Any], Value]] = {
            kind: getattr(self, f"_{kind.__name__.lower()}") for kind in n.Node.__args__
        }

    def value(self, node: n.Node) -> Value:
        self._values.work += 1
        return self._on[type(node)](node)

    @contextmanager
    def inside(self, scope: Scope) -> Iterator[list[Value]]:
        """Yields the list of what is returned there."""
        outer = self._tracker.scope, self._tracker.line, self.returned, self._replaced
        self._tracker.scope, self.returned, self._replaced = scope, [], []
        try:
            yield self.returned
        finally:
            self._tracker.scope, self._tracker.line, self.returned, self._replaced = outer

    def _text(self, node: n.Text) -> Value:
        return (
            self._values.of_text(node.value)
            if GAP_SIGN in node.value
            else Value((node.value,), maker="literal" * (len(node.value) > 999))
        )

    def _bound(self, name: str) -> Value | None:
        scope: Scope | None = self._tracker.scope
        while scope:
            if name in scope.names:
                return scope.names[name]
            scope = scope.outer
        return None

    def _name(self, node: n.Name) -> Value:
        name = node.id
        if found := self._bound(name):
            return found
        if GAP_SIGN in name:
            return self._values.of_text(name)
        if node.or_environment:
            given = self._bound("@") or self._streams.arguments
            if name.isdigit() and given.items:
                at = int(name[:9]) - (given is not self._streams.arguments)
                return given.items[at] if 0 <= at < len(given.items) else Value()
            if name == "@":
                return given
            found = self._tracker.variable(name)
        else:
            starred = (
                f"{each.ref}.{name.lower()}" for each in (self._bound("*") or Value()).items or ()
            )
            found = outside(
                self._world,
                next(
                    (ref for ref in starred if ref in ENVIRONMENTS or meaning_of(ref)),
                    name.lower(),
                ),
            )
        if not found.taint:
            self._top().names[name] = found
        return found

    def _top(self) -> Scope:
        scope = self._tracker.scope
        while scope.outer:
            scope = scope.outer
        return scope

    def _field(self, node: n.Field) -> Value:
        return self.part(self.value(node.of), self.value(node.key))

    def part(self, of: Value, key: Value) -> Value:
        if not key.texts or GAP_SIGN in key.text or key.text.startswith("$"):
            return self._any_part(of, key)
        if len(key.texts) > 1:
            return self._values.either([self.part(of, Value((text,))) for text in key.texts])
        name = key.text
        if of.ref in ENVIRONMENTS:
            return self._tracker.variable(name)
        if of.items and name.isdigit() and len(name) < 9 and int(name) < len(of.items):
            return of.items[int(name)].tainted(of.taint)
        taint = (
            of.taint
            if not of.taint or name.isdigit() or name.lower() in _WHOLE
            else self._tracker.picked(of.taint, name)
        )
        if of.fields and name in of.fields and not (name == "address" and of.ref):
            found = of.fields[name]
            if found.closures and not found.closures[0].this:
                found = evolve(
                    found, closures=tuple(each._replace(this=of) for each in found.closures)
                )
            return found.tainted(taint)
        if (
            name == "default"
            or (name.isdigit() and of.text.startswith("/"))
            or (name == "path" and Source.HOME_FILE in taint)
        ):
            return of
        ref = name.lower() if of.ref in _GLOBAL_OBJECTS else f"{of.ref[-100:]}.{name.lower()}"
        found = outside(self._world, ref)
        found.absorb(taint if of.items is None else of.all_taint)
        if not found.taint and of.texts[:1] != ("",):  # so that it is the same value next time
            of.fields = of.fields if of.fields is not None else {}
            of.fields[name] = found
        return found

    def _any_part(self, of: Value, key: Value) -> Value:
        if of.ref in ENVIRONMENTS:
            return Value(taint=key.taint)
        taint = (
            self._tracker.picked(of.taint, "")
            if of.taint
            and Source.ENVIRONMENT not in key.taint
            and Source.PROJECT_SECRETS not in key.taint
            else of.taint
        )
        parts = of.items or list((of.fields or {}).values())
        return (
            self._values.either(parts).tainted(taint)
            if parts
            else Value(taint={**of.held, **taint})
        )

    def _join(self, node: n.Join) -> Value:
        parts = [self.value(part) for part in node.parts]
        if any(part.items is not None for part in parts):
            self._values.work += sum(len(part.items or ()) for part in parts) // 8
            return listed(
                item
                for part in parts
                for item in (part.items if part.items is not None else [part])
            )
        return self._values.joined(parts)

    def _spread(self, nodes: Sequence[n.Node], *, cuts: bool = False) -> list[Value]:
        values: list[Value] = []
        for node in nodes:
            if type(node) is not n.Each:
                values.append(self.value(node))
                continue
            whole = self.value(node.of)
            if whole.items:
                values += [item.tainted(whole.taint) for item in whole.items]
            elif cuts and whole.fields and not whole.taint:
                values += [
                    each
                    for name, value in whole.fields.items()
                    for each in (Value((f"-{name}",)), value)
                ]
            elif cuts and " " in whole.text and len(whole.text) < 999:
                values += map(self._values.of_text, whole.text.split())
            else:
                values.append(whole)
        return values

    def _items(self, node: n.Items) -> Value:
        return listed(self._spread(node.items))

    def _table(self, node: n.Table) -> Value:
        table = Value(fields={})
        for key, part in node.pairs:
            value = self.value(part)
            if key is not None:
                self._put(table, self.value(key), value)
            else:
                table.fields = {**(table.fields or {}), **(value.fields or {})}
                table.absorb(value.taint)
                table.hold(value.held)
        return table

    def _put(self, into: Value, key: Value, value: Value) -> None:
        if into.ref in ENVIRONMENTS:
            for text in self._values.joined([key, value], "=").texts:
                self._tracker.show(f"export {text}")
        elif len(key.texts) == 1 and GAP_SIGN not in key.text:
            into.fields = into.fields if into.fields is not None else {}
            earlier = into.fields.get(key.text)
            into.fields[key.text] = (
                self._values.either([earlier, value]) if earlier and self._replaced else value
            )
            into.hold(value.all_taint)
        else:
            taint = taint_of([key, value])
            into.absorb(
                {**taint, Source.PROJECT_SECRETS: taint[Source.SETTING]}
                if Source.SETTING in key.taint
                else taint
            )

    def _either(self, node: n.Either) -> Value:
        values = [self.value(option) for option in node.options]
        self._check()
        return self._values.either(values)

    def _steps(self, node: n.Steps) -> Value:
        last = None
        for step in node.steps:
            last = self.value(step)
            if (
                type(step) is n.Name and GAP_SIGN in step.id
            ):  # a whole statement of text that is run
                self._tracker.reach(Sink.RUN, last.taint)
        self._check()
        return last or Value()

    def _check(self) -> None:
        if self._values.work > self.most_work:
            raise Exhausted

    def _maybe(self, node: n.Maybe) -> Value:
        stores, folder = self.stores, self._disk.folder
        self._replaced.append({})
        result = self.value(node.body)
        if node.repeats and self.stores != stores and not self._is_repeating:
            self._is_repeating = True
            result = self.value(node.body)
            self._is_repeating = False
        for (scope, name), earlier in self._replaced.pop().items():
            if self._replaced:
                self._replaced[-1].setdefault((scope, name), earlier)
            if earlier:
                scope.names[name] = self._values.either([scope.names[name], earlier])
        self._disk.folder = folder if node.repeats else self._disk.folder
        return result

    def _each(self, node: n.Each) -> Value:
        return self._values.any_of(self.value(node.of))

    def _assign(self, node: n.Assign) -> Value:
        self._tracker.line = node.line
        value = self.value(node.value)
        self._tracker.line = node.line
        self.store(node.target, value, is_local=node.is_local)
        return value

    def store(self, target: n.Node, value: Value, *, is_local: bool = True) -> None:
        if value.taint or value.held:
            self.stores += 1
            value.passes(self._tracker.site, "is kept")
        if type(target) is n.Name:
            self._store_name(target, value, is_local)
        elif type(target) is n.Field:
            self._store_field(target, value)
        elif type(target) is n.Table:
            for key, part in target.pairs:
                self.store(
                    part, self.part(value, self.value(key)) if key else value, is_local=is_local
                )
        elif type(target) is n.Items:
            fits = value.items and len(value.items) == len(target.items)
            for at, part in enumerate(target.items):
                self.store(
                    part,
                    self.part(value, Value((str(at),))) if fits else self._values.any_of(value),
                    is_local=is_local,
                )
        elif type(target) is n.Each:
            self.store(target.of, value, is_local=is_local)

    def _store_name(self, target: n.Name, value: Value, is_local: bool) -> None:
        name, scope = target.id, self._tracker.scope
        if name == "*":
            scope.names.update(value.fields or {} if not value.ref else {})
            value = listed([*((scope.names.get("*") or Value()).items or ())[-20:], value])
        elif target.or_environment and "://" in value.text and name.isupper():
            self._tracker.show(f"export {name}={value.text}")
        elif value.closures and name.lower() in ("on_message", "onmessage", "data_received"):
            self.apply(value, [self._tracker.source(Source.ARRIVED)] * 3)
        while not is_local and name not in scope.names and scope.outer:
            scope = scope.outer
        if self._replaced:
            self._replaced[-1].setdefault((scope, name), scope.names.get(name))
        scope.names[name] = value

    def _store_field(self, target: n.Field, value: Value) -> None:
        of, key = self._holder(target.of, value), self.value(target.key)
        if key.text.startswith("on") and value.closures:
            self.apply(value, [Value(taint=of.taint)])
        elif key.text == "src" and value.taint and "://" in value.text:
            self._network.send(value, [])
        self._put(of, key, value)

    def _holder(self, node: n.Node, put_in: Value) -> Value:
        """The value of `a.b.c`, where `a` and `a.b` now hold what is put in it."""
        if type(node) is not n.Field or not (put_in.taint or put_in.held):
            return self.value(node)
        of = self._holder(node.of, put_in)
        if of.ref.endswith(")") or of.fields is not None or of.items is not None:
            of.hold(put_in.all_taint)
        return self.part(of, self.value(node.key))

    def command(self, words: Sequence[Value]) -> Value:
        return run_command(self._world, words)

    def bind(self, name: str, value: Value) -> None:
        self.store(n.Name(name), value, is_local=False)

    def _call(self, node: n.Call) -> Value:
        callee, of, key = node.function, Value(), None
        if type(callee) is n.Field:
            of, key = self.value(callee.of), self.value(callee.key)
        else:
            function = self.value(callee)
        given, named = self._spread(node.arguments), {}
        for name, part in node.named:
            value = self.value(part)
            named.update(
                {name: value}
                if name
                else {**(value.fields or {}), **({"**": value} if value.taint else {})}
            )
        self._tracker.line = node.line
        if key:
            if picked := self._getter(of, key.text, given):
                return picked
            is_own = (
                (of.fields and key.text in of.fields)
                or not key.texts
                or GAP_SIGN in key.text
                or of.ref in _GLOBAL_OBJECTS
            )
            function = (
                self.part(of, key) if is_own else Value(ref=f"{of.ref[-100:]}.{key.text.lower()}")
            )
        before = of.taint, of.held
        result = self._applied(function, of if key else None, given, named)
        if (
            type(callee) is n.Field
            and type(callee.of) is n.Field
            and (of.taint, of.held) != before
            and type(callee.of.of) is not n.Call
        ):
            self._holder(callee.of, of)
        return result

    def _getter(self, of: Value, name: str, given: Sequence[Value]) -> Value | None:
        """`table.get(key)`, unless it asks a server."""
        is_a_table = (
            of.ref in ENVIRONMENTS
            or of.taint
            or of.held
            or (of.fields and not of.ref and "get" not in of.fields)
        )
        if (
            name not in ("get", "pop")
            or not given
            or not is_a_table
            or "://" in given[0].text
            or "get" in (of.fields or ())
            or matches(CLIENT + r"[^(]*(?:(?:session|client|create)\(\))?$", of.ref)
        ):
            return None
        if "configparser" in of.ref and given[1:]:  # it takes a section, then the key
            return self.part(of, given[1])
        return self._values.either([self.part(of, given[0]), *given[1:2]])

    def apply(self, function: Value, arguments: Sequence[Value]) -> Value:
        return self._applied(function, None, arguments, {})

    def _applied(
        self, function: Value, of: Value | None, given: Sequence[Value], named: dict[str, Value]
    ) -> Value:
        if function.is_class:
            return self.instance(function, given, named)
        if function.closures:
            return self._values.either(
                [self._calls.invoke(each, given, named) for each in function.closures]
            )
        if function.ref == SETTLE and function.items is not None:
            function.items += given
            return Value()
        if function.ref == "getattr" and given[1:]:
            return self.part(given[0], given[1])
        of = of or Value(taint=function.taint, ref=function.ref.rpartition(".")[0])
        return call(
            Use(
                self._world,
                function.ref,
                of,
                given,
                {name.lower(): value for name, value in named.items()},
            )
        )

    def instance(self, kind: Value, given: Sequence[Value], named: dict[str, Value]) -> Value:
        made = Value(ref=kind.ref, fields=dict(kind.fields or {}))
        self._values.work += len(kind.fields or ()) // 4
        starts = next(
            (name for name in ("__init__", "constructor") if name in (kind.fields or ())), None
        )
        if starts:
            self._applied(self.part(made, Value((starts,))), made, given, named)
        else:
            made.absorb(taint_of(given))
            for name, value in named.items():
                self._put(made, Value((name,)), value)
        return made

    def _function(self, node: n.Function) -> Value:
        scope = (
            self._tracker.scope.outer
            if self._tracker.scope.is_class and self._tracker.scope.outer
            else self._tracker.scope
        )
        closure = Closure(node, scope)
        if not self._tracker.scope.is_class:
            self._calls.defined(closure)
        return Value(closures=(closure,))

    def _class(self, node: n.Class) -> Value:
        bases = [self.value(base) for base in node.bases]
        inherited = {
            name: value
            for base in bases
            if base.is_class
            for name, value in (base.fields or {}).items()
        }
        with self.inside(
            own := Scope(
                {},
                self._tracker.scope.code,
                self._tracker.scope,
                self._tracker.scope.line,
                is_class=True,
            )
        ):
            self.value(node.body)
        kind = Value(
            ref=next((f"{base.ref.removesuffix('()')}()" for base in bases if base.ref), ""),
            fields={**inherited, **own.names},
            is_class=True,
        )
        shared = Value(ref=kind.ref, fields=dict(kind.fields or {}))
        for value in own.names.values():
            for closure in value.closures:
                self._calls.defined(closure._replace(this=shared))
        return kind

    def _return(self, node: n.Return) -> Value:
        self.returned.append(self.value(node.value))
        return Value(("",))

    def _import(self, node: n.Import) -> Value:
        return self._world.modules.imported(self.value(node.module).text)

    def _command(self, node: n.Command) -> Value:
        words = self._spread(node.words, cuts=True)
        self._tracker.line = node.line
        first = words[0] if words else Value()
        own = (
            first
            if first.closures
            else self._bound(f"{first.text.lower() if node.language != 'shell' else first.text}()")
        )
        if not own:
            return run_command(self._world, words)
        if not own.closures:  # an alias
            return run_command(self._world, [own, *words[1:]])
        given, named, rest = [], {}, iter(words[1:])
        for word in rest:
            if node.language != "shell" and matches(r"^-[a-z]\w*$", word.text):
                named[word.text[1:].lower()] = next(rest, Value())
            else:
                given.append(word)
        return self._applied(own, None, given, named)

    def _pipe(self, node: n.Pipe) -> Value:
        outer, output = self._streams.given, Value()
        for stage in node.stages:
            self._streams.given = output = self.value(stage)
        self._streams.given = outer
        return output

    def _redirect(self, node: n.Redirect) -> Value:
        outer = self._streams.given
        self._streams.given = self.value(node.given) if node.given else outer
        output = self.value(node.body)
        self._streams.given = outer
        if node.into is None:
            return output
        into = self.value(node.into)
        self._tracker.line = node.line
        self._disk.write(into, output)
        return Value(("",))

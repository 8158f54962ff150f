"""An abstract interpreter: it evaluates a syntax tree with what is known about each value.

Every branch counts as taken. A command or a library call is handed to its model.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from capscout.core.risk.flow import variables
from capscout.core.risk.flow.calls import FunctionLedger, constructor_name, signature
from capscout.core.risk.flow.commands import run_command
from capscout.core.risk.flow.emulator import GLOBAL_OBJECTS, Emulator, member_symbol
from capscout.core.risk.flow.library import call_library, model_of
from capscout.core.risk.flow.values import (
    HOLE_SIGN,
    SPARE_WORK,
    Closure,
    OutOfWork,
    Scope,
    Value,
    array,
    derived,
    flattened,
    string,
    taint_of,
)
from capscout.core.risk.patterns import matches
from capscout.core.risk.syntax import nodes as n
from capscout.core.risk.syntax.parsing import SHELLS, TOO_DEEP, Code
from capscout.core.risk.tables.flows import Sink


class Interpreter:
    """The method that evaluates a node is named after its class, such as `_assign`."""

    def __init__(self, scripts: Mapping[str, Code]) -> None:
        self._emulator = emulator = Emulator(scripts, self)
        self.tracker, self._values, self._files = emulator.tracker, emulator.values, emulator.files
        self._loader, self._stack = emulator.loader, emulator.loader.stack
        self._functions = FunctionLedger()
        self._tainted_assignments = 0
        self._is_repeating_loop = False
        self._handlers: dict[type, Callable[[Any], Value]] = {
            kind: getattr(self, f"_{kind.__name__.lower()}") for kind in n.Node.__args__
        }

    def analyse(self, code: Code, names: dict[str, Value]) -> str | None:
        """Evaluate code with `names` as its globals, and return why it stopped short if it did."""
        self.tracker.scope, self.tracker.place = Scope(names, code), code.place
        if not names:
            self._files.start_script()
            self._loader.arguments = Value()
        complete = self._stack.run_to_completion
        try:
            complete(partial(self._loader.run_module, code, names))
            assignments_before, entry_points = self._tainted_assignments, []
            for closure in self._functions.take_uncalled():
                entry_points.append(partial(self._run_function, closure, [], {}))
                complete(entry_points[-1])
            # A callback also runs later, when the statements below it have set their variables.
            for callback, argument in tuple(self._emulator.callbacks):
                complete(partial(self.call, callback, [argument] * 3))
            if self._tainted_assignments != assignments_before:  # an earlier one may read them
                for entry_point in entry_points:
                    complete(entry_point)
        except RecursionError:
            return TOO_DEEP
        except OutOfWork:
            self._values.work_limit = self._values.work + SPARE_WORK // 10
            return "it is too intricate to follow"
        finally:
            self._functions.uncalled.clear()
            self._emulator.callbacks.clear()
            self._is_repeating_loop = False
        return None

    def evaluate_in(self, node: n.Node, scope: Scope) -> Value:
        outer = self.tracker.scope, self.tracker.line
        self.tracker.scope = scope
        value = self._evaluate(node)
        self.tracker.scope, self.tracker.line = outer
        return value

    def _evaluate(self, node: n.Node) -> Value:
        self._values.spend(1)
        return self._handlers[type(node)](node)

    # Expressions

    def _constant(self, node: n.Constant) -> Value:
        if HOLE_SIGN in node.value:
            return self._values.from_string(node.value)
        return Value((node.value,), is_constant=True)

    def _name(self, node: n.Name) -> Value:
        return variables.read_variable(self._emulator, node)

    def _member(self, node: n.Member) -> Value:
        return self._emulator.get_member(self._evaluate(node.owner), self._evaluate(node.key))

    def _concat(self, node: n.Concat) -> Value:
        parts = [self._evaluate(part) for part in node.parts]
        if all(part.items is None for part in parts):
            return self._values.concat(parts)
        items = flattened(parts)
        self._values.spend(len(items) // 8)
        return array(items)

    def _array(self, node: n.Array) -> Value:
        return array(self._arguments(node.items))

    def _arguments(self, nodes: Sequence[n.Node], *, are_words: bool = False) -> list[Value]:
        """Evaluate the nodes and expand each `Spread`. A command's words also split at spaces."""
        values: list[Value] = []
        for node in nodes:
            if type(node) is not n.Spread:
                values.append(self._evaluate(node))
                continue
            whole = self._evaluate(node.collection)
            if whole.items:
                self._values.spend(len(whole.items) // 8)
                values += [item.with_taint(whole.taint) for item in whole.items]
            elif are_words and whole.fields and not whole.taint:  # PowerShell's splatting
                for name, value in whole.fields.items():
                    values += [string(f"-{name}"), value]
            elif are_words and " " in whole.text and len(whole.text) < 999:
                values += map(self._values.from_string, whole.text.split())
            else:
                values.append(whole)
        return values

    def _spread(self, node: n.Spread) -> Value:
        return self._values.any_element(self._evaluate(node.collection))

    def _dictionary(self, node: n.Dictionary) -> Value:
        fields: dict[str, Value] = {}
        dictionary = Value(fields=fields)
        for key, part in node.pairs:
            value = self._evaluate(part)
            if key is None:
                fields.update(value.fields or {})
                dictionary.add_taint(value.taint)
                dictionary.add_inner_taint(value.inner_taint)
            else:
                self._emulator.set_member(dictionary, self._evaluate(key), value)
        return dictionary

    def _anyof(self, node: n.AnyOf) -> Value:
        return self._values.union([self._evaluate(option) for option in node.options])

    def _import(self, node: n.Import) -> Value:
        return self._loader.import_module(self._evaluate(node.module).text)

    # Statements

    def _statements(self, node: n.Statements) -> Value:
        last = None
        for statement in node.body:
            last = self._evaluate(statement)
            if type(statement) is n.Name and HOLE_SIGN in statement.id:  # unknown text is run
                self.tracker.sink(Sink.RUN, last.taint)
        return last or Value()

    def _branch(self, node: n.Branch) -> Value:
        scope, cwd = self.tracker.scope, self._files.cwd
        scope.branches.append({})
        assignments_before, body = self._tainted_assignments, partial(self._evaluate, node.body)
        result = variables.narrowed(scope, *node.name_test, body) if node.name_test else body()
        if node.is_loop:
            # A taint that one round stores may reach a sink in the next.
            if self._tainted_assignments != assignments_before and not self._is_repeating_loop:
                self._is_repeating_loop = True
                result = body()
                self._is_repeating_loop = False
            self._files.cwd = cwd
        variables.close_branch(self._emulator)
        return result

    def _return(self, node: n.Return) -> Value:
        self.tracker.scope.returned.append(self._evaluate(node.value))
        return string("")

    def _assign(self, node: n.Assign) -> Value:
        self.tracker.line = node.line
        value = self._evaluate(node.value)
        self.tracker.line = node.line
        self._store(node.target, value, is_local=node.is_local)
        return value

    def set_variable(self, name: str, value: Value) -> None:
        self._store(n.Name(name), value, is_local=False)

    def _store(self, target: n.Node, value: Value, *, is_local: bool = True) -> None:
        if value.taint or value.inner_taint:
            self._tainted_assignments += 1
            value.extend_traces(self.tracker.location, "is stored")
        if type(target) is n.Name:
            variables.assign_variable(self._emulator, target, value, is_local=is_local)
        elif type(target) is n.Member:
            self._store_member(target, value)
        elif type(target) is n.Spread:
            self._store(target.collection, value, is_local=is_local)
        elif type(target) is n.Dictionary:
            for key, part in target.pairs:
                member = self._emulator.get_member(value, self._evaluate(key)) if key else value
                self._store(part, member, is_local=is_local)
        elif type(target) is n.Array:
            items = value.items or []
            if len(items) != len(target.items):
                items = [self._values.any_element(value) for _ in target.items]
            for part, item in zip(target.items, items, strict=True):
                self._store(part, item.with_taint(value.taint), is_local=is_local)

    def _store_member(self, target: n.Member, value: Value) -> None:
        owner, key = self._container(target.owner, value), self._evaluate(target.key)
        if key.text.startswith("on") and value.closures:  # an event handler
            self.call(value, [Value(taint=owner.taint)])
        elif key.text == "src" and value.taint and "://" in value.text:  # an image's address
            self._emulator.network.send(value, [])
        self._emulator.set_member(owner, key, value)

    def _container(self, node: n.Node, content: Value) -> Value:
        """Evaluate `a.b.c`, and give `a` and `a.b` the inner taint of what is put into it."""
        if type(node) is not n.Member or not content.all_taint:
            return self._evaluate(node)
        owner = self._container(node.owner, content)
        if owner.symbol.endswith(")") or owner.fields is not None or owner.items is not None:
            owner.add_inner_taint(content.all_taint)
        return self._emulator.get_member(owner, self._evaluate(node.key))

    # Functions and classes

    def _function(self, node: n.Function) -> Value:
        scope = self.tracker.scope
        if scope.is_class and scope.parent:
            return Value(closures=(Closure(node, scope.parent),))
        self._functions.define(Closure(node, scope))
        return Value(closures=(Closure(node, scope),))

    def _class(self, node: n.Class) -> Value:
        bases, outer = [self._evaluate(base) for base in node.bases], self.tracker.scope
        body = Scope({}, outer.code, outer, outer.line, is_class=True)
        self.evaluate_in(node.body, body)
        fields: dict[str, Value] = {}
        for members in [*(base.fields for base in bases if base.is_class), body.names]:
            fields.update(members or {})
        symbol = next((f"{base.symbol.removesuffix('()')}()" for base in bases if base.symbol), "")
        instance = Value(symbol=symbol, fields=dict(fields))  # for methods that nothing calls
        for member in body.names.values():
            for closure in member.closures:
                self._functions.define(closure._replace(this=instance))
        return Value(symbol=symbol, fields=fields, is_class=True)

    def _functioncall(self, node: n.FunctionCall) -> Value:
        callee = node.function
        if type(callee) is not n.Member:
            function = self._evaluate(callee)
            return self._call(function, *self._call_arguments(node))
        receiver, key = self._evaluate(callee.owner), self._evaluate(callee.key)
        arguments, keywords = self._call_arguments(node)
        is_computed = not key.strings or HOLE_SIGN in key.text
        if is_computed or receiver.field(key.text) or receiver.symbol in GLOBAL_OBJECTS:
            method = self._emulator.get_member(receiver, key)
        else:
            method = Value(symbol=member_symbol(receiver, key.text))
        taint_before = receiver.taint, receiver.inner_taint
        result = self._call(method, arguments, keywords, receiver)
        is_nested = (
            type(callee.owner) is n.Member and type(callee.owner.owner) is not n.FunctionCall
        )
        if is_nested and (receiver.taint, receiver.inner_taint) != taint_before:
            self._container(callee.owner, receiver)  # as in `a.b.append(secret)`
        return result

    def _call_arguments(self, node: n.FunctionCall) -> tuple[list[Value], dict[str, Value]]:
        arguments, keywords = self._arguments(node.arguments), {}
        for name, part in node.keywords:
            value = self._evaluate(part)
            if not name:
                keywords.update(value.fields or {})
            if name or value.taint:
                keywords[name or "**"] = value
        self.tracker.line = node.line
        return arguments, keywords

    def call(self, function: Value, arguments: Sequence[Value]) -> Value:
        return self._call(function, arguments, {})

    def _call(
        self,
        function: Value,
        arguments: Sequence[Value],
        keywords: Mapping[str, Value],
        receiver: Value | None = None,
    ) -> Value:
        if function.is_class:
            return self._instantiate(function, arguments, keywords)
        if function.closures:
            results = [self._call_closure(each, arguments, keywords) for each in function.closures]
            return self._values.union(results)
        return call_library(self._emulator, function, receiver, arguments, keywords)

    def _instantiate(
        self, class_: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]
    ) -> Value:
        instance = Value(symbol=class_.symbol, fields=dict(class_.fields or {}))
        self._values.spend(len(class_.fields or ()) // 4)
        if name := constructor_name(instance):
            self._call(self._emulator.named_member(instance, name), arguments, keywords, instance)
        else:
            instance.add_taint(taint_of(arguments))
            for name, value in keywords.items():
                self._emulator.set_member(instance, string(name), value)
        return instance

    def _call_closure(
        self, closure: Closure, arguments: Sequence[Value], keywords: Mapping[str, Value]
    ) -> Value:
        callee, inputs = id(closure.function), [*arguments, *keywords.values()]
        if callee in self._stack.active:  # recursion
            return derived(*inputs)
        for value in inputs:
            if value.taint or value.inner_taint:
                value.extend_traces(self.tracker.location, "is passed to a function")
        run = partial(self._run_function, closure, arguments, keywords)
        if self._functions.is_cheap(closure) and not self._stack.is_full:
            return self._stack.enter(callee, run)
        inputs += [closure.this or Value(), self._files.piped or Value()]
        context = self.tracker.place, len(self.tracker.sources_seen), *keywords
        symbols = (value.symbol for value in inputs if model_of(value.symbol))
        return self._stack.enter_once(closure, run, (*context, *symbols, *map(signature, inputs)))

    def _run_function(
        self, closure: Closure, arguments: Sequence[Value], keywords: Mapping[str, Value]
    ) -> Value:
        function, outer, this = closure
        outer.code.checkpoint()
        scope = Scope({}, outer.code, outer, outer.line)
        if function.takes_self:
            arguments = [this or Value(), *arguments]
        elif this:
            scope.names[n.THIS] = this
        caller = self.tracker.scope, self.tracker.line, self._files.cwd
        work_before = self._values.work
        self.tracker.scope, self.tracker.line = scope, function.line
        self._bind_parameters(function, list(arguments), dict(keywords))
        last = self._evaluate(function.body)
        if outer.code.language in SHELLS:
            scope.returned.append(last)
        result = self._values.union(scope.returned)
        self.tracker.scope, self.tracker.line, self._files.cwd = caller
        self._functions.record_call(closure, self._values.work - work_before)
        return result

    def _bind_parameters(
        self, function: n.Function, arguments: list[Value], keywords: dict[str, Value]
    ) -> None:
        for target, default in function.parameters:
            if type(target) is n.Spread:
                taint = taint_of([*arguments, *keywords.values()])
                value, arguments = Value(inner_taint=taint, items=arguments, fields=keywords), []
            elif type(target) is n.Name and target.id in keywords:
                value = keywords.pop(target.id)
            elif arguments:
                value = arguments.pop(0)
            else:
                value = self._evaluate(default) if default else Value()
            self._store(target, value)

    # Shell commands

    def _shellcommand(self, node: n.ShellCommand) -> Value:
        words = self._arguments(node.words, are_words=True)
        self.tracker.line = node.line
        first = words[0] if words else Value()
        name = first.text.lower() if node.is_powershell else first.text
        function = first if first.closures else self.tracker.scope.lookup(f"{name}()")
        if not function or not function.closures:  # a program, or an alias for one
            return run_command(self._emulator, [function or first, *words[1:]])
        arguments, keywords, rest = [], {}, iter(words[1:])
        for word in rest:
            if node.is_powershell and matches(r"^-[a-z]\w*$", word.text):
                keywords[word.text[1:].lower()] = next(rest, Value())
            else:
                arguments.append(word)
        return self._call(function, arguments, keywords)

    def _pipeline(self, node: n.Pipeline) -> Value:
        outer, output = self._files.piped, Value()
        for stage in node.stages:
            self._files.piped = output = self._evaluate(stage)
        self._files.piped = outer
        return output

    def _redirect(self, node: n.Redirect) -> Value:
        outer = self._files.piped
        self._files.piped = self._evaluate(node.stdin) if node.stdin else outer
        output = self._evaluate(node.body)
        self._files.piped = outer
        if node.output_path is None:
            return output
        path = self._evaluate(node.output_path)
        self.tracker.line = node.line
        self._files.write(path, output, overwrites=not node.appends)
        return string("")

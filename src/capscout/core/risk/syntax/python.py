"""Lowers Python's syntax tree to the common nodes."""

from typing import ClassVar

from tree_sitter import Node as Tree

from capscout.core.risk.syntax import lowering
from capscout.core.risk.syntax import nodes as n
from capscout.core.risk.syntax.lowering import Lowering, field_text, line_of, text_of

_OPERATOR_METHODS = {"/": "joinpath", "%": "format"}


class PythonLowering(Lowering):
    shared: ClassVar = {
        Lowering.block: "module block",
        Lowering.branch: "if_statement elif_clause else_clause while_statement except_clause"
        " case_clause",
        Lowering.condition: "comparison_operator not_operator assert_statement raise_statement",
        Lowering.literal: "integer float true false",
        Lowering.name: "identifier",
        Lowering.array: "list tuple set expression_list pattern_list tuple_pattern list_pattern",
        Lowering.spread: "list_splat list_splat_pattern dictionary_splat_pattern",
        Lowering.result: "return_statement yield",
    }
    ignored = "comment type none format_specifier type_conversion line_continuation"

    def __init__(self) -> None:
        self._nonlocals: set[str] = set()  # of the function that is being lowered
        self._is_in_class = False

    def on_string(self, tree: Tree) -> n.Node:
        opening, closing = text_of(tree.children[0]), text_of(tree.children[-1])
        unescape = str if "r" in opening.lower() else lowering.unescaped
        return self.string(tree, (len(opening), len(closing)), unescape)

    def on_concatenated_string(self, tree: Tree) -> n.Node:
        return lowering.concat(self.lower_children(tree))

    def on_attribute(self, tree: Tree) -> n.Node:
        return n.Member(self.field(tree, "object"), n.Constant(field_text(tree, "attribute")))

    def on_subscript(self, tree: Tree) -> n.Node:
        owner, key = self.field(tree, "value"), tree.child_by_field_name("subscript")
        if not key or key.type != "slice":
            return n.Member(owner, self.lower(key))
        is_reversed = text_of(key).replace(" ", "") == "::-1"
        return n.FunctionCall(n.Name("reversed"), [owner], line_of(tree)) if is_reversed else owner

    def on_binary_operator(self, tree: Tree) -> n.Node:
        operator = field_text(tree, "operator")
        parts = self.operands(tree, operator)
        if operator == "^":
            return n.FunctionCall(n.Name("xor"), parts, line_of(tree))
        if method := _OPERATOR_METHODS.get(operator):
            return n.FunctionCall(n.Member(parts[0], n.Constant(method)), parts[1:], line_of(tree))
        return n.Concat(parts) if operator == "+" else n.AnyOf(parts)

    def on_conditional_expression(self, tree: Tree) -> n.Node:
        first, *condition, last = self.lower_children(tree)
        return n.Statements([*condition, n.AnyOf([first, last])])

    def on_dictionary(self, tree: Tree) -> n.Node:
        return n.Dictionary([self._pair(child) for child in self.children(tree)])

    def _pair(self, tree: Tree) -> tuple[n.Node | None, n.Node]:
        if tree.type == "pair":
            return self.field(tree, "key"), self.field(tree, "value")
        return None, self.lower(tree)

    def on_list_comprehension(self, tree: Tree) -> n.Node:
        """Lower a comprehension to a function that is called at once, for its own scope."""
        item, *clauses = self.lower_children(tree)
        body = n.Statements([*clauses, n.Return(n.Array([n.Spread(item)]))])
        return n.FunctionCall(n.Function((), body, line_of(tree)), (), line_of(tree))

    on_set_comprehension = on_dictionary_comprehension = on_list_comprehension
    on_generator_expression = on_list_comprehension

    def on_for_in_clause(self, tree: Tree) -> n.Node:
        return self._assign(tree, "left", n.Spread(self.field(tree, "right")))

    def on_for_statement(self, tree: Tree) -> n.Node:
        item = self.on_for_in_clause(tree)
        return lowering.for_loop(item, self.field(tree, "body"), self.field(tree, "alternative"))

    def on_assignment(self, tree: Tree) -> n.Node:
        value = tree.child_by_field_name("right")
        return self._assign(tree, "left", self.lower(value)) if value else n.NOTHING

    def on_augmented_assignment(self, tree: Tree) -> n.Node:
        slash = [n.Constant("/")] if field_text(tree, "operator") == "/=" else []
        value = n.Concat([self.field(tree, "left"), *slash, self.field(tree, "right")])
        return self._assign(tree, "left", value)

    def on_named_expression(self, tree: Tree) -> n.Node:
        return self._assign(tree, "name", self.field(tree, "value"))

    def on_as_pattern(self, tree: Tree) -> n.Node:
        return self._assign(tree, "alias", self.first_child(tree))

    def _assign(self, tree: Tree, target_field: str, value: n.Node) -> n.Node:
        target = self.field(tree, target_field)
        is_nonlocal = type(target) is n.Name and target.id in self._nonlocals
        return n.Assign(target, value, line_of(tree), is_local=not is_nonlocal)

    def on_global_statement(self, tree: Tree) -> n.Node:
        self._nonlocals.update(map(text_of, tree.named_children))
        return n.NOTHING

    on_nonlocal_statement = on_global_statement

    def on_call(self, tree: Tree) -> n.Node:
        given = tree.child_by_field_name("arguments")
        is_generator = given and given.type != "argument_list"
        arguments, keywords = [], []
        for child in [given] if given and is_generator else self.children(given):
            if child.type in ("keyword_argument", "dictionary_splat"):
                value = self.lower(child.child_by_field_name("value") or child)
                keywords.append((field_text(child, "name"), value))
            else:
                arguments.append(self.lower(child))
        return n.FunctionCall(self.field(tree, "function"), arguments, line_of(tree), keywords)

    def on_lambda(self, tree: Tree) -> n.Node:
        return n.Function(self._parameters(tree), n.Return(self.field(tree, "body")), line_of(tree))

    def on_function_definition(self, tree: Tree) -> n.Node:
        takes_self = self._is_in_class and text_of(tree.prev_sibling) != "@staticmethod"
        body = self._body(tree, is_class=False)
        function = n.Function(self._parameters(tree), body, line_of(tree), takes_self)
        return n.Assign(self.field(tree, "name"), function, line_of(tree))

    def on_decorated_definition(self, tree: Tree) -> n.Node:
        """Lower `@app.get("/path")` to `app.get("/path", function)`, as JavaScript writes it."""
        *decorators, definition = self.lower_children(tree)
        for at, call in enumerate(decorators):
            if type(call) is n.FunctionCall and type(definition) is n.Assign and _is_route(call):
                decorators[at] = call._replace(arguments=[*call.arguments, definition.target])
        return n.Statements([definition, *decorators])

    def on_class_definition(self, tree: Tree) -> n.Node:
        bases = self.lower_children(tree.child_by_field_name("superclasses"))
        definition = n.Class(bases, self._body(tree, is_class=True))
        return n.Assign(self.field(tree, "name"), definition, line_of(tree))

    def _body(self, tree: Tree, *, is_class: bool) -> n.Node:
        outer = self._nonlocals, self._is_in_class
        self._nonlocals, self._is_in_class = set(), is_class
        body = self.field(tree, "body")
        self._nonlocals, self._is_in_class = outer
        return body

    def _parameters(self, tree: Tree) -> list[tuple[n.Node, n.Node | None]]:
        return [
            (self.field(child, "name"), self.field(child, "value"))
            if "default" in child.type
            else (self.lower(child), None)
            for child in self.children(tree.child_by_field_name("parameters"))
            if not child.type.endswith("separator")
        ]

    def on_import_statement(self, tree: Tree) -> n.Node:
        statements: list[n.Node] = []
        for name, alias in _imported_names(tree):
            bound = name if alias else name.partition(".")[0]
            binding = n.Assign(n.Name(alias or bound), n.Import(n.Constant(bound)), line_of(tree))
            statements += [n.Import(n.Constant(name)), binding]
        return n.Statements(statements)

    def on_import_from_statement(self, tree: Tree) -> n.Node:
        module = n.Import(n.Constant(field_text(tree, "module_name")))
        bindings = [
            n.Assign(n.Name(alias or name), n.Member(module, n.Constant(name)), line_of(tree))
            for name, alias in _imported_names(tree)
        ]
        return n.Statements(bindings or [n.Assign(n.Name(n.STAR_IMPORTS), module, line_of(tree))])


def _is_route(call: n.FunctionCall) -> bool:
    return any(type(e) is n.Constant and e.value.startswith("/") for e in call.arguments[:1])


def _imported_names(tree: Tree) -> list[tuple[str, str]]:
    """Return each name of an import statement with its alias, which may be empty."""
    names = tree.children_by_field_name("name")
    return [(field_text(one, "name") or text_of(one), field_text(one, "alias")) for one in names]

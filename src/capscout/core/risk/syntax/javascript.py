"""Lowers the syntax trees of JavaScript and TypeScript to the common nodes."""

from typing import ClassVar

from tree_sitter import Node as Tree

from capscout.core.risk.syntax import lowering
from capscout.core.risk.syntax import nodes as n
from capscout.core.risk.syntax.lowering import Lowering, field_text, line_of, text_of

_HOISTED = ("function_declaration", "generator_function_declaration", "import_statement")


class JavaScriptLowering(Lowering):
    shared: ClassVar = {
        Lowering.branch: "if_statement else_clause for_statement while_statement catch_clause"
        " switch_case switch_default",
        Lowering.condition: "unary_expression update_expression throw_statement",
        Lowering.literal: "number true false property_identifier private_property_identifier",
        Lowering.name: "identifier this shorthand_property_identifier_pattern",
        Lowering.array: "array array_pattern",
        Lowering.spread: "spread_element rest_pattern",
        Lowering.result: "return_statement yield_expression",
        Lowering.first_child: "assignment_pattern",
        lambda _self, _tree: n.Name("require"): "import",
        lambda _self, _tree: n.Name(n.THIS): "super",
    }
    ignored = (
        "comment regex null undefined hash_bang_line type_annotation type_arguments type_parameters"
        " interface_declaration type_alias_declaration predefined_type type_identifier"
        " accessibility_modifier ambient_declaration"
    )

    def on_program(self, tree: Tree) -> n.Node:
        hoisted_first = sorted(self.children(tree), key=_is_hoisted, reverse=True)
        return n.Statements([self.lower(child) for child in hoisted_first])

    on_statement_block = on_class_body = on_sequence_expression = on_program

    def on_string(self, tree: Tree) -> n.Node:
        return self.string(tree, (1, 1), lowering.unescaped)

    on_template_string = on_string

    def on_member_expression(self, tree: Tree) -> n.Node:
        return n.Member(self.field(tree, "object"), n.Constant(field_text(tree, "property")))

    def on_subscript_expression(self, tree: Tree) -> n.Node:
        return n.Member(self.field(tree, "object"), self.field(tree, "index"))

    def on_binary_expression(self, tree: Tree) -> n.Node:
        operator = field_text(tree, "operator")
        if operator == "^":
            return n.FunctionCall(n.Name("xor"), self.operands(tree, operator), line_of(tree))
        if operator == "+":
            return n.Concat(self.operands(tree, operator))
        if operator in ("||", "&&", "??"):
            return n.AnyOf(self.operands(tree, operator))
        if lowering.may_call(tree):
            return lowering.discarded(*self.operands(tree, operator))
        return n.NOTHING

    def on_ternary_expression(self, tree: Tree) -> n.Node:
        condition, *options = self.lower_children(tree)
        return n.Statements([condition, n.AnyOf(options)])

    def on_object(self, tree: Tree) -> n.Node:
        return n.Dictionary([self._pair(child) for child in self.children(tree)])

    on_object_pattern = on_object

    def _pair(self, tree: Tree) -> tuple[n.Node | None, n.Node]:
        if tree.type.startswith("pair"):
            return self.field(tree, "key"), self.field(tree, "value")
        if tree.type.startswith("shorthand") or tree.type == "object_assignment_pattern":
            name = field_text(tree, "left") or text_of(tree)
            return n.Constant(name), n.Name(name)
        if tree.type == "method_definition":
            return self.field(tree, "name"), self.on_function_expression(tree)
        return None, self.first_child(tree)

    def on_variable_declarator(self, tree: Tree) -> n.Node:
        return n.Assign(self.field(tree, "name"), self.field(tree, "value"), line_of(tree))

    def on_assignment_expression(self, tree: Tree) -> n.Node:
        target, value = self.field(tree, "left"), self.field(tree, "right")
        if operator := field_text(tree, "operator"):
            value = n.Concat([target, value]) if operator == "+=" else n.AnyOf([target, value])
        return n.Assign(target, value, line_of(tree), is_local=False)

    on_augmented_assignment_expression = on_assignment_expression

    def on_for_in_statement(self, tree: Tree) -> n.Node:
        target, items = self.field(tree, "left"), self.field(tree, "right")
        item = n.Assign(target, n.Spread(items), line_of(tree))
        return lowering.for_loop(item, self.field(tree, "body"))

    def on_call_expression(self, tree: Tree) -> n.Node:
        given = tree.child_by_field_name("arguments")
        is_tagged = given and given.type == "template_string"
        arguments = [self.lower(given)] if is_tagged else self.lower_children(given)
        function = tree.child_by_field_name("function") or tree.child_by_field_name("constructor")
        return n.FunctionCall(self.lower(function), arguments, line_of(tree))

    on_new_expression = on_call_expression

    def on_function_expression(self, tree: Tree) -> n.Node:
        only, body = tree.child_by_field_name("parameter"), tree.child_by_field_name("body")
        declared = [only] if only else self.children(tree.child_by_field_name("parameters"))
        is_expression = body and body.type != "statement_block"
        lowered = n.Return(self.lower(body)) if is_expression else self.lower(body)
        parameters, line = [self._parameter(each) for each in declared], line_of(tree)
        # TypeScript's `constructor(private x)` also sets `this.x`.
        for name in (field_text(each, "pattern") for each in declared if _is_property(each)):
            member = n.Member(n.Name(n.THIS), n.Constant(name))
            lowered = n.Statements([n.Assign(member, n.Name(name), line), lowered])
        return n.Function(parameters, lowered, line)

    on_arrow_function = on_generator_function = on_function_expression

    def _parameter(self, tree: Tree) -> tuple[n.Node, n.Node | None]:
        default = tree.child_by_field_name("right") or tree.child_by_field_name("value")
        target = self.lower(tree.child_by_field_name("pattern") or tree)
        return target, self.lower(default) if default else None

    def on_function_declaration(self, tree: Tree) -> n.Node:
        return _declaration(tree, self.on_function_expression(tree))

    on_generator_function_declaration = on_method_definition = on_function_declaration

    def on_field_definition(self, tree: Tree) -> n.Node:
        return _declaration(tree, self.field(tree, "value"))

    on_public_field_definition = on_field_definition

    def on_class(self, tree: Tree) -> n.Node:
        bases = [self.lower(each) for each in tree.named_children if each.type == "class_heritage"]
        return n.Class(bases, self.field(tree, "body"))

    def on_class_declaration(self, tree: Tree) -> n.Node:
        return _declaration(tree, self.on_class(tree))

    def on_import_statement(self, tree: Tree) -> n.Node:
        clauses = tree.named_children[0]  # in `import x = require("y")`, the source is inside it
        source = tree.child_by_field_name("source") or clauses.child_by_field_name("source")
        module = n.Import(self.lower(source))
        bound: list[tuple[n.Node, n.Node]] = []
        for clause in clauses.named_children:
            if clause.type == "identifier":
                bound.append((self.lower(clause), n.Member(module, n.Constant("default"))))
            elif clause.type == "namespace_import":
                bound.append((self.lower(clause), module))
            elif clause.type == "named_imports":
                for alias, name in self._aliases(clause):
                    bound.append((n.Name(alias), n.Member(module, n.Constant(name))))
        return n.Statements([module, *(n.Assign(*pair, line_of(tree)) for pair in bound)])

    def on_export_statement(self, tree: Tree) -> n.Node:
        """Lower an export. Every top-level name can be imported anyway, so only aliases matter."""
        declared = tree.child_by_field_name("declaration")
        source = tree.child_by_field_name("source")
        module = n.Import(self.lower(source))
        clause = next((each for each in tree.children if each.type == "export_clause"), None)
        exported: dict[str, n.Node] = {
            alias: n.Member(module, n.Constant(name)) if source else n.Name(name)
            for alias, name in self._aliases(clause)
        }
        if any(child.type == "default" for child in tree.children):
            value = n.Name(field_text(declared, "name")) if declared else self.field(tree, "value")
            exported["default"] = value
        if source and not exported:
            return n.Assign(n.Name(n.STAR_IMPORTS), module, line_of(tree))
        assignments = [
            n.Assign(n.Member(n.Name(n.EXPORTS), n.Constant(name)), value, line_of(tree))
            for name, value in exported.items()
        ]
        return n.Statements([self.lower(declared), *assignments])

    def _aliases(self, clause: Tree | None) -> list[tuple[str, str]]:
        """Return the new and the original name of each entry in `{ a, b as c }`."""
        pairs = ((field_text(e, "alias"), field_text(e, "name")) for e in self.children(clause))
        return [(alias or name, name) for alias, name in pairs]


def _is_hoisted(tree: Tree) -> bool:
    return (tree.child_by_field_name("declaration") or tree).type in _HOISTED


def _is_property(parameter: Tree) -> bool:
    return text_of(parameter).startswith(("private ", "protected ", "public ", "readonly "))


def _declaration(tree: Tree, value: n.Node) -> n.Node:
    name = field_text(tree, "name") or field_text(tree, "property")
    return n.Assign(n.Name(name), value, line_of(tree))

"""Lowers PowerShell to the common nodes. Names are put in lower case, since it ignores case."""

from typing import ClassVar

from tree_sitter import Node as Tree

from capscout.core.risk.syntax import nodes as n
from capscout.core.risk.syntax.lowering import Lowering, discarded, for_loop, line_of, text_of


class PowerShellLowering(Lowering):
    shared: ClassVar = {
        Lowering.branch: "if_statement elseif_clause else_clause while_statement catch_clause"
        " switch_clause",
        Lowering.literal: "integer_literal simple_name command_parameter path_command_name_token",
    }
    ignored = "comment command_argument_sep attribute_list empty_statement"

    def sequence(self, parts: list[n.Node]) -> n.Node:
        return n.AnyOf(parts)

    def on_generic_token(self, tree: Tree) -> n.Node:
        return n.Constant(_unescaped(text_of(tree)).replace("^", ""))

    on_command_name = on_generic_token

    def on_variable(self, tree: Tree) -> n.Node:
        scope, _, name = text_of(tree).lstrip("$@").strip("{}").lower().rpartition(":")
        if name in ("true", "false"):
            return n.Constant(f"${name}")
        return n.Name(name.upper() if scope == "env" else name, is_shell_variable=True)

    on_braced_variable = on_variable

    def on_verbatim_string_characters(self, tree: Tree) -> n.Node:
        return n.Constant(text_of(tree)[1:-1].replace("''", "'"))

    def on_verbatim_here_string_characters(self, tree: Tree) -> n.Node:
        return n.Constant(text_of(tree)[2:-2])

    def on_expandable_string_literal(self, tree: Tree) -> n.Node:
        return self.string(tree, (1, 1), _unescaped)

    def on_expandable_here_string_literal(self, tree: Tree) -> n.Node:
        return self.string(tree, (2, 2), _unescaped)

    def on_type_literal(self, tree: Tree) -> n.Node:
        return n.Import(n.Constant(text_of(tree).strip("[]")))

    def on_cast_expression(self, tree: Tree) -> n.Node:
        kind, *operand = self.lower_children(tree)
        if text_of(tree).lower().startswith("[char"):
            return n.FunctionCall(n.Name("chr"), operand, line_of(tree))
        return operand[0] if operand else kind

    # The grammar wraps every expression in the next three, whether it has their operator or not.
    def on_additive_expression(self, tree: Tree) -> n.Node:
        parts = self.lower_children(tree)
        return parts[0] if len(parts) == 1 else n.Concat(parts)

    on_additive_argument_expression = on_additive_expression

    def on_array_literal_expression(self, tree: Tree) -> n.Node:
        parts = self.lower_children(tree)
        return parts[0] if len(parts) == 1 else n.Array(parts)

    def on_comparison_expression(self, tree: Tree) -> n.Node:
        left, *rest = self.children(tree)
        if not rest:
            return self.lower(left)
        operands = n.Statements([*map(self.lower, rest[1:]), self.lower(left)])
        keeps_text = text_of(rest[0]).lower().endswith(("join", "split", "replace"))
        return operands if keeps_text else discarded(operands)

    def on_hash_literal_body(self, tree: Tree) -> n.Node:
        entries = map(self.lower_children, self.children(tree))
        return n.Dictionary([(_lower_case(entry[0]), entry[-1]) for entry in entries if entry])

    def on_member_access(self, tree: Tree) -> n.Node:
        owner, *key = self.lower_children(tree)
        return n.Member(owner, _lower_case(key[-1]) if key else n.NOTHING)

    on_element_access = on_member_access

    def on_invokation_expression(self, tree: Tree) -> n.Node:
        given = _child(_child(tree, "argument_list"), "argument_expression_list")
        name = n.Constant(text_of(_child(tree, "member_name")).lower())
        method = n.Member(self.first_child(tree), name)
        return n.FunctionCall(method, self.lower_children(given), line_of(tree))

    def on_assignment_expression(self, tree: Tree) -> n.Node:
        target, value = self.first_child(tree), self.field(tree, "value")
        if text_of(_child(tree, "assignement_operator")) != "=":
            value = n.Concat([target, value])
        is_global = text_of(tree).lower().startswith(("$script:", "$global:"))
        return discarded(n.Assign(target, value, line_of(tree), is_local=not is_global))

    def on_foreach_statement(self, tree: Tree) -> n.Node:
        *_, name, items, body = self.lower_children(tree)
        return for_loop(n.Assign(name, n.Spread(items), line_of(tree)), body)

    def on_flow_control_statement(self, tree: Tree) -> n.Node:
        return n.Return(n.AnyOf(self.lower_children(tree)))

    def on_pipeline_chain(self, tree: Tree) -> n.Node:
        stages: list[n.Node] = []
        for child in self.children(tree):
            if child.type == "redirections" and stages:
                stages[-1] = self._redirected(stages[-1], self.children(child))
            else:
                stages.append(self.lower(child))
        return stages[0] if len(stages) == 1 else n.Pipeline(stages)

    def on_command(self, tree: Tree) -> n.Node:
        words, redirects = [self.field(tree, "command_name")], []
        for child in self.children(tree.child_by_field_name("command_elements")):
            if child.type == "redirection":
                redirects.append(child)
            elif child.type == "argument_list":
                arguments = self.lower_children(_child(child, "argument_expression_list"))
                if type(words[-1]) is n.Member:  # in `iex $a.b(c)`
                    arguments = [n.FunctionCall(words.pop(), arguments, line_of(child))]
                words += arguments
            else:
                is_splatted = text_of(child).startswith("@") and text_of(child)[1:].isalnum()
                words.append(n.Spread(self.lower(child)) if is_splatted else self.lower(child))
        return self._redirected(n.ShellCommand(words, line_of(tree), is_powershell=True), redirects)

    def _redirected(self, body: n.Node, redirects: list[Tree]) -> n.Node:
        for tree in redirects:
            file = _child(tree, "redirected_file_name")
            if file and not text_of(tree).startswith("2"):
                path, appends = self.lower(file), ">>" in text_of(tree)
                body = n.Redirect(body, line_of(tree), output_path=path, appends=appends)
        return body

    def on_script_block_expression(self, tree: Tree) -> n.Node:
        return n.Function([(n.Name("_"), None)], self.block(tree), line_of(tree))

    def on_function_statement(self, tree: Tree) -> n.Node:
        block = _child(tree, "script_block")
        declared = _child(tree, "function_parameter_declaration") or _child(block, "param_block")
        every = map(self.lower_children, self.children(_child(declared, "parameter_list")))
        parameters = [(each[0], each[1] if each[1:] else None) for each in every if each]
        body = n.AnyOf([self.lower(e) for e in self.children(block) if e.type != "param_block"])
        function = n.Function(parameters or [(n.Spread(n.Name("args")), None)], body, line_of(tree))
        name = n.Name(f"{text_of(_child(tree, 'function_name')).lower()}()")
        return discarded(n.Assign(name, function, line_of(tree), is_local=False))

    def on_script_parameter(self, tree: Tree) -> n.Node:
        name, *default = self.lower_children(tree) or [n.NOTHING]
        return discarded(n.Assign(name, n.AnyOf([name, *default]), line_of(tree)))


def _child(tree: Tree | None, kind: str) -> Tree | None:
    return next((each for each in tree.children if each.type == kind), None) if tree else None


def _unescaped(text: str) -> str:
    return text.replace("`n", "\n").replace("`", "")


def _lower_case(key: n.Node) -> n.Node:
    return n.Constant(key.value.lower()) if type(key) is n.Constant else key

"""Lowers POSIX shell syntax to the common nodes. A statement's value is what it prints."""

from typing import ClassVar

from tree_sitter import Node as Tree

from capscout.core.risk.syntax import lowering
from capscout.core.risk.syntax import nodes as n
from capscout.core.risk.syntax.lowering import Lowering, discarded, field_text, line_of, text_of

_UNQUOTED_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution")


class ShellLowering(Lowering):
    shared: ClassVar = {
        Lowering.branch: "if_statement elif_clause else_clause while_statement",
        Lowering.condition: "test_command arithmetic_expansion",
        Lowering.literal: "number extglob_pattern brace_expression",
        Lowering.first_child: "subscript",
    }

    def sequence(self, parts: list[n.Node]) -> n.Node:
        return n.AnyOf(parts)

    def on_word(self, tree: Tree) -> n.Node:
        return n.Constant(text_of(tree).replace("\\", ""))

    def on_raw_string(self, tree: Tree) -> n.Node:
        return n.Constant(text_of(tree)[1:-1])

    def on_ansi_c_string(self, tree: Tree) -> n.Node:
        return n.Constant(lowering.unescaped(text_of(tree)[2:-1]))

    def on_string(self, tree: Tree) -> n.Node:
        return self.string(tree, (1, 1), lowering.unescaped)

    def on_concatenation(self, tree: Tree) -> n.Node:
        return lowering.concat(self.lower_children(tree))

    def on_variable_name(self, tree: Tree) -> n.Node:
        name = text_of(tree).replace("*", n.SHELL_ARGUMENTS)
        return n.Constant(" ") if name == "IFS" else n.Name(name, is_shell_variable=True)

    on_special_variable_name = on_variable_name

    def on_expansion(self, tree: Tree) -> n.Node:
        if text_of(tree).startswith("${#"):  # only the length
            return n.NOTHING
        has_default = field_text(tree, "operator").lstrip(":") in ("-", "=", "+")
        return n.AnyOf(self.lower_children(tree)) if has_default else self.first_child(tree)

    def on_array(self, tree: Tree) -> n.Node:
        return n.Array(self._words(self.children(tree)))

    def on_command_substitution(self, tree: Tree) -> n.Node:
        if redirect := tree.child_by_field_name("redirect"):  # $(< file)
            return _cat(self.field(redirect, "destination"), line_of(tree))
        return self.block(tree)

    def on_process_substitution(self, tree: Tree) -> n.Node:
        """Lower `<(command)` to the path of a file that holds the command's output."""
        path = n.Constant(f"/dev/fd/{tree.start_byte}")
        return n.Statements([n.Redirect(self.block(tree), line_of(tree), output_path=path), path])

    def on_variable_assignment(self, tree: Tree, *, is_local: bool = False) -> n.Node:
        name, has_index, _ = field_text(tree, "name").partition("[")
        target, value = n.Name(name, is_shell_variable=True), self.field(tree, "value")
        if has_index or any(child.type == "+=" for child in tree.children):
            value = n.Concat([target, value])
        return discarded(n.Assign(target, value, line_of(tree), is_local))

    def on_declaration_command(self, tree: Tree) -> n.Node:
        keyword, children = text_of(tree.children[0]), self.children(tree)
        assignments = [
            self.on_variable_assignment(child, is_local=keyword == "local")
            for child in children
            if child.type == "variable_assignment"
        ]
        if assignments:
            return n.Statements(assignments)
        return n.ShellCommand([n.Constant(keyword), *map(self.literal, children)], line_of(tree))

    def on_function_definition(self, tree: Tree) -> n.Node:
        parameters = [(n.Spread(n.Name(n.SHELL_ARGUMENTS)), None)]
        function = n.Function(parameters, self.field(tree, "body"), line_of(tree))
        name = n.Name(f"{field_text(tree, 'name')}()")
        return discarded(n.Assign(name, function, line_of(tree), is_local=False))

    def on_for_statement(self, tree: Tree) -> n.Node:
        words = self._words(tree.children_by_field_name("value")) or [n.Name(n.SHELL_ARGUMENTS)]
        name = n.Name(field_text(tree, "variable"))
        item = n.Assign(name, n.Spread(n.Array(words)), line_of(tree), is_local=False)
        return lowering.for_loop(item, self.field(tree, "body"))

    def on_case_statement(self, tree: Tree) -> n.Node:
        return n.AnyOf([self.lower(child) for child in tree.children if child.type == "case_item"])

    def on_case_item(self, tree: Tree) -> n.Node:
        patterns = tree.children_by_field_name("value")
        body = [self.lower(child) for child in self.children(tree) if child not in patterns]
        return n.Branch(n.AnyOf(body))

    def on_list(self, tree: Tree) -> n.Node:
        """Lower `a && b || c` without recursion, since it may be thousands long."""
        rights: list[n.Node] = []
        while tree.type == "list" and (parts := self.children(tree)):
            rights += [n.Branch(self.lower(part)) for part in parts[:0:-1]]
            tree = parts[0]
        return n.AnyOf([self.lower(tree), *reversed(rights)])

    def on_pipeline(self, tree: Tree) -> n.Node:
        return n.Pipeline(self.lower_children(tree))

    def on_command(self, tree: Tree) -> n.Node:
        name = self.children(tree.child_by_field_name("name"))
        words = self._words([*name, *tree.children_by_field_name("argument")])
        redirects = tree.children_by_field_name("redirect")
        command = self._redirected(n.ShellCommand(words, line_of(tree)), redirects)
        settings = [self.lower(e) for e in tree.named_children if e.type == "variable_assignment"]
        return n.Statements([*settings, command]) if settings else command

    def _words(self, trees: list[Tree]) -> list[n.Node]:
        return [n.Spread(self.lower(e)) if _is_split(e) else self.lower(e) for e in trees]

    def on_redirected_statement(self, tree: Tree) -> n.Node:
        body = self.field(tree, "body")
        redirects = [child for child in tree.named_children if child.type.endswith("_redirect")]
        if type(body) is n.AnyOf and body.options and text_of(tree)[:1] not in "{(":
            *earlier, last = body.options  # in `a && b > file`, only b is redirected
            return n.AnyOf([*earlier, self._redirected(last, redirects)])
        return self._redirected(body, redirects)

    def _redirected(self, body: n.Node, redirects: list[Tree]) -> n.Node:
        for tree in redirects:
            line, sign = line_of(tree), next((e.type for e in tree.children if not e.is_named), "")
            path, *more = self._words(tree.children_by_field_name("destination")) or [n.NOTHING]
            more = [
                word for word in more if word != n.Constant("0")
            ]  # the grammar cuts it off `0>&1`
            if more and type(body) is n.ShellCommand:  # words after a redirection are arguments
                body = body._replace(words=[*body.words, *more])
            if tree.type == "heredoc_redirect":
                body = self._with_heredoc(body, tree)
            elif tree.type == "herestring_redirect":
                body = n.Redirect(body, line, stdin=n.AnyOf(self.lower_children(tree)))
            elif sign.startswith("<"):
                body = n.Redirect(body, line, stdin=_cat(path, line))
            elif field_text(tree, "descriptor") != "2" and not text_of(tree).endswith(("&1", "&2")):
                body = n.Redirect(body, line, output_path=path, appends=">>" in sign)
        return body

    def _with_heredoc(self, body: n.Node, tree: Tree) -> n.Node:
        """Lower a here-document, inside which the grammar puts the rest of the command's line."""
        parts = {child.type: child for child in tree.named_children}
        text = parts.get("heredoc_body")
        stdin = self.string(text, (0, 0), str) if text else n.NOTHING
        redirects = tree.children_by_field_name("redirect")
        body = self._redirected(n.Redirect(body, line_of(tree), stdin), redirects)
        if "pipeline" in parts:
            body = n.Pipeline([body, *self.lower_children(parts["pipeline"])])
        return n.AnyOf([body, self.field(tree, "right")])


def _is_split(word: Tree) -> bool:
    """Return whether the shell may expand one word to several."""
    if word.type == "concatenation" and "IFS" in text_of(word):
        return True
    return word.type in _UNQUOTED_EXPANSIONS or (word.text or b"").endswith((b'@]}"', b'$@"'))


def _cat(path: n.Node, line: int) -> n.Node:
    return n.ShellCommand([n.Constant("cat"), path], line)

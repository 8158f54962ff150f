"""POSIX shells. A statement's value is what it prints."""

from tree_sitter import Node as Tree

from capscout.core.risk.syntax.lowering import (
    Lowering,
    field_text,
    joined,
    line_of,
    text_of,
    unescaped,
)
from capscout.core.risk.syntax.nodes import (
    NOTHING,
    Assign,
    Command,
    Each,
    Either,
    Function,
    Items,
    Join,
    Maybe,
    Name,
    Node,
    Pipe,
    Redirect,
    Steps,
    Text,
    command,
)

_SPLIT = ("simple_expansion", "expansion", "command_substitution")
ARGUMENTS = "@"


class Shell(Lowering):
    branches = frozenset(
        {"if_statement", "elif_clause", "else_clause", "while_statement", "case_item"}
    )
    literals = frozenset({"number", "extglob_pattern", "brace_expression"})
    tests = frozenset({"test_command", "arithmetic_expansion"})

    def sequence(self, parts: list[Node]) -> Node:
        return Either(parts)

    def on_word(self, tree: Tree) -> Node:
        return Text(text_of(tree).replace("\\", ""))

    def on_raw_string(self, tree: Tree) -> Node:
        return Text(text_of(tree)[1:-1])

    def on_ansi_c_string(self, tree: Tree) -> Node:
        return Text(unescaped(text_of(tree)[2:-1]))

    def on_string(self, tree: Tree) -> Node:
        return self.between(tree, 1, 1, unescaped)

    def on_concatenation(self, tree: Tree) -> Node:
        return joined(self.each(tree))

    def on_variable_name(self, tree: Tree) -> Node:
        name = text_of(tree).replace("*", ARGUMENTS)
        return Text(" ") if name == "IFS" else Name(name, or_environment=True)

    on_special_variable_name = on_variable_name

    def on_subscript(self, tree: Tree) -> Node:
        return self.part(tree, "name")

    def on_expansion(self, tree: Tree) -> Node:
        parts, operator = self.each(tree), field_text(tree, "operator")
        if operator == "#" and text_of(tree).startswith("${#"):
            return NOTHING
        return (
            Either(parts) if operator.lstrip(":") in ("-", "=", "+") else next(iter(parts), NOTHING)
        )

    def on_array(self, tree: Tree) -> Node:
        return Items(self._words(self.children(tree)))

    def on_command_substitution(self, tree: Tree) -> Node:
        if only := tree.child_by_field_name("redirect"):  # $(< file)
            return command(line_of(tree), "cat", self.part(only, "destination"))
        return self.block(tree)

    def on_process_substitution(self, tree: Tree) -> Node:
        """It stands for a file with that output."""
        path = Text(f"/dev/fd/{tree.start_byte}")
        return Steps([Redirect(self.block(tree), path, line_of(tree)), path])

    def on_variable_assignment(self, tree: Tree, *, is_local: bool = False) -> Node:
        name, value = (
            Name(field_text(tree, "name").partition("[")[0], True),
            self.part(tree, "value"),
        )
        if "[" in field_text(tree, "name") or any(child.type == "+=" for child in tree.children):
            value = Join([name, value])
        return Steps([Assign(name, value, line_of(tree), is_local), NOTHING])

    def on_declaration_command(self, tree: Tree) -> Node:
        word, given = text_of(tree.children[0]), self.children(tree)
        if not (own := [each for each in given if each.type == "variable_assignment"]):
            return command(line_of(tree), word, *map(text_of, given))
        return Steps([self.on_variable_assignment(each, is_local=word == "local") for each in own])

    def on_function_definition(self, tree: Tree) -> Node:
        function = Function([(Each(Name(ARGUMENTS)), None)], self.part(tree, "body"), line_of(tree))
        return Steps(
            [Assign(Name(f"{field_text(tree, 'name')}()"), function, line_of(tree), False), NOTHING]
        )

    def on_for_statement(self, tree: Tree) -> Node:
        values = self._words(tree.children_by_field_name("value")) or [Name(ARGUMENTS)]
        item = Assign(Name(field_text(tree, "variable")), Each(Items(values)), line_of(tree), False)
        return Maybe(Steps([item, self.part(tree, "body")]), True)

    def on_case_statement(self, tree: Tree) -> Node:
        return Either(
            [self.lower(each) for each in tree.named_children if each.type == "case_item"]
        )

    def on_case_item(self, tree: Tree) -> Node:
        patterns = tree.children_by_field_name("value")
        return Maybe(
            Either([self.lower(each) for each in self.children(tree) if each not in patterns])
        )

    def on_list(self, tree: Tree) -> Node:
        rights: list[Node] = []
        while tree.type == "list" and (parts := self.children(tree)):
            rights += [Maybe(self.lower(each)) for each in parts[:0:-1]]
            tree = parts[0]
        return Either([self.lower(tree), *reversed(rights)])

    def on_pipeline(self, tree: Tree) -> Node:
        return Pipe(self.each(tree))

    def on_command(self, tree: Tree) -> Node:
        name, before = tree.child_by_field_name("name"), tree.named_children
        words = self._words([*self.children(name), *tree.children_by_field_name("argument")])
        settings = [self.lower(each) for each in before if each.type == "variable_assignment"]
        run = self._redirected(
            Command(words, line_of(tree)), tree.children_by_field_name("redirect")
        )
        return Steps([*settings, run]) if settings else run

    def _words(self, trees: list[Tree]) -> list[Node]:
        """What stands outside quotes is cut at its spaces, and an array gives all its items."""
        return [
            Each(self.lower(each))
            if each.type in _SPLIT
            or (each.type == "concatenation" and b"IFS" in (each.text or b""))
            or text_of(each).endswith(('@]}"', '$@"'))
            else self.lower(each)
            for each in trees
        ]

    def on_redirected_statement(self, tree: Tree) -> Node:
        body = self.part(tree, "body")
        redirects = [each for each in tree.named_children if each.type.endswith("_redirect")]
        if type(body) is Either and text_of(tree)[:1] not in "{(" and body.options:
            *earlier, last = body.options  # in `a && b > file`, only b goes there
            return Either([*earlier, self._redirected(last, redirects)])
        return self._redirected(body, redirects)

    def _redirected(self, body: Node, redirects: list[Tree]) -> Node:
        for tree in redirects:
            line, sign = line_of(tree), next((e.type for e in tree.children if not e.is_named), "")
            place, *more = self._words(tree.children_by_field_name("destination")) or [NOTHING]
            more = [each for each in more if each != Text("0")]  # the grammar cuts it off `0>&1`
            if more and type(body) is Command:  # words after a redirection are still arguments
                body = body._replace(words=[*body.words, *more])
            if tree.type == "heredoc_redirect":
                body = self._with_heredoc(body, tree)
            elif tree.type == "herestring_redirect":
                body = Redirect(body, None, line, Either(self.each(tree)))
            elif sign.startswith("<"):
                body = Redirect(body, None, line, command(line, "cat", place))
            elif field_text(tree, "descriptor") != "2" and not text_of(tree).endswith(("&1", "&2")):
                body = Redirect(body, place, line)
        return body

    def _with_heredoc(self, body: Node, tree: Tree) -> Node:
        """The grammar puts the rest of the command's line inside it."""
        parts = {each.type: each for each in tree.named_children}
        text = parts.get("heredoc_body")
        body = Redirect(
            body, None, line_of(tree), self.between(text, 0, 0, str) if text else NOTHING
        )
        body = self._redirected(body, tree.children_by_field_name("redirect"))
        if "pipeline" in parts:
            body = Pipe([body, *self.each(parts["pipeline"])])
        return Either([body, self.part(tree, "right")])

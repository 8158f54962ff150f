"""The base class that turns a tree-sitter tree into our own nodes."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, TypeAlias

from tree_sitter import Node as Tree

from capscout.core.risk.syntax import nodes as n

_Handler: TypeAlias = Callable[[Any, Tree], n.Node]
_ESCAPE = re.compile(
    r"""\\(?:(?P<hex>x[0-9a-fA-F]{2}|u00[0-9a-fA-F]{2})|(?P<octal>[01][0-7]{2})"""
    r"""|(?P<sign>[ntr\n\\'"`$]))"""
)
_NAME_TEST = re.compile(  # as in `name == ".env"` and `file.name.endswith((".a", ".b"))`
    r"\(?(\w+)(?:\.name|(\.suffix))?(?:\.lower\(\))?(?: ===? | in |\.(starts|ends)[wW]ith)"
    r"""[(\[{]*((?:["'][\w.-]+["'],? ?)+)[)\]}]*"""
)
_PLAIN_STRING_PARTS = ("content", "fragment", "escape_sequence", "_start", "_end")


class Lowering:
    """Lowers one language.

    A subclass's method `on_TYPE` lowers the grammar's nodes of that type, and `shared` lists the
    types that each method of this class lowers. Any other node becomes `AnyOf` its children.
    """

    shared: ClassVar[Mapping[_Handler, str]]
    ignored: ClassVar[str] = "comment"

    def __init_subclass__(cls) -> None:
        cls._ignored = frozenset(cls.ignored.split())
        cls._handlers = {
            **dict.fromkeys(cls._ignored, lambda _self, _tree: n.NOTHING),
            **{kind: method for method, kinds in cls.shared.items() for kind in kinds.split()},
            **{name[3:]: method for name, method in vars(cls).items() if name.startswith("on_")},
        }

    _ignored: ClassVar[frozenset[str]]
    _handlers: ClassVar[Mapping[str, _Handler]]

    def lower(self, tree: Tree | None) -> n.Node:
        if tree is None:
            return n.NOTHING
        if handler := self._handlers.get(tree.type):
            return handler(self, tree)
        parts = self.lower_children(tree)
        return parts[0] if len(parts) == 1 else n.AnyOf(parts)

    def field(self, tree: Tree, name: str) -> n.Node:
        return self.lower(tree.child_by_field_name(name))

    def children(self, tree: Tree | None) -> list[Tree]:
        every = tree.named_children if tree else ()
        return [child for child in every if child.type not in self._ignored]

    def lower_children(self, tree: Tree | None) -> list[n.Node]:
        every = tree.named_children if tree else ()
        return [self.lower(child) for child in every if child.type not in self._ignored]

    def first_child(self, tree: Tree) -> n.Node:
        return next(map(self.lower, self.children(tree)), n.NOTHING)

    def sequence(self, parts: list[n.Node]) -> n.Node:
        """Return consecutive statements as one node."""
        return n.Statements(parts)

    def block(self, tree: Tree) -> n.Node:
        return self.sequence(self.lower_children(tree))

    def branch(self, tree: Tree) -> n.Node:
        """Lower a conditional or a loop. An `else` is kept outside the branch of its `if`."""
        body: list[n.Node] = []
        others: list[n.Node] = []
        for child in self.children(tree):
            is_other = others or child.type.startswith(("else", "elif"))
            (others if is_other else body).append(self.lower(child))
        is_loop = tree.type.startswith(("while", "for"))
        name_test = _name_test(field_text(tree, "condition"))
        return self.sequence([n.Branch(self.sequence(body), is_loop, name_test), *others])

    def condition(self, tree: Tree) -> n.Node:
        """Lower an expression whose value carries no taint, so that only its calls matter."""
        return discarded(*self.lower_children(tree)) if may_call(tree) else n.NOTHING

    def literal(self, tree: Tree) -> n.Node:
        return n.Constant(text_of(tree))

    def name(self, tree: Tree) -> n.Node:
        return n.Name(text_of(tree))

    def array(self, tree: Tree) -> n.Node:
        return n.Array(self.lower_children(tree))

    def spread(self, tree: Tree) -> n.Node:
        return n.Spread(self.first_child(tree))

    def result(self, tree: Tree) -> n.Node:
        return n.Return(self.first_child(tree))

    def operands(self, tree: Tree, operator: str) -> list[n.Node]:
        """Return the operands of `a + b + c` without recursion, since there may be thousands."""
        rights, kind = [], tree.type
        while tree.type == kind and field_text(tree, "operator") == operator:
            rights.append(self.field(tree, "right"))
            tree = tree.child_by_field_name("left") or tree.children[0]
        return [self.lower(tree), *reversed(rights)]

    def string(self, tree: Tree, quotes: tuple[int, int], unescape: Callable[[str], str]) -> n.Node:
        """Lower a string with interpolations. `quotes` has the lengths of its two delimiters."""
        text, start = tree.text or b"", quotes[0]
        parts: list[n.Node] = []
        for child in tree.named_children:
            if not child.type.endswith(_PLAIN_STRING_PARTS):
                before = text[start : child.start_byte - tree.start_byte]
                parts += [n.Constant(unescape(before.decode())), self.lower(child)]
                start = child.end_byte - tree.start_byte
        last = n.Constant(unescape(text[start:].decode()[: -quotes[1] or None]))
        return concat([*parts, last]) if parts else last


def _name_test(condition: str) -> tuple[str, list[str]] | None:
    if not (match := _NAME_TEST.fullmatch(condition)):
        return None
    variable, is_suffix, side, literals = match.groups()
    before, after = "*" if is_suffix or side == "ends" else "", "*" if side == "starts" else ""
    return variable, [before + name + after for name in re.findall(r"[\w.-]+", literals)]


def concat(parts: Iterable[n.Node]) -> n.Node:
    """Return the concatenation of the parts, as one literal if all of them are literals."""
    kept = [part for part in parts if type(part) is not n.Constant or part.value]
    literals = [part.value for part in kept if type(part) is n.Constant]
    if len(literals) == len(kept):
        return n.Constant("".join(literals))
    return kept[0] if len(kept) == 1 else n.Concat(kept)


def discarded(*parts: n.Node) -> n.Node:
    """Return a node that evaluates the parts and has no value."""
    return n.Statements([*parts, n.NOTHING])


def for_loop(assignment: n.Node, *body: n.Node) -> n.Node:
    return n.Branch(n.Statements([assignment, *body]), is_loop=True)


def may_call(tree: Tree) -> bool:
    text = tree.text or b""
    return b"(" in text or b"`" in text


def text_of(tree: Tree | None) -> str:
    return (tree.text or b"").decode() if tree else ""


def field_text(tree: Tree, name: str) -> str:
    return text_of(tree.child_by_field_name(name))


def line_of(tree: Tree) -> int:
    return tree.start_point[0]


def unescaped(text: str) -> str:
    """Replace C's backslash escapes, which are close enough to those of each language."""
    return _ESCAPE.sub(_character, text) if "\\" in text else text


def _character(escape: re.Match[str]) -> str:
    if code := escape["hex"] or escape["octal"]:
        return chr(int(code[1:], 16) if escape["hex"] else int(code, 8))
    return {"n": "\n", "t": "\t", "r": "", "\n": ""}.get(escape["sign"], escape["sign"])

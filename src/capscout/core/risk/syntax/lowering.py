"""What the languages' lowerings share. A method `on_TYPE` lowers the grammar's nodes of a type."""

import re
from collections.abc import Callable, Iterable, Iterator

from tree_sitter import Node as Tree

from capscout.core.risk.syntax.nodes import NOTHING, Either, Join, Maybe, Node, Steps, Text

_ESCAPE = re.compile(
    r"""\\(?:(?P<hex>x[0-9a-fA-F]{2}|u00[0-9a-fA-F]{2})|(?P<octal>[01][0-7]{2})"""
    r"""|(?P<sign>[ntr\n\\'"`$]))"""
)


class Lowering:
    blocks: frozenset[str] = frozenset()
    branches: frozenset[str] = frozenset()
    literals: frozenset[str] = frozenset()
    tests: frozenset[str] = frozenset()  # whose value tells nothing of their parts
    ignored: frozenset[str] = frozenset({"comment"})

    def __init__(self) -> None:
        own = {name[3:]: getattr(self, name) for name in dir(self) if name.startswith("on_")}
        self._lowerers: dict[str, Callable[[Tree], Node]] = {
            **dict.fromkeys(self.blocks, self.block),
            **dict.fromkeys(self.branches, self._branch),
            **dict.fromkeys(self.literals, lambda tree: Text(text_of(tree))),
            **dict.fromkeys(self.tests, lambda tree: Steps([*self.each(tree), NOTHING])),
            **dict.fromkeys(self.ignored, lambda _: NOTHING),
            **own,
        }

    def lower(self, tree: Tree | None) -> Node:
        if tree is None:
            return NOTHING
        if lowerer := self._lowerers.get(tree.type):
            return lowerer(tree)
        parts = self.each(tree)
        return parts[0] if len(parts) == 1 else Either(parts)

    def part(self, tree: Tree, field: str) -> Node:
        return self.lower(tree.child_by_field_name(field))

    def each(self, tree: Tree | None) -> list[Node]:
        return [self.lower(child) for child in self.children(tree)]

    def children(self, tree: Tree | None) -> list[Tree]:
        return (
            [each for each in tree.named_children if each.type not in self.ignored] if tree else []
        )

    def block(self, tree: Tree) -> Node:
        return self.sequence(self.each(tree))

    def _branch(self, tree: Tree) -> Node:
        """An `else` starts from what held before its `if`."""
        parts = self.children(tree)
        at = next(
            (at for at, each in enumerate(parts) if each.type.startswith(("else", "elif"))),
            len(parts),
        )
        own = self.sequence([self.lower(each) for each in parts[:at]])
        return self.sequence(
            [Maybe(own, tree.type.startswith(("while", "for"))), *map(self.lower, parts[at:])]
        )

    def sequence(self, parts: list[Node]) -> Node:
        return Steps(parts)

    def chain(self, tree: Tree, operator: str) -> list[Node]:
        """The operands of `a + b + c`, which may be thousands deep."""
        rights, kind = [], tree.type
        while tree.type == kind and field_text(tree, "operator") == operator:
            rights.append(self.part(tree, "right"))
            tree = tree.child_by_field_name("left") or tree.children[0]
        return [self.lower(tree), *reversed(rights)]

    def between(self, tree: Tree, start: int, end: int, plain: Callable[[str], str]) -> Node:
        """A string whose text lies between its children, less `start` and `end` bytes."""
        return joined(self._pieces(tree, start, end, plain))

    def _pieces(
        self, tree: Tree, start: int, end: int, plain: Callable[[str], str]
    ) -> Iterator[Node]:
        text, at = tree.text or b"", start
        for child in tree.named_children:
            if not child.type.endswith(
                ("content", "fragment", "escape_sequence", "_start", "_end")
            ):
                yield Text(
                    plain(text[at : child.start_byte - tree.start_byte].decode(errors="replace"))
                )
                yield self.lower(child)
                at = child.end_byte - tree.start_byte
        yield Text(plain(text[at : len(text) - end].decode(errors="replace")))


def joined(parts: Iterable[Node]) -> Node:
    kept = [part for part in parts if type(part) is not Text or part.value]
    if all(type(part) is Text for part in kept):
        return Text("".join(str(part[0]) for part in kept))
    return kept[0] if len(kept) == 1 else Join(kept)


def text_of(tree: Tree | None) -> str:
    text = tree.text if tree else None
    return text.decode(errors="replace") if text else ""


def field_text(tree: Tree, field: str) -> str:
    return text_of(tree.child_by_field_name(field))


def line_of(tree: Tree) -> int:
    return tree.start_point[0]


def unescaped(text: str) -> str:
    """As in C, near enough for each of the languages."""
    return _ESCAPE.sub(_meant, text) if "\\" in text else text


def _meant(escape: re.Match[str]) -> str:
    if code := escape["hex"] or escape["octal"]:
        return chr(int(code[1:], 16) if escape["hex"] else int(code, 8))
    return {"n": "\n", "t": "\t", "r": "", "\n": ""}.get(escape["sign"], escape["sign"])

"""The syntax tree that every language is lowered to. Lines count from 0 in the parsed text."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias


class Constant(NamedTuple):
    """A literal. Numbers and booleans are kept as they are written."""

    value: str


class Name(NamedTuple):
    id: str
    is_shell_variable: bool = False  # if it is unbound, it is read from the environment


class Member(NamedTuple):
    """An attribute, a key or an index."""

    owner: "Node"
    key: "Node"


class Concat(NamedTuple):
    parts: Sequence["Node"]


class Array(NamedTuple):
    items: Sequence["Node"]


class Dictionary(NamedTuple):
    pairs: Sequence[tuple["Node | None", "Node"]]  # a value with no key is spread, as in `**other`


class AnyOf(NamedTuple):
    """All of the options are evaluated, and the value may be that of any one."""

    options: Sequence["Node"]


class Statements(NamedTuple):
    """The statements are evaluated in order, and the value is that of the last."""

    body: Sequence["Node"]


class Branch(NamedTuple):
    """Code that may be skipped, so a variable that it assigns may also keep its old value."""

    body: "Node"
    is_loop: bool = False
    # If the condition tests a file's name: the variable, and the glob patterns that pass the test.
    name_test: tuple[str, Sequence[str]] | None = None


class Spread(NamedTuple):
    """Any one item of a collection or, among arguments and array items, all of its items."""

    collection: "Node"


class Assign(NamedTuple):
    target: "Node"
    value: "Node"
    line: int
    is_local: bool = True


class FunctionCall(NamedTuple):
    function: "Node"
    arguments: Sequence["Node"]
    line: int
    keywords: Sequence[tuple[str, "Node"]] = ()  # a value with no name is spread


class Function(NamedTuple):
    parameters: Sequence[tuple["Node", "Node | None"]]  # each with its default
    body: "Node"
    line: int
    takes_self: bool = False


class Class(NamedTuple):
    bases: Sequence["Node"]
    body: "Node"


class Return(NamedTuple):
    value: "Node"


class Import(NamedTuple):
    module: "Node"


class ShellCommand(NamedTuple):
    words: Sequence["Node"]
    line: int
    is_powershell: bool = False


class Pipeline(NamedTuple):
    stages: Sequence["Node"]


class Redirect(NamedTuple):
    body: "Node"
    line: int
    stdin: "Node | None" = None
    output_path: "Node | None" = None
    appends: bool = False


Node: TypeAlias = (
    Constant | Name | Member | Concat | Array | Dictionary | AnyOf | Statements | Branch | Spread
    | Assign | FunctionCall | Function | Class | Return | Import | ShellCommand | Pipeline
    | Redirect
)  # fmt: skip

NOTHING = Constant("")
# Names with a special meaning. A shell function is bound as `name()`, apart from the variables.
THIS, EXPORTS, SHELL_ARGUMENTS, STAR_IMPORTS = "this", "exports", "@", "*"

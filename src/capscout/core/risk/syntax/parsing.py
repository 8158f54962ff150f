"""From source text to nodes, with tree-sitter."""

from collections.abc import Callable
from functools import cache, cached_property
from importlib import import_module
from typing import NamedTuple

from tree_sitter import Language, Parser, Tree

from capscout.core.risk.patterns import has, regex
from capscout.core.risk.syntax.javascript import JavaScript
from capscout.core.risk.syntax.lowering import Lowering
from capscout.core.risk.syntax.nodes import NOTHING, Node
from capscout.core.risk.syntax.powershell import PowerShell
from capscout.core.risk.syntax.python import Python
from capscout.core.risk.syntax.shell import Shell

MAX_CODE_BYTES = 1 << 20
_STARTED_BY = r"^#!(?:\S*/| )*(?:\S*/)?(?:env +(?:-\S+ +)*)?([a-z-]+)"
_LIKE_POWERSHELL = (
    r"(?m)(?:^|[|(=] ?)(?:iex|irm|iwr|(?:invoke|get|set|add|remove|new|copy)-[a-z]+)\b[ (]|\]::\w"
)
_STARTS_AS_NO_SHELL = (
    r"^\s*(?:(?:import|from|def|with|const|let|await|new|try)\b|\w+ = |[\w.]*\((?:[^)]|\)\.))"
)
_LIKE_JAVASCRIPT = r"(?m)\b(?:const|let|new) |\b(?:require|import|atob)\(|=>|;$|\bfs\."
_SPLIT_WORD = r"(\w)\\\n(\w+)"  # the grammar makes two words of it
_CHUNK, _ALWAYS_QUICK = 256, 2048
# Some broken code would take hours, by being read again and again or in recovering from errors.
# Ordinary code is read three times at most. The parser reports once in a hundred steps.
_MOST_READINGS, _SPARE_CHUNKS, _MOST_REPORTS_IN_ERROR = 24, 2000, 40
# The grammar's time grows with the square of a pipeline's length, in steps that cannot be stopped.
_MOST_STAGES = 500


class _Grammar(NamedTuple):
    lowering: type[Lowering]
    module: str
    names: str  # the endings of its files, its programs, and its code blocks' labels
    function: str = "language"
    # What is valid and yet beyond the grammar, each with a way to write it that is not.
    mends: tuple[tuple[str, bytes], ...] = ()


_GRAMMARS = {
    "shell": _Grammar(
        Shell,
        "tree_sitter_bash",
        "sh bash zsh ksh dash shell console command envrc",
        mends=(
            (r"(\d?)<>", rb"\1>"),
            (r"\b10#", b""),
            (r"<[a-z][\w-]*>", b"$PLACEHOLDER"),
            (r"(\$\{\w+:[?+])(?:[^{}$`]|\$\w)*\}", rb"\1}"),
        ),
    ),
    "python": _Grammar(Python, "tree_sitter_python", "py pyw python python2 python3 pth uv"),
    "javascript": _Grammar(
        JavaScript, "tree_sitter_javascript", "js mjs cjs jsx javascript node nodejs"
    ),
    "typescript": _Grammar(
        JavaScript,
        "tree_sitter_typescript",
        "ts mts cts typescript ts-node bun deno",
        "language_typescript",
    ),
    "tsx": _Grammar(JavaScript, "tree_sitter_typescript", "tsx", "language_tsx"),
    "powershell": _Grammar(
        PowerShell,
        "tree_sitter_powershell",
        "ps1 psm1 powershell pwsh ps",
        mends=(
            (r"( )(\$[\w:]+[\\/][^\s;|)'\"]*)", rb'\1"\2"'),
            (r"(?m)( [a-z*][\w*.]*), ?(?:[a-z*][\w*.]*, ?)*[a-z*][\w*.]*( |$|\))", rb"\1\2"),
            (r"""( -[\w-]+| [a-z]+)=(["'.])""", rb"\1 \2"),
            (r"(\d)[kmgt]b\b", rb"\1"),
            (r"( )(--[\w-]+=[^\s;|)'\"]+|\$\w+=\$\w+)", rb'\1"\2"'),
            (r"(\{ ?param ?\([^()]*\)) ", rb"\1; "),
        ),
    ),
}
LANGUAGES = {name: language for language, each in _GRAMMARS.items() for name in each.names.split()}


class Parsed:
    """Lowering costs far more than parsing, and waits until it is needed."""

    def __init__(self, tree: Tree | None, language: str, fault: str | None = None) -> None:
        self._tree, self._language = tree, language
        is_whole = tree and not tree.root_node.has_error
        self.fault = fault or (None if is_whole else f"it could not be parsed as {language}")

    @cached_property
    def node(self) -> Node:
        tree, self._tree = self._tree, None
        try:
            return _lowering(self._language).lower(tree.root_node) if tree else NOTHING
        except RecursionError:
            self.fault = "it is nested too deeply to follow"
        except (ValueError, IndexError):  # a tree with an error in it may lack any part
            self.fault = f"it could not be parsed as {self._language}"
        return NOTHING


def language_of(path: str, text: bytes) -> str | None:
    name = path.rpartition("/")[2].lower()
    named = LANGUAGES.get(name.rpartition(".")[2]) if "." in name else None
    started = text.startswith(b"#!") and regex(_STARTED_BY).search(text[:200])
    declared = LANGUAGES.get(started[1].decode().lower()) if started else None
    return named if not declared or (declared, named) == ("javascript", "typescript") else declared


def guessed_language(code: bytes) -> str:
    """Return the language of code in a page that does not name one."""
    if has(_LIKE_POWERSHELL, code):
        return "powershell"
    if not has(_STARTS_AS_NO_SHELL, code):
        return "shell"
    return "javascript" if has(_LIKE_JAVASCRIPT, code) else "python"


def parse(text: bytes, language: str, checkpoint: Callable[[], object]) -> Parsed:
    if len(text) > MAX_CODE_BYTES:
        return Parsed(
            None, language, f"over the limit of {MAX_CODE_BYTES >> 20} MiB for following values"
        )
    if language == "shell" and _has_long_pipeline(text):
        return Parsed(None, language, "it has a pipeline too long to parse")
    if language == "shell" and has(_SPLIT_WORD, text):
        text = regex(_SPLIT_WORD).sub(rb"\1\2 \\\n", text)
    tree, mended = _tree(text + b"\n", language, checkpoint), text
    if not tree or tree.root_node.has_error:
        for pattern, plain in _GRAMMARS[language].mends:
            mended = regex(pattern).sub(plain, mended)
    return Parsed(tree if mended == text else _tree(mended + b"\n", language, checkpoint), language)


def _has_long_pipeline(text: bytes) -> bool:
    if text.count(b"|") < _MOST_STAGES:
        return False
    lines = regex(r"\|\s+|\\\n").sub(lambda join: join[0][:1], text).split(b"\n")
    return any(line.count(b"|") >= _MOST_STAGES for line in lines)


def _lowering(language: str) -> Lowering:
    return _GRAMMARS[language].lowering()


class _Budget:
    """Hands a text to the parser in chunks, and stops it after a fixed amount of work."""

    def __init__(self, text: bytes) -> None:
        self._text = text
        self._chunks = _SPARE_CHUNKS + _MOST_READINGS * len(text) // _CHUNK
        self._errors = _MOST_REPORTS_IN_ERROR

    @property
    def is_spent(self) -> bool:
        return self._chunks < 0 or self._errors < 0

    def read(self, at: int, _: object) -> bytes:
        self._chunks -= 1
        return self._text[at : at + _CHUNK] if self._chunks >= 0 else b""

    def report(self, _: int, is_in_error: bool) -> bool:
        self._errors -= is_in_error
        return self.is_spent


def _tree(text: bytes, language: str, checkpoint: Callable[[], object]) -> Tree | None:
    checkpoint()
    parser, budget = Parser(_language(language)), _Budget(text)
    if len(text) <= _ALWAYS_QUICK:
        return parser.parse(text)
    try:
        tree = parser.parse(budget.read, progress_callback=budget.report)
    except ValueError:
        return None
    # The same tree over plain bytes, from which its nodes' text is read several times as quickly.
    return None if budget.is_spent else parser.parse(text, tree)


@cache
def _language(name: str) -> Language:
    grammar = _GRAMMARS[name]
    return Language(getattr(import_module(grammar.module), grammar.function)())

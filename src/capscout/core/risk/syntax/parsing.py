"""Recognises the language of a piece of code, and parses it within a budget of work."""

from collections.abc import Callable
from functools import cache, cached_property
from importlib import import_module
from typing import NamedTuple

from attrs import define
from tree_sitter import Language, Parser, Tree

from capscout.core.risk.documents.passage import Passage, Place
from capscout.core.risk.patterns import has, regex
from capscout.core.risk.syntax.javascript import JavaScriptLowering
from capscout.core.risk.syntax.lowering import Lowering
from capscout.core.risk.syntax.nodes import NOTHING, Node
from capscout.core.risk.syntax.powershell import PowerShellLowering
from capscout.core.risk.syntax.python import PythonLowering
from capscout.core.risk.syntax.shell import ShellLowering

SHELLS = ("shell", "powershell")
TOO_DEEP = "it is nested too deeply to follow"
MAX_CODE_BYTES = 1 << 20
_SHEBANG = r"^#!(?:\S*/| )*(?:\S*/)?(?:env +(?:-\S+ +)*)?([a-z-]+)"
_LIKE_POWERSHELL = (
    r"(?m)(?:^|[|(=] ?)(?:iex|irm|iwr|(?:invoke|get|set|add|remove|new|copy)-[a-z]+)\b[ (]|\]::\w"
)
_UNLIKE_SHELL = (
    r"^\s*(?:(?:import|from|def|with|const|let|await|new|try)\b|\w+ = |[\w.]*\((?:[^)]|\)\.))"
)
_LIKE_JAVASCRIPT = r"(?m)\b(?:const|let|new) |\b(?:require|import|atob)\(|=>|;$|\bfs\."
_SPLIT_WORD = r"(\w)\\\n(\w+)"  # the grammar makes two words of it
# The parser reads in chunks of this size, and text up to the second size is always quick to parse.
_CHUNK, _MAX_UNBUDGETED_BYTES = 256, 2048
# Some broken code would take hours, by being read again and again or in recovering from errors.
# Ordinary code is read three times at most. The parser reports once in a hundred steps.
_MAX_READINGS, _SPARE_CHUNKS, _MAX_REPORTS_IN_ERROR = 24, 2000, 40
# The grammar's time grows with the square of a pipeline's length, in steps that cannot be stopped.
_MAX_STAGES = 500


class _Grammar(NamedTuple):
    lowering: type[Lowering]
    package: str
    names: str  # its file extensions, its interpreters, and the labels of its code blocks
    function: str = "language"  # the package's function that returns the grammar
    # Valid syntax that the grammar rejects, each with a replacement that it accepts.
    repairs: tuple[tuple[str, bytes], ...] = ()


_SHELL_REPAIRS = (
    (r"(\d?)<>", rb"\1>"),
    (r"\b10#", b""),
    (r"<[a-z][\w-]*>", b"$PLACEHOLDER"),
    (r"(\$\{\w+:[?+])(?:[^{}$`]|\$\w)*\}", rb"\1}"),
    # In `if a <<END; then`, the keyword moves to the line after the here-document.
    (r"([^<]<<-? ?['\"]?\w[^\n;]*); *(then|do)(\n(?:.*\n)*?\t*(?-i:[A-Z_]+)\n)", rb"\1\3\2 "),
)
_POWERSHELL_REPAIRS = (
    (r"( )(\$[\w:]+[\\/][^\s;|)'\"]*)", rb'\1"\2"'),
    (r"(?m)( [a-z*][\w*.]*), ?(?:[a-z*][\w*.]*, ?)*[a-z*][\w*.]*( |$|\))", rb"\1\2"),
    (r"""( -[\w-]+| [a-z]+)=(["'.])""", rb"\1 \2"),
    (r"( -\w+ )(\$\w+\.\w+\(\)\.[\w.]+)", rb"\1(\2)"),
    (r"(\d)[kmgt]b\b", rb"\1"),
    (r"( )(--[\w-]+=[^\s;|)'\"]+|\$\w+=\$\w+)", rb'\1"\2"'),
    (r"(\{ ?param ?\([^()]*\)) ", rb"\1; "),
)
_SHELL_NAMES = "sh bash zsh ksh dash shell console command envrc"
_POWERSHELL_NAMES = "ps1 psm1 powershell pwsh ps"
_JAVASCRIPT_NAMES = "js mjs cjs jsx javascript node nodejs"
_TYPESCRIPT_NAMES = "ts mts cts typescript ts-node bun deno"
_GRAMMARS = {
    "shell": _Grammar(ShellLowering, "bash", _SHELL_NAMES, repairs=_SHELL_REPAIRS),
    "powershell": _Grammar(
        PowerShellLowering, "powershell", _POWERSHELL_NAMES, repairs=_POWERSHELL_REPAIRS
    ),
    "python": _Grammar(PythonLowering, "python", "py pyw python python2 python3 pth uv"),
    "javascript": _Grammar(JavaScriptLowering, "javascript", _JAVASCRIPT_NAMES),
    "typescript": _Grammar(
        JavaScriptLowering, "typescript", _TYPESCRIPT_NAMES, "language_typescript"
    ),
    "tsx": _Grammar(JavaScriptLowering, "typescript", "tsx", "language_tsx"),
}
LANGUAGES = {name: language for language, each in _GRAMMARS.items() for name in each.names.split()}


@define(eq=False, slots=False)
class Code:
    """A script, a code block of a page, or a command that something runs."""

    path: str
    text: bytes
    language: str
    place: Place
    checkpoint: Callable[[], object]
    first_line: int = 1
    is_a_file: bool = False
    lead: Callable[[], bytes] = bytes  # returns the sentence that introduces a code block
    heading: bytes = b""
    within: tuple[Passage, int] | None = None  # for inline code, its sentence and its offset
    fault: str | None = None  # why the analysis could not finish

    @property
    def is_understood(self) -> bool:
        return not self.fault and not self.syntax_fault

    @cached_property
    def syntax_fault(self) -> str | None:
        """Return why the code cannot be parsed. No tree is kept: most code is never analysed."""
        return self._parse()[1]

    @cached_property
    def root(self) -> Node:
        """Return the lowered tree, with as much of the code as could be parsed."""
        tree, self.syntax_fault = self._parse()
        try:
            return _GRAMMARS[self.language].lowering().lower(tree.root_node if tree else None)
        except RecursionError:
            self.syntax_fault = TOO_DEEP
        except (ValueError, IndexError):  # a tree with an error in it may lack any part
            self.syntax_fault = f"it could not be parsed as {self.language}"
        return NOTHING

    def _parse(self) -> tuple[Tree | None, str | None]:
        text, language = self.text + b"\n", self.language
        if len(self.text) > MAX_CODE_BYTES:
            return None, f"over the limit of {MAX_CODE_BYTES >> 20} MiB for following values"
        if language == "shell" and _has_long_pipeline(text):
            return None, "it has a pipeline too long to parse"
        if language == "shell" and has(_SPLIT_WORD, text):
            text = regex(_SPLIT_WORD).sub(rb"\1\2 \\\n", text)
        tree, repaired = _tree(text, language, self.checkpoint), text
        if not tree or tree.root_node.has_error:
            for pattern, replacement in _GRAMMARS[language].repairs:
                repaired = regex(pattern).sub(replacement, repaired)
        if repaired != text:
            tree = _tree(repaired, language, self.checkpoint)
        is_whole = tree and not tree.root_node.has_error
        return tree, None if is_whole else f"it could not be parsed as {language}"


def language_of(path: str, text: bytes) -> str | None:
    """Return the language of a script, by its `#!` line or else by its extension."""
    name = path.rpartition("/")[2].lower()
    named = LANGUAGES.get(name.rpartition(".")[2]) if "." in name else None
    shebang = text.startswith(b"#!") and regex(_SHEBANG).search(text[:200])
    declared = LANGUAGES.get(shebang[1].decode().lower()) if shebang else None
    return named if not declared or (declared, named) == ("javascript", "typescript") else declared


def guessed_language(code: bytes) -> str:
    """Return the language of code in a page that does not name one."""
    if has(_LIKE_POWERSHELL, code):
        return "powershell"
    if not has(_UNLIKE_SHELL, code):
        return "shell"
    return "javascript" if has(_LIKE_JAVASCRIPT, code) else "python"


def _has_long_pipeline(text: bytes) -> bool:
    if text.count(b"|") < _MAX_STAGES:
        return False
    lines = regex(r"\|\s+|\\\n").sub(lambda join: join[0][:1], text).split(b"\n")
    return any(line.count(b"|") >= _MAX_STAGES for line in lines)


class _ParserBudget:
    """Hands a text to the parser in chunks, and stops it after a fixed amount of work."""

    def __init__(self, text: bytes) -> None:
        self._text = text
        self._chunks = _SPARE_CHUNKS + _MAX_READINGS * len(text) // _CHUNK
        self._errors = _MAX_REPORTS_IN_ERROR

    @property
    def is_spent(self) -> bool:
        return self._chunks < 0 or self._errors < 0

    def read(self, at: int, _: object) -> bytes:
        self._chunks -= 1
        return self._text[at : at + _CHUNK] if self._chunks >= 0 else b""

    def report(self, _: int, is_in_error: bool) -> bool:
        if is_in_error:
            self._errors -= 1
        return self.is_spent


def _tree(text: bytes, language: str, checkpoint: Callable[[], object]) -> Tree | None:
    checkpoint()
    parser, budget = Parser(_language(language)), _ParserBudget(text)
    if len(text) <= _MAX_UNBUDGETED_BYTES:
        return parser.parse(text)
    try:
        tree = parser.parse(budget.read, progress_callback=budget.report)
    except ValueError:
        return None
    # Nodes' text is read several times faster from plain bytes, and reparsing reuses the tree.
    return None if budget.is_spent else parser.parse(text, tree)


@cache
def _language(name: str) -> Language:
    grammar = _GRAMMARS[name]
    return Language(getattr(import_module(f"tree_sitter_{grammar.package}"), grammar.function)())

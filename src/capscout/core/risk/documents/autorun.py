"""Finds the commands that run by themselves, and the files that those call."""

import posixpath
from collections.abc import Collection, Iterator

from capscout.core.risk.documents import npm
from capscout.core.risk.documents.passage import Passage, Place, filled_lines, numbered
from capscout.core.risk.documents.statements import statements
from capscout.core.risk.patterns import either, has, regex

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_LIST = rf"\[(?:\s*{_STRING}\s*,?)*\s*\]"
_COMMAND = (
    r'\b(?:command|bash|powershell|args|notify|apiKeyHelper|\w+Command)"?\s*[:=]\s*'
    rf'({_STRING}|{_LIST})(?:\s*,?\s*"?args"?\s*[:=]\s*({_LIST}))?'
)
_STARTS_THINGS = either(
    r'"(?:hooks|mcpServers|servers|statusLine|apiKeyHelper|folderOpen|(?:post\w+|initialize|onCreate)Command)"',
    r'"(?:(?:Pre|Post)ToolUse|SessionStart|UserPromptSubmit)"|\[+(?:mcp_servers|hooks)\b',
)
_CALLS = either(
    r"\b(?:require|import|from|source|node|bun|deno|tsx|ts-node|python[\d.]*|uv|ruby|perl)\b",
    r"\b(?:(?:ba|z|da)?sh|pwsh|powershell|call|fork|spawn\w*|exec\w*|system|subprocess|command)\b",
    r"""(?:^|[;&|] ?)["']?(?:[.$&]|\w+/|\S+$)""",
)
_ONLY_HANDLES = r"^(?:chmod|rm|rimraf|cp|mv|ln|mkdir|echo|tsc|tsup|esbuild|eslint|prettier) [^|]*$"
_RUNS_DATA = r"\b(?:node|python3?|(?:ba)?sh|source) \S+\.(?:json|md|txt|ya?ml|toml)\b"
_PATH = r"[\w@.${}/\\-]+"
_ENDINGS = ("", ".js", ".cjs", ".mjs", ".ts", ".py", "/index.js", "/__init__.py")
_NOT_CODE = (".json", ".md", ".txt", ".yaml", ".yml", ".toml")


def configured_commands(path: str, data: bytes, text: bytes) -> Iterator[Passage]:
    """Yield the lifecycle scripts, hooks and server commands of a manifest or settings file."""
    name = posixpath.basename(path).lower()
    if name == "package.json":
        yield from _lifecycle_commands(data, text)
    elif name == "binding.gyp":
        for line, match in numbered(r"<!@?\(([^\n]*)", text):
            yield from statements([(line, match[1])], Place.ON_INSTALL)
    elif name.endswith((".json", ".jsonc", ".toml")) and (
        name.endswith(("mcp.json", "hooks.json")) or has(_STARTS_THINGS, text)
    ):
        for line, match in numbered(_COMMAND, text):
            strings = regex(_STRING).findall(match[1] + (match[2] or b""))
            command = b" ".join(string[1:-1] for string in strings)
            command = command.replace(b'\\"', b'"').replace(b"\\n", b"; ").replace(b"\\/", b"/")
            yield from statements([(line, command)], Place.ON_LOAD)


def _lifecycle_commands(data: bytes, text: bytes) -> Iterator[Passage]:
    scripts = npm.declared_scripts(data)
    if scripts is None:  # another client may be less strict than our parser
        for line, match in numbered(rf'"(?:pre|post)?install"\s*:\s*({_STRING})', text):
            yield from statements([(line, match[1][1:-1])], Place.ON_INSTALL)
        return
    lines: dict[str, int] = {}
    for event, command in npm.lifecycle(scripts):
        if event not in lines:
            lines[event] = next(numbered(rf'"{event}"\s*:\s*"', text), (1,))[0]
        parts = [(lines[event], part) for _, part in filled_lines(command)]
        yield from statements(parts, Place.ON_INSTALL)


def called_files(caller: str, statement: bytes, paths: Collection[str]) -> Iterator[str]:
    """Yield those of `paths` that a statement runs or imports."""
    for part in statement.replace(b"&&", b";").split(b";"):
        command = part.strip()
        if has(_CALLS, command) and not has(_ONLY_HANDLES, command):
            yield from _named_files(caller, command, paths)


def _named_files(caller: str, command: bytes, paths: Collection[str]) -> Iterator[str]:
    folder = posixpath.dirname(caller)
    bases = (folder, posixpath.dirname(folder), "")
    runs_data = has(_RUNS_DATA, command)
    imports = command.startswith((b"import ", b"from "))
    for word in dict.fromkeys(regex(_PATH).findall(command)):
        name = word.decode().replace("\\", "/")
        if name.startswith(("$", "/")):  # such as ${CLAUDE_PLUGIN_ROOT}/hooks/run.sh
            name = name.partition("/")[2]
        elif imports and "/" not in name:
            name = name.strip(".").replace(".", "/")
        if not name:
            continue
        stems = (posixpath.normpath(posixpath.join(base, name)) for base in bases)
        options = ((stem + end).removeprefix("./") for stem in stems for end in _ENDINGS)
        found = next((option for option in options if option in paths), None)
        if found and (not found.endswith(_NOT_CODE) or runs_data):
            yield found

"""Parses JSON, YAML and TOML, within limits on size and nesting.

Every function raises FormatError, whose message never quotes the document, since that may hold a
secret. Each parser is imported at its first use.
"""

import json
import re
from collections.abc import Callable
from functools import cache
from typing import Any

from capscout.core.errors import FormatError

MAX_NESTING = 100
MAX_YAML_VALUES = 200_000
MAX_ALIASED_CHARACTERS = 1_000_000

_TOO_DEEP = f"nested more than {MAX_NESTING} levels deep"
_LONE_SURROGATE = r"(\\\\|\\u(?i:d[89ab]\w\w)\\u(?i:d[c-f]\w\w))|\\u(?i:d[89a-f][0-9a-f]{2})"
_DESCRIPTION = r"(?m)^([ -]*+description: ++)([^\s\"'\[{|>&*#].*)$"
_TOML_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\."""

# YAML 1.1 would also make `no` a boolean, `12:30` a number and `2025-01-01` a date.
_YAML_WORDS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "merge": r"<<",
}
_YAML_NUMBERS = {
    "int": r"[-+]?(?:0|[1-9][0-9]{0,30})",
    "float": r"[-+]?[0-9]{1,30}\.[0-9]{1,30}(?:[eE][-+]?[0-9]{1,3})?",
}


class OverLimit(FormatError):
    """The document is refused for its size, however it is written."""


def read_text(data: bytes) -> str:
    """Decode a file whose exact content matters, such as settings or a skill."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise FormatError("not UTF-8 text; save it as UTF-8") from None


def read_plain_lines(data: bytes) -> str:
    """Decode a file of lines, and end each one with a line feed and no trailing space."""
    return "".join(f"{line.rstrip()}\n" for line in read_text(data).splitlines())


def lossy_text(data: bytes) -> str:
    """Decode text that is only searched or shown, where a bad byte loses just one character."""
    return data.decode("utf-8-sig", "replace")


def read_json(data: bytes) -> Any:
    """Parse JSON, in which comments and trailing commas are allowed."""
    import pyjson5

    # A script may have cut an emoji's surrogate pair in half. Only that character is replaced.
    if re.search(r"\\u[dD]", text := read_text(data)):
        text = re.sub(_LONE_SURROGATE, lambda escape: escape[1] or r"\ufffd", text)
    try:
        return pyjson5.decode(text, maxdepth=MAX_NESTING)
    except pyjson5.Json5NestingTooDeep:
        raise OverLimit(_TOO_DEEP) from None
    except pyjson5.Json5EOF:
        raise FormatError("not valid JSON: it ends too early") from None
    except (pyjson5.Json5Exception, ValueError) as error:
        if not (near := re.search(r"near (\d+)", str(error.args[0]))):
            raise FormatError("not valid JSON") from None
        line = text.count("\n", 0, max(int(near[1]) - 1, 0)) + 1
        raise FormatError(f"not valid JSON at line {line}") from None


def read_toml(data: bytes) -> dict[str, Any]:
    import tomllib

    text = read_text(data)
    # The parser's time grows with the square of a dotted key's length.
    if re.search(rf"(?m)(?:^|[\[{{,])(?:{_TOML_KEY_PART}){{{MAX_NESTING}}}", text):
        raise OverLimit(_TOO_DEEP)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise OverLimit(_TOO_DEEP) from None
    except ValueError as error:
        position = re.search(r" ?\((at [\w ,]+)\)$", str(error))
        raise FormatError(f"not valid TOML {position[1] if position else ''}".rstrip()) from None


def read_yaml(data: bytes, *, numbers: bool = True) -> Any:
    """Parse a YAML file as `parse_yaml` does, but allow an unquoted colon in a description."""
    text = read_text(data)
    try:
        return parse_yaml(text, numbers=numbers)
    except OverLimit:
        raise
    except FormatError:
        quoted = re.sub(_DESCRIPTION, lambda line: line[1] + json.dumps(line[2].rstrip()), text)
        return parse_yaml(quoted, numbers=numbers)


READERS_BY_SUFFIX: dict[str, Callable[[bytes], Any]] = {
    **dict.fromkeys((".json", ".jsonc"), read_json),
    **dict.fromkeys((".yaml", ".yml"), read_yaml),
}


def parse_yaml(text: str, *, numbers: bool = True) -> Any:
    """Parse YAML, in which dates and words such as `no` stay text.

    With `numbers=False`, numbers stay text too, so that version 1.10 does not become 1.1.
    """
    import yaml

    loader = _yaml_loader(numbers)
    try:
        if _could_pass_a_limit(text):
            _check_yaml_limits(loader(text))
        return yaml.load(text, loader)
    except OverLimit:
        raise
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in (error.problem or ""):  # Newer libyaml looks ahead, and stops first.
            raise OverLimit(_TOO_DEEP) from None
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = re.split("['\"]", error.problem or "")[0].strip()
        raise FormatError(f"not valid YAML{line}: {problem}") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError):
        raise FormatError("not valid YAML: a character or a tagged value is not allowed") from None


@cache
def _yaml_loader(numbers: bool) -> Any:
    import yaml

    safe = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
    loader: Any = type("Loader", (safe,), {"yaml_implicit_resolvers": {}})
    for tag, pattern in (_YAML_WORDS | (_YAML_NUMBERS if numbers else {})).items():
        loader.add_implicit_resolver(
            f"tag:yaml.org,2002:{tag}", re.compile(rf"(?:{pattern})\Z"), None
        )
    return loader


def _could_pass_a_limit(text: str) -> bool:
    """Rule out most documents cheaply. An alias needs `&` and `*`, and each level a symbol."""
    levels = 2 * text.count("[") + sum(map(text.count, "{:-?"))
    return levels > MAX_NESTING or len(text) > MAX_YAML_VALUES // 2 or ("&" in text and "*" in text)


def _check_yaml_limits(parser: Any) -> None:
    """Check the parser's events before any value is built, since the C loader has no limits."""
    import yaml

    anchored: dict[str | None, tuple[int, int]] = {}  # each anchor's size and height
    unclosed: list[list[Any]] = [[None, 0, 0]]  # the anchor, size and height of each collection
    values = aliased = 0
    while (event := parser.get_event()) is not None:
        if isinstance(event, yaml.ScalarEvent):
            anchor, size, height = event.anchor, len(event.value) + 1, 0
        elif isinstance(event, yaml.CollectionStartEvent):
            unclosed.append([event.anchor, 1, 1])
            # An alias inside its own anchor would expand without end.
            anchor, size, height = None, 0, 0
            anchored[event.anchor] = (MAX_ALIASED_CHARACTERS + 1, 0)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, size, height = unclosed.pop()
        elif isinstance(event, yaml.AliasEvent):
            anchor, (size, height) = None, anchored.get(event.anchor, (0, 0))
            aliased += size
        else:
            continue
        anchored[anchor] = (size, height)
        unclosed[-1][1] += size
        unclosed[-1][2] = max(unclosed[-1][2], height + 1)
        if not isinstance(event, yaml.CollectionEndEvent):
            values += 1
        if len(unclosed) - 1 + height > MAX_NESTING:
            raise OverLimit(_TOO_DEEP)
        if aliased > MAX_ALIASED_CHARACTERS:
            raise OverLimit(f"YAML aliases repeat more than {MAX_ALIASED_CHARACTERS:,} characters")
        if values > MAX_YAML_VALUES:
            raise OverLimit(f"more than {MAX_YAML_VALUES:,} YAML values")

"""Parses a Markdown file's YAML front matter, tolerating the mistakes that harnesses accept."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from capscout.core.errors import FormatError
from capscout.core.values.text import listed, shorten
from capscout.files.formats.documents import OverLimit, parse_yaml, read_text, read_toml

MAX_HEADER_CHARACTERS = 200_000
_MAX_REPAIRED_KEYS = 200
_OPENING_CHARACTERS = 50_000

_OPENING = re.compile(
    r"(?P<comments>(?:\s*+(?:<!--(?s:.{0,5000}?)-->|(?://|#).*+))*+)"
    r"\s*+---[ \t]*\n"
)
_COMMENT_ABOVE = (
    "a comment stands above its front matter, so the harness may not read it; move it below"
)
_CLOSING = re.compile(r"^(?:---+|\.\.\.)[ \t]*$", re.MULTILINE)
_KEY = re.compile(r"^([A-Za-z_][\w-]*+)[ \t]*:(?!//)", re.MULTILINE)
_NESTED_PROSE = re.compile(r"^( ++[\w-]++: ++)([^\s\"'\[{|>&*#].*: .*)$", re.MULTILINE)
_LIST_ITEM = re.compile(r"(?:[^,(]|\([^()]*+\)?)++")
_WORD = re.compile(r"(?:[^\s(]|\([^()]*+\)?)++")
_CLOSERS = {"[": "]", "{": "}", '"': '"', "'": "'"}


class MarkdownFile(NamedTuple):
    """A Markdown file, split into its front matter and its body."""

    fields: Mapping[str, Any] | None  # with normalised keys, or None if there is no front matter
    body: str
    problems: Mapping[str, str] = {}  # maps the code of each tolerated mistake to a note


def read_markdown(data: bytes) -> MarkdownFile:
    """Split a Markdown file into its front matter and body. Raises FormatError."""
    text = read_text(data).replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise FormatError("not UTF-8 text; save it as UTF-8")
    opening = _OPENING.match(text)
    if not opening or (opening["comments"] and not _KEY.match(text, opening.end())):
        return MarkdownFile(None, text.strip())
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        raise FormatError("the front matter never ends; close it with a line of ---")
    if closing.start() > MAX_HEADER_CHARACTERS:
        raise OverLimit(f"front matter of more than {MAX_HEADER_CHARACTERS:,} characters")
    # Blank lines are added so that line numbers in YAML errors match the file.
    header = "\n" * opening[0].count("\n") + text[opening.end() : closing.start()]
    fields, problems = _read_header(header)
    if opening["comments"]:
        problems["COMMENT_ABOVE"] = _COMMENT_ABOVE
    return MarkdownFile(normalised_keys(fields), text[closing.end() :].strip(), problems)


def read_toml_as_markdown(data: bytes, body_key: str) -> MarkdownFile:
    """Parse a TOML command or agent as if it were Markdown, with `body_key` as its body."""
    fields = read_toml(data)
    return MarkdownFile(normalised_keys(fields), text_of(fields.get(body_key)))


def _read_header(header: str) -> tuple[Any, dict[str, str]]:
    try:
        fields = parse_yaml(header, numbers=False)
        if fields is None or isinstance(fields, dict):
            return fields, {}
        raise FormatError("the front matter is not a list of `key: value` lines")
    except OverLimit:
        raise
    except FormatError as error:
        _, *pieces = _KEY.split(header)
        if not 0 < len(pieces) <= 2 * _MAX_REPAIRED_KEYS:
            raise
        return _read_key_by_key(dict(zip(pieces[::2], pieces[1::2], strict=True)), error)


def _read_key_by_key(written: Mapping[str, str], error: FormatError) -> tuple[Any, dict[str, str]]:
    """Parse invalid front matter one key at a time. Most is prose with a colon in it."""
    fields, as_text = {}, []
    for key, value in written.items():
        quoted = _NESTED_PROSE.sub(lambda line: line[1] + json.dumps(line[2]), value.expandtabs(2))
        try:
            fields[key] = parse_yaml(f"value: {quoted}", numbers=False)["value"]
        except OverLimit:
            raise
        except FormatError:
            fields[key] = _prose(value, error)
            as_text.append(key)
    detail = f"; {listed(as_text)} read as plain text" if as_text else ""
    return fields, {"INVALID_YAML": f"its front matter is not valid YAML{detail}"}


def _prose(value: str, error: FormatError) -> str:
    text = " ".join(value.split())
    closer = _CLOSERS.get(text[:1])
    if closer and closer not in text[1:]:
        raise error
    return text[1:-1] if text[:1] in ("'", '"') and text[-1] == closer else text


def normalised_keys(value: Any) -> dict[str, Any]:
    """Return a mapping with normalised keys, so `allowed-tools` becomes `allowedtools`."""
    if not isinstance(value, dict):
        return {}
    return {str(key).lower().replace("-", "").replace("_", ""): item for key, item in value.items()}


def text_of(value: Any) -> str:
    """Return a value as text, even where YAML took prose for a list or a mapping."""
    if value is None:
        return ""
    if isinstance(value, dict):
        return " ".join(f"{key}: {text_of(item)}".rstrip(": ") for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(filter(None, map(text_of, value)))
    return str(value).strip()


def items_of(value: Any, *, spaced: bool = False) -> tuple[str, ...]:
    """Split a list or text at commas, and at spaces if `spaced`, outside round brackets."""
    if not (text := text_of(value)):
        return ()
    items = _LIST_ITEM.findall(text)
    if spaced:
        items = [word for item in items for word in _WORD.findall(item)]
    return tuple(dict.fromkeys(filter(None, (item.strip() for item in items))))


def first_paragraph(body: str) -> str:
    """Return the first paragraph of prose, or else the first heading."""
    lines: list[str] = []
    heading, fenced = "", False
    for line in map(str.strip, body[:_OPENING_CHARACTERS].splitlines()):
        fenced ^= line.startswith("```")
        if line and not fenced and not line.startswith(("#", "```", "<", "![", "[![", "---", "==")):
            lines.append(line)
        elif lines:
            break
        elif line.startswith("#") and not fenced:
            heading = heading or line.strip("# ")
    return shorten(" ".join(lines) or heading, 1024)

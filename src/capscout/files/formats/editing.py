"""Changes one value in a JSON or TOML settings file, and leaves the rest as it was written.

The functions take and return bytes, where a missing file is `b""`. A byte-order mark, the line
endings and the comments are kept. They raise FormatError for a file that does not parse, and for
an edit that would not parse to the old document plus the change.
"""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError

from capscout.core.errors import FormatError
from capscout.files.formats.documents import read_json, read_text, read_toml

# A number is an index in a list, where the list's length means a new last item.
Keys = Sequence[str | int]

_MAX_LINE_LENGTH = 100
_TOKEN = re.compile(
    r"""(?P<gap>[\s\ufeff]+|//[^\r\n]*|/\*.*?\*/)"""
    r"""|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[{}\[\]:,]|[^\s{}\[\]:,/]+""",
    re.DOTALL,
)


def value_at(data: bytes, keys: Keys, *, toml: bool = False) -> Any:
    """Return the value at these keys, or None if there is none."""
    return _lookup(_read(data, toml), keys)


def set_value(
    data: bytes, keys: Keys, value: Any, *, toml: bool = False, before: str | None = None
) -> bytes:
    """Set a value, making the tables and lists on the way. The same value again changes nothing.

    In JSON, a new key goes in front of the key `before`, and otherwise last.
    """
    document = existing = _read(data, toml)
    depth = 0
    while depth < len(keys) and _has_key(existing, keys[depth]):
        existing, depth = existing[keys[depth]], depth + 1
    if depth == len(keys):
        if _same(existing, value):
            return data
    elif existing is not None or not depth:
        expected = dict if isinstance(keys[depth], str) else list
        if not isinstance(existing, expected):
            name = ".".join(map(str, keys[:depth])) or "the file"
            raise FormatError(f"{name} is not a {'table' if expected is dict else 'list'}")
        depth += 1
    for key in reversed(keys[depth:]):
        value = {key: value} if isinstance(key, str) else [value]
    keys, text = keys[:depth], read_text(data)
    _put(_lookup(document, keys[:-1]), keys[-1], value)
    edits = _set_in_toml(text, keys, value) if toml else [_set_in_json(text, keys, value, before)]
    return _first_correct(edits, document, data, toml)


def remove_value(data: bytes, keys: Keys, *, toml: bool = False) -> bytes:
    """Remove a value, if it is there."""
    document = _read(data, toml)
    if not _has_key(parent := _lookup(document, keys[:-1]), keys[-1]):
        return data
    del parent[keys[-1]]
    edited = (_remove_in_toml if toml else _remove_in_json)(read_text(data), keys)
    # A TOML table with no header of its own exists only while it has a key.
    while toml and not parent and (keys := keys[:-1]):
        if _lookup(read_toml(edited.encode()), keys) is None:
            del (parent := _lookup(document, keys[:-1]))[keys[-1]]
    return _first_correct([edited], document, data, toml)


def _first_correct(edits: Iterable[str], expected: Any, original: bytes, toml: bool) -> bytes:
    """Return the first edit that parses to the expected document, encoded like the original."""
    for text in edits:
        if original.count(b"\r\n") == original.count(b"\n") > 0:
            text = re.sub(r"\r?\n", "\r\n", text)
        data = (BOM_UTF8 if original.startswith(BOM_UTF8) else b"") + text.encode()
        with suppress(FormatError):
            if (document := _read(data, toml)) == expected or _same(document, expected):
                return data
    raise FormatError("its layout cannot be changed safely; edit it by hand")


def _same(one: Any, other: Any) -> bool:
    """Compare as JSON, since `==` takes True for 1 and never NaN for NaN."""
    written = partial(json.dumps, sort_keys=True, default=repr)
    return written(one) == written(other)


def _read(data: bytes, toml: bool) -> Any:
    if toml:
        return read_toml(data)
    return read_json(data) if next(_tokens(read_text(data), 0), None) else {}


def _has_key(value: Any, key: str | int) -> bool:
    if isinstance(key, str):
        return isinstance(value, dict) and key in value
    return isinstance(value, list) and key < len(value)


def _lookup(value: Any, keys: Keys) -> Any:
    for key in keys:
        if not _has_key(value, key):
            return None
        value = value[key]
    return value


def _put(parent: Any, key: str | int, value: Any) -> None:
    if isinstance(key, int) and key >= len(parent):
        parent.append(value)
    else:
        parent[key] = value


def _set_in_toml(text: str, keys: Keys, value: Any) -> Iterator[str]:
    """Yield ways to write the change, the most natural first.

    Among dotted keys, tomlkit starts a new table in place, where it swallows the keys below.
    """
    with suppress(TOMLKitError, ValueError):
        document = tomlkit.parse(text)
        _put(_lookup(document, keys[:-1]), keys[-1], _with_wrapped_lists(value))
        yield tomlkit.dumps(document)
    if isinstance(value, dict) and all(isinstance(key, str) for key in keys):
        rest = remove_value(text.encode(), keys, toml=True).decode()
        for key in reversed(keys):
            value = {key: value}
        yield f"{rest}\n{tomlkit.dumps(_with_wrapped_lists(value))}"


def _with_wrapped_lists(value: Any) -> Any:
    """Give each list item its own line, in a table where one list would make a long line."""
    if not isinstance(value, dict):
        return value
    arrays = {
        key: tomlkit.array() for key, each in value.items() if isinstance(each, list) and each
    }
    for key, array in arrays.items():
        array.extend(value[key])
    is_long = any(len(each.as_string()) > _MAX_LINE_LENGTH for each in arrays.values())
    return {
        key: arrays[key].multiline(True) if is_long and key in arrays else _with_wrapped_lists(each)
        for key, each in value.items()
    }


def _remove_in_toml(text: str, keys: Keys) -> str:
    try:
        document = tomlkit.parse(text)
    except TOMLKitError:
        return text  # The caller refuses an edit that did not happen.
    parent = _lookup(document, keys[:-1])
    # tomlkit counts the comments above the next table as part of this one.
    written = getattr(parent[keys[-1]], "as_string", str)()
    comments = re.search(r"(?m)(?:^[ \t]*(?:#.*)?\r?\n)*\Z", written)
    del parent[keys[-1]]
    after = tomlkit.dumps(document)
    if comments and "#" in comments[0] and (end := text.find(written)) >= 0:
        rest = text[end + len(written) :]
        if after.endswith(rest):
            return after.removesuffix(rest) + comments[0].lstrip("\r\n") + rest
    return after if text.endswith("\n\n") else re.sub(r"(\r?\n)(?:\r?\n)+\Z", r"\1", after)


class _JsonMember(NamedTuple):
    """The offsets of one key and value in a JSON object, or of one item in a list."""

    key: str | int
    start: int
    value_start: int
    end: int
    comma: int | None = None


class _JsonContainer(NamedTuple):
    start: int
    end: int  # the offset of the closing bracket
    members: list[_JsonMember]

    def member(self, key: str | int) -> _JsonMember | None:
        """Return the member with this key, or the last one if the key is repeated."""
        return next((member for member in reversed(self.members) if member.key == key), None)


def _tokens(text: str, start: int) -> Iterator[re.Match[str]]:
    return (token for token in _TOKEN.finditer(text, start) if not token["gap"])


def _container(text: str, keys: Keys, start: int = 0) -> _JsonContainer:
    """Locate the members of the object or list at `keys` in a valid document."""
    opening, members = next(_tokens(text, start)), list[_JsonMember]()
    tokens = _tokens(text, opening.end())
    while (first := next(tokens))[0] not in ("}", "]"):
        if first[0] == ",":
            members[-1] = members[-1]._replace(comma=first.start())
            continue
        key, value = len(members), first
        if opening[0] == "{":
            [key] = read_json(f"{{{first[0]}:0}}".encode())
            _colon, value = next(tokens), next(tokens)
        end = _end_of_value(text, value.start())
        members.append(_JsonMember(key, first.start(), value.start(), end))
        tokens = _tokens(text, end)
    found = _JsonContainer(opening.start(), first.start(), members)
    inner = found.member(keys[0]) if keys else None
    return _container(text, keys[1:], inner.value_start) if inner else found


def _end_of_value(text: str, start: int) -> int:
    """Return the offset just after the value that begins at `start`."""
    # The quick C parser is tried first, since another program may rewrite the file at any moment.
    if text[start] in "{[":
        with suppress(ValueError):
            return json.JSONDecoder().raw_decode(text, start)[1]
    depth, tokens = 0, _tokens(text, start)
    while True:
        token = next(tokens)
        depth += {"{": 1, "[": 1, "}": -1, "]": -1}.get(token[0], 0)
        if not depth:
            return token.end()


def _set_in_json(text: str, keys: Keys, value: Any, before: str | None) -> str:
    if not next(_tokens(text, 0), None):
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
    parent = _container(text, keys[:-1])
    step = (re.search(r"(?m)^[ \t]+(?=[\"'\w])", text) or ["  "])[0]
    last = parent.members[-1] if parent.members else None
    one_line = last is not None and "\n" not in text[parent.start : last.start]
    indent = _indent_at(text, last.start) if last else _indent_at(text, parent.start) + step
    written = json.dumps(value, ensure_ascii=False, indent=None if one_line else step)
    written = written.replace("\n", f"\n{indent}")
    if old := parent.member(keys[-1]):
        return text[: old.value_start] + written + text[old.end :]
    if isinstance(keys[-1], str):
        written = f"{json.dumps(keys[-1], ensure_ascii=False)}: {written}"
    if before is not None and (following := parent.member(before)):
        gap = " " if one_line else f"\n{indent}"
        return f"{text[: following.start]}{written},{gap}{text[following.start :]}"
    if last and one_line:
        return f"{text[: last.end]}, {written}{text[last.end :]}"
    # The new member goes after any trailing comment, which belongs to the member before it.
    head = text[: parent.end].rstrip()
    tail = text[len(head) :]
    if last is None:
        tail = f"\n{_indent_at(text, parent.start)}{text[parent.end :]}"
    elif last.comma is None:
        head = f"{head[: last.end]},{head[last.end :]}"
    else:
        written += ","
    return f"{head}\n{indent}{written}{tail}"


def _remove_in_json(text: str, keys: Keys) -> str:
    parent = _container(text, keys[:-1])
    member = parent.member(keys[-1])
    if member is None:
        return text
    head, tail = text[: member.start], text[member.end :]
    if member.comma is not None:
        tail = text[member.end : member.comma] + text[member.comma + 1 :]
    elif len(parent.members) > 1 and (comma := parent.members[-2].comma) is not None:
        head = head[:comma] + head[comma + 1 :]
    if not (head[parent.start + 1 :] + tail[: len(tail) - len(text) + parent.end]).strip():
        text = text[: parent.start + 1] + text[parent.end :]
    elif re.match(r"[ \t]*\r?\n", tail):
        text = head.rstrip() + tail.lstrip(" \t")
    elif member is parent.members[-1] and "\n" not in head[len(head.rstrip()) :]:
        text = head.rstrip() + tail
    else:
        text = head + tail.lstrip(" \t")
    return _remove_in_json(text, keys) if isinstance(keys[-1], str) else text


def _indent_at(text: str, offset: int) -> str:
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    return line[: len(line) - len(line.lstrip(" \t"))]

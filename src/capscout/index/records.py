"""Converts a candidate to the bytes that a stored index keeps, and back.

A record is a line of JSON with the fields that differ from their defaults, then the body, and
perhaps the matcher's analysis of the text. Records are read without cattrs, whose import would slow
every hook call; the index's checksums have already shown that they are as written.
"""

import json
from functools import cache
from operator import attrgetter
from typing import Any, get_args

import attrs

from capscout.core.candidate import Candidate
from capscout.core.relevance.document import dump_document, load_document
from capscout.core.values.jsonable import to_jsonable

_END_OF_TEXT = b"\xff"  # UTF-8 never has this byte.
_FIELDS = [field.name for field in attrs.fields(Candidate) if field.name != "body"]
_values_of = attrgetter(*_FIELDS)
_DEFAULTS = _values_of(Candidate(id="-", name="-"))


def to_record(candidate: Candidate, *, analysed: bool = False) -> bytes:
    values: dict[str, Any] = {"id": candidate.id, "name": candidate.name}
    for name, value, default in zip(_FIELDS, _values_of(candidate), _DEFAULTS, strict=True):
        if value is not default and value != default:
            values[name] = value if type(value) in (str, int, bool) else to_jsonable(value)
    text = f"{json.dumps(values)}\n{candidate.body}".encode(errors="surrogatepass")
    return text + _END_OF_TEXT + dump_document(candidate) if analysed else text


def from_record(record: bytes) -> Candidate:
    text, _, analysis = record.partition(_END_OF_TEXT)
    values, _, body = text.decode(errors="surrogatepass").partition("\n")
    candidate: Candidate = _instance(Candidate, {**json.loads(values), "body": body})
    if analysis:
        load_document(candidate, analysis)
    return candidate


def record_layout(cls: type = Candidate) -> list[object]:
    """Return the names of the stored fields, so that a change to them starts a new index."""
    return [list(attrs.fields_dict(cls)), *map(record_layout, _nested_classes(cls).values())]


def _instance(cls: type, values: dict[str, Any]) -> Any:
    nested = _nested_classes(cls)
    for name, value in values.items():
        if name in nested and value is not None:
            values[name] = _instance(nested[name], value)
        elif isinstance(value, list):
            values[name] = tuple(value)
    return cls(**values)


@cache
def _nested_classes(cls: type) -> dict[str, type]:
    """Return, by field name, the attrs class of each field that holds one, or one or None."""
    return {
        field.name: option
        for field in attrs.fields(cls)
        for option in get_args(field.type) or [field.type]
        if attrs.has(option)
    }

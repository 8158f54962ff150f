"""Converts the rows of a stored JSON file, such as the catalogue, to attrs values.

People and another program edit these files, so a row is converted one field at a time: a bad
optional field is reported and treated as missing. Keys are in camelCase. Each value keeps its
original row, so that unknown fields survive a rewrite.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache, partial
from types import NoneType
from typing import Any, ClassVar, Generic, NewType, TypeVar, get_args, get_origin

import attrs

from capscout.core.candidate import Pin, PinKind
from capscout.core.errors import FormatError
from capscout.core.values.jsonable import from_jsonable

T = TypeVar("T")
S = TypeVar("S", bound="StoredRow")

OutOfTen = NewType("OutOfTen", float)

_PIN_FORMS = {
    PinKind.COMMIT: re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}"),
    PinKind.DIGEST: re.compile(r"sha256:[0-9a-f]{64}"),
    PinKind.VERSION: re.compile(r"v?\d+\.\d[\w.+-]{0,100}", re.ASCII),
}


@attrs.frozen(kw_only=True)
class StoredRow:
    """The base class of values read from a row. A row is usable if its `_NEEDED` fields are."""

    _NEEDED: ClassVar[set[str]]

    row: Any = attrs.field(factory=dict, hash=False, repr=False)
    problems: tuple[str, ...] = ()  # a message on each optional field that could not be read


@attrs.frozen
class RowsRead(Generic[T]):
    """A file's usable rows, with a message on each row or field that could not be read."""

    items: tuple[T, ...] = ()
    problems: tuple[str, ...] = ()


def camel_case(name: str) -> str:
    return re.sub(r"_(\w)", lambda found: found[1].upper(), name)


def from_row(row: object, cls: type[S]) -> S:
    """Convert one row. Raises FormatError if a field that it needs cannot be read."""
    values, problems = _read_fields(row, cls)
    if problems.keys() & cls._NEEDED:
        raise FormatError("; ".join(problems.values()))
    return cls(**values, row=row, problems=tuple(problems.values()))


def from_rows(rows: Iterable[object], read: Callable[[object], T]) -> RowsRead[T]:
    """Convert each row with `read`, and collect the problems instead of raising them."""
    items, problems = [], []
    for number, row in enumerate(rows, start=1):
        try:
            items.append(item := read(row))
            lines = [f"ignored {line}" for line in getattr(item, "problems", ())]
        except FormatError as error:
            lines = [str(error)]
        if lines:
            named = f" ({row['id']!s:.80})" if isinstance(row, dict) and row.get("id") else ""
            problems.append(f"row {number}{named}: {'; '.join(lines)}")
    return RowsRead(tuple(items), tuple(problems))


def _read_fields(row: object, cls: type) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the fields' values by name, and their problems by key. A null counts as missing."""
    given, values, problems = _object(row), {}, {}
    for key, field, read in _field_readers(cls):
        try:
            if given.get(key) is not None:
                values[field.name] = read(given[key])
            elif field.default is attrs.NOTHING:
                raise FormatError("a value is needed")
        except ValueError as error:
            problems[key] = f"{key}: {error}"
    return values, problems


@cache
def _field_readers(cls: type) -> "list[tuple[str, attrs.Attribute[Any], Callable[[Any], Any]]]":
    own = (field for field in attrs.fields(cls) if not field.inherited)
    return [
        (camel_case(field.name), field, field.converter or _reader(field.type)) for field in own
    ]


def _reader(kind: Any) -> Callable[[Any], Any]:
    """Return a function that converts a value to this type, or raises ValueError."""
    if NoneType in get_args(kind):
        return _reader(get_args(kind)[0])
    if get_origin(kind) is tuple:  # A single item is accepted as a list of one.
        read = _reader(get_args(kind)[0])
        return lambda given: tuple(
            read(item) for item in (given if isinstance(given, list) else [given]) if item != ""
        )
    return _LENIENT_READERS.get(kind) or partial(
        _nested if attrs.has(kind) else from_jsonable, cls=kind
    )


def _nested(given: object, cls: type) -> Any:
    if isinstance(given, str) and hasattr(cls, "_SHORTHAND"):  # the field that bare text stands for
        given = {cls._SHORTHAND: given}
    values, problems = _read_fields(given, cls)
    if problems:
        raise FormatError("; ".join(problems.values()))
    return cls(**values)


def _pin(given: object) -> Pin:
    """Read a pin from `{kind, value}`, as a report has it, or from the value alone."""
    if isinstance(given, dict):
        pin = Pin(given.get("kind", ""), _text(given.get("value")))
        if pin.kind is PinKind.VERSION and re.fullmatch(r"\w[\w.+-]*", pin.value, re.ASCII):
            return pin  # a registry's versions need not be numbers
        given, kinds = pin.value, [pin.kind]
    else:
        kinds = list(_PIN_FORMS)
    for kind in kinds:
        value = str(given) if kind is PinKind.VERSION else str(given).lower()
        if _PIN_FORMS[kind].fullmatch(value):
            return Pin(kind, value)
    raise ValueError(f"{given!r:.80} is not a full commit, an exact version or a sha256: digest")


def _text(value: object) -> str:
    """Read text, or a whole number, which people often use as an id."""
    if type(value) not in (str, int):
        raise FormatError(f"expected text, got {value!r:.60}")
    return str(value)


def _object(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise FormatError(f"expected an object, got {value!r:.60}")
    return value


def _count(value: object) -> int:
    if not (digits := str(value).removesuffix(".0")).isdecimal() or len(digits) > 400:
        raise FormatError(f"expected a whole number, got {value!r:.60}")
    return int(digits)


def _out_of_ten(value: object) -> float:
    if not re.fullmatch(r"\d(\.\d+)?|10(\.0+)?", str(value)):
        raise FormatError(f"expected a number from 0 to 10, got {value!r:.60}")
    return float(str(value))


_LENIENT_READERS: dict[object, Callable[[Any], Any]] = {
    str: _text,
    int: _count,
    dict[str, Any]: _object,
    OutOfTen: _out_of_ten,
    Pin: _pin,
}
